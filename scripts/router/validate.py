"""Scores each fold with the classifier that has not seen it, through the code that files.

The speech network has seen every fold, so it is given no say.
"""

from dataclasses import replace
from functools import cache
from unittest.mock import patch

from route import Phrases, Said, embedded
from route.embedded import EmbeddedRouter
from route.evaluation import Score, predict
from scripts.router.fit import EMBEDDER, distractors, read


def show(title, score):
    print(
        f"{title:<28}{score.sentences:>5} sentences  {score.accuracy:.1%} right"
        f"  discarded {score.keepers_discarded}/{score.keepers}"
        f"  closed {score.closed_rightly}/{score.to_close} +{score.closed_wrongly} wrong"
        f"  repeated {score.repeated_rightly}/{score.to_repeat} +{score.repeated_wrongly}"
        f"  leaned {score.leaned_rightly}/{score.to_lean} +{score.leaned_wrongly}",
        flush=True,
    )


def crowded(memo, memos):
    more = tuple(Said(f"distractor {n}", text) for n, text in enumerate(distractors(memo, memos)))
    return replace(memo.memo(), items=memo.memo().items + more)


def score_folds(folds, classifiers, *, wanted=lambda memo: not memo.language, words=None):
    score = Score()
    for fold, classifier in zip(folds, classifiers, strict=True):
        router = EmbeddedRouter((), classifier, EMBEDDER)
        for memo in filter(wanted, fold):
            score.add(memo, predict(words(memo, fold) if words else memo.memo(), router, Phrases()))
    return score


def remember_opinions(classifier):
    form = classifier.opinion
    by_text = cache(lambda text: form(read(text)))
    classifier.opinion = lambda reading: by_text(reading.text)


@patch.multiple(embedded, SPEECH_COUNTS=0, CIRCLE_ABOVE=2)
def report(files, folds, classifiers):
    for classifier in classifiers:
        remember_opinions(classifier)

    def run(title, **options):
        show(title, score_folds(folds, classifiers, **options))

    for name, memos in files.items():
        run(name, wanted=memos.__contains__)
    run("English")
    run("  with 40 more items", words=crowded)
    for threshold in ("DISCARD_ABOVE", "CLOSE_ABOVE"):
        for step in (-0.1, 0.1):
            with patch.object(embedded, threshold, value := getattr(embedded, threshold) + step):
                run(f"  {threshold} {value:.2f}")
