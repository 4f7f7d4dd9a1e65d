"""state.md: a task list that its owner also edits. Only the line of the item in question is ever touched."""

import re
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache

from ramble.memory.fields import ID, make_id, read_fields, read_time, write_fields
from ramble.memory.files import appended, lines_of, newline_of, split_bom
from ramble.text import escape, unescape

ANCHOR = "<!-- ramble adds new items above this line -->"
BLANK = f"# State\n\nWhat is live. Tick, delete, reword or add tasks as you like.\n\n{ANCHOR}\n"

_TASK = re.compile(r"(?P<lead>\s*(?:[-*+]|\d+[.)])\s*\[)(?P<box> ?[xX✓✔/-]? ?)\](?!\()\s*(?P<rest>\S(?s:.*))")
_COMMENT = re.compile(rf"<!--\s*id={ID}\b([^<>]*?)-->")
_FENCE = re.compile(r"\s*(```|~~~)[^`]*$")
_KNOWN = ("id", "since", "mentioned", "words", "pinned")


@dataclass(frozen=True)
class Item:
    id: str
    text: str
    since: datetime | None = None  # None for a handwritten task.
    mentioned: datetime | None = None
    pinned: bool = False
    reworded: bool = False

    @property
    def owners(self) -> bool:
        """The owner has had a hand in it, so neither the ceiling nor a model's second thoughts remove it."""
        return self.since is None or self.pinned or self.reworded

    @property
    def last_mentioned(self) -> datetime | None:
        return self.mentioned or self.since


@dataclass(frozen=True)
class Task:
    """An item where it stands in the file."""

    item: Item
    index: int  # Among the rows.
    line: int  # In the file, from 1.
    ticked: bool


def _checksum(text: str) -> str:
    return make_id(text)[:4]


def _comment(item: Item, unknown: dict[str, str]) -> str:
    words = "own" if item.reworded else _checksum(item.text)
    known = dict(zip(_KNOWN, (item.id, item.since, item.mentioned, words, item.pinned), strict=True))
    return f"<!--{write_fields(known | {key: value or True for key, value in unknown.items()})} -->"


def _handwritten(text: str) -> Item:
    return Item(make_id("handwritten", text), text)


@lru_cache(maxsize=1024)  # The file is read again after each change, and a backlog makes thousands.
def _read_item(rest: str) -> Item:
    text = unescape(_COMMENT.sub("", rest))
    comment = _COMMENT.search(rest)
    fields = read_fields(comment[0][4:-3]) if comment else {}
    try:
        since = read_time(fields["since"])
        mentioned = read_time(fields["mentioned"]) if "mentioned" in fields else None
    except (KeyError, ValueError):
        return _handwritten(text)
    return Item(fields["id"], text, since, mentioned, "pinned" in fields, fields.get("words") != _checksum(text))


def _rows(text: str) -> list[str]:
    """The lines, but with an item that an editor has wrapped as one row, up to its comment."""
    rows: list[str] = []
    start = None
    for line in lines_of(text):
        start = len(rows) if _TASK.match(line) else start if line.strip() else None
        rows.append(line)
        if start is not None and _COMMENT.search(joined := "".join(rows[start:])):
            rows[start:], start = [joined], None
    return rows


