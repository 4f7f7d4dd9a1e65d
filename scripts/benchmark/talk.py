"""Plays one-minute takes into a virtual microphone, and times `ramble talk stop` from the end of the last word."""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from statistics import median

import numpy as np

from models import Whisper, WhisperPlan, cuda_environment
from scripts.benchmark.measure import RAMBLE, choose_model, private_environment, run_ramble, word_error_rate
from scripts.benchmark.memos import memo
from scripts.voice import RATE, write_audio
from tests.capture.virtual_microphone import VirtualMicrophone, until
from transcribe.audio import clip

SENTENCES = 12  # About a minute.


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench-talk", description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="recordings whose words are in FOLDER.json, by file name")
    parser.add_argument("--takes", type=int, default=5, help="of a folder, those nearest a minute; default: 5")
    parser.add_argument("--whisper", default="base", help="default: base")
    parser.add_argument("--device", default="auto", choices=["auto", "cuda", "cpu"])
    parser.add_argument("--language", default="auto", help="one code, or auto")
    args = parser.parse_args()
    whisper, plan = choose_model(args)
    with tempfile.TemporaryDirectory(prefix="talk-") as folder:
        scratch = Path(folder)
        takes = _takes(args)
        files = [write_audio(scratch / f"takes/{n}.wav", take, "pcm_s16le", RATE) for n, (take, _) in enumerate(takes)]
        seconds, texts = zip(*_talk(args, [take for take, _ in takes], scratch), strict=True)
        peers = {mode: _peer(mode, args, files, whisper, plan) for mode in ("sequential", "batched")}
        inbox = run_ramble(args, files, scratch).texts

    print(f"{len(takes)} takes of {np.mean([len(take) / RATE for take, _ in takes]):.0f} s; seconds after release:")
    for name, times in {"ramble talk stop": seconds, **{f"faster-whisper, {m}": t for m, t in peers.items()}}.items():
        each = " ".join(f"{one:.2f}" for one in times)
        print(f"{name:28} median {median(times):5.2f}  {median(times) / median(seconds):4.1f}x  ({each})")
    references = {file.name: words for file, (_, words) in zip(files, takes, strict=True)}
    live = word_error_rate(references, dict(zip(references, texts, strict=True)))
    print(f"word error rate: {live:.1f}% live, {word_error_rate(references, inbox):.1f}% from the inbox")


def _takes(args: argparse.Namespace) -> list[tuple[np.ndarray, str]]:
    """Each ends with its last sound, so no pause before release gives ramble a start."""
    if args.folder:
        references = json.loads(Path(f"{args.folder.resolve()}.json").read_text(encoding="utf-8-sig"))
        takes = [(clip(args.folder / name, 0, 3600), words) for name, words in references.items()]
        takes.sort(key=lambda take: abs(len(take[0]) - 60 * RATE))
    else:
        takes = [memo(random.Random(seed), SENTENCES) for seed in range(args.takes)]
    ends = [np.flatnonzero(np.abs(take) > 0.02 * np.abs(take).max())[-1] for take, _ in takes]
    return [(take[: end + 1], words) for (take, words), end in zip(takes, ends, strict=True)][: args.takes]


def _talk(args: argparse.Namespace, takes: list[np.ndarray], home: Path) -> list[tuple[float, str]]:
    """The listener runs as under its user unit, and loads the models during the first take."""
    results, seen = [], 0
    with VirtualMicrophone(home) as microphone:
        settings = {"repo": home / "repo", "whisper": args.whisper, "device": args.device, "language": args.language}
        environment = private_environment(home) | microphone.variables | {"RAMBLE_ROUTER": "embedded"}
        environment |= {f"RAMBLE_{key.upper()}": str(value) for key, value in settings.items()}
        environment |= {"XDG_RUNTIME_DIR": str(home), "RAMBLE_MICROPHONE": "pulse"}

        def ramble(*words: str) -> str:
            return subprocess.check_output([*RAMBLE, *words], env=environment, text=True)

        listener = subprocess.Popen([*RAMBLE, "talk", "listen"], env=environment)
        try:
            until(lambda: list(home.glob("*/talk.sock")))
            for take in takes:
                ramble("talk", "start")
                microphone.say(take)
                released = time.perf_counter()
                ramble("talk", "stop")
                seconds = time.perf_counter() - released
                rows = [json.loads(line) for line in ramble("log", "--json").splitlines()]
                results.append((seconds, " ".join(row["text"] for row in rows[seen:] if not row["doubtful"])))
                seen = len(rows)
        finally:
            listener.terminate()
            listener.wait()
    return results


def _peer(mode: str, args: argparse.Namespace, files: list[Path], whisper: Whisper, plan: WhisperPlan) -> list[float]:
    """Seconds for each file with the model already loaded and warm. The peer routes and files nothing."""
    command = [sys.executable, "-u", Path(__file__).with_name("peer.py"), mode, whisper.path, files[0], *files]
    command += ["--device", plan.device, "--compute-type", plan.compute_type, "--language", args.language]
    environment = os.environ | ({**cuda_environment(), "CUDA_VISIBLE_DEVICES": plan.card} if plan.card else {})
    with subprocess.Popen(
        [*command, "--threads", str(os.cpu_count())], stdout=subprocess.PIPE, env=environment
    ) as peer:
        finished = [time.perf_counter() for _ in peer.stdout]
    if peer.returncode:
        sys.exit("faster-whisper failed.")
    return [after - before for before, after in pairwise(finished)]


if __name__ == "__main__":
    main()
