"""A recording: what it is known by, and when it was made."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path


@dataclass(frozen=True)
class Fingerprint:
    """Enough about some content to recognise it again, or a longer copy of it."""

    digest: str  # SHA-256 of all of it.
    head: str  # Short hash of its first kilobyte that is not zeros, which a longer copy shares.
    size: int  # Bytes, less the zeros at the end that a stalled copy may have reserved.
    stem: str  # Short hash of those `size` bytes.


@dataclass(frozen=True)
class Recording:
    source: str  # The file's name, or "typed".
    fingerprint: Fingerprint
    recorded_at: datetime  # With its offset.
    time_from: str  # "name", "tags", "mtime", "given" or "clock".
    path: Path | None = None
    text: str | None = None  # The words, when they were typed or dictated rather than recorded.
    folder: str = ""  # The name of the one that a dictated note is in, which tells it from its namesakes in others.
    sound_start: str = ""  # Short hash of how its sound begins, whatever its tags.
    length_s: float = 0.0  # As its header has it, if it does.


class CaptureError(Exception):
    """A file or some text cannot become a recording. The message is the cause, and reads on from the file's name."""
