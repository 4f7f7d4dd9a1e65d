"""Telling what ramble wrote from what its owner did, wherever a copy of it turns up."""

import contextlib
import re
from pathlib import Path

from ramble.memory import journal, scaffold, transcript, views
from ramble.memory.names import CONFLICT_MARK
from ramble.memory.state import ANCHOR, COMMENT, STAMP

_DAY_TITLE = re.compile(r"# \w+ \d\d? \w+ \d{4}")
_NAMED_AFTER = re.compile(r"(?:journal/\d{4}-\d\d-\d\d|transcripts/.*-\d{4}-[0-9a-f]{8})(?P<mark>[^/]+)\.md")


def is_own_line(line: str) -> bool:
    """Whether it has one of the comments of the list or the journal."""
    return ANCHOR in line or any(mark.search(line) for mark in (COMMENT, STAMP, journal.MARK))


def is_own_file(text: str) -> bool:
    """Whether it is one of a repository's files, edited or not. A note into which some lines were pasted is not."""
    if not (lines := [line.strip() for line in text.splitlines() if line.strip()]):
        return False
    first, *rest = lines
    if views.seal_of(text) or (rest and STAMP.fullmatch(rest[-1])):
        return True
    if first == "---":
        return any(map(transcript.HEADING.fullmatch, rest))
    for title, *body in map(str.splitlines, scaffold.templates().values()):
        if first == title and (not body or any(line in body or is_own_line(line) for line in rest)):
            return True
    return bool(_DAY_TITLE.fullmatch(first) and any(map(journal.ENTRY.match, rest)))


def is_stray(root: Path, name: str) -> bool:
    """Whether this is a copy of a day or a transcript, left beside it by a sync tool or a file manager."""
    if not (named := _NAMED_AFTER.fullmatch(name)):
        return False
    if CONFLICT_MARK.fullmatch(named["mark"]) or name.startswith("transcripts/"):
        return True
    with contextlib.suppress(OSError), (root / name).open(errors="replace") as file:
        return bool(journal.ENTRY.search(file.read(10_000)))
    return False


def strays(root: Path) -> list[str]:
    paths = [*root.glob("journal/*.md"), *root.glob("transcripts/**/*.md")]
    return sorted(name for path in paths if is_stray(root, name := path.relative_to(root).as_posix()))
