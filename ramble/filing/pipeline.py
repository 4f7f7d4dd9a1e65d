"""What happens to a recording: it is found, heard, routed and written. Each step has a module of that name."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

from capture import Recording
from ramble.config import config_path
from ramble.errors import RambleError, UsageError
from ramble.filing import typed, upkeep
from ramble.filing.report import Observer, Report
from ramble.filing.resources import Resources
from ramble.filing.route import READ_AHEAD
from ramble.filing.run import Run
from ramble.filing.work import Filed, Released, Waiting, Work, new_work
from ramble.memory import Items, Ledger, Line, LineRoute
from ramble.privacy import forgetting, held
from transcribe import Transcript


def _hear_route_write(run: Run, found: Sequence[Work]) -> None:
    run.enqueue(found)
    for batch in run.hearing.batches(meanwhile=run.between_steps):  # Whisper goes on with the rest in its own process.
        for heard in batch:
            with run.record.stopwatch.stage("route"):
                run.routing.read_ahead(run.hearing.due(READ_AHEAD))
                run.writer.add(run.routing.route(heard, run.writer.ahead))
            run.report.finish(heard)
            if heard.urgent:
                run.write()
            run.between_steps()  # Writes every few seconds, and finds what has arrived meanwhile.
    run.write()


class Pipeline(Resources):
    def run(self, paths: Sequence[Path], observer: Observer | None = None, *, dry_run: bool = False) -> Report:
        """Files what is new in these files and folders, after whatever an earlier run left unfinished."""
        with Run(self, observer, dry_run, paths).recorded() as run:
            if not dry_run:
                self.memory.recover()
                forgetting.finish(self.settings, self.memory, self.warn)
            waiting = self.memory.index.having("waiting")
            _hear_route_write(run, [Waiting(self.memory.ledger(summary.path)) for summary in waiting])
            _hear_route_write(run, run.find())
            while run.wait_for_other_rambles(meanwhile=lambda: _hear_route_write(run, [])):
                _hear_route_write(run, run.find())  # Whatever they left.
            if run.should_look_again:
                _hear_route_write(run, run.find())
            if not (dry_run or self.memory.commit_failure):  # Until it is committed, the original is the safe copy.
                upkeep.tidy(self.settings, self.memory, run.finder, run.problem)
        return run.report

    # The other ways in. They need no finding, and go the same way from there.

    def process(self, work: Sequence[Work], observer: Observer | None = None, *, dry_run: bool = False) -> Report:
        with Run(self, observer, dry_run).recorded() as run:
            _hear_route_write(run, work)
        return run.report

    def add(self, text: str, at: datetime | None = None, by: str | None = None) -> Filed:
        """Files typed text. `by` names its author, if that is not the owner."""
        file, recording = partial(self._file, author=typed.author(by)), typed.recording(text, at, self.warn)
        if not at:
            return typed.file_once(self.memory, recording, file)
        self.memory.index.refresh()
        return file(recording)

    def file(self, recording: Recording, transcript: Transcript | None = None) -> Filed:
        """Files typed text, or a take that has been heard. One that is already known is returned as it stands."""
        self.memory.index.refresh()
        return self._file(recording, transcript)

    def _file(self, recording: Recording, transcript: Transcript | None = None, author: str = "") -> Filed:
        index, problems = self.memory.index, []
        if known := index.find(recording.fingerprint.digest):
            self.warn(f"This was filed before, so nothing changed. If it was undone, run `ramble redo {known.id}`.")
            self.memory.recover()  # That filing may have been cut short.
            if self.memory.commit_failure:
                self.warn(self.memory.commit_failure)
                problems = [self.memory.commit_failure]
        else:
            work = new_work(recording, index.alike(recording.fingerprint))
            problems = self.process(
                [replace(work, ledger=work.ledger.written_by(author), transcript=transcript)]
            ).problems
        if not (summary := index.find(recording.fingerprint.digest)):
            name = recording.path or recording.source
            raise RambleError(f"{name} changed while it was being filed. Nothing is lost; try again.")
        upkeep.expire_audio(self.settings, self.memory)
        return Filed(self.memory.ledger(summary.path), tuple(problems), Items(index).credited)

    def file_held(self, ledger: Ledger, lines: Sequence[Line], route: LineRoute | None = None) -> Filed:
        """Files held lines, given with their words: to this route, or else where the router sends them."""
        ledger = self.memory.ledger(ledger.path)
        if held.still_held(ledger, lines) != {line.id for line in lines}:
            raise RambleError(held.NO_LONGER_HELD)
        report = self.process([Released(ledger, tuple(lines), route)])
        if not report.first:
            raise RambleError("Nothing was filed, and the words are still held. Try again.")
        return Filed(self.memory.ledger(ledger.path), tuple(report.problems), Items(self.memory.index).credited)

    def sources(self, paths: Sequence[Path]) -> Sequence[Path]:
        """These paths, or else the inbox. Neither is needed to route transcripts that are waiting."""
        if not (paths or self.settings.inbox or self.memory.index.having("waiting")):
            raise UsageError(f"Name a file or folder, or set an inbox with --inbox or in {config_path()}.")
        return paths or ([self.settings.inbox] if self.settings.inbox else [])
