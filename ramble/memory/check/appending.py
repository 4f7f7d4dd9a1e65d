"""The rules about the past: ramble only appended to the journal and transcripts, and never changed the charter."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest

from ramble.memory import edits, journal, transcript
from ramble.memory.check.finding import Finding
from ramble.memory.check.history import Change, Commit, History
from ramble.memory.edits import only_appends
from ramble.memory.files import plain_lines
from ramble.memory.ledger import BLANKED, Action

RULE = "append-only"
CHARTER = "CHARTER.md"
_BY_HAND = (None, edits.ACTION)
_RECORDING = re.compile(r"-([0-9a-f]{8})\.md")


def findings(past: History, filed: set[str]) -> Iterator[Finding]:
    """`filed` has the hash of each copy of each recording, as it ends a transcript's name."""
    filed = filed | _filed_twice(past)
    judged: set[tuple[str, str]] = set()  # Lines that a commit removed. A later merge only passes that on.
    for commit, group in groupby(past.texts(_could_alter), lambda step: step[0]):
        steps = [step[1:] for step in group]
        merge = _Merge(steps, filed) if commit.parents > 1 else None
        removed = set()
        for change, old, new in steps:
            if only_appends(old, new):
                continue
            lost = _lost(old, new)
            removed |= {(change.path, line) for line in lost.values()}
            if merge:
                fresh = (number for number, line in lost.items() if (change.path, line) not in judged)
                first = next((number for number in fresh if not merge.may_drop(change.path, old, number, new)), None)
            elif commit.action in _BY_HAND:
                first = min(lost, default=None)
            else:
                first = first_difference(old, new)
            if first and not _exempt(commit, old, new):
                yield _report(commit, change, first)
        judged |= removed


class _Merge:
    """What a merge may take from a parent: a duplicate, forgotten words, and what two clones told differently."""

    def __init__(self, steps: Sequence[tuple[Change, str, str]], filed: set[str]) -> None:
        transcripts = [step for step in steps if step[0].path.startswith("transcripts/")]
        self._duplicates = {
            change.path
            for change, old, new in transcripts
            if (_filing(old) != _filing(new) if new else filed.intersection(_RECORDING.findall(change.path)))
        }
        against = Counter(change.path for change, *_ in transcripts)
        self._retold = {path for path, parents in against.items() if parents > 1}

    def may_drop(self, path: str, old: str, number: int, new: str) -> bool:
        *above, line = plain_lines(old)[:number]
        entries = journal.entries("\n".join([*above, line]))
        if path in self._duplicates or (entries and entries[-1].link in self._duplicates | self._retold):
            return True
        if number == 1 and line.startswith("# ") and not new:  # The title of a day that held only a duplicate.
            return True
        return _was_blanked(line, new)


def _was_blanked(line: str, new: str) -> bool:
    if line.startswith("source:"):
        return any(row.startswith('source: "unnamed-') for row in plain_lines(new))
    label = journal.MARK.search(line) or re.match(r" *- `\w+`|  - heard|title:", line)
    return bool(label and any(label[0] in row and BLANKED in row for row in plain_lines(new)))


def charter_findings(past: History) -> Iterator[Finding]:
    texts = past.texts(lambda commit, change: commit.action and change.path == CHARTER and change.status != "A")
    for commit, group in groupby(texts, lambda step: step[0]):
        versions = [(old, new) for *_, old, new in group]
        old, new = versions[0]
        if commit.parents > 1:
            # Joining the owner's edits from two machines changes nothing: each line is theirs.
            sides, result = [set(plain_lines(side)) for side, _ in versions], set(plain_lines(new))
            if len(sides) < commit.parents or set.intersection(*sides) <= result <= set.union(*sides):
                continue
        if plain_lines(old) != plain_lines(new):
            message = f"ramble changed the charter in {commit}. `git show {commit.id[:10]}` has your words."
            yield Finding("charter", CHARTER, first_difference(old, new), message)


def first_difference(old: str, new: str) -> int:
    pairs = enumerate(zip_longest(plain_lines(old), plain_lines(new)), 1)
    return next((number for number, (before, after) in pairs if before != after), 1)


def _could_alter(_: Commit, change: Change) -> bool:
    return change.status != "A" and change.path.endswith(".md") and change.path.split("/")[0] in edits.APPEND_ONLY


def _lost(old: str, new: str) -> dict[int, str]:
    """The lines, by number, that are nowhere in the new text."""
    kept = set(plain_lines(new))
    return {number: line for number, line in enumerate(plain_lines(old), 1) if line.strip() and line not in kept}


def _exempt(commit: Commit, old: str, new: str) -> bool:
    """Forgetting, also in a commit that had to be made later or replaced; and routing a transcript that waited."""
    only_blanked = all(_was_blanked(line, new) for line in _lost(old, new).values())
    forgot = new.count(BLANKED) > old.count(BLANKED) and (commit.action == edits.ACTION or only_blanked)
    return commit.action == Action.FORGET or forgot or bool(new and "\n## heard `" in old)


def _filed_twice(past: History) -> set[str]:
    """The recordings that two clones each filed, even if their owner has since removed them."""
    added = Counter(
        recording
        for commit in past.commits
        for change in commit.changes
        if commit.parents < 2 and change.status == "A" and change.path.startswith("transcripts/")
        for recording in _RECORDING.findall(change.path)
    )
    return {recording for recording, times in added.items() if times > 1}


def _filing(text: str) -> str | None:
    """The first revision's heading, which says when that clone filed the recording."""
    return next((line for line in plain_lines(text) if transcript.HEADING.fullmatch(line)), None)


def _report(commit: Commit, change: Change, line: int) -> Finding:
    what = "removed this file" if change.status == "D" else "altered or removed what stood here"
    see = f" `git show {commit.id[:10]}` has the words." if commit.id else ""
    if commit.action in _BY_HAND:
        return Finding(RULE, change.path, line, f"by hand, {commit} {what}.{see}", fails=False)
    return Finding(RULE, change.path, line, f"ramble's {commit} ({commit.action}) {what}.{see}")
