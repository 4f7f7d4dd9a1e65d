"""Copies of commits with forgotten words blanked. No branch moves here, and no object is removed.

A copy depends only on its original and on what is forgotten, so two clones that copy a commit make the same one.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ramble.errors import RambleError
from ramble.memory import journal, transcript, views
from ramble.memory.git import SLOW_S, Git, as_bytes
from ramble.memory.ledger import BLANKED, Ledger
from ramble.memory.scrub import Secret

FOLDERS = ("journal", "transcripts", "state.md", *views.PLACES)
_AT_ONCE = 2000  # Files that are held in memory together.
_SCRATCH = "refs/ramble/rewriting"


@dataclass(frozen=True)
class Rewritten:
    commits: dict[str, str] = field(default_factory=dict)  # From each original to its copy.
    blobs: frozenset[str] = frozenset()  # Those that hold the words.


class _File(NamedTuple):
    path: str
    blob: str


def rewrite(git: Git, tips: Sequence[str], left_alone: Sequence[str], ids: Collection[str]) -> Rewritten:
    """Copies the commits up to `tips` that need it. Words that `left_alone` holds too are past saving, and stay."""
    span = [*tips, *(f"^{commit}" for commit in left_alone)]
    versions = _ledgers_naming(git, span, ids)
    ids = _spoken_in(versions, ids)
    ids -= held_by(git, left_alone, ids, {ledger.path for ledger in versions})
    secret = Secret()
    for ledger in versions:
        secret |= Secret.of(ledger, ids)
    if not secret.ids:
        return Rewritten()

    paths = {path for path, text in _files(git, span, FOLDERS) if any(sign in text for sign in secret.signs)}
    commits = git.revisions(span, "--topo-order", "--reverse")
    holds = _blobs_by_commit(git, commits, sorted(paths))
    blanked = _blank(git, secret, holds)
    changes = {
        commit: {path: blanked[path, blob] for path, blob in files.items() if (path, blob) in blanked}
        for commit, files in holds.items()
    }
    return Rewritten(_copy(git, changes, secret), frozenset(blob for _, blob in blanked))


def held_by(git: Git, tips: Sequence[str], ids: Collection[str], transcripts: Collection[str]) -> set[str]:
    """The utterances whose words these commits or their ancestors hold. Whatever has them has their transcript."""
    return _spoken_in(_ledgers_naming(git, tips, ids, sorted(transcripts)), ids) if tips and transcripts else set()


def _spoken_in(ledgers: Sequence[Ledger], ids: Collection[str]) -> set[str]:
    lines = (line for ledger in ledgers for revision in ledger.revisions for line in revision.lines)
    return {line.id for line in lines if line.id in ids and line.text not in ("", BLANKED)}


def _ledgers_naming(
    git: Git, span: Sequence[str], ids: Collection[str], places: Sequence[str] = ("transcripts",)
) -> list[Ledger]:
    if not ids:
        return []
    named = re.compile("|".join(ids))
    return [one for path, text in _files(git, span, places) if named.search(text) and (one := _ledger(path, text))]


def _ledger(path: str, text: str) -> Ledger | None:
    try:
        return transcript.read(path, text)
    except RambleError:
        return None


def _files(git: Git, span: Sequence[str], places: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The path and text of each version of the Markdown files in these places."""
    listed = git.revisions([*span, "--", *places], "--objects", "--full-history")
    files = [(row.partition(" ")[0], row.partition(" ")[2]) for row in listed if row.endswith(".md")]
    for start in range(0, len(files), _AT_ONCE):
        some = files[start : start + _AT_ONCE]
        yield from zip((path for _, path in some), git.read(some), strict=True)


def _blobs_by_commit(git: Git, commits: Sequence[str], paths: Sequence[str]) -> dict[str, dict[str, str]]:
    pairs = [(commit, path) for commit in commits for path in paths]
    asked = "".join(f"{commit}:{path}\n" for commit, path in pairs)
    answers = git.call("cat-file", "--batch-check=%(objectname)", stdin=asked, timeout_s=SLOW_S).split("\n")
    found: dict[str, dict[str, str]] = {commit: {} for commit in commits}
    for (commit, path), answer in zip(pairs, answers, strict=False):
        if not answer.endswith(" missing"):
            found[commit][path] = answer
    return found


def _blank(git: Git, secret: Secret, holds: dict[str, dict[str, str]]) -> dict[tuple[str, str], _File]:
    """By path and blob, the file without the words, wherever that is another."""
    first_seen = {(path, blob): commit for commit in reversed(holds) for path, blob in holds[commit].items()}
    texts = git.read([(blob, path) for path, blob in first_seen])
    changed = {}
    for ((path, blob), commit), text in zip(first_seen.items(), texts, strict=True):

        def ledger_of(entry: journal.Entry, commit: str = commit) -> Ledger | None:
            return _ledger(entry.link, git.read([(f"{commit}:{entry.link}", entry.link)])[0])

        if (scrubbed := secret.scrub(path, ledger_of, text)) != text:
            changed[path, blob] = scrubbed, views.name_without(path, text, secret.ids)
    blobs = git.write(list(changed.values()))
    return {old: _File(path, blob) for (old, (_, path)), blob in zip(changed.items(), blobs, strict=True)}


def _copy(git: Git, changes: dict[str, dict[str, _File]], secret: Secret) -> dict[str, str]:
    """`changes` has the new files by commit and path, parents first. A signature cannot be copied, and is dropped."""
    marks: dict[str, str] = {}
    script = []
    for commit, raw in zip(changes, git.read([(commit, "") for commit in changes]), strict=True):
        head, _, message = raw.partition("\n\n")
        fields = [row.partition(" ")[::2] for row in head.split("\n")]
        parents = [marks.get(value, value) for key, value in fields if key == "parent"]
        if not (changes[commit] or any(parent.startswith(":") for parent in parents)):
            continue
        marks[commit] = f":{len(marks) + 1}"
        for sentence in sorted(secret.words):
            message = message.replace(sentence, BLANKED) if len(sentence.split()) > 2 else message
        script += [f"reset {_SCRATCH}", f"commit {_SCRATCH}", f"mark {marks[commit]}"]
        script += [f"{key} {value}" for key, value in fields if key in ("author", "committer", "encoding")]
        script += [f"data {len(as_bytes(message))}", message]
        script += [f"{'merge' if place else 'from'} {parent}" for place, parent in enumerate(parents)]
        script += [
            f'M 040000 {fields[0][1]} ""',
            *(f"D {path}" for path, new in changes[commit].items() if new.path != path),
            *(f"M 100644 {new.blob} {new.path}" for new in changes[commit].values()),
        ]
    script += ["", *(f"get-mark {mark}" for mark in marks.values()), f"reset {_SCRATCH}", ""]
    options = ("--quiet", "--date-format=raw-permissive")
    copies = git.call("fast-import", *options, stdin="\n".join(script), timeout_s=SLOW_S).split()
    return dict(zip(marks, copies, strict=True))
