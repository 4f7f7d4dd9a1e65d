"""Kills real runs with `kill -9` at random moments, and checks that the next run files everything exactly once.

.venv/bin/python -m scripts.crash_test [--kills 200] [--seed 1]
"""

import argparse
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ramble.memory import Memory
from ramble.memory.check import check
from scripts.voice import speak, write_audio

MEMOS = {
    "20260301_080000.m4a": ["The river was very still this morning.", "I need to call the dentist."],
    "20260302_080000.m4a": ["I called the dentist.", "Remind me to buy stamps."],
}
NOTE = "I slept well for once. I have to renew my passport."


def _start(folder: Path) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-m", "ramble", "run", folder / "inbox", "--repo", folder / "repo"]
    models = ["--whisper", "tiny", "--language", "en", "--device", "cpu", "--router", "embedded"]
    env = os.environ | {"XDG_DATA_HOME": str(folder / "data")}
    quiet = subprocess.DEVNULL
    return subprocess.Popen([*command, *models], env=env, stdout=quiet, stderr=quiet, start_new_session=True)


def _outcome(folder: Path) -> dict[str, object]:
    memory = Memory(folder / "repo")
    said = [line for ledger in memory.ledgers() for line in ledger.utterances]
    journal = "".join(path.read_text() for path in memory.root.glob("journal/*"))
    return {
        "utterances": [(line.text, line.route, journal.count(line.text)) for line in said],
        "state": memory.files.read("state.md"),
        "audio copies": len(list(folder.glob("data/ramble/audio/*/[!.]*"))),
        "work tree": memory.git.call("status", "--porcelain"),
        "check": list(map(str, check(memory))),
    }


def _wait_for_filing(run: subprocess.Popen[bytes], folder: Path) -> None:
    while run.poll() is None and not any(folder.glob("data/ramble/audio/*")):
        time.sleep(0.002)


def kill_at_random(folder: Path, kills: int, seed: int) -> list[str]:
    """What went wrong. Half of the kills fall anywhere in a run, and half in the short time in which it writes."""
    for name, sentences in MEMOS.items():
        write_audio(folder / "inbox" / name, speak(*sentences))
    (folder / "inbox/20260303_080000.txt").write_text(NOTE)
    for path in (folder / "inbox").iterdir():
        os.utime(path, (time.time() - 60,) * 2)

    started, run = time.monotonic(), _start(folder)
    _wait_for_filing(run, folder)
    filing_at = time.monotonic()
    assert run.wait() == 0, "a run fails even when it is left alone"
    whole_s, filing_s, expected = time.monotonic() - started, time.monotonic() - filing_at, _outcome(folder)

    chance, faults, landed = random.Random(seed), [], 0
    while landed < kills:
        for name in ("repo", "data"):
            shutil.rmtree(folder / name, ignore_errors=True)
        run = _start(folder)
        if landed % 2:
            _wait_for_filing(run, folder)
        time.sleep(chance.uniform(0, filing_s if landed % 2 else whole_s))
        if run.poll() is None:
            os.killpg(run.pid, signal.SIGKILL)
        if run.wait() != -signal.SIGKILL:
            continue
        landed += 1
        if (status := _start(folder).wait()) or (found := _outcome(folder)) != expected:
            faults.append(
                f"Kill {landed}: " + (f"the next run exited {status}" if status else f"{found} != {expected}")
            )
            shutil.copytree(folder / "repo", folder / f"after-kill-{landed}")
    return faults


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    scratch = Path(tempfile.mkdtemp(prefix="ramble-crash-"))
    if faults := kill_at_random(scratch, arguments.kills, arguments.seed):
        sys.exit("\n".join([*faults, f"The repositories are in {scratch}."]))
    shutil.rmtree(scratch)
    print(f"{arguments.kills} kills: each time the next run filed everything exactly once.")
