"""What a run did, and who is told as it goes."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from ramble.filing.work import Filed, Work
from ramble.memory import Ledger
from ramble.memory.messages import tally
from ramble.text import count

SHOWN = 10  # A run of more recordings than this is only counted.
MANY_SENTENCES, EVERY_S = 300, 5


def counting(doing: str, total: int, say: Callable[[str], None]) -> Callable[[int], None]:
    """For one very long recording: says every few seconds how many of its sentences are done."""
    said_at = time.monotonic()

    def count_up(done: int) -> None:
        nonlocal said_at
        if total >= MANY_SENTENCES and time.monotonic() - said_at >= EVERY_S:
            said_at = time.monotonic()
            say(f"{doing} sentence {done + 1:,} of {total:,}.")

    return count_up


@dataclass
class Report:
    recordings: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    models: Counter[str] = field(default_factory=Counter)
    first: list[Filed] = field(default_factory=list)
    known: int = 0
    moved: dict[str, Ledger] = field(default_factory=dict)  # By path, those that a new name gave a date.
    growing: list[Path] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # Each was said as it happened.

    queued: int = 0
    done: int = 0
    size: int = 0
    size_done: int = 0
    heard_s: float = 0.0

    def finish(self, work: Work) -> None:
        self.done += 1
        self.size_done += work.size
        self.heard_s += work.transcript.duration_s if work.transcript else 0

    def add(self, filed: Filed) -> None:
        self.recordings += 1
        self.counts.update(filed.tally)
        if whisper := filed.ledger.fact("whisper"):
            self.models[f"heard by {whisper} on {filed.ledger.fact('device')}"] += 1
        if (router := filed.ledger.fact("router")) not in (None, "none"):
            self.models[f"routed by {router}"] += 1
        if len(self.first) <= SHOWN:
            self.first.append(filed)

    def summary(self) -> str:
        return f"{count(self.recordings, 'recording')}: {tally(self.counts) or 'no new words'}"


class Observer:
    """Hears of a run as it goes, and may bring it more work. This one does neither."""

    def progress(self, report: Report, partly_s: float, partly_size: float) -> None:
        """Called several times a second while Whisper works, and after each recording is routed."""

    def filed(self, filed: Filed) -> None:
        """Called once for each recording, when it is committed."""

    def wants_a_look(self) -> bool:
        """Whether files may have arrived since the run last looked."""
        return False
