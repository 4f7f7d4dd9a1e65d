"""How fast everything but Whisper is, from decoding to the commit, shown with a stand-in card of fixed latency."""

import json
import os
import sys
from argparse import Namespace
from pathlib import Path

from tokenizers import Tokenizer

from models import find_whisper
from models.threads import cores
from route.labelled import SHIPPED
from scripts.benchmark.measure import processor, run_ramble
from scripts.benchmark.memos import make_backlog
from scripts.benchmark.pretend import calls, use_standin
from transcribe.decoder import RATE, Decoder

PRETENDING = (sys.executable, "-m", "scripts.benchmark.pretend")


def feed(args: Namespace, scratch: Path) -> None:
    """a whole run with a stand-in card that does --speed seconds of windows a second"""
    folder, log = args.folder or scratch / "memos", scratch / "calls"
    if not args.folder:
        make_backlog(folder, args.memos)
    files = sorted(folder.iterdir())
    audio_s = sum(len(block) for file in files for block in Decoder(file)) / RATE
    use_standin(args.speed, log)
    os.environ["STANDIN_SAYS"] = str(_write_sentences(args.whisper, scratch / "sentences.json"))
    print(f"{len(files)} memos, {audio_s / 60:.0f} minutes; {processor()}")
    run_ramble(args, files[:1], scratch, program=PRETENDING)  # Warms every cache.
    allowed = sorted(os.sched_getaffinity(0)) if args.cores else []
    for count in args.cores or [None]:
        if count:
            os.sched_setaffinity(0, allowed[:count])
        log.unlink()
        outcome = run_ramble(args, [folder], scratch, program=PRETENDING)
        if len(outcome.texts) < len(files):
            sys.exit(f"Only {len(outcome.texts)} of the {len(files)} memos were filed. Are some of them copies?")
        busy = sum(end - start for *_, start, end in calls(log)) / outcome.seconds
        speeds = f"{audio_s / outcome.seconds:.0f}x, and {audio_s / outcome.cpu_s:.0f}x for each busy core"
        print(f"{cores()} cores: {outcome.seconds:.1f} s, {outcome.cpu_s:.1f} CPU s: {speeds}; card busy {busy:.0%}")
        print("  " + ", ".join(f"{stage} {seconds:.1f} s" for stage, seconds in outcome.stages.items()), flush=True)


def _write_sentences(whisper: str, path: Path) -> Path:
    """The labelled memos' sentences as tokens, so that the router has a journal's mix of tasks and thoughts."""
    tokenizer = Tokenizer.from_file(str(find_whisper(whisper).path / "tokenizer.json"))
    memos = map(json.loads, SHIPPED.read_text().splitlines())
    texts = [f" {sentence['text']}" for memo in memos for sentence in memo["sentences"]]
    path.write_text(json.dumps([each.ids for each in tokenizer.encode_batch(texts, add_special_tokens=False)]))
    return path
