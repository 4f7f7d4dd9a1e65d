"""What the words alone say about English punctuation: a small network on the inner layers of the sentence embedder."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from models.embedder import session, shared_embedder

WEIGHTS = Path(__file__).with_name("grammar.onnx")
NO_MARK, COMMA, STOP, QUESTION, CAPITAL = range(5)
_PART, _CONTEXT, _LONGEST_WORD = 160, 24, 24  # In tokens. Together they fit the embedder.

Chances = NDArray[np.float32]  # A row for each word: each mark after it, and a capital on it in mid-sentence.


def bare(word: str) -> str:
    """A word as the model reads it."""
    return re.sub(r"^\W+|\W+$", "", word.replace("\u2019", "'").lower())[:_LONGEST_WORD]


class Grammar:
    """Loads, and if need be downloads the embedder, at first use. Raises ModelError when it cannot."""

    def __init__(self) -> None:
        self._embedder = shared_embedder()
        self._session = session(WEIGHTS.read_bytes())

    def read(self, words: Sequence[str]) -> Chances:
        texts = [bare(word) for word in words]
        ends = np.cumsum([len(self._embedder.tokenizer.encode(text, add_special_tokens=False)) for text in texts])
        scores = np.zeros((len(words), 5), np.float32)
        for token in range(0, int(ends[-1]) + 1, _PART):
            edges = [token - _CONTEXT, token, token + _PART, token + _PART + _CONTEXT]
            before, start, end, after = np.searchsorted(ends, edges)
            layers = self._embedder.read(" ".join(texts[before:after])).layers
            found = self._session.run(None, {"layers": np.concatenate(layers, axis=1)[None]})[0][0]
            last_tokens = ends[start:end] - (ends[before - 1] if before else 0)
            scores[start:end] = found[last_tokens.clip(max=len(found) - 1)]
        odds = np.exp(scores)
        marks, capital = odds[:, :CAPITAL], odds[:, CAPITAL:]
        return np.hstack([marks / marks.sum(axis=1, keepdims=True), capital / (1 + capital)])
