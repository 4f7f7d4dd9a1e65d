"""Step 2, hearing: Whisper is kept fed, and work comes out in spoken order, with a fresh memo ahead of all."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice

from ramble.filing import supersede
from ramble.filing.resources import Resources
from ramble.filing.work import Continuation, Work
from transcribe import Job, Unreadable, UrgentFirst

AHEAD = 256  # Recordings sent to Whisper at once: enough that it never runs dry while a batch is being routed.
TURN = 200  # Recordings that it hears before it makes room for the language model, when the card holds only one.


class Hearing:
    def __init__(
        self, resources: Resources, wanted: Callable[[Work], bool], drop: Callable[[Work, str | None], None]
    ) -> None:
        """`drop` is told of work that is no longer `wanted` when its turn comes, and of failures with their cause."""
        self._resources, self._transcriber, self._wanted, self._drop = resources, resources.transcriber, wanted, drop
        self._queue: UrgentFirst[Work] = UrgentFirst(finished=lambda work: not work.unheard)
        self._unsent: deque[int] = deque()  # These two hold places in the queue.
        self._sent: dict[Job, int] = {}

    def add(self, found: Iterable[Work]) -> None:
        for work in found:
            place = self._queue.add(work, work.urgent)
            if work.unheard and work.urgent:
                self._send(place)
            elif work.unheard:
                self._unsent.append(place)

    def batches(self, meanwhile: Callable[[], None]) -> Iterator[Iterator[Work]]:
        """Each is what can be routed now. Text needs no hearing, but waits for the audio that was spoken before it."""
        while self._queue:
            taking_turns = self._listen(meanwhile)
            yield self._ready()
            if taking_turns and self._queue:
                self._resources.scheduler.release()

    def heard(self) -> list[Work]:
        """Whatever has a transcript, and is not through routing."""
        return [work for work in self._queue.values() if work.transcript]

    def partly_heard(self) -> tuple[float, float]:
        """Seconds and bytes done of the recordings that Whisper is still on."""
        done = {job: progress for job, progress in self._transcriber.progress().items() if job in self._sent}
        size = sum(fraction * self._queue[self._sent[job]].size for job, (_, fraction) in done.items())
        return sum(seconds for seconds, _ in done.values()), size

    def _listen(self, meanwhile: Callable[[], None]) -> bool:
        """Returns when there is something to route. True if Whisper then had to make room for the router."""
        taking_turns = False
        while self._sent or self._unsent:
            self._poll(0 if self.due(1) and not taking_turns else 0.25)
            taking_turns = taking_turns or self._resources.taking_turns
            meanwhile()
            if (ready := self.due(TURN)) and (not taking_turns or len(ready) == TURN or ready[0].urgent):
                break
        if taking_turns and self.due(1):
            self._transcriber.release()
        return taking_turns

    def _ready(self) -> Iterator[Work]:
        """Work keeps its place until it has been routed, so that a run which is cut short still has its transcript."""
        while (place := next(self._queue.due(), None)) is not None:
            yield self._queue[place]
            del self._queue[place]
            if any(job.urgent for job in self._sent):
                return  # A fresh memo has yet to be heard.

    def due(self, at_most: int) -> list[Work]:
        return [self._queue[place] for place in islice(self._queue.due(), at_most)]

    def _poll(self, timeout_s: float) -> None:
        while self._unsent and len(self._sent) < AHEAD:
            self._send(self._unsent.popleft())
        if self._sent:
            for job, result in self._transcriber.poll(timeout_s):
                place = self._sent.pop(job)
                if isinstance(result, Unreadable):
                    self._drop(self._queue.pop(place), result.cause)
                else:
                    self._queue[place] = replace(self._queue[place], transcript=result)

    def _send(self, place: int) -> None:
        work = self._queue[place]
        if not (work.audio and self._wanted(work)):
            return self._drop(self._queue.pop(place), None)
        start_s = supersede.resume_point(work.ledger)[0] if isinstance(work, Continuation) else 0.0
        job = self._resources.job(work.audio, urgent=work.urgent, start_s=start_s)
        self._sent[job] = place
        self._transcriber.submit(job)
