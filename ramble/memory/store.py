"""The repository, and the order of writes that lets any crash be finished by the next run."""

import contextlib
import fcntl
import os
import re
import time
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property, partial, reduce
from itertools import islice
from operator import or_
from pathlib import Path

from ramble.errors import RambleError
from ramble.memory import edits, journal, scaffold, transcript
from ramble.memory.draft import Draft, apply
from ramble.memory.files import Files, appended
from ramble.memory.git import Git, GitError
from ramble.memory.index import Index
from ramble.memory.jj import Jujutsu, is_colocated
from ramble.memory.ledger import Action, Ledger, Revision
from ramble.memory.merge import landing
from ramble.memory.messages import commit_message
from ramble.memory.scrub import Secret
from ramble.memory.state import Item, State

STATE = "state.md"
_FORGETTING = ".ramble/forgetting"
_CLOSINGS = 30  # How many later recordings that closed something are read for a late one.


class NotWritable(RambleError):
    """The owner is in the middle of something with git."""


class Memory:
    def __init__(self, root: Path, ceiling: int = 40, keep_discards: bool = True) -> None:
        self.root = root
        self.ceiling = ceiling
        self.keep_discards = keep_discards
        self.files = Files(root)
        self._git, self._jj = Git(self.files), Jujutsu(self.files)
        self.commit_failure: str | None = None  # What a failed commit was to hold is on disk, and goes into the next.
        self._holding_lock = False

    @property
    def git(self) -> Git:
        """Asked each time, since the owner may take up jj while the watcher runs."""
        return self._jj if is_colocated(self.root) else self._git

    @property
    def exists(self) -> bool:
        return (self.root / "ramble.toml").exists()

    @cached_property
    def index(self) -> Index:
        """As of the last time the lock was held, or `refresh` called."""
        return Index(self.files)

    def ledger(self, path: str) -> Ledger:
        return transcript.read(path, self.files.read(path))

    def ledgers(self, since: datetime | None = None) -> Iterator[Ledger]:
        """In spoken order."""
        for summary in self.index.summaries:
            if since is None or summary.recorded >= since.timestamp():
                yield self.ledger(summary.path)

    def closed_after(self, time: datetime) -> list[Item]:
        """Items that were live then and have been closed since, each as if last mentioned when it was closed."""
        summaries = self.index.summaries
        later = summaries[bisect_right(summaries, time.timestamp(), key=lambda one: one.recorded) :]
        closing = islice((one for one in later if any(kind == "closed" for *_, kind in one.items)), _CLOSINGS)
        return [
            replace(change.item, mentioned=ledger.recorded_at)
            for ledger in (self.ledger(summary.path) for summary in closing)
            for revision in ledger.revisions
            for change in revision.changes
            if change.kind == "closed" and change.item.since and change.item.since <= time
        ]

    def state(self) -> State:
        return State(self._lost_state() or self.files.read(STATE))

    def _lost_state(self) -> str | None:
        """As last committed, if the file has gone. Starting an empty one would count every item as deleted by hand."""
        if self.exists and not (self.root / STATE).exists():
            with contextlib.suppress(GitError):
                return self.git.call("cat-file", "--filters", f"HEAD:{STATE}")
        return None

    def draft(self) -> Draft:
        """A draft to look ahead with. Only the one from `writing` is ever stored."""
        return Draft(self.state(), self.ceiling, self.keep_discards)

    def require_writable(self) -> None:
        """Comes before any write. Trouble with git itself is no reason to refuse: the commit will report it."""
        with contextlib.suppress(GitError):
            if (self.root / ".git").exists() and (obstacle := self.git.obstacle()):
                raise NotWritable(
                    f"Nothing can be written in {self.root} now, because {obstacle}. "
                    "Recordings wait where they are; anything typed has to be given again."
                )

    def create(self) -> list[str]:
        """Makes the repository, or adds what an existing folder lacks. Returns the names of the new files."""
        with self.locked():
            self.require_writable()
            self.git.create()
            made = scaffold.add_missing(self.files)
            self._commit_rewrites([])
            self.commit(made, "Start a ramble repository", "init")
        return made

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """One writer for each clone. The lock is on the folder itself, so deleting `.ramble` cannot break it."""
        if self._holding_lock:
            yield
            return
        try:
            with contextlib.ExitStack() as stack:
                self.root.mkdir(parents=True, exist_ok=True)
                folder = os.open(self.root, os.O_RDONLY)
                stack.callback(os.close, folder)
                fcntl.flock(folder, fcntl.LOCK_EX)
                self._holding_lock = True
                yield
        except OSError as error:
            raise RambleError(
                f"Cannot write {error.filename or self.root}: {error.strerror}. "
                "Nothing already filed is lost, and recordings stay where they are. Put that right, then try again."
            ) from error
        finally:
            self._holding_lock = False

    @contextlib.contextmanager
    def writing(self, also: Sequence[str] = ()) -> Iterator[Draft]:
        """Takes the lock, and stores the revisions made in the draft. Their commit takes in the paths `also`."""
        with self.locked():
            self.finish()
            draft = self.draft()
            yield draft
            if ledgers := list(draft.ledgers.values()):
                self._commit_rewrites(ledgers)
                for ledger in ledgers:
                    self.files.edit(ledger.path, partial(_with_new_revisions, ledger))
                self._apply_and_commit(ledgers, also)

    def recover(self) -> None:
        """Finishes what an earlier run left half-filed or uncommitted."""
        with self.locked():
            self.finish()
            self._commit_rewrites([])
            self.commit([], "Commit what an interrupted run had filed", Action.FILED)
            for leftover in self.root.glob(".ramble/tmp/*"):
                with contextlib.suppress(OSError):
                    if leftover.stat().st_mtime < time.time() - 60:
                        leftover.unlink()

    def finish(self) -> None:
        """With the lock held: makes sure that there is a repository, and that every revision in it is applied."""
        self.require_writable()
        if not self.exists:
            self.create()
        self.git.create()
        with contextlib.suppress(GitError):  # Trouble with git must not stop a filing. Its commit will say so.
            landing.resume(self.git, self.files)
        if lost := self._lost_state():
            self.files.edit(STATE, lambda text: text or lost)
        self.index.refresh()
        if ledgers := [self.ledger(summary.path) for summary in self.index.having("pending")]:
            self._commit_rewrites(ledgers)
            self._apply_and_commit(ledgers)

    def commit(self, paths: Sequence[str], message: str, action: str) -> None:
        """Commits these paths, and any that an earlier commit failed to. A failure is noted, not raised."""
        try:
            self.git.clear_up()
            own = self.git.uncommitted()
            own += [STATE] if own else []
            if not self.git.ask("rev-parse", "--verify", "HEAD:ramble.toml"):
                own += scaffold.untouched(self.files)
            if present := sorted(name for name in {*paths, *own} if (self.root / name).exists()):
                self.git.commit(present, message, action)
            self.commit_failure = None
        except GitError as error:
            self.commit_failure = (
                f"Everything is filed in {self.root}, but the commit failed: {str(error).rstrip('.')}. "
                "The next run tries it again."
            )

    def _commit_rewrites(self, ledgers: Sequence[Ledger]) -> None:
        """Not while forgetting, which would put the words in one more commit. If git fails, the next commit says so."""
        if not any(ledger.revisions[-1].action == Action.FORGET for ledger in ledgers):
            with contextlib.suppress(GitError):
                edits.commit_rewrites(self.git, {path for ledger in ledgers for path in (ledger.path, ledger.day)})

    def _apply_and_commit(self, ledgers: Sequence[Ledger], also: Sequence[str] = ()) -> None:
        """Journal before state, so that an item is never in neither. The marks go last and in order."""
        steps = sorted(((ledger, one) for ledger in ledgers for one in ledger.pending), key=lambda step: step[1].at)
        days: dict[str, dict[str, str]] = {}
        for ledger, revision in steps:
            if entry := journal.write_entry(ledger, revision):
                days.setdefault(ledger.day, {})[revision.id] = entry
        for day, entries in days.items():
            self.files.edit(day, partial(journal.with_entries, day, new=entries))
        if any(revision.changes for _, revision in steps):
            self.files.edit(STATE, partial(_with_changes, steps))
        if forgets := [step for step in steps if step[1].action == Action.FORGET]:
            also = [*also, *self._scrub(forgets)]
        for ledger, revision in steps:
            self.files.edit(ledger.path, partial(appended, addition=transcript.write_mark(revision)))
        self.index.refresh()
        # Until it is routed, a transcript holds words that may turn out to be discards.
        paths = [ledger.path for ledger in ledgers if self.keep_discards or not ledger.waiting]
        self.commit([*paths, *also], commit_message(ledgers), ledgers[0].revisions[-1].action)

    def _scrub(self, forgets: Sequence[tuple[Ledger, Revision]]) -> list[str]:
        """Returns the files that had the words. Their own transcripts go last, since a second try reads them there."""
        secret = reduce(or_, (Secret.of(ledger, {line.id for line in one.lines}) for ledger, one in forgets))
        paths = [self.root / STATE, *self.root.glob("journal/**/*.md"), *self.root.glob("transcripts/**/*.md")]
        names = [path.relative_to(self.root).as_posix() for path in paths]
        signs = re.compile("|".join(map(re.escape, secret.signs)))
        own = {ledger.path: ledger.recorded_at.timestamp() for ledger, _ in forgets}
        names = [name for name in names if signs.search(self.git.on_disk(name))]
        by_entry = {one[1]: summary.path for summary in self.index.summaries for one in summary.revisions}

        def ledger_of(entry: journal.Entry) -> Ledger | None:
            return self.ledger(by_entry[entry.id]) if entry.id in by_entry else None

        self.files.drop_records(secret.sources)
        for name in sorted(names, key=lambda name: (name.startswith("transcripts"), own.get(name, 0))):
            self.files.edit(name, partial(secret.scrub, name, ledger_of))
        return names

    def note_forgetting(self, transcript_path: str) -> None:
        """Comes before the words are blanked, so that the next command finishes whatever else has to be done."""
        self.files.edit(_FORGETTING, partial(appended, addition=f"{transcript_path}\n"))

    def forgetting(self) -> set[str]:
        return set(self.files.read(_FORGETTING).split())

    def end_forgetting(self) -> None:
        (self.root / _FORGETTING).unlink(missing_ok=True)


def _with_new_revisions(ledger: Ledger, text: str) -> str:
    """A first revision starts the file afresh, which is how routing replaces a waiting transcript."""
    new = [revision for revision in ledger.revisions if not revision.filed]
    old = transcript.write_head(ledger) if len(new) == len(ledger.revisions) else text
    return appended(old, "".join(map(transcript.write_revision, new)))


def _with_changes(steps: Sequence[tuple[Ledger, Revision]], text: str) -> str:
    state = State(text)
    for ledger, revision in steps:
        apply(state, ledger, revision)
    return state.text
