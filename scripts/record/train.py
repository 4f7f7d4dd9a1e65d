"""Fits the classifiers of route/meaning.py.

The examples are model-written and model-labelled, one file to a label. `{a|b}` in a line stands for either, and a few
of each line's sentences are drawn. The router's training memos and secrets.txt serve as ordinary speech too.
perhaps_on.txt is what may or may not be a return ("Anyway, where was I?"), and is learnt as both. on.txt holds returns
with nothing else in them, since a return made only of its words is discarded.
"""

import argparse
import random
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from route import Phrases, meaning
from route.commands import commands
from route.record import readings, sentences_in
from scripts.record import score
from scripts.record.embeddings import kept_on_disk

HERE = Path(__file__).parent
DRAWN = 24  # From each line with choices.
SAID = 5  # The ways in which a whole sentence is said.
FOLDS = 5
NETWORKS, HIDDEN, STEPS, BATCH, DROPOUT = 3, 48, 2000, 128, 0.3
RATES = {"hidden": 0.003, "out": 0.003, "grams": 0.02}
GRAM_WEIGHT, DENSE_WEIGHT = 0.25, 6.0
FILLERS = ("okay", "um", "right so", "oh and", "actually", "well", "sorry", "hmm", "anyway", "yeah uh", "wait", "look")
TAGS = ("please", "okay", "thanks", "yeah", "all right")
ABOUT_THE_RECORD = re.compile("off the record|back on the record|stop recording", re.IGNORECASE)


class Example(NamedTuple):
    text: str
    label: str
    fold: int  # Sentences from one line, or one memo, share it.
    whole: bool = False  # Written out, and not drawn from choices.


def fold_of(origin: str) -> int:
    return zlib.crc32(origin.encode()) % FOLDS


def written(label: str) -> Iterator[Example]:
    for line in (HERE / "examples" / f"{label}.txt").read_text().splitlines():
        times = DRAWN * (2 if label != "ordinary" and line.count("|") > 10 else 1)
        yield from (Example(text, label, fold_of(line), "{" not in line) for text in _drawn(line, times))


def _drawn(line: str, times: int) -> list[str]:
    chance = random.Random(line)  # Seeded by the text, so that an edit elsewhere leaves the stored embeddings of use.
    drawn = (re.sub(r"\{(.*?)\}", lambda one: chance.choice(one[1].split("|")), line) for _ in range(times))
    return list(dict.fromkeys(" ".join(text.split()) for text in drawn))


def seen() -> list[Example]:
    return [Example(text, label, fold_of(text), whole=True) for text, label in score.labelled(HERE / "seen.jsonl")]


def spoken(folders: tuple[str, ...] = ("memos", "spoken", "news")) -> list[Example]:
    """The sentences of the router's memos, less the few that are about the record."""
    found = (one for folder in folders for one in score.sentences(HERE.parent / "router" / folder))
    return [Example(text, "ordinary", fold_of(memo)) for memo, text in found if not ABOUT_THE_RECORD.search(text)]


