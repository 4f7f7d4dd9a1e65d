"""What passes between the transcriber and its worker. Jobs are known by their number."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from models import has_room
from transcribe.transcript import Word
from transcribe.vocabulary import Vocabulary

if TYPE_CHECKING:
    import numpy as np

Span = tuple[float, float]


def clock(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"


def between(start_s: float, end_s: float) -> str:
    """A span as warnings name it."""
    return f"{clock(start_s)} to {clock(int(max(start_s, end_s)) + 1)}"


@dataclass(frozen=True, eq=False)
class Job:
    """What is asked of transcription."""

    audio: "Path | np.ndarray"  # An array is 16 kHz mono float32.
    start_s: float = 0.0  # Speech before this is ignored; times still count from the start of the recording.
    urgent: bool = False  # Goes ahead of ordinary jobs at the next batch.
    languages: tuple[str, ...] = ()  # What detection may choose from; none means any.
    usual_language: str | None = None  # What the owner has mostly spoken lately.
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    openers: tuple[str, ...] = ()  # Phrases that begin a sentence after a pause, however Whisper punctuates them.


@dataclass(frozen=True)
class Setup:
    """The first message to a worker."""

    model: Path
    device: str
    compute_type: str
    batch: int  # Windows in the model at once, over all lanes.
    live: bool  # One answer soon matters more than many in the end.
    prove: bool  # Run an inference before reporting Ready.
    cores: int

    def card_has_room(self) -> bool:
        """Now, for one of the two lanes' batches."""
        return self.device == "cuda" and has_room(self.model, self.compute_type, max(1, self.batch // 2))


@dataclass(frozen=True)
class Order:
    number: int
    job: Job
    skip: tuple[Span, ...]  # Not wanted, or heard by an earlier worker.


@dataclass(frozen=True)
class Ready:
    """The model is loaded."""


@dataclass(frozen=True)
class Working:
    """A sign of life. If the worker dies now, this job is a suspect."""

    number: int
    length_s: float | None = None  # As far as it is known.


@dataclass(frozen=True)
class Heard:
    """One finished window."""

    number: int
    span: Span
    words: tuple[Word, ...]
    languages: dict[str, int]  # How much was said in each.
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Batch:
    windows: tuple[Heard, ...]
    timings: dict[str, float]  # Seconds by stage since the last batch.


@dataclass(frozen=True)
class Ended:
    """All of a recording has been read. Its windows may still be with the model."""

    number: int
    windows: int
    duration_s: float
    losses: tuple[str, ...]


@dataclass(frozen=True)
class Rejected:
    """The recording cannot be read."""

    number: int
    cause: str


@dataclass(frozen=True)
class Notice:
    """A fallback, to be said aloud."""

    message: str


@dataclass(frozen=True)
class Failed:
    """The worker's last message."""

    cause: str
    hopeless: bool = False  # A wrong setting, which no other worker would survive either.
    had_room: bool = False  # The card was seen to have room for another batch.

    @property
    def out_of_memory(self) -> bool:
        """Not every such failure mentions memory: cuBLAS may fail to start, and CUDA may then report a bad device.

        Those two errors have other causes too, so they count only if the card was not seen to have room.
        """
        other_words = () if self.had_room else ("cublas_status_not_initialized", "invalid device ordinal")
        return any(sign in self.cause.lower() for sign in ("memory", "alloc", *other_words))


Report = Ready | Working | Batch | Ended | Rejected | Notice | Failed
