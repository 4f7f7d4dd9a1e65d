"""Where Whisper runs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class WhisperPlan:
    device: str
    card: str | None
    compute_type: str
    batch: int
    take_turns: bool
    reason: str
