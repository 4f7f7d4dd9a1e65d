"""Reading state.md: a Markdown task list that its owner, their editors and their phone also write."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from markdown_it import MarkdownIt

from ramble.memory.fields import ID, Due, make_id, read_due, read_fields, write_due
from ramble.memory.files import lines_of, split_bom
from ramble.text import unescape

STATE = "state.md"
ANCHOR = "<!-- ramble adds new items above this line -->"
COMMENT = re.compile(rf"<!--\s*id=(?P<id>{ID})\b(?P<fields>[^<>]*?)-->")
CREDIT = re.compile(r"\s([*_])\(added\s+by\s.+?\)\1", re.DOTALL)  # After words that are not the owner's.
STAMP = re.compile(r"<!--\s*version\s+(\d+)-([a-z2-7]{6})\s*-->")
# What comes before a task's words: a quote's marks, a bullet, and then a box, or the word that Logseq has for one.
LEAD = re.compile(
    r"(?P<indent>[\s>]*)(?P<bullet>(?:[-*+]|\d+[.)])(?:\s+|(?=\[)))?"
    r"(?:\[(?P<box>[ \xa0]?[^\]\s]?[ \xa0]?)\](?![(\[])"
    r"|(?P<word>TODO|DOING|NOW|LATER|WAITING|DONE|CANCELL?ED)(?=\s))?\s*"
)
# A due day and time, as Obsidian Tasks and its Reminder plugin write them. It adds the third when a task is ticked.
DAY = re.compile(r"\s*📅\ufe0f?\s*(\d{4}-\d\d-\d\d)")
TIME = re.compile(r"\s*⏰\ufe0f?\s*(\d\d?:\d\d)\b")
DONE_ON = re.compile(r"\s*✅\ufe0f?\s*\d{4}-\d\d-\d\d")
SIGNS = {sign: f"&#{ord(sign)};" for sign in "📅⏰✅"}  # How they are written when they are among spoken words.
_REST_OF_DATE = re.compile(r"[\s>📅⏰\ufe0f\d:-]+")
ENDED = ("x", "X", "✓", "✔", "-", "DONE", "CANCELED", "CANCELLED")
_STRUCK = re.compile(r"~~(?P<words>[^~]+)~~")
_PARSER = MarkdownIt("commonmark").disable("inline")


class Stamp(NamedTuple):
    """The last line of the file. It names the version that ramble wrote, so a saved copy can be compared with that."""

    last_ending: int  # An item that was closed by a later event was closed after this version.
    checksum: str  # Of the tasks that were not ticked.

    @property
    def name(self) -> str:
        return f"{self.last_ending}-{self.checksum}"

    def __str__(self) -> str:
        return f"<!-- version {self.name} -->"


class Shown(NamedTuple):
    """What a row says of its task."""

    text: str
    due: Due | None = None


def checksum(tasks: Mapping[str, Shown]) -> str:
    return make_id(*((key, text, write_due(due)) for key, (text, due) in sorted(tasks.items())))[:6]


BLANK = (
    f"# State\n\nWhat is live. Tick, delete, reword or add tasks as you like.\n\n{ANCHOR}\n{Stamp(0, checksum({}))}\n"
)


@dataclass(frozen=True)
class Row:
    """A task where it stands in the file."""

    id: str
    text: str
    ticked: bool
    start: int  # Lines count from 0. An editor may have wrapped the row over several.
    end: int
    handwritten: bool  # It has no id of its own, and is known by its words.
    notes_end: int  # After the last line of whatever is written under it.
    due: Due | None = None
    group: str | None = None  # The heading above it.
    fields: dict[str, str] = field(default_factory=dict)  # Whatever else its comment holds.

    @property
    def has_notes(self) -> bool:
        return self.notes_end > self.end


class Heading(NamedTuple):
    text: str
    start: int
    end: int


def group_key(name: str | None) -> str:
    """The same for a heading "Shopping" and for the words "shopping list"."""
    return " ".join(re.findall(r"\w+", (name or "").casefold())).removesuffix(" list")


def handwritten_id(text: str) -> str:
    return make_id("handwritten", text)


class StateFile:
    def __init__(self, text: str) -> None:
        self.text = text
        self.bom, body = split_bom(text)
        self.lines = lines_of(body)

    @cached_property
    def stamp(self) -> Stamp | None:
        """None if there are several, as when two versions have been run together."""
        found = set(STAMP.findall(self.text))
        return next(Stamp(int(number), digest) for number, digest in found) if len(found) == 1 else None

    @cached_property
    def rows(self) -> list[Row]:
        rows: list[Row] = []
        first: dict[str, Row] = {}
        for row in self._rows():
            if first.setdefault(row.id, row).text != row.text:  # A line that was copied to start a new task.
                row = replace(row, id=handwritten_id(row.text), handwritten=True, fields={})
            rows.append(row)
        return rows

    @cached_property
    def tasks(self) -> dict[str, Row]:
        """One row for each id. A tick on either copy of a row counts, but words typed again are to do again."""
        tasks: dict[str, Row] = {}
        for row in self.rows:
            if row.id not in tasks or (tasks[row.id].ticked if row.handwritten else row.ticked):
                tasks[row.id] = row
        return tasks

    @property
    def unticked(self) -> dict[str, Shown]:
        return {row.id: Shown(row.text, row.due) for row in self.tasks.values() if not row.ticked}

    @property
    def is_as_stamped(self) -> bool:
        return self.stamp is not None and self.stamp.checksum == checksum(self.unticked)

    @cached_property
    def headings(self) -> list[Heading]:
        """Those that make groups, which the file's title does not."""
        return _blocks("".join(self.lines))[2]

    @property
    def anchor(self) -> int | None:
        return next((number for number, line in enumerate(self.lines) if ANCHOR in line), None)

    def group_at(self, line: int) -> str | None:
        return next((heading.text for heading in reversed(self.headings) if heading.start <= line), None)

    def source(self, row: Row) -> str:
        return "".join(self.lines[row.start : row.end])

    def _rows(self) -> Iterator[Row]:
        hidden, item_ends, _ = _blocks("".join(self.lines))
        start = 0
        while start < len(self.lines):
            lead = lead_of(self.lines[start])
            end = self._row_end(start) if lead["bullet"] else start + 1
            rest = " ".join(line.lstrip("> \t") for line in self.lines[start + 1 : end])
            rest = self.lines[start][lead.end() :] + rest
            comment = COMMENT.search(rest)
            text, due = read_words(STAMP.sub("", COMMENT.sub("", CREDIT.sub("", rest) if comment else rest)))
            mark = (lead["box"] or lead["word"] or "").strip()
            struck = _STRUCK.fullmatch(text) if "\\~" not in rest else None
            text = struck["words"].strip() if struck else text
            footnote = mark[:1].isalnum() and not lead["word"] and mark not in ENDED  # Such as "- [1] A book".
            by_hand = lead["bullet"] and (lead["box"] is not None or lead["word"]) and not footnote
            # A fence that was never closed must not hide ramble's own items.
            if text and (comment or (by_hand and start not in hidden)):
                yield Row(
                    id=comment["id"] if comment else handwritten_id(text),
                    text=text,
                    ticked=mark in ENDED or bool(struck),
                    start=start,
                    end=end,
                    handwritten=not comment,
                    notes_end=max(
                        [end, *(n + 1 for n in range(end, item_ends.get(start, 0)) if _has_words(self.lines[n]))]
                    ),
                    due=due,
                    group=self.group_at(start),
                    fields=read_fields(comment["fields"]) if comment else {},
                )
            start = end

    def _row_end(self, start: int) -> int:
        """A row that was wrapped runs on to its comment."""
        joined = ""
        for end in range(start + 1, len(self.lines) + 1):
            joined += self.lines[end - 1].lstrip("> \t")
            if COMMENT.search(joined):
                date_goes_on = re.search("[📅⏰]", "".join(self.lines[end - 1 : end + 1])) and not DAY.search(joined)
                return end + bool(date_goes_on and _REST_OF_DATE.fullmatch("".join(self.lines[end : end + 1])))
            if end < len(self.lines) and (lead_of(self.lines[end])["bullet"] or not _has_words(self.lines[end])):
                break
        return start + 1


