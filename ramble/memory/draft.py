"""Revisions in the making, and what they do to the items. Nothing here touches a file."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from ramble.memory.events import Change, Event, Item, Status
from ramble.memory.fields import make_id
from ramble.memory.items import Items
from ramble.memory.ledger import Action, Gathered, Ledger, Line, LineRoute, Revision


def now() -> datetime:
    return datetime.now().astimezone().replace(microsecond=0)


class Draft:
    def __init__(self, items: Items, ceiling: int, keep_discards: bool, machine: str) -> None:
        self.items = items
        self.ledgers: dict[str, Ledger] = {}  # By path. Their pending revisions are the ones made here.
        self.with_notes: set[str] = set()  # The items under which the owner has written something.
        self.pending_items: set[str] = set()  # Those of revisions that a crash kept from state.md.
        self._ceiling, self._keep_discards, self._machine = ceiling, keep_discards, machine

    def revise(
        self,
        ledger: Ledger,
        action: Action,
        lines: Sequence[Line] = (),
        events: Iterable[Event] = (),
        *,
        facts: Mapping[str, str] | None = None,
        warnings: Sequence[str] = (),
        topics: Sequence[Gathered] = (),
        rest: bool = False,
    ) -> Ledger:
        """Adds a revision of these lines, with their events, and these others. `rest` then applies the ceiling."""
        if facts and "recorded_at" in facts:
            ledger = self.revise(ledger, Action.LEAVE, facts={"to": facts["recorded_at"]})
        n, at = max(self.items.clock, 0) + 1, datetime.now().astimezone()
        lines = [self._as_stored(line).in_place_of(ledger.lines.get(line.id), action, n) for line in lines]
        # Two clones that file a recording alike give it the same entry.
        seed = (ledger.id, action, *((line.id, str(line.route)) for line in lines), at if ledger.revisions else "")
        revision = Revision(
            make_id(*seed),
            action,
            at,
            n,
            self._machine,
            (*lines,),
            (),
            {**(facts or {})},
            (*warnings,),
            topics=(*topics,),
        )

        def add(some: Iterable[Event]) -> Ledger:
            nonlocal revision
            revision = replace(revision, events=(*revision.events, *(replace(event, n=n) for event in some)))
            revised = replace(ledger, revisions=(*ledger.revisions, revision))
            self.items.lay(ledger.path, revised)
            return revised

        before = [self.items.get(item_id) for item_id in ledger.events]
        add(events)
        add(self._side_effects(before, revision))
        if rest:
            add(self.over_the_ceiling())
        revision = revision.with_words(self.items.credited)
        self.ledgers[ledger.path] = add([])
        return self.ledgers[ledger.path]

    def over_the_ceiling(self) -> list[Event]:
        """The rests that make the list fit: of the items that may go, those longest unmentioned."""
        live, today = self.items.live, now().date()
        loose = [item for item in live if not (item.owners or item.id in self.with_notes or item.is_due_after(today))]
        loose.sort(key=lambda item: (item.last_mentioned, item.age))
        # A list full of its owner's own tasks must still show what was just said.
        room = max(self._ceiling - (len(live) - len(loose)), self._ceiling // 4, 1)
        return [Event(Change.RESTED, item.id, at=item.last_mentioned) for item in loose[:-room]]

    def _as_stored(self, line: Line) -> Line:
        wordless = line.route == LineRoute.HELD or (line.route == LineRoute.DISCARD and not self._keep_discards)
        return replace(line, text="", heard=None) if wordless else line

    def _side_effects(self, before: Sequence[Item], revision: Revision) -> Iterable[Event]:
        """A correction closes or reopens an item by taking back an earlier event. The journal must still tell of it."""
        told = {event.item for event in revision.own_events if event.change in (Change.CLOSED, Change.REOPENED)}
        undoing = revision.action == Action.UNDO
        for old in before:
            new = self.items.get(old.id)
            woken = undoing and old.status is Status.RESTING and new.status is Status.LIVE
            if old.id in told:
                continue
            if woken or (old.status is Status.CLOSED and new.is_open):
                yield Event(Change.REOPENED, old.id)
            elif undoing and old.is_open and new.status is Status.CLOSED:
                yield Event(Change.CLOSED, old.id)
