"""Transcripts and days in a tree: as blocks for merging, and the few edits that a merge makes to them."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

from ramble.memory import journal, transcript
from ramble.memory.files import appended, lines_of
from ramble.memory.ledger import BLANKED, Ledger, Revision
from ramble.memory.merge.three_way import Blocks
from ramble.memory.merge.tree import Tree
from ramble.memory.scrub import Secret
from ramble.memory.state import STATE

_HEADING = re.compile(f"^{transcript.HEADING.pattern}", re.MULTILINE)


def blocks(path: str, text: str) -> Blocks:
    """What precedes the first entry or revision, then each with the blank line above it, as it was appended."""
    headings = (journal.ENTRY if path.startswith("journal/") else _HEADING).finditer(text)
    starts = [("", 0), *((one["id"], one.start() - text.endswith("\n\n", 0, one.start())) for one in headings)]
    found: Blocks = {}
    for (key, start), (_, end) in pairwise([*starts, ("", len(text))]):
        found[key] = found.get(key, "") + text[start:end]
    return found


def append(tree: Tree, ledger: Ledger) -> Ledger:
    """Files a ledger's last revision, which a draft has just made."""
    revision = ledger.revisions[-1]
    text = tree.text(ledger.path) or transcript.write_head(ledger)
    tree.write(ledger.path, appended(text, transcript.write_revision(revision) + transcript.write_mark(revision)))
    _tell(tree, ledger, revision)
    return ledger


def retell(tree: Tree, ledger: Ledger, told_in: Ledger, news: Sequence[Revision]) -> None:
    """Makes the entries of another version's new revisions fit the revisions that now precede them."""
    told_with_another: list[Revision] = []
    for revision in told_in.revisions:
        if revision in told_with_another:
            continue
        path = told_in.day_of(revision)
        day = tree.text(path) or ""
        joined = journal.joined(day, told_in, revision) if journal.has_entry(day, revision.id) else []
        told_with_another += joined
        if not any(one in news for one in (revision, *joined)):
            continue
        words = journal.words_told(day, revision.id)
        told = journal.write_entry(told_in, revision, words, joined)
        stays = all(ledger.day_of(one) == path for one in (revision, *joined))  # Unless the other side has moved it.
        if told:
            entry = journal.write_entry(ledger, revision, words, joined) if stays else ""
            tree.write(path, day.replace(f"\n{told}", entry and f"\n{entry}") or None)
        for one in () if told and stays else (revision, *joined):
            _tell(tree, ledger, one, words)


def _tell(tree: Tree, ledger: Ledger, revision: Revision, words: Callable[[str], str] | None = None) -> None:
    day = tree.text(path := ledger.day_of(revision)) or ""
    if (
        told := journal.with_revisions(day, [(ledger, revision)], words or journal.words_told(day, revision.id))
    ) != day:
        tree.write(path, told)


def drop(tree: Tree, ledger: Ledger) -> tuple[list[str], str]:
    """Removes a duplicate and its entries. Returns its lines edited by hand, which stay, and its owner's notes."""
    edited = [line for path in ledger.days for line in _drop_entries(tree, ledger, path)]
    signs = (transcript.HEADING, transcript.ROW, transcript.ASIDE, transcript.FILED)
    body = "".join(list(blocks(ledger.path, tree.text(ledger.path) or "").values())[1:])
    tree.write(ledger.path, None)
    return edited, _paragraph(
        row for row in transcript.whole_rows(body) if not any(sign.match(transcript.unwrapped(row)) for sign in signs)
    )


def _drop_entries(tree: Tree, ledger: Ledger, path: str) -> list[str]:
    text = tree.text(path) or ""
    day = blocks(path, text)
    edited = []
    for revision in ledger.revisions:
        rest = day.get(revision.id, "")
        if ledger.path not in rest:
            continue
        words, joined = journal.words_told(rest, revision.id), journal.joined(text, ledger, revision)
        for line in filter(str.strip, lines_of(journal.write_entry(ledger, revision, words, joined))):
            rest = re.sub(r"\s+".join(map(re.escape, line.split())), "", rest, count=1)  # It may have been wrapped.
        own = [line for line in lines_of(rest) if not (journal.ENTRY.match(line) or BLANKED in line)]
        edited += [_unmarked(line) for line in own if journal.MARK.search(line)]
        day[revision.id] = _paragraph(map(_unmarked, own))
    tree.write(path, "".join(day.values()) or None)
    return edited


def scrub(tree: Tree, ledger: Ledger, ids: set[str]) -> None:
    """Does to a tree what `forget` does to the files."""
    secret = Secret.of(ledger, ids)
    for path in sorted(tree.naming(secret.signs, "journal", "transcripts", STATE), key=lambda one: one[0] == "t"):
        if text := tree.text(path):
            tree.write(path, secret.scrub(path, lambda entry: tree.ledger(entry.link), text))


def _unmarked(line: str) -> str:
    return journal.MARK.sub("", line).rstrip() + "\n" if journal.MARK.search(line) else line


def _paragraph(lines: Iterable[str]) -> str:
    text = "".join(lines).strip("\n")
    return text and f"\n{text}\n"
