"""Whether decoding, speech detection and batching keep a fast card busy, shown with a stand-in of fixed latency."""

import os
import sys
from argparse import Namespace
from itertools import cycle, islice
from pathlib import Path
from types import SimpleNamespace

from models import Policy, Whisper, WhisperPlan, find_whisper
from scripts.benchmark.memos import make_backlog
from transcribe import Job, Transcriber
from transcribe.process import cores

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


def feed(args: Namespace, scratch: Path) -> None:
    """how busy the real worker keeps a stand-in card that does --speed seconds of windows a second"""
    scheduler = PretendCard(find_whisper(args.whisper))
    files = [scratch / name for name in make_backlog(scratch, min(args.memos, 24))]
    use_standin(args.speed, scratch / "calls")
    audio_s = 0.0
    with Transcriber(scheduler, args.whisper, print) as transcriber:
        for path in islice(cycle(files), args.memos):
            transcriber.submit(Job(path))
        while transcriber.waiting:
            audio_s += sum(transcript.duration_s for _, transcript in transcriber.poll(1))
    served = calls(scratch / "calls")[2:]  # The first two prove the card.
    seconds, busy_s = served[-1][3] - served[0][2], sum(end - start for *_, start, end in served)
    batches = [windows for step, windows, *_ in served if step == "encode"]
    print(f"{args.memos} memos, {audio_s / 60:.0f} minutes, {cores()} cores: {audio_s / seconds:.0f}x")
    print(
        f"The card was busy {busy_s / seconds:.0%} of the time, with {sum(batches) / len(batches):.1f} windows a batch"
    )
