"""The search index, for the commands that read it."""

import contextlib
import sys
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ramble.cli.options import Flags
from ramble.output import warn

if TYPE_CHECKING:
    from ramble.recall.indexer import Indexer


@contextlib.contextmanager
def indexer(flags: Flags) -> Iterator["Indexer"]:
    from ramble.recall.indexer import Indexer

    with flags.existing_memory(), contextlib.closing(_Progress()) as progress:
        yield Indexer(flags.settings(), warn, progress.show)


class _Progress:
    """Says nothing about an update that is over in one step."""

    def __init__(self) -> None:
        self._in_place = sys.stderr.isatty()
        self._said_at: float | None = None

    def show(self, doing: str, done: int, total: int) -> None:
        if not done:
            return
        if self._said_at is None:
            warn("Building the search index. If you stop it, nothing done so far is lost.")
        elif not self._in_place and time.monotonic() < self._said_at + 10:
            return
        self._said_at = time.monotonic()
        print(f"{doing}: {done:,} of {total:,}", end="\x1b[K\r" if self._in_place else "\n", file=sys.stderr)

    def close(self) -> None:
        if self._in_place and self._said_at:
            print(end="\x1b[K", file=sys.stderr, flush=True)
