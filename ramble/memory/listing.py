"""Bringing state.md into line with the items. Only an item's own row and the stamp are ever touched."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime

from ramble.memory.events import Item, Status
from ramble.memory.fields import Due, write_fields
from ramble.memory.files import newline_of
from ramble.memory.items import Items
from ramble.memory.ledger import BLANKED
from ramble.memory.state import (
    ANCHOR,
    BLANK,
    COMMENT,
    CREDIT,
    DAY,
    SIGNS,
    STAMP,
    TIME,
    Row,
    Shown,
    Stamp,
    StateFile,
    checksum,
    group_key,
    lead_of,
    read_words,
)
from ramble.text import credit, escape

_FORMAT_1_FIELDS = ("since", "mentioned", "words", "pinned")
ItemOf = Callable[[str], Item]


def bring_into_line(text: str, items: Items, *, sweep: bool = False) -> str:
    """The text with a row for each live item, and no other unticked. `sweep` also takes out the rows ticked by hand."""
    file = StateFile(amend_rows(text if text.strip() else BLANK, items.get, sweep=sweep))
    listed, missing = file.unticked, defaultdict(list)
    for item in items.live:
        if item.id not in listed:
            missing[group_key(item.group)].append(item)
    for key, group in sorted(missing.items()):
        at_anchor = key in ("", group_key(file.group_at(file.anchor or 0)))
        file = StateFile(_above_the_anchor(file, group, items.get) if at_anchor else _under_their_heading(file, group))
    file = StateFile(without_headings(file, lambda name: name == BLANKED))
    return _stamped(file, Stamp(items.last_ending(), checksum(file.unticked)))


def shown(items: Items) -> dict[str, Shown]:
    """What a file that is in line has unticked."""
    return {item.id: Shown(item.text, item.due) for item in items.live}


def without_headings(file: StateFile, unwanted: Callable[[str], bool]) -> str:
    """Takes out those of these headings that have nothing under them."""
    lines, body = list(file.lines), [line if not STAMP.search(line) else "" for line in file.lines]
    for heading, end in zip(file.headings, [*(one.start for one in file.headings[1:]), len(lines)], strict=False):
        if unwanted(heading.text) and not "".join(body[heading.end : end]).strip():
            gone = range(heading.start - (not body[heading.start - 1].strip()), end)
            lines = ["" if number in gone and body[number] else line for number, line in enumerate(lines)]
    return file.bom + "".join(lines)


def amend_rows(text: str, item_of: ItemOf, *, sweep: bool = False) -> str:
    """Ticks, unticks, rewords or removes the rows that are there."""
    file = StateFile(text)
    return replace_rows(file, {row.start: _amended(file, row, item_of(row.id), sweep) for row in file.rows})


def replace_rows(file: StateFile, sources: Mapping[int, str]) -> str:
    """`sources` has the new text of some rows, by their first lines."""
    lines = list(file.lines)
    for row in file.rows:
        if row.start in sources:
            lines[row.start : row.end] = [sources[row.start]] + [""] * (row.end - row.start - 1)
    return file.bom + "".join(lines)


def reworded(source: str, words: str) -> str:
    """A row with other words, given as Markdown, and no date."""
    comment = COMMENT.search(source)
    ending = source[len(source.rstrip("\r\n")) :]
    return source[: lead_of(source).end()] + words + (f" {comment[0]}" if comment else "") + ending


def with_id(source: str, item_id: str) -> str:
    due = read_words(source).due
    source = _dated(source, None) if due else source
    body = source.rstrip()
    return _dated(f"{body} <!-- id={item_id} -->{source[len(body) :]}", due)


def as_text(words: str) -> str:
    """Markdown for spoken words, in which nothing can be taken for a date either."""
    return escape(words).translate(str.maketrans(SIGNS))


def _dated(source: str, due: Due | None) -> str:
    """The date comes last, because Obsidian Tasks reads a line from its end."""
    if read_words(source).due == due:
        return source
    source = TIME.sub("", DAY.sub("", source))
    body, time = source.rstrip(), f" ⏰ {due:%H:%M}" if isinstance(due, datetime) else ""
    return body + (f"{time} 📅 {due.isoformat()[:10]}" if due else "") + source[len(body) :]


def _showing(source: str, row: Row, item: Item) -> str:
    """A handwritten task is known by its words, so it gets an id when speech adds to them."""
    if row.text != item.text or (item.author and not CREDIT.search(source)):
        source = reworded(source, _markdown(item))
        source = with_id(source, item.id) if row.handwritten else source
    return _dated(source, item.due)


def _amended(file: StateFile, row: Row, item: Item, sweep: bool) -> str:
    """Empty for a row that goes."""
    source = _with_short_comment(file.source(row), row)
    if item.status is Status.UNKNOWN:
        return source
    if row is not file.tasks[row.id]:  # It stands twice.
        if not row.handwritten:
            return source if row.has_notes else ""
        return source if row.ticked or item.is_open else _marked(source, ticked=True)
    if item.status is Status.LIVE or (item.is_open and row.has_notes):
        source = _marked(source, ticked=False) if row.ticked else source
        return _showing(source, row, item)

    if item.status is Status.WITHDRAWN and item.partly_forgotten:
        return _marked(reworded(source, BLANKED), ticked=True) if row.has_notes else ""
    if row.text != item.text and item.text and not row.handwritten:
        source = _showing(source, row, item)
    if row.ticked:
        return "" if sweep and not (row.handwritten or row.has_notes) else source
    # What the owner wrote is ticked, where ramble's own row is removed.
    if row.has_notes or item.reworded or (row.handwritten and item.status is Status.CLOSED):
        return _marked(source, ticked=True)
    return ""


def _with_short_comment(source: str, row: Row) -> str:
    """The comment holds the id, and any field that ramble does not know. A copied row loses the original's."""
    if not (comment := COMMENT.search(source)):
        return source
    if row.handwritten:
        return source[: comment.start()].rstrip() + source[comment.end() :]
    unknown = {key: value or True for key, value in row.fields.items() if key not in _FORMAT_1_FIELDS}
    if len(unknown) == len(row.fields):
        return source
    return f"{source[: comment.start()]}<!-- id={row.id}{write_fields(unknown)} -->{source[comment.end() :]}"


