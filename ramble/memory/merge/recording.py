"""A recording that the two sides hold differently: it ends as one transcript, with the last word on each utterance."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from ramble.memory import names
from ramble.memory.draft import Draft
from ramble.memory.events import Change, Event, Status
from ramble.memory.items import Items
from ramble.memory.ledger import Action, Ledger, Line, LineRoute, Revision, fingerprint_facts
from ramble.memory.merge import ledgers
from ramble.memory.merge.items import carried_over
from ramble.memory.merge.tree import Tree
from ramble.memory.merge.verdict import SECRET, Verdict, Version, exposed, judge
from ramble.memory.scrub import Secret
from ramble.memory.spelling import LONG, SAME_SAYING
from ramble.memory.state import STATE


@dataclass(frozen=True)
class Side:
    tree: Tree
    news: dict[str, list[Revision]]  # By transcript: the revisions since the base.
    items: Items


def pairs(ours: Sequence[Ledger], theirs: Sequence[Ledger]) -> Iterator[tuple[Ledger, Ledger]]:
    """The transcripts that are of one recording."""
    unmatched = {sign: ledger for ledger in theirs for sign in _signs(ledger)}
    for ledger in ours:
        alike = (unmatched[sign] for sign in _signs(ledger) if sign in unmatched)
        if twin := next((one for one in alike if not _said_again(ledger, one)), None):
            yield ledger, twin
            for sign in _signs(twin):
                unmatched.pop(sign, None)


def _signs(ledger: Ledger) -> Iterator[tuple[str, ...]]:
    """What a recording is known by: its bytes or sound; a stalled copy's name and start; a dictated note's words."""
    yield from ((one.digest,) for one in ledger.fingerprints)
    if ledger.kind == "audio" and not ledger.waiting:
        yield from [("sound", sound)] if (sound := ledger.fact("sound")) else []
        yield names.note_key(ledger.source), ledger.fingerprint.head
    elif ledger.kind == "text" and ledger.source != "typed" and ledger.time_from != "name":
        yield "text", ledger.fingerprint.stem


def _said_again(one: Ledger, other: Ledger) -> bool:
    """Whether two notes have the same few words because they were dictated twice."""
    if one.kind != "text" or one.id == other.id or names.note_key(one.source) == names.note_key(other.source):
        return False
    return one.fingerprint.size <= LONG and abs(one.recorded_at - other.recorded_at) > SAME_SAYING


def _trial(ledger: Ledger, lines: Sequence[Line]) -> Revision:
    """A revision that is never stored, to see what these lines would make of the items."""
    return replace(ledger.revisions[-1], id="", action=Action.SYNC, lines=(*lines,), events=(), facts={})


def _filing(ledger: Ledger | None) -> tuple[str, str, datetime] | None:
    return (ledger.path, ledger.revisions[0].id, ledger.revisions[0].at) if ledger else None


class Recording:
    """Used in three steps: `hide_secrets`, then `choose` before the files are merged, and `settle` after."""

    def __init__(self, base: Tree, sides: Sequence[Side], pair: tuple[Ledger, Ledger]) -> None:
        self._base = base
        self._old = base.ledger(pair[0].path) or base.ledger(pair[1].path)
        self.twice = _filing(pair[0]) != _filing(pair[1])
        versions = [(side, self._version(side, ledger)) for side, ledger in zip(sides, pair, strict=True)]
        # Between equals the remote's filing stays, since other clones may have it.
        versions.sort(key=lambda one: self._merit(one[1]))
        self._sides, self._versions = [side for side, _ in versions[::-1]], [version for _, version in versions[::-1]]
        self._hidden = exposed(*self._versions), exposed(*self._versions[::-1])
        self._verdict = Verdict()
        self._notes = ""
        self.path = self._versions[0].ledger.path
        self.conflicts: list[tuple[str, str, str]] = []  # Path, line and message.

    def hide_secrets(self) -> None:
        """Blanks on each side what the other forgot, so that no way of merging can bring the words back."""
        for side, version, ids in zip(self._sides, self._versions, self._hidden, strict=True):
            if ids:
                ledgers.scrub(side.tree, version.ledger, ids)
        if self._old and any(self._hidden):
            ledgers.scrub(self._base, self._old, self._hidden[0] | self._hidden[1])
        sources = {version.ledger.source for version in self._versions}
        if exposing := frozenset(one for one in sources if names.neutral(one) in sources - {one}):
            for tree in (self._base, *(side.tree for side in self._sides)):
                for path in {version.ledger.path for version in self._versions}:
                    text = tree.text(path)
                    tree.write(path, text and Secret(sources=exposing).scrub(path, lambda _: None, text))

    @property
    def forgotten(self) -> set[str]:
        return self._hidden[0] | self._hidden[1]

    def choose(self) -> None:
        """Judges the two versions, and drops a duplicate."""
        keeper, other = self._versions = [
            replace(version, ledger=side.tree.ledger(version.ledger.path) or version.ledger)
            for side, version in zip(self._sides, self._versions, strict=True)
        ]
        if not keeper.ledger.waiting:
            self._verdict = judge(keeper, other, self._hidden, twice=self.twice)
        if self.twice:
            edited, self._notes = ledgers.drop(self._sides[1].tree, other.ledger)
            message = "this line of a duplicate was edited by hand, and is kept"
            self.conflicts += [(other.ledger.day, line, message) for line in edited]
            if self._old and _filing(self._old) != _filing(keeper.ledger):
                ledgers.drop(self._base, self._base.ledger(self._old.path) or self._old)
        for loser, old, new in self._verdict.heirs:
            side = self._sides[loser is other]
            for tree in (side.tree, self._base):
                if text := tree.text(STATE):
                    tree.write(STATE, text.replace(f"id={old}", f"id={new}"))
        for line in self._verdict.overruled:
            message = f"both machines corrected {line.id}, and the later correction stands"
            self.conflicts.append((self.path, line.id, message))

    def settle(self, merged: Tree, draft: Draft) -> None:
        """Adds to the merged transcript whatever it takes for the verdict to be its last word."""
        merged.write(self.path, (merged.text(self.path) or "") + self._notes or None)
        ledger = merged.ledger(self.path)
        if not ledger or ledger.waiting:
            return
        for version in [] if self.twice else self._versions:
            ledgers.retell(merged, ledger, version.ledger, version.news)

        lines = [line for line in self._verdict.lines.values() if self._needs_saying(line, ledger)]
        lines = [line if line.id in ledger.lines else self._only_its_id(line) for line in lines]
        draft.items.lay(ledger.path, replace(ledger, revisions=(*ledger.revisions, _trial(ledger, lines))))
        events, facts = list(self._carried_over(draft.items)), list(self._unknown_copies(ledger))
        draft.items.lay(ledger.path, ledger)
        for fact in facts or ([{}] if lines or events else []):
            ledger = ledgers.append(merged, draft.revise(ledger, Action.SYNC, lines, events, facts=fact))
            lines, events = [], []
        for item_id in self._versions[1].ledger.events if self.twice else ():
            if draft.items.get(item_id).status is Status.UNKNOWN:  # Only the duplicate had it, so its row must go.
                draft.items.assume(Event(Change.WITHDRAWN, item_id))

    def _version(self, side: Side, ledger: Ledger) -> Version:
        elsewhere = [one for path, revisions in side.news.items() if path != ledger.path for one in revisions]
        named = {event.item for one in elsewhere for event in one.own_events}
        handled = {
            line.id
            for line in ledger.lines.values()
            for item in map(side.items.get, line.opens)
            if item.status is not Status.LIVE or item.owners or item.mentioned
        }
        shared = [revision.id for revision in self._old.revisions] if self._old else []
        return Version(ledger, frozenset(shared), frozenset(named), frozenset(handled))

    def _merit(self, version: Version) -> tuple[object, ...]:
        ledger = version.ledger
        return (
            not ledger.waiting,
            _filing(ledger) != _filing(self._old),  # An earlier sync has chosen it.
            ledger.fingerprints[-1].size,
            sum(line.route in SECRET for line in ledger.lines.values()),
            len(version.revised) + len(version.handled),
            bool(ledger.first_dated),
            ledger.time_from != "mtime",
            ledger.fact("fallback") in (None, "none"),
        )

    def _needs_saying(self, line: Line, ledger: Ledger) -> bool:
        if now := ledger.lines.get(line.id):
            return not line.reads_like(now) or (line.by, line.end_s, line.events) != (now.by, now.end_s, now.events)
        # A duplicate's forgotten line is said, so that its words are purged from the commits that filed it.
        return line.route != LineRoute.WITHDRAWN or line.id in self._versions[1].named

    def _only_its_id(self, line: Line) -> Line:
        """A duplicate's line that is kept only so that its id is known needs no words, and must silence no audio."""
        if line.id in self._hidden[1]:
            return replace(line, start_s=0, end_s=0)
        return replace(line, text="", heard=None) if line.route == LineRoute.WITHDRAWN else line

    def _carried_over(self, items: Items) -> Iterator[Event]:
        """What was done to an item that lives on under another id, and what only the dropped transcript said of any."""
        pairs = [(self._sides[loser is self._versions[1]], old, new) for loser, old, new in self._verdict.heirs]
        if self.twice:
            pairs += [(self._sides[1], item_id, item_id) for item_id in self._versions[1].ledger.events]
        for side, old, new in pairs:
            if old not in self.forgotten:
                yield from carried_over(side.items.get(old), items.get(new))

    def _unknown_copies(self, ledger: Ledger) -> Iterator[dict[str, str]]:
        """The facts by which every copy that either side filed stays known, the longest last."""
        known = {one.digest for one in ledger.fingerprints}
        copies = {one.digest: one for version in self._versions for one in version.ledger.fingerprints}
        ordered = sorted(copies.values(), key=lambda one: one.size)
        missing = [one for one in ordered if one.digest not in known]
        if (missing or ledger.fingerprints)[-1].size < ordered[-1].size:
            missing.append(ordered[-1])
        for copy in missing:
            source = next(version.ledger for version in self._versions if copy in version.ledger.fingerprints)
            yield fingerprint_facts(copy) | {key: fact for key in ("seconds", "whole") if (fact := source.fact(key))}
