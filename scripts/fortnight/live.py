"""Speaks memos.txt into an inbox and uses ramble on it day by day, with no corrections.

Compare the list that it prints at the end with tasks.txt.
"""

import argparse
import os
import subprocess
import sys
from datetime import date, datetime, time
from pathlib import Path

import numpy as np

from scripts.voice import silence, speak, write_audio

MEMOS = Path(__file__).with_name("memos.txt")
THOUGHT_S = 1.6
MORNING, NIGHT = time(7, 30), time(23, 30)
SATURDAY = 5


def read_memos() -> dict[datetime, list[str]]:
    blocks = [block.strip().splitlines() for block in MEMOS.read_text().split("\n@ ")[1:]]
    return {datetime.fromisoformat(spoken_at): breaths for spoken_at, *breaths in blocks}


def record(inbox: Path, at: datetime, breaths: list[str]) -> None:
    parts = []
    for number, breath in enumerate(breaths):
        *halting, rest = breath.split(" | ")
        parts += [speak(words, pause_s=THOUGHT_S) for words in halting]
        parts += [speak(rest, pause_s=0.3), silence((0, 0.4, THOUGHT_S)[number % 3])]
    path = write_audio(inbox / f"{at:%Y%m%d_%H%M%S}.m4a", np.concatenate(parts))
    os.utime(path, (at.timestamp(), at.timestamp()))


def ramble(folder: Path, at: datetime, *arguments: str, piped: bool = False) -> None:
    """Runs a command as if it were `at`, with settings and data of its own in `folder`. Piped, it asks nothing."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("RAMBLE_")}
    environment |= {f"XDG_{name.upper()}_HOME": str(folder / name) for name in ("config", "data", "state")}
    environment |= {f"RAMBLE_{name.upper()}": str(folder / name) for name in ("repo", "inbox", "outbox")}
    environment |= {"RAMBLE_WHISPER": "base", "RAMBLE_ROUTER": "embedded"}
    print(f"\n[{at:%a %d %b %H:%M}] $ ramble {' '.join(arguments)}", flush=True)
    program = f"import ramble.cli, time_machine; time_machine.travel({at.timestamp()}).start(); ramble.cli.main()"
    command = [sys.executable, "-c", program, *arguments]
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE if piped else None, text=True, check=True)
    print(done.stdout or "", end="")


def live(folder: Path, day: date, memos: dict[datetime, list[str]]) -> None:
    night = datetime.combine(day, NIGHT)
    if (folder / "repo").exists():
        ramble(folder, datetime.combine(day, MORNING), "brief", "--seen")
    for at, breaths in memos.items():
        if at.date() == day:
            record(folder / "inbox", at, breaths)
    ramble(folder, night, "run")
    if day.weekday() >= SATURDAY:
        ramble(folder, night, "agenda")
    if day.weekday() > SATURDAY:
        ramble(folder, night, "review", piped=True)
        ramble(folder, night, "week")
    if day == max(memos).date():
        ramble(folder, night, "rollup", "--yes")
        ramble(folder, night, "check")
        ramble(folder, night, "state")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder for the inbox, the outbox and the repository")
    parser.add_argument(
        "days", nargs="*", type=date.fromisoformat, help="only these days, to go on from an earlier run"
    )
    arguments, memos = parser.parse_args(), read_memos()
    for day in arguments.days or sorted({at.date() for at in memos}):
        live(arguments.folder.resolve(), day, memos)


if __name__ == "__main__":
    main()
