"""The order in which recordings are dealt with."""

from collections import OrderedDict
from collections.abc import Callable, Iterator
from itertools import count
from typing import TypeVar

T = TypeVar("T")


class UrgentFirst(OrderedDict[int, T]):
    """A queue, by place. What is urgent is due as soon as it is finished; the rest wait for all that came before."""

    def __init__(self, finished: Callable[[T], object] = bool) -> None:
        self._finished, self._places = finished, count(1)

    def add(self, entry: T, urgent: bool) -> int:
        """Returns its place, which is negative if it is urgent."""
        place = -next(self._places) if urgent else next(self._places)
        self[place] = entry
        if urgent:
            for other in sorted(other for other in self if other < 0):
                self.move_to_end(other, last=False)
        return place

    def due(self) -> Iterator[int]:
        for place, entry in self.items():
            if self._finished(entry):
                yield place
            elif place > 0:
                return
