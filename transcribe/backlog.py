"""The jobs, and what is known so far about each. It outlives any worker, so finished windows are never redone."""

from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

from transcribe.job import Job
from transcribe.messages import Ended, Heard, Order, Rejected, Working
from transcribe.transcript import Transcript, Unreadable
from transcribe.urgent_first import UrgentFirst

Result = Transcript | Unreadable


@dataclass(eq=False)
class Task:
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


class Backlog:
    def __init__(self) -> None:
        self.unfinished: dict[int, Task] = {}
        self._numbers = count()
        self._queue: UrgentFirst[Task] = UrgentFirst(finished=lambda task: task.result)  # Until it is collected.
        self._unsent: list[Task] = []
        self._suspects: set[Task] = set()

    def __len__(self) -> int:
        return len(self._queue)

    def add(self, job: Job) -> None:
        task = Task(next(self._numbers), job)
        self.unfinished[task.number] = task
        self._queue.add(task, job.urgent)
        self._unsent.append(task)

    def progress(self) -> dict[Job, tuple[float, float]]:
        return {task.job: task.progress() for task in self._queue.values()}

    def collect(self) -> list[tuple[Job, Result]]:
        """Takes out what is finished: urgent jobs at once, the others in the order they were added."""
        due = [self._queue.pop(place) for place in list(self._queue.due())]
        return [(task.job, task.result) for task in due if task.result]

    def orders(self) -> list[Order]:
        """What to send the worker now: everything, except that a suspect goes alone, to see if it is the culprit."""
        if not self._suspects:
            due, self._unsent = self._unsent, []
        elif len(self._unsent) == len(self.unfinished):
            due = [min(self._unsent, key=lambda task: (not task.job.urgent, task not in self._suspects))]
            self._unsent.remove(due[0])
        else:
            due = []
        return [task.order() for task in due]

    def note(self, news: Working | Heard | Ended | Rejected, model: str, device: str) -> bool:
        """Returns whether this finished a job."""
        if not (task := self.unfinished.get(news.number)):
            return False
        match news:
            case Working():
                task.begun, task.length_s = True, news.length_s or task.length_s
            case Heard():
                task.heard.append(news)
                task.received += 1
                task.strikes = 0
            case Ended():
                task.ended, task.length_s = news, news.duration_s
            case Rejected():
                self.finish(task, Unreadable(news.cause))
        if task.ended and task.received == task.ended.windows:
            self.finish(task, task.transcript(task.ended, model, device))
        return task.result is not None

    def finish(self, task: Task, result: Result) -> None:
        task.result, task.heard = result, []
        del self.unfinished[task.number]
        self._suspects.discard(task)

    def suspect(self, task: Task) -> None:
        task.strikes += 1
        self._suspects.add(task)

    def restart(self) -> None:
        """A new worker knows nothing of any job."""
        self._unsent = list(self.unfinished.values())
        for task in self._unsent:
            task.begun, task.received, task.ended = False, 0, None
