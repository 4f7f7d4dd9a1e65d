"""A recording's ledger: what was heard and decided, as a list of revisions of which the later supersede."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum, auto
from functools import cached_property
from typing import Literal, Self

from capture import Fingerprint
from ramble.memory.state import Item


class _Word(StrEnum):
    """A word in a transcript. One that this release does not know is read all the same, and equals no member."""

    @classmethod
    def _missing_(cls, value: object) -> Self:
        unknown = str.__new__(cls, value)
        unknown._name_ = unknown._value_ = str(value)
        return unknown


class Action(_Word):
    """What a revision does."""

    HEARD = auto()  # Keeps a transcript that has yet to be routed.
    FILED = auto()
    CONTINUED = auto()  # Adds what a longer copy of the recording holds.
    REDO = auto()
    FIX = auto()
    UNDO = auto()
    FORGET = auto()
    DONE = auto()
    PIN = auto()
    KEEP = auto()
    CLOSE = auto()
    SYNC = auto()


class LineRoute(_Word):
    """Where an utterance went: one of the three ROUTES, or why it has none."""

    JOURNAL = auto()
    STATE = auto()
    DISCARD = auto()
    WAITING = auto()  # For a router.
    PRIVATE = auto()  # Off the record. Its words are nowhere.
    HELD = auto()  # Perhaps off the record. Its words are outside the repository.
    WITHDRAWN = auto()  # Undone, or replaced by a later hearing.
    FORGOTTEN = auto()


KEPT = (LineRoute.JOURNAL, LineRoute.STATE)
ROUTES = (*KEPT, LineRoute.DISCARD)

OWNER = "owner"
MARKDOWN = "markdown"  # Who decides that a note's heading or ticked task is no item.
BLANKED = "(forgotten)"

ChangeKind = Literal["opened", "reopened", "reworded", "mentioned", "pinned", "unpinned", "closed", "pruned", "removed"]


@dataclass(frozen=True)
class Line:
    """An utterance and its route. A later line with the same id supersedes it."""

    id: str
    start_s: float
    end_s: float
    route: LineRoute
    by: str
    text: str = ""
    heard: str | None = None
    confidence: float | None = None
    doubtful: bool = False
    closes: str | None = None
    repeats: str | None = None
    leans: str | None = None  # The utterance without which its item makes no sense.

    @property
    def makes_item(self) -> bool:
        return self.route == LineRoute.STATE and not self.repeats

    @property
    def erased(self) -> bool:
        """Its owner forgot it, or deleted it while it was held."""
        return self.route == LineRoute.FORGOTTEN or (self.route == LineRoute.PRIVATE and self.by == OWNER)

    def reads_like(self, other: "Line") -> bool:
        """Whether the journal would show the two alike."""
        return (self.text, self.route, bool(self.repeats)) == (other.text, other.route, bool(other.repeats))


@dataclass(frozen=True)
class Change:
    """Something done to state.md. `item` is as it then stood; one that is opened or reworded has its line's words."""

    kind: ChangeKind
    item: Item


@dataclass(frozen=True)
class Revision:
    """One filing or correction. It is written before it is applied, and marked `filed` after."""

    id: str
    action: Action
    at: datetime
    lines: tuple[Line, ...] = ()
    changes: tuple[Change, ...] = ()
    facts: Mapping[str, str] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    filed: bool = False

    @property
    def tally(self) -> Counter[str]:
        """How many lines of each route, and changes of each kind."""
        return Counter([*(line.route for line in self.lines), *(change.kind for change in self.changes)])


@dataclass(frozen=True)
class Ledger:
    path: str
    kind: str  # "audio", "text", or "note" for what the owner did without a recording.
    source: str
    fingerprint: Fingerprint
    recorded_at: datetime
    time_from: str
    facts: Mapping[str, str] = field(default_factory=dict)
    revisions: tuple[Revision, ...] = ()

    @property
    def id(self) -> str:
        return self.fingerprint.digest[:12]

    @property
    def day(self) -> str:
        """The path of the journal file that it belongs to."""
        return f"journal/{self.recorded_at.date()}.md"

    @property
    def waiting(self) -> bool:
        """Transcribed, but not yet routed."""
        return bool(self.revisions) and self.revisions[-1].action == Action.HEARD

    @property
    def undone(self) -> bool:
        """Its filing was taken back, and it stays unfiled until `redo`."""
        return not self.utterances and any(line.route == LineRoute.WITHDRAWN for line in self.lines.values())

    @property
    def pending(self) -> list[Revision]:
        """Written, but perhaps not applied."""
        return [revision for revision in self.revisions if not revision.filed and revision.action != Action.HEARD]

    @cached_property
    def lines(self) -> dict[str, Line]:
        """The latest line of each utterance, in spoken order."""
        latest = {line.id: line for revision in self.revisions for line in revision.lines}
        return {line.id: line for line in sorted(latest.values(), key=lambda line: line.start_s)}

    @property
    def utterances(self) -> list[Line]:
        """The lines that stand: routed, and neither withdrawn nor forgotten."""
        return [line for line in self.lines.values() if line.route in ROUTES]

    @property
    def held(self) -> list[Line]:
        return [line for line in self.lines.values() if line.route == LineRoute.HELD]

    @property
    def fingerprints(self) -> list[Fingerprint]:
        """Of the file first seen, then of each longer copy that continued it."""
        return [self.fingerprint] + [
            read_fingerprint(revision.facts) for revision in self.revisions if "sha256" in revision.facts
        ]

    def fact(self, key: str) -> str | None:
        """The latest word on such things as `language`, `whisper` and `fallback`."""
        sources = [self.facts, *(revision.facts for revision in self.revisions)]
        return next((facts[key] for facts in reversed(sources) if key in facts), None)

    def history(self) -> Iterator[tuple[Revision, dict[str, Line]]]:
        """Each revision, with the lines as they stood before it."""
        before: dict[str, Line] = {}
        for revision in self.revisions:
            yield revision, before
            before = before | {line.id: line for line in revision.lines}

    def before(self, revision: Revision) -> dict[str, Line]:
        return next(lines for other, lines in self.history() if other.id == revision.id)

    def has_opened(self, item_id: str) -> bool:
        """Whether this item was opened and not taken back. If it is not live, someone closed it."""
        kinds = [
            change.kind
            for revision in self.revisions
            for change in revision.changes
            if change.item.id == item_id and change.kind in ("opened", "removed")
        ]
        return kinds[-1:] == ["opened"]


def item_words(line: Line, lines: Mapping[str, Line]) -> str:
    leaned_on = lines.get(line.leans or "")
    return f"{leaned_on.text} {line.text}" if leaned_on and leaned_on.route in KEPT else line.text


def fingerprint_facts(fingerprint: Fingerprint) -> dict[str, str]:
    return {"sha256": fingerprint.digest, "prefix": f"{fingerprint.head}:{fingerprint.size}:{fingerprint.stem}"}


def read_fingerprint(facts: Mapping[str, str]) -> Fingerprint:
    head, size, stem = facts["prefix"].split(":")
    return Fingerprint(facts["sha256"], head, int(size), stem)
