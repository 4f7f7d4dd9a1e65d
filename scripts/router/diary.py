"""Labelled diaries: one person's memos over days, with what each sentence does to the list.

"@ 2026-05-04 08:12" starts a memo, each line is a sentence, and "|" is a pause for thought. Labels follow in braces:

    +rent                    opens an item, the whole sentence
    +rent "Pay the rent"     opens an item with these of its words
    +rent<                   opens an item that needs the sentence before
    ?rent                    may open an item, or not
    =rent                    is about the item, which stays open
    move rent, done rent, drop rent
"""

import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

_LABEL = re.compile(r'(\+|\?|=|done|drop|move) ?([a-z0-9]+)(<?)(?: "(.*)")?')


@dataclass(frozen=True)
class Label:
    does: str
    task: str
    leans: bool
    words: str | None


@dataclass(frozen=True)
class Line:
    spoken: str  # With its pauses.
    labels: tuple[Label, ...]

    @property
    def text(self) -> str:
        return re.sub(r" ?\| ?", " ", self.spoken).strip()


def read_diary(path: Path) -> dict[datetime, list[Line]]:
    blocks = (block.splitlines() for block in path.read_text(encoding="utf-8").split("\n@ ")[1:])
    return {datetime.fromisoformat(at): [_line(line) for line in lines if line.strip()] for at, *lines in blocks}


def _line(line: str) -> Line:
    spoken, _, labels = line.strip().removesuffix("}").partition(" {")
    found = (_LABEL.fullmatch(label.strip()).groups() for label in labels.split(";") if label)
    return Line(spoken, tuple(Label(does, task, bool(leans), words) for does, task, leans, words in found))
