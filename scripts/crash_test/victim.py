"""Running a command in a fork of this process, which has the models loaded already, and killing it."""

import contextlib
import os
import signal
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from ramble.cli import main

_STEPS = ("subprocess.Popen", "os.rename", "os.remove", "os.rmdir", "shutil.copyfile", "sqlite3.connect")


@dataclass(frozen=True)
class Kill:
    after_steps: int  # A step is starting a program, or changing a file.
    then_s: float
    alone: bool  # Whether a git that it started lives on, as after `kill -9 PID`.


@dataclass(frozen=True)
class Ended:
    pid: int
    status: int  # Negative for a signal.
    steps: int
    seconds: float


def here(*arguments: object) -> int:
    """In this process."""
    sys.argv[1:] = map(str, arguments)
    try:
        main()
    except SystemExit as end:
        return int(end.code or 0)
    return 0


def forked(arguments: tuple[object, ...], log: Path, kill: Kill | None = None) -> Ended:
    reading, writing = os.pipe()
    started = time.monotonic()
    sys.stdout.flush()
    if not (pid := os.fork()):
        try:
            os.setsid()
            output = os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
            os.dup2(output, 1), os.dup2(output, 2)
            print("$ ramble", *arguments, f"  # {kill}" if kill else "", flush=True)
            os.write(writing, b".")
            sys.addaudithook(lambda event, _: event in _STEPS and os.write(writing, b"."))
            os._exit(here(*arguments))
        finally:
            os._exit(70)
    os.close(writing)
    steps = 0
    while more := os.read(reading, 4096):
        steps += len(more)
        if kill and steps > kill.after_steps:
            time.sleep(kill.then_s)
            with contextlib.suppress(ProcessLookupError, PermissionError):
                (os.kill if kill.alone else os.killpg)(pid, signal.SIGKILL)
            break
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    os.close(reading)
    return Ended(pid, status, steps, time.monotonic() - started)
