"""An SQLite file in `.ramble` that may be deleted, damaged or read-only at any moment, and is then made again."""

import contextlib
import sqlite3
from collections.abc import Callable, Sequence
from typing import Any

from ramble.memory.files import Files

_WAIT_S = 600  # For another ramble that is making the whole cache.


class Cache:
    """`fill` brings an empty or outdated cache up to date."""

    def __init__(self, files: Files, name: str, schema: str, fill: Callable[[sqlite3.Connection], None]) -> None:
        self._files, self._schema, self._fill = files, schema, fill
        self._path = files.root / ".ramble" / f"{name}.sqlite"
        self._database = _connect(":memory:")
        self._inode: int | None = None  # Of the file that is open, if one is.
        self._updating = self._filled = False

    def rows(self, query: str, values: Sequence[object] = ()) -> list[Any]:
        if not (self._filled or self._updating):
            self.update()
        try:
            return self._database.execute(query, values).fetchall()
        except sqlite3.DatabaseError:
            if self._updating:
                raise
        self._delete()
        self.update()
        return self._database.execute(query, values).fetchall()

    def update(self) -> None:
        """One transaction, which no git hook or model is ever part of."""
        for open_it in (self._open_file, self._open_new_file):
            with contextlib.suppress(sqlite3.DatabaseError, OSError, ValueError):
                if open_it():
                    return self._run()
        if self._inode:
            self._database, self._inode = _connect(":memory:"), None
        self._run()

    def _open_file(self) -> bool:
        """Reading makes no file in a folder that is not a repository yet."""
        if self._inode and self._path.exists() and self._path.stat().st_ino == self._inode:
            return True
        if not (self._files.root / "ramble.toml").exists():
            return False
        self._files.own()
        self._database = _connect(str(self._path))
        self._inode = self._path.stat().st_ino
        return True

    def _open_new_file(self) -> bool:
        self._delete()
        return self._open_file()

    def _delete(self) -> None:
        with contextlib.suppress(OSError):
            for path in self._path.parent.glob(f"{self._path.name}*"):
                path.unlink()

    def _run(self) -> None:
        self._updating = True
        try:
            with self._database as database:
                database.execute("BEGIN IMMEDIATE")
                if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                    for statement in self._schema.split(";"):
                        database.execute(statement)
                self._fill(database)
            self._filled = True
        finally:
            self._updating = False


def _connect(name: str) -> sqlite3.Connection:
    database = sqlite3.connect(name, timeout=_WAIT_S, isolation_level=None, check_same_thread=False)
    database.execute("PRAGMA secure_delete = ON")  # It may hold words that are forgotten later.
    return database
