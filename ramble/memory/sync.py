"""Bringing a clone and its remote into step: fetch, merge, land, push. The lock is free while the network is in use."""

import contextlib
from dataclasses import dataclass, field
from typing import Literal

from ramble.errors import RambleError
from ramble.memory import purge, scaffold
from ramble.memory.git import Git, GitError
from ramble.memory.ledger import LineRoute
from ramble.memory.merge import deletions, landing
from ramble.memory.merge.repository import Merged, merge
from ramble.memory.merge.tree import Tree
from ramble.memory.merge.verdict import SECRET
from ramble.memory.outcome import recorded
from ramble.memory.remote import Remote, cause
from ramble.memory.rewrite import rewrite
from ramble.memory.store import Memory
from ramble.text import count

LAST_SYNC = "last-sync"
ATTEMPTS = 5  # Pushes that may lose a race to another clone.
Deletions = Literal["refuse", "accept", "restore"]  # What to do when the remote has deleted files of the journal.


class NotAskedFor(RambleError):
    """The remote does not hold this journal, and only `ramble sync` may send it there."""

    def __init__(self, remote: Remote) -> None:
        super().__init__(
            f"Not synced: {remote} ({remote.address}) does not hold this journal. `ramble sync` sends it there."
        )


@dataclass
class Synced:
    remote: str
    first_to: str | None = None  # Its address, if it did not hold this journal before.
    received: int = 0  # Commits.
    sent: int = 0
    duplicates: int = 0
    conflicts: list[str] = field(default_factory=list)  # What a person may want to look at. Nothing waits for it.

    @property
    def summary(self) -> str:
        done = [
            *([f"received {count(self.received, 'commit')}"] if self.received else []),
            *([f"sent {count(self.sent, 'commit')}"] if self.sent else []),
            *([f"dropped {count(self.duplicates, 'duplicate')}"] if self.duplicates else []),
        ]
        first = f" Your journal is now also at {self.first_to}." if self.first_to else ""
        return (
            f"Synced with {self.remote}: {', '.join(done)}." if done else f"Already in step with {self.remote}."
        ) + first


def has_remote(memory: Memory) -> bool:
    if not (memory.exists and memory.git.ask("remote")):
        return False
    with memory.locked():
        return Remote(memory.git).exists


def sync(memory: Memory, *, asked: bool = True, unattended: bool = False, deleted: Deletions = "refuse") -> Synced:
    """Unless it was `asked` for, it uses only a remote that holds this journal.

    `unattended` gives up on a silent remote within seconds, and lets nothing ask for a passphrase.
    """
    with memory.locked():
        memory.require_writable()
        remote = Remote(memory.git, unattended)
    if not remote.exists:
        raise RambleError(f"{memory.root} has no remote to sync with. Add one with `git remote add origin URL`.")
    if not (asked or remote.holds_this_journal(remote.last_seen())):
        raise NotAskedFor(remote)
    with recorded(memory.files, LAST_SYNC):
        synced = Synced(str(remote))
        try:
            _sync(memory, remote, synced, asked, deleted)
        except NotAskedFor:
            raise
        except RambleError as error:
            said = str(error)
            if isinstance(error, GitError):
                said = f"Could not sync: {cause(error)}. Nothing is lost; the next sync carries on."
            raise RambleError(" ".join([said, *synced.conflicts])) from error  # A merge may have landed.
    if asked:
        remote.note_asked_for()
    return synced


def purge_remote(memory: Memory) -> None:
    """Just after a sync: replaces the remote's history with a copy that has none of the forgotten words."""
    with memory.locked():
        git, remote = memory.git, Remote(memory.git)
        tip = remote.last_seen()
        if tip and (copy := rewrite(git, [tip], [], purge.forgotten(memory)).commits.get(tip)):
            remote.push(copy, replacing=tip)
            with git.changing():
                git.call("update-ref", remote.tracking, copy)
        purge.purge(memory)


def _sync(memory: Memory, remote: Remote, synced: Synced, asked: bool, deleted: Deletions) -> None:
    refusal, refused_at = GitError(), None
    for attempt in range(ATTEMPTS):
        last_seen, branches = remote.last_seen(), remote.branches()
        tip = branches.get(remote.branch)
        if attempt and tip == refused_at:
            break  # It was no race.
        if tip and tip != last_seen:
            remote.fetch()
        if not remote.holds_this_journal(tip):
            if not asked:
                raise NotAskedFor(remote)
            synced.first_to = remote.address
        with memory.locked():
            _commit_everything(memory, remote)
            if tip:
                _take_in(memory, tip, last_seen, synced, deleted)
            if tip != last_seen:
                with contextlib.suppress(GitError), memory.git.changing():
                    memory.git.call("update-ref", *([remote.tracking, tip] if tip else ["-d", remote.tracking]))
            purge.purge(memory, thorough=False)  # The last thing before words leave the machine.
            head = memory.git.call("rev-parse", "HEAD").strip()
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


