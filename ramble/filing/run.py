"""One run of the pipeline: its four steps, what it says as it goes, and what it keeps when it is cut short."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ramble.filing import old_memos, upkeep
from ramble.filing.find import Finder
from ramble.filing.hear import Hearing
from ramble.filing.redate import redate
from ramble.filing.report import Observer, Report
from ramble.filing.resources import Resources
from ramble.filing.route import Routing
from ramble.filing.run_record import RunRecord
from ramble.filing.work import Arrival, Work
from ramble.filing.write import Writer
from ramble.text import count

BATCH_S = 5.0  # How long routed recordings gather before they share a commit.
# More than this is a backlog, and a smaller arrival goes ahead of one. All else is filed in spoken order, because a
# memo can close only the items that were opened before it.
FEW_FILES, FEW_BYTES = 3, 5_000_000


class Run:
    def __init__(
        self, resources: Resources, observer: Observer | None, dry_run: bool, paths: Sequence[Path] = ()
    ) -> None:
        self._resources, self._observer, self._dry_run, self._paths = resources, observer or Observer(), dry_run, paths
        self.report = Report()
        self.record = RunRecord(resources, self.report)
        self.finder = Finder(resources.memory, resources.settings.archive, reserve=not dry_run)
        self.hearing = Hearing(resources, self._worth_hearing, self._drop)
        self.routing = Routing(resources, self.record.router_fell_back)
        self.writer = Writer(resources, dry_run)
        self.should_look_again = False  # A file changed, or another process filed part of it, while it was in hand.
        self._written_at = time.monotonic()

    def find(self, wait_s: float = 2.0) -> list[Work]:
        with self.record.stopwatch.stage("scan"):
            found = self.finder.look(self._paths, wait_s, self._resources.warm_up)
        self.report.known, self.report.growing = found.known, found.growing
        self.should_look_again |= found.deferred
        for name, cause in found.failures:
            self.problem(f"{name} {cause}.")
        for name in found.copies:
            advice = "If it is new, pipe it to `ramble add -`."
            self._resources.warn(f"{name} is taken for a copy of an older note. {advice}")
        for name in found.transcripts:
            advice = "If it is more than that, pipe it to `ramble add -`."
            self._resources.warn(f"{name} is taken for the transcript of its recording, and is not filed. {advice}")
        if found.renamed:
            self.report.moved |= {one.path: one for one in redate(self._resources.memory, found.renamed, self._dry_run)}
        if copied := old_memos.dated_by_copying(work.recording for work in found.work if isinstance(work, Arrival)):
            self._resources.warn(
                f"{copied} files have no date but the time when they were copied, and go to that day. To move one, "
                "put the date in its name (2019-05-04 Hill walk.m4a), or use `ramble redo ID --at 2019-05-04`."
            )
        return found.work

    def enqueue(self, found: Sequence[Work]) -> None:
        self.report.queued += len(found)
        self.report.size += sum(work.size for work in found)
        self.routing.expect(found)
        self.hearing.add(found)

    def write(self) -> None:
        if not self.writer.batch:
            return
        with self.record.stopwatch.stage("file"):
            results = self.writer.write()
        for work, filed in results:
            self.finder.let_go(work)
            if not filed:
                self.should_look_again = True
                continue
            self.report.add(filed)
            self._observer.filed(filed)
            if heard := work.transcript:
                say = self.problem if isinstance(work, Arrival) and not heard.whole else self._resources.warn
                for warning in heard.warnings:
                    say(f"{work.name}: {warning}")
        self._written_at = time.monotonic()

    def between_steps(self) -> None:
        """Commits what has gathered, shows progress, and lets new arrivals in."""
        if time.monotonic() - self._written_at > BATCH_S:
            self.write()
        self._observer.progress(self.report, *self.hearing.partly_heard())
        if self._observer.wants_a_look():
            found, report = self.find(wait_s=0), self.report
            in_a_backlog = report.queued - report.done > FEW_FILES or report.size - report.size_done > FEW_BYTES
            if in_a_backlog and len(found) <= FEW_FILES:
                found = [replace(work, urgent=work.size <= FEW_BYTES) for work in found]
            self.enqueue(found)

    def wait_for_other_rambles(self, meanwhile: Callable[[], None]) -> bool:
        """A run ends only when its files are filed, by whichever process. Returns whether there was any to wait for."""
        if not (awaited := self.finder.reservations.awaited):
            return False
        self._resources.warn(f"Another ramble is filing {count(len(awaited), 'recording')}; waiting for it.")
        self._resources.transcriber.release()
        for _ in self.finder.reservations.waiting():
            self.between_steps()
            meanwhile()
        return True

    def problem(self, message: str) -> None:
        if message not in self.report.problems:
            self.report.problems.append(message)
            self._resources.warn(message)

    @contextlib.contextmanager
    def recorded(self) -> Iterator["Run"]:
        """However the run ends, finished work is kept, and `status` learns how it went."""
        failure = None
        try:
            try:
                yield self
            except (KeyboardInterrupt, Exception) as error:
                self._keep_what_was_heard()
                if isinstance(error, KeyboardInterrupt) and not self._dry_run:
                    self._resources.memory.recover()  # The signal may have fallen in a commit.
                raise
            self._conclude()
        except Exception as error:
            failure = str(error) or type(error).__name__
            raise
        finally:
            self.finder.reservations.close()
            if not self._dry_run:
                self.finder.save()
                self.record.save(scanned=bool(self._paths), failure=failure)
                if self._paths and self._resources.settings.outbox:
                    self.record.send_receipts(self.finder.survey(self._resources.settings.inbox)[1])

    def _keep_what_was_heard(self) -> None:
        self._resources.transcriber.release()
        routed = {prepared.work.ledger.path for prepared in self.writer.batch}
        for work in self.hearing.heard():
            if work.ledger.path not in routed:
                self.writer.add(self.routing.put_off(work))
        self.write()

    def _conclude(self) -> None:
        memory = self._resources.memory
        if self.routing.unavailable:
            waiting = count(len(memory.index.having("waiting")), "transcript")
            self.problem(f"Nothing is lost, but {waiting} must wait for a later run. {self.routing.unavailable}")
        for message in filter(None, [memory.commit_failure, *(one.problem for one in memory.index.damaged)]):
            self.problem(message)
        if (self.report.recordings or self.report.moved) and not self._dry_run:
            upkeep.sync_if_asked(self._resources.settings, memory, self._resources.warn)

    def _worth_hearing(self, work: Work) -> bool:
        if isinstance(work, Arrival) and self._resources.memory.index.find(work.recording.fingerprint.digest):
            return False  # Another process has filed it meanwhile.
        return not (work.ledger.revisions and self.routing.unavailable)  # Only a new transcript can wait for a router.

    def _drop(self, work: Work, cause: str | None) -> None:
        self.report.finish(work)
        self.finder.let_go(work, cause)
        if cause:
            advice = "The file is untouched; it is tried again when it changes, or when it is given to `ramble run`."
            advice = advice if isinstance(work, Arrival) else ""
            self.problem(f"{work.name} was not transcribed: {cause.rstrip('.')}. {advice}")
