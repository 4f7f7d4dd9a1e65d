"""The remote branch that a clone is kept in step with, and whether it may be sent words unasked."""

import re

from ramble.errors import RambleError
from ramble.memory.fields import make_id
from ramble.memory.git import TRAILER, Git, GitError
from ramble.text import one_line

# Seconds for the remote to answer at all, and for a transfer: when asked to sync, and when filing waits for it.
PATIENCE_S = {False: (45, 600), True: (5, 30)}


class Remote:
    """The branch's upstream, or else its namesake on `origin`."""

    def __init__(self, git: Git, unattended: bool = False) -> None:
        self._git, self._unattended = git, unattended
        config = dict(row.partition("\n")[::2] for row in git.call("config", "--list", "-z").split("\0"))
        self.local = git.branch() or ""
        self.name = config.get(f"branch.{self.local}.remote", "origin")
        self.exists = f"remote.{self.name}.url" in config
        self.branch = config.get(f"branch.{self.local}.merge", self.local).removeprefix("refs/heads/")
        self.tracking = f"refs/remotes/{self.name}/{self.branch}"
        self._pushes_to = (git.ask("remote", "get-url", "--push", "--all", self.name) or "").splitlines()
        self._mark = make_id(*self._pushes_to, self.branch)  # A hash, since an address may hold a password.
        self._was_asked_for = config.get(f"remote.{self.name}.ramblesynced") == self._mark

    def __str__(self) -> str:
        return f"{self.name}/{self.branch}"

    @property
    def address(self) -> str:
        return re.sub(r"(?<=://)[^/@\s]*@", "", " and ".join(self._pushes_to))

    def holds_this_journal(self, tip: str | None) -> bool:
        """With `tip` as its branch: whether `sync` sent the journal there, or it has this journal's own commits.

        The starting files alone prove nothing in a repository that was begun for something else.
        """
        git = self._git
        if not tip or not (shared := git.ask("merge-base", "HEAD", tip)):
            return False
        if self._was_asked_for:
            return True
        if self._pushes_to != [git.ask("remote", "get-url", self.name)]:
            return False
        beginnings = git.call("log", "--max-parents=0", f"--format=<%(trailers:key={TRAILER},valueonly)>", shared)
        return "<>" not in beginnings or git.ask("rev-parse", "--verify", f"{shared}:transcripts") is not None

    def note_asked_for(self) -> None:
        if not self._was_asked_for:
            self._git.ask("config", f"remote.{self.name}.rambleSynced", self._mark)

    def last_seen(self) -> str | None:
        return self._git.ask("rev-parse", "--verify", self.tracking)

    def branches(self) -> dict[str, str]:
        try:
            rows = self._call(PATIENCE_S[self._unattended][0], "ls-remote", "--heads", "--", self.name).splitlines()
        except GitError as error:
            raise RambleError(
                f"Cannot reach {self.name}, so nothing was synced; is this machine offline? ({cause(error)}.) "
                "Nothing is lost, and the next sync catches up."
            ) from error
        return {row.partition("\trefs/heads/")[2]: row.partition("\t")[0] for row in rows}

    def fetch(self) -> None:
        """Only objects. With no reference written, a fetch that is killed leaves no lock behind."""
        options = ("--quiet", "--refmap=", "--no-tags", "--no-write-fetch-head", "--no-auto-gc")
        self._transfer("fetch", *options, "--", self.name, f"refs/heads/{self.branch}")

    def push(self, commit: str, replacing: str | None = None) -> None:
        """With `replacing`, even over that commit, provided that the branch is still there."""
        force = [f"--force-with-lease=refs/heads/{self.branch}:{replacing}"] if replacing else []
        self._transfer("push", "--quiet", *force, "--", self.name, f"{commit}:refs/heads/{self.branch}")

    def _transfer(self, *arguments: str) -> None:
        self._call(PATIENCE_S[self._unattended][1], *arguments)

    def _call(self, timeout_s: float, *arguments: str) -> str:
        return self._git.call(*arguments, timeout_s=timeout_s, unattended=self._unattended)


def cause(error: GitError) -> str:
    return one_line(str(error).partition("\nhint:")[0]).removeprefix("fatal: ").rstrip(".")
