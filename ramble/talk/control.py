"""The hotkey's side of the listener's socket: where it is, and one request with its reply. Imports next to nothing."""

import fcntl
import json
import os
import socket
import stat
import subprocess
import time
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ramble.errors import RambleError
from ramble.process import COMMAND

LAUNCH_S = 60
_LONGEST_FOLDER = 90  # A socket's whole path must fit in 104 bytes on macOS.


@dataclass(frozen=True)
class Reply:
    """What a command prints, and how it exits."""

    lines: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    status: int = 0
    summary: str = ""  # For the desktop, which others can see and which keeps a history: none of the words.


def runtime_folder() -> Path:
    """Holds the socket, and only this user may enter it."""
    runtime = os.environ.get("XDG_RUNTIME_DIR", "")
    folder = Path(runtime, "ramble-talk")
    if not (runtime and folder.parent.is_dir()) or len(bytes(folder)) > _LONGEST_FOLDER:
        # Not TMPDIR, which a hotkey and a shell may disagree on.
        folder = Path(f"/tmp/ramble-{os.getuid()}-{zlib.crc32(os.fsencode(runtime or Path.home())):x}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid():
        raise RambleError(f"{folder} is not a folder of yours. Remove it, or set XDG_RUNTIME_DIR to one that is.")
    folder.chmod(0o700)
    return folder


def socket_path() -> Path:
    return runtime_folder() / "talk.sock"


def ask(verb: str, settings: dict[str, str]) -> Reply:
    """Has the listener do `verb`, launching it when there is something for it to do."""
    with suppress(ConnectionError):
        # A quick press and release: `stop` must wait for the `start` that is still launching the listener.
        with (runtime_folder() / "turn.lock").open("w") as turn:
            fcntl.flock(turn, fcntl.LOCK_EX)
            line = _connect()
            crashed = not line and socket_path().exists()  # Then it may have left a take.
            if not (line or verb in ("start", "toggle") or (verb == "stop" and crashed)):
                return Reply(warnings=["Nothing is being recorded: the listener is not running."])
            line = line or _launch()
            line.sendall(json.dumps({"verb": verb, "settings": settings}).encode() + b"\n")
        with line, line.makefile("rb") as answers:
            if answer := answers.read():
                return Reply(**json.loads(answer))
    raise RambleError("The listener ended before it answered. What it recorded is kept, and the next start files it.")


def _connect() -> socket.socket | None:
    line = socket.socket(socket.AF_UNIX)
    if line.connect_ex(str(socket_path())):
        line.close()
        return None
    return line


def _launch() -> socket.socket:
    # Each request brings its own settings, so those of this one must not stick.
    variables = {name: value for name, value in os.environ.items() if not name.startswith("RAMBLE_")}
    log = runtime_folder() / "talk.log"
    with log.open("w") as output:
        listener = subprocess.Popen(
            [*COMMAND, "talk", "listen"],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd="/",
            env=variables,
            start_new_session=True,
        )
    deadline = time.monotonic() + LAUNCH_S
    while not (line := _connect()):
        if listener.poll() is not None or time.monotonic() > deadline:
            raise RambleError(f"The listener did not start, and nothing is being recorded. See {log}.")
        time.sleep(0.01)
    return line
