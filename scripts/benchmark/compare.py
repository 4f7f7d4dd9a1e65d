"""ramble beside faster-whisper on the same files."""

import json
import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from functools import partial
from pathlib import Path

from capture import scan
from models.threads import cores
from scripts.benchmark.measure import Outcome, choose_model, run_peer, run_ramble, run_transcribe, word_error_rate
from scripts.benchmark.memos import make_backlog
from transcribe.decoder import AudioError, Decoder

PEERS = ("batched", "sequential")
SHORT = Path(__file__).parents[2] / "ramble/health/doctor.opus"
BUSY = 0.1  # Of the cores. Load slows the peer, whose threads wait for each other, more than it slows ramble.


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("folders", type=Path, nargs="*", help="FOLDER.json, if there, gives the words by file name")
    parser.add_argument("--peer", action="append", choices=PEERS, help="default: both")
    parser.add_argument("--transcribe", action="store_true", help="also time `ramble transcribe`, which files nothing")
    parser.add_argument("--runs", type=int, default=1, help="take turns this often, and report each one's median")
    parser.add_argument("--llm", help="also time routing with this Ollama model")
    parser.add_argument("--plot", type=Path, help="draw the result into this SVG or PNG file")


def compare(args: Namespace, scratch: Path) -> None:
    """speed, word error rate, memory and stages, on folders or on a synthetic backlog"""
    whisper, plan = choose_model(args)
    contenders = {"ramble": partial(run_ramble, args, scratch=scratch)}
    if args.transcribe:
        contenders["ramble transcribe"] = partial(run_transcribe, args, scratch=scratch)
    for mode in args.peer or PEERS:
        contenders[f"{mode} peer"] = partial(run_peer, mode, args, whisper=whisper, plan=plan)
    for folder in args.folders or [scratch / "synthetic"]:
        references = _references(folder) if args.folders else make_backlog(folder, args.memos)
        lengths = _lengths(folder)
        files, audio_s = list(lengths), sum(lengths.values())
        print(f"\n{folder.name}: {len(files)} files, {audio_s / 60:.1f} minutes", flush=True)
        for contender in contenders.values():  # Warms every cache.
            contender([SHORT])
        rounds = [[contender(files) for contender in contenders.values()] for _ in range(args.runs)]
        runs = dict(zip(contenders, zip(*rounds, strict=True), strict=True))
        medians = {name: sorted(each, key=lambda one: one.seconds)[len(each) // 2] for name, each in runs.items()}
        _print(medians, audio_s, references)
        if args.runs > 1:
            for name, each in runs.items():
                print(f"{name}, all runs:", ", ".join(f"{one.seconds:.1f} s" for one in each))
        if args.llm:
            print(f"Routing with {args.llm}, apart: {run_ramble(args, files, scratch, args.llm).stages['route']:.1f} s")
        if args.plot:
            _plot(args.plot, medians, audio_s, f"{whisper.name}, {plan.device} {plan.compute_type}")


def _references(folder: Path) -> dict[str, str]:
    path = Path(f"{folder.resolve()}.json")
    return json.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}


def _lengths(folder: Path) -> dict[Path, float]:
    """Of the files that are whole audio, since the peer stops at any other."""
    lengths = {}
    for found in scan([folder]).files:
        with suppress(AudioError):
            decoder = Decoder(found.path)
            if sum(map(len, decoder)) and not decoder.losses:
                lengths[found.path] = decoder.duration_s
    return dict(sorted(lengths.items())) or sys.exit(f"There is no audio in {folder}.")


def _print(outcomes: dict[str, Outcome], audio_s: float, references: dict[str, str]) -> None:
    ours = outcomes["ramble"]
    print(f"{'':18}{'seconds':>9}{'CPU s':>9}{'speed':>9}{'ramble is':>11}{'WER':>8}{'peak MiB':>10}")
    for name, outcome in outcomes.items():
        errors = f"{word_error_rate(references, outcome.texts):.1f}%" if references else "-"
        print(
            f"{name:18}{outcome.seconds:9.1f}{outcome.cpu_s:9.1f}{audio_s / outcome.seconds:8.1f}x"
            f"{outcome.seconds / ours.seconds:10.2f}x{errors:>8}{outcome.peak_mib:10.0f}"
        )
    print("ramble's stages overlap:", ", ".join(f"{stage} {seconds:.1f} s" for stage, seconds in ours.stages.items()))
    load = max(outcome.others_s / outcome.seconds / cores() for outcome in outcomes.values())
    verdict = ": these times are not an idle machine's, so compare only CPU seconds" if load > BUSY else ""
    print(f"Other programs took up to {load:.0%} of the cores{verdict}.")


def _plot(path: Path, outcomes: dict[str, Outcome], audio_s: float, title: str) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.2), layout="constrained")
    figure.suptitle(f"{title}, {audio_s / 60:.0f} minutes of speech")
    speeds = {name: audio_s / outcome.seconds for name, outcome in outcomes.items()}
    stages = dict(sorted(outcomes["ramble"].stages.items(), key=lambda stage: -stage[1]))
    labels = "seconds of audio per second", "ramble's seconds by stage, summed over threads"
    for axes, values, label in zip(figure.subplots(1, 2), (speeds, stages), labels, strict=True):
        colours = ["#999999" if name.endswith("peer") else "#2a7ab0" for name in values]
        axes.bar_label(axes.barh(list(values), list(values.values()), color=colours), fmt="%.1f", padding=3)
        axes.invert_yaxis()
        axes.set_xlabel(label)
        axes.margins(x=0.12)
        axes.spines[["top", "right"]].set_visible(False)
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path)
