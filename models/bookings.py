"""What one user's ramble processes on a machine tell each other: bookings, observed peaks, and whose model is whose.

A booking is a file that its process keeps locked, so the kernel ends it when the process dies, however it dies.
Everything else here is a hint, and safe to lose.
"""

import fcntl
import json
import socket
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from platformdirs import user_state_path

from models.errors import ModelError
from models.snapshot import Booking


class Slot:
    """This process's hold on one booking. Write only under the bookings' lock."""

    def __init__(self, path: Path, booking: Booking) -> None:
        self.path = path
        self._file = path.open("w")
        fcntl.flock(self._file, fcntl.LOCK_EX)
        self.write(booking)

    def write(self, booking: Booking) -> None:
        self.booking = booking
        self._file.seek(0)
        json.dump(asdict(booking), self._file)
        self._file.truncate()

    def close(self) -> None:
        self.path.unlink(missing_ok=True)
        self._file.close()


class Bookings:
    def __init__(self) -> None:
        from filelock import FileLock  # Not at the top: it brings in asyncio.

        # Not the runtime folder, which cron and a login shell disagree about. Machines may share a home.
        self._folder = user_state_path("ramble") / "scheduler" / socket.gethostname()
        self._lock = FileLock(self._folder / "lock", timeout=30)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Reading the cards, planning and booking happen under one hold, and nothing slow ever does."""
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with self._lock:
                yield
        except OSError as error:
            raise ModelError(
                f"Could not keep track of the graphics card's memory in {self._folder}: {error}"
            ) from error

    def book(self, booking: Booking) -> Slot:
        with self.locked():
            return Slot(self._folder / f"{uuid.uuid4().hex}.booking", booking)

    def current(self) -> tuple[Booking, ...]:
        with self.locked():
            return tuple(filter(None, map(_read_booking, self._folder.glob("*.booking"))))

    def recall(self, *key: str) -> Any:
        return self._notes().get(" ".join(key), {}).get("value")

    def note(self, *key: str, value: Any, days: float = 30) -> None:
        """Notes lapse, because drivers and servers change."""
        entry = {"value": value, "until": time.time() + days * 86400}
        with self.locked():
            partial = self._folder / "notes.partial"
            partial.write_text(json.dumps(self._notes() | {" ".join(key): entry}, indent=1))
            partial.replace(self._folder / "notes.json")

    def _notes(self) -> dict[str, Any]:
        try:
            notes = json.loads((self._folder / "notes.json").read_bytes())
            return {key: entry for key, entry in notes.items() if entry["until"] > time.time()}
        except (AttributeError, KeyError, OSError, TypeError, ValueError):
            return {}


def _read_booking(path: Path) -> Booking | None:
    try:
        file = path.open()
    except FileNotFoundError:
        return None
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return Booking(**json.load(file))
    path.unlink(missing_ok=True)
    return None
