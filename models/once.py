"""Folders in the cache that are made at first use."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path


def make_once(path: Path, make: Callable[[Path], None]) -> None:
    """The folder appears whole or not at all, and a second process waits for the first."""
    if path.exists():
        return
    from filelock import FileLock

    partial = path.with_name(f".{path.name}.partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f".{path.name}.lock")):
        if path.exists():
            return
        shutil.rmtree(partial, ignore_errors=True)  # Left by a process that was killed.
        partial.mkdir()
        try:
            make(partial)
            for file in partial.iterdir():
                with file.open("rb") as opened:
                    os.fsync(opened.fileno())
            partial.rename(path)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
