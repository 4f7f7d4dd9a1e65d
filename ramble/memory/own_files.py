"""Telling what ramble wrote from what its owner did, wherever a copy of it turns up."""

import re

from ramble.memory import journal, scaffold, transcript, views
from ramble.memory.state import ANCHOR, COMMENT, STAMP

_DAY_TITLE = re.compile(r"# \w+ \d\d? \w+ \d{4}")


def is_own_line(line: str) -> bool:
    """Whether it has one of the comments of the list or the journal."""
    return ANCHOR in line or any(mark.search(line) for mark in (COMMENT, STAMP, journal.MARK))


def is_own_file(text: str) -> bool:
    """Whether it is one of a repository's files, edited or not. A note into which some lines were pasted is not."""
    first, *rest = [line.strip() for line in text.splitlines() if line.strip()] or [""]
    if views.seal_of(text) or (rest and STAMP.fullmatch(rest[-1])):
        return True
    if first == "---":
        return any(map(transcript.HEADING.fullmatch, rest))
    for title, *body in map(str.splitlines, scaffold.templates().values()):
        if first == title and (not body or any(line in body or is_own_line(line) for line in rest)):
            return True
    return bool(_DAY_TITLE.fullmatch(first) and any(map(journal.ENTRY.match, rest)))
