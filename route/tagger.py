"""Small networks that answer questions about each word of a sentence, from the embedder's reading of it.

A network looks at a word, its neighbours and the words further off on either side, a few times over.
`scripts/train-items` fits them.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from models import ModelError
from models.embedder import Floats, shared_embedder
from route.features import read_networks, softmax

LAYERS = [0, 2, 4]  # Of the embedder: the word itself, its grammar and its sense.
LARGEST = 7.9  # A few of its numbers dwarf the rest.
ROUNDS = 3
FADE = 0.75  # What a word counts for, against the next nearer one.

Weights = Mapping[str, Floats]


@dataclass(frozen=True, eq=False)
class Tagger:
    weights: Path
    questions: Mapping[str, int]  # How many answers each has.

    def ask(self, text: str) -> dict[str, Floats] | None:
        """For each question, the chance of each answer: [words, answers]. None if the text cannot be read."""
        try:
            return _answers(self, " ".join(text.split()))
        except ModelError:  # The router has said so already.
            return None

    def chances(self, scores: Floats) -> dict[str, Floats]:
        parts = np.split(scores, np.cumsum(list(self.questions.values()))[:-1], axis=-1)
        return {name: softmax(part) for name, part in zip(self.questions, parts, strict=True)}


@lru_cache(maxsize=1024)  # A sentence is asked for its tasks, its clauses and its list, and some are read ahead.
def _answers(tagger: Tagger, text: str) -> dict[str, Floats] | None:
    if (read := features(text)) is None:
        return None
    seen = views(len(read))
    return tagger.chances(np.mean([_scores(network, read, seen) for network in _networks(tagger.weights)], axis=0))


def features(text: str) -> Floats | None:
    """A row for each word: its first token's layers, and the case and punctuation that they hide."""
    embedder, written = shared_embedder(), text.split()
    encoded = embedder.tokenizer.encode(text)
    if not written or encoded.overflowing:
        return None
    first: dict[int, int] = {}
    for token, (start, _) in reversed(list(enumerate(encoded.offsets))[1:-1]):
        word = text.count(" ", 0, start)
        if text[start].isalnum() or word not in first:
            first[word] = token
    layers = embedder.read(text).layers[LAYERS][:, [first.get(word, 0) for word in range(len(written))]]
    layers = np.clip(layers / layers.std(axis=-1, keepdims=True), -LARGEST, LARGEST)
    marks = [(word[0].isupper(), word[-1] in ",;:", word[-1] in ".?!", "'" in word) for word in written]
    return np.hstack([*layers, 3 * np.array(marks)], dtype=np.float32)


def views(length: int) -> Floats:
    """What each word sees, [5, words, words]: itself, the word before, the word after, the left and the right."""
    ahead = np.arange(length) - np.arange(length)[:, None]
    faded = FADE ** np.abs(ahead) / 2
    return np.array([ahead == 0, ahead == -1, ahead == 1, faded * (ahead < 0), faded * (ahead > 0)], np.float32)


def _scores(network: Weights, read: Floats, seen: Floats) -> Floats:
    def through(layer: str, inputs: Floats) -> Floats:
        return inputs @ network[layer] + network[f"{layer}_bias"]

    state = np.maximum(through("in", read), 0)
    for turn in range(ROUNDS):
        around = np.hstack(list(seen @ state))
        state = state + np.maximum(through(f"round{turn}", around), 0)
    return through("out", state)


_networks = cache(read_networks)
