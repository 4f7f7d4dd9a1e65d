"""A hit as it is read: among the sentences around it, and if it is very long, only the words around the match."""

import contextlib
import re
import sqlite3
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from ramble.errors import RambleError
from ramble.memory import Memory, passages
from ramble.memory.passages import Passage
from ramble.recall import words
from ramble.recall.database import TOKENIZER, holding

LONGEST = 600  # Characters of a hit.
LONGEST_NEIGHBOUR = 200
_PIECE = re.compile(r".{1,99}(?:\s|$)|.{1,100}", re.DOTALL)  # Whole words, in a script that has spaces.


class Around(NamedTuple):
    before: list[str]
    after: list[str]
    place: int = 0  # The hit's own, among the sentences of its recording or file.


def neighbours(memory: Memory, hits: Sequence[Passage], most: int) -> Iterator[Around]:
    """For each hit, up to so many sentences on each side, of the same recording or the same handwritten file."""
    read = cache(partial(passages.read, memory))
    for hit in hits:
        try:
            fellows = _fellows(memory, read(hit.path), hit)
        except (RambleError, OSError):
            fellows = []
        place = next((n for n, one in enumerate(fellows) if (one.line, one.text) == (hit.line, hit.text)), None)
        if place is None:  # The file has just changed.
            yield Around([], [])
            continue
        before, after = fellows[max(place - most, 0) : place], fellows[place + 1 : place + 1 + most]
        yield Around([_end(one.words) for one in before], [_start(one.words) for one in after], place)


def _fellows(memory: Memory, file: Sequence[Passage], hit: Passage) -> list[Passage]:
    """In spoken order, since a corrected sentence stands further down the day."""
    found = [one for one in file if one.recording == hit.recording]
    for summary in memory.index.with_line(hit.id)[:1] if hit.id and hit.recording else ():
        by_id = {one.id: one for one in found} | {hit.id: hit}
        return [by_id[line_id] for line_id in summary.ids.split() if line_id in by_id]
    return found


def _start(text: str) -> str:
    return text if len(text) <= LONGEST_NEIGHBOUR else text[:LONGEST_NEIGHBOUR].rsplit(" ", 1)[0] + " …"


def _end(text: str) -> str:
    return text if len(text) <= LONGEST_NEIGHBOUR else "… " + text[-LONGEST_NEIGHBOUR:].split(" ", 1)[-1]


class Excerpt(NamedTuple):
    text: str  # A stretch of the whole, with nothing added.
    cut_before: bool = False
    cut_after: bool = False

    def __str__(self) -> str:
        return "… " * self.cut_before + self.text + " …" * self.cut_after


def excerpt(text: str, query: str) -> Excerpt:
    """Where most of the query's rarer words are. With none of them it is the start, which gave the text its meaning."""
    if len(text) <= LONGEST:
        return Excerpt(text)
    pieces, scores = _PIECE.findall(text), dict[int, float]()
    pairs = ["".join(pieces[n : n + 2]) for n in range(len(pieces))]
    for holders in _holders(pairs, [*words.terms(query), words.fold(query)]):
        scores |= {n: scores.get(n, 0) + 1 + 1 / len(holders) for n in holders}
    best = max(sorted(scores), key=scores.__getitem__, default=0)
    start = max(min(best - 1, len(pieces) - 5), 0)
    return Excerpt("".join(pieces[start : start + 5]).strip(), start > 0, start + 5 < len(pieces))


def matches(text: str, query: str) -> list[tuple[int, int]]:
    """Where the query's words are, in any inflection."""
    found = list(re.finditer(r"\w+", text))
    numbers = {n for holders in _holders([one[0] for one in found], words.terms(query)) for n in holders}
    return [found[n].span() for n in sorted(numbers)]


def _holders(texts: Sequence[str], phrases: Sequence[str]) -> list[list[int]]:
    """For each phrase, the texts that have it as the index would find it."""
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE VIRTUAL TABLE words USING fts5(folded, {TOKENIZER}, content = '')")
        database.executemany("INSERT INTO words (rowid, folded) VALUES (?, ?)", enumerate(map(words.fold, texts)))
        return [holding(database, phrase) for phrase in dict.fromkeys(phrases) if phrase]
