"""Says when the inbox is worth scanning again. An event is only a hint, so a timer says so too."""

import math
import os
import sys
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING, Self

from capture.inbox import folder_identity, passed_over

if TYPE_CHECKING:
    from watchdog.events import FileSystemEvent
    from watchdog.observers.api import BaseObserver

CHECK_S = 1.0  # A renamed or unmounted inbox gives no event, so its identity is looked at this often.
REST_S = 0.25  # A file written in place gives thousands of events; scans stay this far apart.


class Wakeups:
    """A change in the folder `also` counts like one in the inbox."""

    def __init__(self, inbox: Path, every_s: float, also: Path | None = None) -> None:
        self._every_s = every_s
        self._woke_at = -math.inf
        self._changed = threading.Event()
        self._folders = [_Watched(folder.absolute(), self._changed) for folder in (inbox, also) if folder]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for folder in self._folders:
            folder.stop()

    def wait(self, timeout_s: float) -> bool:
        """True as soon as a scan is due, false after `timeout_s`."""
        deadline = time.monotonic() + timeout_s
        while True:
            now = time.monotonic()
            timer_s = self._woke_at + self._every_s - now
            for folder in self._folders:
                folder.follow(retry=timer_s <= 0)
            changed = self._changed.is_set()
            due_s = min(timer_s, self._woke_at + REST_S - now) if changed else timer_s
            if due_s <= 0:
                self._changed.clear()
                self._woke_at = now
                return True
            if now >= deadline:
                return False
            pause_s = min(due_s, deadline - now, CHECK_S)
            if changed:
                time.sleep(pause_s)
            else:
                self._changed.wait(pause_s)


class _Watched:
    def __init__(self, folder: Path, changed: threading.Event) -> None:
        self._folder, self._changed = folder, changed
        self._identity: tuple[int, int] | None = None
        self._observer: BaseObserver | None = None

    def follow(self, *, retry: bool) -> None:
        """Watches whichever folder has the name now."""
        identity = folder_identity(self._folder)
        # A folder made again may get its old inode back, so also check that watchdog's threads still run.
        deaf = not all(emitter.is_alive() for emitter in self._observer.emitters) if self._observer else retry
        if identity != self._identity or deaf:
            self.stop()
            self._identity = identity
            self._observer = self._start() if identity else None
            self._changed.set()

    def _start(self) -> "BaseObserver | None":
        from watchdog import events
        from watchdog.observers import Observer

        folder, changed = self._folder.resolve(), self._changed

        class Handler(events.FileSystemEventHandler):
            def on_any_event(self, event: "FileSystemEvent") -> None:
                name = os.path.relpath(os.fsdecode(event.dest_path or event.src_path), folder)
                if not any(map(passed_over, Path(name).parts)):
                    changed.set()

        # Not opening or reading, which a scan would cause itself.
        kinds = [events.FileCreatedEvent, events.FileModifiedEvent, events.FileMovedEvent, events.FileDeletedEvent]
        kinds += [events.DirCreatedEvent, events.DirMovedEvent, events.DirDeletedEvent]
        # Before Python 3.12 watchdog's walk takes a call for each level, and a path has room for 2,048.
        sys.setrecursionlimit(max(sys.getrecursionlimit(), 2500))
        observer = Observer()
        try:
            observer.schedule(Handler(), str(folder), recursive=True, event_filter=kinds)
            observer.start()
        except OSError:  # No watches to spare. The timer is left, and tries again.
            return None
        return observer

    def stop(self) -> None:
        if self._observer:
            self._observer.stop()
            self._observer.join()
            self._observer = None
