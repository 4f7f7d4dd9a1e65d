"""The wiring: recordings are found, heard, routed and filed."""

import contextlib
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from capture import CaptureError, Recording, typed
from ramble import again, forgetting, upkeep
from ramble.backlog import Backlog
from ramble.clerk import Clerk, Filed
from ramble.config import config_path
from ramble.errors import RambleError, UsageError
from ramble.health import RunRecord
from ramble.intake import Intake
from ramble.lines import unheld
from ramble.memory import Ledger, Line, LineRoute
from ramble.memory.ledger import OWNER, Action
from ramble.report import Observer, Report
from ramble.task import Task
from ramble.text import count, one_line
from ramble.workbench import Workbench
from transcribe import Job, Transcript

BATCH_S = 5.0  # How long routed recordings gather before they share a commit.
TURN = 200  # How many recordings Whisper hears before it gives the card to the language model.
# More than this is a backlog, and less goes ahead of one. Otherwise spoken order is kept, which closing depends on.
FEW_FILES, FEW_BYTES = 3, 5_000_000
SECOND_TRY = timedelta(hours=12)  # After that, the same words are a new saying, whatever became of the first.


class Pipeline(Workbench):
    def run(self, paths: Sequence[Path], observer: Observer | None = None, *, dry_run: bool = False) -> Report:
        """Files what is new in these files and folders, after whatever an earlier run left unfinished."""
        with _Run(self, observer, dry_run, paths).recorded() as run:
            if not dry_run:
                self.memory.recover()
                forgetting.finish(self.settings, self.memory, self.warn)
            run.work([Task(self.memory.ledger(summary.path)) for summary in self.memory.index.having("waiting")])
            run.work(run.look())
            run.wait_for_others()
            if run.overtaken:
                run.work(run.look())
            if not (dry_run or self.memory.commit_failure):  # Until it is committed, the original is the safe copy.
                upkeep.tidy(self.settings, self.memory, run.intake, run.problem)
        return run.report

    def process(self, tasks: Sequence[Task], observer: Observer | None = None, *, dry_run: bool = False) -> Report:
        """The same for tasks that come from no folder."""
        with _Run(self, observer, dry_run).recorded() as run:
            run.work(tasks)
        return run.report

    def sources(self, paths: Sequence[Path]) -> Sequence[Path]:
        """These paths, or else the inbox. Neither is needed to route transcripts that are waiting."""
        if not (paths or self.settings.inbox or self.memory.index.having("waiting")):
            raise UsageError(f"Name a file or folder, or set an inbox with --inbox or in {config_path()}.")
        return paths or ([self.settings.inbox] if self.settings.inbox else [])

    def add(self, text: str, at: datetime | None = None) -> Filed:
        if not one_line(text):
            raise UsageError("There are no words to file.")
        if at and at.timestamp() > time.time() + 60:
            self.warn(f"{at:%Y-%m-%d %H:%M} is in the future, so nothing said before then can close its items.")
        try:
            recording = typed(text, at)
        except CaptureError as error:
            raise RambleError(f"Nothing was filed: the text {error}.") from error
        return self.file(recording) if at else self._add_once(recording)

    def _add_once(self, recording: Recording) -> Filed:
        """Typed words are known by their time. So a second try at words whose `add` failed takes the first one's."""
        with self.memory.locked():
            self.memory.recover()
            attempt = self.memory.files.own("adding") / recording.fingerprint.stem
            first = datetime.fromtimestamp(attempt.stat().st_mtime) if attempt.exists() else None
            earlier = typed(recording.text or "", first) if first else None
            if earlier and recording.recorded_at - earlier.recorded_at < SECOND_TRY:
                recording = earlier if self.memory.index.find(earlier.fingerprint.digest) else recording
            attempt.touch()
            os.utime(attempt, (recording.recorded_at.timestamp(),) * 2)
        filed = self.file(recording)
        if not (filed.problems or self.memory.commit_failure):
            attempt.unlink(missing_ok=True)
        return filed

    def file(self, recording: Recording, transcript: Transcript | None = None) -> Filed:
        """Files typed text, or a take that has been heard. One that is already known is returned as it stands."""
        index, task = self.memory.index, Task.new(recording)
        task.transcript = transcript
        index.refresh()
        task.relatives = {summary.id for summary in index.alike(recording.fingerprint)}
        if known := index.find(recording.fingerprint.digest):
            self.warn(f"This was filed before, so nothing changed. If it was undone, run `ramble redo {known.id}`.")
        problems = [] if known else self.process([task]).problems
        if not (summary := index.find(recording.fingerprint.digest)):
            raise RambleError(f"{task.name} changed while it was being filed. Nothing is lost; try again.")
        upkeep.expire_audio(self.settings, self.memory)
        return Filed(self.memory.ledger(summary.path), tuple(problems))

    def file_held(self, ledger: Ledger, lines: Sequence[Line], route: LineRoute | None = None) -> Filed:
        """Files held lines, given with their words: where the router sends them, or else to this route."""
        ledger = self.memory.ledger(ledger.path)
        if not {line.id for line in lines} <= {line.id for line in ledger.held}:
            raise RambleError("That is no longer held, so nothing changed.")
        if ledger.waiting:
            raise RambleError(f"{ledger.source} has not been routed. Run `ramble run`, then try again.")
        ruled = [replace(line, route=route, by=OWNER, doubtful=False) if route else unheld(line) for line in lines]
        report = self.process([Task(ledger, released=ruled)])
        if not report.first:
            raise RambleError("Nothing was filed, and the words are still held. Try again.")
        return Filed(self.memory.ledger(ledger.path), tuple(report.problems))


