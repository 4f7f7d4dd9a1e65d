"""What a sentence asks of ramble, however it is put: two small classifiers over its words and its embedding.

`scripts/train-record` fits them to the examples in `scripts/record/examples`.
"""

import re
import zlib
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from models.embedder import Floats, shared_embedder
from route.features import softmax
from route.words import words

WEIGHTS = Path(__file__).with_name("meaning.npz")
BUCKETS = 1 << 15
LABELS = {"record": ("ordinary", "off", "off_before", "on"), "scratch": ("replaces", "amends")}


def chances(question: str, text: str) -> dict[str, float]:
    """For each of the question's labels. Raises ModelError if the embedder cannot be had."""
    weights, (buckets, dense) = _weights(), features(plain(text))
    hidden = np.maximum(dense @ weights[f"{question}.hidden"].T, 0)
    scores = hidden @ weights[f"{question}.out"].T + weights[f"{question}.grams"][:, buckets].sum(axis=1)
    return dict(zip(LABELS[question], softmax(scores).tolist(), strict=True))


def plain(text: str) -> str:
    """Without case or punctuation, in which Whisper and typists differ."""
    return " ".join(re.findall(r"[^\W_]+", " ".join(words(text)).replace("'", "")))


@lru_cache(maxsize=512)  # A note that grows, and a take that is being spoken, are read again and again.
def features(text: str) -> tuple[list[int], Floats]:
    """The buckets of its runs of one to three words; and its embedding, with what stands out in a middle layer."""
    marked = ["^", *text.split(), "$"]
    grams = (" ".join(marked[start : start + size]) for size in (1, 2, 3) for start in range(len(marked) + 1 - size))
    tokens = shared_embedder().read(text)
    pooled = [tokens.layers[-1].mean(axis=0), tokens.layers[2].mean(axis=0), tokens.layers[3].max(axis=0)]
    dense = np.concatenate([*(one / np.linalg.norm(one) for one in pooled), [1]], dtype=np.float32)
    return sorted({zlib.crc32(gram.encode()) % BUCKETS for gram in grams}), dense


@cache
def return_words() -> frozenset[str]:
    """The words of the examples that are a return to the record and nothing else, as `plain` spells them."""
    with np.load(WEIGHTS) as stored:
        return frozenset(stored["return_words"].tolist())


@cache
def _weights() -> dict[str, Floats]:
    with np.load(WEIGHTS) as stored:
        return {name: stored[name].astype(np.float32) for name in stored if name != "return_words"}
