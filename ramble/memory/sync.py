"""Bringing a clone and its remote into step: fetch, merge, land, push. The lock is free while the network is in use."""

import contextlib
from dataclasses import dataclass, field

from ramble import audio
from ramble.errors import RambleError
from ramble.memory.git import Git, GitError
from ramble.memory.ledger import Ledger
from ramble.memory.merge import landing
from ramble.memory.merge.repository import Merged, merge
from ramble.memory.merge.speech import SECRET
from ramble.memory.merge.tree import Tree
from ramble.memory.outcome import recorded
from ramble.memory.store import Memory
from ramble.text import count, one_line

LAST_SYNC = "last-sync"
ATTEMPTS = 5  # Pushes that may lose a race to another clone.
# Seconds for the remote to answer at all, and for a transfer: when asked to sync, and when filing waits for it.
PATIENCE_S = {False: (45, 600), True: (5, 30)}


@dataclass
class Synced:
    remote: str
    received: int = 0  # Commits.
    sent: int = 0
    duplicates: int = 0
    forgot: bool = False  # Words that were forgotten elsewhere have left the files.
    conflicts: list[str] = field(default_factory=list)  # What a person may want to look at. Nothing waits for it.

    @property
    def summary(self) -> str:
        done = [
            *([f"received {count(self.received, 'commit')}"] if self.received else []),
            *([f"sent {count(self.sent, 'commit')}"] if self.sent else []),
            *([f"dropped {count(self.duplicates, 'duplicate')}"] if self.duplicates else []),
        ]
        return f"Synced with {self.remote}: {', '.join(done)}." if done else f"Already in step with {self.remote}."


def has_remote(memory: Memory) -> bool:
    if not (memory.exists and memory.git.ask("remote")):
        return False
    with memory.locked():
        return _Remote(memory.git).exists


def sync(memory: Memory, *, unattended: bool = False) -> Synced:
    """`unattended` gives up on a silent remote within seconds, and lets nothing ask for a passphrase."""
    with memory.locked():
        remote = _Remote(memory.git, unattended)
    if not remote.exists:
        raise RambleError(f"{memory.root} has no remote to sync with. Add one with `git remote add origin URL`.")
    with recorded(memory.files, LAST_SYNC):
        synced = Synced(str(remote))
        try:
            _sync(memory, remote, synced)
        except RambleError as error:
            said = str(error)
            if isinstance(error, GitError):
                said = f"Could not sync: {_cause(error)}. Nothing is lost; the next sync carries on."
            raise RambleError(" ".join([said, *synced.conflicts])) from error  # A merge may have landed.
    return synced


class _Remote:
    """The branch that this one is kept in step with: its upstream, or else its namesake on `origin`."""

    def __init__(self, git: Git, unattended: bool = False) -> None:
        self._git, self._unattended = git, unattended
        config = dict(row.partition("\n")[::2] for row in git.call("config", "--list", "-z").split("\0"))
        self.local = git.branch() or ""
        self.name = config.get(f"branch.{self.local}.remote", "origin")
        self.exists = f"remote.{self.name}.url" in config
        self.branch = config.get(f"branch.{self.local}.merge", self.local).removeprefix("refs/heads/")
        self.tracking = f"refs/remotes/{self.name}/{self.branch}"

    def __str__(self) -> str:
        return f"{self.name}/{self.branch}"

    def branches(self) -> dict[str, str]:
        try:
            rows = self._call(PATIENCE_S[self._unattended][0], "ls-remote", "--heads", "--", self.name).splitlines()
        except GitError as error:
            raise RambleError(
                f"Cannot reach {self.name}, so nothing was synced; is this machine offline? ({_cause(error)}.) "
                "Nothing is lost, and the next sync catches up."
            ) from error
        return {row.partition("\trefs/heads/")[2]: row.partition("\t")[0] for row in rows}

    def fetch(self, tip: str, last_seen: str | None) -> None:
        """Only objects. With no reference written, a fetch that is killed leaves no lock behind."""
        if tip != last_seen:
            options = ("--quiet", "--refmap=", "--no-tags", "--no-write-fetch-head", "--no-auto-gc")
            self._transfer("fetch", *options, "--", self.name, f"refs/heads/{self.branch}")
            if last_seen and self._git.ask("merge-base", last_seen, tip) != last_seen:
                raise RambleError(
                    f"The history of {self} was rewritten, and syncing would put back what was purged from it. "
                    "Clone it afresh; or, to merge this clone into it all the same, run `git fetch` and sync again."
                )

    def push(self, commit: str) -> None:
        self._transfer("push", "--quiet", "--", self.name, f"{commit}:refs/heads/{self.branch}")

    def _transfer(self, *arguments: str) -> None:
        self._call(PATIENCE_S[self._unattended][1], *arguments)

    def _call(self, timeout_s: float, *arguments: str) -> str:
        return self._git.call(*arguments, timeout_s=timeout_s, unattended=self._unattended)


