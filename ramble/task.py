"""One recording on its way through the pipeline."""

from dataclasses import dataclass, field
from pathlib import Path

from capture import Recording
from ramble.memory import Action, Ledger, Line, names
from ramble.memory.transcript import path_for
from transcribe import Transcript


@dataclass(eq=False)
class Task:
    ledger: Ledger  # As it stood when the task was made. A new recording's has no revisions.
    action: Action = Action.FILED
    recording: Recording | None = None  # New content, to be copied.
    audio: Path | None = None  # What Whisper is to hear.
    size: int = 0
    urgent: bool = False
    relatives: set[str] = field(default_factory=set)  # The filed recordings that begin the same way.
    released: list[Line] = field(default_factory=list)  # Held lines to file, with their words.
    takes_back: tuple[Line, ...] = ()  # Of the take before. This one holds their words, so they are to be forgotten.
    scratches: str | None = None  # The transcript of the take before, whose last sentence this one routes anew.

    transcript: Transcript | None = None
    lines: list[Line] = field(default_factory=list)
    facts: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        if self.recording and self.recording.path:
            return names.shown(self.recording.path, self.ledger.source)
        return self.ledger.source

    @property
    def unheard(self) -> bool:
        return self.audio is not None and self.transcript is None

    @classmethod
    def new(cls, recording: Recording) -> "Task":
        ledger = Ledger(
            path_for(recording.recorded_at, recording.fingerprint.digest),
            "audio" if recording.text is None else "text",
            recording.source,
            recording.fingerprint,
            recording.recorded_at,
            recording.time_from,
            {"folder": recording.folder} if recording.folder else {},
        )
        return cls(ledger, recording=recording, audio=recording.path if recording.text is None else None)
