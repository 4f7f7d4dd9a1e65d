"""Bringing state.md into line with the items. Only an item's own row and the stamp are ever touched."""

from collections.abc import Callable, Mapping, Sequence

from ramble.memory.events import Item, Status
from ramble.memory.fields import write_fields
from ramble.memory.files import newline_of
from ramble.memory.items import Items
from ramble.memory.ledger import BLANKED
from ramble.memory.state import ANCHOR, BLANK, COMMENT, STAMP, Row, Stamp, StateFile, checksum, lead_of
from ramble.text import escape, unescape

_FORMAT_1_FIELDS = ("since", "mentioned", "words", "pinned")
ItemOf = Callable[[str], Item]


def bring_into_line(text: str, items: Items, *, sweep: bool = False) -> str:
    """The text with a row for each live item, and no other unticked. `sweep` also takes out the rows ticked by hand."""
    file = StateFile(amend_rows(text if text.strip() else BLANK, items.get, sweep=sweep))
    missing = [item for item in items.live if item.id not in file.unticked]
    file = StateFile(_with_rows(file, missing, items.get))
    return _stamped(file, Stamp(items.last_ending(), checksum(file.unticked.items())))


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
    """A row with other words, given as Markdown."""
    comment = COMMENT.search(source)
    ending = source[len(source.rstrip("\r\n")) :]
    return source[: lead_of(source).end()] + words + (f" {comment[0]}" if comment else "") + ending


def with_id(source: str, item_id: str) -> str:
    body = source.rstrip()
    return f"{body} <!-- id={item_id} -->{source[len(body) :]}"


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
        return source if row.text == item.text else reworded(source, _markdown(item))

    if item.status is Status.WITHDRAWN and item.partly_forgotten:
        return _marked(reworded(source, BLANKED), ticked=True) if row.has_notes else ""
    if row.text != item.text and item.text and not row.handwritten:
        source = reworded(source, _markdown(item))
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
    return item.text if item.typed and unescape(item.text) == item.text else escape(item.text)


def _with_rows(file: StateFile, items: Sequence[Item], item_of: ItemOf) -> str:
    """New rows go above the anchor, among the rows there in order of age."""
    if not items:
        return file.text
    lines, newline = list(file.lines), newline_of(file.text)
    anchor = next((number for number, line in enumerate(lines) if ANCHOR in line), None)
    if anchor is None:
        lines = _ended(_unstamped(file), newline)
        lines += [newline, ANCHOR + newline]
        anchor = len(lines) - 1

    above = {row.end: row for row in file.rows if not (row.handwritten or lead_of(file.lines[row.start])["indent"])}
    for item in sorted(items, key=lambda one: one.age, reverse=True):
        while (row := above.get(anchor)) and item_of(row.id).since and item_of(row.id).age > item.age:
            anchor = row.start
        source = f"- [ ] {_markdown(item)}{newline}"
        known_by_words = item.id in StateFile(source).tasks if item.since is None else False
        lines.insert(anchor, source if known_by_words else with_id(source, item.id))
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
