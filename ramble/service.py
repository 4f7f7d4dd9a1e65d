"""ramble as a background process: its systemd user units, and the command and settings that it is started with."""

import getpass
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from ramble.errors import UsageError

# -P, or a folder called ramble in the working directory would be imported instead.
COMMAND = (sys.executable, "-P", "-m", "ramble")

INBOX_UNITS = ("ramble-watch.service", "ramble-nightly.timer", "ramble-nightly.service")
TALK_UNITS = ("ramble-talk.service",)

_STARTED_BY_TIMER = "ramble-nightly.service"
_PLACEHOLDER = "%h/.local/bin/ramble"  # Where pipx and uv put it, so the units also work copied by hand.
_PATH_SETTINGS = ("repo", "inbox", "archive", "backup_password_file")
# What says where programs, models and data are. No passwords or tokens: `systemctl show` prints a unit's variables.
_INHERITED = (
    *("PATH", "LD_LIBRARY_PATH", "TZ", "OLLAMA_HOST", "CUDA_VISIBLE_DEVICES"),
    *("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"),
    *("HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_ENDPOINT", "RESTIC_REPOSITORY", "RESTIC_PASSWORD_FILE"),
)


def overrides(flags: Mapping[str, str]) -> dict[str, str]:
    """The settings given here by variable or flag, in a form that means the same in another directory."""
    variables = {name: value for name, value in os.environ.items() if name.startswith("RAMBLE_") and value}
    given = {name.removeprefix("RAMBLE_").lower(): value for name, value in variables.items()} | dict(flags)
    for key, value in given.items():
        if key in _PATH_SETTINGS or (key == "whisper" and Path(value, "config.json").exists()):
            given[key] = str(Path(value).expanduser().absolute())
    return given


def write_units(names: Sequence[str], flags: Mapping[str, str]) -> list[Path]:
    if set(COMMAND[0]) & set("\"'\\"):
        raise UsageError(f"systemd cannot run a program with a quote or backslash in its path: {COMMAND[0]}")
    variables = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    variables |= {f"RAMBLE_{key.upper()}": value for key, value in overrides(flags).items()}
    environment = "".join(f"Environment={_quoted(f'{name}={value}')}\n" for name, value in variables.items())
    folder = _unit_folder()
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        unit = (_templates() / name).read_text()
        program = _quoted(COMMAND[0])
        # In an argument, though not in the program's own place, systemd takes $ for a variable.
        unit = unit.replace(f" {_PLACEHOLDER}", " ".join(["", program.replace("$", "$$"), *COMMAND[1:]]))
        unit = unit.replace(f"={_PLACEHOLDER}", " ".join([f"={program}", *COMMAND[1:]]))
        (folder / name).touch(0o600)  # A backup address may hold a password.
        (folder / name).write_text(unit.replace("[Service]\n", f"[Service]\n{environment}"), encoding="utf-8")
    return [folder / name for name in names]


def start_units(names: Sequence[str]) -> str | None:
    """Enables them, and restarts any that run with older settings. Returns why that failed, if it did."""
    units = [name for name in names if name != _STARTED_BY_TIMER]
    return _systemctl("daemon-reload") or _systemctl("enable", *units) or _systemctl("restart", *units)


def remove_units() -> tuple[list[Path], str | None]:
    """The files removed, and why the units could not be stopped, if they could not."""
    folder = _unit_folder()
    paths = [folder / name for name in INBOX_UNITS + TALK_UNITS if (folder / name).exists()]
    if not paths:
        return [], None
    failure = _systemctl("disable", "--now", *(path.name for path in paths))
    for path in paths:
        for link in folder.glob(f"*.wants/{path.name}"):
            link.unlink()
        path.unlink()
    return paths, failure or _systemctl("daemon-reload")


def linger_command() -> str | None:
    """What keeps the units running while nobody is logged in; None when that is so already."""
    user = getpass.getuser()
    return None if Path("/var/lib/systemd/linger", user).exists() else f"loginctl enable-linger {user}"


def _templates() -> Path:
    """A wheel has them inside the package, and a checkout beside it."""
    packaged = Path(__file__).parent / "systemd"
    return packaged if packaged.is_dir() else Path(__file__).parent.parent / "systemd"


def _unit_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd" / "user"


def _quoted(text: str) -> str:
    escaped = "".join(f"\\x{ord(char):02x}" if char < " " or char in '"\\' else char for char in text)
    return '"' + escaped.replace("%", "%%") + '"'


def _systemctl(*arguments: str) -> str | None:
    try:
        done = subprocess.run(["systemctl", "--user", *arguments], capture_output=True, text=True)
    except FileNotFoundError:
        return "there is no systemctl on the PATH"
    return (done.stderr.strip() or f"systemctl {arguments[0]} failed") if done.returncode else None