def _commit_everything(memory: Memory, remote: Remote) -> None:
    """With the lock held: makes sure that the branch holds everything, ramble's own unfinished work included."""
    memory.recover()
    if memory.commit_failure:
        raise RambleError(f"Nothing was synced. {memory.commit_failure}")
    if not memory.git.head():
        raise RambleError("The repository has no commit yet, so nothing was synced. Commit its files, then try again.")
    edited = memory.git.edited()
    if edited := sorted(set(edited) - memory.git.ignored(edited)):
        raise RambleError(
            f"There are uncommitted edits in {_some(edited)}, so nothing was synced. "
            "Commit them, or run `ramble close`, which commits state.md and the journal and then syncs."
        )
    if memory.git.branch() != remote.local:
        raise RambleError(f"The repository has just left the branch {remote.local}, so nothing was synced.")
    memory.record_edits()
    memory.git.catch_up()


def _take_in(memory: Memory, tip: str, last_seen: str | None, synced: Synced, deleted: Deletions) -> None:
    """With the lock held: brings the branch to a commit that holds the remote's."""
    git = memory.git
    head = git.call("rev-parse", "HEAD").strip()
    rewritten = bool(last_seen and not git.is_ancestor(last_seen, tip))
    if git.is_ancestor(tip, head) and not rewritten:
        return
    git.call("rev-list", "--quiet", "--objects", tip, f"^{head}")  # A `forget` during the fetch may have dropped one.
    if scaffold.format_of(git.read([(f"{tip}:{scaffold.SETTINGS}", scaffold.SETTINGS)])[0]) > scaffold.FORMAT:
        raise RambleError("The remote is in a newer format, so nothing was synced. Upgrade ramble.")
    ours = head
    if last_seen and rewritten:
        ours = _as_rewritten(memory, head, last_seen, tip)
    base, theirs = git.ask("merge-base", ours, tip), tip
    if deleted != "accept" and (gone := deletions.deleted(Tree(git, base), Tree(git, tip))):
        if deleted == "refuse":
            raise RambleError(
                f"A commit on {synced.remote} deletes or empties {_some(gone)}, so nothing was synced. To put back "
                "what it took: `ramble sync --restore-deleted`. To lose it here too: `ramble sync --accept-deleted`."
            )
        theirs = deletions.restore(git, Tree(git, base), tip, gone)
    merged = Merged(theirs) if base == ours else Merged(ours) if base == theirs else merge(memory, base, ours, theirs)
    _make_way(memory, Tree(git, head), Tree(git, merged.commit))
    landing.land(git, memory.files, git.branch() or "", head, merged.commit)
    memory.record_edits()  # Another git client may have committed some.
    synced.received += _commits(git, tip, ours)
    synced.duplicates += merged.duplicates
    synced.conflicts += merged.conflicts


def _as_rewritten(memory: Memory, head: str, last_seen: str, tip: str) -> str:
    """The remote's history has been replaced. If `forget` did that, doing the same here gives the same commits."""
    git, theirs = memory.git, Tree(memory.git, tip)
    arriving = theirs.ledgers(Tree(git, head).differences(theirs))
    ids = {
        *purge.forgotten(memory),
        *(one.id for new in arriving for one in new.lines.values() if one.route == LineRoute.FORGOTTEN),
    }
    copies = rewrite(git, [head, last_seen], [tip], ids).commits
    if not git.is_ancestor(copies.get(last_seen, last_seen), tip):
        raise RambleError(
            "The history of the remote was rewritten, and syncing would put back what was purged from it. "
            "Clone it afresh; or, to merge this clone into it all the same, run `git fetch` and sync again."
        )
    return copies.get(head, head)


def _make_way(memory: Memory, old: Tree, new: Tree) -> None:
    """What arriving transcripts mean for things outside git. It comes first, so that a second try does it too."""
    paths = old.differences(new)
    known = {line for ledger in old.ledgers(paths) for line in ledger.lines.values() if line.route in SECRET}
    for ledger in new.ledgers(paths):
        if any(line.route in SECRET and line not in known for line in ledger.lines.values()):
            memory.note_forgetting(ledger.path)
        # Under keep_discards = false a transcript waits uncommitted, and another machine may have filed it meanwhile.
        twin = memory.index.find(ledger.fingerprint.digest)
        if twin and twin.status == "waiting" and twin.path not in old.entries:
            (memory.root / twin.path).unlink(missing_ok=True)


def _commits(git: Git, head: str, without: str | None) -> int:
    return int(git.call("rev-list", "--count", head, *([f"^{without}"] if without else [])))


def _some(paths: list[str]) -> str:
    return paths[0] + (f" and {count(len(paths) - 1, 'other file')}" if paths[1:] else "")
