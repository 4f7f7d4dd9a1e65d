"""What ramble creates is its owner's alone. What was there before keeps its mode."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path


@contextlib.contextmanager
def owner_only() -> Iterator[None]:
    """Covers git, jj and Whisper's worker too, which inherit the mask."""
    before = os.umask(0o077)
    try:
        yield
    finally:
        os.umask(before)


def open_to_others(folders: Iterable[Path]) -> list[Path]:
    return [folder for folder in folders if folder.is_dir() and folder.stat().st_mode & 0o077]