def record_examples(chance: random.Random) -> Iterator[Example]:
    speech = spoken()
    for one in speech:  # In the parts that are judged, since "... cuts me off" says less than its sentence.
        yield from (one._replace(text=part) for sentence in sentences_in(one.text) for part in readings(sentence))
    others = [one for one in speech if 4 <= len(one.text.split()) <= 16]
    for one in (*seen(), *(one for label in (*meaning.LABELS["record"], "secrets") for one in written(label))):
        yield from _as_said(one._replace(label="ordinary") if one.label == "secrets" else one, others)
    for one in written("perhaps_on"):
        yield from (one._replace(label=label) for label in ("ordinary", "on") * (2 * SAID if one.whole else 1))
    for one in chance.sample(others, len(others) // 4):  # Or two thoughts in one breath would be a sign of a request.
        yield one._replace(text=f"{one.text} {chance.choice(others).text}")
    for one in chance.sample(others, 200):
        phrase = chance.choice(("off the record", "off the record", "between you and me", "just between us"))
        yield one._replace(text=f"{chance.choice(['', '', *FILLERS])} {phrase} {one.text}", label="off")
    for one in chance.sample(others, 60):
        yield one._replace(text=f"{one.text} off the record {chance.choice(['', 'of course'])}", label="off_before")


def _as_said(one: Example, others: list[Example]) -> Iterator[Example]:
    """Bare, among fillers, misheard, and in one breath with what it is about."""
    chance = random.Random(one.text)
    for _ in range(SAID if one.whole else 1):
        yield one
        if chance.random() < 0.3:
            yield one._replace(text=f"{chance.choice(FILLERS)} {one.text} {chance.choice(['', '', *TAGS])}")
        if "off the" in one.text.lower() and chance.random() < 0.2:
            yield one._replace(text=re.sub("(?i)off the", "of the", one.text))
        if chance.random() < 0.5:
            other = chance.choice(others).text
            leads = one.label == "off_before" or chance.random() < (0.5 if one.label == "ordinary" else 0.15)
            yield one._replace(text=f"{other} {one.text}" if leads else f"{one.text} {other}")


def scratch_examples(chance: random.Random) -> Iterator[Example]:
    whole = [one for one in spoken(("memos",)) if len(one.text.split()) > 4 and not commands(one.text, Phrases())]
    yield from (one._replace(label="replaces") for one in chance.sample(whole, 1200))
    for label in meaning.LABELS["scratch"]:
        for one in 2 * list(written(label)):
            yield one._replace(text=f"{chance.choice(FILLERS)} {one.text}") if chance.random() < 0.15 else one


def fit(question: str, examples: list[Example]) -> dict[str, np.ndarray]:
    read = [meaning.features(meaning.plain(one.text)) for one in examples]
    grams = [np.array(buckets) for buckets, _ in read]
    dense = np.array([one for _, one in read])
    centre = np.append(dense[:, :-1].mean(axis=0), np.float32(0))
    wanted = np.eye(len(meaning.LABELS[question]), dtype=np.float32)
    wanted = wanted[[meaning.LABELS[question].index(one.label) for one in examples]]
    nets = [_network(grams, (dense - centre) * DENSE_WEIGHT, wanted, seed) for seed in range(NETWORKS)]
    # Side by side, their scores add up, so the networks become one.
    hidden = np.hstack([net["hidden"] for net in nets]).T * DENSE_WEIGHT
    hidden[:, -1] -= hidden @ centre
    weights = {
        "hidden": hidden,
        "out": np.vstack([net["out"] for net in nets]).T / NETWORKS,
        "grams": np.mean([net["grams"] for net in nets], axis=0).T * GRAM_WEIGHT,
    }
    return {f"{question}.{name}": one.astype(np.float16) for name, one in weights.items()}


def _network(grams: list[np.ndarray], dense: np.ndarray, wanted: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    """One hidden layer over the embedding, and the runs of words straight to the scores. Adam, with dropout."""
    chance, labels = np.random.default_rng(seed), wanted.shape[1]
    net = {
        "hidden": chance.standard_normal((dense.shape[1], HIDDEN), np.float32) / 30,
        "out": chance.standard_normal((HIDDEN, labels), np.float32) / 10,
        "grams": np.zeros((meaning.BUCKETS, labels), np.float32),
    }
    mean, square = ({name: np.zeros_like(one) for name, one in net.items()} for _ in range(2))
    for step in range(1, STEPS + 1):
        rows = chance.integers(len(dense), size=BATCH)
        inputs = dense[rows] * (chance.random((BATCH, dense.shape[1]), np.float32) > DROPOUT) / (1 - DROPOUT)
        hidden = np.maximum(inputs @ net["hidden"], 0)
        buckets, sizes = np.concatenate([grams[row] for row in rows]), [len(grams[row]) for row in rows]
        scores = hidden @ net["out"] + GRAM_WEIGHT * np.add.reduceat(net["grams"][buckets], np.cumsum([0, *sizes[:-1]]))
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        error = (odds / odds.sum(axis=1, keepdims=True) - wanted[rows]) / BATCH
        slopes = {
            "hidden": inputs.T @ (error @ net["out"].T * (hidden > 0)),
            "out": hidden.T @ error,
            "grams": np.zeros_like(net["grams"]),
        }
        np.add.at(slopes["grams"], buckets, GRAM_WEIGHT * np.repeat(error, sizes, axis=0))
        for name, slope in slopes.items():
            mean[name] += 0.1 * (slope - mean[name])
            square[name] += max(0.002, 1 / step) * (slope**2 - square[name])
            net[name] -= RATES[name] * (1 - step / STEPS) * mean[name] / (np.sqrt(square[name]) + 1e-6)
    return net


def validate(examples: list[Example]) -> None:
    """Scores each fold of the whole sentences and of the memos with a classifier that was fitted to the others."""
    sets = {
        "seen.jsonl": seen(),
        "the whole examples": [one for label in meaning.LABELS["record"] for one in written(label) if one.whole],
        "secrets.txt": [one._replace(label="ordinary") for one in written("secrets")],
        "the router's memos": spoken(),
    }
    found: dict[str, list[score.Outcome]] = {name: [] for name in sets}
    for fold in range(FOLDS):
        weights = fit("record", [one for one in examples if one.fold != fold])
        meaning._weights = lambda weights=weights: {name: one.astype(np.float32) for name, one in weights.items()}
        for name, rows in sets.items():
            found[name] += score.outcomes([(one.text, one.label) for one in rows if one.fold == fold])
    for name, outcomes in found.items():
        score.report(name, outcomes, misses=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--validate", action="store_true", help="cross-validate, and write nothing")
    arguments = parser.parse_args()
    with kept_on_disk():
        record = list(record_examples(random.Random(0)))
        if arguments.validate:
            return validate(record)
        weights = fit("record", record) | fit("scratch", list(scratch_examples(random.Random(0))))
    returns = sorted({word for one in written("on") for word in meaning.plain(one.text).split()})
    np.savez_compressed(meaning.WEIGHTS, **weights, return_words=returns)


if __name__ == "__main__":
    main()
