"""What outlives a run: the repository, and the models, which stay warm until they have been idle a while."""

import time
from collections.abc import Callable
from dataclasses import astuple
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Self

from models import Scheduler
from ramble.config import Settings
from ramble.errors import RambleError
from transcribe import Job, Transcriber, Vocabulary, VocabularyError

if TYPE_CHECKING:
    import numpy as np


class Resources:
    def __init__(self, settings: Settings, warn: Callable[[str], None], *, live: bool = False) -> None:
        self.settings, self.warn, self.live = settings, warn, live
        self.memory = settings.memory()
        self.notices: list[str] = []  # What the scheduler and the worker have fallen back on.
        self.scheduler = Scheduler(settings.policy, self._notice)
        self.transcriber = Transcriber(self.scheduler, settings.whisper, self._notice, live=live)
        self._used_at: float | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def taking_turns(self) -> bool:
        """Whether the card holds only one of Whisper and the language model."""
        plan = self.transcriber.plan
        return bool(plan and plan.take_turns)

    def job(self, audio: "Path | np.ndarray", *, urgent: bool = False, start_s: float = 0.0) -> Job:
        self.mark_used()
        languages, usual = self.settings.language, self.memory.index.usual_language
        commands = tuple(chain.from_iterable(astuple(self.settings.phrases)))
        return Job(audio, start_s, urgent, languages, usual, self.vocabulary(), commands)

    def vocabulary(self) -> Vocabulary:
        try:
            return Vocabulary.read(self.memory.root / "vocabulary.txt")
        except VocabularyError as error:
            raise RambleError(f"{error} Nothing is filed until that is mended.") from error

    def warm_up(self) -> None:
        self.mark_used()
        self.transcriber.warm_up()

    def mark_used(self) -> None:
        self._used_at = time.monotonic()

    def rest(self) -> None:
        """Gives back the models' memory, if the idle time has passed."""
        if self._used_at is not None and time.monotonic() - self._used_at >= self.settings.idle_seconds:
            self._used_at = None
            self.transcriber.release()
            self.scheduler.release()

    def close(self) -> None:
        self.transcriber.release()

    def _notice(self, message: str) -> None:
        self.notices.append(message)
        self.warn(message)
