"""The repository as passages: each standing utterance once, and every sentence that was written by hand."""

import contextlib
import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from ramble.errors import RambleError
from ramble.memory import journal, own_files, scaffold, topic_pages, transcript, views
from ramble.memory.files import plain_lines
from ramble.memory.ledger import BLANKED
from ramble.memory.state import STAMP, STATE, StateFile
from ramble.memory.store import Memory
from ramble.text import unescape
from transcribe import sentences

LONGEST_WRAPPED = 600  # Characters. More than this without a full stop is a table or a list, and is taken by line.

_TAKEN = "\0"  # Stands for a character that has been dealt with, so that offsets stay true.
_NO_NOTE = re.compile(rf"\..*|node_modules|{transcript.NAME.pattern}")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
BOOKKEEPING = re.compile(
    "|".join(
        [
            r"^# \w+ \d\d? \w+ \d{4}$",
            r"\[[^\]\n]*\]\(\.\./transcripts/[^)\s]+\)(?: \(added by [^<\n]+\))?"
            r"(?:, [a-z ]+(?:\d{4}-\d\d-\d\d)?(?= <!--))?(?: · [^<\n]+(?=<!-- entry))?",
            rf"{re.escape(journal.LABELS['withdrawn'])}: [^<]*(?=<!-- withdrawn)",
            rf"^- (?:{'|'.join(map(re.escape, journal.LABELS.values()))}): ",
            journal.MARK.pattern,
        ]
    ),
    re.MULTILINE,
)
_MARKUP = re.compile(r"^(?:[>·]\s*|(?:#{1,6}|[-*+]|\d+[.)]|\[.?\])\s+)+|\s·$")


@dataclass(frozen=True)
class Passage:
    path: str
    line: int  # From 1, where it begins.
    text: str  # With a line break wherever the file has one.
    at: datetime
    id: str = ""  # Of its utterance or item.
    entry: str = ""
    recording: str = ""
    author: str = ""  # Empty for the owner.

    @property
    def words(self) -> str:
        return " ".join(self.text.split())

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}"


def stamps(memory: Memory, skip: Collection[Path] = ()) -> dict[str, str]:
    """The files that hold passages, each with something that changes when it does.

    Transcripts need no watching: whatever supersedes an utterance also adds an entry to its day.
    """
    closed = {path.resolve() for path in (memory.root / "transcripts", *skip)}
    found, folders = {}, [""]
    for folder in folders:
        with contextlib.suppress(FileNotFoundError, PermissionError), os.scandir(memory.root / folder) as listing:
            for one in listing:
                if _NO_NOTE.fullmatch(one.name) or not one.name.isprintable():
                    continue
                if one.name.lower().endswith((".md", ".markdown")) and one.is_file():
                    if own_files.is_stray(memory.root, folder + one.name):
                        continue
                    stat = one.stat()
                    found[folder + one.name] = f"{stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
                elif one.is_dir(follow_symlinks=False) and Path(one.path).resolve() not in closed:
                    folders.append(f"{folder}{one.name}/")
    return found


def read(memory: Memory, path: str) -> list[Passage]:
    """A file's passages in order, as it stands now."""
    rows = [row.replace("\xa0", " ").rstrip() for row in plain_lines(memory.files.read(path))]
    if not rows or views.seal_of(rows[0]):  # A view only repeats the journal.
        return []
    origin = Passage(path, 1, "", _date(memory.root / path))
    if path.startswith("journal/"):
        return _day(memory, "\n".join(rows), origin)

    found = []
    ours = set(scaffold.templates().get(path, "").splitlines())
    if views.is_in_place(path):  # Of a view that was edited and set aside, only the edits are new.
        ours.update(filter(topic_pages.OWN_LINE.fullmatch, rows))
    if path == STATE:
        file, items = StateFile("\n".join(rows)), memory.state()
        for row in file.rows:
            item = items.get(row.id)
            ours.update(file.source(row).splitlines())
            if row.handwritten or item.reworded:  # Otherwise the journal has these very words.
                here = replace(origin, line=row.start + 1, at=item.since or origin.at, author=item.author)
                found.append(replace(here, text=row.text, id=row.id))
    text = "\n".join("" if row in ours or STAMP.fullmatch(row) else row for row in rows)
    found += [one for stretch in _untaken(text) for _, one in _sentences(text, *stretch, origin)]
    return sorted((one for one in found if _says_something(one.text)), key=lambda one: one.line)


def _date(path: Path) -> datetime:
    """The day in a file's name, or else when it was last saved."""
    with contextlib.suppress(ValueError, OverflowError):
        if named := _DAY.search(path.name):
            return datetime.fromisoformat(named[0]).astimezone()
    return datetime.fromtimestamp(int(path.stat().st_mtime)).astimezone()


