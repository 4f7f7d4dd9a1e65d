"""The owner's corrections. Each is a revision that supersedes; nothing written earlier is touched."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import timedelta

from ramble.errors import RambleError
from ramble.memory import doings, lookup
from ramble.memory.draft import Draft, now
from ramble.memory.events import Change, Event, Item, Span, Status
from ramble.memory.index import Step
from ramble.memory.items import Items
from ramble.memory.ledger import OWNER, ROUTES, Action, Ledger, Line, LineRoute, Revision, Suggested, new_note
from ramble.memory.store import Memory

LESSONS = 500  # The latest so many corrections teach the routers.
RUN_GAP = timedelta(minutes=15)  # Corrections less far apart, with nothing else between them, are one run.
Does = Callable[[Ledger, Line, Items], tuple[Event, ...]]
_NOT_UNDONE = (Action.HEARD, Action.LEAVE, Action.UNDO, Action.CLOSE, Action.SYNC, Action.EDITS, Action.MIGRATE)
_IN_NOTES = (Action.DONE, Action.PIN, Action.KEEP)


def fix(memory: Memory, wanted: str | Sequence[str], route: LineRoute, does: Does | None = None) -> list[Ledger]:
    """Gives utterances exactly this route: they no longer close, move or repeat an item.

    `does` gives what each is to do to items instead. Without that, an utterance sent to state opens one item, whole.
    """

    def routed(ledger: Ledger, old: Line, items: Items) -> Line:
        events = _openings(old) if route == LineRoute.STATE else ()
        return replace(old, route=route, events=does(ledger, old, items) if does else events)

    return rule(memory, wanted, routed, brings_back=True)


def rule(
    memory: Memory,
    wanted: str | Sequence[str],
    ruling: Callable[[Ledger, Line, Items], Line],
    *,
    brings_back: bool = False,
) -> list[Ledger]:
    """Makes what `ruling` returns the owner's word on each utterance: on all of them, or if one fails, on none.

    With `brings_back`, an item that a line had opened before is put on the list again, even if it was closed.
    """
    with memory.writing() as draft:
        command = _Command(memory, draft)
        for name in [wanted] if isinstance(wanted, str) else wanted:
            ledger, old = lookup.utterance(memory, name)
            if old.route not in ROUTES:
                raise RambleError(f"{old.id} is {old.route}, so it has no route to correct.")
            line = ruling(ledger, old, draft.items)
            if not old.text and line.route != LineRoute.DISCARD:
                raise RambleError(f"The words of {old.id} were not kept. Give them to `ramble add` instead.")
            opened = [item_id for item_id in line.opens if brings_back or item_id not in old.opens]
            command.correct(
                ledger, line, [one for item in opened for one in _onto_the_list(draft, item, memory.ceiling)]
            )
        return command.finish()


def without(line: Line, item_id: str | None) -> Line:
    """The line, no longer closing or moving that item, or with None, opening any. All else that it does stays."""
    going = (Change.CLOSED, Change.MOVED) if item_id else (Change.OPENED,)
    events = tuple(one for one in line.events if not (one.change in going and item_id in (None, one.item)))
    about_a_task = any(one.change is not Change.CLOSED for one in events)
    return replace(line, route=LineRoute.STATE if about_a_task else LineRoute.JOURNAL, events=events)


def revert(memory: Memory, *wanted: str) -> list[Ledger]:
    """Takes back the last thing that ramble did to each item on its own, and nothing else that the sentence did."""
    with memory.writing() as draft:
        command, noted = _Command(memory, draft), []
        for item_id in dict.fromkeys(lookup.item_id(memory, name) for name in wanted):
            if not (doing := doings.last_to(memory, draft.items, item_id)):
                raise RambleError(
                    f"{item_id} is {draft.items.get(item_id).status}, and not by ramble's own doing, so nothing "
                    "changed. `ramble undo` takes back what you did."
                )
            change, line = doing.event.change, doing.line
            events = [Event(Change.REOPENED, item_id)] if change is Change.CLOSED else []
            if change is Change.RESTED or (events and len(draft.items.live) >= memory.ceiling):
                events.append(Event(Change.MENTIONED, item_id, at=now()))
            if line and line.route in ROUTES and change is not Change.RESTED:
                # It now reads like a suggestion that was answered with no, and teaches the router as one does.
                asked = Suggested("close" if change is Change.CLOSED else "move", item_id)
                command.correct(doing.ledger, replace(without(command.latest(line), item_id), suggests=asked), events)
            else:
                noted += events
        return command.finish() + ([command.note(Action.KEEP, noted)] if noted else [])


def done(memory: Memory, *wanted: str, dropped: bool = False) -> Ledger:
    """Closes an item for each argument if every one is an id, and otherwise the one item that has all these words."""
    with memory.writing() as draft:
        found = lookup.items(draft.items.live, wanted, draft.items.resting)
        return _Command(memory, draft).note(
            Action.DONE, [Event(Change.CLOSED, item.id, dropped=dropped) for item in found]
        )


def pin(memory: Memory, wanted: str, pinned: bool) -> Item:
    with memory.writing() as draft:
        item = _open_item(draft, wanted)
        if item.since and item.pinned != pinned:
            _Command(memory, draft).note(Action.PIN, [Event(Change.PINNED if pinned else Change.UNPINNED, item.id)])
        return item


def keep(memory: Memory, wanted: str) -> None:
    """Counts an item as mentioned today, which brings back one that rests."""
    with memory.writing() as draft:
        item = _open_item(draft, wanted)
        if item.status is Status.RESTING or (item.last_mentioned and item.last_mentioned < now()):
            _Command(memory, draft).note(Action.KEEP, [Event(Change.MENTIONED, item.id)])


def undo(memory: Memory, recording: str | None = None) -> list[Ledger]:
    """Takes back the last filing or correction that still stands: this machine's, or that of one recording.

    A command that corrected several recordings is taken back whole, unless one of them is named.
    """
    with memory.writing() as draft:
        steps = [_last_of(lookup.recording(memory, recording))] if recording else _last_made(memory)
        return [_undo(draft, ledger, revision) for ledger, revision in steps]


def _undo(draft: Draft, ledger: Ledger, revision: Revision) -> Ledger:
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
    facts = {"undoes": revision.id}
    if revision.redates:  # The owner has now chosen the earlier time, so no file's name corrects it again.
        facts["recorded_at"] = ledger.time_in(ledger.revisions[ledger.revisions.index(revision) - 1]).isoformat()
    return draft.revise(ledger, Action.UNDO, lines, facts=facts)


def lessons(memory: Memory) -> list[Line]:
    """The utterances whose route the owner chose, oldest first."""
    ledgers = [memory.ledger(summary.path) for summary in memory.index.corrected(LESSONS)]
    return [line for ledger in ledgers for line in ledger.utterances if line.by == OWNER and line.text][-LESSONS:]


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


class _Command:
    """The corrections of one command: a revision for each transcript, marked with the run that it continues."""

    def __init__(self, memory: Memory, draft: Draft) -> None:
        self._memory, self._draft = memory, draft
        self._ledgers: dict[str, Ledger] = {}  # By path, like the next two.
        self._lines: dict[str, dict[str, Line]] = {}
        self._events: dict[str, list[Event]] = {}
        self._first: int | None = None  # The counter of its first revision.

    def correct(self, ledger: Ledger, line: Line, events: Iterable[Event]) -> None:
        line = replace(line, by=OWNER, confidence=None, doubtful=line.doubtful and line.route == LineRoute.DISCARD)
        self._ledgers[ledger.path] = ledger
        self._lines.setdefault(ledger.path, {})[line.id] = line
        self._events.setdefault(ledger.path, []).extend(events)

    def latest(self, line: Line) -> Line:
        return next((lines[line.id] for lines in self._lines.values() if line.id in lines), line)

    def finish(self) -> list[Ledger]:
        revised = []
        for path, ledger in self._ledgers.items():
            lines = [self._lines[path][line_id] for line_id in ledger.lines if line_id in self._lines[path]]
            revised.append(self._revise(ledger, Action.FIX, lines, list(dict.fromkeys(self._events[path]))))
        return revised

    def note(self, action: Action, events: Sequence[Event]) -> Ledger:
        """For what belongs to no recording. A run of these shares one transcript."""
        step = self._memory.index.last_made(self._memory.git.machine, but=set(Action) - set(_IN_NOTES))
        ledger = self._memory.ledger(step.path) if step and step.action in _IN_NOTES else None
        if not (ledger and self._is_in_a_run(ledger)):
            return self._revise(new_note(action), action, [], events)
        return self._revise(ledger, action, [], [replace(event, at=now()) for event in events])

    def _revise(self, ledger: Ledger, action: Action, lines: Sequence[Line], events: Sequence[Event]) -> Ledger:
        facts = {} if self._first is None else {"with": str(self._first)}
        if self._is_in_a_run(ledger) and ledger.revisions[-1].action != Action.UNDO:
            run = ledger.revisions[-1].run
            earlier = (_about(one.lines, one.events) for one in ledger.revisions if one.run == run)
            # An entry names each thing once, so a change of mind starts another.
            about = _about([*lines, *(ledger.lines[line.id] for line in lines)], events)
            facts |= {"run": run} if all(about.isdisjoint(ids) for ids in earlier) else {}
        revised = self._draft.revise(ledger, action, lines, events, facts=facts)
        self._first = self._first or revised.revisions[-1].n
        return revised

    def _is_in_a_run(self, ledger: Ledger) -> bool:
        """Whether this machine corrected it a moment ago, and has only made corrections since."""
        if not ledger.revisions:
            return False
        last = ledger.revisions[-1]
        if last.at.date() != now().date() or abs(now() - last.at) > RUN_GAP:
            return False
        return all(
            step.action in (*_IN_NOTES, Action.FIX, Action.UNDO) and step.machine == self._memory.git.machine
            for step in self._memory.index.steps_after(last.n - 1)
        )


def _about(lines: Sequence[Line], events: Sequence[Event]) -> set[str]:
    return {one for line in lines for one in (line.id, *line.items)} | {event.item for event in events}


def _last_made(memory: Memory) -> list[tuple[Ledger, Revision]]:
    """The revisions of this machine's last command that stands, the last first."""

    def read(step: Step) -> tuple[Ledger, Revision]:
        ledger = memory.ledger(step.path)
        return ledger, next(revision for revision in ledger.revisions if revision.id == step.id)

    if not (last := memory.index.last_made(memory.git.machine, but=_NOT_UNDONE)):
        raise RambleError("There is nothing to undo. For what another machine filed, name the recording.")
    first = read(last)[1].facts.get("with", "")
    others = memory.index.steps_after(int(first) - 1) if first.isdecimal() else []
    others = [step for step in others if step.n < last.n and step.machine == last.machine and not step.undone]
    return [read(step) for step in (last, *others)]


def _last_of(ledger: Ledger) -> tuple[Ledger, Revision]:
    for revision in reversed(ledger.revisions):
        if revision.action not in (*_NOT_UNDONE, Action.FORGET) and revision.id not in ledger.undone_ids:
            return ledger, revision
    raise RambleError("There is nothing to undo.")
