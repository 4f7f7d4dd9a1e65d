"""What is known so far about one job. It outlives any worker."""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from transcribe.job import Job
from transcribe.messages import Ended, Heard, Order
from transcribe.transcript import Transcript, Unreadable
from transcribe.utterances import utterances


@dataclass
class Task:
    number: int
    job: Job
    result: Transcript | Unreadable | None = None
    heard: list[Heard] = field(default_factory=list)
    length_s: float | None = None
    strikes: int = 0  # Workers that failed while they had begun it.
    # With the present worker:
    sent: bool = False
    begun: bool = False
    received: int = 0
    ended: Ended | None = None

    def order(self) -> Order:
        self.sent = True
        job = replace(self.job, audio=self.job.audio.absolute()) if isinstance(self.job.audio, Path) else self.job
        return Order(self.number, job, ((0.0, job.start_s), *(window.span for window in self.heard)))

    def forget_worker(self) -> None:
        self.sent, self.begun, self.received, self.ended = False, False, 0, None

    def progress(self) -> tuple[float, float]:
        done_s = max((window.span[1] for window in self.heard), default=0.0)
        return done_s, min(1.0, done_s / self.length_s) if self.length_s else 0.0

    def finish_if_complete(self, model: str, device: str) -> None:
        if not self.ended or self.received < self.ended.windows:
            return
        self.heard.sort(key=lambda window: window.span)
        languages: Counter[str] = Counter()
        for window in self.heard:
            languages.update(window.languages)
        self.result = Transcript(
            utterances(self.heard, self.job.vocabulary),
            max(languages, key=languages.__getitem__, default=None),
            round(self.ended.duration_s, 2),
            model,
            device,
            (*self.ended.losses, *(warning for window in self.heard for warning in window.warnings)),
            whole=not self.ended.losses,
        )
        self.length_s = self.ended.duration_s
