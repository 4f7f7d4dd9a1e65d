"""What each transcript is about, cached by size and time so that no command reads them all. It holds no words."""

import os
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from capture import Fingerprint
from ramble.errors import RambleError
from ramble.memory import transcript
from ramble.memory.files import Files
from ramble.memory.ledger import OWNER, Action, Ledger, LineRoute

_CACHE = "index-7"


class Summary(NamedTuple):
    path: str
    stamp: str
    status: str  # "filed", "pending", "waiting" or "damaged".
    problem: str = ""
    kind: str = ""
    source: str = ""
    folder: str = ""  # Of a dictated note.
    recorded: float = 0.0
    language: str | None = None
    corrected: bool = False
    ids: str = ""  # Of its utterances, with spaces between.
    forgotten: str = ""  # Likewise, of those that were forgotten.
    erased: str = ""  # Those, and the held ones that were deleted.
    contents: tuple[Any, ...] = ()  # The fields of each fingerprint.
    revisions: tuple[Any, ...] = ()  # Of each: timestamp, id, action, and the id of the one it undoes.
    items: tuple[Any, ...] = ()  # Of each time one joined or left the list: timestamp, id, and the kind of change.
    held: int = 0

    @property
    def id(self) -> str:
        return str(self.contents[0][0][:12]) if self.contents else ""

    @property
    def fingerprint(self) -> Fingerprint:
        """Of the longest copy seen."""
        return Fingerprint(*self.contents[-1])


def _summarise(ledger: Ledger, stamp: str) -> Summary:
    return Summary(
        path=ledger.path,
        stamp=stamp,
        status="waiting" if ledger.waiting else "pending" if ledger.pending else "filed",
        kind=ledger.kind,
        source=ledger.source,
        folder=ledger.facts.get("folder", ""),
        recorded=ledger.recorded_at.timestamp(),
        language=ledger.fact("language"),
        corrected=ledger.kind != "note" and any(line.by == OWNER for line in ledger.utterances),
        ids=" ".join(ledger.lines),
        forgotten=" ".join(line.id for line in ledger.lines.values() if line.route == LineRoute.FORGOTTEN),
        erased=" ".join(line.id for line in ledger.lines.values() if line.erased),
        held=len(ledger.held),
        contents=tuple((one.digest, one.head, one.size, one.stem) for one in ledger.fingerprints),
        revisions=tuple((r.at.timestamp(), r.id, r.action, r.facts.get("undoes")) for r in ledger.revisions),
        items=tuple(
            (revision.at.timestamp(), change.item.id, change.kind)
            for revision in ledger.revisions
            for change in revision.changes
            if change.kind in ("opened", "reopened", "closed", "pruned", "removed")
        ),
    )


class Index:
    def __init__(self, files: Files) -> None:
        self._files = files
        try:
            self._by_path = {path: Summary(*row) for path, row in files.recall(_CACHE).items()}
        except TypeError:
            self._by_path = {}
        self._by_digest: dict[str, Summary] = {}
        self._by_head: dict[str, list[Summary]] = {}
        self.summaries: list[Summary] = []  # In spoken order.
        self.usual_language: str | None = None
        self.damaged: list[Summary] = []
        self.refresh()

    def refresh(self) -> None:
        fresh = {path: self._summary(path, stamp) for path, stamp in self._stamps()}
        if fresh != self._by_path:
            self._files.remember(_CACHE, fresh)
        elif self.summaries:
            return
        self._by_path = fresh
        self.damaged = [summary for summary in fresh.values() if summary.status == "damaged"]
        self.summaries = sorted(
            (summary for summary in fresh.values() if summary.status != "damaged"),
            key=lambda summary: (summary.recorded, summary.revisions[0][0]),
        )
        self._by_digest = {content[0]: summary for summary in self.summaries for content in summary.contents}
        recent = [summary.language for summary in self.summaries if summary.language][-50:]
        self.usual_language = Counter(recent).most_common(1)[0][0] if len(recent) >= 3 else None
        self._by_head = {}
        for summary in self.summaries:
            self._by_head.setdefault(summary.contents[-1][1], []).append(summary)

    def find(self, digest: str) -> Summary | None:
        """A damaged transcript is still known by its name, so damage never leads to a second filing."""
        damaged = (summary for summary in self.damaged if summary.path.endswith(f"-{digest[:8]}.md"))
        return self._by_digest.get(digest) or next(damaged, None)

    def alike(self, fingerprint: Fingerprint) -> list[Summary]:
        """The recordings that begin the same way."""
        return self._by_head.get(fingerprint.head, [])

    def having(self, status: str) -> list[Summary]:
        return [summary for summary in self.summaries if summary.status == status]

    def last_filing(self) -> str | None:
        times = [
            at
            for one in self.summaries
            for at, _, action, _ in one.revisions
            if action in (Action.FILED, Action.CONTINUED)
        ]
        return datetime.fromtimestamp(max(times)).astimezone().isoformat(timespec="seconds") if times else None

    def _stamps(self, folder: str = "transcripts") -> Iterator[tuple[str, str]]:
        try:
            found = list(os.scandir(self._files.root / folder))
        except FileNotFoundError:
            return
        except NotADirectoryError as error:
            raise RambleError(f"{self._files.root} cannot be a repository, because it is not a folder.") from error
        for entry in found:
            if transcript.NAME.fullmatch(entry.name):
                stat = entry.stat()
                yield f"{folder}/{entry.name}", f"{stat.st_ino} {stat.st_size} {stat.st_mtime_ns}"
            elif entry.is_dir() and not entry.name.startswith("."):
                yield from self._stamps(f"{folder}/{entry.name}")

    def _summary(self, path: str, stamp: str) -> Summary:
        if (known := self._by_path.get(path)) and known.stamp == stamp:
            return known
        try:
            return _summarise(transcript.read(path, self._files.read(path)), stamp)
        except RambleError as error:
            return Summary(path, stamp, "damaged", str(error))
