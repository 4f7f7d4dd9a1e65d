"""What ramble did to items on its own and still stands: closing or moving them by what it heard, or resting them."""

from dataclasses import dataclass
from datetime import datetime

from ramble.memory.events import Change, Event, Item, Status, fold
from ramble.memory.items import Items
from ramble.memory.ledger import Action, Ledger, Line, Revision
from ramble.memory.store import Memory

MOST_READ = 500  # Revisions, so that importing years of memos does not slow the next brief.
_LEFT_BY = {Status.CLOSED: Change.CLOSED, Status.RESTING: Change.RESTED, Status.LIVE: Change.MOVED}


@dataclass(frozen=True)
class Doing:
    event: Event
    item: Item  # As it was before.
    ledger: Ledger
    line: Line | None  # The sentence that caused it. For a rest, that is the one whose task took the room.
    at: datetime  # When ramble did it.

    @property
    def did(self) -> str:
        return "dropped" if self.event.dropped else str(self.event.change)

    @property
    def key(self) -> str:
        return f"{self.item.id} {self.event.n}"

    @property
    def command(self) -> str:
        return f"ramble revert {self.item.id}"


def since(memory: Memory, items: Items, time: datetime) -> list[Doing]:
    """The last for each item. Closes and moves come before rests, and the newest first."""
    ids: set[str] = set()
    steps = memory.index.steps_after(items.clock - MOST_READ)
    for path in {step.path for step in steps if step.at >= time.timestamp()}:
        for item_id, events in memory.ledger(path).events.items():
            ids.update(item_id for event in events if event.change in _LEFT_BY.values())
    found = [one for item_id in ids if (one := last_to(memory, items, item_id)) and one.at >= time]
    return sorted(found, key=lambda one: (one.event.change is Change.RESTED, -(one.event.n or 0), one.event.place))


def last_to(memory: Memory, items: Items, item_id: str) -> Doing | None:
    """None if the item is as its owner left it."""
    item = items.get(item_id)
    ledgers = filter(None, map(memory.index.ledger, memory.index.paths_of_item(item_id)))
    events = [(event, ledger) for ledger in ledgers for event in ledger.events.get(item_id, ())]
    fitting = [pair for pair in events if pair[0].change is _LEFT_BY.get(item.status)]
    if not fitting:
        return None
    event, ledger = max(fitting, key=lambda pair: pair[0].n or 0)
    # A line that a sync took from a duplicate brings a counter that none of these revisions has.
    revision = next((one for one in ledger.revisions if one.n == event.n), ledger.revisions[0])
    if event.change is Change.RESTED:
        return Doing(event, item, ledger, _took_the_room(ledger, revision), revision.at)

    line = next((one for one in ledger.lines.values() if _does(one, event)), None)
    if not line or revision.action == Action.FIX or (item.ending and item.ending.n != event.n):
        return None
    if event.change is Change.MOVED:
        before = fold(item_id, [other for other, _ in events if other is not event])
        item = before if before.text else item
    return Doing(event, item, ledger, line, revision.at)


def _does(line: Line, event: Event) -> bool:
    return any((one.change, one.item, one.n) == (event.change, event.item, event.n) for one in line.events)


def _took_the_room(ledger: Ledger, revision: Revision) -> Line | None:
    standing = (ledger.lines[line.id] for line in reversed(revision.lines))
    return next((line for line in standing if line.opens), None)
