"""The index file: passages, their words and their vectors in one SQLite database, from which deleted bytes go."""

import contextlib
import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ramble.memory.files import locked_folder
from ramble.memory.passages import Passage
from ramble.recall.words import fold

FORMAT = 2
_FILE = "index.sqlite"
TOKENIZER = "tokenize = 'porter unicode61', columnsize = 0"
# Vectors are int8 with a scale, in blocks, since a query reads all of them. A passage's number is its place.
_BLOCK = 256
_SCHEMA = f"""
    PRAGMA page_size = 16384;
    BEGIN;
    CREATE TABLE files (path TEXT PRIMARY KEY, stamp TEXT) WITHOUT ROWID;
    CREATE TABLE passages (n INTEGER PRIMARY KEY, path, line, text, at, id, entry, recording, time, author);
    CREATE INDEX by_path ON passages (path);
    CREATE VIRTUAL TABLE words USING fts5(folded, {TOKENIZER});
    CREATE TABLE unembedded (n INTEGER PRIMARY KEY);
    CREATE TABLE vectors (block INTEGER PRIMARY KEY, data BLOB);
    CREATE TABLE facts (name TEXT PRIMARY KEY, value);
    PRAGMA user_version = {FORMAT};
    COMMIT;
"""
_FIELDS = "path, line, text, at, id, entry, recording, author"
_PUT = "REPLACE INTO passages VALUES (?,?,?,?,?,?,?,?,?,?)"
_AMONG = "n IN (SELECT value FROM json_each(?))"  # Takes any number of passages' numbers, as JSON.

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Period:
    """Both ends are included. A date is the whole of that day, where it was spoken."""

    since: date | None = None
    until: date | None = None


@contextlib.contextmanager
def opened(folder: Path) -> Iterator["Database"]:
    """One transaction, and one process at a time."""
    with locked_folder(folder), contextlib.closing(sqlite3.connect(folder / _FILE)) as stored, using(stored) as index:
        yield index


def copy_in_memory(folder: Path) -> sqlite3.Connection:
    """For a repository that cannot be written. Without an index that can be read, the copy starts empty."""
    copy = sqlite3.connect(":memory:", check_same_thread=False)
    with (
        contextlib.suppress(OSError, sqlite3.DatabaseError),
        locked_folder(folder),
        contextlib.closing(sqlite3.connect(f"{(folder / _FILE).as_uri()}?mode=ro", uri=True)) as stored,
    ):
        stored.backup(copy)
    return copy


@contextlib.contextmanager
def using(database: sqlite3.Connection) -> Iterator["Database"]:
    database.executescript("PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY; PRAGMA mmap_size = 1000000000")
    if (found := database.execute("PRAGMA user_version").fetchone()[0]) == 0:
        database.executescript(_SCHEMA)
    elif found == 1:  # Its vectors are worth keeping.
        database.executescript("BEGIN; ALTER TABLE passages ADD author DEFAULT ''; PRAGMA user_version = 2; COMMIT")
    elif found != FORMAT:
        raise sqlite3.DatabaseError(f"it has format {found}")
    with database:
        yield Database(database)


def delete(folder: Path) -> None:
    with locked_folder(folder):
        for path in sorted(folder.iterdir()):
            path.unlink()


def holding(database: sqlite3.Connection, phrase: str) -> list[int]:
    listed = database.execute("SELECT json_group_array(rowid) FROM words WHERE words MATCH ?", [f'"{phrase}"'])
    return list(json.loads(listed.fetchone()[0]))


def _layout(width: int) -> np.dtype[np.void]:
    return np.dtype([("scale", "<f4"), ("values", "i1", width)])


