"""An encrypted copy of the repository and the audio, made by restic."""

import contextlib
import json
import os
import subprocess
from datetime import datetime
from pathlib import Path
from typing import Any

from ramble.config import RESTIC_REPOSITORY, Settings, config_path
from ramble.errors import RambleError, UsageError
from ramble.memory import Memory
from ramble.memory.fields import make_id
from ramble.memory.outcome import recorded
from ramble.memory.purge import purge
from ramble.memory.store import NotWritable
from ramble.privacy import audio_copies
from ramble.text import count, one_line

LAST_BACKUP = "last-backup"
LOCKED_S = 600  # The longest that a connection which has died may hold up filing.
_PASSWORD = ("RESTIC_PASSWORD", "RESTIC_PASSWORD_FILE", "RESTIC_PASSWORD_COMMAND")
_NO_REPOSITORY, _INCOMPLETE = 10, 3  # restic's exit statuses. Before 0.17, the first was 1 like any failure.
_NOT_FOUND = ("no such file or directory", "does not exist")


def may_hold(settings: Settings, memory: Memory, filed_at: datetime) -> bool:
    """Whether a snapshot may have been taken since then."""
    record = memory.files.recall(LAST_BACKUP)
    if tried_at := record.get("tried_at"):
        return datetime.fromisoformat(tried_at) >= filed_at
    return bool(record) or settings.backs_up


def back_up(settings: Settings, memory: Memory, *, drop_older: bool = False) -> str:
    """Takes a snapshot, and says what went into it."""
    if not settings.backs_up:
        raise UsageError(f"No backup is set up. Set backup_repository and backup_password_file in {config_path()}.")
    with recorded(memory.files, LAST_BACKUP) as record:
        restic = _Restic(settings)
        made = restic.create_if_absent(expected=bool(record.get("good_at")) and record.get("to") == restic.place)
        try:
            summary = _snapshot(restic, memory)
        finally:
            record["tried_at"] = datetime.now().astimezone().isoformat()
        record["to"] = restic.place
        dropped = ""
        if drop_older:
            dropped = f" Deleted {count(_drop_older(restic, memory, summary['snapshot_id']), 'older snapshot')}."
    begun = "Made a new backup repository. Keep its password somewhere else too: without it, nothing can be restored. "
    files = count(summary["total_files_processed"], "file")
    added = f"{summary['data_added'] / 1e6:.1f} MB new"
    return f"{begun if made else ''}Backed up {files} ({added}) as snapshot {summary['snapshot_id'][:8]}.{dropped}"


def _snapshot(restic: "_Restic", memory: Memory) -> dict[str, Any]:
    """Filing waits only for the second pass, which finds next to nothing new. The first is then dropped."""
    root = memory.root.resolve()
    arguments = ["backup", "--json", "--quiet", "--tag=ramble", f"--exclude={_literal(root / '.ramble')}", str(root)]
    arguments += [str(audio_copies.folder().resolve())] if audio_copies.folder().exists() else []
    with memory.locked():
        _finish_filing(memory)
        purge(memory)  # A snapshot holds .git too.
    first = _summary(restic.call(*arguments, allowed=(0, _INCOMPLETE)))
    with memory.locked():
        _finish_filing(memory)
        second = _summary(restic.call(*arguments, timeout_s=LOCKED_S))
    # Storage that is append-only refuses, and then there is merely a snapshot more.
    restic.run("forget", first["snapshot_id"])
    return second | {"data_added": first["data_added"] + second["data_added"]}


def _finish_filing(memory: Memory) -> None:
    with contextlib.suppress(NotWritable):  # A repository in the middle of a merge is worth backing up as it is.
        memory.recover()


