"""From a recording to its windows' speech and features, in this process or in several beside it."""

import multiprocessing
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np

from transcribe.audio import without
from transcribe.decoder import RATE, AudioError, Decoder
from transcribe.protocol import Ended, Order, Rejected, Working
from transcribe.stopwatch import Stopwatch
from transcribe.voice_detection import Speech, windows

# None is a step that found nothing, which gives a more pressing recording its turn. Ended or Rejected comes last.
Step = tuple[Speech, np.ndarray] | Working | Ended | Rejected | None


@dataclass(frozen=True)
class Reader:
    features: Callable[[Speech], np.ndarray]
    stopwatch: Stopwatch
    detectors: int = 1  # Threads that look for speech in one long recording.

    def steps(self, order: Order) -> Iterator[Step]:
        audio = order.job.audio
        decoder = Decoder(audio) if isinstance(audio, Path) else None
        blocks: Iterable[np.ndarray] = decoder or [np.asarray(audio, np.float32)]
        count = 0
        yield Working(order.number)
        try:
            found = windows(without(self.stopwatch.each("decode", blocks), order.skip), self.detectors)
            for step, speech in enumerate(self.stopwatch.each("detect speech", found)):
                if step % 16 == 0:
                    yield Working(order.number, decoder.stated_s if decoder else None)
                if speech is None:
                    yield None
                    continue
                count += 1
                with self.stopwatch.stage("features"):
                    features = self.features(speech)
                yield speech, features
        except AudioError as error:
            yield Rejected(order.number, str(error))
        else:
            duration_s, losses = (decoder.duration_s, decoder.losses) if decoder else (sum(map(len, blocks)) / RATE, ())
            yield Ended(order.number, count, duration_s, losses)


@dataclass
class _Child:
    connection: Connection
    lock: threading.Lock = field(default_factory=threading.Lock)
    recordings: int = 0


class ReaderProcesses:
    """Decoding takes Python's lock many times for each second of audio, so threads cannot feed a fast card.

    They are forked, so make them before any thread or model. They end with the worker's process group.
    """

    def __init__(self, reader: Reader, count: int, inherited: Connection) -> None:
        self._reader = reader
        self._children: list[_Child] = []
        self._choosing = threading.Lock()
        for _ in range(count):
            ours, theirs = multiprocessing.Pipe()
            self._children.append(_Child(ours))
            with theirs:
                multiprocessing.get_context("fork").Process(target=self._serve, args=(theirs, inherited)).start()

    def steps(self, order: Order) -> Iterator[Step]:
        with self._choosing:
            child = min(self._children, key=lambda child: child.recordings)
            child.recordings += 1
        request: Order | int = order
        step: Step = None
        while not isinstance(step, Ended | Rejected):
            with child.lock:
                try:
                    child.connection.send(request)
                    step, timings = child.connection.recv()
                except (EOFError, OSError) as error:
                    raise RuntimeError("a process that reads recordings died") from error
            self._reader.stopwatch.add(timings)
            request = order.number
            if isinstance(step, Ended | Rejected):
                with self._choosing:
                    child.recordings -= 1
            yield step

    def _serve(self, connection: Connection, inherited: Connection) -> None:
        for other in (inherited, *(child.connection for child in self._children)):
            other.close()  # Or the worker's death would go unnoticed.
        unfinished: dict[int, Iterator[Step]] = {}
        while True:
            try:
                request: Order | int = connection.recv()
            except EOFError:
                return
            number = request if isinstance(request, int) else request.number
            steps = unfinished.pop(number) if isinstance(request, int) else self._reader.steps(request)
            if not isinstance(step := next(steps), Ended | Rejected):
                unfinished[number] = steps
            connection.send((step, self._reader.stopwatch.take()))
