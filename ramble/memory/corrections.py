"""The owner's corrections. Each is a revision that supersedes; nothing written earlier is touched."""

from collections.abc import Callable
from dataclasses import replace

from ramble.errors import RambleError
from ramble.memory import lookup
from ramble.memory.draft import Draft, now
from ramble.memory.events import Change, Event, Item, Span, Status
from ramble.memory.items import Items
from ramble.memory.ledger import OWNER, ROUTES, Action, Ledger, Line, LineRoute, Revision, new_note
from ramble.memory.store import Memory

LESSONS = 500  # The latest so many corrections teach the routers.
STALE_DAYS = 14
Does = Callable[[Ledger, Line, Items], tuple[Event, ...]]
_NOT_UNDONE = (Action.HEARD, Action.UNDO, Action.CLOSE, Action.SYNC, Action.EDITS, Action.MIGRATE)


def fix(
    memory: Memory, utterance_id: str, route: LineRoute, *, confirm: bool = False, does: Does | None = None
) -> Ledger:
    """Gives an utterance exactly this route: it no longer closes or repeats an item, unless `confirm` says it does.

    `does` gives what else it is to do to items. Without that, an utterance sent to state opens one item, whole.
    """
    with memory.writing() as draft:
        ledger, old = lookup.utterance(memory, utterance_id)
        if old.route not in ROUTES:
            raise RambleError(f"{old.id} is {old.route}, so it has no route to correct.")
        if not old.text and route != LineRoute.DISCARD:
            raise RambleError(f"The words of {old.id} were not kept. Give them to `ramble add` instead.")
        doubtful = old.doubtful and route == LineRoute.DISCARD
        line = replace(old, route=route, by=OWNER, confidence=None, doubtful=doubtful)
        if confirm:
            return draft.revise(ledger, Action.FIX, [line])
        events = _openings(old) if route == LineRoute.STATE else ()
        line = replace(line, events=does(ledger, old, draft.items) if does else events)
        others = [event for item_id in line.opens for event in _onto_the_list(draft, item_id, memory.ceiling)]
        return draft.revise(ledger, Action.FIX, [line], others)


def done(memory: Memory, wanted: str) -> Ledger:
    with memory.writing() as draft:
        return _note(draft, Action.DONE, Event(Change.CLOSED, _open_item(draft, wanted).id))


def pin(memory: Memory, wanted: str, pinned: bool) -> Item:
    with memory.writing() as draft:
        item = _open_item(draft, wanted)
        if item.since and item.pinned != pinned:
            _note(draft, Action.PIN, Event(Change.PINNED if pinned else Change.UNPINNED, item.id))
        return item


def keep(memory: Memory, wanted: str) -> None:
    """Counts an item as mentioned today, which brings back one that rests."""
    with memory.writing() as draft:
        item = _open_item(draft, wanted)
        if item.status is Status.RESTING or (item.last_mentioned and item.last_mentioned < now()):
            _note(draft, Action.KEEP, Event(Change.MENTIONED, item.id))


def undo(memory: Memory, recording: str | None = None) -> Ledger:
    """Takes back the last filing or correction that still stands: this machine's, or that of one recording."""
    with memory.writing() as draft:
        ledger, revision = _last_of(lookup.recording(memory, recording)) if recording else _last_made(memory)
        if revision.action == Action.FORGET:
            raise RambleError("The last change was `forget`, which cannot be undone. `undo RECORDING` goes past it.")
        before, lines = ledger.before(revision), []
        for line in revision.lines:
            standing, earlier = ledger.lines[line.id], before.get(line.id)
            if standing.route == LineRoute.FORGOTTEN:
                lines += [replace(standing, events=())] if standing.closes and not earlier else []
            elif earlier and earlier.route != LineRoute.HELD:
                lines.append(earlier.opened_afresh())
            elif line.route not in (LineRoute.PRIVATE, LineRoute.HELD):
                lines.append(line.withdrawn())
        return draft.revise(ledger, Action.UNDO, lines, facts={"undoes": revision.id})


def lessons(memory: Memory) -> list[Line]:
    """The utterances whose route the owner chose, oldest first."""
    ledgers = [memory.ledger(summary.path) for summary in memory.index.corrected(LESSONS)]
    return [line for ledger in ledgers for line in ledger.utterances if line.by == OWNER and line.text][-LESSONS:]


def awaiting_a_ruling(items: Items, most_resting: int) -> list[Item]:
    """The items that last went to rest; then the live ones that have long gone unmentioned, longest first."""
    quiet = [
        item
        for item in items.live
        if item.last_mentioned and (now() - item.last_mentioned).days >= STALE_DAYS
        if not (item.pinned or item.is_due_after(now().date()))
    ]
    return [*items.resting(most_resting), *sorted(quiet, key=lambda item: (item.last_mentioned, item.age))]


def _openings(line: Line) -> tuple[Event, ...]:
    """Those that it has, or else one of all its words."""
    own = tuple(event for event in line.events if event.change is Change.OPENED)
    return own or (Event(Change.OPENED, line.id, (Span(line.id),)),)


def _onto_the_list(draft: Draft, item_id: str, ceiling: int) -> list[Event]:
    """On a full list it counts as mentioned today, or the next filing would send it to rest."""
    item = draft.items.get(item_id)
    if item.status is Status.LIVE:
        return []
    # A line that opens the item again is enough to put back one that an earlier `fix` withdrew.
    closed = item.ending and (item.spans or item.ending.change is not Change.WITHDRAWN)
    events = [Event(Change.REOPENED, item_id)] if closed else []
    if item.status is not Status.UNKNOWN or len(draft.items.live) >= ceiling:
        events.append(Event(Change.MENTIONED, item_id, at=now()))
    return events


def _open_item(draft: Draft, wanted: str) -> Item:
    return lookup.item(draft.items.live, wanted, draft.items.resting)


def _note(draft: Draft, action: Action, event: Event) -> Ledger:
    return draft.revise(new_note(action), action, events=[event])


def _last_made(memory: Memory) -> tuple[Ledger, Revision]:
    if not (step := memory.index.last_made(memory.git.machine, but=_NOT_UNDONE)):
        raise RambleError("There is nothing to undo. For what another machine filed, name the recording.")
    ledger = memory.ledger(step.path)
    return ledger, next(revision for revision in ledger.revisions if revision.id == step.id)


def _last_of(ledger: Ledger) -> tuple[Ledger, Revision]:
    for revision in reversed(ledger.revisions):
        if revision.action not in (*_NOT_UNDONE, Action.FORGET) and revision.id not in ledger.undone_ids:
            return ledger, revision
    raise RambleError("There is nothing to undo.")