def read_words(markdown: str) -> Shown:
    """A time counts only with a day, and a day only if there is such a day."""
    day, time, due = DAY.search(markdown), TIME.search(markdown), None
    if day and (due := read_due(day[1])):
        markdown = DAY.sub("", markdown, count=1)
        if time and (exact := read_due(f"{day[1]}T{time[1].zfill(5)}")):
            due, markdown = exact, TIME.sub("", markdown, count=1)
    markdown = DONE_ON.sub("", markdown)
    for sign, written in SIGNS.items():
        markdown = markdown.replace(written, sign)
    return Shown(unescape(markdown), due)


def lead_of(line: str) -> re.Match[str]:
    lead = LEAD.match(line)
    assert lead  # Every part of it is optional.
    return lead


def _has_words(line: str) -> bool:
    return bool(STAMP.sub("", line).replace(ANCHOR, "").strip("> \t\r\n"))


@lru_cache(maxsize=8)
def _blocks(text: str) -> tuple[set[int], dict[int, int], list[Heading]]:
    """The lines of fences and comments; where each list item ends, by its first line; the headings but the title."""
    hidden, item_ends, headings = set[int](), {}, []
    tokens = _PARSER.parse(text)
    title = next((token for token in tokens if token.type == "heading_open"), None)
    for index, token in enumerate(tokens):
        start, end = token.map or (0, 0)
        if token.type == "fence" or (token.type == "html_block" and token.content.lstrip().startswith("<!--")):
            hidden.update(range(start, end))
        elif token.type == "list_item_open":
            item_ends[start] = end
        elif token.type == "heading_open" and token.level == 0 and not (token is title and token.tag == "h1"):
            headings.append(Heading(unescape(tokens[index + 1].content), start, end))
    return hidden, item_ends, headings
