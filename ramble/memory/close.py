"""Closing the day: one revision that records hand edits, prunes to the ceiling and leaves a handoff."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from ramble.errors import RambleError
from ramble.memory import edits
from ramble.memory.corrections import new_note
from ramble.memory.fields import make_id
from ramble.memory.index import Summary
from ramble.memory.ledger import OWNER, Action, Change, Ledger, Line, LineRoute, item_words
from ramble.memory.state import Item, State
from ramble.memory.store import STATE, Memory
from ramble.text import one_line

_FILINGS = (Action.FILED, Action.CONTINUED)
_NO_NEWS = (Action.HEARD, Action.PIN, Action.KEEP, Action.CLOSE, Action.SYNC)


@dataclass(frozen=True)
class Closed:
    ledger: Ledger | None  # None when there was nothing to hand off.
    edited: list[str]  # The files whose hand edits were committed.


def close(memory: Memory, note: str = "") -> Closed:
    with memory.locked():
        memory.recover()
        if not (memory.root / STATE).exists():
            raise RambleError(
                f"{memory.root / STATE} is missing, and closing now would close every item. "
                "Restore it with git, or run `ramble init` for an empty one."
            )
        memory.state()  # One that cannot be read is not committed.
        edited = _commit_edits(memory)
        with memory.writing(also=[STATE]) as draft:
            changes = _closed_by_hand(memory, draft.state)
            for change in changes:
                draft.state.close(change.item.id)
            changes += draft.prune()
            last = next(handoffs(memory), None)
            since = last.revisions[0].at.timestamp() if last else 0
            news = [
                summary
                for summary in memory.index.summaries
                if any(at > since and action not in _NO_NEWS for at, _, action, _ in summary.revisions)
            ]
            words = one_line(note)
            if not (changes or news) and words in ("", *(line.text for line in (last.utterances if last else []))):
                return Closed(None, edited)
            ledger = new_note("close")
            lines = [Line(make_id(ledger.id, words), 0, 0, LineRoute.JOURNAL, OWNER, words)] if words else []
            facts = _counts(memory, news, since) | {"live": str(len(draft.state.live))}
            return Closed(draft.revise(ledger, Action.CLOSE, lines, changes, facts=facts), edited)


def handoffs(memory: Memory, *, with_note: bool = False) -> Iterator[Ledger]:
    """The closes so far, latest first."""
    for summary in reversed(memory.index.summaries):
        if summary.revisions[0][2] == Action.CLOSE and (summary.ids or not with_note):
            ledger = memory.ledger(summary.path)
            if not with_note or any(line.route != LineRoute.DISCARD for line in ledger.utterances):
                yield ledger


def filed_after(memory: Memory, closed: Ledger | None) -> dict[str, Summary]:
    """By id, the revisions of recordings that a close did not see: later ones, and those that a sync brought after."""
    since, arrived = 0.0, set[str]()
    if closed:
        since = closed.revisions[0].at.timestamp()
        if commit := memory.git.ask("rev-list", "-1", "HEAD", "--", closed.path):
            added = memory.git.ask("diff-tree", "-r", "--name-only", "--diff-filter=A", commit, "HEAD", "transcripts")
            arrived = set((added or "").split())
    return {
        revision_id: summary
        for summary in memory.index.summaries
        for at, revision_id, *_ in summary.revisions
        if summary.kind != "note" and (at > since or summary.path in arrived)
    }


def deleted_items(memory: Memory, state: State) -> Iterator[tuple[Ledger, Item]]:
    """The items that the transcripts hold to be open and state.md no longer has, each with the ledger it came from."""
    missing = {one for one, is_open in _standing(memory).items() if is_open} - {task.item.id for task in state.tasks}
    # One that has only lost its comment lives on as a handwritten task.
    handwritten = {item.text for item in state.live if not item.since}
    for summary in memory.index.summaries if missing else []:
        for item_id in [one for one in summary.ids.split() if one in missing]:
            ledger = memory.ledger(summary.path)
            line = ledger.lines[item_id]
            if line.makes_item and (words := item_words(line, ledger.lines)) not in handwritten:
                yield ledger, Item(item_id, words, ledger.recorded_at)


def _standing(memory: Memory) -> dict[str, bool]:
    """Whether each item stands open. A closed one stays so until reopened, even if another clone opens it later."""
    events = sorted((event for summary in memory.index.summaries for event in summary.items), key=lambda one: one[0])
    last: dict[str, str] = {}
    for _, item_id, kind in events:
        if kind == "reopened" or last.get(item_id) not in ("closed", "pruned"):
            last[item_id] = kind
    return {item_id: kind in ("opened", "reopened") for item_id, kind in last.items()}


def _closed_by_hand(memory: Memory, state: State) -> list[Change]:
    standing = _standing(memory)
    changes = [Change("closed", item) for _, item in deleted_items(memory, state)]
    for task in state.tasks:
        if task.ticked and task.item.since:
            if standing.get(task.item.id, True):
                changes.append(Change("closed", task.item))
            elif not state.has_notes(task.index):  # The journal has told it already.
                changes.append(Change("removed", task.item))
    return changes


def _commit_edits(memory: Memory) -> list[str]:
    if edited := memory.git.changed(STATE, "journal/*.md"):
        memory.commit(edited, edits.MESSAGE, edits.ACTION)
    return edited


def _counts(memory: Memory, news: list[Summary], since: float) -> dict[str, str]:
    """How many recordings were filed since then, and where their words now stand."""
    counts: Counter[str] = Counter()
    for summary in news:
        ledger = memory.ledger(summary.path)
        filed = [one for one in ledger.revisions if one.action in _FILINGS and one.at.timestamp() > since]
        if filed and not ledger.undone:
            counts["recordings"] += 1
            counts.update(ledger.lines[one].route for one in {line.id for revision in filed for line in revision.lines})
    return {key: str(counts[key]) for key in ("recordings", "journal", "state")}
