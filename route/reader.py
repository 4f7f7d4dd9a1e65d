"""The close reading of a sentence: is it a new task, and what does it say about each of a few items?

A transformer reads the sentence, the one before it and the items together. `scripts/router/fit_reader.py` teaches it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from models.deberta import Deberta, Layout, lay_out
from models.embedder import Floats
from route.features import Reading, softmax

WEIGHTS = Path(__file__).with_suffix(".npz")
ENOUGH = (0.24, 0.24, 0.24, 0.45, 0.5, 0.55, 0.55)  # How near the nearest item must be to be read, then the next.
_BEFORE_TOKENS, _SENTENCE_TOKENS, _ITEM_TOKENS = 24, 160, 56


class Task(IntEnum):
    """What a sentence asks for."""

    NONE = 0
    NEW = 1
    LEANS = 2  # A new task that makes no sense without the sentence before.
    AGAIN = 3  # One that is on the list.


class News(IntEnum):
    """What a sentence says about an item."""

    NONE = 0  # It is about something else, however alike.
    DONE = 1
    DROPPED = 2  # Given up, or cancelled.
    MOVED = 3
    OPEN = 4  # Said again, tried or half done.
    STRUCK = 5  # "Take it off my list."


class Role(IntEnum):
    BEFORE = 0
    SENTENCE = 1
    ITEM = 2
    CURRENT = 3  # The item just spoken of.


@dataclass(frozen=True)
class Passage:
    text: str
    before: str = ""
    items: tuple[str, ...] = ()
    current: str | None = None  # One of the items.

    def layout(self, tokenizer: Tokenizer) -> Layout:
        def tokens(text: str, role: Role) -> list[tuple[int, int]]:
            return [(token, role) for token in tokenizer.encode(text, add_special_tokens=False).ids]

        def ends(text: str, role: Role, most: int) -> list[tuple[int, int]]:
            """A text that is too long loses its middle."""
            own = tokens(text, role) or tokens(".", role)
            return own if len(own) <= most else [*own[: most // 2], *own[-most // 2 :]]

        said = tokens(self.before, Role.BEFORE)[-_BEFORE_TOKENS:] + ends(self.text, Role.SENTENCE, _SENTENCE_TOKENS)
        items = (ends(item, Role.CURRENT if item == self.current else Role.ITEM, _ITEM_TOKENS) for item in self.items)
        return lay_out([said, *items])


class Reader:
    def __init__(self) -> None:
        self._model = Deberta(WEIGHTS)
        with np.load(WEIGHTS) as stored:
            self._weights = {name: stored[name] for name in ("task", "task_bias", "news", "news_bias")}

    def read(self, passage: Passage) -> tuple[Floats, Floats]:
        """The chance of each kind of Task, and for each item, of each kind of News."""
        layout, w = passage.layout(self._model.tokenizer), self._weights
        pooled = (pooling(layout) @ self._model.read(layout)).reshape(1 + len(passage.items), -1)
        return softmax(w["task"] @ pooled[0] + w["task_bias"]), softmax(pooled[1:] @ w["news"].T + w["news_bias"])


def pooling(layout: Layout) -> Floats:
    """Two rows for the sentence and for each item, which pick its first token and the mean of them all."""
    own = (layout.texts == np.arange(layout.texts[-1] + 1)[:, None]) & (layout.roles != Role.BEFORE)
    rows = np.stack([own & (layout.places == 0), own], axis=1).reshape(-1, len(layout.ids))
    shares: Floats = (rows / rows.sum(axis=1, keepdims=True)).astype(np.float32)
    return shares


def nearest(sentence: Reading, items: Mapping[str, Reading], current: str | None, rarity: Floats) -> list[str]:
    """The items that it may be news of: by meaning, and by one telling word, which a long sentence would drown."""
    near = {}
    for item, reading in items.items():
        shared = (sentence.directions[-1] @ reading.directions[-1].T).max(axis=0) * rarity[reading.tokens.ids]
        near[item] = float(sentence.tokens.embedding @ reading.tokens.embedding + shared.max() / 2)
    ranked = sorted(near, key=near.__getitem__, reverse=True)
    chosen = [item for item, enough in zip(ranked, ENOUGH, strict=False) if near[item] > enough]
    return [item for item in ranked if item in chosen or item == current]
