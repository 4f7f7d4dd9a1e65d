"""The items after a merge. Their events unite by themselves; these are the few cases in which two sides disagree."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from ramble.memory.events import Change, Event, Item, Status
from ramble.memory.items import Items
from ramble.memory.ledger import Ledger, Line, Revision
from ramble.memory.state import StateFile, handwritten_id


def carried_over(old: Item, new: Item) -> Iterator[Event]:
    """What has to be said of `new` for it to be all that `old` was, in a transcript that has been dropped."""
    if not new.is_open:
        return
    if old.reworded and not new.reworded and not new.partly_forgotten:
        yield Event(Change.REWORDED, new.id, text=old.text)
    if old.due and old.due != new.due and not (new.moved or old.partly_forgotten):
        yield Event(Change.DATED, new.id, due=old.due)
    if old.pinned and not new.pinned:
        yield Event(Change.PINNED, new.id)
    if old.mentioned and new.last_mentioned and old.mentioned > new.last_mentioned:
        yield Event(Change.MENTIONED, new.id, at=old.mentioned)
    if old.status is Status.CLOSED:
        yield Event(Change.CLOSED, new.id)


def not_for_good(news: Iterable[Revision], other_side: Items) -> Iterator[Event]:
    """The ceiling of a machine that still had format 1 must not close what the other has live."""
    pruned = {event.item for revision in news for event in revision.events if event.change is Change.PRUNED}
    return (Event(Change.REOPENED, one) for one in sorted(pruned) if other_side.get(one).status is Status.LIVE)


def ended_in_format_1(base: StateFile, side: StateFile, merged: Items) -> Iterator[Event]:
    """Format 1 kept no record of handwritten tasks, so only its files tell that one side has finished with one."""
    for row in base.tasks.values() if not base.stamp else ():
        if row.handwritten and not row.ticked and row.id not in side.unticked and merged.get(row.id).is_open:
            yield Event(Change.CLOSED if row.id in side.tasks else Change.WITHDRAWN, row.id)


def rewordings(base: StateFile, sides: Sequence[Items], merged: Items) -> Iterator[tuple[Item, Event]]:
    """The items that one side reworded while the other closed or reworded them. A wording that lost becomes a task."""
    for item_id, (was, _) in base.unticked.items():
        item, versions = merged.get(item_id), [side.get(item_id) for side in sides]
        reworded = [one for one in versions if one.reworded and one.text != was and not item.partly_forgotten]
        if item.status is Status.CLOSED and any(one.is_open for one in reworded):
            yield item, Event(Change.CLOSED, item_id)  # Again, so that the journal has the new words.
        elif item.is_open and reworded[1:]:
            for lost in (one.text for one in reworded if one.text != item.text):
                yield item, Event(Change.OPENED, handwritten_id(lost), text=lost)


def said_on_both(filed: Sequence[Sequence[Ledger]], merged: Items) -> Iterator[tuple[Ledger, list[Line]]]:
    """Where each side has filed an item in the same words, the later's line becomes a mention of the earlier."""
    ours, theirs = (
        {item.text.casefold(): item for one in ledgers for item in _opened(one, merged) if not item.owners}
        for ledgers in filed
    )
    pairs = (sorted((ours[words], theirs[words]), key=lambda one: one.age) for words in ours.keys() & theirs.keys())
    earlier = {second.id: first.id for first, second in pairs if first.id != second.id}
    for ledger in {one.path: one for ledgers in filed for one in ledgers}.values():
        if lines := [_repeating(line, earlier) for line in ledger.utterances if earlier.keys() & line.opens]:
            yield ledger, lines


def _opened(ledger: Ledger, items: Items) -> list[Item]:
    opened = (items.get(item_id) for line in ledger.utterances for item_id in line.opens)
    return [item for item in opened if item.status is Status.LIVE and not (item.mentioned or item.due)]


def _repeating(line: Line, earlier: Mapping[str, str]) -> Line:
    events = [
        Event(Change.MENTIONED, earlier[event.item], event.spans[-1:]) if event.item in earlier else event
        for event in line.events
    ]
    return replace(line, events=(*events,))