class _Run:
    def __init__(self, bench: Workbench, observer: Observer | None, dry_run: bool, paths: Sequence[Path] = ()) -> None:
        self._bench, self._observer, self._dry_run, self._paths = bench, observer or Observer(), dry_run, paths
        self.report = Report()
        self.intake = Intake(bench.memory, bench.settings.archive, filing=not dry_run)
        self.overtaken = False  # A file changed, or another process filed part of it, while it was in hand.
        self._record = RunRecord(bench, self.report)
        self._clerk = Clerk(bench, self._record.router_fell_back)
        self._backlog = Backlog(bench.transcriber, self._job_for, self._drop)
        self._filed_at = time.monotonic()

    def work(self, tasks: Sequence[Task]) -> None:
        self._add(tasks)
        while self._backlog:
            taking_turns = self._listen()
            self._route()
            if taking_turns and self._backlog:
                self._bench.scheduler.release()
        self._file()

    def look(self, wait_s: float = 2.0) -> list[Task]:
        with self._record.timing("scan"):
            look = self.intake.look(self._paths, wait_s, self._bench.warm_up)
        self.report.known, self.report.growing = look.known, look.growing
        self.overtaken |= look.deferred
        for name, cause in look.failures:
            self.problem(f"{name} {cause}.")
        for path in look.echoes:
            self._bench.warn(f"{path} is taken for a copy of an older note. If it is new, pipe it to `ramble add -`.")
        return look.tasks

    def wait_for_others(self) -> None:
        """A run ends when its files are filed, by whichever process, and takes over what another leaves."""

        def meanwhile() -> None:
            self._breathe()
            self.work([])

        while awaited := self.intake.dibs.awaited:
            self._bench.warn(f"Another ramble is filing {count(len(awaited), 'recording')}; waiting for it.")
            self._bench.transcriber.release()
            self.intake.dibs.wait(meanwhile)
            self.work(self.look())

    def problem(self, message: str) -> None:
        if message not in self.report.problems:
            self.report.problems.append(message)
            self._bench.warn(message)

    @contextlib.contextmanager
    def recorded(self) -> Iterator["_Run"]:
        """However the run ends, finished work is kept, and `status` learns how it went."""
        memory, failure = self._bench.memory, None
        try:
            try:
                yield self
            except (KeyboardInterrupt, Exception) as error:
                self._bench.transcriber.release()
                for task in self._backlog.heard():
                    self._clerk.hold(task)
                self._file()
                if isinstance(error, KeyboardInterrupt) and not self._dry_run:
                    memory.recover()  # The signal may have fallen in a commit.
                raise
            if self._clerk.no_router:
                waiting = count(len(memory.index.having("waiting")), "transcript")
                self.problem(f"Nothing is lost, but {waiting} must wait for a later run. {self._clerk.no_router}")
            for message in filter(None, [memory.commit_failure, *(one.problem for one in memory.index.damaged)]):
                self.problem(message)
            if self.report.recordings and not self._dry_run:
                upkeep.sync_if_asked(self._bench.settings, memory, self._bench.warn)
        except Exception as error:
            failure = str(error) or type(error).__name__
            raise
        finally:
            self.intake.dibs.close()
            if not self._dry_run:
                self.intake.save()
                self._record.save(scanned=bool(self._paths), failure=failure)

    def _add(self, tasks: Sequence[Task]) -> None:
        self.report.tasks += len(tasks)
        self.report.size += sum(task.size for task in tasks)
        self._backlog.add(tasks)

    def _listen(self) -> bool:
        """Returns when there is something to route. True if Whisper then had to make room for the router."""
        backlog, transcriber, turns = self._backlog, self._bench.transcriber, False
        while backlog.listening:
            backlog.listen(0 if backlog.ready and not turns else 0.25)
            turns = turns or bool(transcriber.plan and transcriber.plan.take_turns)
            self._breathe()
            if backlog.ready and (not turns or len(backlog.ready) >= TURN or backlog.ready[0].urgent):
                break
        if turns and backlog.ready:
            transcriber.release()
        return turns

    def _route(self) -> None:
        """Routes what has been heard, but stops for a fresh memo that has yet to be."""
        while self._backlog.ready:
            task = self._backlog.ready[0]
            with self._record.timing("route"):
                self._clerk.route(task)
            self._backlog.ready.popleft()
            self.report.finish(task)
            if not self._clerk.no_router:
                self._bench.mark_used()
            if task.urgent:
                self._file()
            self._breathe()
            if self._backlog.hurried:
                break

    def _breathe(self) -> None:
        """Between any two steps: commit what has gathered, show progress, and let new arrivals in."""
        if time.monotonic() - self._filed_at > BATCH_S:
            self._file()
        self._observer.progress(self.report, *self._backlog.partly_heard())
        if self._observer.wants_a_look():
            tasks = self.look(wait_s=0)
            report = self.report
            behind = report.tasks - report.tasks_done > FEW_FILES or report.size - report.size_done > FEW_BYTES
            for task in tasks if behind and len(tasks) <= FEW_FILES else []:
                task.urgent = task.size <= FEW_BYTES
            self._add(tasks)

    def _file(self) -> None:
        if not self._clerk.batch:
            return
        with self._record.timing("file"):
            results = self._clerk.pretend() if self._dry_run else self._clerk.file()
        for task, filed in results:
            self.intake.let_go(task)
            self.overtaken |= filed is None
            if filed:
                self._tell(task, filed)
        self._filed_at = time.monotonic()

    def _tell(self, task: Task, filed: Filed) -> None:
        self.report.add(filed)
        self._observer.filed(filed)
        if heard := task.transcript:
            say = self._bench.warn if heard.whole or not task.recording else self.problem
            for warning in heard.warnings:
                say(f"{task.name}: {warning}")

    def _job_for(self, task: Task) -> Job | None:
        assert task.audio
        filed_meanwhile = task.recording and self._bench.memory.index.find(task.recording.fingerprint.digest)
        if filed_meanwhile or (task.ledger.revisions and self._clerk.no_router):
            return None
        start_s = again.resume_point(task.ledger)[0] if task.action == Action.CONTINUED else 0.0
        return self._bench.job(task.audio, urgent=task.urgent, start_s=start_s)

    def _drop(self, task: Task, cause: str | None) -> None:
        self.report.finish(task)
        self.intake.let_go(task, cause)
        if cause:
            advice = "The file is untouched; it is tried again when it changes, or when it is given to `ramble run`."
            self.problem(f"{task.name} was not transcribed: {cause.rstrip('.')}. {advice if task.recording else ''}")
