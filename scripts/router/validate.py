"""Scores each fold with the classifier that has not seen it, through the code that files."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest.mock import patch

from route import Correction, Memo, Phrases, Route, Said, embedded
from route.embedded import EmbeddedRouter
from route.evaluation import Score, predict
from scripts.router.fit import EMBEDDER, distractors, read

CORRECTIONS = [json.loads(line) for line in Path(__file__).with_name("corrections.jsonl").read_text().splitlines()]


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


def lessons(cases, times):
    return [Correction(text, Route(case["route"])) for case in cases for text in case["corrected"][:times]]


def paraphrases_followed(classifier, times):
    """Each case is taught to a fresh router, with that many corrections."""
    followed = 0
    for case in CORRECTIONS:
        router = EmbeddedRouter(lessons([case], times), classifier, EMBEDDER)
        followed += router.route(Memo((Said("paraphrase", case["paraphrase"]),)))[0].route == case["route"]
    return f"{followed}/{len(CORRECTIONS)}"


def score_folds(folds, classifiers, *, wanted=lambda memo: not memo.language, words=None, corrections=()):
    score = Score()
    for fold, classifier in zip(folds, classifiers, strict=True):
        router = EmbeddedRouter(corrections, classifier, EMBEDDER)
        for memo in filter(wanted, fold):
            score.add(memo, predict(words(memo, fold) if words else memo.memo(), router, Phrases()))
    return score


def remember_opinions(classifier):
    form = classifier.opinion
    by_text = cache(lambda text: form(read(text)))
    classifier.opinion = lambda reading: by_text(reading.text)


def report(files, folds, classifiers):
    for classifier in classifiers:
        remember_opinions(classifier)

    def run(title, **options):
        show(title, score_folds(folds, classifiers, **options))

    for name, memos in files.items():
        run(name, wanted=memos.__contains__)
    run("English")
    run("  with 40 more items", words=crowded)
    for cases in (CORRECTIONS[::8], CORRECTIONS):
        run(f"  after {2 * len(cases)} corrections", corrections=lessons(cases, 2))
    for threshold in ("DISCARD_ABOVE", "CLOSE_ABOVE"):
        for step in (-0.1, 0.1):
            with patch.object(embedded, threshold, value := getattr(embedded, threshold) + step):
                run(f"  {threshold} {value:.2f}")
    for times in range(3):
        print(f"Paraphrases that go the corrected way after {times}: {paraphrases_followed(classifiers[0], times)}")
