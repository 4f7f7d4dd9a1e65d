import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from ramble.config import load, load_with_origins
from ramble.health import service
from ramble.health.status import gather
from ramble.process import COMMAND

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="systemd is Linux's")


@pytest.fixture(autouse=True)
def systemctl(home, monkeypatch):
    """Stands in for the real one, and notes how it is called."""
    (home / "systemctl").write_text(f'#!/bin/sh\necho "$@" >> {home}/calls\n')
    (home / "systemctl").chmod(0o755)
    monkeypatch.setenv("PATH", f"{home}:{os.environ['PATH']}")
    return home / "systemctl"


@pytest.fixture
def units(home):
    return home / ".config/systemd/user"


@pytest.fixture
def verify(program, units):
    def run():
        command = [program("systemd-analyze"), "--user", "verify", *units.glob("ramble-*")]
        done = subprocess.run(command, capture_output=True, text=True)
        # It reports a setting that it cannot read, but still exits 0.
        assert (done.returncode, [line for line in done.stderr.splitlines() if "ramble" in line]) == (0, [])

    return run


def ramble(*arguments, cwd=None):
    return subprocess.run([*COMMAND, "service", *arguments], capture_output=True, text=True, cwd=cwd)


def values(unit: Path, key: str) -> list[list[str]]:
    """Each line's words, as systemd reads them."""
    lines = re.findall(f"^{key}=(.*)", unit.read_text(), re.MULTILINE)
    assert not any("%" in line.replace("%%", "") for line in lines)
    unescaped = [
        [re.sub(r"\\x(..)", lambda m: chr(int(m[1], 16)), word) for word in shlex.split(line)] for line in lines
    ]
    return [[word.replace("%%", "%") for word in words] for words in unescaped]


def test_install_carries_the_settings_into_valid_units_and_uninstall_removes_them(home, units, verify, monkeypatch):
    monkeypatch.setenv("RAMBLE_WHISPER", "base")
    monkeypatch.setenv("RAMBLE_OUTBOX", "back")
    monkeypatch.setenv("RAMBLE_NOTIFY_COMMAND", 'notify-send -a "my\\voice"\n')
    monkeypatch.setenv("RESTIC_PASSWORD", "hunter2")
    monkeypatch.setenv("LOGNAME", "nobody")
    done = ramble("install", "--inbox", "Voice 100%h $HOME", "--language", "en,de", cwd=home)
    assert done.returncode == 0 and "loginctl enable-linger nobody" in done.stdout
    assert ramble("install", "--talk").returncode == 0
    verify()

    for name in ("ramble-watch.service", "ramble-nightly.service", "ramble-failed.service"):
        variables = dict(word.split("=", 1) for (word,) in values(units / name, "Environment"))
        assert variables["RAMBLE_INBOX"] == f"{home}/Voice 100%h $HOME"
        assert variables["RAMBLE_OUTBOX"] == f"{home}/back"
        assert variables["RAMBLE_NOTIFY_COMMAND"] == os.environ["RAMBLE_NOTIFY_COMMAND"]
        assert (variables["RAMBLE_WHISPER"], variables["RAMBLE_LANGUAGE"]) == ("base", "en,de")
        assert variables["OLLAMA_HOST"] == os.environ["OLLAMA_HOST"] and "RESTIC_PASSWORD" not in variables
    assert values(units / "ramble-watch.service", "ExecStart") == [[*COMMAND, "watch"]]
    assert values(units / "ramble-talk.service", "ExecStart") == [[*COMMAND, "talk", "listen"]]
    assert "--user enable ramble-watch.service ramble-nightly.timer\n" in (home / "calls").read_text()

    (units / "other.service").touch()
    assert ramble("uninstall").stdout.count("Removed") == 5
    assert list(units.iterdir()) == [units / "other.service"]
    assert "disable --now ramble-watch.service" in (home / "calls").read_text()


