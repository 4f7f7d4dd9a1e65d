"""Step 4, writing: prepared revisions gather in a batch, which is stored under one lock and in one commit."""

from dataclasses import replace
from functools import cached_property
from itertools import zip_longest

from ramble.filing import supersede
from ramble.filing.resources import Resources
from ramble.filing.sitting import scratch_last_sentence
from ramble.filing.work import Arrival, Filed, Prepared, Redo, Work
from ramble.memory import Action, Draft, LineRoute
from ramble.memory.ledger import new_note
from ramble.memory.names import is_neutral
from ramble.privacy import audio_copies, forgetting, held


class Writer:
    def __init__(self, resources: Resources, dry_run: bool) -> None:
        self._resources, self._memory, self._dry_run = resources, resources.memory, dry_run
        self.batch: list[Prepared] = []
        self._ahead: Draft | None = None
        self._written: set[str] = set()  # The ids of the recordings that this run has filed.

    @property
    def ahead(self) -> Draft:
        """The repository as it will be when the batch is written, for the next recording to be routed against."""
        self._ahead = self._ahead or self._memory.draft()
        return self._ahead

    def add(self, prepared: Prepared | None) -> None:
        if not prepared:
            return
        if prepared.routed:
            if self.batch and self.batch[-1].work.ledger.day != prepared.work.ledger.day:
                self.ahead.revise(new_note(Action.CLOSE), Action.CLOSE, rest=True)
            self._revise(self.ahead, prepared, rest=False)
        self.batch.append(prepared)

    def write(self) -> list[tuple[Work, Filed | None]]:
        """Each piece of work with its result, which is None if it changed nothing or another process filed it first."""
        batch = [prepared for prepared in self.batch if not _changes_nothing(prepared)]
        filed = self._enter(self._rehearsal, batch) if self._dry_run else self._store(batch)
        results = [(prepared.work, filed.get(id(prepared))) for prepared in self.batch]
        self.batch = []
        return results

    @cached_property
    def _rehearsal(self) -> Draft:
        """A dry run's repository, which is never stored."""
        return self._memory.draft()

    def _store(self, batch: list[Prepared]) -> dict[int, Filed]:
        with self._memory.writing() as draft:
            batch = [one for one in batch if self._still_wanted(one.work) and self._keep_outside(one)]
            filed = self._enter(draft, batch)
        held.tidy(self._memory)
        for prepared in batch:
            self._written.add(prepared.work.ledger.id)
            if prepared.takes_back:
                forgetting.take_back(self._resources.settings, self._memory, prepared.takes_back, self._resources.warn)
        self._ahead = None
        return filed

    def _enter(self, draft: Draft, batch: list[Prepared]) -> dict[int, Filed]:
        """Returns what each came to, by its `id()`."""
        filed = {}
        for prepared, following in zip_longest(batch, batch[1:]):
            # The ceiling applies once a day, so that a backlog leaves little bookkeeping in each day's journal.
            day_ends = following is None or following.work.ledger.day != prepared.work.ledger.day
            filed[id(prepared)] = self._revise(draft, prepared, rest=day_ends and prepared.routed)
        return filed

    def _revise(self, draft: Draft, prepared: Prepared, rest: bool) -> Filed:
        work, ledger, facts = prepared.work, prepared.work.ledger, prepared.facts
        warnings = work.transcript.warnings if work.transcript else ()
        if prepared.scratches:
            scratch_last_sentence(self._memory, draft, prepared.scratches)
        if ledger.waiting:  # The routed transcript replaces the waiting one.
            ledger, warnings = replace(ledger, revisions=()), ledger.revisions[0].warnings
        if not ledger.revisions:  # The facts of a first revision go in the front matter.
            ledger, facts = replace(ledger, facts={**ledger.facts, **facts}), {}
        action = work.action if prepared.routed else Action.HEARD
        ledger = draft.revise(ledger, action, prepared.lines, facts=facts, warnings=warnings, rest=rest)
        # Corrections are made last, so `undo` takes them first. But they are stored first, so no crash skips them.
        corrected = [line for one in prepared.respelt for line in supersede.respell(self._memory, draft, one)]
        draft.ledgers[ledger.path] = draft.ledgers.pop(ledger.path)
        asked_about = (line.suggests.item for line in prepared.lines if line.suggests)
        words = {item: draft.items.credited(item) for item in asked_about if item}
        return Filed(ledger, words_of=lambda item: words.get(item, ""), corrected=(*corrected,))

    def _still_wanted(self, work: Work) -> bool:
        """With the lock held: whether the repository is still as it was when the work was found."""
        index, ledger = self._memory.index, work.ledger
        summary = index.find(ledger.fingerprint.digest)
        if ledger.revisions:
            return index.ledger(ledger.path) == ledger
        if isinstance(work, Arrival) and work.recording.path:
            relatives = {one.id for one in index.alike(ledger.fingerprint)}
            if relatives - work.relatives - self._written:
                return False  # Another process may have filed a shorter or longer copy. The next look tells.
        return not summary

    def _keep_outside(self, prepared: Prepared) -> bool:
        """Stores what the transcript will lack: the audio, and held words. False if the file is still changing."""
        work, ledger = prepared.work, prepared.work.ledger
        try:
            self._keep_audio(prepared)
        except audio_copies.StillChanging:
            return False
        if isinstance(work, Arrival):
            held.keep(self._memory, ledger, work.recording.fingerprint.digest, prepared.lines)
            if is_neutral(ledger.source):  # The record of an earlier failure may hold the file's own name.
                self._memory.files.drop_records([work.recording.source])
        elif work.transcript:
            held.keep(self._memory, ledger, ledger.fingerprints[-1].digest, prepared.lines)
        return True

    def _keep_audio(self, prepared: Prepared) -> None:
        work, ledger = prepared.work, prepared.work.ledger
        lines = (ledger.lines | {line.id: line for line in prepared.lines}).values()
        spans, holding = audio_copies.secret_spans(lines), any(line.route == LineRoute.HELD for line in lines)
        # If another repository has filed the same file, its copy is kept: it may have been silenced there.
        if isinstance(work, Arrival) and work.audio and (ledger.revisions or not audio_copies.find(ledger.id)):
            try:
                return audio_copies.keep(ledger.id, work.audio, work.recording.fingerprint.digest, spans, held=holding)
            except FileNotFoundError:
                message = "went away while it was transcribed. Its words are filed, without the audio."
                return self._resources.warn(f"{work.name} {message}")
        if any(line.route in (LineRoute.PRIVATE, LineRoute.FORGOTTEN) for line in prepared.lines):
            audio_copies.silence(ledger.id, spans)
        if holding:
            audio_copies.move(ledger.id, held=True)


def _changes_nothing(prepared: Prepared) -> bool:
    if not isinstance(prepared.work, Redo) or prepared.lines:
        return False
    new = prepared.facts
    return all(new[key] == prepared.work.ledger.fact(key) for key in ("fallback", "whisper") if key in new)