class Database:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._run = database.execute

    def stamps(self) -> dict[str, str]:
        return dict(self._run("SELECT path, stamp FROM files"))

    def put(self, path: str, stamp: str | None, passages: Sequence[Passage]) -> None:
        """Makes these a file's passages. Those whose words it already had keep their vectors. No stamp: it is gone."""
        had = defaultdict(list)
        for n, text in self._run("SELECT n, text FROM passages WHERE path = ? ORDER BY n DESC", [path]):
            had[text].append(n)
        for one in passages:
            old = had[one.text].pop() if had[one.text] else None
            row = (old, path, one.line, one.text, one.at.isoformat(), one.id, one.entry, one.recording)
            n = self._run(_PUT, (*row, one.at.timestamp(), one.author)).lastrowid
            if old is None:
                self._run("INSERT INTO words (rowid, folded) VALUES (?, ?)", [n, fold(one.text)])
                self._run("INSERT INTO unembedded VALUES (?)", [n])
        for n in (n for numbers in had.values() for n in numbers):
            self._remove(n)
        self._run("DELETE FROM files WHERE path = ?", [path])
        if stamp is not None:
            self._run("INSERT INTO files VALUES (?, ?)", [path, stamp])

    def _remove(self, n: int) -> None:
        for table in ("passages", "words", "unembedded"):
            self._run(f"DELETE FROM {table} WHERE rowid = ?", [n])
        if self._run("SELECT 1 FROM vectors WHERE block = ?", [n // _BLOCK]).fetchone():
            with self._database.blobopen("vectors", "data", n // _BLOCK) as blob:
                size = len(blob) // _BLOCK
                blob.seek(n % _BLOCK * size)
                blob.write(bytes(size))
        self._run("REPLACE INTO facts VALUES ('traces', 1)")

    def wipe_traces(self) -> None:
        """Removed words linger in FTS5's segments until they merge, and in pages that SQLite has rebalanced."""
        if self._fact("traces"):
            self._run("INSERT INTO words (words) VALUES ('optimize')")
            self._database.commit()
            self._run("VACUUM")
            self._run("DELETE FROM facts WHERE name = 'traces'")

    def adopt(self, probe: Floats) -> None:
        """An embedder is known by its vector for a fixed sentence. Another one starts the vectors afresh."""
        known = np.frombuffer(self._fact("probe") or b"", np.float32)
        if known.shape != probe.shape or not known @ probe > 0.995:
            self._run("DELETE FROM vectors")
            self._run("REPLACE INTO unembedded SELECT n FROM passages")
            self._run("REPLACE INTO facts VALUES ('probe', ?)", [probe.tobytes()])

    def unembedded(self) -> list[int]:
        """The passages that lack a vector, newest first."""
        return [n for (n,) in self._run("SELECT n FROM unembedded CROSS JOIN passages USING (n) ORDER BY time DESC, n")]

    def to_embed(self, numbers: Sequence[int]) -> dict[int, str]:
        """The words of those that still lack one."""
        query = f"SELECT n, text FROM unembedded JOIN passages USING (n) WHERE {_AMONG} ORDER BY n"
        return dict(self._run(query, [json.dumps(numbers)]))

    def put_vectors(self, texts: dict[int, str], vectors: Floats) -> None:
        """Passes over those whose words were removed while they were being embedded."""
        current = {n: one.text for n, one in self.passages(list(texts)).items()}
        wanted = [(n, vector) for n, vector in zip(texts, vectors, strict=True) if current.get(n) == texts[n]]
        layout = _layout(vectors.shape[1])
        for block, group in groupby(wanted, lambda pair: pair[0] // _BLOCK):
            old = self._run("SELECT data FROM vectors WHERE block = ?", [block]).fetchone()
            records = np.frombuffer(old[0], layout).copy() if old else np.zeros(_BLOCK, layout)
            for n, vector in group:
                scale = np.abs(vector).max() / 127
                records[n % _BLOCK] = scale, np.round(vector / scale)
                self._run("DELETE FROM unembedded WHERE n = ?", [n])
            self._run("REPLACE INTO vectors VALUES (?, ?)", [block, records.tobytes()])

    @property
    def size(self) -> int:
        """The length of an array with a place for each passage's number."""
        return (int(self._run("SELECT ifnull(max(n), 0) FROM passages").fetchone()[0]) // _BLOCK + 1) * _BLOCK

    def similarities(self, vectors: Floats) -> Floats:
        """For each of these, its cosine with every passage: exactly 0 with one that has no vector."""
        found, layout = np.zeros((len(vectors), self.size // _BLOCK, _BLOCK), np.float32), _layout(vectors.shape[1])
        for block, data in self._run("SELECT block, data FROM vectors WHERE block < ?", [found.shape[1]]):
            if len(data) != _BLOCK * layout.itemsize:
                raise sqlite3.DatabaseError("a block of vectors has the wrong length")
            records = np.frombuffer(data, layout)
            found[:, block] = vectors @ records["values"].astype(np.float32).T * records["scale"]
        return found.reshape(len(vectors), -1)

    def vectors(self, numbers: Sequence[int], width: int) -> Floats:
        """Of these passages, in this order: all zeros for one that has none."""
        found, wanted = np.zeros((len(numbers), width), np.float32), np.array(numbers, int)
        for block in np.unique(wanted // _BLOCK).tolist():
            for (data,) in self._run("SELECT data FROM vectors WHERE block = ?", [block]):
                here = wanted // _BLOCK == block
                records = np.frombuffer(data, _layout(width))[wanted[here] % _BLOCK]
                found[here] = records["values"] * records["scale"][:, None]
        return found

    def holding(self, phrase: str) -> list[int]:
        """The passages that have this folded phrase, in any inflection."""
        return holding(self._database, phrase)

    def times(self, numbers: Sequence[int], period: Period) -> dict[int, float]:
        """The time of each of these passages, leaving out those that were not said in the period."""
        where, values = "", list[object]([json.dumps(numbers)])
        for end, compare in ((period.since, ">="), (period.until, "<=")):
            if end:
                where += f" AND {'time' if isinstance(end, datetime) else 'substr(at, 1, 10)'} {compare} ?"
                values.append(end.timestamp() if isinstance(end, datetime) else end.isoformat())
        return dict(self._run(f"SELECT n, time FROM passages WHERE {_AMONG}{where}", values))

    def passages(self, numbers: Sequence[int]) -> dict[int, Passage]:
        return self._select(_AMONG, json.dumps(numbers))

    def in_files(self, paths: Sequence[str]) -> dict[int, Passage]:
        return self._select("path IN (SELECT value FROM json_each(?))", json.dumps(paths))

    def named(self, name: str) -> list[Passage]:
        """By the start of an utterance's, entry's or recording's id, or by `path:line`."""
        starts = " OR ".join(f"substr({column}, 1, length(?1)) = lower(?1)" for column in ("id", "entry", "recording"))
        return list(self._select(f"{starts} OR path || ':' || line = ?1", name).values())

    def _select(self, where: str, value: str) -> dict[int, Passage]:
        rows = self._run(f"SELECT n, {_FIELDS} FROM passages WHERE {where}", [value])
        return {
            n: Passage(path, line, text, datetime.fromisoformat(at), *ids) for n, path, line, text, at, *ids in rows
        }

    def _fact(self, name: str) -> bytes | None:
        row = self._run("SELECT value FROM facts WHERE name = ?", [name]).fetchone()
        return row[0] if row else None
