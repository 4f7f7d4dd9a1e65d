"""Fits each part of the embedded router's classifier to labelled memos."""

import random
from collections import Counter
from functools import cache

import numpy as np
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression

from models.embedder import Embedder
from route.classifier import Classifier, Kind, route_inputs, token_inputs
from route.features import BUCKETS, Reading
from route.language import LANGUAGES
from route.words import words
from scripts.router.network import fit_rows, fit_tokens

DISTRACTORS = 40


class RememberingEmbedder(Embedder):
    def __init__(self):
        self.read = cache(super().read)


EMBEDDER = RememberingEmbedder()


@cache
def read(text):
    return Reading(text, EMBEDDER.read(text))


def kind(sentence):
    answer = sentence.answer()
    special = Kind.CLOSES if answer.closes else Kind.REPEATS if answer.repeats else None
    return special or route_kind(sentence)


def route_kind(sentence):
    return Kind.LEANS if sentence.leans else Kind[sentence.label.name]


def fit_opinions(memos):
    """Everything that Classifier.opinion and Classifier.link_inputs need."""
    readings = [read(sentence.text) for memo in memos for sentence in memo.sentences]
    labels = [kind(sentence) for memo in memos for sentence in memo.sentences]
    tokens = fit_tokens([token_inputs(reading) for reading in readings], labels)
    return _under("tokens", tokens) | _fit_grams(readings, labels) | _fit_topic(memos, readings) | _count_words(memos)


def _fit_grams(readings, labels):
    buckets, strengths = zip(*(reading.grams for reading in readings), strict=True)
    starts = np.cumsum([0, *map(len, buckets)])
    rows = csr_array((np.concatenate(strengths), np.concatenate(buckets), starts), (len(readings), BUCKETS))
    used = np.unique(rows.indices)
    model = LogisticRegression(C=10, max_iter=300, tol=3e-4).fit(rows[:, used], labels)
    grams = np.zeros((BUCKETS, len(Kind)), np.float32)
    grams[used] = model.coef_.T
    return {"grams": grams, "grams.bias": model.intercept_.astype(np.float32)}


def _fit_topic(memos, readings):
    """Shrinks the directions in which an item differs from its own mentions, such as tense."""
    gaps = np.array(
        [
            read(sentence.text).tokens.embedding - read(memo.state[item]).tokens.embedding
            for memo in memos
            for sentence in memo.sentences
            for item in {sentence.closes, sentence.repeats} - {None}
        ]
    )
    spread, axes = np.linalg.eigh(gaps.T @ gaps)
    centre = np.mean([reading.tokens.embedding for reading in readings], axis=0)
    return {"topic": axes / np.sqrt(spread / spread.mean() + 1), "topic.centre": centre}


def _count_words(memos):
    texts = {code: [] for code in LANGUAGES}
    for memo in memos:
        texts[memo.language or "en"] += [*memo.state, *(sentence.text for sentence in memo.sentences)]
    commonest = np.zeros(EMBEDDER.tokenizer.get_vocab_size())
    for said in texts.values():
        for token, count in Counter(token for text in said for token in set(read(text).tokens.ids)).items():
            commonest[token] = max(commonest[token], (count - 1) / len(said))
    rarity = np.log(commonest + 1e-3).clip(max=0) / np.log(1e-3)
    known = {f"words.{code}": np.array(" ".join(sorted(set(words(" ".join(said)))))) for code, said in texts.items()}
    return {"rarity": (rarity**2).astype(np.float32), **known}


def distractors(memo, memos):
    """Items from other memos, to make the list as long as a real one."""
    pool = [text for other in memos if other is not memo and other.language == memo.language for text in other.state]
    pool = sorted(set(pool) - set(memo.state))
    return random.Random(memo.sentences[0].text).sample(pool, min(DISTRACTORS, len(pool)))


def walk(memo, classifier, more_items=()):
    """For each sentence: the memo's opinions, its position, and the items that are truly live by then."""
    opinion = cache(lambda text: classifier.opinion(read(text)))
    opinions = [opinion(sentence.text) for sentence in memo.sentences]
    live = {f"state {n}": opinion(text) for n, text in enumerate([*memo.state, *more_items])}
    for position, sentence in enumerate(memo.sentences):
        yield opinions, position, dict(live)
        if kind(sentence) is Kind.STATE:
            live[f"sentence {position}"] = opinions[position]
        elif kind(sentence) is Kind.LEANS:
            live[f"sentence {position}"] = opinion(f"{memo.sentences[position - 1].text} {sentence.text}")
        live.pop(sentence.answer().closes, None)


def link_examples(memos, classifier):
    for memo in memos:
        for more_items in ((), distractors(memo, memos)):
            for opinions, position, live in walk(memo, classifier, more_items):
                answer, ids = memo.sentences[position].answer(), list(live)
                for item, inputs in classifier.link_inputs(opinions[position], list(live.values())).items():
                    yield inputs, {answer.closes: 1, answer.repeats: 2}.get(ids[item], 0)


def route_examples(memos, classifier):
    for memo in memos:
        for opinions, position, live in walk(memo, classifier):
            links = classifier.links(opinions[position], list(live.values()))
            label = route_kind(memo.sentences[position])
            yield route_inputs(opinions, position, links), label
            if label is not Kind.LEANS:  # Push-to-talk and typing bring sentences with no neighbours and no items.
                yield route_inputs([opinions[position]], 0, links[:0]), label


def fit_network(name, examples):
    rows, labels = zip(*examples, strict=True)
    return _under(name, fit_rows(rows, list(labels)))


def fit_folds(folds):
    """For each fold, a classifier that has not seen it; and the weights that are fitted on all of their opinions."""
    others = [[memo for other in folds if other is not fold for memo in other] for fold in folds]
    weights = [fit_opinions(memos) for memos in others]
    return fit_upper(folds, weights)


def fit_upper(folds, weights):
    shared = {}
    for name, make in (("link", link_examples), ("route", route_examples)):
        examples = [list(make(fold, Classifier(own))) for fold, own in zip(folds, weights, strict=True)]
        shared |= fit_network(name, [example for part in examples for example in part])
        for own, part in zip(weights, examples, strict=True):
            own |= fit_network(name, [example for other in examples if other is not part for example in other])
    return [Classifier(own) for own in weights], shared


def _under(prefix, weights):
    return {f"{prefix}.{name}": array for name, array in weights.items()}
