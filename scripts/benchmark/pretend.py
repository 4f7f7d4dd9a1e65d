"""The stand-in card, for tests and benchmarks. Run as a module, this is ramble with that card always free."""

import os
import sys
from pathlib import Path
from types import SimpleNamespace

from models import Policy, Scheduler, Whisper, WhisperPlan, find_whisper

STANDIN = Path(__file__).with_name("standin")


class PretendCard:
    """A scheduler that always finds a card, and halves the batch after a failure."""

    policy = Policy(device="cuda")

    def __init__(self, whisper: Whisper, batch: int = 32) -> None:
        self._whisper, self._batch = whisper, batch

    def claim_whisper(self, name: str | None, *, live: bool, below: WhisperPlan | None) -> SimpleNamespace:
        plan = WhisperPlan("cuda", "", "float16", below.batch // 2 if below else self._batch, False, "A stand-in.")
        nothing = {action: lambda *_: None for action in ("started", "wanted", "release")}
        return SimpleNamespace(whisper=self._whisper, plan=plan, **nothing)


def use_standin(speed: float, log: Path) -> None:
    """For every worker from now on, whether this process starts it or a child does."""
    sys.path.insert(0, str(STANDIN))
    os.environ.update(PYTHONPATH=str(STANDIN), STANDIN_WINDOW_S=str(30 / speed), STANDIN_LOG=str(log))


def calls(log: Path) -> list[tuple[str, int, float, float]]:
    """Step, windows, start and end of each call that the stand-in has served."""
    rows = (line.split() for line in log.read_text().splitlines())
    return [(step, int(windows), float(start), float(end)) for step, windows, start, end in rows]


if __name__ == "__main__":
    from ramble.cli import main

    Scheduler.claim_whisper = lambda _, name, **options: PretendCard(find_whisper(name)).claim_whisper(name, **options)
    main()
