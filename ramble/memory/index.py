"""What each transcript is about, cached in SQLite so that no command reads them all."""

import json
import os
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from capture import Fingerprint
from ramble.errors import RambleError
from ramble.memory import cache, transcript
from ramble.memory.events import Item, Status, fold
from ramble.memory.files import Files
from ramble.memory.git import Git, GitError
from ramble.memory.ledger import OWNER, Action, Ledger, LineRoute
from ramble.memory.names import note_key

FOLDER = "transcripts"
_FEW = 50
_SCHEMA = """
CREATE TABLE transcripts (
    path TEXT PRIMARY KEY, stamp, status, problem, kind, source, folder, note, recorded, n, language,
    corrected, suggested, held, ids, forgotten, erased, contents
);
CREATE INDEX spoken ON transcripts (recorded, n);
CREATE INDEX unfinished ON transcripts (status);
CREATE INDEX sources ON transcripts (source);
CREATE INDEX notes ON transcripts (note);
CREATE INDEX corrections ON transcripts (corrected) WHERE corrected;
CREATE INDEX suggestions ON transcripts (suggested);
CREATE INDEX holding ON transcripts (held) WHERE held;
CREATE INDEX erasures ON transcripts (erased) WHERE erased != '';
-- What a transcript can be looked up by: "sha256 ...", "head ...", "sound ...", "line ...", "echo ...", "item ...".
-- It is "unrendered" from when it changes or goes until the views have been rendered again.
CREATE TABLE names (name TEXT, path TEXT, PRIMARY KEY (name, path)) WITHOUT ROWID;
CREATE INDEX names_of ON names (path);
CREATE TABLE revisions (path, id, n, at, action, machine, undone, kind, PRIMARY KEY (path, id)) WITHOUT ROWID;
CREATE INDEX counted ON revisions (n, at);
CREATE INDEX acted ON revisions (action, n, at);
CREATE TABLE items (id TEXT PRIMARY KEY, status, typed, since, mentioned, ended, ending, resting) WITHOUT ROWID;
CREATE INDEX standing ON items (status, mentioned);
CREATE INDEX closed ON items (ended);
CREATE INDEX endings ON items (ending);
-- The commit that was read, and the paths that differed from it.
CREATE TABLE seen (head, changed);
"""


class Summary(NamedTuple):
    path: str
    stamp: str
    status: str  # "filed", "pending", "waiting" or "damaged".
    problem: str = ""
    kind: str = ""
    source: str = ""
    folder: str = ""  # Of a dictated note.
    note: str = ""  # The same for all the versions of one.
    recorded: float = 0.0
    n: int = 0  # Of its first revision.
    language: str | None = None
    corrected: int = 0  # The counter of its last revision, if the owner chose any of its routes.
    suggested: float = 0.0  # When it was filed, if it has a suggestion that has not been answered.
    held: int = 0
    ids: str = ""  # Of its utterances, with spaces between.
    forgotten: str = ""  # Likewise, of those that were forgotten.
    erased: str = ""  # Those, and the held ones that were deleted.
    contents: str = "[]"  # The fields of each fingerprint, as JSON.

    @property
    def fingerprints(self) -> list[Fingerprint]:
        return [Fingerprint(*fields) for fields in json.loads(self.contents)]

    @property
    def id(self) -> str:
        return next((one.digest[:12] for one in self.fingerprints), "")

    @property
    def fingerprint(self) -> Fingerprint:
        """Of the longest copy seen."""
        return self.fingerprints[-1]


class Step(NamedTuple):
    """A revision, in brief."""

    path: str
    id: str
    n: int
    at: float
    action: str
    machine: str
    undone: bool
    kind: str  # Of its ledger.


