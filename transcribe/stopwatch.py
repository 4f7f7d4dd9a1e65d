"""Seconds by stage, summed over threads."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


class Stopwatch:
    def __init__(self) -> None:
        self._seconds: dict[str, float] = defaultdict(float)
        self._lock = threading.Lock()
        self._thread = threading.local()

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """A stage inside another is not counted twice."""
        outer, self._thread.stage = getattr(self._thread, "stage", None), name
        started = time.perf_counter()
        try:
            yield
        finally:
            seconds = time.perf_counter() - started
            self._thread.stage = outer
            self.add({name: seconds})
            if outer:
                self.add({outer: -seconds})

    def each(self, name: str, items: Iterable[T]) -> Iterator[T]:
        """The items, counting the time that it takes to produce them."""
        iterator = iter(items)
        while True:
            with self.stage(name):
                try:
                    item = next(iterator)
                except StopIteration:
                    return
            yield item

    def add(self, timings: dict[str, float]) -> None:
        with self._lock:
            for name, seconds in timings.items():
                self._seconds[name] += seconds

    @property
    def seconds(self) -> dict[str, float]:
        with self._lock:
            return dict(self._seconds)

    def take(self) -> dict[str, float]:
        with self._lock:
            seconds, self._seconds = dict(self._seconds), defaultdict(float)
        return seconds
