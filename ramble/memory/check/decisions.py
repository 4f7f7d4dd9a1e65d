"""The rules about RFCs: an acceptance is the owner's and changes nothing else, and the problem comes first."""

import re
from collections.abc import Iterator

from ramble.memory import rfc
from ramble.memory.check.appending import first_difference
from ramble.memory.check.finding import Finding
from ramble.memory.check.history import Change, Commit, History
from ramble.memory.files import plain_lines

_PART = re.compile(rf"rfcs/[^/\n]+/(?:{'|'.join(rfc.PARTS)})\.md")
_Faults = dict[str, tuple[int, str, bool]]  # By rule: line, message, and whether it fails.


def findings(past: History) -> Iterator[Finding]:
    """Only a file's latest acceptance and latest drafting count, so that a fault can be put right."""
    faults: dict[str, _Faults] = {}
    before: dict[str, _Faults] = {}
    current = None
    for commit, change, old, new in past.texts(lambda commit, one: commit.parents < 2 and _PART.fullmatch(one.path)):
        if commit is not current:
            current, before = commit, dict(faults)
        if origin := _moved_from(commit, change):
            faults[change.path] = before.get(origin, {})
        elif commit.parents:  # What came before a first commit cannot be known.
            faults[change.path] = _judge(past, commit, change, old, new, faults.get(change.path, {}))
    for path, standing in faults.items():
        yield from (Finding(rule, path, *fault) for rule, fault in standing.items())


def _moved_from(commit: Commit, change: Change) -> str | None:
    moved = (one.path for one in commit.changes if one.status == "D" and one.old == change.new)
    return next(moved, None) if change.status == "A" else None


def _judge(past: History, commit: Commit, change: Change, old: str, new: str, earlier: _Faults) -> _Faults:
    faults = dict(earlier)
    if rfc.is_accepted(old) != rfc.is_accepted(new):
        faults.pop("acceptance", None)
        if rfc.is_accepted(new) and (fault := _bad_acceptance(commit, old, new)):
            faults["acceptance"] = fault
    line = rfc.first_words(new)
    if not line:
        faults.pop("rfc-order", None)
    elif change.path.endswith("/recommendation.md") and not rfc.first_words(old):
        problem = change.path.replace("/recommendation.md", "/problem.md")
        [text] = past.git.read([(f"{commit.id}:{problem}", problem)]) if commit.id else [past.git.on_disk(problem)]
        if not rfc.is_accepted(text):
            faults["rfc-order"] = line, f"{commit} drafted this recommendation before its problem was accepted.", True
    return faults


def _bad_acceptance(commit: Commit, old: str, new: str) -> tuple[int, str, bool] | None:
    line = rfc.status_line(new)
    if not commit.id:
        return line, "it is not accepted until that is committed. `ramble rfc accept` does so.", False
    if commit.action:
        return line, f"ramble's {commit} ({commit.action}) accepted this, which only its owner may.", True
    expected, found = rfc.with_status(old, "accepted"), rfc.with_status(new, "accepted")
    if not old or plain_lines(expected) != plain_lines(found):
        return first_difference(expected, found), f"{commit} accepted this, and changed more than the status.", True
    if commit.changes[1:]:
        return line, f"{commit} accepted this, and changed other files too.", True
    return None
