"""Fits each part of the embedded router's classifier to labelled memos."""

import random
import re
from collections import Counter
from functools import cache
from itertools import islice

import numpy as np
from scipy.linalg import solve
from scipy.sparse import csr_array

from models.embedder import Embedder
from route.classifier import Kind, likeness, route_inputs, style_inputs, token_inputs
from route.decision import Route
from route.features import BUCKETS, Reading, unit
from route.language import LANGUAGES
from route.words import words
from scripts.router.network import fit_rows, fit_tokens

DISTRACTORS = 40
STYLE_WIDTH = 256
FILLERS = ("um", "uh", "so", "okay", "right", "yeah", "oh", "anyway", "sorry", "hang on", "what else", "where was I")


class RememberingEmbedder(Embedder):
    def __init__(self):
        super().__init__()
        self.read = cache(super().read)


EMBEDDER = RememberingEmbedder()


@cache
def read(text):
    return Reading(text, EMBEDDER.read(text))


def kind(sentence, items=()):
    answer = sentence.answer()
    if answer.closes or answer.repeats:
        return Kind.CLOSES if answer.closes else Kind.REPEATS
    near = any(read(item).tokens.embedding @ read(sentence.text).tokens.embedding > 0.3 for item in items)
    return Kind.NEAR_MISS if near and sentence.label is Route.JOURNAL else route_kind(sentence)


def route_kind(sentence):
    return Kind.LEANS if sentence.leans else Kind[sentence.label.name]


def fit_opinions(memos):
    """Everything that Classifier.opinion and Classifier.link_inputs need."""
    examples = [(sentence.text, kind(sentence, memo.state)) for memo in memos for sentence in memo.sentences]
    examples += [(item, Kind.STATE) for memo in memos for item in memo.state]
    examples += _after_fillers(memos)
    readings, labels = [read(text) for text, _ in examples], [label for _, label in examples]
    tokens = fit_tokens([token_inputs(reading) for reading in readings], labels)
    return (
        _under("tokens", tokens) | _fit_likeness(readings, labels) | _fit_topic(memos, readings) | _count_words(memos)
    )


def _after_fillers(memos):
    """Whisper often runs a filler into the sentence after it, which is no less worth keeping for that."""
    for memo in memos:
        if memo.language:
            continue
        chance = random.Random(memo.sentences[0].text)
        keepers = [one for one in memo.sentences if one.label is not Route.DISCARD and len(one.text) < 70]
        if keepers:
            sentence = chance.choice(keepers)
            yield (
                f"{', '.join(chance.sample(FILLERS, chance.randint(2, 4)))}, {sentence.text}",
                kind(sentence, memo.state),
            )


def _fit_likeness(readings, labels):
    """Kernel ridge regression on style and spelling. The spelling's half is linear, so it folds into one table."""
    inputs = np.array([style_inputs(reading) for reading in readings])
    centre, spread = inputs.mean(axis=0), inputs.std(axis=0) + 0.01
    scaled = (inputs - centre) / spread
    axes = np.linalg.eigh(scaled.T @ scaled).eigenvectors[:, -STYLE_WIDTH:]
    examples = unit(scaled @ axes)
    buckets, strengths = zip(*(reading.grams for reading in readings), strict=True)
    starts = np.cumsum([0, *map(len, buckets)])
    grams = csr_array((np.concatenate(strengths), np.concatenate(buckets), starts), (len(readings), BUCKETS))
    kernel = likeness(examples @ examples.T) + (grams @ grams.T).toarray() / 4
    kernel[np.diag_indices_from(kernel)] += 0.25
    votes = solve(kernel, np.eye(len(Kind), dtype=np.float32)[labels], assume_a="pos", overwrite_a=True)
    style = np.ascontiguousarray(axes.T / spread)
    return {
        "style": style,
        "style.centre": centre,
        "examples": examples,
        "votes": votes.T.copy(),
        "grams": grams.T @ votes / 4,
    }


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
    return {"topic": (axes / np.sqrt(spread / spread.mean() + 1)).T.copy(), "topic.centre": centre}


