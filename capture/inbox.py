"""Which files are in the inbox, and which of them have stopped growing. No file is opened here."""

import os
import re
import stat
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

QUIET_S = 1.5  # A file counts as written once it has not changed for this long.

# Hidden names cover Syncthing's, rsync's and Nextcloud's temporary files, iCloud's stubs and AppleDouble files.
_PREFIXES = (".", "~$", "~syncthing~")
_TEMPORARY = (".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".download", ".!sync", "~")
_PLACEHOLDERS = (".icloud", ".nextcloud", ".owncloud", ".cloud")
_SUFFIXES = _TEMPORARY + _PLACEHOLDERS
# Bins, snapshots and thumbnails. A NAS marks its own folders with a sign, but so do people: "@home", "#ideas".
_SYSTEM = re.compile(
    r"[@#$~_][\w-]*(recycle|trash|snap|thumb|transcode|eadir|macosx|tmp)[\w-]*(\.bin)?|@gmt-[\d.-]+"
    r"|recycle(r|d|[ _]?bin)|trashbox|network trash folder|temporary items|lost\+found|system volume information"
)
MAX_DEPTH = 100


@dataclass(frozen=True)
class Found:
    path: Path
    size: int
    mtime_ns: int
    named: bool  # Given explicitly, rather than found in a folder.


@dataclass(frozen=True)
class Listing:
    files: list[Found] = field(default_factory=list)
    problems: list[tuple[Path, str]] = field(default_factory=list)


def passed_over(name: str) -> bool:
    """Whether a file or folder of this name is a sync program's or a system's own."""
    name = name.lower()
    return name.startswith(_PREFIXES) or name.endswith(_SUFFIXES) or bool(_SYSTEM.fullmatch(name))


def scan(paths: Sequence[Path], *, skip: Sequence[Path] = ()) -> Listing:
    """The given files, and those under the given folders, each once."""
    listing = Listing()
    visited = set(filter(None, map(folder_identity, skip)))
    for path in paths:
        try:
            status = path.stat()
        except OSError as error:
            listing.problems.append((path, _cause(error)))
            continue
        if stat.S_ISREG(status.st_mode):
            listing.files.append(Found(path, status.st_size, status.st_mtime_ns, named=True))
        elif not stat.S_ISDIR(status.st_mode):
            listing.problems.append((path, "is neither a file nor a folder"))
        elif _is_repository(path):
            listing.problems.append((path, "is a ramble repository, which is never scanned"))
        else:
            _walk(path, visited, listing)
    if len(paths) > 1:
        by_path = {found.path: found for found in sorted(listing.files, key=lambda found: found.named)}
        listing.files[:] = by_path.values()
    return listing


def folder_identity(folder: Path) -> tuple[int, int] | None:
    """The same under every name and link of a folder; None when it is not there."""
    try:
        status = folder.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _walk(top: Path, visited: set[tuple[int, int]], listing: Listing) -> None:
    folders = [top]
    while folders:
        folder = folders.pop()
        identity = folder_identity(folder)
        if identity is None or identity in visited or _is_repository(folder):
            continue
        visited.add(identity)  # Links may lead in circles.
        if len(inside := folder.parts[len(top.parts) :]) > MAX_DEPTH:
            problem = top / inside[0], f"has folders nested over {MAX_DEPTH} deep, and those are not looked into"
            listing.problems.extend({problem} - set(listing.problems))
            continue
        try:
            with os.scandir(folder) as reader:
                entries = sorted((entry for entry in reader if not passed_over(entry.name)), key=lambda e: e.name)
        except OSError as error:
            listing.problems.append((folder, _cause(error)))
            continue
        for entry in entries:
            try:
                status = entry.stat()
            except FileNotFoundError:  # Renamed a moment ago, or a link to nothing.
                continue
            except OSError as error:
                listing.problems.append((folder / entry.name, _cause(error)))
                continue
            if stat.S_ISDIR(status.st_mode):
                folders.append(folder / entry.name)
            elif stat.S_ISREG(status.st_mode) and status.st_size:
                listing.files.append(Found(folder / entry.name, status.st_size, status.st_mtime_ns, named=False))


def _is_repository(folder: Path) -> bool:
    return os.access(folder / "ramble.toml", os.F_OK)


def _cause(error: OSError) -> str:
    return "does not exist" if isinstance(error, FileNotFoundError) else f"cannot be read: {error.strerror}"


def settle(files: Sequence[Found], wait_s: float = 2.0) -> tuple[list[Found], list[Found]]:
    """(ready, still being written), as they now are, after waiting up to `wait_s`. Files that went away are dropped."""
    deadline = time.monotonic() + wait_s
    current = dict(enumerate(files))
    changed_at: dict[int, float] = {}
    fresh = list(current)
    while True:
        now = time.time()
        for index in fresh:
            found = current.pop(index)
            with suppress(OSError):
                status = found.path.stat()
                current[index] = replace(found, size=status.st_size, mtime_ns=status.st_mtime_ns)
                if current[index] != found and index in changed_at:
                    changed_at[index] = now
                # A wrong clock may have put the mtime in the future, which must not keep the file waiting.
                stamp = status.st_mtime if status.st_mtime <= now else min(status.st_ctime, now)
                changed_at.setdefault(index, stamp)
        fresh = [index for index in fresh if index in current and now - changed_at[index] < QUIET_S]
        if not fresh or time.monotonic() >= deadline:
            break
        time.sleep(0.05)
    return [current[index] for index in sorted(current.keys() - fresh)], [current[index] for index in fresh]
