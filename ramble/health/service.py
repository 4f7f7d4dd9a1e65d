"""ramble as a background process: its systemd user units, and the settings that it is started with."""

import getpass
import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from ramble import zone
from ramble.errors import UsageError
from ramble.process import COMMAND, unit_folder, unit_quoted

INBOX_UNITS = ("ramble-watch.service", "ramble-nightly.timer", "ramble-nightly.service", "ramble-failed.service")
TALK_UNITS = ("ramble-talk.service",)

_STARTED_BY_TIMER = "ramble-nightly.service"
_STARTED_BY_OTHERS = (_STARTED_BY_TIMER, "ramble-failed.service")
_PLACEHOLDER = "%h/.local/bin/ramble"  # Where pipx and uv put it, so the units also work copied by hand.
_PATH_SETTINGS = ("repo", "inbox", "outbox", "archive", "backup_password_file")
# What says where programs, models and data are. No passwords or tokens: `systemctl show` prints a unit's variables.
_INHERITED = (
    *("PATH", "LD_LIBRARY_PATH", "TZ", "CUDA_VISIBLE_DEVICES"),
    *("OLLAMA_HOST", "OLLAMA_NUM_PARALLEL", "OLLAMA_MAX_LOADED_MODELS"),
    *("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"),
    *("HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_ENDPOINT", "GNUPGHOME", "PASSWORD_STORE_DIR"),
    *("RESTIC_REPOSITORY", "RESTIC_REPOSITORY_FILE", "RESTIC_PASSWORD_FILE", "RESTIC_PASSWORD_COMMAND"),
)
# The beginnings of restic's other variables and those of its storage services. They may hold secrets, and so go into a
# file that only the nightly unit reads.
_BACKUP_PREFIXES = ("RESTIC_", "AWS_", "AZURE_", "B2_", "GOOGLE_", "OS_", "ST_", "RCLONE_")
_BACKUP_VARIABLES = "backup-for-ramble.env"


def overrides(flags: Mapping[str, str]) -> dict[str, str]:
    """The settings given here by variable or flag, in a form that means the same in another directory."""
    variables = {name: value for name, value in os.environ.items() if name.startswith("RAMBLE_") and value}
    given = {name.removeprefix("RAMBLE_").lower(): value for name, value in variables.items()} | dict(flags)
    for key, value in given.items():
        if key in _PATH_SETTINGS or (key == "whisper" and Path(value, "config.json").exists()):
            given[key] = str(Path(value).expanduser().absolute())
    return given


def write_units(names: Sequence[str], flags: Mapping[str, str], backs_up: bool = False) -> list[Path]:
    if set(COMMAND[0]) & set("\"'\\"):
        raise UsageError(f"systemd cannot run a program with a quote or backslash in its path: {COMMAND[0]}")
    owners_zone = zone.name()
    zone.live_in(None)  # The units inherit the machine's own, and read the settings for themselves.
    variables = {name: _anywhere(name) for name in _INHERITED if name in os.environ}
    variables |= {f"RAMBLE_{key.upper()}": value for key, value in overrides(flags).items()}
    environment = "".join(f"Environment={unit_quoted(f'{name}={value}')}\n" for name, value in variables.items())
    folder = unit_folder()
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        unit = (_templates() / name).read_text()
        program = unit_quoted(COMMAND[0])
        # In an argument, though not in the program's own place, systemd takes $ for a variable.
        unit = unit.replace(f" {_PLACEHOLDER}", " ".join(["", program.replace("$", "$$"), *COMMAND[1:]]))
        unit = unit.replace(f"={_PLACEHOLDER}", " ".join([f"={program}", *COMMAND[1:]]))
        if owners_zone and owners_zone != zone.name():
            unit = re.sub(r"(?m)^OnCalendar=.*", rf"\g<0> {owners_zone}", unit)
        if name == _STARTED_BY_TIMER:
            unit = unit.replace("[Service]\n", f"[Service]\n{_write_backup_variables(backs_up)}")
        (folder / name).touch(0o600)  # A backup address may hold a password.
        (folder / name).write_text(unit.replace("[Service]\n", f"[Service]\n{environment}"), encoding="utf-8")
    return [folder / name for name in names]


def _anywhere(name: str) -> str:
    """A variable's value, with a path in a form that means the same in another directory."""
    value = os.environ[name]
    is_path = name.endswith("_FILE") or (name == "RESTIC_REPOSITORY" and ":" not in value)
    return str(Path(value).absolute()) if value and is_path else value


def _write_backup_variables(backs_up: bool) -> str:
    """Returns the line with which a unit reads them, if there are any."""
    path = unit_folder() / _BACKUP_VARIABLES
    path.unlink(missing_ok=True)
    names = [name for name in os.environ if name.startswith(_BACKUP_PREFIXES) and name not in _INHERITED]
    if not (backs_up and names):
        return ""
    escaped = {name: re.sub(r'["\\`$]', r"\\\g<0>", _anywhere(name)) for name in names}
    path.touch(0o600)
    path.write_text("".join(f'{name}="{value}"\n' for name, value in escaped.items()), encoding="utf-8")
    return f"EnvironmentFile={str(path).replace('%', '%%')}\n"


def start_units(names: Sequence[str]) -> str | None:
    """Enables them, and restarts any that run with older settings. Returns why that failed, if it did."""
    units = [name for name in names if name not in _STARTED_BY_OTHERS]
    return _systemctl("daemon-reload") or _systemctl("enable", *units) or _systemctl("restart", *units)


def remove_units() -> tuple[list[Path], str | None]:
    """The files removed, and why the units could not be stopped, if they could not."""
    folder = unit_folder()
    paths = [folder / name for name in INBOX_UNITS + TALK_UNITS if (folder / name).exists()]
    if not paths:
        return [], None
    failure = _systemctl("disable", "--now", *(path.name for path in paths))
    (unit_folder() / _BACKUP_VARIABLES).unlink(missing_ok=True)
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
    packaged = Path(__file__).parents[1] / "systemd"
    return packaged if packaged.is_dir() else Path(__file__).parents[2] / "systemd"


def _systemctl(*arguments: str) -> str | None:
    try:
        done = subprocess.run(["systemctl", "--user", *arguments], capture_output=True, text=True)
    except FileNotFoundError:
        return "there is no systemctl on the PATH"
    return (done.stderr.strip() or f"systemctl {arguments[0]} failed") if done.returncode else None
