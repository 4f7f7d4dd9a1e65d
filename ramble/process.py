"""ramble as a process: the command that starts another, its variables under systemd, and the mode of its files."""

import contextlib
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# -P, or a folder called ramble in the working directory would be imported instead.
COMMAND = (sys.executable, "-P", "-m", "ramble")


@contextlib.contextmanager
def owner_only() -> Iterator[None]:
    """What is created is its owner's alone. That covers git, jj and Whisper's worker, which inherit the mask."""
    before = os.umask(0o077)
    try:
        yield
    finally:
        os.umask(before)


def config_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def unit_folder() -> Path:
    return config_folder() / "systemd" / "user"


def unit_quoted(text: str) -> str:
    escaped = "".join(f"\\x{ord(char):02x}" if char < " " or char in '"\\' else char for char in text)
    return '"' + escaped.replace("%", "%%") + '"'


def unit_variables(name: str) -> dict[str, str]:
    """What `service install` gave a unit. There are none if it is not installed."""
    try:
        unit = (unit_folder() / name).read_text(encoding="utf-8", errors="replace").replace("%%", "%")
    except OSError:
        return {}
    given = re.findall(r'^Environment="(\w+)=(.*)"$', unit, re.MULTILINE)
    return {key: re.sub(r"\\x([0-9a-f]{2})", lambda code: chr(int(code[1], 16)), value) for key, value in given}
