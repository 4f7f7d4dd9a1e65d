"""What the embedded router sees in a sentence, and in a sentence beside an item."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from models.embedder import Floats, Tokens
from route.words import words

BUCKETS = 1 << 16


@dataclass(frozen=True, eq=False)
class Reading:
    text: str
    tokens: Tokens

    @cached_property
    def grams(self) -> tuple[NDArray[np.int64], Floats]:
        """The buckets of its words, word pairs and runs of letters, and the weight of each."""
        said = words(self.text)
        marked = ["^", *said, "?" if self.text.rstrip().endswith("?") else "$"]
        whole = _buckets([*marked, *map("_".join, pairwise(marked))])
        parts = _buckets([f"#{run}" for word in said for n in (3, 4, 5) for run in _runs(word, n)])
        weights = [len(kind) ** -0.5 for kind in (whole, parts) for _ in kind]
        return np.array(whole + parts, np.int64), np.array(weights, np.float32)

    @cached_property
    def directions(self) -> Floats:
        """Unit vectors for its tokens: nearly free of context, then in context."""
        return unit(self.tokens.layers[[0, -1]])

    @cached_property
    def stems(self) -> frozenset[str]:
        return frozenset(word[:4] for word in words(self.text) if len(word) > 2)


def overlap(sentence: Reading, item: Reading, rarity: Floats) -> list[float]:
    """How far the telling words of each are found in the other. `rarity` weighs each token of the vocabulary."""
    own, wanted = rarity[sentence.tokens.ids] + 1e-3, rarity[item.tokens.ids] + 1e-3
    features = []
    for alike in sentence.directions @ item.directions.transpose(0, 2, 1):
        for best, weight in ((alike.max(axis=0), wanted), (alike.max(axis=1), own)):
            early = weight * 0.4 ** np.cumsum(weight)  # An item mostly opens with its verb and ends on its object.
            late = weight * 0.4 ** np.cumsum(weight[::-1])[::-1]
            features += [best @ w / w.sum() for w in (weight, weight**3, early, late)]
            features += [(best * weight).max(), ((1 - best) * weight).max(), np.log1p(((best > 0.75) * weight).sum())]
    shared = len(sentence.stems & item.stems)
    return [
        *features,
        shared / (len(item.stems) + 1),
        shared / (len(sentence.stems) + 1),
        *np.log([len(own), len(wanted)]),
    ]


def unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)  # type: ignore[no-any-return]


def softmax(scores: Floats) -> Floats:
    raised = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return raised / raised.sum(axis=-1, keepdims=True)  # type: ignore[no-any-return]


def read_networks(path: Path) -> list[dict[str, Floats]]:
    """The weights of several networks of one shape, which are stored stacked."""
    with np.load(path) as stored:
        stacked = {name: stored[name].astype(np.float32) for name in stored}
    return [dict(zip(stacked, layers, strict=True)) for layers in zip(*stacked.values(), strict=True)]


def _runs(word: str, length: int) -> list[str]:
    return [f" {word} "[start : start + length] for start in range(len(word) + 3 - length)]


def _buckets(grams: Sequence[str]) -> list[int]:
    return sorted({zlib.crc32(gram.encode()) % BUCKETS for gram in grams})