def _sync(memory: Memory, remote: _Remote, synced: Synced) -> None:
    if not remote.local:
        raise RambleError("The repository is not on a branch, so nothing was synced. `git status` says why.")
    refusal, refused_at = GitError(), None
    for attempt in range(ATTEMPTS):
        last_seen = memory.git.ask("rev-parse", "--verify", remote.tracking)
        branches = remote.branches()
        tip = branches.get(remote.branch)
        if attempt and tip == refused_at:
            break  # It was no race.
        if tip:
            remote.fetch(tip, last_seen)
        with memory.locked():
            head = _take_in(memory, remote, tip, synced)
            if tip and tip != last_seen:
                with contextlib.suppress(GitError), memory.git.changing():
                    memory.git.call("update-ref", remote.tracking, tip)
        if head == tip:
            return
        try:
            remote.push(head)
        except GitError as error:
            refusal, refused_at = error, tip
            continue
        synced.sent = _commits(memory.git, head, tip)
        if branches and not tip:
            synced.conflicts.append(f"{remote} is new. A machine on {', '.join(branches)} will not see what is on it.")
        return
    raise refusal


def _committed_head(memory: Memory) -> str:
    """With the lock held: the commit that holds everything, once ramble's own unfinished work is in it."""
    memory.recover()
    if memory.commit_failure:
        raise RambleError(f"Nothing was synced. {memory.commit_failure}")
    if not (head := memory.git.head()):
        raise RambleError("The repository has no commit yet, so nothing was synced. Commit its files, then try again.")
    edited = memory.git.edited()
    if edited := sorted(set(edited) - memory.git.ignored(edited)):
        more = f" and {count(len(edited) - 1, 'other file')}" if edited[1:] else ""
        raise RambleError(
            f"There are uncommitted edits in {edited[0]}{more}, so nothing was synced. "
            "Commit them, or run `ramble close`, which commits state.md and the journal and then syncs."
        )
    return head


def _take_in(memory: Memory, remote: _Remote, tip: str | None, synced: Synced) -> str:
    """With the lock held: brings the branch to a commit that holds the remote's, and returns it."""
    git, head = memory.git, _committed_head(memory)
    if git.branch() != remote.local:
        raise RambleError(f"The repository has just left the branch {remote.local}, so nothing was synced.")
    git.catch_up()
    if not tip or (base := git.ask("merge-base", head, tip)) == tip:
        return head
    merged = Merged(tip) if base == head else merge(memory, base, head, tip)
    _make_way(memory, Tree(git, head), Tree(git, merged.commit), synced)
    landing.land(git, memory.files, remote.local, head, merged.commit)
    memory.index.refresh()
    synced.received += _commits(git, tip, head)
    synced.duplicates += merged.duplicates
    synced.conflicts += merged.conflicts
    return merged.commit


def _make_way(memory: Memory, old: Tree, new: Tree, synced: Synced) -> None:
    """What arriving transcripts mean for things outside git. It comes first, so that a second try does it too."""
    paths = old.differences(new)
    known = {line for ledger in old.ledgers(paths) for line in ledger.lines.values() if line.route in SECRET}
    for ledger in new.ledgers(paths):
        if any(line.route in SECRET and line not in known for line in ledger.lines.values()):
            synced.forgot = True
            try:
                _silence(ledger)
            except RambleError as error:
                synced.conflicts.append(f"{error} Delete that copy yourself.")
        # Under keep_discards = false a transcript waits uncommitted, and another machine may have filed it meanwhile.
        twin = memory.index.find(ledger.fingerprint.digest)
        if twin and twin.status == "waiting" and twin.path not in old.entries:
            (memory.root / twin.path).unlink(missing_ok=True)


def _silence(ledger: Ledger) -> None:
    """This machine may have filed the audio under the id of any of its copies."""
    lines = ledger.lines.values()
    for copy in ledger.fingerprints:
        if any(line.route not in SECRET for line in lines):
            audio.silence(copy.digest[:12], audio.secret_spans(lines))
        else:
            audio.delete(copy.digest[:12])


def _commits(git: Git, head: str, without: str | None) -> int:
    return int(git.call("rev-list", "--count", head, *([f"^{without}"] if without else [])))


def _cause(error: GitError) -> str:
    return one_line(str(error).partition("\nhint:")[0]).removeprefix("fatal: ").rstrip(".")
