"""Files the same memos on a crowded card, with ramble and with plain faster-whisper.

Another process leaves 8, 4, 2 and 0.5 GiB free, and in a last round grabs memory in mid-run. Exits 1 unless ramble
files every memo every time and its estimates are within 15% of the peaks. Run it on a card that is otherwise idle.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pynvml

from models import cuda_environment, find_whisper
from models.cards import read_cards
from models.embedder import Embedder
from models.estimate import loaded_mib, whisper_mib
from models.snapshot import HEADROOM_MIB, MIB, Card
from scripts.voice import speak, write_audio

HERE = Path(__file__).parent
TOLERANCE = 0.15
LIMIT_S = 1800
CPU_MEMOS = 4  # A round that ends on the CPU shows nothing more by being long.
SENTENCES = (
    "I walked along the river this morning before anyone else was awake.",
    "I need to call the dentist about the appointment on Thursday.",
    "The meeting went better than I had feared, and I slept well afterwards.",
    "Remember to buy coffee and a birthday card on the way home.",
    "My sister rang last night and we talked about the old house for an hour.",
    "I keep thinking that the garden needs less planning and more patience.",
)


@dataclass(frozen=True)
class Round:
    free_mib: int
    grab: bool = False

    def __str__(self) -> str:
        return f"{self.free_mib / 1024:g} GiB{', then grabbed' if self.grab else ''}"


ROUNDS = (Round(8192), Round(4096), Round(2048), Round(512), Round(8192, grab=True))


@dataclass(frozen=True)
class Run:
    code: int
    out: str
    errors: str
    seconds: float
    peak_mib: int
    grabbed: bool


@dataclass(frozen=True)
class Result:
    round: Round
    free_mib: int  # Less than the round's on a small card.
    memos: int
    plan: dict
    filed: int
    ramble: Run
    peer: Run

    @property
    def error(self) -> float | None:
        """Of the estimate. While memory is being grabbed, the card's readings are not ramble's alone."""
        if self.round.grab or self.plan["device"] != "cuda":
            return None
        return self.plan["mib"] / max(self.ramble.peak_mib, 1) - 1

    @property
    def faults(self) -> list[str]:
        checks = {
            f"ramble filed {self.filed} of {self.memos} memos": self.filed != self.memos,
            f"ramble exited with {self.ramble.code}": self.ramble.code != 0,
            f"the estimate is off by {self.error or 0:+.0%}": abs(self.error or 0) > TOLERANCE,
            "the run ended before memory could be grabbed": self.round.grab and not self.ramble.grabbed,
        }
        return [f"{self.round}: {fault}" for fault, found in checks.items() if found]

    def row(self) -> str:
        plan = f"{self.plan['device']} {self.plan['compute_type']}, batch {self.plan['batch']}"
        memory = "" if self.error is None else f"{self.plan['mib']} / {self.ramble.peak_mib} ({self.error:+.0%})"
        ours = f"{self.filed}/{self.memos} in {self.ramble.seconds:.0f} s"
        peer = f"{len(self.peer.out.splitlines())}/{self.memos} in {self.peer.seconds:.0f} s"
        if self.peer.code:
            peer += f": {(self.peer.errors.strip().splitlines() or ['killed'])[-1][:70]}"
        return f"| {self.round} | {self.free_mib} | {plan} | {memory} | {ours} | {peer} |"


class Bench:
    def __init__(self, card: Card, model: str, memos: list[Path], scratch: Path) -> None:
        self.card, self.memos, self.scratch = card, memos, scratch
        self.whisper = find_whisper(model)
        Embedder().embed(["Downloaded now, and not in a timed run."])
        self._variables = {name: value for name, value in os.environ.items() if not name.startswith("RAMBLE_")}
        self._variables |= {"CUDA_VISIBLE_DEVICES": card.uuid, "RAMBLE_WHISPER": model, "RAMBLE_ROUTER": "embedded"}
        self._variables |= {"RAMBLE_GPU_WAIT_SECONDS": "0", "RAMBLE_LANGUAGE": "en"}

    def play(self, round: Round) -> Result:
        """In folders of its own, so that no setting or earlier peak of the owner's changes the estimate."""
        home = Path(tempfile.mkdtemp(dir=self.scratch))
        variables = self._variables | {f"XDG_{kind}_HOME": str(home / kind) for kind in ("CONFIG", "DATA", "STATE")}
        ramble = [sys.executable, "-m", "ramble", "--repo", str(home / "repo")]
        with self._crowded(round) as grab:
            free_mib = self._free_mib()
            plan = json.loads(subprocess.check_output([*ramble, "gpu", "--json"], env=variables))["whisper"]
            memos = [str(memo) for memo in (self.memos if plan["device"] == "cuda" else self.memos[:CPU_MEMOS])]
            ours = self._watch([*ramble, "run", *memos], variables, grab)
        peer = [sys.executable, str(HERE / "peer.py"), "batched", str(self.whisper.path), *memos, "--language=en"]
        peer += ["--device=cuda", f"--compute-type={'float16' if self.card.has_float16 else 'int8'}", "--threads=4"]
        with self._crowded(round) as grab:
            theirs = self._watch(peer, variables | cuda_environment(), grab)
        filed = len(list((home / "repo/transcripts").rglob("*.md")))
        return Result(round, free_mib, len(memos), plan, filed, ours, theirs)

    @contextmanager
    def _crowded(self, round: Round) -> Iterator[Callable[[], None] | None]:
        """Gives the function that grabs, in a round that does. It leaves room for a batch of two."""
        command = [sys.executable, str(HERE / "hog.py"), str(round.free_mib)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, env=self._variables, **pipes) as hog:
            if not (free_mib := hog.stdout.readline()):
                sys.exit("Could not fill the card.")
            more_mib = int(free_mib) - whisper_mib(self.whisper.shape, "float16", 2) - HEADROOM_MIB
            yield (lambda: print(more_mib, file=hog.stdin, flush=True)) if round.grab else None

    def _watch(self, command: list[str], variables: dict[str, str], grab: Callable[[], None] | None) -> Run:
        """The peak is the fall in free memory, since drivers in containers do not name processes."""
        at_work_mib = loaded_mib(self.whisper.shape, "float16") + 128
        before_mib, peak_mib, grabbed, start = self._free_mib(), 0, False, time.monotonic()
        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
            with subprocess.Popen(command, env=variables, stdout=out, stderr=errors) as process:
                while process.poll() is None and time.monotonic() < start + LIMIT_S:
                    peak_mib = max(peak_mib, before_mib - self._free_mib())
                    if grab and not grabbed and peak_mib > at_work_mib:
                        grab()
                        grabbed = True
                    time.sleep(0.005)
                process.kill()
            out.seek(0)
            errors.seek(0)
            return Run(process.returncode, out.read(), errors.read(), time.monotonic() - start, peak_mib, grabbed)

    def _free_mib(self) -> int:
        return pynvml.nvmlDeviceGetMemoryInfo(pynvml.nvmlDeviceGetHandleByUUID(self.card.uuid)).free // MIB


