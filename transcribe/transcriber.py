"""The transcription queue. A thread keeps a worker going behind it, and replaces one that fails."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from models import Claim, ModelError, Scheduler, WhisperPlan
from models.threads import cores, in_threads
from transcribe.jobs import Jobs, Result
from transcribe.protocol import Batch, Ended, Failed, Heard, Job, Notice, Ready, Rejected, Setup, Working
from transcribe.stopwatch import Stopwatch
from transcribe.transcript import Transcript, Unreadable, Utterance, Word
from transcribe.worker_process import StallWatch, WorkerProcess

if TYPE_CHECKING:
    from transcribe.utterances import Splitter

_TICK_S = 0.2
_MAX_STRIKES = 3  # The first may be a neighbour's fault; after it, a recording runs alone.
_MAX_FAILED_STARTS = 3


@dataclass
class _Life:
    """How one worker fared."""

    loaded: bool = False
    failure: Failed | None = None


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
        self._splitter: Splitter | None = None
        self.stopwatch = Stopwatch()  # The stages overlap, and the worker's are included.
        self._changed = threading.Condition()  # Guards everything below.
        self.plan: WhisperPlan | None = None  # Of the worker, while there is one.
        self._jobs = Jobs()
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
        return len(self._jobs)

    def submit(self, job: Job) -> None:
        with self._changed:
            self._jobs.add(job)
            self.warm_up()
            self._dispatch()

    def poll(self, timeout_s: float) -> list[tuple[Job, Result]]:
        """Returns as soon as something is finished: urgent jobs at once, the others in the order submitted."""
        with self._changed:
            if self._jobs.unfinished:
                self.warm_up()
            found = self._changed.wait_for(lambda: self._jobs.collect() or self._error, timeout_s)
            if isinstance(found, Exception):
                self._error = None
                raise found
        with self.stopwatch.stage("sentences"):
            return in_threads(self._with_sentences, found or [])

    def hear(self, job: Job) -> Result:
        """Submits a job and waits for it. Any other that finishes meanwhile is dropped."""
        self.submit(job)
        while not (result := dict(self.poll(1)).get(job)):
            pass
        return result

    def _with_sentences(self, finished: tuple[Job, Result]) -> tuple[Job, Result]:
        job, result = finished
        if isinstance(result, Transcript):
            result = replace(result, utterances=tuple(self.split(result.words, job)))
        return job, result

    def split(self, words: Sequence[Word], job: Job) -> list[Utterance]:
        """The sentences in words that may have been heard in several pieces."""
        from transcribe.utterances import Splitter

        splitter = self._splitter = self._splitter or Splitter(self._warn)
        return splitter.split(words, job.vocabulary, job.openers)

    def progress(self) -> dict[Job, tuple[float, float]]:
        """Seconds done and fraction done, of each job that `poll` has yet to return."""
        with self._changed:
            return self._jobs.progress()

    def warm_up(self) -> None:
        with self._changed:
            if not self._supervisor and not self._error:
                self._supervisor = threading.Thread(target=self._supervise, name="transcriber", daemon=True)
                self._supervisor.start()

    def release(self) -> None:
        """Ends the worker and its claim. Finished windows are kept, and the rest resume at the next poll."""
        self._splitter = None
        with self._changed:
            supervisor, worker, self._supervisor = self._supervisor, self._worker, None
            if worker:
                worker.kill()
        if supervisor:
            # Without a worker it may be downloading or waiting for room, and ends by itself afterwards.
            supervisor.join(None if worker else _TICK_S)

    def _dispatch(self) -> None:
        if self._worker:
            for order in self._jobs.orders():
                self._worker.send(order)

    def _on_duty(self) -> bool:
        """False once `release` has dismissed this thread."""
        return self._supervisor is threading.current_thread()

    def _supervise(self) -> None:
        below, failed_starts = None, 0
        try:
            while self._on_duty():
                claim = self._scheduler.claim_whisper(self._whisper, live=self._live, below=below)
                try:
                    # After a failure, a test inference keeps a broken model from being blamed on a recording.
                    life = self._run_worker(claim, prove=claim.plan.device == "cuda" or below is not None)
                finally:
                    claim.release()
                if life.failure and self._on_duty():
                    if life.loaded:
                        failed_starts = 0
                    elif claim.plan.device == "cpu":  # A failure on the card leads to a smaller plan instead.
                        failed_starts += 1
                    if life.failure.hopeless:
                        raise ModelError(life.failure.cause)
                    if failed_starts == _MAX_FAILED_STARTS:
                        raise ModelError(f"Whisper ({claim.whisper.name}) cannot run: {life.failure.cause}")
                    below = self._recover(claim.plan, life.failure, life.loaded)
        except Exception as error:
            with self._changed:
                if self._on_duty():
                    self._error, self._supervisor = error, None
                    self._changed.notify_all()

    def _recover(self, plan: WhisperPlan, failure: Failed, loaded: bool) -> WhisperPlan | None:
        """After a worker failed: counts it against the recordings in hand, and gives up on one that keeps failing.

        Returns the plan that failed, so that the next worker gets a smaller one. None lets it have any.
        """
        on_card = plan.device == "cuda"
        if on_card and not loaded and not failure.out_of_memory:
            self._scheduler.give_up_cuda(failure.cause)
            return None
        with self._changed:
            begun = [state for state in self._jobs.unfinished.values() if state.begun]
            if not (on_card and failure.out_of_memory):  # A full card is no recording's fault.
                for state in begun:
                    self._jobs.suspect(state)
            culprits = [state for state in begun if state.strikes >= _MAX_STRIKES]
            if culprits and on_card and self._scheduler.policy.device != "cuda":
                plan = replace(plan, device="cpu")  # The card may be at fault, so the CPU tries it too.
            elif culprits:
                for state in culprits:
                    cause = f"it stopped Whisper's worker {state.strikes} times ({failure.cause})"
                    self._jobs.finish(state, Unreadable(cause))
                self._changed.notify_all()
                return None
        if loaded or on_card:
            self._warn(f"Whisper's worker failed ({failure.cause}). Another takes over; no words are lost.")
        return plan

    def _run_worker(self, claim: Claim, prove: bool) -> _Life:
        plan, life = claim.plan, _Life()
        with self._changed:
            self._changed.wait_for(lambda: not self._worker)
            if not self._on_duty():
                return life
            setup = Setup(claim.whisper.path, plan.device, plan.compute_type, plan.batch, self._live, prove, cores())
            worker = self._worker = WorkerProcess(setup, plan)
            self.plan = plan
            self._jobs.restart()
            self._dispatch()
        try:
            self._follow(worker, claim, life)
        finally:
            worker.close()
            with self._changed:
                self._worker = self.plan = None
                if self._on_duty() and life.loaded and not self._jobs.unfinished:
                    self._supervisor = None  # The next job starts another.
                self._changed.notify_all()
        return life

    def _follow(self, worker: WorkerProcess, claim: Claim, life: _Life) -> None:
        """Until the worker fails, is released, or has to make way for live speech in another process."""
        # A card answers within seconds, and waiting for one spins. A CPU may need minutes for a large model's batch.
        watch = StallWatch(worker, self._patience_s, self._patience_s * (2 if claim.plan.device == "cuda" else 20))
        while self._on_duty() and not life.failure:
            report = worker.receive(_TICK_S)
            idle = report is None and life.loaded and not self._jobs.unfinished
            if report or idle:
                watch.reset()
            match report:
                case None:
                    life.failure = Failed("it stopped making progress") if watch.stalled() else None
                case Failed():
                    life.failure = report
                case Ready():
                    life.loaded = True
                    if claim.plan.device == "cuda":  # It has proved the card, and holds the model there.
                        claim.started(worker.pid)
                case Notice():
                    self._warn(report.message)
                case Batch():
                    self.stopwatch.add(report.timings)
                    self._note(claim, *report.windows)
                    claim.started(worker.pid)
                case _:
                    self._note(claim, report)
            if (idle or isinstance(report, Batch)) and not self._live and claim.wanted():
                return

    def _note(self, claim: Claim, *news: Working | Heard | Ended | Rejected) -> None:
        device = f"{claim.plan.device} {claim.plan.compute_type}"
        with self._changed:
            finished = [self._jobs.note(each, claim.whisper.name, device) for each in news]
            if any(finished):
                self._dispatch()
                self._changed.notify_all()
