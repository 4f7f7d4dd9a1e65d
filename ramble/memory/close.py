"""Closing the day: it records hand edits, sweeps ticked rows away, applies the ceiling and leaves a handoff."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from ramble.memory import edits
from ramble.memory.events import Change
from ramble.memory.fields import make_id
from ramble.memory.index import Step
from ramble.memory.ledger import OWNER, Action, Ledger, Line, LineRoute, Revision, new_note
from ramble.memory.state import STATE
from ramble.memory.store import Memory
from ramble.text import one_line

_FILINGS = (Action.FILED, Action.CONTINUED)
_NO_NEWS = (
    Action.HEARD,
    Action.PIN,
    Action.KEEP,
    Action.CLOSE,
    Action.SYNC,
    Action.EDITS,
    Action.MIGRATE,
    Action.ROLLUP,
)
_MOST_IN_A_DAY = 1000
_BEFORE_ALL = -(10**13)  # A counter.


@dataclass(frozen=True)
class Closed:
    ledger: Ledger | None  # None when there was nothing to hand off.
    edited: list[str]  # The files whose hand edits were committed.
    by_hand: list[Revision]  # What they did to the items.


def close(memory: Memory, note: str = "", author: str = "") -> Closed:
    with memory.locked():
        memory.recover()
        if edited := memory.git.changed(STATE, "journal/*.md"):
            memory.commit(edited, edits.MESSAGE, Action.EDITS)
        with memory.writing(sweep=True) as draft:
            by_hand = [ledger.revisions[0] for ledger in draft.ledgers.values()]
            ticked, rests = any(one.tally[Change.CLOSED] for one in by_hand), draft.over_the_ceiling()
            last = next(handoffs(memory), None)
            news = [step for step in steps_after(memory, last) if step.action not in _NO_NEWS]
            words, said = one_line(note), [line.text for line in last.utterances] if last else []
            noted = next(handoffs(memory, with_note=True), None) if words else None
            if noted and noted.recorded_at.date() == date.today() and words in (one.text for one in noted.utterances):
                words = ""  # The same command again, as after one that failed in its sync.
            if not (ticked or rests or news) and words in ("", *said):
                return Closed(None, edited, by_hand)
            ledger = new_note(Action.CLOSE, author)
            lines = [Line(make_id(ledger.id, words), 0, 0, LineRoute.JOURNAL, OWNER, words)] if words else []
            facts = _counts(memory, news) | {"live": str(len(draft.items.live) - len(rests))}
            return Closed(draft.revise(ledger, Action.CLOSE, lines, rests, facts=facts), edited, by_hand)


def handoffs(memory: Memory, *, with_note: bool = False) -> Iterator[Ledger]:
    """The closes so far, latest first."""
    for step in memory.index.closes(with_note=with_note, most=-1 if with_note else 1):
        ledger = memory.ledger(step.path)
        if not with_note or any(line.route != LineRoute.DISCARD for line in ledger.utterances):
            yield ledger


def steps_after(memory: Memory, closed: Ledger | None) -> list[Step]:
    """The revisions that a close did not see: later ones, and those that a sync brought after it."""
    if not closed:
        return memory.index.steps_after(_BEFORE_ALL)
    arrived = None
    if commit := memory.git.ask("rev-list", "-1", "HEAD", "--", closed.path):
        arrived = memory.git.ask("diff-tree", "-r", "--name-only", "--diff-filter=A", commit, "HEAD", "transcripts")
    return memory.index.steps_after(closed.revisions[0].n, (arrived or "").split())


def last_day_before(memory: Memory, closed: Ledger, earlier: Ledger | None, seen: Sequence[Step]) -> list[Step]:
    """The revisions of recordings in the last day of filing between two closes, less those that are `seen`."""
    start, end = earlier.revisions[0].n if earlier else _BEFORE_ALL, closed.revisions[0].n
    shown = set(seen)
    steps = [step for step in memory.index.steps_between(start, end, _MOST_IN_A_DAY) if step not in shown]
    return [step for step in steps if step.at > steps[0].at - 24 * 3600]


def _counts(memory: Memory, news: Sequence[Step]) -> dict[str, str]:
    """How many recordings were filed, and where their words now stand."""
    counts: Counter[str] = Counter()
    filings = {step.id for step in news if step.action in _FILINGS}
    for ledger in map(memory.ledger, {step.path for step in news if step.id in filings}):
        if not ledger.undone:
            filed = {line.id for revision in ledger.revisions if revision.id in filings for line in revision.lines}
            counts["recordings"] += 1
            counts.update(ledger.lines[line_id].route for line_id in filed)
    return {key: str(counts[key]) for key in ("recordings", "journal", "state")}
