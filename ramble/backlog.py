"""The order of work: oldest first, whether spoken or typed, but with a fresh memo ahead of all."""

from collections import deque
from collections.abc import Callable, Iterable

from ramble.task import Task
from transcribe import Job, Transcriber, Unreadable

# Enough that the worker never runs dry while a batch is being routed.
_AHEAD = 256


class Backlog:
    def __init__(
        self,
        transcriber: Transcriber,
        job_for: Callable[[Task], Job | None],
        drop: Callable[[Task, str | None], None],
    ) -> None:
        """`job_for` gives None for a task that is no longer needed; `drop` hears of those and of failures."""
        self.ready: deque[Task] = deque()
        self._transcriber, self._job_for, self._drop = transcriber, job_for, drop
        self._queue: deque[Task] = deque()
        self._unsent: deque[Task] = deque()
        self._sent: dict[Job, Task] = {}
        self._dropped: set[Task] = set()

    def __bool__(self) -> bool:
        return bool(self.ready or self.listening)

    @property
    def listening(self) -> bool:
        return bool(self._sent or self._unsent)

    @property
    def hurried(self) -> bool:
        return any(task.urgent for task in self._sent.values())

    def add(self, tasks: Iterable[Task]) -> None:
        for task in tasks:
            if not task.urgent:
                self._queue.append(task)
                self._unsent += [task] if task.unheard else []
            elif task.unheard:
                self._send(task)
            else:
                self._put_first(task)
        self._advance()

    def listen(self, timeout_s: float) -> None:
        """Keeps the transcriber fed, and moves what it has finished to `ready`."""
        while self._unsent and len(self._sent) < _AHEAD:
            self._send(self._unsent.popleft())
        for job, result in self._transcriber.poll(timeout_s) if self._sent else []:
            task = self._sent.pop(job)
            if isinstance(result, Unreadable):
                self._give_up(task, result.cause)
            else:
                task.transcript = result
                if task.urgent:
                    self._put_first(task)
        self._advance()

    def partly_heard(self) -> tuple[float, float]:
        """Seconds and bytes done of the recordings that Whisper is still on."""
        done = [(one, self._sent[job].size) for job, one in self._transcriber.progress().items() if job in self._sent]
        return sum(seconds for (seconds, _), _ in done), sum(fraction * size for (_, fraction), size in done)

    def heard(self) -> list[Task]:
        """Those with a transcript that has not been routed."""
        return [task for task in (*self.ready, *self._queue) if task.transcript]

    def _send(self, task: Task) -> None:
        if job := self._job_for(task):
            self._sent[job] = task
            self._transcriber.submit(job)
        else:
            self._give_up(task, None)

    def _put_first(self, task: Task) -> None:
        self.ready.insert(sum(other.urgent for other in self.ready), task)

    def _give_up(self, task: Task, cause: str | None) -> None:
        self._dropped.add(task)
        self._drop(task, cause)

    def _advance(self) -> None:
        while self._queue and ((task := self._queue[0]) in self._dropped or not task.unheard):
            if self._queue.popleft() not in self._dropped:
                self.ready.append(task)
