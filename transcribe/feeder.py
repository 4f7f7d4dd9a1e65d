"""Keeps the model fed: threads turn recordings into windows, and lanes take them in batches across recordings."""

import heapq
import math
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from transcribe.audio import without
from transcribe.decoder import RATE, AudioError, Decoder
from transcribe.job import Job
from transcribe.messages import Ended, Order, Rejected, Report, Working
from transcribe.speech import Speech, windows
from transcribe.stopwatch import Stopwatch


@dataclass(frozen=True, eq=False)
class Window:
    number: int
    job: Job
    speech: Speech
    features: np.ndarray


class Feeder:
    """Memory is bounded: ordinary recordings are read only while fewer than two rounds of batches are waiting."""

    def __init__(
        self,
        features: Callable[[Speech], np.ndarray],
        report: Callable[[Report], None],
        stopwatch: Stopwatch,
        *,
        lanes: int,
        batch: int,
    ) -> None:
        self._features, self._report, self._stopwatch = features, report, stopwatch
        self._lanes, self._batch = lanes, batch
        self._unread: list[tuple[bool, int, Iterator[Window | None]]] = []  # A heap: urgent first, then oldest.
        self._reading = 0
        self._ready: list[Window] = []
        self._idle_lanes = lanes
        lock = threading.Lock()
        self._room, self._supply = threading.Condition(lock), threading.Condition(lock)

    def add(self, order: Order) -> None:
        with self._room:
            heapq.heappush(self._unread, (not order.job.urgent, order.number, self._windows(order)))
            self._room.notify()

    def read_forever(self) -> None:
        """A reader takes one step of the most pressing recording at a time, so an urgent one never waits for long."""
        while True:
            with self._room:
                self._room.wait_for(self._may_read)
                entry = heapq.heappop(self._unread)
                self._reading += 1
            try:
                window, ended = next(entry[-1]), False
            except StopIteration:
                window, ended = None, True
            with self._room:
                self._reading -= 1
                if window:
                    self._ready.append(window)
                if not ended:
                    heapq.heappush(self._unread, entry)
                if window or ended:
                    self._supply.notify_all()

    def batches(self) -> Iterator[list[Window]]:
        """For one lane."""
        while True:
            with self._supply:
                batch = self._supply.wait_for(self._choose)
                self._ready = [window for window in self._ready if window not in batch]
                self._idle_lanes -= 1
                self._room.notify_all()
            yield batch
            with self._supply:
                self._idle_lanes += 1

    def _may_read(self) -> bool:
        full = len(self._ready) >= 2 * self._lanes * self._batch
        return bool(self._unread) and not (full and self._unread[0][0])

    def _choose(self) -> list[Window]:
        """The most pressing window, with those nearest its length: a batch takes as long as its longest text."""
        if not self._ready:
            return []
        first = min(self._ready, key=lambda window: (not window.job.urgent, window.number))
        size = self._batch
        if first.job.urgent or not (self._reading or self._unread):
            size = min(size, math.ceil(len(self._ready) / self._lanes))  # Leave a share for the other lanes.
        elif len(self._ready) < size and self._idle_lanes < self._lanes:
            return []  # The model has work, so this batch can wait to be full.
        alike = [window for window in self._ready if _kind(window) == _kind(first) and window is not first]
        alike.sort(key=lambda window: abs(len(window.speech) - len(first.speech)))
        return [first, *alike[: size - 1]]

    def _windows(self, order: Order) -> Iterator[Window | None]:
        audio = order.job.audio
        decoder = Decoder(audio) if isinstance(audio, Path) else None
        blocks: Iterable[np.ndarray] = decoder or [np.asarray(audio, np.float32)]
        count = 0
        self._report(Working(order.number))
        try:
            found = windows(without(self._stopwatch.each("decode", blocks), order.skip))
            for step, speech in enumerate(self._stopwatch.each("detect speech", found)):
                if step % 16 == 0:
                    self._report(Working(order.number, decoder.stated_s if decoder else None))
                if speech is None:
                    yield None
                    continue
                count += 1
                with self._stopwatch.stage("features"):
                    window = Window(order.number, order.job, speech, self._features(speech))
                yield window
        except AudioError as error:
            self._report(Rejected(order.number, str(error)))
        else:
            duration_s, losses = (decoder.duration_s, decoder.losses) if decoder else (sum(map(len, blocks)) / RATE, ())
            self._report(Ended(order.number, count, duration_s, losses))


def _kind(window: Window) -> object:
    """Windows of one batch must have prompts of one length."""
    return window.job.urgent, window.job.vocabulary.names
