"""Every commit and the files that it changed, read from git in bulk."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ramble.memory.git import TRAILER, Git

_RAW = ("--raw", "-z", "--no-abbrev", "--no-renames")
_CHANGE = re.compile(r":\d+ \d+ (\w+) (\w+) ([A-Z])\0([^\0]+)\0")
_AT_ONCE = 1000  # Changes whose texts are held in memory together.


@dataclass(frozen=True)
class Change:
    """A file in a commit, against one parent. `old` and `new` name blobs."""

    old: str
    new: str
    status: str
    path: str


@dataclass(frozen=True)
class Commit:
    id: str  # Empty for the edits that are not committed yet.
    parents: int
    action: str | None  # Its trailer. The owner's own commits have none.
    changes: list[Change]

    def __str__(self) -> str:
        return f"commit {self.id[:10]}" if self.id else "an uncommitted edit"


class History:
    def __init__(self, git: Git) -> None:
        self.git = git
        self.commits: list[Commit] = []  # Parents before their children.
        self._uncommitted: dict[str, str] = {}
        if git.ask("rev-parse", "--verify", "HEAD"):
            self.commits = [*self._log(), self._work_tree()]

    def texts(self, wanted: Callable[[Commit, Change], object]) -> Iterator[tuple[Commit, Change, str, str]]:
        """The wanted changes in order, each with the file's text before and after."""
        steps = [(commit, change) for commit in self.commits for change in commit.changes if wanted(commit, change)]
        for start in range(0, len(steps), _AT_ONCE):
            some = steps[start : start + _AT_ONCE]
            blobs = self.git.read([(name, change.path) for _, change in some for name in (change.old, change.new)])
            for (commit, change), old, new in zip(some, blobs[::2], blobs[1::2], strict=True):
                yield commit, change, old, new if commit.id else self._uncommitted[change.path]

    def _log(self) -> list[Commit]:
        log = self.git.call(
            *("log", "--topo-order", "--reverse", "--root", "--diff-merges=separate", "--no-show-signature", *_RAW),
            f"--format=%x00%x01%H%x00%P%x00%(trailers:key={TRAILER},valueonly)",
            *("HEAD", "--"),
        )
        commits: dict[str, Commit] = {}
        for record in log.split("\0\1")[1:]:  # A merge has one for each parent.
            name, parents, action, raw = record.split("\0", 3)
            commit = commits.setdefault(name, Commit(name, len(parents.split()), action.strip() or None, []))
            commit.changes.extend(Change(*fields) for fields in _CHANGE.findall(raw))
        return list(commits.values())

    def _work_tree(self) -> Commit:
        raw = self.git.call("diff-index", *_RAW, "HEAD", "--", "journal", "transcripts", "rfcs")
        changes = [Change(*fields) for fields in _CHANGE.findall(raw)]
        new = self.git.call("ls-files", "-z", "--others", "--exclude-standard", "rfcs").split("\0")[:-1]
        changes += [Change("0" * 40, "0" * 40, "A", name) for name in new]
        self._uncommitted = {change.path: self.git.on_disk(change.path) for change in changes}
        return Commit("", 1, None, changes)
