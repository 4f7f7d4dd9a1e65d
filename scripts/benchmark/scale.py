"""How time and memory grow: with more files, with a longer one, and with an inbox that is already filed."""

import random
import shutil
import sys
import wave
from argparse import Namespace
from pathlib import Path

import numpy as np

from scripts.benchmark.measure import RAMBLE, choose_model, private_environment, run, run_arguments, run_ramble
from scripts.benchmark.memos import make_backlog, memo
from scripts.benchmark.pretend import use_standin
from scripts.voice import RATE
from transcribe.decoder import Decoder

# Runs ramble, counting the recordings that it opens and naming the model libraries and workers that it starts.
_OBSERVED = """
import atexit, runpy, sys
seen = []
sys.addaudithook(lambda event, details: event in ("open", "subprocess.Popen") and seen.append(str(details[:2])))
atexit.register(lambda: print(
    sum(".wav'" in each for each in seen), "recordings opened,",
    sum("transcribe.worker" in each for each in seen), "workers started, model libraries imported:",
    ", ".join(sorted({"ctranslate2", "onnxruntime", "tokenizers"} & set(sys.modules))) or "none",
))
runpy.run_module("ramble", run_name="__main__")
"""


def growth(args: Namespace, scratch: Path) -> None:
    """a backlog, and one of ten times as many files"""
    _choose_model(args, scratch)
    large = scratch / "large"
    make_backlog(large, 10 * args.memos)
    lengths = {path: sum(map(len, Decoder(path))) / RATE for path in sorted(large.iterdir())}
    small = scratch / "small"
    small.mkdir()
    for path in sorted(lengths, key=lengths.get)[5::10]:  # Every tenth by length, so that the two are alike.
        shutil.copy2(path, small)
    run_ramble(args, [next(small.iterdir())], scratch)
    outcomes = []
    for folder in (small, large):
        seconds = [lengths[large / path.name] for path in folder.iterdir()]
        outcomes.append(outcome := run_ramble(args, [folder], scratch))
        spent = f"{outcome.seconds:.1f} s, {outcome.cpu_s:.1f} CPU s, {outcome.peak_mib:.0f} MiB"
        print(f"{len(seconds)} files, {sum(seconds) / 60:.0f} minutes: {spent}", flush=True)
    few, many = outcomes
    print(f"{many.seconds / few.seconds:.1f} times the time, {many.peak_mib / few.peak_mib:.2f} times the memory")


def long(args: Namespace, scratch: Path) -> None:
    """the memory that one long recording takes, above that of a single sentence"""
    _choose_model(args, scratch)
    rng = random.Random(1)
    with _wav(scratch / "short.wav") as file:
        file.writeframes(_pcm(memo(rng, 1)[0]))
    with _wav(scratch / "long.wav") as file:
        while file.tell() < args.hours * 3600 * RATE:
            file.writeframes(_pcm(memo(rng, 24)[0]))
    short, whole = (run_ramble(args, [scratch / name], scratch) for name in ("short.wav", "long.wav"))
    words = len(whole.texts["long.wav"].split())
    print(f"One sentence: {short.peak_mib:.0f} MiB")
    print(f"{args.hours:g} hours, {words} words: {whole.peak_mib:.0f} MiB, {whole.seconds:.0f} s")
    print(f"{whole.peak_mib - short.peak_mib:.0f} MiB above the model")


def unchanged(args: Namespace, scratch: Path) -> None:
    """a second run over files that are all filed (tiny ones without speech, to keep the first run short)"""
    rng = np.random.default_rng(1)
    for number in range(args.files):
        with _wav(scratch / "inbox" / f"{number // 500}" / f"{1_700_000_000 + number * 3600}.wav") as file:
            file.writeframes(_pcm(rng.normal(0, 0.001, RATE // 10)))
    arguments, environment = run_arguments(args, [scratch / "inbox"], scratch), private_environment(scratch)
    print(f"First run over {args.files} files: {run([*RAMBLE, *arguments], environment).seconds:.1f} s", flush=True)
    later = [run([*RAMBLE, *arguments], environment) for _ in range(3)]
    print("Later runs:", ", ".join(f"{outcome.seconds:.2f} s ({outcome.cpu_s:.2f} CPU s)" for outcome in later))
    print(run([sys.executable, "-c", _OBSERVED, *arguments], environment).output.splitlines()[-1])


def _choose_model(args: Namespace, scratch: Path) -> None:
    choose_model(args)
    if args.standin:
        print(f"A stand-in of {args.standin:g}x takes the model's place.")
        use_standin(args.standin, scratch / "calls")


def _wav(path: Path) -> wave.Wave_write:
    path.parent.mkdir(parents=True, exist_ok=True)
    file = wave.open(str(path), "wb")  # noqa: SIM115
    file.setparams((1, 2, RATE, 0, "NONE", ""))
    return file


def _pcm(samples: np.ndarray) -> bytes:
    return (samples * 32767).astype("<i2").tobytes()
