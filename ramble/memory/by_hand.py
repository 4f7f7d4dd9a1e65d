"""What the owner did to a saved copy of state.md, as events. Nothing here touches a file."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from ramble.memory import listing
from ramble.memory.events import ENDINGS, Change, Event, Item, Status
from ramble.memory.fields import read_time
from ramble.memory.items import Items
from ramble.memory.ledger import BLANKED, Revision
from ramble.memory.spelling import corrects
from ramble.memory.state import COMMENT, CREDIT, Row, Shown, StateFile, group_key, handwritten_id
from ramble.text import as_written


@dataclass(frozen=True)
class Origin:
    """The version that a saved copy came from."""

    unticked: dict[str, Shown]
    ticked: frozenset[str] = frozenset()
    last_ending: float = float("inf")
    save: str | None = None  # The revision that recorded it, if it is an earlier save of the same copy.


def last_saved(saved: StateFile, stamped: Origin, saves: Iterable[Revision], items: Items) -> Origin:
    """An editor that does not reload keeps the old stamp, so its second save has to be compared with its first.

    `saves` recorded the copies with that stamp, oldest first. Other editors made some, so one counts only if this
    copy still has some of its work.
    """
    origins, found = {stamped.save: stamped}, stamped
    for save in saves:
        if before := origins.get(save.facts.get("after")):
            origins[save.id] = after = _after(before, save, items)
            found = after if _carries_on(saved, stamped, after) else found
    return found


def _after(origin: Origin, save: Revision, items: Items) -> Origin:
    unticked, ticked = dict(origin.unticked), set(origin.ticked)
    for event in save.events:
        was = unticked.get(event.item) or Shown(items.words(event.item), items.get(event.item).due)
        if event.change in ENDINGS:
            unticked.pop(event.item, None)
            ticked.update([event.item] if event.change is Change.CLOSED else [])
        elif event.change in (Change.OPENED, Change.REOPENED, Change.REWORDED, Change.DATED):
            unticked[event.item] = Shown(event.text or was.text, event.due if event.change is Change.DATED else was.due)
            ticked.discard(event.item)
    return Origin(unticked, frozenset(ticked), max(origin.last_ending, save.n), save.id)


def _carries_on(saved: StateFile, stamped: Origin, save: Origin) -> bool:
    """The same tick may be made on two devices, so it is proof enough only for a save that had no words to lose."""
    written = {one.text for one in stamped.unticked.values()}
    typed = {one.text for one in save.unticked.values()} - written
    mine = {row.text for row in saved.tasks.values() if row.id not in stamped.ticked} - written
    if typed:
        return bool(typed & mine) or any(corrects(old, new, signs=2) for old in typed for new in mine)
    return not saved.unticked.keys() >= save.ticked - stamped.ticked


def changes(saved: StateFile, origin: Origin | None, items: Items, now: datetime) -> Iterator[Event]:
    """Without its origin, a copy shows only what is in it: nothing is closed for being absent."""
    for row in saved.tasks.values():
        item = items.get(row.id)
        if row.ticked:
            yield from _ticked(row, item, origin)
        else:
            yield from _unticked(row, item, origin, now)
            yield from _redated(row, item, origin)
            yield from _from_comment(row, item)
    for item_id in origin.unticked if origin else ():
        if item_id not in saved.tasks and (item := items.get(item_id)).is_open:
            # A handwritten task is known by its words, so one that has gone may only have been reworded.
            yield Event(Change.CLOSED if item.since else Change.WITHDRAWN, item_id)


def other_wordings(saved: StateFile, origin: Origin | None, items: Items) -> Iterator[Event]:
    """Where a conflict copy rewords what was reworded here too, the wording that it replaces becomes a task."""
    for item_id, (was, _) in origin.unticked.items() if origin else ():
        item, row = items.get(item_id), saved.tasks.get(item_id)
        if row and item.is_open and item.reworded and len({was, row.text, item.text}) == 3:
            yield Event(Change.OPENED, handwritten_id(item.text), text=item.text)


def with_lost_ids(text: str, items: Items) -> str:
    """Some editors drop comments, and a file may be cut off in mid-row. Such a row is still the item that it was."""
    file = StateFile(text)
    absent = {item.text: item.id for item in items.live if item.since and item.id not in file.tasks}
    sources = {}
    for row in file.rows if absent else ():
        source, words = file.source(row), row.text.partition(" <!")[0].removesuffix(" <")
        cut_off = not file.stamp and not source.endswith(("\n", "\r"))
        if row.ticked and (file.stamp or COMMENT.search(text)):
            continue  # It is a task of the owner's, done long ago, that has the same words.
        if row.handwritten and (said := CREDIT.sub("", row.text)) in absent:
            sources[row.start] = listing.with_id(source, absent.pop(said))
        elif row.handwritten and cut_off and any(whole.startswith(words.partition(" *")[0]) for whole in absent):
            sources[row.start] = ""
    return listing.replace_rows(file, sources)


def without_forgotten_headings(text: str, items: Items, latest: Callable[[], StateFile]) -> str:
    """A heading over nothing but forgotten rows was forgotten with them, if ramble's latest version lacks it."""
    file = StateFile(text)
    gone = {row.id for row in file.rows if (one := items.get(row.id)).partly_forgotten and not one.is_open}
    groups = {row.group for row in file.rows if row.id in gone} - {row.group for row in file.rows if row.id not in gone}
    lines = list(file.lines)
    for heading in file.headings:
        if heading.text in groups and all(heading.text != other.text for other in latest().headings):
            lines[heading.start] = re.sub(as_written(heading.text), BLANKED, lines[heading.start])
    return file.bom + "".join(lines)


