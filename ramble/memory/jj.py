"""A colocated Jujutsu repository: ramble's commits go in under the working copy, and the bookmark follows them.

Reading is left to git, whose HEAD jj keeps at the working copy's parent. So is talking to a remote: `jj git fetch`
needs git 2.41, and leaves a bookmark conflicted when both sides have moved.
"""

import contextlib
import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path

from ramble.memory.git import RUNNING, TIMEOUT_S, TRAILER, Git, GitError, as_text, author_variables

_USUAL = ("main", "master", "trunk")
_COPY = "ramble-copy"  # Begins the bookmarks that last only while commits are being replaced.
_OPTIONS = (
    "--color=never",
    "--no-pager",
    "--quiet",
    # A snapshot stores files in git, and a waiting transcript may hold words that are never to get there.
    "--config=snapshot.auto-track='none()'",
    "--config=snapshot.auto-update-stale=true",
)


def is_colocated(root: Path) -> bool:
    try:
        return (root / ".jj/repo/store/git_target").read_text().endswith("/.git")
    except OSError:
        return False


class Jujutsu(Git):
    def _commit(self, paths: Sequence[str], message: str) -> None:
        """The working copy keeps its other edits, and its description."""
        files = _filesets(paths)
        self._jj("file", "track", "--include-ignored", *files)  # Whatever their size.
        if self._jj("diff", "--name-only", *files):
            self._jj("squash", "--insert-before=@", "--keep-emptied", f"--message={message}", *files)
        self._move_bookmark(self.branch())

    def _detached(self) -> bool:
        """jj always leaves HEAD so, and keeps its commits all the same."""
        return False

    def head(self) -> str | None:
        with self.changing():
            parents = self._rows("@- ~ root()", "commit_id")
        if parents[1:]:
            raise GitError("the working copy is a merge. Finish it with `jj commit`")
        return parents[0] if parents else None

    def branch(self) -> str:
        """The nearest bookmark at or below the working copy, else the usual one."""
        names = "--template=local_bookmarks.map(|one| one.name() ++ ' ').join('')"
        near = self._jj("log", "--no-graph", "--revisions=heads(::@ & bookmarks())", names).split()
        known = near or self._jj("log", "--no-graph", "--revisions=bookmarks()", names).split()
        return next((name for name in (*_USUAL, *near) if name in known), _USUAL[0]).strip('"')

    def edited(self) -> list[str]:
        """A new file is as an untracked one is to git: it stays in the working copy."""
        return self.call("diff", "-z", "--name-only", "--no-renames", "--diff-filter=a", "HEAD").split("\0")[:-1]

    def advance(self, branch: str, commit: str, added: Sequence[str]) -> None:
        """The working copy has the commit's changes already, so rebasing it rewrites no file."""
        with self.changing():
            if added:
                self._jj("file", "track", "--include-ignored", *_filesets(added))
            # Until jj first commits, HEAD is on the branch, and moving it would orphan the working copy.
            self.call("update-ref", "--no-deref", "HEAD", "HEAD")
            self.call("update-ref", f"refs/heads/{branch}", commit)  # Which is how jj comes to know the commit.
            self._jj("rebase", "--source=@", f"--destination={commit}")

    def catch_up(self) -> None:
        if self.head():
            with self.changing():
                self._move_bookmark(self.branch())

    def unnamed_heads(self) -> list[str]:
        """Working copies and conflicted commits are not copied, but rebased onto their parents' copies."""
        return self._rows("heads(all() ~ (working_copies() | conflicts())::) ~ root()", "commit_id")

    def replace(self, copies: Mapping[str, str]) -> None:
        def parents() -> dict[str, list[str]]:
            rows = self._rows("all()", "commit_id ++ ' ' ++ parents.map(|one| one.commit_id()).join(' ')")
            return {commit: others for commit, *others in map(str.split, rows)}

        old = {commit: others for commit, others in parents().items() if commit in copies}
        for head in old.keys() - {one for others in old.values() for one in others}:
            self.call("update-ref", f"refs/heads/{_COPY}{head}", copies[head])  # Which is how jj comes to know it.
        # One at a time, because a rebase gives each descendant a new id.
        while child := next((one for one in parents().items() if one[0] not in old and old.keys() & one[1]), None):
            onto = (f"--destination={copies.get(one, one)}" for one in child[1])
            self._jj("rebase", "--ignore-immutable", f"--source={child[0]}", *onto)
        for name, commit in self.references("refs/heads").items():
            if commit in old:
                bookmark = json.dumps(name.removeprefix("refs/heads/"))
                self._jj("bookmark", "set", "--allow-backwards", f"--revision={copies[commit]}", bookmark)
        if roots := [f"{commit}::" for commit, others in old.items() if not old.keys() & others]:
            self._jj("abandon", "--ignore-immutable", *roots)
        self._jj("bookmark", "delete", f"glob:{_COPY}*")

    def drop_operations_since(self, time: datetime) -> None:
        """The latest operation cannot be dropped, and may remember an old commit. So two empty ones are made first."""
        self._jj("bookmark", "set", "--revision=@", _COPY)
        self._jj("bookmark", "delete", _COPY)
        rows = self._jj("op", "log", "--no-graph", "--template=id ++ time.end().format(' %s') ++ '\n'").splitlines()
        earlier = next(name for name, end in map(str.split, rows) if int(end) < int(time.timestamp()))
        self._jj("op", "abandon", f"{earlier}..@-")
        self._jj("util", "gc", "--expire=now")

    def _rows(self, revisions: str, template: str) -> list[str]:
        return self._jj("log", "--no-graph", f"--revisions={revisions}", f"--template={template} ++ '\n'").splitlines()

    def clear_up(self) -> None:
        """A run may also have been killed between its commit and moving the bookmark."""
        interrupted = (self.folder / RUNNING).exists()
        super().clear_up()
        if interrupted and self.ask("log", "-1", f"--format=%(trailers:key={TRAILER})"):
            with contextlib.suppress(GitError):
                self._move_bookmark(self.branch())

    @cached_property
    def identity(self) -> dict[str, str]:
        return {} if self._configured else super().identity

    @cached_property
    def author(self) -> dict[str, str]:
        """The same name for both programs, since git makes the merges."""
        name, email = self._configured or self._known_to_git()
        return author_variables(name, email) | {"JJ_USER": name, "JJ_EMAIL": email}

    @cached_property
    def _configured(self) -> tuple[str, str] | None:
        with contextlib.suppress(GitError):
            name, email = (
                as_text(self._run(["jj", "config", "get", key], "jj config", "", {}, TIMEOUT_S, False)).strip()
                for key in ("user.name", "user.email")
            )
            return (name, email) if name and email else None
        return None

    def _known_to_git(self) -> tuple[str, str]:
        name, _, rest = self.call("var", "GIT_AUTHOR_IDENT", env=self.identity).partition(" <")
        return name, rest.partition(">")[0]

    def _move_bookmark(self, name: str) -> None:
        """To the working copy's parent. It may leave commits that a remote has, since `sync` brings those back."""
        stranded = f"bookmarks(exact:{json.dumps(name)}) ~ ::(@ | remote_bookmarks())"
        if self._rows(stranded, "commit_id"):
            raise GitError(f"the working copy is not on top of {name}. Run `jj rebase -d {name}`")
        self._jj("bookmark", "set", "--allow-backwards", "--revision=@-", json.dumps(name))

    def _jj(self, *arguments: str) -> str:
        return as_text(
            self._run(["jj", *_OPTIONS, *arguments], f"jj {arguments[0]}", "", self.author, TIMEOUT_S, False)
        )


def _filesets(paths: Sequence[str]) -> list[str]:
    return [f"root-file:{json.dumps(path, ensure_ascii=False)}" for path in paths]
