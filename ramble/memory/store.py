"""The repository, and the order of writes that lets any crash be finished by the next run."""

import contextlib
import logging
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial, reduce
from operator import or_
from pathlib import Path

from ramble.errors import RambleError
from ramble.memory import boot_file, copies, edits, journal, limits, listing, scaffold, topic_pages, transcript, views
from ramble.memory.draft import Draft
from ramble.memory.files import Files, appended
from ramble.memory.git import Git, GitError
from ramble.memory.index import Index
from ramble.memory.items import Items
from ramble.memory.jj import Jujutsu, is_colocated
from ramble.memory.ledger import Action, Ledger, Revision
from ramble.memory.merge import landing
from ramble.memory.messages import commit_message
from ramble.memory.outbox import Outbox, has_news
from ramble.memory.own_files import is_stray
from ramble.memory.scrub import Secret
from ramble.memory.state import STATE, StateFile

_FORGETTING = ".ramble/forgetting"
_UPGRADED = f"%s is now in format {scaffold.FORMAT}. Upgrade ramble on your other machines before they sync again."

# Renders the repository's views, given the paths of the transcripts that have changed or gone. It runs after every
# write, so it answers None, and quickly, when no view can have changed.
Renderer = Callable[[Files, Index, Sequence[str]], views.Views | None]


class NotWritable(RambleError):
    """The owner is in the middle of something with git, or a link is in the way."""


@dataclass(frozen=True)
class _Saved:
    """state.md as a draft found it."""

    on_disk: str
    copies: list[str]  # The names of its conflict copies.
    text: str  # With whatever they, and later versions than this, hold.
    lists: dict[str, str]  # The outbox's list and its conflict copies, by name.