def _day(memory: Memory, text: str, origin: Passage) -> list[Passage]:
    found: list[tuple[int, Passage]] = []
    rest = list(BOOKKEEPING.sub(lambda match: _blank(match[0]), text))
    entries = journal.entries(text)
    above = "".join(rest[: entries[0].start] if entries else rest)
    found += [one for stretch in _untaken(above) for one in _sentences(text, *stretch, origin)]
    for entry in entries:
        try:
            ledger = memory.ledger(entry.link)
        except RambleError:
            ledger = None  # The journal alone tells the story, if less exactly.
        spans = list(journal.spans(text, entry, ledger)) if ledger else []
        here = replace(origin, entry=entry.id)
        here = replace(here, at=ledger.recorded_at, recording=ledger.id, author=ledger.author) if ledger else here
        for span in spans:
            written = text[span.start : span.end]
            rest[span.start : span.end] = _blank(written)
            if ledger and _stands(memory, span):
                words = "\n".join(map(unescape, written.split("\n"))) if "\n" in written else span.text
                found.append((span.start, replace(here, line=_line(text, span.start), text=words, id=span.id)))
        found += _edited(text, "".join(rest[entry.start : entry.end]), entry, spans, here)
    return [one for _, one in sorted(found, key=lambda pair: pair[0]) if _says_something(one.text)]


def _stands(memory: Memory, span: journal.Span) -> bool:
    """A line about an item repeats the utterance that opened it, unless the words are the owner's own writing."""
    if span.mark in journal.SPOKEN:
        return not span.superseded
    return span.mark != "withdrawn" and memory.index.is_typed(span.id)


def _edited(
    text: str, rest: str, entry: journal.Entry, spans: Sequence[journal.Span], origin: Passage
) -> Iterator[tuple[int, Passage]]:
    """What is left of an entry. A sentence in the place of an utterance is that utterance, reworded by hand."""
    for offset, stretch in _untaken(rest):
        written = list(_sentences(text, entry.start + offset, stretch, origin))
        for start, one in written:
            mark = journal.MARK.search(text, start, entry.end)
            if not mark or mark["mark"] == "entry" or "\n\n" in text[start : mark.start()]:
                yield start, one
                continue
            if mark["mark"] not in journal.SPOKEN and not origin.recording:
                continue
            ids = _missing(mark, start, spans)
            fellows = [other for other, _ in written if "\n\n" not in text[other : mark.start()]]
            ids = [ids[fellows.index(start)]] if len(ids) == len(fellows) else ids
            later = [other for other in journal.MARK.finditer(text, mark.end()) if other["mark"] == "withdrawn"]
            standing = [one_id for one_id in ids if not any(one_id in other["ids"] for other in later)]
            if standing or not ids:
                yield start, replace(one, id="".join(standing[:1]))


def _missing(mark: re.Match[str], start: int, spans: Sequence[journal.Span]) -> list[str]:
    """The ids of a line whose words should have stood around `start`, and do not."""
    places = {span.id: span.start for span in spans if span.mark == mark["mark"]}
    missing: list[str] = []
    for one_id in mark["ids"].split():
        if one_id not in places:
            missing.append(one_id)
        elif places[one_id] > start:
            break
        else:
            missing = []
    return missing


def _untaken(text: str) -> list[tuple[int, str]]:
    return [(match.start(), match[0]) for match in re.finditer(f"[^{_TAKEN}]+", text) if _says_something(match[0])]


def _sentences(text: str, offset: int, stretch: str, origin: Passage) -> Iterator[tuple[int, Passage]]:
    """The sentences in a stretch of the text, each with its offset."""
    letters = [index for index, character in enumerate(stretch) if not character.isspace()]
    done, line, counted = 0, _line(text, offset), 0
    for sentence in sentences(stretch):
        start = letters[done]
        done += len("".join(sentence.split()))
        line, counted = line + stretch.count("\n", counted, start), start
        rows = [unescape(_MARKUP.sub("", row.strip())) for row in stretch[start : letters[done - 1] + 1].split("\n")]
        for below, words in enumerate(rows if len(sentence) > LONGEST_WRAPPED else ["\n".join(rows)]):
            if _says_something(words):
                yield offset + start, replace(origin, line=line + below, text=words)


def _blank(text: str) -> str:
    return re.sub(".", _TAKEN, text)


def _line(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _says_something(text: str) -> bool:
    return any(map(str.isalnum, text.replace(BLANKED, "")))
