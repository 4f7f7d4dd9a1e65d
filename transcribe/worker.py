"""The worker process: reads recordings and runs Whisper for one transcriber, until it is killed."""

import os
import resource
import threading
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection

import numpy as np

from models import ModelError
from transcribe.features import Features
from transcribe.feeder import Feeder, Try, Window
from transcribe.protocol import Batch, Failed, Heard, Job, Notice, Order, Ready, Report, Setup, Working
from transcribe.reader import Reader, ReaderProcesses
from transcribe.second_tries import advance
from transcribe.stopwatch import Stopwatch
from transcribe.voice_detection import FRAME, Speech
from transcribe.whisper import Whisper

_THREADS_READING = 2  # More readers than this each get a process.
_MOST_READERS = 6
_DETECTORS = 4  # Beyond this a long recording waits for its decoder.


class Worker:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._sending = threading.Lock()
        self._stopwatch = Stopwatch()
        self._setup: Setup = connection.recv()

    def serve(self) -> None:
        setup = self._setup
        readers, lanes, threads, batch = _layout(setup)
        features = Features(setup)
        if readers > _THREADS_READING:
            steps = ReaderProcesses(Reader(features, self._stopwatch, _DETECTORS), readers, self._connection).steps
        else:
            steps = Reader(features, self._stopwatch).steps
        feeder = Feeder(steps, self._report, lanes=lanes, batch=batch)
        with self._stopwatch.stage("load"):
            whisper = Whisper(setup, lanes, threads, self._stopwatch, lambda text: self._report(Notice(text)))
            if setup.prove:
                _prove(whisper, features)
        self._report(Ready())
        for work in [feeder.read_forever] * readers + [partial(self._lane, feeder, whisper, features)] * lanes:
            threading.Thread(target=self.or_exit, args=(work,), daemon=True).start()
        while True:
            order: Order = self._connection.recv()
            whisper.check(order.job)
            feeder.add(order)

    def or_exit(self, work: Callable[[], None]) -> None:
        """After any failure the model's state is unknown, so the whole process goes."""
        try:
            work()
        except Exception as error:
            cause = str(error) if isinstance(error, ModelError) else f"{type(error).__name__}: {error}"
            self._report(Failed(cause, isinstance(error, ModelError), self._setup.card_has_room()))
        finally:
            os._exit(1)

    def _lane(self, feeder: Feeder, whisper: Whisper, features: Features) -> None:
        for tries in feeder.batches():
            alive = partial(self._report, Working(tries[0].window.number))
            readings = whisper.read([each.window for each in tries], alive)
            with self._stopwatch.stage("judge"):
                outcomes = [advance(each, reading, features) for each, reading in zip(tries, readings, strict=True)]
            feeder.again([each for each in outcomes if isinstance(each, Try)])
            self._report(Batch(tuple(each for each in outcomes if isinstance(each, Heard)), self._stopwatch.take()))

    def _report(self, report: Report) -> None:
        with self._sending:
            self._connection.send(report)


def _layout(setup: Setup) -> tuple[int, int, int, int]:
    """Readers, lanes, the model's threads in each lane, and windows in each batch."""
    cores = setup.cores
    if setup.device == "cuda":
        lanes = min(2, setup.batch)  # One lane's encoder fills the gaps between the other's decoder steps.
        readers = 2 if setup.live else min(_MOST_READERS, max(2, cores - 1))
        return readers, lanes, 1, setup.batch // lanes
    # Lanes scale better than threads in a lane, so take as many as leave no core idle.
    most = 1 if setup.live else min(4, setup.batch)
    lanes = max(range(1, most + 1), key=lambda lanes: (cores - cores % lanes, lanes))
    return 2, lanes, min(8, cores // lanes), 1


def _prove(whisper: Whisper, features: Features) -> None:
    """Without cuBLAS a model loads, and fails only when it is used."""
    frames = 30
    speech = Speech(np.zeros((frames, FRAME), np.float32), np.arange(frames), np.ones(frames, np.float32))
    whisper.read([Window(0, Job(speech.samples, languages=("en",)), speech, features(speech))], lambda: None)


def main(descriptor: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core dump would put speech on disk.
    worker = Worker(Connection(descriptor))
    worker.or_exit(worker.serve)
