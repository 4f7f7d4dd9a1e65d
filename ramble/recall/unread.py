"""The files that the index has yet to take in, skimmed to tell which of them a query needs.

Reading a day properly means parsing its transcripts, which for ten years takes far too long. A passage never has a word
that its paragraph lacks, so no passage can score more than its paragraph does. None of this is ever stored.
"""

import contextlib
import re
import sqlite3
from collections.abc import Iterable
from datetime import date
from functools import cached_property

from ramble.errors import RambleError
from ramble.memory import Memory
from ramble.memory.passages import BOOKKEEPING
from ramble.recall.database import TOKENIZER, holding
from ramble.recall.words import fold
from ramble.text import unescape

SENTENCE_CHARACTERS = 100  # With its share of headings and ids.


def day_of(path: str) -> date | None:
    """When all of a journal file was said. Any other file may hold words of any day."""
    with contextlib.suppress(ValueError):
        if named := re.fullmatch(r"journal/(\d{4}-\d\d-\d\d)\.md", path):
            return date.fromisoformat(named[1])
    return None


class Unread:
    def __init__(self, memory: Memory, stamps: dict[str, str]) -> None:
        self._stamps = stamps
        self._texts = dict.fromkeys(stamps, "")
        for path in stamps:
            with contextlib.suppress(RambleError, OSError):  # The index names it, when its turn comes.
                self._texts[path] = memory.files.read(path)

    def __bool__(self) -> bool:
        return bool(self._texts)

    @property
    def sentences(self) -> int:
        """Roughly how many the files hold."""
        return sum(map(len, self._texts.values())) // SENTENCE_CHARACTERS

    def take(self, paths: Iterable[str]) -> dict[str, str]:
        """Hands these over to be read, with their stamps."""
        taken = {path: self._stamps[path] for path in paths}
        for path in taken:
            del self._texts[path]
        return taken

    def newest(self, sentences: int) -> list[str]:
        """Files that hold about so many, and those in which nothing could be read."""
        found, room = [], sentences * SENTENCE_CHARACTERS
        for path, text in self._texts.items():
            if room > 0 or not text:
                found.append(path)
                room -= len(text)
        return found

    def naming(self, name: str) -> list[str]:
        """The files that `path:line` or the start of an id may mean. A link has eight letters of a recording's id."""
        start = re.escape(name[:8].lower())
        named = re.compile(rf"<!--\s+\w+\s(?:[^>]*\s)?{start}|-{start}[0-9a-f]*\.md\)")
        return [path for path, text in self._texts.items() if name.startswith(f"{path}:") or named.search(text)]

    @cached_property
    def paragraphs(self) -> list[tuple[str, str]]:
        """Each one's file and words, of the files that were left when this was first asked."""
        return [
            (path, paragraph if paragraph.isascii() and "&" not in paragraph else fold(unescape(paragraph)))
            for path, text in self._texts.items()
            for paragraph in re.split(r"\n\s*\n", BOOKKEEPING.sub(" ", text) if day_of(path) else text)
            if paragraph.strip("# \n")
        ]

    @property
    def size(self) -> int:
        return len(self.paragraphs)

    def holding(self, phrase: str) -> list[int]:
        """The paragraphs that have this folded phrase, in any inflection."""
        return holding(self._words, phrase) if self.paragraphs else []

    @cached_property
    def _words(self) -> sqlite3.Connection:
        database = sqlite3.connect(":memory:")
        database.execute(f"CREATE VIRTUAL TABLE words USING fts5(folded, {TOKENIZER}, content = '')")
        rows = enumerate(words for _, words in self.paragraphs)
        database.executemany("INSERT INTO words (rowid, folded) VALUES (?, ?)", rows)
        return database

    def close(self) -> None:
        if "_words" in vars(self):
            self._words.close()
