"""Whether a repository is still where it was. One is made on first use, but never in place of one that has gone."""

import contextlib
import hashlib
from pathlib import Path

from platformdirs import user_state_path

from ramble.errors import RambleError


class Gone(RambleError):
    """The repository has been moved, or its disk is not mounted."""


class Place:
    def __init__(self, root: Path) -> None:
        self._root, self._was_here = root, False

    def is_gone(self) -> bool:
        """Whether this process or a watcher has had a repository here, and there is none now."""
        if any((self._root / name).exists() for name in ("ramble.toml", ".git")):
            self._was_here = True
            return False
        return self._was_here or self._mark.exists()

    def require(self) -> None:
        if self.is_gone():
            raise Gone(
                f"The repository is no longer at {self._root}, so nothing is filed; recordings wait where they are. "
                "Mount its disk, set repo to its new place, or start a new one with `ramble init`."
            )

    def mark_watched(self) -> None:
        """The mark is outside the repository, for a watcher that is restarted and for the nightly unit."""
        with contextlib.suppress(OSError):
            self._mark.parent.mkdir(parents=True, exist_ok=True)
            self._mark.touch()

    def unmark(self) -> None:
        with contextlib.suppress(OSError):
            self._mark.unlink()

    @property
    def _mark(self) -> Path:
        return user_state_path("ramble") / "watched" / hashlib.sha256(bytes(self._root)).hexdigest()[:16]