class Memory:
    renderer: Renderer = staticmethod(topic_pages.render)

    def __init__(self, root: Path, ceiling: int = 40, keep_discards: bool = True, outbox: Path | None = None) -> None:
        self.root = root
        self.ceiling = ceiling
        self.keep_discards = keep_discards
        self.files = Files(root)
        self._git, self._jj = Git(self.files), Jujutsu(self.files)
        self.index = Index(self.files, self._git)  # As of the last time the lock was held, or it was refreshed.
        self.outbox = Outbox(outbox, self.files, self.index) if outbox else None
        self.commit_failure: str | None = None  # What a failed commit was to hold is on disk, and goes into the next.

    @property
    def git(self) -> Git:
        """Asked each time, since the owner may take up jj while the watcher runs."""
        return self._jj if is_colocated(self.root) else self._git

    @property
    def exists(self) -> bool:
        return (self.root / scaffold.SETTINGS).exists()

    def ledger(self, path: str) -> Ledger:
        return self.index.read(path)

    def ledgers(self, since: datetime | None = None) -> Iterator[Ledger]:
        """In spoken order."""
        for summary in self.index.since(since) if since else self.index.summaries:
            yield self.ledger(summary.path)

    def state(self) -> Items:
        """The items, with what has been done to state.md by hand. Nothing is written, and no lock is needed."""
        return self.draft().items

    def draft(self) -> Draft:
        """A draft to look ahead with. Only the one from `writing` is ever stored."""
        return self._begin()[0]

    def require_writable(self) -> None:
        """Comes before any write. Trouble with git itself is no reason to refuse: the commit will report it."""
        limits.require_readable(self.root)
        with contextlib.suppress(GitError):
            if obstacle := self.files.obstacle() or ((self.root / ".git").exists() and self.git.obstacle()):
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

    def locked(self) -> contextlib.AbstractContextManager[None]:
        return self.files.locked()

    @contextlib.contextmanager
    def writing(self, *, sweep: bool = False) -> Iterator[Draft]:
        """Takes the lock, and stores the draft: the hand edits that it begins with, and the revisions made in it.

        `sweep` takes the ticked rows out of state.md.
        """
        with self.locked():
            self.finish()
            draft, saved = self._begin()
            yield draft
            if not self._store(draft, saved, sweep=sweep):
                self._store(*self._begin())  # An editor saved state.md meanwhile.

    def record_edits(self) -> None:
        with self.writing():
            pass

    def recover(self) -> None:
        """Finishes what an earlier run left half-filed or uncommitted."""
        with self.locked():
            self.finish()
            self._commit_rewrites([])
            scrubbed = [STATE] if self.forgetting() else []  # Its transcript has just been committed as a rewrite.
            self.commit([*self.render_views(), *scrubbed], "Commit what an interrupted run had filed", Action.FILED)
            for leftover in self.root.glob(".ramble/tmp/*"):
                with contextlib.suppress(OSError):
                    # Only a record is written without the lock. Any other may hold words that were never filed.
                    if leftover.suffix != ".record" or leftover.stat().st_mtime < time.time() - 60:
                        leftover.unlink()

    def finish(self) -> None:
        """With the lock held: makes sure that there is a repository in today's format, with every revision applied.

        state.md is put right if it is an old or damaged copy. One that has only been edited is left to its editor.
        What was done in the outbox is stored, and the outbox made fresh.
        """
        self.require_writable()
        if not self.exists:
            self.create()
        self.git.create()
        with contextlib.suppress(GitError):  # Trouble with git must not stop a filing. Its commit will say so.
            landing.resume(self.git, self.files)
        self.index.refresh()
        draft, saved = self._begin()
        upgraded = scaffold.upgrade(self.files)
        if upgraded and self.index.clock() < 0:
            logging.getLogger(__name__).warning(_UPGRADED, self.root)
        in_line = listing.bring_into_line(saved.text, draft.items)
        whole = StateFile(saved.on_disk).stamp and listing.without_stamp(saved.on_disk) == listing.without_stamp(
            in_line
        )
        renewed = [scaffold.SETTINGS] * upgraded + [boot_file.NAME] * boot_file.renew(self.files)
        if renewed or saved.copies or not whole or has_news(saved.lists) or self.index.having("pending"):
            self._store(draft, saved, also=renewed)
        elif self.outbox:
            self.outbox.send(in_line, draft.items, saved.lists)

    def mend_views(self) -> None:
        """Writes again any that is missing or out of date."""
        with self.locked():
            self.finish()
            if changed := self.render_views(afresh=True):
                self.commit(changed, "Write the views again", Action.ROLLUP)

    def render_views(self, *, afresh: bool = False) -> list[str]:
        """With the lock held and the index fresh. Returns the files that changed, for the caller to commit."""
        changed = self.index.unrendered()
        with contextlib.suppress(GitError):
            afresh = afresh or bool(self.git.lost_views())
        if afresh:
            changed = sorted({*changed, *(summary.path for summary in self.index.summaries)})
        if not changed:
            return []
        erasures = {summary.path: summary.erased for summary in self.index.with_erasures()}
        gone = [one for path in changed for one in erasures.get(path, "").split()]
        written = views.forget(self.files, views.PLACES, gone)
        if (wanted := self.renderer(self.files, self.index, changed)) is not None:
            written += views.write(self.files, wanted, views.PLACES)
        self.index.note_rendered()
        return written

    @property
    def sync_was_cut_short(self) -> bool:
        return landing.is_unfinished(self._git)

    def commit(self, paths: Sequence[str], message: str, action: str) -> None:
        """Commits these paths, and any that an earlier commit failed to. A failure is noted, not raised."""
        try:
            self.git.clear_up()
            own = self.git.uncommitted()
            own += [STATE] if own else []
            settings = self.git.ask("cat-file", "--filters", f"HEAD:{scaffold.SETTINGS}")
            if settings is None:
                own += scaffold.untouched(self.files)
            elif own and scaffold.format_of(settings) < scaffold.FORMAT:
                own.append(scaffold.SETTINGS)
            if self.git.changed(boot_file.NAME) and boot_file.NAME in scaffold.untouched(self.files):
                own.append(boot_file.NAME)
            new = {name for name in {*paths, *own} if (self.root / name).exists() and not is_stray(self.root, name)}
            if present := sorted(name for name in {*paths, *own} if name in new or self.git.has(name)):
                self.git.commit(present, message, action)
            self.commit_failure = None
        except GitError as error:
            self.commit_failure = (
                f"Everything is filed in {self.root}, but the commit failed: {str(error).rstrip('.')}. "
                "The next run tries it again."
            )

    def _begin(self) -> tuple[Draft, _Saved]:
        draft = Draft(Items(self.index), self.ceiling, self.keep_discards, self._git.machine)
        for ledger in self._pending():
            draft.pending_items |= {event.item for revision in ledger.pending for event in revision.own_events}
        on_disk, names = self.files.read(STATE), copies.conflict_copies(self.root)
        versions = copies.Versions(self._git)
        text = copies.take_in(draft, on_disk, [self.files.read(name) for name in names], versions)
        return draft, _Saved(on_disk, names, text, self.outbox.take_in(draft, versions) if self.outbox else {})

    def _pending(self) -> list[Ledger]:
        return [self.ledger(summary.path) for summary in self.index.having("pending")]

    def _commit_rewrites(self, ledgers: Sequence[Ledger]) -> None:
        """Not while forgetting, which would put the words in one more commit. If git fails, the next commit says so."""
        if not any(ledger.revisions[-1].action == Action.FORGET for ledger in ledgers):
            with contextlib.suppress(GitError):
                edits.commit_rewrites(self.git, {path for ledger in ledgers for path in (ledger.path, *ledger.days)})

    def _store(self, draft: Draft, saved: _Saved, *, sweep: bool = False, also: Sequence[str] = ()) -> bool:
        """Transcripts, then the journal, then state.md, and the marks last. False if state.md had changed meanwhile."""
        ledgers = [*self._pending(), *draft.ledgers.values()]
        self._commit_rewrites(ledgers)
        for ledger in draft.ledgers.values():
            self.files.edit(ledger.path, partial(_with_new_revisions, ledger))
        steps = sorted(((ledger, one) for ledger in ledgers for one in ledger.pending), key=lambda step: step[1].n)
        self._tell(steps, draft.items)

        items, text = draft.items, saved.text
        if forgets := [step for step in steps if step[1].action == Action.FORGET]:
            secret = reduce(or_, (Secret.of(ledger, {line.id for line in one.lines}) for ledger, one in forgets))
            also = [*also, *self._scrub(secret, [ledger for ledger, _ in forgets])]
            self.index.refresh()
            items, text = Items(self.index), secret.scrub(STATE, lambda _: None, text)
        text = listing.bring_into_line(text, items, sweep=sweep)
        self.files.edit(STATE, lambda now: text if now == saved.on_disk else now)
        in_line = self.files.read(STATE) == text
        for name in saved.copies if in_line else ():
            (self.root / name).unlink(missing_ok=True)
            also = [*also, name]

        for ledger, revision in steps:
            self.files.edit(ledger.path, partial(appended, addition=transcript.write_mark(revision)))
        if ledgers or also or text != saved.on_disk:
            self.index.refresh()
        also = [*also, *self.render_views()]
        if ledgers or also or text != saved.on_disk:
            # Until it is routed, a transcript holds words that may turn out to be discards.
            paths = [ledger.path for ledger in ledgers if self.keep_discards or not ledger.waiting]
            self.commit([*paths, *also, *([STATE] if text != saved.on_disk else [])], *commit_message(ledgers))
        if self.outbox:
            self.outbox.send(text, items, saved.lists)
        return in_line

    def _tell(self, steps: Sequence[tuple[Ledger, Revision]], items: Items) -> None:
        days: dict[str, list[tuple[Ledger, Revision]]] = {}
        for ledger, revision in steps:
            days.setdefault(ledger.day_of(revision), []).append((ledger, revision))
        for day, told in days.items():
            self.files.edit(day, partial(journal.with_revisions, steps=told, words_of=items.credited))

    def _scrub(self, secret: Secret, ledgers: Sequence[Ledger]) -> list[str]:
        """Returns the files that had the words. Their own transcripts go last, since a second try reads them there."""
        paths = [*self.root.glob("journal/**/*.md"), *self.root.glob("transcripts/**/*.md")]
        names = [path.relative_to(self.root).as_posix() for path in paths]
        signs = re.compile("|".join(map(re.escape, secret.signs)))
        own = {ledger.path: ledger.recorded_at.timestamp() for ledger in ledgers}
        names = [name for name in names if signs.search(self.git.on_disk(name))]
        self.files.drop_records(secret.sources)
        for name in sorted(names, key=lambda name: (name.startswith("transcripts"), own.get(name, 0))):
            self.files.edit(name, partial(secret.scrub, name, lambda entry: self.index.ledger(entry.link)))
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
