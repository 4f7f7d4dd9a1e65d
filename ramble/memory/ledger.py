"""A recording's ledger: what was heard and decided, as a list of revisions of which the later supersede."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum, auto
from functools import cached_property
from typing import NamedTuple, Self

from capture import Fingerprint
from ramble.memory.events import Change, Event, Span
from ramble.memory.fields import read_time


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
    LEAVE = auto()  # Tells the day that had a recording that it has not any more. The next revision gives its new time.
    REDATE = auto()
    FIX = auto()
    UNDO = auto()
    FORGET = auto()
    DONE = auto()
    PIN = auto()
    KEEP = auto()
    CLOSE = auto()
    SYNC = auto()
    EDITS = auto()  # Records what was done to state.md by hand.
    ROLLUP = auto()
    MIGRATE = auto()  # Records the list as format 1 left it.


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
    TITLE = auto()  # Of a topic. It is no utterance, and stands only in its rollup.


KEPT = (LineRoute.JOURNAL, LineRoute.STATE)
ROUTES = (*KEPT, LineRoute.DISCARD)

OWNER = "owner"
MARKDOWN = "markdown"  # Who decides that a note's heading or ticked task is no item.
AGE, OLD_DAYS = "age", 90  # Who decides that a task from so long before the newest recording is no item.
BLANKED = "(forgotten)"

_COUNTED = (Change.CLOSED, Change.REOPENED, Change.RESTED, Change.MOVED)
_TOLD_WITH_WORDS = (Change.CLOSED, Change.REOPENED, Change.RESTED)


class Suggested(NamedTuple):
    """What a router thought that an utterance might do, but was too unsure to do."""

    kind: str  # "open", "close" or "move".
    item: str | None = None

    @property
    def question(self) -> str:
        return f"Does this {self.kind} {self.item}?" if self.item else "Is this a task?"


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
    events: tuple[Event, ...] = ()  # What it does to items. They stand for as long as this line does.
    suggests: Suggested | None = None  # It has been answered once the line is the owner's.
    echoes: tuple[str, ...] = ()  # The lines that have its words, in a recorder's own transcript that was filed first.

    @property
    def opens(self) -> list[str]:
        return self._items(Change.OPENED)

    @property
    def closes(self) -> str | None:
        """The first item that it reports done."""
        return next(iter(self._items(Change.CLOSED)), None)

    @property
    def repeats(self) -> str | None:
        """The first item that it says is still open."""
        return next(iter(self._items(Change.MENTIONED)), None)

    @property
    def moves(self) -> str | None:
        return next(iter(self._items(Change.MOVED)), None)

    @property
    def items(self) -> list[str]:
        """All that it opened, closed, moved or repeated."""
        return list(dict.fromkeys(event.item for event in self.events))

    @property
    def leans(self) -> str | None:
        """The utterance without which its item makes no sense."""
        return next(
            (span.utterance for event in self.events for span in event.spans if span.utterance != self.id), None
        )

    @property
    def erased(self) -> bool:
        """Its owner forgot it, or deleted it while it was held."""
        return self.route == LineRoute.FORGOTTEN or (self.route == LineRoute.PRIVATE and self.by == OWNER)

    def reads_like(self, other: "Line") -> bool:
        """Whether the journal would show the two alike."""
        return self._as_told == other._as_told

    @property
    def _as_told(self) -> tuple[str, str, bool, bool]:
        return self.text, self.route, bool(self.repeats), bool(self.moves)

    def withdrawn(self) -> "Line":
        return replace(self, route=LineRoute.WITHDRAWN, events=(), suggests=None)

    def forgotten(self) -> "Line":
        """What it closed stays closed."""
        closings = tuple(event for event in self.events if event.change is Change.CLOSED)
        return Line(self.id, self.start_s, self.end_s, LineRoute.FORGOTTEN, OWNER, events=closings)

    def respelled(self, text: str) -> "Line":
        """With other words for the same speech, and its items made of those."""

        def moved(span: Span) -> Span:
            return span.respelled(self.text, text) if span.utterance == self.id else span

        events = (
            replace(one, spans=tuple(map(moved, one.spans)), names_group=one.names_group and moved(one.names_group))
            for one in self.events
        )
        return replace(self, text=text, events=(*events,))

    def opened_afresh(self) -> "Line":
        """For putting a line back: the journal then tells that its items are open again."""
        events = (replace(event, n=None) if event.change is Change.OPENED else event for event in self.events)
        return replace(self, events=(*events,))

    def in_place_of(self, old: "Line | None", action: Action, n: int) -> "Line":
        """With a counter on each event: `n` if it is new. Only the owner's correction takes back a close."""
        earlier = {(event.change, event.item): event for event in old.events} if old else {}
        events = []
        for event in self.events:
            same = earlier.pop((event.change, event.item), None)
            events.append(event if event.n is not None else replace(event, n=same.n if same else n))
        if action not in (Action.FIX, Action.UNDO, Action.SYNC, Action.REDATE):
            events += [event for event in earlier.values() if event.change is Change.CLOSED]
        return replace(self, events=(*events,))

    def _items(self, change: Change) -> list[str]:
        return [event.item for event in self.events if event.change is change]


