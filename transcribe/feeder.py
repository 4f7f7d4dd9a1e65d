"""Keeps the model fed: threads turn recordings into windows, and lanes take them in batches across recordings."""

import math
import threading
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass

import numpy as np

from transcribe.protocol import Heard, Job, Order, Report
from transcribe.reader import Step
from transcribe.reading import Reading
from transcribe.urgent_first import UrgentFirst
from transcribe.voice_detection import Speech


@dataclass(frozen=True, eq=False)
class Window:
    number: int
    job: Job
    speech: Speech
    features: np.ndarray
    break_loops: bool = False


@dataclass(frozen=True, eq=False)
class Try:
    """A window for the model to read. The reading of a second try goes to the `listening` that asked for it."""

    window: Window
    listening: Generator[Window, Reading, Heard] | None = None


class Feeder:
    """Memory is bounded: ordinary recordings are read only while fewer than two rounds of batches are waiting."""

    def __init__(
        self, steps: Callable[[Order], Iterator[Step]], report: Callable[[Report], None], *, lanes: int, batch: int
    ) -> None:
        self._steps, self._report = steps, report
        self._lanes, self._batch = lanes, batch
        self._unread: UrgentFirst[Iterator[Window | None]] = UrgentFirst()  # Each recording, until it is all read.
        self._being_read: set[int] = set()  # Their places in that queue.
        self._ready: list[Try] = []
        self._idle_lanes = lanes
        lock = threading.Lock()
        self._room, self._supply = threading.Condition(lock), threading.Condition(lock)

    def add(self, order: Order) -> None:
        with self._room:
            self._unread.add(self._windows(order), order.job.urgent)
            self._room.notify()

    def again(self, tries: list[Try]) -> None:
        """Second tries share batches with whatever else is waiting."""
        with self._supply:
            self._ready += tries
            self._supply.notify_all()

    def read_forever(self) -> None:
        """A reader takes one step of the most pressing recording at a time, so an urgent one never waits for long."""
        while True:
            with self._room:
                place = self._room.wait_for(self._next_to_read)
                self._being_read.add(place)
            try:
                window, ended = next(self._unread[place]), False
            except StopIteration:
                window, ended = None, True
            with self._room:
                self._being_read.remove(place)
                if window:
                    self._ready.append(Try(window))
                if ended:
                    del self._unread[place]
                if window or ended:
                    self._supply.notify_all()

    def batches(self) -> Iterator[list[Try]]:
        """For one lane."""
        while True:
            with self._supply:
                batch = self._supply.wait_for(self._choose)
                self._ready = [each for each in self._ready if each not in batch]
                self._idle_lanes -= 1
                self._room.notify_all()
            yield batch
            with self._supply:
                self._idle_lanes += 1

    def _next_to_read(self) -> int:
        """Its place, or 0 if there is none. When enough windows are waiting, only an urgent recording is read."""
        place = next((place for place in self._unread if place not in self._being_read), 0)
        full = len(self._ready) >= 2 * self._lanes * self._batch
        return 0 if full and place > 0 else place

    def _choose(self) -> list[Try]:
        """The most pressing window, with those nearest its length: a batch takes as long as its longest text."""
        if not self._ready:
            return []
        first = min(self._ready, key=lambda each: (not each.window.job.urgent, each.window.number))
        size = self._batch
        if first.window.job.urgent or not self._unread:
            size = min(size, math.ceil(len(self._ready) / self._lanes))  # Leave a share for the other lanes.
        elif len(self._ready) < size and self._idle_lanes < self._lanes:
            return []  # The model has work, so this batch can wait to be full.
        alike = [each for each in self._ready if _kind(each) == _kind(first) and each is not first]
        alike.sort(key=lambda each: abs(len(each.window.speech) - len(first.window.speech)))
        return [first, *alike[: size - 1]]

    def _windows(self, order: Order) -> Iterator[Window | None]:
        for step in self._steps(order):
            if isinstance(step, tuple):
                yield Window(order.number, order.job, *step)
            elif step:
                self._report(step)
            else:
                yield None


def _kind(each: Try) -> object:
    """Windows of one batch must have prompts of one length, and one kind of search."""
    return each.window.job.urgent, each.window.job.vocabulary.names, each.window.break_loops
