"""The watcher: an event or a timer wakes the same scan that `run` makes."""

import contextlib
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from typing import Literal

import psutil

from capture import Wakeups
from models import ModelError
from ramble.config import Settings, config_path
from ramble.errors import RambleError, UsageError
from ramble.filing.pipeline import Pipeline
from ramble.filing.report import Observer, Report
from ramble.filing.work import Filed
from ramble.memory import Memory
from ramble.memory.messages import tally
from ramble.memory.store import NotWritable

WATCHER = "watcher"
WatcherState = Literal["running", "stuck", "died", "stopped"]
TICK_S = 5.0
STUCK_S = 900  # Longer than any one step may take, a cold load of the language model included.


def watch(load_settings: Callable[[], Settings], say: Callable[[str], None], warn: Callable[[str], None]) -> None:
    """Runs until interrupted, and starts afresh whenever the settings change."""
    while True:
        settings = load_settings()
        if not settings.inbox:
            raise UsageError(f"There is no inbox to watch. Set one with --inbox or in {config_path()}.")
        with Wakeups(settings.inbox, settings.scan_seconds) as wakeups:
            watcher = _Watcher(wakeups, say, warn)
            with Pipeline(settings, watcher.warn) as pipeline, watcher.on_duty(pipeline.memory):
                say(f"Watching {settings.inbox}, and filing into {settings.repo}.")
                watcher.serve(pipeline, load_settings)


def watcher_state(memory: Memory) -> WatcherState:
    record = memory.files.recall(WATCHER)
    if record.get("pid") in (None, os.getpid()):
        return "stopped"
    try:
        process = psutil.Process(record["pid"])
        # Setting the clock moves a start time a little; a reused process id is far off.
        if abs(process.create_time() - record["started"]) > 60 or process.status() == psutil.STATUS_ZOMBIE:
            return "died"
        return "stuck" if record["stuck"] or process.status() == psutil.STATUS_STOPPED else "running"
    except psutil.Error:
        return "died"


class _Watcher(Observer):
    def __init__(self, wakeups: Wakeups, say: Callable[[str], None], warn: Callable[[str], None]) -> None:
        self._wakeups, self._say, self._warn = wakeups, say, warn
        self._alive_at = time.monotonic()
        self._said_last_scan: set[str] = set()
        self._said: set[str] = set()

    def serve(self, pipeline: Pipeline, load_settings: Callable[[], Settings]) -> None:
        settings, growing = pipeline.settings, False
        while True:
            self._alive_at = time.monotonic()
            if self._wakeups.wait(0.5 if growing else min(TICK_S, settings.idle_seconds + 0.5)) or growing:
                self._said_last_scan, self._said, growing = self._said, set(), False
                try:
                    if load_settings() != settings:
                        return
                    growing = bool(pipeline.run(pipeline.sources([]), self).growing)
                except (RambleError, ModelError, OSError) as error:
                    self.warn(f"{error} The watcher goes on, and tries again.")
            pipeline.rest()

    def warn(self, message: str) -> None:
        """A trouble that lasts is said when it starts, not at every scan."""
        if message not in self._said_last_scan:
            self._warn(message)
        self._said.add(message)

    def progress(self, report: Report, partly_s: float, partly_size: float) -> None:
        self._alive_at = time.monotonic()

    def filed(self, filed: Filed) -> None:
        """Counts only, because this output ends up in the system's log."""
        self._say(f"{filed.ledger.source}: {tally(filed.revision.tally) or 'no speech'}.")

    def wants_a_look(self) -> bool:
        return self._wakeups.wait(0)

    @contextlib.contextmanager
    def on_duty(self, memory: Memory) -> Iterator[None]:
        """Tells `status` and systemd that the watcher is alive. A record that is never taken back means it died."""
        with memory.locked():
            with contextlib.suppress(NotWritable):  # Each scan says so, until it has passed.
                memory.finish()
            if watcher_state(memory) in ("running", "stuck"):
                raise RambleError(f"Another `ramble watch` is already filing into {memory.root}.")
            self._sign(memory)
        stop = threading.Event()
        beating = threading.Thread(target=self._beat, args=(memory, stop), daemon=True)
        beating.start()
        _tell_systemd("READY=1")
        try:
            yield
        except KeyboardInterrupt:
            stop.set()
            beating.join()
            memory.files.remember(WATCHER, {})
            raise
        finally:
            stop.set()

    def _beat(self, memory: Memory, stop: threading.Event) -> None:
        while not stop.wait(15):
            if time.monotonic() - self._alive_at < STUCK_S:
                _tell_systemd("WATCHDOG=1")
            self._sign(memory)

    def _sign(self, memory: Memory) -> None:
        stuck = time.monotonic() - self._alive_at >= STUCK_S
        record = {"pid": os.getpid(), "started": psutil.Process().create_time(), "stuck": stuck}
        if memory.files.recall(WATCHER) != record:
            memory.files.remember(WATCHER, record)


def _tell_systemd(message: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.sendto(message.encode(), "\0" + address[1:] if address.startswith("@") else address)