def _drop_older(restic: "_Restic", memory: Memory, newest: str) -> int:
    """This machine's snapshots of this journal, wherever it then lay. Those of another journal here stay."""
    snapshots = json.loads(restic.call("snapshots", "--json", "--tag=ramble"))
    host = next(one["hostname"] for one in snapshots if one["id"].startswith(newest))
    root = str(memory.root.resolve())
    older = [
        one["id"]
        for one in snapshots
        if one["hostname"] == host
        and not one["id"].startswith(newest)
        and (root in one["paths"] or not any(Path(path, "ramble.toml").exists() for path in one["paths"]))
    ]
    if older:
        restic.call("forget", *older)
    restic.call("prune", "--max-unused=0")  # By default restic leaves some deleted data where it is.
    return len(older)


def _literal(path: os.PathLike[str]) -> str:
    """A pattern that matches only this path."""
    return "".join(f"\\{character}" if character in "\\*?[" else character for character in os.fspath(path))


def _summary(output: str) -> dict[str, Any]:
    for line in reversed(output.splitlines()):
        if '"snapshot_id"' in line:
            return dict(json.loads(line))
    raise RambleError("restic named no snapshot. The repository and earlier backups are untouched.")


class _Restic:
    def __init__(self, settings: Settings) -> None:
        """ramble's settings replace restic's variables. None goes on the command line, where others could read it."""
        self._env = dict(os.environ)
        for names, name, value in (
            (RESTIC_REPOSITORY, "RESTIC_REPOSITORY", settings.backup_repository),
            (_PASSWORD, "RESTIC_PASSWORD_FILE", settings.backup_password_file),
        ):
            if value:
                self._env = {key: old for key, old in self._env.items() if key not in names}
                self._env[name] = os.path.expanduser(value)  # noqa: PTH111 (It may be a URL.)
        if not any(map(self._env.get, _PASSWORD)):
            raise UsageError("The backup has no password. Put one in a file, and name it as backup_password_file.")
        self.place = make_id(*map(self._env.get, RESTIC_REPOSITORY))  # A hash, since a URL may hold a password.

    def create_if_absent(self, expected: bool) -> bool:
        """Only when restic finds nothing there: never for a wrong password, or a server that does not answer."""
        done = self.run("cat", "config")
        absent = "unable to open config file" in done.stderr and any(sign in done.stderr for sign in _NOT_FOUND)
        if not (done.returncode == _NO_REPOSITORY or (done.returncode and absent)):
            _checked(done, (0,))
            return False
        if expected:
            raise RambleError(
                "The backup repository that was there last time is gone, so nothing was backed up. "
                "Is its disk mounted? To start a new one there, run `restic init`."
            )
        self.call("init")
        return True

    def call(self, *arguments: str, allowed: tuple[int, ...] = (0,), timeout_s: float | None = None) -> str:
        return _checked(self.run(*arguments, timeout_s=timeout_s), allowed)

    def run(self, *arguments: str, timeout_s: float | None = None) -> subprocess.CompletedProcess[str]:
        try:
            return subprocess.run(
                ["restic", *arguments],
                env=self._env,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=timeout_s,
            )
        except subprocess.TimeoutExpired as error:
            raise RambleError(
                f"The backup stalled, and was given up after {timeout_s} s so that filing can go on."
            ) from error
        except FileNotFoundError as error:
            raise RambleError(
                "restic is not installed, so nothing was backed up. Install it, then try again."
            ) from error


def _checked(done: subprocess.CompletedProcess[str], allowed: tuple[int, ...]) -> str:
    if done.returncode in allowed:
        return done.stdout
    said = " ".join(map(_message, done.stderr.splitlines()[-3:])).removeprefix("Fatal: ").rstrip(". ")
    raise RambleError(f"restic stopped: {one_line(said)}. The repository and earlier backups are untouched.")


def _message(line: str) -> str:
    """Under --json, restic's errors are JSON too."""
    try:
        record = json.loads(line)
        return str(record.get("error", record)["message"])
    except (ValueError, KeyError, AttributeError, TypeError):
        return line
