"""Which recordings a ramble has in hand, so that the watcher and the nightly batch do not both hear one backlog.

Each is a locked byte of one empty file, which the kernel frees when its process ends. Filing does not depend on them.
"""

import contextlib
import fcntl
import hashlib
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_state_path

PATIENCE_S = 3600.0  # A process that has filed nothing for this long may have been stopped.


class Reservations:
    def __init__(self, repository: Path, *, enabled: bool) -> None:
        self.awaited: set[str] = set()  # The digests that another process had.
        self._repository, self._enabled = bytes(repository.resolve()), enabled
        self._mine: set[str] = set()
        self._file: BinaryIO | None = None

    @contextlib.contextmanager
    def choosing(self) -> Iterator[None]:
        """One process at a time, so that a backlog goes whole to one of them and keeps its order."""
        self._lock(None, fcntl.LOCK_EX)
        try:
            yield
        finally:
            self._lock(None, fcntl.LOCK_UN)

    def take(self, digest: str) -> bool:
        taken = self._lock(digest, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if taken:
            self._mine.add(digest)
        else:
            self.awaited.add(digest)
        return taken

    def give_up(self, digest: str) -> None:
        self._mine.discard(digest)
        self._lock(digest, fcntl.LOCK_UN)

    def held_elsewhere(self, digest: str) -> bool:
        if digest in self._mine:
            return False
        with self.choosing():
            free = self._lock(digest, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._lock(digest, fcntl.LOCK_UN)
        return not free

    def waiting(self) -> Iterator[None]:
        """Yields until the others have let go of everything awaited. If they get nowhere, they are ignored."""
        moved_at = time.monotonic()
        while self.awaited:
            if freed := {digest for digest in self.awaited if not self.held_elsewhere(digest)}:
                self.awaited -= freed
                moved_at = time.monotonic()
            elif time.monotonic() - moved_at > PATIENCE_S:
                self._enabled = False
            else:
                yield
                time.sleep(0.5)

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _lock(self, digest: str | None, how: int) -> bool:
        """False if another process has this digest's byte. Without a digest, it is the byte for `choosing`."""
        place = 1 + int.from_bytes(hashlib.sha256(self._repository + digest.encode()).digest()[:7]) if digest else 0
        try:
            if self._enabled:
                self._file = self._file or (user_state_path("ramble", ensure_exists=True) / "in-hand.lock").open("ab")
                fcntl.lockf(self._file, how, 1, place)
        except OSError as error:  # Where there are no locks, a recording may be heard twice.
            return not isinstance(error, BlockingIOError)
        return True
