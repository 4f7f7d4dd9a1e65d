"""Reading what format 1 stored, in which an item's history lay in its utterance's fields and in rows of changes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from ramble.memory.events import Change, Event, Span
from ramble.memory.ledger import Action, Line, LineRoute, Revision


class OldChange(NamedTuple):
    kind: str
    item: str
    mentioned: datetime | None
    text: str


def counter(at: datetime) -> int:
    """Format 1 was ordered by the clock. Its revisions keep that order, and come before all that have a counter."""
    return min(int(at.timestamp() * 1000) - 10**13, -1)


def with_events(
    revision: Revision, fields: Sequence[Mapping[str, str]], changes: Sequence[OldChange], before: Mapping[str, Line]
) -> Revision:
    """`fields` are those of each line, and `before` the lines as they stood."""
    unclaimed = {(change.kind, change.item): change for change in changes}
    lines = []
    for line, its in zip(revision.lines, fields, strict=True):
        events = []
        for event in _events_of(line, its):
            if change := unclaimed.pop((event.change, event.item), None):
                event = replace(event, n=revision.n, text=change.text if event.change is Change.CLOSED else "")
            events.append(event)
        # An event without a row of its own changed nothing at the time, so the journal did not tell of it.
        lines.append(replace(line, events=(*events,)).in_place_of(before.get(line.id), revision.action, revision.n - 1))
    others = (_event(change, revision) for change in unclaimed.values())
    return replace(revision, lines=(*lines,), events=tuple(filter(None, others)))


def _events_of(line: Line, fields: Mapping[str, str]) -> list[Event]:
    events = [Event(Change.CLOSED, fields["closes"])] if "closes" in fields else []
    if "repeats" in fields:
        events.append(Event(Change.MENTIONED, fields["repeats"], (Span(line.id),)))
    elif line.route == LineRoute.STATE:
        spoken = [*filter(None, [fields.get("leans")]), line.id]
        events.append(Event(Change.OPENED, line.id, tuple(map(Span, spoken))))
    return events


def _event(change: OldChange, revision: Revision) -> Event | None:
    """The other rows only repeated what the lines say."""
    if change.kind in (Change.CLOSED, Change.PRUNED, Change.REOPENED, Change.PINNED, Change.UNPINNED):
        return Event(Change(change.kind), change.item, text=change.text, n=revision.n)
    if change.kind == Change.MENTIONED and change.mentioned:
        return Event(Change.MENTIONED, change.item, at=change.mentioned, n=revision.n)
    if change.kind == "removed" and revision.action == Action.SYNC:
        return Event(Change.WITHDRAWN, change.item, n=revision.n)
    return None