def _marked(source: str, *, ticked: bool) -> str:
    lead = lead_of(source)
    if not ticked and source[lead.end() :].startswith("~~"):
        source = source.replace("~~", "", 2)
    if lead["word"]:
        return source[: lead.start("word")] + ("DONE" if ticked else "TODO") + source[lead.end("word") :]
    if lead["box"] is not None:
        return source[: lead.start("box")] + ("x" if ticked else " ") + source[lead.end("box") :]
    return source[: lead.end()] + ("[x] " if ticked else "") + source[lead.end() :]


def _markdown(item: Item) -> str:
    """What the owner typed is Markdown already. Spoken words stay text."""
    as_typed = item.typed and not item.moved and read_words(item.text) == (item.text, None)
    words = item.text if as_typed else as_text(item.text)
    return f"{words} *{credit(as_text(item.author)).strip()}*" if item.author else words


def row_for(item: Item, newline: str, *, always_with_id: bool = False) -> str:
    source = f"- [ ] {_markdown(item)}{newline}"
    known_by_words = not always_with_id and item.since is None and item.id in StateFile(source).tasks
    return _dated(source if known_by_words else with_id(source, item.id), item.due)


def _above_the_anchor(file: StateFile, items: Sequence[Item], item_of: ItemOf) -> str:
    """Among the rows there, in order of age."""
    lines, newline, anchor = list(file.lines), newline_of(file.text), file.anchor
    if anchor is None:
        lines = _ended(_unstamped(file), newline)
        anchor = min(len(lines), file.headings[0].start if file.headings else len(lines))
        lines[anchor:anchor] = [newline, ANCHOR + newline, *([newline] if file.headings else [])]
        anchor += 1

    above = {row.end: row for row in file.rows if not (row.handwritten or lead_of(file.lines[row.start])["indent"])}
    for item in sorted(items, key=lambda one: one.age, reverse=True):
        while (row := above.get(anchor)) and item_of(row.id).since and item_of(row.id).age > item.age:
            anchor = row.start
        lines.insert(anchor, row_for(item, newline))
    return file.bom + "".join(lines)


def _under_their_heading(file: StateFile, items: Sequence[Item]) -> str:
    """After the rows there. If the owner has no such heading, it is added at the end."""
    file, name = StateFile(without_stamp(file.text)), items[0].group or ""
    newline = newline_of(file.text)
    lines, rows = (
        _ended(file.lines, newline),
        [row_for(item, newline) for item in sorted(items, key=lambda one: one.age)],
    )
    heading = next((one for one in file.headings if group_key(one.text) == group_key(name)), None)
    if heading is None:
        lines += [newline, f"## {escape(name[0].upper() + name[1:])}{newline}", newline, *rows]
    elif ends := [row.notes_end for row in file.rows if row.group == heading.text]:
        lines[max(ends) : max(ends)] = rows
    else:
        place = heading.end + (not "".join(lines[heading.end : heading.end + 1] or ["end"]).strip())
        prose_follows = "".join(lines[place : place + 1]).strip()
        lines[place:place] = [*rows, *([newline] if prose_follows else [])]
    return file.bom + "".join(lines)


def _stamped(file: StateFile, stamp: Stamp) -> str:
    """The stamp comes last, so that a file which was cut short has lost it."""
    if file.text.rstrip().endswith(str(stamp)) and len(STAMP.findall(file.text)) == 1:
        return file.text
    newline = newline_of(file.text)
    return file.bom + "".join(_ended([*_unstamped(file), str(stamp)], newline))


def _unstamped(file: StateFile) -> list[str]:
    rests = ((line, STAMP.sub("", line)) for line in file.lines)
    return [rest for line, rest in rests if rest == line or rest.strip("->* \t\r\n")]


def without_stamp(text: str) -> str:
    file = StateFile(text)
    return file.bom + "".join(_unstamped(file))


def _ended(lines: list[str], newline: str) -> list[str]:
    return [line if line.endswith(("\n", "\r")) else line + newline for line in lines]
