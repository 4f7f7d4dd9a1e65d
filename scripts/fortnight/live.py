"""Speaks a labelled diary into an inbox, uses ramble on it day by day with no corrections, and scores the last list."""

import argparse
import json
import os
import subprocess
import sys
from datetime import date, datetime, time
from pathlib import Path

import numpy as np

from scripts.fortnight.score import judge
from scripts.router.diary import Line, read_diary
from scripts.voice import silence, speak, write_audio

THOUGHT_S = 1.6
MORNING, NIGHT = time(7, 30), time(23, 30)
SATURDAY = 5


def record(inbox: Path, at: datetime, lines: list[Line]) -> None:
    parts = []
    for number, line in enumerate(lines):
        *halting, rest = line.spoken.split(" | ")
        parts += [speak(words, pause_s=THOUGHT_S) for words in halting]
        parts += [speak(rest, pause_s=0.3), silence((0, 0.4, THOUGHT_S)[number % 3])]
    path = write_audio(inbox / f"{at:%Y%m%d_%H%M%S}.m4a", np.concatenate(parts))
    os.utime(path, (at.timestamp(), at.timestamp()))


def ramble(folder: Path, at: datetime, *arguments: str, piped: bool = False) -> str:
    """Runs a command as if it were `at`, with settings and data of its own in `folder`. Piped, it asks nothing."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("RAMBLE_")}
    environment |= {f"XDG_{name.upper()}_HOME": str(folder / name) for name in ("config", "data", "state")}
    environment |= {f"RAMBLE_{name.upper()}": str(folder / name) for name in ("repo", "inbox", "outbox")}
    environment |= {"RAMBLE_ROUTER": "embedded"}
    print(f"\n[{at:%a %d %b %H:%M}] $ ramble {' '.join(arguments)}", flush=True)
    program = f"import ramble.cli, time_machine; time_machine.travel({at.timestamp()}).start(); ramble.cli.main()"
    command = [sys.executable, "-c", program, *arguments]
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE if piped else None, text=True, check=True)
    return done.stdout


def live(folder: Path, day: date, memos: dict[datetime, list[Line]]) -> None:
    night = datetime.combine(day, NIGHT)
    if (folder / "repo").exists():
        ramble(folder, datetime.combine(day, MORNING), "brief", "--seen")
    for at, lines in memos.items():
        if at.date() == day:
            record(folder / "inbox", at, lines)
    ramble(folder, night, "run")
    if day.weekday() >= SATURDAY:
        ramble(folder, night, "agenda")
    if day.weekday() > SATURDAY:
        print(ramble(folder, night, "review", piped=True), end="")
        ramble(folder, night, "week")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("diary", type=Path, help="one of those in tuning/ or unseen/")
    parser.add_argument("folder", type=Path, help="a new folder for the inbox, the outbox and the repository")
    arguments = parser.parse_args()
    memos, folder = read_diary(arguments.diary), arguments.folder.resolve()
    folder.mkdir(parents=True)
    for day in sorted({at.date() for at in memos}):
        live(folder, day, memos)
    night = datetime.combine(max(memos), NIGHT)
    ramble(folder, night, "rollup", "--yes")
    ramble(folder, night, "check")
    items = [json.loads(row) for row in ramble(folder, night, "state", "--json", piped=True).splitlines()]
    print(judge(memos, [(datetime.fromisoformat(item["since"]).replace(tzinfo=None), item["text"]) for item in items]))


if __name__ == "__main__":
    main()
