"""The rules about the past: ramble only appended to the journal and transcripts, and never changed the charter."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, zip_longest

from ramble.memory import edits, journal
from ramble.memory.check.finding import Finding
from ramble.memory.check.history import Change, Commit, History
from ramble.memory.edits import only_appends, plain_lines
from ramble.memory.ledger import BLANKED

RULE = "append-only"
CHARTER = "CHARTER.md"
_RECORDING = re.compile(r"-([0-9a-f]{8})\.md")


def findings(past: History) -> Iterator[Finding]:
    twice = _filed_twice(past)
    judged: set[tuple[str, str]] = set()  # Lines that a commit removed. A merge only passes that on.
    for commit, change, old, new in past.texts(_could_alter):
        if only_appends(old, new):
            continue
        lost = _lost(old, new)
        if commit.parents > 1 or commit.action == "sync":
            lost = {
                number: line
                for number, line in lost.items()
                if (change.path, line) not in judged and not _merged_away(change.path, old, number, new, twice)
            }
            first = min(lost, default=None)
        elif commit.action in (None, edits.ACTION, "forget"):
            first = min(lost, default=None)
        else:
            first = first_difference(old, new)
        judged |= {(change.path, line) for line in lost.values()}
        if first and not _exempt(commit, old, new):
            yield _report(commit, change, first)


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
    """Forgetting, also when a later run had to commit it; and routing a transcript that waited."""
    forgot = commit.action == edits.ACTION and new.count(BLANKED) > old.count(BLANKED)
    return commit.action == "forget" or forgot or bool(new and "\n## heard `" in old)


def _filed_twice(past: History) -> set[str]:
    """The recordings that two clones each filed, by the hash that ends their transcripts' names."""
    added = Counter(
        recording
        for commit in past.commits
        for change in commit.changes
        if commit.parents < 2 and change.status == "A" and change.path.startswith("transcripts/")
        for recording in _RECORDING.findall(change.path)
    )
    return {recording for recording, times in added.items() if times > 1}


def _merged_away(path: str, old: str, number: int, new: str, twice: set[str]) -> bool:
    """Whether a line was a duplicate's, or held words that the other clone had forgotten."""
    *above, line = plain_lines(old)[:number]
    headings = journal.entries("\n".join([*above, line]))
    if twice.intersection(_RECORDING.findall(headings[-1].link if headings else path)):
        return True
    if number == 1 and line.startswith("# ") and not new:  # The title of a day that held only a duplicate.
        return True
    blanked = [row for row in plain_lines(new) if BLANKED in row]
    label = journal.MARK.search(line) or re.match(r"- `\w+`|  - heard", line)
    return bool(label and any(label[0] in row for row in blanked))


def _report(commit: Commit, change: Change, line: int) -> Finding:
    what = "removed this file" if change.status == "D" else "altered or removed what stood here"
    see = f" `git show {commit.id[:10]}` has the words." if commit.id else ""
    if commit.action in (None, edits.ACTION):
        return Finding(RULE, change.path, line, f"by hand, {commit} {what}.{see}", fails=False)
    return Finding(RULE, change.path, line, f"ramble's {commit} ({commit.action}) {what}.{see}")
