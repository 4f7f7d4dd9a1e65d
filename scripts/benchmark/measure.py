"""Runs ramble and the peer as whole processes, and scores what they heard."""

import json
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import jiwer
import psutil
from whisper_normalizer.english import EnglishTextNormalizer

from models import Policy, Scheduler, Whisper, WhisperPlan, cuda_environment
from models.cards import read_cards
from models.threads import cores

RAMBLE = (sys.executable, "-m", "ramble")
_VECTORS = {"avx2": "AVX2", "avx512f": "AVX-512", "avx512_vnni": "VNNI", "amx_int8": "AMX", "asimd": "NEON"}


@dataclass(frozen=True)
class Outcome:
    seconds: float
    cpu_s: float
    others_s: float  # CPU seconds that the rest of the machine used meanwhile.
    peak_mib: float  # Resident memory, summed over the process and its children.
    output: str
    texts: dict[str, str] = field(default_factory=dict)  # By file name.
    stages: dict[str, float] = field(default_factory=dict)


def choose_model(args: Namespace) -> tuple[Whisper, WhisperPlan]:
    """What ramble would run, so that the peer can run the same. Says so, with the hardware."""
    claim = Scheduler(Policy(device=args.device, uses_llm=False), lambda _: None).claim_whisper(args.whisper)
    claim.release()
    print(f"{claim.whisper.name}, {claim.plan.device} {claim.plan.compute_type}, language {args.language}")
    cards = [card.name for card in read_cards().cards if card.uuid == claim.plan.card]
    print("; ".join([f"{platform.system()}, {cores()} cores of {processor()}", *cards]))
    return claim.whisper, claim.plan


def processor() -> str:
    """Its name, and the vector instructions that decide how fast it multiplies matrices."""
    if sys.platform == "darwin":
        return subprocess.check_output(["sysctl", "-n", "machdep.cpu.brand_string"], text=True).strip()
    facts = dict(re.findall(r"^(.*?)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    flags = facts.get("flags", facts.get("Features", "")).split()
    vectors = ", ".join(name for flag, name in _VECTORS.items() if flag in flags)
    return f"{facts.get('model name', platform.machine())} ({vectors or 'no wide vectors'})"


def _machine_cpu_s() -> float:
    """Of the cores that this process may use."""
    times = psutil.cpu_times(percpu=True)
    ours = [times[core] for core in os.sched_getaffinity(0)] if sys.platform == "linux" else times
    return sum(each.user + each.nice + each.system + getattr(each, "steal", 0) for each in ours)


def run(command: list, environment: dict[str, str] | None = None) -> Outcome:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        before, machine_s, started, peak = os.times(), _machine_cpu_s(), time.perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), stdout=output, stderr=errors, env=environment)
        seen_s = {}  # A worker's own children are killed with it, so nobody collects their times.
        while process.poll() is None:
            with suppress(psutil.Error):
                family = (process, *process.children(recursive=True))
                peak = max(peak, sum(each.memory_info().rss for each in family))
                seen_s |= {each.pid: sum(each.cpu_times()[:2]) for each in family}
            with suppress(subprocess.TimeoutExpired):
                subprocess.Popen.wait(process, 0.1)
        seconds, after = time.perf_counter() - started, os.times()
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"A run ended with status {process.returncode}:\n{errors.read()[-2000:]}")
        cpu_s = max(sum(after[2:4]) - sum(before[2:4]), sum(seen_s.values()))
        others_s = max(0, _machine_cpu_s() - machine_s - cpu_s - (sum(after[:2]) - sum(before[:2])))
        return Outcome(seconds, cpu_s, others_s, peak / 2**20, output.read())


def private_environment(home: Path) -> dict[str, str]:
    """The user's model cache, but none of their settings, and a scratch place for audio copies."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("RAMBLE_")}
    return environment | {f"XDG_{kind}_HOME": str(home / kind.lower()) for kind in ("CONFIG", "DATA", "STATE")}


def run_arguments(args: Namespace, paths: list[Path], home: Path, llm: str | None = None) -> list:
    options = ["--whisper", args.whisper, "--device", args.device, "--language", args.language]
    router = ["--router", "ollama", "--llm", llm] if llm else ["--router", "embedded"]
    return ["run", *paths, "--repo", home / "repo", *options, *router]


def run_ramble(
    args: Namespace, paths: list[Path], scratch: Path, llm: str | None = None, program: tuple = RAMBLE
) -> Outcome:
    """From start-up to the last commit, into a new repository. Doubtful text does not count as heard."""
    home = Path(tempfile.mkdtemp(dir=scratch))
    outcome = run([*program, *run_arguments(args, paths, home, llm)], private_environment(home))
    stages = json.loads((home / "repo/.ramble/last-run.json").read_bytes())["timings"]
    log = run([*RAMBLE, "log", "--json", "--repo", home / "repo"], private_environment(home))
    return replace(outcome, texts=_texts(log.output), stages=stages)


def run_transcribe(args: Namespace, paths: list[Path], scratch: Path) -> Outcome:
    """The peer's own job: words, with no routing and no filing."""
    home = Path(tempfile.mkdtemp(dir=scratch))
    options = ["--whisper", args.whisper, "--device", args.device, "--language", args.language]
    command = [*RAMBLE, "transcribe", *paths, "--json", "--repo", home / "repo", *options]
    outcome = run(command, private_environment(home))
    return replace(outcome, texts=_texts(outcome.output))


def run_peer(mode: str, args: Namespace, files: list[Path], whisper: Whisper, plan: WhisperPlan) -> Outcome:
    options = ["--device", plan.device, "--compute-type", plan.compute_type, "--language", args.language]
    command = [sys.executable, Path(__file__).with_name("peer.py"), mode, whisper.path, *files, *options]
    environment = dict(os.environ)
    if plan.card:
        environment |= {**cuda_environment(), "CUDA_VISIBLE_DEVICES": plan.card}
    outcome = run([*command, "--threads", cores()], environment)
    return replace(outcome, texts=_texts(outcome.output))


def _texts(lines: str) -> dict[str, str]:
    texts = defaultdict(str)
    for row in map(json.loads, lines.splitlines()):
        texts[row["source"]] += "" if row.get("doubtful") else f" {row['text']}"
    return dict(texts)


def word_error_rate(references: dict[str, str], texts: dict[str, str]) -> float:
    """In percent, after Whisper's normaliser. It turns "five five" into 55 but not "5, 5", so a digit is a word."""
    normalise = EnglishTextNormalizer()

    def words(text: str) -> str:
        return " ".join(re.sub(r"\d", r" \g<0> ", normalise(text)).split())

    heard = [words(texts.get(name, "")) for name in references]
    return 100 * jiwer.wer(list(map(words, references.values())), heard)