def _ticked(row: Row, item: Item, origin: Origin | None) -> Iterator[Event]:
    was_ticked = origin is not None and row.id in origin.ticked
    if item.is_open and not was_ticked:
        yield from _reworded(row, item, origin)
        yield Event(Change.CLOSED, row.id)
    elif item.status is Status.CLOSED and item.text:
        yield from _reworded(row, item, origin)
    elif item.status is Status.CLOSED and row.handwritten:  # Format 1 recorded that it was closed, and no more.
        yield Event(Change.OPENED, row.id, text=row.text)


def _unticked(row: Row, item: Item, origin: Origin | None, now: datetime) -> Iterator[Event]:
    if item.status is Status.UNKNOWN:
        if row.handwritten or "since" in row.fields:
            yield Event(Change.OPENED, row.id, text=row.text, at=_time(row, "since"))
        return
    if item.status is Status.WITHDRAWN and item.partly_forgotten:
        return
    if not item.is_open and _was_put_back(row, item, origin):
        if item.status is Status.WITHDRAWN or not item.text:
            yield Event(Change.OPENED, row.id, text=row.text, at=_time(row, "since"))
        if not row.handwritten or (item.ending and item.ending.change is not Change.WITHDRAWN):
            yield Event(Change.REOPENED, row.id)
    if item.text or (origin and row.id in origin.unticked):
        yield from _reworded(row, item, origin)
    if item.status is Status.RESTING and (row.has_notes or _was_put_back(row, item, origin)):
        yield Event(Change.MENTIONED, row.id, at=now)


def _was_put_back(row: Row, item: Item, origin: Origin | None) -> bool:
    """Whether the owner typed, pasted or unticked the row, rather than saving a copy from before it left."""
    if origin is None:
        return row.handwritten
    ended = (item.ending.n or 0) if item.ending else 0
    return row.id not in origin.unticked and ended <= origin.last_ending


def _reworded(row: Row, item: Item, origin: Origin | None) -> Iterator[Event]:
    was = origin.unticked[row.id].text if origin and row.id in origin.unticked else None
    if row.text in (item.text, was) or (was is None and row.text in item.wordings):
        return
    if item.partly_forgotten and was != item.text:  # An older copy may hold the words that were forgotten.
        return
    yield Event(Change.REWORDED, row.id, text=row.text)
    if item.status is Status.CLOSED and (row.ticked or not _was_put_back(row, item, origin)):
        yield Event(Change.CLOSED, row.id)  # Again, so that the journal has the new words when the row is swept away.


def _redated(row: Row, item: Item, origin: Origin | None) -> Iterator[Event]:
    if row.due == item.due or (item.status is Status.UNKNOWN and not (row.handwritten or "since" in row.fields)):
        return
    if origin and row.id in origin.unticked:
        was = origin.unticked[row.id]
        changed = row.due != was.due and (was.text == item.text or not item.partly_forgotten)
    else:  # A copy of unknown age may only be from before the item was moved.
        changed = row.due is not None and row.text not in item.wordings and not item.partly_forgotten
    if changed:
        yield Event(Change.DATED, row.id, due=row.due)


def regrouped(file: StateFile, items: Items) -> Iterator[tuple[Event, bool]]:
    """An item belongs to the heading that it stands under. With each event, whether the owner must have moved it."""
    anchored = file.group_at(file.anchor or 0)
    for row in file.tasks.values():
        item = items.get(row.id)
        if not row.ticked and item.is_open and row.group != item.group:
            moved = group_key(row.group) != group_key(item.group or anchored)
            yield Event(Change.GROUPED, row.id, text=row.group or "", n=items.clock + 1), moved


def _from_comment(row: Row, item: Item) -> Iterator[Event]:
    """Format 1 kept these in the comment."""
    if "pinned" in row.fields and not item.pinned:
        yield Event(Change.PINNED, row.id)
    mentioned = _time(row, "mentioned")
    if mentioned and not (item.last_mentioned and item.last_mentioned >= mentioned):
        yield Event(Change.MENTIONED, row.id, at=mentioned)


def _time(row: Row, key: str) -> datetime | None:
    with suppress(KeyError, ValueError):
        return read_time(row.fields[key])
    return None