class Gathered(NamedTuple):
    """What a rollup did to a topic."""

    topic: str
    title: str | None = None  # The id of a line, if it gave the topic one.
    utterances: tuple[str, ...] = ()  # Those that it added, the most telling first.


@dataclass(frozen=True)
class Revision:
    """One filing or correction. It is written before it is applied, and marked `filed` after."""

    id: str
    action: Action
    at: datetime
    n: int  # One more than any that its machine had seen. It orders revisions, whatever the clocks say.
    machine: str = ""
    lines: tuple[Line, ...] = ()
    events: tuple[Event, ...] = ()  # Those that belong to no utterance. They stand until the revision is undone.
    facts: Mapping[str, str] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    filed: bool = False
    topics: tuple[Gathered, ...] = ()

    @property
    def run(self) -> str:
        """The id of the first in its run of corrections, which may share one entry."""
        return self.facts.get("run", self.id)

    @property
    def redates(self) -> datetime | None:
        """The time that it moves its recording to."""
        return read_time(self.facts["recorded_at"]) if "recorded_at" in self.facts else None

    @property
    def own_events(self) -> list[Event]:
        """Those that are new in it. A line that is written again brings its earlier ones along."""
        return [*(event for line in self.lines for event in line.events if event.n == self.n), *self.events]

    @property
    def tally(self) -> Counter[str]:
        """How many lines of each route, and how many items were closed, reopened, rested and moved."""
        changes = {(event.change, event.item) for event in self.own_events if event.change in _COUNTED}
        old = [AGE for line in self.lines if (line.by, line.route) == (AGE, LineRoute.JOURNAL)]
        return Counter([*(line.route for line in self.lines), *old, *(change for change, _ in changes)])

    def with_words(self, words_of: Callable[[str], str]) -> "Revision":
        """With each item's words on the events that the journal and the terminal tell of. They are never stored."""

        def worded(events: tuple[Event, ...]) -> tuple[Event, ...]:
            return tuple(
                replace(event, text=words_of(event.item))
                if event.change in _TOLD_WITH_WORDS and not event.text
                else event
                for event in events
            )

        lines = (replace(line, events=worded(line.events)) if line.events else line for line in self.lines)
        return replace(self, lines=(*lines,), events=worded(self.events))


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
    first_dated: datetime | None = None  # What `recorded_at` was, if a revision has corrected it.

    def __post_init__(self) -> None:
        for revision in self.revisions:
            if revision.redates:
                object.__setattr__(self, "first_dated", self.first_dated or self.recorded_at)
                object.__setattr__(self, "recorded_at", revision.redates)
                object.__setattr__(self, "time_from", revision.facts.get("time_from", "given"))

    def time_in(self, revision: Revision) -> datetime:
        """What `recorded_at` was once that revision had been made."""
        time = self.first_dated or self.recorded_at
        for one in self.revisions if self.first_dated else ():
            time = one.redates or time
            if one.id == revision.id:
                break
        return time

    def day_of(self, revision: Revision) -> str:
        """The path of the journal file that tells of it."""
        return f"journal/{self.time_in(revision).date()}.md"

    @property
    def days(self) -> list[str]:
        return list(dict.fromkeys(map(self.day_of, self.revisions))) if self.first_dated else [self.day]

    @property
    def id(self) -> str:
        return self.fingerprint.digest[:12]

    @property
    def day(self) -> str:
        """The path of the journal file that it belongs to."""
        return f"journal/{self.recorded_at.date()}.md"

    @property
    def author(self) -> str:
        """Who wrote its words, as `--by` named them. Empty for the owner."""
        return self.facts.get("author", "")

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

    def written_by(self, author: str) -> "Ledger":
        return replace(self, facts={**self.facts, "author": author}) if author else self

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

    @property
    def unanswered(self) -> dict[str, datetime]:
        """By utterance, when each suggestion that awaits its owner was first made."""
        asking = {line.id for line in self.utterances if line.suggests and line.by != OWNER}
        revisions = reversed(self.revisions)
        return {line.id: one.at for one in revisions for line in one.lines if line.id in asking and line.suggests}

    @cached_property
    def undone_ids(self) -> set[str]:
        return {revision.facts["undoes"] for revision in self.revisions if "undoes" in revision.facts}

    @cached_property
    def events(self) -> dict[str, list[Event]]:
        """By item, the events that stand, with their words and times filled in."""
        standing = [event for line in self.lines.values() for event in line.events]
        for revision in self.revisions:
            # An undo's own events only tell the journal what came of skipping the revision.
            if revision.id not in self.undone_ids and revision.action != Action.UNDO:
                standing += revision.events
        found = defaultdict(list)
        for place, event in enumerate([*standing, *self._superseded()]):
            handwritten = event.change is Change.OPENED and not event.spans
            at = event.at if handwritten else event.at or self.recorded_at
            text = self._words(*event.spans) if event.spans else event.text
            group = self._words(event.names_group) if event.names_group else ""
            filled = replace(event, text=text, group=group, at=at, author=self.author)
            found[event.item].append(replace(filled, place=(self.revisions[0].n, place)))
        return dict(found)

    def _words(self, *spans: Span) -> str:
        parts = []
        for span in spans:
            line = self.lines.get(span.utterance)
            if line and line.route in KEPT:
                parts.append(span.words_in(line.text))
            elif line and line.route == LineRoute.FORGOTTEN:
                parts.append(BLANKED)
        return " ".join(parts)

    def _superseded(self) -> Iterator[Event]:
        """What it means for an item that the line which opened it is gone, or that words of it are forgotten."""
        opened = {item_id for line in self.lines.values() for item_id in line.opens}
        last_written = {line.id: revision.n for revision in self.revisions for line in revision.lines}
        forgotten = {line.id for line in self.lines.values() if line.route == LineRoute.FORGOTTEN}
        for line in (line for revision in self.revisions for line in revision.lines):
            now = self.lines[line.id]
            for event in line.events:
                if event.change is Change.OPENED and event.item not in opened:
                    ruled = now.by == OWNER and now.route != LineRoute.WITHDRAWN
                    yield Event(Change.WITHDRAWN if ruled else Change.LAPSED, event.item, n=last_written[line.id])
                quoted = {line.id} if event.change is Change.WITHDRAWN else {span.utterance for span in event.spans}
                if event.change is not Change.MENTIONED and quoted & forgotten:
                    yield Event(Change.FORGOTTEN, event.item, n=last_written[line.id])


def path_for(recorded_at: datetime, digest: str) -> str:
    day = recorded_at.date().isoformat()
    return f"transcripts/{day[:4]}/{day[5:7]}/{day}-{recorded_at:%H%M}-{digest[:8]}.md"


def new_note(action: Action, author: str = "") -> Ledger:
    """A ledger for what is done without a recording, so that it is journalled, replayed and undone alike."""
    now = datetime.now().astimezone()
    digest = hashlib.sha256(f"{action} {now.isoformat()}".encode()).hexdigest()
    now, content = now.replace(microsecond=0), Fingerprint(digest, digest[:16], 0, digest[:16])
    return Ledger(path_for(now, digest), "note", str(action), content, now, "clock").written_by(author)


def fingerprint_facts(fingerprint: Fingerprint) -> dict[str, str]:
    return {"sha256": fingerprint.digest, "prefix": f"{fingerprint.head}:{fingerprint.size}:{fingerprint.stem}"}


def read_fingerprint(facts: Mapping[str, str]) -> Fingerprint:
    head, size, stem = facts["prefix"].split(":")
    return Fingerprint(facts["sha256"], head, int(size), stem)
