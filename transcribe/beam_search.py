"""Finds the likeliest text, following several only for as long as they are close rivals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from models.estimate import BEAM

_BEHIND = 4.0  # In log probability. A text that is 55 times less likely than the best is given up.
_SAME_END = 6  # Tokens. Two texts that end alike will go on alike, so the less likely is given up.


@dataclass(frozen=True)
class Text:
    tokens: tuple[int, ...] = ()
    score: float = 0.0
    parent: int = 0  # Which text of the step before it continues.


def search(next_scores: Callable[[Sequence[Text]], NDArray[np.float32]], end: int, limit: int) -> list[int]:
    """`next_scores` gives a row for each text, with a score for every token. Returns `limit` tokens at most."""
    live, finished = [Text()], list[Text]()
    for _ in range(limit):
        odds = log_softmax(next_scores(live)) + np.array([[text.score] for text in live], np.float32)
        close = np.flatnonzero(odds > odds.max() - _BEHIND)
        rivals: dict[tuple[int, ...], Text] = {}
        for place in close[np.argsort(-odds.flat[close])][: 2 * BEAM].tolist():
            parent, token = divmod(place, odds.shape[1])
            text = Text((*live[parent].tokens, token), float(odds[parent, token]), parent)
            if token == end:
                finished.append(text)
            else:
                rivals.setdefault(text.tokens[-_SAME_END:], text)
            if len(rivals) == BEAM:
                break
        live = list(rivals.values())
        if not live or len(finished) >= BEAM:
            break
    else:
        finished += live
    best = max(finished, key=lambda text: text.score / len(text.tokens))
    return [token for token in best.tokens if token != end]


def log_softmax(scores: NDArray[np.float32]) -> NDArray[np.float32]:
    shifted = scores - scores.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))  # type: ignore[no-any-return]
