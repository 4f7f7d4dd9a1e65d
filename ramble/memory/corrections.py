"""The owner's corrections. Each is a revision that supersedes; nothing written earlier is touched."""

import hashlib
from dataclasses import replace
from datetime import datetime

from capture import Fingerprint
from ramble.errors import RambleError
from ramble.memory import lookup
from ramble.memory.draft import Draft, mention
from ramble.memory.ledger import OWNER, ROUTES, Action, Change, Ledger, Line, LineRoute, Revision
from ramble.memory.state import Item, State
from ramble.memory.store import Memory
from ramble.memory.transcript import path_for

LESSONS = 500  # The latest so many corrections teach the routers.
_NOT_UNDONE = (Action.HEARD, Action.UNDO, Action.CLOSE, Action.SYNC)


def new_note(source: str) -> Ledger:
    """A ledger for what the owner does without a recording, so that it is journalled, replayed and undone alike."""
    now = datetime.now().astimezone()
    digest = hashlib.sha256(f"{source} {now.isoformat()}".encode()).hexdigest()
    now = now.replace(microsecond=0)
    return Ledger(path_for(now, digest), "note", source, Fingerprint(digest, digest[:16], 0, digest[:16]), now, "clock")


def reopening(draft: Draft, ledger: Ledger, line: Line) -> list[Change]:
    """What brings back the item that a line closed."""
    closed = [c.item for r in ledger.revisions for c in r.changes if c.kind == "closed" and c.item.id == line.closes]
    return [Change("reopened", item) for item in closed[-1:] if not draft.state.get(item.id)]


def fix(memory: Memory, utterance_id: str, route: LineRoute, *, confirm: bool = False) -> Ledger:
    """Gives an utterance exactly this route: it no longer closes or repeats an item, unless `confirm` says it does."""
    with memory.writing() as draft:
        ledger, old = lookup.utterance(memory, utterance_id)
        if old.route not in ROUTES:
            raise RambleError(f"{old.id} is {old.route}, so it has no route to correct.")
        if not old.text and route != LineRoute.DISCARD:
            raise RambleError(f"The words of {old.id} were not kept. Give them to `ramble add` instead.")
        line = replace(
            old, route=route, by=OWNER, confidence=None, doubtful=old.doubtful and route == LineRoute.DISCARD
        )
        changes = []
        if not confirm:
            line = replace(line, closes=None, repeats=None)
            changes += reopening(draft, ledger, old)
            was_item = ledger.has_opened(line.id) or any(task.item.id == line.id for task in draft.state.tasks)
            if line.makes_item and was_item and not draft.state.get(line.id):
                changes.append(Change("reopened", Item(line.id, line.text, ledger.recorded_at, _now())))
            elif line.makes_item and not was_item and len(draft.state.live) >= memory.ceiling:
                # Counted as mentioned today, or the next filing would move it out again.
                changes.append(Change("opened", Item(line.id, "", ledger.recorded_at, _now())))
        return draft.revise(ledger, Action.FIX, [line], changes)


def done(memory: Memory, wanted: str) -> Ledger:
    with memory.writing() as draft:
        return draft.revise(
            new_note("done"), Action.DONE, changes=[Change("closed", lookup.item(draft.state.live, wanted))]
        )


def pin(memory: Memory, wanted: str, pinned: bool) -> Item:
    with memory.writing() as draft:
        item = lookup.item(draft.state.live, wanted)
        if item.since and item.pinned != pinned:
            draft.revise(
                new_note("pin"), Action.PIN, changes=[Change("pinned" if pinned else "unpinned", Item(item.id, ""))]
            )
        return item


def keep(memory: Memory, wanted: str) -> None:
    """Counts an item as mentioned today."""
    with memory.writing() as draft:
        if changes := mention(lookup.item(draft.state.live, wanted), _now()):
            draft.revise(new_note("keep"), Action.KEEP, changes=changes)


def undo(memory: Memory, recording: str | None = None) -> Ledger:
    """Takes back the latest filing or correction that still stands, of all or of one recording."""
    with memory.writing() as draft:
        ledger, revision = _latest(memory, recording)
        if revision.action == Action.FORGET:
            raise RambleError("The last change was `forget`, which cannot be undone. `undo RECORDING` goes past it.")
        before = {line.id: line for line in ledger.before(revision).values() if line.route != LineRoute.HELD}
        lines = [
            before.get(line.id) or replace(line, route=LineRoute.WITHDRAWN, closes=None, repeats=None)
            for line in revision.lines
            if line.route not in (LineRoute.PRIVATE, LineRoute.HELD)
            and ledger.lines[line.id].route != LineRoute.FORGOTTEN
        ]
        changes = [back for change in reversed(revision.changes) for back in _inverse(change, revision, draft)]
        return draft.revise(ledger, Action.UNDO, lines, changes, facts={"undoes": revision.id}, derive=False)


def lessons(memory: Memory) -> list[Line]:
    """The utterances whose route the owner chose, oldest first."""
    corrected = sorted((one for one in memory.index.summaries if one.corrected), key=lambda one: one.revisions[-1][0])
    ledgers = [memory.ledger(summary.path) for summary in corrected[-LESSONS:]]
    return [line for ledger in ledgers for line in ledger.utterances if line.by == OWNER and line.text][-LESSONS:]


def stale(state: State, days: int = 14) -> list[Item]:
    """The items unmentioned for that long, longest first."""
    dated = [(item.last_mentioned, item) for item in state.live if item.last_mentioned and not item.pinned]
    return [item for mentioned, item in sorted(dated, key=lambda pair: pair[0]) if (_now() - mentioned).days >= days]


def _now() -> datetime:
    return datetime.now().astimezone().replace(microsecond=0)


def _latest(memory: Memory, recording: str | None) -> tuple[Ledger, Revision]:
    only = recording and lookup.recording(memory, recording).path
    standing = [
        (at, summary.path, revision_id)
        for summary in memory.index.summaries
        if only in (None, summary.path)
        for at, revision_id, action, _ in summary.revisions
        if action not in _NOT_UNDONE and not (only and action == Action.FORGET)
        if all(revision_id != undoes for *_, undoes in summary.revisions)
    ]
    if not standing:
        raise RambleError("There is nothing to undo.")
    _, path, revision_id = max(standing)
    ledger = memory.ledger(path)
    return ledger, next(revision for revision in ledger.revisions if revision.id == revision_id)


def _inverse(change: Change, revision: Revision, draft: Draft) -> list[Change]:
    item, live = change.item, draft.state.get(change.item.id)
    if change.kind in ("closed", "pruned"):
        # One that the same filing opened is withdrawn with it.
        own = any(other.kind == "opened" and other.item.id == item.id for other in revision.changes)
        return [] if live or own else [Change("reopened", item)]
    if change.kind == "removed":
        return [Change("opened", item)]
    if not live:
        return []
    if change.kind in ("opened", "reopened"):
        return [Change("removed" if change.kind == "opened" else "closed", live)]
    if change.kind == "mentioned":
        return [Change("mentioned", replace(item, since=item.mentioned, mentioned=item.since))]
    if change.kind == "reworded":
        return [change]  # It takes the words of the line, which are the earlier ones again.
    return [Change("unpinned" if change.kind == "pinned" else "pinned", item)]