def make_memos(folder: Path, count: int) -> list[Path]:
    """Each about fills a window, and differs from the others in its order and its pauses."""
    chance, an_hour_ago = random.Random(0), time.time() - 3600
    paths = [folder / f"memo-{number:03}.wav" for number in range(count)]
    for number, path in enumerate(paths):
        samples = speak(*chance.sample(SENTENCES, 5), pause_s=0.5 + number / 4000)
        write_audio(path, samples, "pcm_s16le", 16_000)
        os.utime(path, (an_hour_ago, an_hour_ago))
    return paths


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--whisper", default="turbo", help="the model (default turbo)")
    parser.add_argument("--memos", type=int, default=256, help="enough to fill several batches (default 256)")
    parser.add_argument("--round", type=int, action="append", choices=range(1, len(ROUNDS) + 1), help="only this one")
    args = parser.parse_args()
    snapshot = read_cards()
    card = max((card for card in snapshot.cards if card.visible), key=lambda card: card.free_mib, default=None)
    if card is None:
        print(f"Skipped: {snapshot.no_card}.")
        return 0
    pynvml.nvmlInit()
    faults = []
    with tempfile.TemporaryDirectory(prefix="ramble-bench-") as folder:
        bench = Bench(card, args.whisper, make_memos(Path(folder, "memos"), args.memos), Path(folder))
        print(f"{card.name}, {bench.whisper.name}\n")
        print("| Round | MiB free | First plan | Estimate / peak, MiB | ramble | faster-whisper |\n" + "|---" * 6 + "|")
        for number in args.round or range(1, len(ROUNDS) + 1):
            result = bench.play(ROUNDS[number - 1])
            print(result.row(), flush=True)
            print(result.ramble.errors, end="", file=sys.stderr)
            faults += result.faults
    print("", *faults or ["Every memo was filed, and every estimate held."], sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
