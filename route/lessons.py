"""How corrections teach the embedded router: a sentence that resembles a corrected one goes the same way."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from models.embedder import Floats
from route.changes import ASK_ABOVE, Chances
from route.classifier import Opinion
from route.decision import Correction, Route
from route.words import words

# Chosen with `python -m scripts.router.measure --corrections`, which scores paraphrases beside all else.
FOLLOW_ABOVE = 0.58
DISCARD_ABOVE = 0.63
SECOND_COUNTS = 0.3  # How much a second correction of the same kind widens the first.
DIFFERENCE_COSTS = 0.25
LIKE_SENTENCE, LIKE_ITEM = 0.85, 0.85  # For an answer about closing, which must not reach far.


class Lessons:
    def __init__(self, corrected: Sequence[tuple[Opinion, Route]]) -> None:
        """Oldest first. Of two rulings on the same words, the later stands."""
        self._rulings = {tuple(words(opinion.reading.text)): route for opinion, route in corrected}
        self._routes = np.array([route for _, route in corrected])
        self._meanings = np.array([opinion.reading.tokens.embedding for opinion, _ in corrected])
        self._leanings = np.array([opinion.leaning for opinion, _ in corrected])

    def ruling(self, text: str) -> Route | None:
        """The route chosen for these very words."""
        return self._rulings.get(tuple(words(text)))

    def follow(self, sentence: Opinion) -> Route | None:
        """The route chosen for a sentence like this one."""
        if not len(self._routes):
            return None
        # A paraphrase is taken for the same kind of sentence; "I called Ana" is none of "Call Ana".
        difference = np.abs(self._leanings - sentence.leaning).sum(axis=1) / 2
        near: Floats = (self._meanings @ sentence.reading.tokens.embedding) - DIFFERENCE_COSTS * difference
        best, *others = np.argsort(near, kind="stable")[::-1][:2]
        route = Route(self._routes[best])
        support = sum(max(0, near[other] - 0.2) for other in others if self._routes[other] == route)
        enough = DISCARD_ABOVE if route is Route.DISCARD else FOLLOW_ABOVE
        return route if near[best] + SECOND_COUNTS * support > enough else None


class Answers:
    """What the owner said when asked whether a sentence closes an item. A later answer outranks an earlier one."""

    def __init__(self, corrections: Sequence[Correction], opinion: Callable[[str], Opinion]) -> None:
        self._answers = [(one.text, one.item, one.closes) for one in corrections if one.item and one.closes is not None]
        self._meaning = cache(lambda text: opinion(text).reading.tokens.embedding)

    def applied(self, sentence: Opinion, item: Opinion, chances: Chances) -> Chances:
        """A yes settles only what was in doubt, since "I never paid" is very like "I paid"."""
        if chances.closes <= ASK_ABOVE:
            return chances
        for text, listed, closes in reversed(self._answers):
            if (
                self._meaning(listed) @ item.reading.tokens.embedding > LIKE_ITEM
                and self._meaning(text) @ sentence.reading.tokens.embedding > LIKE_SENTENCE
            ):
                return replace(chances, closes=float(closes))
        return chances