def _count_words(memos):
    texts = {code: [] for code in LANGUAGES}
    for memo in memos:
        texts[memo.language or "en"] += [*memo.state, *(sentence.text for sentence in memo.sentences)]
    commonest = np.zeros(EMBEDDER.tokenizer.get_vocab_size())
    for said in texts.values():
        for token, count in Counter(token for text in said for token in set(read(text).tokens.ids)).items():
            commonest[token] = max(commonest[token], (count - 1) / len(said))
    rarity = np.log(commonest + 1e-3).clip(max=0) / np.log(1e-3)
    known = {code: set(words(" ".join(said))) for code, said in texts.items()}
    known["en"] |= {word for word in EMBEDDER.tokenizer.get_vocab() if re.fullmatch("[a-z]{5,}", word)}
    lists = {f"words.{code}": np.frombuffer(" ".join(sorted(known[code])).encode(), np.uint8) for code in known}
    return {"rarity": (rarity**2).astype(np.float32), **lists}


def distractors(memo, memos):
    """Items from other memos, to make the list as long as a real one. None is one of its own in other words."""
    pool = sorted({text for other in memos if other.language == memo.language for text in other.state})
    random.Random(memo.sentences[0].text).shuffle(pool)
    own = EMBEDDER.embed([*memo.state, *(s.text for s in memo.sentences if s.label is Route.STATE)])
    others = (text for text in pool if (own @ read(text).tokens.embedding).max(initial=0) < 0.7)
    return list(islice(others, DISTRACTORS))


def walk(memo, opinion, more_items=()):
    """For each sentence: the memo's opinions, its position, and the items that are truly live by then."""
    opinions = [opinion(sentence.text) for sentence in memo.sentences]
    live = {f"state {n}": opinion(text) for n, text in enumerate([*memo.state, *more_items])}
    for position, sentence in enumerate(memo.sentences):
        yield opinions, position, dict(live)
        if kind(sentence) is Kind.STATE:
            live[f"sentence {position}"] = opinions[position]
        elif kind(sentence) is Kind.LEANS:
            live[f"sentence {position}"] = opinion(f"{memo.sentences[position - 1].text} {sentence.text}")
        for item in sentence.answer().closes:
            live.pop(item, None)


def link_examples(memos, classifier, opinion):
    for memo in memos:
        for crowd in ((), distractors(memo, memos)):
            for opinions, position, live in walk(memo, opinion, crowd):
                answer = memo.sentences[position].answer()
                lists = [live]
                if crowd and (meant := next(iter(answer.closes), answer.repeats)):  # People finish unlisted things.
                    lists.append({key: item for key, item in live.items() if key != meant})
                for items in lists:
                    ids = list(items)
                    for item, inputs in classifier.link_inputs(opinions[position], list(items.values())).items():
                        yield inputs, 1 if ids[item] in answer.closes else 2 * (ids[item] == answer.repeats)


def route_examples(memos, classifier, opinion):
    for memo in memos:
        for opinions, position, live in walk(memo, opinion):
            links = classifier.links(opinions[position], list(live.values()))
            label = route_kind(memo.sentences[position])
            yield route_inputs(opinions, position, links), label
            if label is not Kind.LEANS:  # Push-to-talk and typing bring sentences with no neighbours and no items.
                yield route_inputs([opinions[position]], 0, links[:0]), label


def fit_network(name, examples):
    rows, labels = zip(*examples, strict=True)
    return _under(name, fit_rows(rows, list(labels)))


def fit_upper(folds, classifiers):
    """The link and route networks, fitted on what each classifier says of the fold that it has not seen."""
    opinions = [cache(lambda text, one=one: one.opinion(read(text))) for one in classifiers]
    shared = {}
    for name, make in (("link", link_examples), ("route", route_examples)):
        parts = zip(folds, classifiers, opinions, strict=True)
        shared |= fit_network(name, [example for part in parts for example in make(*part)])
        for classifier in classifiers:
            classifier.weights |= shared
    return shared


def pack(weights):
    """The reverse of route.classifier.unpack."""
    packed = dict(weights)
    for name in ("tokens.in", "style", "examples", "topic"):
        packed[f"{name}.scale"] = np.abs(weights[name]).max(axis=1, keepdims=True) / 127
        packed[name] = np.round(weights[name] / packed[f"{name}.scale"]).astype(np.int8)
    return packed | {"grams": weights["grams"].astype(np.float16)}


def _under(prefix, weights):
    return {f"{prefix}.{name}": array for name, array in weights.items()}
