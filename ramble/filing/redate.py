"""Moving a recording to the time when it was really spoken, and what that means for its items."""

import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from datetime import datetime

from ramble.errors import RambleError, UsageError
from ramble.filing import effects, old_memos
from ramble.memory import Action, Change, Draft, Event, Ledger, Line, LineRoute, Memory, lookup
from ramble.memory.ledger import AGE, OWNER
from route import pieces_of

_SETTLING = (Change.CLOSED, Change.MOVED)


def move(memory: Memory, names: Sequence[str], at: datetime, dry_run: bool = False) -> list[Ledger]:
    """To a time that the owner gives."""
    if at.timestamp() > time.time() + 60:
        raise UsageError(f"{at:%Y-%m-%d %H:%M} is in the future, so nothing was moved.")
    return redate(memory, {lookup.recording(memory, name).path: (at, "given") for name in names}, dry_run)


def redate(memory: Memory, times: Mapping[str, tuple[datetime, str]], dry_run: bool) -> list[Ledger]:
    """`times` has, by transcript, the new time and where it came from."""
    with nullcontext(memory.draft()) if dry_run else memory.writing() as draft:
        return [_moved(memory, draft, memory.ledger(path), *new) for path, new in times.items()]


def _moved(memory: Memory, draft: Draft, ledger: Ledger, at: datetime, time_from: str) -> Ledger:
    """No model is asked. The words and routes stay, except where the time decided."""
    if ledger.kind == "note":
        raise RambleError(f"{ledger.id} is no recording, so it has no time to correct.")
    if ledger.waiting:
        raise RambleError(f"{ledger.source} has not been routed. Run `ramble run --router embedded`, then move it.")
    at = at.replace(microsecond=0)
    is_old, language = old_memos.is_old(at, memory.index.newest(but=ledger.path)), ledger.fact("language")
    # A memo cannot have finished or moved what another opened after it.
    items = map(draft.items.get, ledger.events)
    later = {item.id for item in items if item.since and item.since > at and item.spoken_in not in ledger.lines}
    lines = []
    for old in ledger.utterances:
        standing = (one for one in old.events if old.by == OWNER or not (one.change in _SETTLING and one.item in later))
        line = replace(old, events=tuple(_with_new_due(event, old, at, language) for event in standing))
        if is_old:
            line = old_memos.without_tasks(line)
        elif line.by == AGE and line.route == LineRoute.JOURNAL:
            tasks = effects.opened(line, pieces_of(line.text, at, language), None)
            line = replace(line, route=LineRoute.STATE, events=(*line.events, *tasks))
        lines += [line] if line != old else []
    return draft.revise(ledger, Action.REDATE, lines, facts={"recorded_at": at.isoformat(), "time_from": time_from})


def _with_new_due(event: Event, line: Line, at: datetime, language: str | None) -> Event:
    """With "tomorrow" counted from the new day."""
    from route.dates import due

    if not event.due:
        return event
    if event.change is Change.OPENED and len(pieces := pieces_of(line.text, at, language)) == len(line.opens):
        return replace(event, due=pieces[line.opens.index(event.item)].due)
    return replace(event, due=due(line.text, at, language) or event.due)
