"""What is asked of transcription."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from transcribe.vocabulary import Vocabulary

if TYPE_CHECKING:
    import numpy as np


@dataclass(frozen=True, eq=False)
class Job:
    audio: Path | np.ndarray  # An array is 16 kHz mono float32.
    start_s: float = 0.0  # Speech before this is ignored; times still count from the start of the recording.
    urgent: bool = False  # Goes ahead of ordinary jobs at the next batch.
    languages: tuple[str, ...] = ()  # What detection may choose from; none means any.
    usual_language: str | None = None  # What the owner has mostly spoken lately.
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    openers: tuple[str, ...] = ()  # Phrases that begin a sentence after a pause, however Whisper punctuates them.