@pytest.mark.parametrize("failing", ["run", "close", "none"])
def test_every_nightly_step_runs_and_any_failure_shows(home, units, verify, monkeypatch, failing):
    python = home / "my 100% $tools" / "python"
    python.parent.mkdir()
    python.write_text(f'#!/bin/sh\nshift 3; echo "$# $*"; [ "$1" != {failing} ]\n')
    python.chmod(0o755)
    monkeypatch.setattr(service, "COMMAND", (str(python), *COMMAND[1:]))
    service.write_units(service.INBOX_UNITS, {})
    verify()
    (command,) = values(units / "ramble-nightly.service", "ExecStart")
    done = subprocess.run([word.replace("$$", "$") for word in command], capture_output=True, text=True)
    steps = "2 run --quiet\n1 close\n2 backup --if-configured\n2 search --catch-up\n"
    assert (done.stdout, done.returncode) == (steps, failing != "none")


@pytest.mark.parametrize("name", ["ramble-watch.service", "ramble-nightly.service", "ramble-talk.service"])
def test_the_device_files_of_every_card_are_made_first(home, units, name):
    (home / "nvidia-modprobe").write_text('#!/bin/sh\necho "$@"\n')
    (home / "nvidia-modprobe").chmod(0o755)
    for card in ("0000:01:00.0", "0000:02:00.0"):
        (home / "gpus" / card).mkdir(parents=True)
    service.write_units([name], {})
    ((shell, flag, script),) = values(units / name, "ExecStartPre")
    script = script.replace("$$", "$").replace("/proc/driver/nvidia", str(home))
    made = subprocess.check_output([shell.lstrip("-+"), flag, script], text=True)
    assert made.splitlines() == ["-c 0 -u", "-c 255 -c 0", "-c 255 -c 1"]


def test_without_an_inbox_nothing_is_installed(units):
    done = ramble("install")
    assert done.returncode == 2 and "--inbox" in done.stderr and not units.exists()


def test_units_that_could_not_be_started_are_not_said_to_run(home, systemctl):
    systemctl.write_text("#!/bin/sh\necho 'Failed to connect to bus' >&2; exit 1\n")
    done = ramble("install", "--inbox", str(home))
    assert "NOT running: Failed to connect to bus" in done.stderr and "Running now" not in done.stdout
    assert done.returncode == 1


def test_the_inbox_of_the_installed_watcher_is_known_to_its_repository_alone(home):
    inbox = home / 'Voice "100%" \\x41'
    service.write_units(service.INBOX_UNITS, {"inbox": str(inbox)})
    assert gather(load()).inbox == str(inbox)
    assert load(repo=home / "other").inbox is None and load(inbox=home).inbox == home
    assert ramble("install", "--whisper", "base").returncode == 0  # Installing again keeps it.
    assert load_with_origins()[1]["inbox"] == "ramble service install" and load().inbox == inbox


def test_the_nightly_unit_gets_whatever_restic_needs_and_shows_no_secret(home, units, verify, monkeypatch):
    given = {"RESTIC_REPOSITORY_FILE": "where", "RESTIC_PASSWORD_COMMAND": "pass show restic", "B2_ACCOUNT_KEY": 'a"$b'}
    for name, value in given.items():
        monkeypatch.setenv(name, value)
    assert ramble("install", "--inbox", "in", cwd=home).returncode == 0
    verify()
    nightly = units / "ramble-nightly.service"
    variables = dict(word.split("=", 1) for (word,) in values(nightly, "Environment"))
    assert variables["RESTIC_REPOSITORY_FILE"] == str(home / "where")
    assert variables["RESTIC_PASSWORD_COMMAND"] == "pass show restic" and "B2_ACCOUNT_KEY" not in variables
    [[secrets]] = values(nightly, "EnvironmentFile")
    read = subprocess.run(["env", "-i", "sh", "-c", f". {secrets}; echo $B2_ACCOUNT_KEY"], capture_output=True)
    assert read.stdout == b'a"$b\n' and Path(secrets).stat().st_mode & 0o077 == 0
    ramble("uninstall")
    assert not Path(secrets).exists()


def test_the_watchers_death_is_told_even_if_the_settings_are_what_killed_it(home, units):
    service.write_units(service.INBOX_UNITS, {})
    [[on_failure]] = values(units / "ramble-watch.service", "OnFailure")
    (home / ".config/ramble").mkdir()
    (home / ".config/ramble/config.toml").write_text(
        f'inbocks = "in"\nquiet_hours = "none"\nnotify_command = "{home}/systemctl"\n'
    )
    subprocess.run(*values(units / on_failure, "ExecStart"), check=True)
    assert (home / "calls").read_text().startswith("ramble needs attention The watcher died.")
