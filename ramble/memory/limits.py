"""How large a file may be. A larger one is refused unread."""

import os
from pathlib import Path

from ramble.errors import RambleError

SETTINGS_BYTES = 10**6
EDITED_BYTES = 10 * 10**6  # state.md, and whatever else people edit.
RECORD_BYTES = 200 * 10**6  # A transcript or a day's journal. The longest note makes less, however it is cut.


def limit_for(name: str) -> int:
    """By a file's path in the repository."""
    return RECORD_BYTES if name.startswith(("journal/", "transcripts/")) else EDITED_BYTES


def _require_within(limit: int, path: Path, size: int) -> None:
    if size > limit:
        raise RambleError(f"{path} is over the limit of {limit // 10**6} MB. Shorten it, or restore an earlier copy.")


def read_up_to(limit: int, path: Path) -> bytes:
    """A pipe or a device has no size, and is refused once it has given too much."""
    with path.open("rb") as file:
        _require_within(limit, path, size := os.fstat(file.fileno()).st_size)
        content = file.read() if size else file.read(limit + 1)
    _require_within(limit, path, len(content))
    return content


def require_readable(root: Path) -> None:
    """The files that a filing reads, or that `close` would commit, are looked at before anything is written."""
    for name in ("state.md", "CHARTER.md", "AGENTS.md", "CLAUDE.md", "vocabulary.txt"):
        if (root / name).is_file():
            _require_within(EDITED_BYTES, root / name, (root / name).stat().st_size)
