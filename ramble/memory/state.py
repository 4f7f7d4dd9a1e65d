"""Reading state.md: a Markdown task list that its owner, their editors and their phone also write."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from markdown_it import MarkdownIt

from ramble.memory.fields import ID, make_id, read_fields
from ramble.memory.files import lines_of, split_bom
from ramble.text import unescape

STATE = "state.md"
ANCHOR = "<!-- ramble adds new items above this line -->"
COMMENT = re.compile(rf"<!--\s*id=(?P<id>{ID})\b(?P<fields>[^<>]*?)-->")
STAMP = re.compile(r"<!--\s*version\s+(\d+)-([a-z2-7]{6})\s*-->")
# What comes before a task's words: a quote's marks, a bullet, and then a box, or the word that Logseq has for one.
LEAD = re.compile(
    r"(?P<indent>[\s>]*)(?P<bullet>(?:[-*+]|\d+[.)])(?:\s+|(?=\[)))?"
    r"(?:\[(?P<box> ?[^\]\s]? ?)\](?![(\[])|(?P<word>TODO|DOING|NOW|LATER|WAITING|DONE|CANCELL?ED)(?=\s))?\s*"
)
_ENDED = ("x", "X", "✓", "✔", "-", "DONE", "CANCELED", "CANCELLED")
_STRUCK = re.compile(r"~~(?P<words>[^~]+)~~")
_PARSER = MarkdownIt("commonmark").disable("inline")


class Stamp(NamedTuple):
    """The last line of the file. It names the version that ramble wrote, so a saved copy can be compared with that."""

    last_ending: int  # An item that was closed by a later event was closed after this version.
    checksum: str  # Of the tasks that were not ticked.

    def __str__(self) -> str:
        return f"<!-- version {self.last_ending}-{self.checksum} -->"


def checksum(tasks: Iterable[tuple[str, str]]) -> str:
    return make_id(*sorted(set(tasks)))[:6]


BLANK = (
    f"# State\n\nWhat is live. Tick, delete, reword or add tasks as you like.\n\n{ANCHOR}\n{Stamp(0, checksum([]))}\n"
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
    has_notes: bool = False
    fields: dict[str, str] = field(default_factory=dict)  # Whatever else its comment holds.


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
        """One row for each id. Words that stand twice by hand, once ticked, are still to do."""
        tasks: dict[str, Row] = {}
        for row in self.rows:
            if row.id not in tasks or (row.handwritten and tasks[row.id].ticked):
                tasks[row.id] = row
        return tasks

    @property
    def unticked(self) -> dict[str, str]:
        return {row.id: row.text for row in self.tasks.values() if not row.ticked}

    @property
    def is_as_stamped(self) -> bool:
        return self.stamp is not None and self.stamp.checksum == checksum(self.unticked.items())

    def source(self, row: Row) -> str:
        return "".join(self.lines[row.start : row.end])

    def _rows(self) -> Iterator[Row]:
        hidden, item_ends = _blocks("".join(self.lines))
        start = 0
        while start < len(self.lines):
            lead = lead_of(self.lines[start])
            end = self._row_end(start) if lead["bullet"] else start + 1
            rest = " ".join(line.lstrip("> \t") for line in self.lines[start + 1 : end])
            rest = self.lines[start][lead.end() :] + rest
            comment = COMMENT.search(rest)
            text = unescape(STAMP.sub("", COMMENT.sub("", rest)))
            mark = (lead["box"] or lead["word"] or "").strip()
            struck = _STRUCK.fullmatch(text) if "\\~" not in rest else None
            text = struck["words"].strip() if struck else text
            footnote = mark[:1].isalnum() and not lead["word"] and mark not in _ENDED  # Such as "- [1] A book".
            by_hand = lead["bullet"] and (lead["box"] is not None or lead["word"]) and not footnote
            # A fence that was never closed must not hide ramble's own items.
            if text and (comment or (by_hand and start not in hidden)):
                yield Row(
                    id=comment["id"] if comment else handwritten_id(text),
                    text=text,
                    ticked=mark in _ENDED or bool(struck),
                    start=start,
                    end=end,
                    handwritten=not comment,
                    has_notes=any(map(_has_words, self.lines[end : item_ends.get(start, end)])),
                    fields=read_fields(comment["fields"]) if comment else {},
                )
            start = end

    def _row_end(self, start: int) -> int:
        """A row that was wrapped runs on to its comment."""
        joined = ""
        for end in range(start + 1, len(self.lines) + 1):
            joined += self.lines[end - 1].lstrip("> \t")
            if COMMENT.search(joined):
                return end
            if end < len(self.lines) and (lead_of(self.lines[end])["bullet"] or not _has_words(self.lines[end])):
                break
        return start + 1


def lead_of(line: str) -> re.Match[str]:
    lead = LEAD.match(line)
    assert lead  # Every part of it is optional.
    return lead


def _has_words(line: str) -> bool:
    return bool(STAMP.sub("", line).replace(ANCHOR, "").strip("> \t\r\n"))


@lru_cache(maxsize=8)
def _blocks(text: str) -> tuple[set[int], dict[int, int]]:
    """The lines of fences and comments; and, by its first line, where each list item ends."""
    hidden, item_ends = set[int](), {}
    for token in _PARSER.parse(text):
        start, end = token.map or (0, 0)
        if token.type == "fence" or (token.type == "html_block" and token.content.lstrip().startswith("<!--")):
            hidden.update(range(start, end))
        elif token.type == "list_item_open":
            item_ends[start] = end
    return hidden, item_ends
