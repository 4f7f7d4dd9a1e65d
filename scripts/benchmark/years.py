"""CPU seconds of the daily commands after a month of use and after ten years, and of filing long notes.

Both repositories have ten memos and a close each day, of sentences drawn from the router's model-labelled memos. Nine
tasks in ten are reported done within a day or two; the others fill the list, and then rest. Each figure is the median
of whole processes, git's included. Exits 1 if a command costs more than 1.5 times as much at ten years.
"""

import argparse
import json
import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from unittest import mock

from ramble.memory import Action, Memory
from ramble.memory.close import close
from ramble.memory.ledger import new_note, path_for
from scripts.sample_memos import Sentence, draft_memo

MEMOS = Path(__file__).parent.parent / "router" / "memos"
A_DAY, TARGET = 10, 1.5
COMMANDS = ("add", "run", "status", "brief", "close")


def sentences(label: str) -> list[str]:
    memos = [json.loads(row) for path in sorted(MEMOS.glob("*.jsonl")) for row in path.read_text().splitlines()]
    english = (memo for memo in memos if "language" not in memo)
    return sorted({one["text"] for memo in english for one in memo["sentences"] if one["label"] == label})


def make_repository(memory: Memory, recordings: int) -> None:
    chance, thoughts, tasks = random.Random(0), sentences("journal"), sentences("state")
    start = datetime.now().astimezone().replace(microsecond=0) - timedelta(days=recordings / A_DAY + 1)
    to_close: list[str] = []
    for first in range(0, recordings, 1000):
        with mock.patch("ramble.memory.files.flush"), memory.writing() as draft:
            for number in range(first, min(first + 1000, recordings)):
                said: list[Sentence] = [*chance.choices(thoughts, k=2), (chance.choice(tasks), {"route": "state"})]
                if len(to_close) > A_DAY:
                    said.append((chance.choice(thoughts), {"closes": to_close.pop(0)}))
                at = start + timedelta(days=number / A_DAY)
                opened = [item for line in draft_memo(draft, at, said).utterances for item in line.opens]
                to_close += opened if chance.random() < 0.9 else []
                if number % A_DAY == A_DAY - 1:
                    note = new_note(Action.CLOSE)
                    draft.revise(replace(note, path=path_for(at, note.id), recorded_at=at), Action.CLOSE)
    close(memory)
    memory.git.call("gc", "--quiet", timeout_s=3600)


def cpu_seconds(repo: Path, *arguments: str) -> float:
    inbox = repo.with_name("inbox")
    inbox.mkdir(exist_ok=True)
    settings = ["--repo", str(repo), "--inbox", str(inbox), "--router", "embedded"]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-m", "ramble", *settings, *arguments], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def daily_commands(repos: list[Path], runs: int) -> list[dict[str, float]]:
    """The repositories take turns, so that a busy moment falls on both."""
    times: list[dict[str, list[float]]] = [{command: [] for command in COMMANDS} for _ in repos]
    for words in random.Random().sample(sentences("journal"), runs + 1):
        for command in COMMANDS:
            for repo, found in zip(repos, times, strict=True):
                found[command].append(cpu_seconds(repo, command, *([words] if command == "add" else [])))
    return [{command: statistics.median(found[command][1:]) for command in COMMANDS} for found in times]


def long_note(folder: Path, length: int) -> float:
    chance, pool = random.Random(0), [*sentences("journal"), *sentences("state")]
    note = folder / f"note of {length}.txt"
    note.write_text("\n\n".join(chance.choices(pool, k=length)))
    os.utime(note, (0, datetime.now().timestamp() - 60))
    with tempfile.TemporaryDirectory(dir=folder) as place:
        return cpu_seconds(Path(place, "repo"), "run", str(note))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--recordings", type=int, nargs=2, default=[300, 36_000], metavar="N")
    parser.add_argument("--notes", type=int, nargs="*", default=[3000, 12_000], metavar="SENTENCES")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="Make the repositories here, and use them again.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = (options.keep or Path(temporary)).absolute()
        os.environ |= {"XDG_CONFIG_HOME": temporary, "XDG_DATA_HOME": temporary, "OLLAMA_HOST": "127.0.0.1:9"}
        repos = [folder / str(recordings) for recordings in options.recordings]
        for repo, recordings in zip(repos, options.recordings, strict=True):
            if not repo.exists():
                make_repository(Memory(repo), recordings)
        month, years = daily_commands(repos, options.runs)
        print(
            f"| Command | {options.recordings[0]:,} recordings | {options.recordings[1]:,} | Ratio |\n|---|---|---|---|"
        )
        for command in COMMANDS:
            print(
                f"| `{command}` | {month[command]:.2f} | {years[command]:.2f} | {years[command] / month[command]:.2f} |"
            )
        for length in options.notes:
            print(f"A note of {length:,} sentences: {long_note(folder, length):.1f} CPU seconds", flush=True)
    return int(any(years[command] > TARGET * month[command] for command in COMMANDS))


if __name__ == "__main__":
    sys.exit(main())
