"""The jobs, and what is known so far about each. It outlives any worker, so finished windows are never redone."""

from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

from transcribe.protocol import Ended, Heard, Job, Order, Rejected, Working
from transcribe.transcript import Transcript, Unreadable
from transcribe.urgent_first import UrgentFirst

Result = Transcript | Unreadable


@dataclass(eq=False)
class JobState:
    number: int
    job: Job
    result: Result | None = None
    heard: list[Heard] = field(default_factory=list)
    length_s: float | None = None
    strikes: int = 0  # Workers that failed on it since it last got any further.
    # With the present worker:
    begun: bool = False
    received: int = 0
    ended: Ended | None = None

    def order(self) -> Order:
        job = replace(self.job, audio=self.job.audio.absolute()) if isinstance(self.job.audio, Path) else self.job
        return Order(self.number, job, ((0.0, job.start_s), *(window.span for window in self.heard)))

    def progress(self) -> tuple[float, float]:
        if self.result:
            return self.length_s or 0.0, 1.0
        done_s = max((window.span[1] for window in self.heard), default=0.0)
        return done_s, min(1.0, done_s / self.length_s) if self.length_s else 0.0

    def transcript(self, ended: Ended, model: str, device: str) -> Transcript:
        heard = sorted(self.heard, key=lambda window: window.span)
        languages = sum((Counter(window.languages) for window in heard), Counter())
        return Transcript(
            (),  # Made by whoever collects it, since that takes too long to do under the lock.
            max(languages, key=languages.__getitem__, default=None),
            round(ended.duration_s, 2),
            model,
            device,
            (*ended.losses, *(warning for window in heard for warning in window.warnings)),
            whole=not ended.losses,
            words=tuple(sorted((word for window in heard for word in window.words), key=lambda word: word.start_s)),
        )


class Jobs:
    def __init__(self) -> None:
        self.unfinished: dict[int, JobState] = {}
        self._numbers = count()
        self._queue: UrgentFirst[JobState] = UrgentFirst(finished=lambda state: state.result)  # Until it is collected.
        self._unsent: list[JobState] = []
        self._suspects: set[JobState] = set()

    def __len__(self) -> int:
        return len(self._queue)

    def add(self, job: Job) -> None:
        state = JobState(next(self._numbers), job)
        self.unfinished[state.number] = state
        self._queue.add(state, job.urgent)
        self._unsent.append(state)

    def progress(self) -> dict[Job, tuple[float, float]]:
        return {state.job: state.progress() for state in self._queue.values()}

    def collect(self) -> list[tuple[Job, Result]]:
        """Takes out what is finished: urgent jobs at once, the others in the order they were added."""
        due = [self._queue.pop(place) for place in list(self._queue.due())]
        return [(state.job, state.result) for state in due if state.result]

    def orders(self) -> list[Order]:
        """What to send the worker now: everything, except that a suspect goes alone, to see if it is the culprit."""
        if not self._suspects:
            due, self._unsent = self._unsent, []
        elif len(self._unsent) == len(self.unfinished):
            due = [min(self._unsent, key=lambda state: (not state.job.urgent, state not in self._suspects))]
            self._unsent.remove(due[0])
        else:
            due = []
        return [state.order() for state in due]

    def note(self, news: Working | Heard | Ended | Rejected, model: str, device: str) -> bool:
        """Returns whether this finished a job."""
        if not (state := self.unfinished.get(news.number)):
            return False
        match news:
            case Working():
                state.begun, state.length_s = True, news.length_s or state.length_s
            case Heard():
                state.heard.append(news)
                state.received += 1
                state.strikes = 0
            case Ended():
                state.ended, state.length_s = news, news.duration_s
            case Rejected():
                self.finish(state, Unreadable(news.cause))
        if state.ended and state.received == state.ended.windows:
            self.finish(state, state.transcript(state.ended, model, device))
        return state.result is not None

    def finish(self, state: JobState, result: Result) -> None:
        state.result, state.heard = result, []
        del self.unfinished[state.number]
        self._suspects.discard(state)

    def suspect(self, state: JobState) -> None:
        state.strikes += 1
        self._suspects.add(state)

    def restart(self) -> None:
        """A new worker knows nothing of any job."""
        self._unsent = list(self.unfinished.values())
        for state in self._unsent:
            state.begun, state.received, state.ended = False, 0, None