class State:
    def __init__(self, text: str) -> None:
        self._bom, body = split_bom(text)
        self.rows = _rows(body if text.strip() else BLANK)
        self._tasks: list[Task] | None = None

    @property
    def text(self) -> str:
        return self._bom + "".join(self.rows)

    @property
    def tasks(self) -> list[Task]:
        if self._tasks is None:
            self._tasks, taken, fenced = [], set[str](), False
            number = 1
            for index, line in enumerate(self.rows):
                fenced ^= bool(_FENCE.match(line))
                # A fence that was never closed must not hide ramble's own items.
                if (match := _TASK.match(line)) and (not fenced or _COMMENT.search(line)):
                    item = _read_item(match["rest"])
                    if item.id in taken:  # A line that was copied to start a new task.
                        item = _handwritten(item.text)
                    taken.add(item.id)
                    self._tasks.append(Task(item, index, number, match["box"].strip() not in ("", "/")))
                number += line.count("\n") or 1
        return self._tasks

    @property
    def live(self) -> list[Item]:
        return [task.item for task in self.tasks if not task.ticked and task.item.text]

    def get(self, item_id: str | None) -> Item | None:
        """The live item with this id."""
        task = self._find(item_id, ticked=False)
        return task.item if task else None

    def over(self, ceiling: int) -> list[Item]:
        """The items longest unmentioned that must go for the list to fit, of those that may go."""
        loose = [
            task.item for task in self.tasks if not (task.ticked or task.item.owners or self.has_notes(task.index))
        ]
        loose.sort(key=lambda item: item.last_mentioned.timestamp() if item.last_mentioned else 0)
        # A list full of its owner's own tasks must still show what was just said.
        room = max(ceiling - (len(self.live) - len(loose)), ceiling // 4, 1)
        return loose[:-room]

    def add(self, item: Item) -> None:
        """Adds an item in order of age, unless it is there already, even ticked."""
        if any(task.item.id == item.id for task in self.tasks):
            return
        line = f"- [ ] {escape(item.text)} {_comment(item, {})}\n" if item.since else f"- [ ] {escape(item.text)}\n"
        anchor = next((index for index, old in enumerate(self.rows) if old.strip() == ANCHOR), None)
        if anchor is None:
            return self._splice(0, len(self.rows), *_rows(appended("".join(self.rows), f"\n{line}{ANCHOR}\n")))
        for task in reversed(self.tasks):
            newer = task.item.since and item.since and task.item.since > item.since
            if newer and task.index == anchor - 1 and not self.rows[task.index][0].isspace():
                anchor -= 1
        self._splice(anchor, anchor, line.replace("\n", newline_of(self.rows[0])))

    def update(self, item: Item) -> None:
        """Stores a live item's dates and pin, and its words unless they are the owner's."""
        task = self._find(item.id, ticked=False)
        if task is None or task.item.since is None:
            return
        line = self.rows[task.index]
        match, comment = _TASK.match(line), _COMMENT.search(line)
        assert match and comment
        unknown = {key: value for key, value in read_fields(comment[1]).items() if key not in _KNOWN}
        item = replace(item, reworded=task.item.reworded)
        same_words = item.reworded or item.text == task.item.text
        before = line[: comment.start()] if same_words else f"{line[: match.start('rest')]}{escape(item.text)} "
        self._splice(task.index, task.index + 1, before + _comment(item, unknown) + line[comment.end() :])

    def close(self, item_id: str) -> None:
        """Removes ramble's own line, ticked or not. One that holds the owner's writing, or has notes, is ticked."""
        if task := self._find(item_id, ticked=False):
            if task.item.since is None or task.item.reworded or self.has_notes(task.index):
                self._mark(task, "x")
            else:
                self.erase(item_id)
        elif (task := self._find(item_id, ticked=True)) and task.item.since and not self.has_notes(task.index):
            self.erase(item_id)

    def reopen(self, item: Item) -> None:
        ticked = self._find(item.id, ticked=True)
        if ticked and not self.get(item.id):
            self._mark(ticked, " ")
        self.add(item)

    def erase(self, item_id: str) -> None:
        """Removes an item's line, ticked or not."""
        for task in reversed([task for task in self.tasks if task.item.id == item_id]):
            self._splice(task.index, task.index + 1)

    def overwrite(self, task: Task, text: str) -> None:
        """Replaces an item's words, whoever wrote them."""
        line = self.rows[task.index]
        match = _TASK.match(line)
        assert match
        rest = f"{escape(text)} {_comment(replace(task.item, text=text), {})}"
        self._splice(task.index, task.index + 1, line[: match.start("rest")] + rest + line[len(line.rstrip()) :])

    def _find(self, item_id: str | None, ticked: bool) -> Task | None:
        return next((task for task in self.tasks if task.item.id == item_id and task.ticked == ticked), None)

    def has_notes(self, index: int) -> bool:
        line, below = self.rows[index], "".join(self.rows[index + 1 : index + 2])
        return bool(below.strip()) and len(below) - len(below.lstrip()) > len(line) - len(line.lstrip())

    def _mark(self, task: Task, box: str) -> None:
        line = self.rows[task.index]
        match = _TASK.match(line)
        assert match
        self._splice(task.index, task.index + 1, match["lead"] + box + line[match.end("box") :])

    def _splice(self, start: int, end: int, *lines: str) -> None:
        self.rows[start:end] = lines
        self._tasks = None
