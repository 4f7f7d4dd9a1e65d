"""What a sentence says about one item: a network that reads each with an eye on the other."""

from collections.abc import Mapping
from enum import IntEnum
from pathlib import Path

import numpy as np

from models.embedder import Floats
from route.classifier import token_inputs
from route.features import Reading, overlap, read_networks, softmax

WEIGHTS = Path(__file__).with_suffix(".npz")
MATCHES = 6  # The features that `_matches` gives for each token.
_ITEM_LAYER = 2


class News(IntEnum):
    NONE = 0  # It is about something else, however alike.
    DONE = 1
    DROPPED = 2  # Given up, or cancelled.
    MOVED = 3
    OPEN = 4  # Mentioned, tried or half done.
    STRUCK = 5  # "Take it off my list."


CLOSING = [News.DONE, News.DROPPED, News.STRUCK]


class NewsReader:
    def __init__(self, rarity: Floats) -> None:
        """The weights hold several networks, trained alike. A rare mistake of one is seldom made by all."""
        self._networks = read_networks(WEIGHTS)
        self._rarity = rarity

    def chances(self, sentence: Reading, item: Reading) -> Floats:
        """The chance of each kind of News."""
        read = inputs(sentence, item, self._rarity)
        return softmax(np.mean([_scores(network, *read) for network in self._networks], axis=0))


def inputs(sentence: Reading, item: Reading, rarity: Floats) -> tuple[Floats, Floats, Floats]:
    """A row for each token of the sentence, a row for each of the item, and how alike the two are."""
    cosines = sentence.directions @ item.directions.transpose(0, 2, 1)
    said = _matches(cosines.max(axis=2), rarity[sentence.tokens.ids])
    listed = _matches(cosines.max(axis=1), rarity[item.tokens.ids])
    alike = [*overlap(sentence, item, rarity), sentence.tokens.embedding @ item.tokens.embedding]
    return (
        np.hstack([token_inputs(sentence), said]),
        np.hstack([item.tokens.layers[_ITEM_LAYER], listed]),
        np.array(alike, np.float32),
    )


def _matches(best: Floats, rarity: Floats) -> Floats:
    """How well each token is found in the other text, and its neighbours too: which clause speaks of the item."""
    places = np.arange(len(rarity))
    nearby = 0.6 ** np.abs(places[:, None] - places) * (rarity + 1e-3)
    around = best @ nearby.T / nearby.sum(axis=1)
    return np.stack([*best, *around, rarity, rarity * (1 - best[0])], axis=1, dtype=np.float32)


def _scores(w: Mapping[str, Floats], said: Floats, listed: Floats, alike: Floats) -> Floats:
    pooled = []
    for side, tokens in (("sentence", said), ("item", listed)):
        hidden = np.maximum(tokens @ w[side].T + w[f"{side}_bias"], 0)
        pooled += [hidden.mean(axis=0), hidden.max(axis=0)]
    hidden = np.maximum(np.concatenate([*pooled, alike]) @ w["both"].T + w["both_bias"], 0)
    scores: Floats = hidden @ w["out"] + w["out_bias"]
    return scores
