"""The transcription queue. A thread keeps a worker going behind it, and replaces one that fails."""

import itertools
import threading
from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING, Self

from models import Claim, ModelError, Scheduler, WhisperPlan
from transcribe.job import Job
from transcribe.messages import Batch, Ended, Failed, Ready, Rejected, Report, Setup, Working
from transcribe.task import Task
from transcribe.transcript import Transcript, Unreadable

if TYPE_CHECKING:
    from transcribe.process import WorkerProcess

_TICK_S = 0.2
_MAX_STRIKES = 3  # The first may be a neighbour's fault; after it, a recording runs alone.
_MAX_FAILED_STARTS = 3


class Transcriber:
    """`patience_s` is how long a worker may do nothing at all while it has work."""

    def __init__(
        self,
        scheduler: Scheduler,
        whisper: str | None,
        warn: Callable[[str], None],
        *,
        live: bool = False,
        patience_s: float = 60,
    ) -> None:
        self._scheduler, self._whisper, self._warn = scheduler, whisper, warn
        self._live, self._patience_s = live, patience_s
        self.plan: WhisperPlan | None = None
        self._changed = threading.Condition()  # Guards everything below.
        self._tasks: dict[int, Task] = {}
        self._numbers = itertools.count(1)
        self._timings: dict[str, float] = defaultdict(float)
        self._supervisor: threading.Thread | None = None
        self._worker: WorkerProcess | None = None
        self._error: Exception | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    @property
    def waiting(self) -> int:
        """Jobs that `poll` has yet to return."""
        return len(self._tasks)

    @property
    def timings(self) -> dict[str, float]:
        """Seconds by stage. Stages overlap, and each is summed over its threads."""
        with self._changed:
            return dict(self._timings)

    def submit(self, job: Job) -> None:
        with self._changed:
            task = Task(next(self._numbers), job)
            self._tasks[task.number] = task
            self.warm_up()
            self._dispatch()

    def poll(self, timeout_s: float) -> list[tuple[Job, Transcript | Unreadable]]:
        """Returns as soon as something is finished: urgent jobs at once, the others in the order submitted."""
        with self._changed:
            if self._unfinished():
                self.warm_up()
            self._changed.wait_for(lambda: self._returnable() or self._error, timeout_s)
            tasks = self._returnable()
            if self._error and not tasks:
                error, self._error = self._error, None
                raise error
            return [(self._tasks.pop(task.number).job, task.result) for task in tasks if task.result]

    def progress(self) -> dict[Job, tuple[float, float]]:
        """Seconds done and fraction done, of each job that `poll` has yet to return."""
        with self._changed:
            return {task.job: task.progress() for task in self._tasks.values()}

    def warm_up(self) -> None:
        with self._changed:
            if not self._supervisor and not self._error:
                self._supervisor = threading.Thread(target=self._supervise, name="transcriber", daemon=True)
                self._supervisor.start()

    def release(self) -> None:
        """Ends the worker and its claim. Finished windows are kept, and the rest resume at the next poll."""
        with self._changed:
            supervisor, worker, self._supervisor = self._supervisor, self._worker, None
            if worker:
                worker.kill()
        if supervisor:
            # One without a worker may be in a download or a wait for room. It lets go when that ends.
            supervisor.join(None if worker else _TICK_S)

    def _unfinished(self) -> list[Task]:
        return [task for task in self._tasks.values() if not task.result]

    def _returnable(self) -> list[Task]:
        ordinary = (task for task in self._tasks.values() if not task.job.urgent)
        urgent = [task for task in self._tasks.values() if task.job.urgent and task.result]
        return [*urgent, *itertools.takewhile(lambda task: task.result, ordinary)]

    def _dispatch(self) -> None:
        """Sends the worker all there is; but a suspect goes alone, to see whether it is the one that kills workers."""
        if not self._worker:
            return
        tasks = self._unfinished()
        if suspects := [task for task in tasks if task.strikes]:
            next_up = min([*suspects, *(task for task in tasks if task.job.urgent)], key=lambda t: not t.job.urgent)
            tasks = [] if any(task.sent for task in tasks) else [next_up]
        for task in tasks:
            if not task.sent:
                self._worker.send(task.order())

    def _on_duty(self) -> bool:
        return self._supervisor is threading.current_thread()

    def _supervise(self) -> None:
        below, failed_starts = None, 0
        try:
            while self._on_duty():
                claim = self._scheduler.claim_whisper(self._whisper, live=self._live, below=below)
                try:
                    failure, started, begun = self._run_worker(claim, prove=below is not None or failed_starts > 0)
                finally:
                    claim.release()
                if failure and self._on_duty():
                    failed_starts = 0 if started else failed_starts + (claim.plan.device == "cpu")
                    if failure.hopeless:
                        raise ModelError(failure.cause)
                    if failed_starts == _MAX_FAILED_STARTS:
                        raise ModelError(f"Whisper ({claim.whisper.name}) cannot run: {failure.cause}")
                    below = self._recover(claim.plan, failure, started, begun)
        except Exception as error:
            with self._changed:
                if self._on_duty():
                    self._error, self._supervisor = error, None
                    self._changed.notify_all()

    def _recover(self, plan: WhisperPlan, failure: Failed, started: bool, begun: list[Task]) -> WhisperPlan | None:
        """Lays the blame, and returns the plan that the next must be smaller than."""
        on_card = plan.device == "cuda"
        if on_card and not started and not failure.out_of_memory:
            self._scheduler.give_up_cuda(failure.cause)
            return None
        with self._changed:
            for task in [] if on_card and failure.out_of_memory else begun:
                task.strikes += 1
                if task.strikes == _MAX_STRIKES:
                    task.result = Unreadable(f"it stopped Whisper's worker {_MAX_STRIKES} times ({failure.cause})")
                    self._changed.notify_all()
        if any(task.result for task in begun):
            return None  # The recording was at fault, not the plan.
        if started or on_card:
            self._warn(f"Whisper's worker failed ({failure.cause}). Another takes over; no words are lost.")
        return plan

    def _run_worker(self, claim: Claim, prove: bool) -> tuple[Failed | None, bool, list[Task]]:
        """One worker's life. Returns how it failed, whether its model had loaded, and the tasks it left half done."""
        from transcribe.process import StallWatch, WorkerProcess

        plan, on_card = claim.plan, claim.plan.device == "cuda"
        setup = Setup(claim.whisper.path, plan.device, plan.compute_type, plan.batch, self._live, prove or on_card)
        with self._changed:
            self._changed.wait_for(lambda: not self._worker)
            if not self._on_duty():
                return None, False, []
            worker = self._worker = WorkerProcess(setup, plan)
            self.plan = plan
            self._dispatch()
        # A card answers within seconds, and waiting for one spins. A CPU may need minutes for a large model's batch.
        watch = StallWatch(worker, self._patience_s, self._patience_s * (2 if on_card else 20))
        failure, started = None, False
        try:
            while self._on_duty() and not failure:
                report = worker.receive(_TICK_S)
                started |= isinstance(report, Ready)
                if isinstance(report, Failed):
                    failure = report
                elif report:
                    watch.reset()
                    self._take(report, claim)
                elif started and not self._unfinished():
                    watch.reset()
                elif watch.stalled():
                    failure = Failed("it stopped making progress")
                if isinstance(report, Batch):
                    claim.started(worker.pid)
                idle = not report and not self._unfinished()
                if (idle or isinstance(report, Batch)) and not self._live and claim.wanted():
                    break
        finally:
            worker.close()
            with self._changed:
                begun = [task for task in self._unfinished() if task.begun]
                for task in self._tasks.values():
                    task.forget_worker()
                self._worker = self.plan = None
                if self._on_duty() and not self._unfinished() and started:
                    self._supervisor = None
                self._changed.notify_all()
        return failure, started, begun

    def _take(self, report: Report, claim: Claim) -> None:
        with self._changed:
            if isinstance(report, Batch):
                for stage, seconds in report.timings.items():
                    self._timings[stage] += seconds
            for news in report.windows if isinstance(report, Batch) else [report]:
                if (
                    isinstance(news, Ready | Failed | Batch)
                    or not (task := self._tasks.get(news.number))
                    or task.result
                ):
                    continue
                match news:
                    case Working():
                        task.begun, task.length_s = True, news.length_s or task.length_s
                    case Rejected():
                        task.result = Unreadable(news.cause)
                    case Ended():
                        task.ended, task.length_s = news, news.duration_s
                    case _:
                        task.heard.append(news)
                        task.received += 1
                task.finish_if_complete(claim.whisper.name, f"{claim.plan.device} {claim.plan.compute_type}")
                if task.result:
                    self._dispatch()
                    self._changed.notify_all()
