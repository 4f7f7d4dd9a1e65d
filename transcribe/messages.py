"""What passes between the transcriber and its worker. Jobs are known by their number."""

from dataclasses import dataclass
from pathlib import Path

from transcribe.job import Job

Span = tuple[float, float]


def clock(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"


def between(start_s: float, end_s: float) -> str:
    """A span as warnings name it."""
    return f"{clock(start_s)} to {clock(int(max(start_s, end_s)) + 1)}"


@dataclass(frozen=True)
class Setup:
    """The first message to a worker."""

    model: Path
    device: str
    compute_type: str
    batch: int  # Windows in the model at once, over all lanes.
    live: bool  # One answer soon matters more than many in the end.
    prove: bool  # Run an inference before reporting Ready.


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


@dataclass(frozen=True, slots=True)
class Word:
    start_s: float
    end_s: float
    text: str  # With the space before it, if there is one.
    doubtful: bool = False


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
class Failed:
    """The worker's last message."""

    cause: str
    hopeless: bool = False  # A wrong setting, which no other worker would survive either.

    @property
    def out_of_memory(self) -> bool:
        """cuBLAS with no room for its handle, and any call to CUDA after one that ran out, fail in other words."""
        signs = ("memory", "alloc", "cublas_status_not_initialized", "invalid device ordinal")
        return any(sign in self.cause.lower() for sign in signs)


Report = Ready | Working | Batch | Ended | Rejected | Failed
