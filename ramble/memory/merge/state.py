"""state.md, three ways: each task by its id, and the lines around the tasks as text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from itertools import takewhile

from ramble.memory.draft import mention
from ramble.memory.ledger import BLANKED, Change
from ramble.memory.merge.text import merge_lines, pick
from ramble.memory.state import ANCHOR, Item, State
from ramble.text import escape

Events = Mapping[str, Sequence[str]]  # By item: the kinds of change that a side has recorded since the base.
_TASK = "\0"  # Begins what stands for a task among the lines.
_CLOSED_AND_EDITED = "this was closed on one machine and edited on the other, and is kept, ticked"
_PRESENCE = ("opened", "reopened", "closed", "pruned", "removed")


@dataclass(frozen=True)
class _Row:
    line: str
    item: Item
    ticked: bool
    notes: tuple[str, ...]  # The lines indented under it.


@dataclass
class MergedState:
    text: str = ""
    revived: list[Item] = field(default_factory=list)  # Pruned by one side while the other took an interest.
    conflicts: list[tuple[str, str]] = field(default_factory=list)  # A line, and what is to be said of it.


def merge_state(texts: Sequence[str], events: Sequence[Events], stands: Mapping[str, bool]) -> MergedState:
    """`texts` are the base, ours and theirs. `stands` says whether a disputed utterance still makes an item."""
    base_lines, base = _read(texts[0], {})
    (our_lines, ours), (their_lines, theirs) = _read(texts[1], base), _read(texts[2], base)
    merged = MergedState()
    tasks = {}
    for key, row in (theirs | ours).items():
        old, wanted = base.get(key), stands.get(row.item.id)
        if wanted is False:
            tasks[key] = _closed(old, max(row, theirs.get(key, row), key=lambda one: one.item.reworded), merged)
        elif key in ours and key in theirs:
            tasks[key] = _combined(old, row, theirs[key], merged)
        else:
            happened = events[key in ours].get(row.item.id, ())
            tasks[key] = _on_one_side(old, row, [kind for kind in happened if kind in _PRESENCE], bool(wanted), merged)

    ages = {key: row.item.since.timestamp() for key, row in (theirs | ours).items() if row.item.since}
    keep = {key for key, line in tasks.items() if line}
    lines, clashes = merge_lines(base_lines, our_lines, their_lines, keep=keep, order=lambda key: ages.get(key, 0))
    for clash in clashes:
        mine, other = ([one for one in side if one.strip() and not one.startswith(_TASK)] for side in clash)
        merged.conflicts += [(mine[0], "both machines wrote here, and both lines are kept")] if mine and other else []
    once = tasks | {f"{ANCHOR}\n": f"{ANCHOR}\n"}  # Both sides may have moved one, to different places.
    merged.text = "".join(once.pop(line, "") if line[0] == _TASK or line == f"{ANCHOR}\n" else line for line in lines)
    return merged


def said_on_both(state: State, events: Sequence[Events]) -> Iterator[Change]:
    """Where each side opened an item in the same words, the later becomes a mention of the earlier."""
    plain = [task.item for task in state.tasks if not (task.ticked or task.item.owners or state.has_notes(task.index))]
    ours, theirs = (
        {item.text.casefold(): item for item in plain if side.get(item.id, [])[:1] == ["opened"]} for side in events
    )
    for words in sorted(ours.keys() & theirs.keys() - {BLANKED}):
        first, second = sorted((ours[words], theirs[words]), key=lambda item: (item.since, item.id))
        if first.id != second.id and second.last_mentioned:
            yield Change("removed", second)
            yield from mention(first, second.last_mentioned)


def _read(text: str, base: Mapping[str, _Row]) -> tuple[list[str], dict[str, _Row]]:
    """The lines, with a key in place of each task. A handwritten task keeps its key through a slight rewording."""
    state = State(text)
    lines, rows = list(state.rows), {}
    present = {task.item.id for task in state.tasks}
    vanished = {row.item.text: key for key, row in base.items() if not row.item.since and row.item.id not in present}
    for task in state.tasks:
        key, line = _TASK + task.item.id, lines[task.index]
        if not task.item.since and key not in base and (alike := get_close_matches(task.item.text, vanished, 1, 0.7)):
            key = vanished.pop(alike[0])
        while key in rows:
            key += "+"
        rows[key] = _Row(line, task.item, task.ticked, _notes(line, lines[task.index + 1 :]))
        lines[task.index] = key
    return lines, rows


def _notes(line: str, below: list[str]) -> tuple[str, ...]:
    return tuple(takewhile(lambda one: _indent(one) > _indent(line), below))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))


def _on_one_side(old: _Row | None, row: _Row, absence: Sequence[str], stands: bool, merged: MergedState) -> str:
    """The line of a task that the other side lacks, or nothing. `absence` is what that side recorded about it."""
    last = absence[-1] if absence else None
    had_it_live = (old and not old.ticked) or "opened" in absence or "reopened" in absence
    if (last == "removed" and stands) or not (had_it_live or (old and row.ticked)):
        return row.line
    if last != "pruned":
        return _closed(old, row, merged)
    as_it_was = old.item if old else Item(row.item.id, row.item.text, row.item.since)
    if row.ticked or row.notes or row.item != as_it_was:
        merged.revived += [] if row.ticked else [row.item]
        return row.line
    return ""


def _closed(old: _Row | None, row: _Row, merged: MergedState) -> str:
    """Closed stays closed. What the owner wrote meanwhile stays as a ticked task of theirs, which no close removes."""
    if not (_rewritten(old, row) or set(row.notes) - set(old.notes if old else ())):
        return ""
    line = re.sub(r" ?<!--\s*id=[^<>]*?-->", "", _ticked(row.line, True))
    merged.conflicts.append((line, _CLOSED_AND_EDITED))
    return line


def _rewritten(old: _Row | None, row: _Row) -> bool:
    """By its owner, since the base."""
    owners = row.item.reworded or not row.item.since
    return owners and row.item.text not in (BLANKED, old and old.item.text)


def _combined(old: _Row | None, ours: _Row, theirs: _Row, merged: MergedState) -> str:
    if ours.line == theirs.line or (old and old.line in (ours.line, theirs.line)):
        return pick(old.line if old else "", ours.line, theirs.line)
    was = old.item if old else Item("", "")
    ticked = pick(bool(old and old.ticked), ours.ticked, theirs.ticked)
    worded = max(ours, theirs, key=lambda row: (_rewritten(old, row), row.item.text != was.text))
    mentions = [row.item.mentioned for row in (ours, theirs) if row.item.mentioned != was.mentioned] or [was.mentioned]
    alone = State(_ticked(worded.line, False))
    alone.update(
        replace(
            worded.item,
            pinned=pick(was.pinned, ours.item.pinned, theirs.item.pinned),
            mentioned=max(filter(None, mentions), default=None),
        )
    )
    line = _ticked(alone.text, ticked)
    if _rewritten(old, ours) and _rewritten(old, theirs) and ours.item.text != theirs.item.text:
        merged.conflicts.append((line, "both machines reworded this, and both wordings are kept"))
        line += f"{line[: line.index(']') + 1]} {escape(theirs.item.text)}\n"
    elif ticked and not worded.ticked and _rewritten(old, worded):
        merged.conflicts.append((line, _CLOSED_AND_EDITED))
    return line


def _ticked(line: str, ticked: bool) -> str:
    return re.sub(r"\[[^\]]*\]", "[x]" if ticked else "[ ]", line, count=1)
