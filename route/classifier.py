"""The embedded router's weights, and the three questions that they answer.

What kind of sentence is this, taken alone? Does it close or repeat this item? Among its neighbours, where does it go?
scripts/train-router fits them in that order, each on what the ones before say about sentences they have not seen.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from models.embedder import Floats
from route.features import Reading, overlap, softmax, unit

WEIGHTS = Path(__file__).parent / "weights.npz"
TOKEN_LAYERS = [0, 2, 3, 4]
STYLE_LAYERS = [0, 1, 3, 5]
CANDIDATES = 3


class Kind(IntEnum):
    JOURNAL = 0
    STATE = 1
    DISCARD = 2
    LEANS = 3
    CLOSES = 4
    REPEATS = 5
    NEAR_MISS = 6  # For the journal, and near a live item without closing it.


@dataclass(frozen=True, eq=False)
class Opinion:
    """A sentence or an item, taken alone."""

    reading: Reading
    scores: Floats  # For each Kind from its tokens, then for each from the training sentences it resembles.
    topic: Floats  # A unit vector that changes little between a task and the news that it is done.

    @property
    def leaning(self) -> Floats:
        """Rough chances of journal, state and discard."""
        journal, state, discard, leans, closes, repeats, near_miss = softmax(self.scores[: len(Kind)] * np.float32(0.5))
        return np.array([journal + closes + near_miss, state + leans + repeats, discard])


class Classifier:
    def __init__(self, weights: dict[str, NDArray[Any]]) -> None:
        self.weights = weights

    @classmethod
    def load(cls) -> Self:
        with np.load(WEIGHTS) as stored:
            return cls(unpack(stored))

    def words(self, language: str) -> list[str]:
        return self.weights[f"words.{language}"].tobytes().decode().split()

    def opinion(self, reading: Reading) -> Opinion:
        w = self.weights
        hidden = np.maximum(token_inputs(reading) @ w["tokens.in"].T + w["tokens.in_bias"], 0)
        by_tokens = np.concatenate([hidden.mean(axis=0), hidden.max(axis=0)]) @ w["tokens.out"] + w["tokens.out_bias"]
        style = unit((style_inputs(reading) - w["style.centre"]) @ w["style"].T)
        buckets, strengths = reading.grams
        by_likeness = likeness(style @ w["examples"].T) @ w["votes"].T + strengths @ w["grams"][buckets]
        topic = unit((reading.tokens.embedding - w["topic.centre"]) @ w["topic"].T)
        return Opinion(reading, np.concatenate([by_tokens - by_tokens.mean(), by_likeness]), topic)

    def link_inputs(self, sentence: Opinion, items: Sequence[Opinion]) -> dict[int, Floats]:
        """Features for each of the few items nearest in topic, by position."""
        near = np.array([item.topic @ sentence.topic for item in items])
        order = np.argsort(-near, kind="stable")[:CANDIDATES].tolist()
        inputs = {}
        for position in order:
            item = items[position]
            rival = max((near[other] for other in order if other != position), default=0)
            alike = [
                near[position],
                near[position] - rival,
                item.reading.tokens.embedding @ sentence.reading.tokens.embedding,
            ]
            words = overlap(sentence.reading, item.reading, self.weights["rarity"])
            inputs[position] = np.array([*sentence.scores, *alike, np.log(len(items)), *words], np.float32)
        return inputs

    def links(self, sentence: Opinion, items: Sequence[Opinion]) -> Floats:
        """For each item, the chances that the sentence closes it and that it repeats it."""
        chances = np.zeros((len(items), 2), np.float32)
        for position, inputs in self.link_inputs(sentence, items).items():
            chances[position] = self._chances("link", inputs)[1:]
        return chances

    def routes(self, memo: Sequence[Opinion], position: int, links: Floats) -> Floats:
        """The chances of the first four Kinds."""
        return self._chances("route", route_inputs(memo, position, links))

    def _chances(self, network: str, inputs: Floats) -> Floats:
        w = self.weights
        hidden = np.maximum(inputs @ w[f"{network}.in"].T + w[f"{network}.in_bias"], 0)
        return softmax(hidden @ w[f"{network}.out"] + w[f"{network}.out_bias"])


def token_inputs(reading: Reading) -> Floats:
    return np.concatenate(reading.tokens.layers[TOKEN_LAYERS], axis=1)


def style_inputs(reading: Reading) -> Floats:
    return np.concatenate(reading.tokens.layers[STYLE_LAYERS].mean(axis=1))


def likeness(cosines: Floats) -> Floats:
    return np.exp(2 * (cosines - 1))


def route_inputs(memo: Sequence[Opinion], position: int, links: Floats) -> Floats:
    own = memo[position]
    inputs = [*own.scores, *links.max(axis=0, initial=0), np.log(len(own.reading.tokens.ids))]
    for other in (position - 1, position + 1):
        if 0 <= other < len(memo):
            inputs += [*softmax(memo[other].scores[: len(Kind)]), memo[other].topic @ own.topic]
        else:
            inputs += [0] * (len(Kind) + 1)
    return np.array(inputs, np.float32)


def unpack(stored: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """The large matrices are stored as float16, or as int8 with a scale for each row."""
    weights = {name: a.astype(np.float32) if a.dtype == np.float16 else a for name, a in stored.items()}
    return {name: a * weights[f"{name}.scale"] if a.dtype == np.int8 else a for name, a in weights.items()}