class Index:
    def __init__(self, files: Files, git: Git) -> None:
        self._files, self._git = files, git
        self._cache = cache.Cache(files, "index-4", _SCHEMA, self._catch_up)
        self._between = lru_cache(maxsize=1)(git.between)
        self._read = lru_cache(maxsize=2048)(lambda path, _: transcript.read(path, files.read(path)))

    def refresh(self) -> None:
        """Notices whatever has changed. The first question does so by itself."""
        self._cache.update()

    def read(self, path: str) -> Ledger:
        return self._read(path, self._stamp(path))

    def ledger(self, path: str) -> Ledger | None:
        """None if there is no transcript there that can be read."""
        try:
            return self.read(path)
        except RambleError:
            return None

    @property
    def summaries(self) -> list[Summary]:
        """All that can be read, in spoken order. After years of use this is slow."""
        return self._where("1")

    def _where(self, condition: str, *values: object, latest: int | None = None) -> list[Summary]:
        """The summaries that meet an SQL condition, in spoken order; or only the `latest` so many."""
        query = f"SELECT * FROM transcripts WHERE status != 'damaged' AND {condition} ORDER BY "
        if latest is None:
            return [Summary(*row) for row in self._cache.rows(query + "+recorded, n", values)]
        rows = self._cache.rows(query + "recorded DESC, n DESC LIMIT ?", [*values, latest])
        return [Summary(*row) for row in reversed(rows)]

    def since(self, time: datetime) -> list[Summary]:
        return self._where("recorded >= ?", time.timestamp())

    def last_before(self, time: datetime, named: str, most: int) -> list[Summary]:
        """The last recordings until then whose names begin so."""
        return self._where("recorded <= ? AND source GLOB ?", time.timestamp(), f"{named}*", latest=most)

    def recordings(self, start: str, sources: Sequence[str], name: str) -> list[Summary]:
        """Those whose id begins so, that came from one of these files, or whose transcript has this name."""
        by_id = self._beginning(f"sha256 {start}") if start else []
        by_name = self._where("(source IN (?, ?) OR substr(path, -length(?3) - 1) = '/' || ?3)", *sources, name)
        return list(dict.fromkeys([*(one for one in by_id if one.id.startswith(start)), *by_name]))

    def versions(self, note: str) -> list[Summary]:
        """The filings of a dictated note, by its `note_key`, in whichever folder."""
        return self._where("note = ?", note)

    def suggesting(self, since: datetime) -> list[Summary]:
        return self._where("suggested >= ?", since.timestamp())

    def holding(self) -> list[Summary]:
        return self._where("held")

    def with_erasures(self) -> list[Summary]:
        return self._where("erased != ''")

    def corrected(self, most: int) -> list[Summary]:
        """The latest in which the owner chose a route, in the order of their last revisions."""
        query = "SELECT * FROM transcripts WHERE corrected ORDER BY corrected DESC LIMIT ?"
        return [Summary(*row) for row in reversed(self._cache.rows(query, [most]))]

    @property
    def is_empty(self) -> bool:
        return not self._where("1", latest=1)

    @property
    def damaged(self) -> list[Summary]:
        return [Summary(*row) for row in self._cache.rows("SELECT * FROM transcripts WHERE status = 'damaged'")]

    @property
    def usual_language(self) -> str | None:
        recent = [summary.language for summary in self._where("language IS NOT NULL", latest=50)]
        return Counter(recent).most_common(1)[0][0] if len(recent) >= 3 else None

    def find(self, digest: str) -> Summary | None:
        """A damaged transcript is still known by its name, so damage never leads to a second filing."""
        found = self._named(f"sha256 {digest}") or [one for one in self.damaged if f"-{digest[:8]}.md" in one.path]
        return found[-1] if found else None

    def alike(self, fingerprint: Fingerprint) -> list[Summary]:
        """The recordings that begin the same way."""
        return self._named(f"head {fingerprint.head}")

    def sounding(self, start: str) -> list[Summary]:
        """The recordings whose sound begins so. With "", those whose transcript does not say."""
        return self._named(f"sound {start}")

    def named_like(self, start: str, kind: str, most: int) -> list[Summary]:
        """The last recordings of a kind whose names begin so."""
        return self._where("source BETWEEN ? AND ? AND +kind = ?", start, f"{start}\U0010ffff", kind, latest=most)

    def newest(self, but: str = "") -> float:
        """When the last recording was spoken, other than that of this transcript. None can be in the future."""
        found = self._where("recorded <= ? AND kind != 'note' AND path != ?", datetime.now().timestamp(), but, latest=1)
        return found[0].recorded if found else 0.0

    def with_line(self, start: str) -> list[Summary]:
        """Those with an utterance whose id begins so."""
        return self._beginning(f"line {start}")

    def echoing(self, line_id: str) -> list[Summary]:
        """The recordings in which a sentence of a recorder's own transcript is spoken."""
        return self._named(f"echo {line_id}")

    def having(self, status: str) -> list[Summary]:
        return self._where("status = ?", status)

    def unrendered(self) -> list[str]:
        """The transcripts that have come, changed or gone since the views were rendered; in a new cache, all."""
        return [path for (path,) in self._cache.rows("SELECT path FROM names WHERE name = 'unrendered'")]

    def note_rendered(self) -> None:
        self._cache.rows("DELETE FROM names WHERE name = 'unrendered'")

    def steps_after(self, n: int, paths: Collection[str] = ()) -> list[Step]:
        """The revisions with a higher counter, and all those of these transcripts."""
        return list(dict.fromkeys([*self._steps("n > ?", n), *self.steps_of(paths)]))

    def steps_of(self, paths: Iterable[str]) -> list[Step]:
        return [step for path in paths for step in self._steps("path = ?", path)]

    def steps_between(self, start: int, end: int, most: int) -> list[Step]:
        """The last so many revisions of recordings with a counter between these."""
        return self._steps("n > ? AND n < ? AND kind != 'note'", start, end, most=most)

    def made_by(self, action: Action) -> list[Step]:
        return self._steps("action = ?", action)

    def closes(self, *, with_note: bool, most: int = -1) -> list[Step]:
        noted = " AND (SELECT ids FROM transcripts WHERE transcripts.path = revisions.path) != ''" * with_note
        return self._steps(f"action = ?{noted}", Action.CLOSE, most=most)

    def last_made(self, machine: str, but: Collection[str]) -> Step | None:
        """This machine's last revision that stands. One of format 1 counts, until another machine has written."""
        standing = f"NOT undone AND +action NOT IN ({', '.join('?' * len(but))})"
        own = self._steps(f"machine = ? AND {standing}", machine, *but, most=1)
        return next(iter(own or [step for step in self._steps(standing, *but, most=1) if not step.machine]), None)

    def _steps(self, condition: str, *values: object, most: int = -1) -> list[Step]:
        """The revisions that meet an SQL condition, the last made first."""
        query = f"SELECT * FROM revisions WHERE {condition} ORDER BY n DESC, at DESC LIMIT ?"
        return [Step(*row) for row in self._cache.rows(query, [*values, most])]

    def clock(self) -> int:
        return next((step.n for step in self._steps("1", most=1)), 0)

    def last_with(self, actions: Sequence[str], most: int) -> list[str]:
        """The transcripts of the last so many revisions with these actions, the latest first."""
        steps = [step for action in actions for step in self._steps("action = ?", action, most=most)]
        return list(dict.fromkeys(step.path for step in sorted(steps, key=lambda step: -step.n)))[:most]

    def changed_between(self, start: float, end: float) -> bool:
        """Whether any revision was made between these times."""
        return bool(self._cache.rows("SELECT 1 FROM revisions WHERE at > ? AND at < ? LIMIT 1", [start, end]))

    def last_filing(self) -> str | None:
        steps = [
            step for action in (Action.FILED, Action.CONTINUED) for step in self._steps("action = ?", action, most=1)
        ]
        last = max(steps, key=lambda step: step.n, default=None)
        return datetime.fromtimestamp(last.at).astimezone().isoformat(timespec="seconds") if last else None

    def paths_of_item(self, item_id: str) -> list[str]:
        return [path for (path,) in self._cache.rows("SELECT path FROM names WHERE name = ?", [f"item {item_id}"])]

    def item_ids(self, status: Status) -> list[str]:
        return [item_id for (item_id,) in self._cache.rows("SELECT id FROM items WHERE status = ?", [status])]

    def resting(self, most: int | None) -> list[Item]:
        """The latest mentioned. There may be thousands, each in transcripts of its own, so they are kept whole."""
        query = "SELECT resting FROM items WHERE status = 'resting' ORDER BY mentioned DESC LIMIT ?"
        return [_as_json().validate_json(item) for (item,) in self._cache.rows(query, [most or -1])]

    def is_typed(self, item_id: str) -> bool:
        return bool(self._cache.rows("SELECT 1 FROM items WHERE id = ? AND typed", [item_id]))

    def closed_after(self, time: datetime, most: int) -> list[str]:
        query = "SELECT id FROM items WHERE ended > ?1 AND since <= ?1 AND +status = 'closed' ORDER BY ended LIMIT ?2"
        return [item_id for (item_id,) in self._cache.rows(query, [time.timestamp(), most])]

    def last_ending(self, but: Collection[str]) -> int:
        query = "SELECT id, ending FROM items WHERE ending > 0 ORDER BY ending DESC LIMIT ?"
        return next((int(n) for item_id, n in self._cache.rows(query, [len(but) + 1]) if item_id not in but), 0)

    def _named(self, name: str) -> list[Summary]:
        return self._where("path IN (SELECT path FROM names WHERE name = ?)", name)

    def _beginning(self, start: str) -> list[Summary]:
        return self._where("path IN (SELECT path FROM names WHERE name BETWEEN ? AND ?)", start, f"{start}~")

    def _catch_up(self, database: sqlite3.Connection) -> None:
        """Looks at the transcripts that git says have changed; at all of them, if git cannot say."""
        seen = database.execute("SELECT * FROM seen").fetchone()
        try:
            head, changed = self._git.differences(FOLDER)
            since = self._between(seen[0], head, FOLDER) if seen else [FOLDER]
        except GitError:
            head, changed, since = None, [FOLDER], []
        if (self._files.root / FOLDER).is_symlink():
            changed = [FOLDER]
        paths = set()
        for place in {*changed, *since, *(json.loads(seen[1]) if seen else ())}:
            below = database.execute("SELECT path FROM transcripts WHERE path BETWEEN ? AND ?", (place, f"{place}~"))
            paths |= {place, *self._walk(place), *(path for (path,) in below)}
        # Looking at a few unchanged files again next time costs less than a write.
        stale = seen != (head, json.dumps(changed))
        if self._take_in(database, paths) or (stale and (not seen or len(paths) > _FEW)):
            database.execute("DELETE FROM seen")
            database.execute("INSERT INTO seen VALUES (?, ?)", (head, json.dumps(changed)))

    def _take_in(self, database: sqlite3.Connection, paths: Iterable[str]) -> bool:
        """Returns whether any had changed."""
        touched, changes = set[str](), database.total_changes
        for path in sorted(one for one in paths if transcript.NAME.fullmatch(one.rpartition("/")[2])):
            known = database.execute("SELECT stamp FROM transcripts WHERE path = ?", (path,)).fetchone()
            if (stamp := self._stamp(path)) != (known[0] if known else None):
                touched |= self._replace(database, path, stamp)
        # In the order of their transcripts, so that those which were read last are still at hand.
        for paths_of_item, item_id in sorted((self.paths_of_item(item_id), item_id) for item_id in touched):
            ledgers = filter(None, map(self.ledger, sorted(paths_of_item)))
            item = fold(item_id, [event for ledger in ledgers for event in ledger.events.get(item_id, ())])
            database.execute("REPLACE INTO items VALUES (?, ?, ?, ?, ?, ?, ?, ?)", _item_row(item))
        return database.total_changes > changes

    def _replace(self, database: sqlite3.Connection, path: str, stamp: str | None) -> set[str]:
        """Returns the items that the transcript had or has."""
        names = [name for (name,) in database.execute("SELECT name FROM names WHERE path = ?", (path,))]
        for table in ("transcripts", "names", "revisions"):
            database.execute(f"DELETE FROM {table} WHERE path = ?", (path,))
        database.execute("INSERT INTO names VALUES ('unrendered', ?)", (path,))
        if stamp:
            try:
                ledger = self.read(path)
            except RambleError as error:
                summary = Summary(path, stamp, "damaged", str(error))
            else:
                summary = _summarise(ledger, stamp)
                database.executemany("REPLACE INTO names VALUES (?, ?)", [(one, path) for one in _names(ledger)])
                database.executemany("REPLACE INTO revisions VALUES (?, ?, ?, ?, ?, ?, ?, ?)", _steps(ledger))
                names += _names(ledger)
            database.execute(f"INSERT INTO transcripts VALUES ({', '.join('?' * len(summary))})", summary)
        return {name.removeprefix("item ") for name in names if name.startswith("item ")}

    def _stamp(self, path: str) -> str | None:
        try:
            stat = (self._files.root / path).stat()
        except (FileNotFoundError, NotADirectoryError):
            return None
        return f"{stat.st_ino} {stat.st_size} {stat.st_mtime_ns}"

    def _walk(self, place: str) -> Iterator[str]:
        if self._files.root.is_file():
            raise RambleError(f"{self._files.root} cannot be a repository, because it is not a folder.")
        for folder, folders, names in os.walk(self._files.root / place):
            folders[:] = [name for name in folders if not name.startswith(".")]
            inside = os.path.relpath(folder, self._files.root)
            yield from (f"{inside}/{name}" for name in names)


