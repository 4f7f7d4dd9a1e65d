"""Keeping the index in step with the files. It is only a cache: any step may be interrupted, and damage rebuilds it."""

import sqlite3
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import date
from typing import TypeVar

from ramble.config import Settings
from ramble.errors import RambleError
from ramble.memory import passages
from ramble.recall import database
from ramble.recall.database import Database, Floats
from ramble.recall.unread import day_of

T = TypeVar("T")
Embed = Callable[[Sequence[str]], Floats]
Progress = Callable[[str, int, int], None]  # What is being done, how many are, and of how many.

FILES_A_STEP, PASSAGES_A_STEP = 100, 256
PROBE = "On Thursday my grandmother walked to the orchard, and I still haven't called the dentist."
_DAMAGE = (sqlite3.DatabaseError, IndexError, TypeError, ValueError)  # SQLite does not notice every garbled row.
_DISK_FAULTS = ("SQLITE_FULL", "SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_IOERR", "SQLITE_BUSY")


class Indexer:
    def __init__(self, settings: Settings, warn: Callable[[str], None], progress: Progress = lambda *_: None) -> None:
        self.memory = settings.memory()
        self.warn = warn
        self._progress = progress
        # Dictated notes there have not been routed, and may hold words that are off the record.
        self._skip = [folder for folder in (settings.inbox, settings.archive) if folder]
        self._folder = self.memory.root / ".ramble" / "search"
        self._in_memory: sqlite3.Connection | None = None  # Stands in for an index that cannot be written.

    def open(self) -> AbstractContextManager[Database]:
        if self._in_memory:
            return database.using(self._in_memory)
        return database.opened(self.memory.files.own(self._folder.name))

    def mended(self, work: Callable[[], T], *, must_keep: bool = False) -> T:
        """Does some work on the index; once more from nothing if it is damaged, or in memory if it is read-only."""
        try:
            return work()
        except (OSError, *_DAMAGE) as error:
            if isinstance(error, OSError) or getattr(error, "sqlite_errorname", "").startswith(_DISK_FAULTS):
                if self._in_memory or must_keep:
                    raise RambleError(
                        f"Cannot write the search index in {self._folder}: {error}. Nothing is lost."
                    ) from error
                self._in_memory = database.copy_in_memory(self._folder)
                return self.mended(work)
            self.warn(f"The search index cannot be read ({error}), so it is being made again.")
        try:
            database.delete(self._folder)
            self._in_memory = None
        except OSError:
            self._in_memory = sqlite3.connect(":memory:", check_same_thread=False)
        return work()

    def refresh(self) -> dict[str, str]:
        """Takes in changes to the files that it has, and leaves no trace of words that are no longer in them.

        Returns the stamps of the files that it does not have yet, newest first.
        """
        with self.open() as index:
            known, stamps = index.stamps(), passages.stamps(self.memory, self._skip)
        self.read({path: stamps.get(path) for path in known if known[path] != stamps.get(path)})
        with self.open() as index:
            index.wipe_traces()
        new = sorted(stamps.keys() - known.keys(), key=lambda path: (day_of(path) or date.max, path), reverse=True)
        return {path: stamps[path] for path in new}

    def catch_up(self, embed: Embed) -> None:
        """Takes in everything, however long that takes."""
        self.read(self.refresh())
        self.embed_passages(embed, self.unembedded(embed))

    def read(self, stamps: Mapping[str, str | None]) -> None:
        paths = list(stamps)
        for start in range(0, len(paths), FILES_A_STEP):
            self._progress("Reading files", start, len(paths))
            # Read under the lock, or words that `forget` has just taken out could be put back.
            with self.open() as index:
                for path in paths[start : start + FILES_A_STEP]:
                    self._read_file(index, path, stamps[path])

    def _read_file(self, index: Database, path: str, stamp: str | None) -> None:
        try:
            found = passages.read(self.memory, path) if stamp else []
        except (RambleError, OSError) as error:
            self.warn(f"Not searched: {error}")
            found, stamp = [], None
        # A day that lacked one of its transcripts is read again next time.
        index.put(path, "" if any(one.entry and not one.recording for one in found) else stamp, found)

    def unembedded(self, embed: Embed) -> list[int]:
        """The passages that lack a vector from this model, newest first."""
        probe = embed([PROBE])[0]
        with self.open() as index:
            index.adopt(probe)
            return index.unembedded()

    def embed_passages(self, embed: Embed, numbers: Sequence[int]) -> None:
        """The lock is free while the model works, so `forget` never waits for it."""
        for start in range(0, len(numbers), PASSAGES_A_STEP):
            self._progress("Indexing passages", start, len(numbers))
            with self.open() as index:
                texts = index.to_embed(numbers[start : start + PASSAGES_A_STEP])
            if texts:
                probe, vectors = embed([PROBE])[0], embed(list(texts.values()))
                with self.open() as index:
                    index.adopt(probe)  # Another process may have made the index afresh meanwhile.
                    index.put_vectors(texts, vectors)

    def purge(self) -> None:
        """For `forget`. An index that cannot be brought up to date is deleted."""
        if self._folder.exists():
            try:
                self.refresh()
            except _DAMAGE:
                database.delete(self._folder)
