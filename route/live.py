"""A memo's live items, and the few that a sentence may be about, found in a time that does not grow with the list."""

from collections import defaultdict
from collections.abc import Iterable
from heapq import nlargest
from itertools import islice
from math import log

from route.decision import Said
from route.tasks import task
from route.words import trigrams

SHORTLIST = 12  # Only these are read by a model, at about 6 ms each.
_LATEST = 2  # They are on every shortlist, since "I did that" names nothing.
_MOST_WITH_A_SPELLING = 64


class Live:
    def __init__(self, items: Iterable[Said]) -> None:
        self.texts: dict[str, str] = {}
        self._spellings: dict[str, set[str]] = {}
        self._holders: defaultdict[str, dict[str, None]] = defaultdict(dict)  # For each run of letters, oldest first.
        for item in items:
            self.add(item.id, item.text)

    def add(self, item: str, text: str) -> None:
        self.texts[item], self._spellings[item] = text, trigrams(task(text))
        for run in self._spellings[item]:
            self._holders[run][item] = None

    def remove(self, item: str) -> None:
        del self.texts[item]
        for run in self._spellings.pop(item):
            del self._holders[run][item]

    def shortlist(self, text: str) -> dict[str, str]:
        """Of a long list, the items that share the rarest spelling with the text."""
        if len(self.texts) <= SHORTLIST:
            return dict(self.texts)
        shared: defaultdict[str, float] = defaultdict(float)
        for run in sorted(trigrams(text)):
            holders = self._holders.get(run, {})
            for item in islice(reversed(holders), _MOST_WITH_A_SPELLING):
                shared[item] += log(1 + len(self.texts) / len(holders))
        best = nlargest(SHORTLIST - _LATEST, shared, key=lambda item: shared[item] / len(self._spellings[item]) ** 0.5)
        return {item: self.texts[item] for item in (*best, *islice(reversed(self.texts), _LATEST))}
