"""What a sentence is, as people really speak: a network that reads it with its neighbours and the task just spoken of.

It tells tasks from fragments, habits and figures of speech, and a new task from more about the last one.
"""

from collections.abc import Mapping
from enum import IntEnum
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from models.embedder import WIDTH, Floats
from route.classifier import token_inputs, unpack
from route.features import Reading, softmax

WEIGHTS = Path(__file__).with_suffix(".npz")
CURRENT_FOR = 4  # Sentences for which a task stays the one just spoken of.
SINGLE_FIGURES = 9  # At the end of a context, after its vectors.
_LAYER = 3


class Part(IntEnum):
    """The part that a sentence plays in its memo."""

    JOURNAL = 0
    STATE = 1
    DISCARD = 2
    LEANS = 3  # A new task that makes no sense without the sentence before.
    CLOSES = 4  # News that something is done or dropped.
    REPEATS = 5  # More about a task that was known before.
    CIRCLES = 6  # More about the task just spoken of.


class Speech:
    def __init__(self, weights: Mapping[str, Floats]) -> None:
        self._weights = weights

    @classmethod
    def load(cls) -> Self:
        with np.load(WEIGHTS) as stored:
            return cls(unpack(stored))

    def parts(self, sentence: Reading, context: Floats) -> Floats:
        """The chance of each Part."""
        w, tokens = self._weights, token_inputs(sentence)
        own, around = np.hsplit(w["in"], [tokens.shape[1]])
        hidden = np.maximum(tokens @ own.T + context @ around.T + w["in_bias"], 0)
        return softmax(np.concatenate([hidden.mean(axis=0), hidden.max(axis=0)]) @ w["out"] + w["out_bias"])


def context(sentence: Reading, before: Reading | None, after: Reading | None, current: Reading | None) -> Floats:
    """How the sentence before ends and the next begins, and how near it is to each and to the task just spoken of."""
    edges: list[NDArray[Any]] = [
        other.tokens.layers[_LAYER, span].mean(axis=0) if other else np.zeros(WIDTH)
        for other, span in ((before, slice(-4, None)), (before, slice(None)), (after, slice(3)))
    ]
    others: list[Any] = [
        (1, other.tokens.embedding @ sentence.tokens.embedding, len(other.stems & sentence.stems) ** 0.5)
        if other
        else (0, 0, 0)
        for other in (before, after, current)
    ]
    return np.concatenate([*edges, *others], dtype=np.float32)
