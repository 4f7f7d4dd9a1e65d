"""What passes from step to step: Work is found and heard, routing makes it Prepared, and writing makes it Filed."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from capture import Recording
from ramble.memory import Action, Ledger, Line, LineRoute, Revision, names
from ramble.memory.index import Summary
from ramble.memory.ledger import path_for
from transcribe import Transcript


@dataclass(frozen=True)
class Work:
    ledger: Ledger  # As it stood when the work was found. A new recording's has no revisions.
    audio: Path | None = field(default=None, kw_only=True)  # What Whisper is to hear.
    transcript: Transcript | None = field(default=None, kw_only=True)  # What it heard.
    size: int = field(default=0, kw_only=True)  # In bytes, for showing progress.
    urgent: bool = field(default=False, kw_only=True)  # A fresh memo, which goes ahead of a backlog.
    action = Action.FILED

    @property
    def name(self) -> str:
        return self.ledger.source

    @property
    def unheard(self) -> bool:
        return self.audio is not None and self.transcript is None


@dataclass(frozen=True)
class Arrival(Work):
    """Content that the repository does not have yet: one of the next three kinds."""

    recording: Recording
    relatives: frozenset[str] = frozenset()  # The ids of the filed recordings that begin the same way.

    @property
    def name(self) -> str:
        return names.shown(self.recording.path, self.ledger.source) if self.recording.path else self.ledger.source


class NewAudio(Arrival):
    """A memo, or a take from `talk`."""


class NewText(Arrival):
    """A note, or typed words."""


class Continuation(Arrival):
    """A longer copy of a recording that was filed while it was still being copied or written."""

    action = Action.CONTINUED


class Redo(Work):
    """A filed recording to route again and, if it has `audio`, to hear again."""

    action = Action.REDO


class Waiting(Work):
    """A transcript that an earlier run could not route."""


@dataclass(frozen=True)
class Released(Work):
    """Held lines that their owner wants filed."""

    lines: tuple[Line, ...]
    route: LineRoute | None = None  # None leaves it to the router.


@dataclass(frozen=True)
class Respelt(Work):
    """Sentences that an earlier version of a note filed, as a later one has corrected them."""

    lines: Sequence[Line]  # They keep their ids.
    spelt: Mapping[str, str]  # By those, the ids that their new words would have had.


@dataclass(frozen=True)
class Prepared:
    """The revision that a piece of work comes to."""

    work: Work
    lines: Sequence[Line]
    facts: Mapping[str, str] = field(default_factory=dict)
    routed: bool = False  # If not, it is written as a waiting transcript.
    takes_back: Sequence[Line] = ()  # Lines of the take before, which this one holds. They are to be forgotten there.
    scratches: str | None = None  # The transcript of the take before, whose last sentence this one routes anew.
    respelt: Sequence[Respelt] = ()


@dataclass(frozen=True)
class Filed:
    ledger: Ledger
    problems: tuple[str, ...] = ()  # Such as a failed commit. Each has been said already.
    words_of: Callable[[str], str] = field(default=lambda _: "", compare=False)  # An item, by its id.
    corrected: tuple[Line, ...] = ()  # The lines of a note's earlier versions that have new words.

    @property
    def tally(self) -> Counter[str]:
        return self.revision.tally + Counter(corrected=len(self.corrected))

    @property
    def revision(self) -> Revision:
        return self.ledger.revisions[-1].with_words(self.words_of)


def new_work(recording: Recording, relatives: Iterable[Summary] = ()) -> NewAudio | NewText:
    ledger = Ledger(
        path_for(recording.recorded_at, recording.fingerprint.digest),
        "audio" if recording.text is None else "text",
        recording.source,
        recording.fingerprint,
        recording.recorded_at,
        recording.time_from,
        {"folder": recording.folder} if recording.folder else {},
    )
    ids = frozenset(summary.id for summary in relatives)
    if recording.text is None:
        return NewAudio(ledger, recording, ids, audio=recording.path)
    return NewText(ledger, recording, ids)
