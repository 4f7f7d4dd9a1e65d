"""The watcher: an event or a timer wakes the same scan that `run` makes."""

import contextlib
import math
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal, Protocol

import psutil

from capture import Wakeups
from models import ModelError
from ramble.config import Settings, config_path
from ramble.errors import RambleError, UsageError
from ramble.filing.pipeline import Pipeline
from ramble.filing.report import Observer, Report
from ramble.filing.work import Filed
from ramble.memory import Memory
from ramble.memory.messages import nothing_in, tally
from ramble.memory.place import Gone

WATCHER = "watcher"
WatcherState = Literal["running", "stuck", "died", "stopped"]
TICK_S = 5.0
AT_WORK_S = 300  # A run that has moved within this long is still getting through the inbox.
STUCK_S = 900  # Longer than any one step may take, a cold load of the language model included.


class Heart(Protocol):
    """What looks for trouble while the watcher is idle, and tells the owner of it."""

    def tick(self, settings: Settings) -> None: ...

    def watcher_failed(self, settings: Settings, how: str) -> None: ...


def watch(
    load_settings: Callable[[], Settings], say: Callable[[str], None], warn: Callable[[str], None], heart: Heart
) -> None:
    """Runs until interrupted, and starts afresh whenever the settings change."""
    while True:
        settings = _wait_for_repository(load_settings, warn, heart)
        if not settings.inbox:
            raise UsageError(f"There is no inbox to watch. Set one with --inbox or in {config_path()}.")
        with Wakeups(settings.inbox, settings.scan_seconds, also=settings.outbox) as wakeups:
            watcher = _Watcher(settings, wakeups, heart, say, warn)
            with Pipeline(settings, watcher.warn) as pipeline, watcher.on_duty(pipeline.memory, settings.inbox):
                say(f"Watching {settings.inbox}, and filing into {settings.repo}.")
                watcher.serve(pipeline, load_settings)


def _wait_for_repository(load_settings: Callable[[], Settings], warn: Callable[[str], None], heart: Heart) -> Settings:
    """Returns once it is back, or the settings name another."""
    said = None
    while True:
        settings = load_settings()
        try:
            settings.memory().files.place.require()
            return settings
        except Gone as error:
            if said != settings.repo:
                warn(f"{error} The watcher waits.")
            said = settings.repo
        heart.tick(settings)
        _tell_systemd("READY=1")
        _tell_systemd("WATCHDOG=1")
        time.sleep(1)


def _record(memory: Memory) -> dict[str, Any]:
    """One that was moved or copied with its repository is about another place."""
    record, here = memory.files.recall(WATCHER), str(memory.root.resolve())
    return record if record.get("repo", here) == here else {}


def watched_inbox(memory: Memory) -> Path | None:
    """The inbox of the watcher that is at work here, or was when it died."""
    return Path(inbox) if (inbox := _record(memory).get("inbox")) else None


def is_at_work(memory: Memory) -> bool:
    return bool(_record(memory).get("at_work"))


def watcher_state(memory: Memory) -> WatcherState:
    record = _record(memory)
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
    def __init__(
        self,
        settings: Settings,
        wakeups: Wakeups,
        heart: Heart,
        say: Callable[[str], None],
        warn: Callable[[str], None],
    ) -> None:
        self._wakeups, self._say, self._warn = wakeups, say, warn
        self._settings, self._heart = settings, heart
        self._alive_at, self._worked_at = time.monotonic(), -math.inf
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
                    # If it went in mid-run, any step may fail.
                    if isinstance(error, Gone) or settings.memory().files.place.is_gone():
                        return
                    self.warn(f"{error} The watcher goes on, and tries again.")
            pipeline.rest()
            self._heart.tick(settings)

    def warn(self, message: str) -> None:
        """A trouble that lasts is said when it starts, not at every scan."""
        if message not in self._said_last_scan:
            self._warn(message)
        self._said.add(message)

    def progress(self, report: Report, partly_s: float, partly_size: float) -> None:
        self._alive_at = self._worked_at = time.monotonic()

    def filed(self, filed: Filed) -> None:
        """Counts only, because this output ends up in the system's log."""
        self._say(f"{filed.ledger.source}: {tally(filed.tally) or nothing_in(filed.ledger)}.")

    def wants_a_look(self) -> bool:
        return self._wakeups.wait(0)

    @contextlib.contextmanager
    def on_duty(self, memory: Memory, inbox: Path) -> Iterator[None]:
        """Tells `status` and systemd that the watcher is alive. A record that is never taken back means it died."""
        with memory.locked():
            with contextlib.suppress(RambleError):  # Each scan says so, until it has passed.
                memory.finish()
            if watcher_state(memory) in ("running", "stuck"):
                raise RambleError(f"Another `ramble watch` is already filing into {memory.root}.")
            memory.files.place.mark_watched()
            self._sign(memory, inbox)
        stop = threading.Event()
        beating = threading.Thread(target=self._beat, args=(memory, inbox, stop), daemon=True)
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

    def _beat(self, memory: Memory, inbox: Path, stop: threading.Event) -> None:
        while not stop.wait(15):
            if time.monotonic() - self._alive_at < STUCK_S:
                _tell_systemd("WATCHDOG=1")
            else:
                self._heart.watcher_failed(self._settings, "is stuck")
            self._sign(memory, inbox)

    def _sign(self, memory: Memory, inbox: Path) -> None:
        stuck = time.monotonic() - self._alive_at >= STUCK_S
        places = {"repo": str(memory.root.resolve()), "inbox": str(inbox)}
        record = {"pid": os.getpid(), "started": psutil.Process().create_time(), "stuck": stuck, **places}
        record["at_work"] = time.monotonic() - self._worked_at < AT_WORK_S
        if memory.files.recall(WATCHER) != record:
            memory.files.remember(WATCHER, record)


def _tell_systemd(message: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.sendto(message.encode(), "\0" + address[1:] if address.startswith("@") else address)
