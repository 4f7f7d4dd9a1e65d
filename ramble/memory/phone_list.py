"""The outbox's list.md: the live items alone, and what its owner did to them there. Nothing here touches a file.

It carries the same stamp as state.md, so a copy that was edited offline is read just as an old state.md is.
"""

import re
from collections import defaultdict

from ramble.memory import by_hand, copies, listing, views
from ramble.memory.draft import Draft
from ramble.memory.events import Change, Event, Status
from ramble.memory.items import Items
from ramble.memory.state import COMMENT, STAMP, Stamp, StateFile, checksum, lead_of
from ramble.text import escape

_TITLE = "# ramble"
_NOTICE = "ramble writes this view of your list. Tick, reword, delete or add lines."
# Front matter and comments, even one that was cut off.
_UNSEEN = re.compile(r"\A---\s*\n.*?\n---|<!--.*?-->|<!?-?-?[^\n]*\Z", re.DOTALL)


def write(state: str, items: Items) -> str:
    """In the order of state.md, with nothing else that its owner wrote there."""
    groups = defaultdict[str | None, str](str, {None: ""})
    for row in StateFile(state).tasks.values():
        if not row.ticked and (item := items.get(row.id)).is_open:
            # Even a handwritten task has its id here, so an old copy of the list cannot seem to have typed it again.
            groups[row.group] += listing.row_for(item, "\n", always_with_id=True)
    parts = [f"## {escape(name)}\n\n{rows}" if name else rows for name, rows in groups.items() if rows]
    body = "\n".join([f"{_TITLE}\n", *parts])
    return views.sealed(f"{body}\n{Stamp(items.last_ending(), checksum(StateFile(body).unticked))}\n", _NOTICE)


def is_rambles(text: str) -> bool:
    marked = "<!-- ramble" in text or STAMP.search(text) or COMMENT.search(text)
    return bool(marked or re.search(rf"{_TITLE}\s*$", text, re.MULTILINE))


def take_in(draft: Draft, text: str, versions: copies.Versions) -> None:
    file = StateFile(by_hand.with_lost_ids(_with_boxes(_whole_lines(text, draft.items)), draft.items))
    origin, _ = copies.origin_of(file, draft.items, versions)
    new = [row for row in file.tasks.values() if row.handwritten and draft.items.get(row.id).status is Status.UNKNOWN]
    events = []
    for row in new:
        if row.ticked:  # It will be in no list, so the journal tells of it.
            events += [Event(Change.OPENED, row.id, text=row.text), Event(Change.CLOSED, row.id)]
        # A line that was added at the very end is not meant for whichever group comes last.
        elif row.group and not STAMP.search("".join(file.lines[: row.start + 1])):
            events.append(Event(Change.GROUPED, row.id, text=row.group))
    copies.record(draft, file, origin, [*by_hand.other_wordings(file, origin, draft.items), *events])


def _whole_lines(text: str, items: Items) -> StateFile:
    """A list that was cut off, perhaps within a letter, may end with the beginning of a task. That is no new one."""
    file = StateFile(text.encode(errors="surrogateescape").decode(errors="ignore"))
    if file.lines and not STAMP.search(file.text) and not file.text.endswith(("\n", "\r")):
        begun = file.lines[-1][lead_of(file.lines[-1]).end() :]
        rows = (listing.row_for(item, "", always_with_id=True).removeprefix("- [ ] ") for item in items.live)
        if any(row.startswith(begun) and row != begun for row in rows):
            return StateFile("".join(file.lines[:-1]))
    return file


def _with_boxes(file: StateFile) -> str:
    """The list holds nothing but tasks, so any line that is added is one: a box is hard to type on a phone."""
    in_rows = {number for row in file.rows for number in range(row.start, row.end)}
    seen = StateFile(_UNSEEN.sub(lambda unseen: re.sub(r"[^\r\n]", " ", unseen[0]), "".join(file.lines))).lines
    lines = list(file.lines)
    for number, line in enumerate(seen):
        lead = lead_of(line)
        if number not in in_rows and re.search(r"\w", line[lead.end() :]) and not re.match(r"\s*#+\s", line):
            words = lines[number][lead_of(lines[number]).end("bullet" if lead["bullet"] else "indent") :]
            lines[number] = f"- {words}" if lead["box"] in (" ", "", "x") else f"- [ ] {words}"
    return "".join(lines)