def _summarise(ledger: Ledger, stamp: str) -> Summary:
    corrected = ledger.kind != "note" and any(line.by == OWNER for line in ledger.utterances)
    return Summary(
        path=ledger.path,
        stamp=stamp,
        status="waiting" if ledger.waiting else "pending" if ledger.pending else "filed",
        kind=ledger.kind,
        source=ledger.source,
        folder=ledger.facts.get("folder", ""),
        note=note_key(ledger.source) if ledger.kind == "text" and ledger.source != "typed" else "",
        recorded=ledger.recorded_at.timestamp(),
        n=ledger.revisions[0].n,
        language=ledger.fact("language"),
        corrected=ledger.revisions[-1].n if corrected else 0,
        suggested=max((at.timestamp() for at in ledger.unanswered.values()), default=0),
        held=len(ledger.held),
        ids=" ".join(ledger.lines),
        forgotten=" ".join(line.id for line in ledger.lines.values() if line.route == LineRoute.FORGOTTEN),
        erased=" ".join(line.id for line in ledger.lines.values() if line.erased),
        contents=json.dumps([(one.digest, one.head, one.size, one.stem) for one in ledger.fingerprints]),
    )


def _names(ledger: Ledger) -> list[str]:
    return [
        *(f"sha256 {copy.digest}" for copy in ledger.fingerprints),
        f"head {ledger.fingerprints[-1].head}",
        *([f"sound {(ledger.fact('sound') or '').partition(':')[0]}"] if ledger.kind == "audio" else []),
        *(f"line {line_id}" for line_id in ledger.lines),
        *(f"echo {one}" for line in ledger.lines.values() for one in line.echoes),
        *(f"item {item_id}" for item_id in ledger.events),
    ]


def _steps(ledger: Ledger) -> list[Step]:
    return [
        Step(
            ledger.path,
            one.id,
            one.n,
            one.at.timestamp(),
            one.action,
            one.machine,
            one.id in ledger.undone_ids,
            ledger.kind,
        )
        for one in ledger.revisions
    ]


def _item_row(item: Item) -> Sequence[Any]:
    times = item.since, item.last_mentioned, item.ending and item.ending.at
    stamps = (at and at.timestamp() for at in times)
    typed = item.reworded or bool(item.text and not item.spans)
    resting = _as_json().dump_json(item) if item.status is Status.RESTING else None
    return item.id, item.status, typed, *stamps, item.ending and item.ending.n, resting


@lru_cache
def _as_json() -> TypeAdapter[Item]:
    return TypeAdapter(Item)
