"""Reading and replacing the repository's files, so that a crash leaves the old content or the new."""

import contextlib
import errno
import fcntl
import json
import os
import re
import shutil
import uuid
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

from ramble.errors import RambleError
from ramble.memory.limits import limit_for, read_up_to
from ramble.memory.place import Place

_BOM = "\ufeff"


def split_bom(text: str) -> tuple[str, str]:
    """The byte order mark that some editors put first, or "", and the text after it."""
    body = text.removeprefix(_BOM)
    return _BOM if body != text else "", body


def plain_lines(text: str) -> list[str]:
    """Without a BOM or line endings, which editors and git both change unasked."""
    return [line.rstrip("\r\n") for line in lines_of(split_bom(text)[1])]


def lines_of(text: str) -> list[str]:
    """Lines with their endings. Unlike `splitlines`, this ends a line only where an editor would."""
    return re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)


def newline_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def appended(text: str, addition: str) -> str:
    """`text` untouched, then `addition` on a new line with the same line endings."""
    unfinished = split_bom(text)[1] and not text.endswith(("\n", "\r"))
    return text + ("\n" + addition if unfinished else addition).replace("\n", newline_of(text))


def flush(path: Path) -> None:
    """Puts a file, or the names in a folder, on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def replacing(target: Path, temporary: Path) -> Iterator[Path]:
    """Gives `temporary` to write to, and then puts it in `target`'s place. Only its owner can read it."""
    try:
        temporary.touch(mode=0o600)
        yield temporary
        flush(temporary)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
    flush(target.parent)


def _move(source: Path, target: Path) -> None:
    """In one step, even to another file system."""
    try:
        source.replace(target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        with replacing(target, target.with_name(f".{target.name}.ramble")) as beside:
            shutil.copy(source, beside)


@contextlib.contextmanager
def locked_folder(folder: Path, kind: int = fcntl.LOCK_EX) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, kind)
        yield
    finally:
        os.close(descriptor)


class Files:
    """One repository's files, by their paths within it."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.place = Place(root)
        self.is_locked = False
        # What `git status` said since the lock was taken, with what has been written since. Asking is slow.
        self.changes: dict[str, str] | None = None

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """One writer for each clone. The lock is on the folder itself, so deleting `.ramble` cannot break it."""
        if self.is_locked:
            yield
            return
        if self.root.is_file():
            raise RambleError(f"{self.root} cannot be a repository, because it is not a folder.")
        try:
            self.place.require()
            self.root.mkdir(parents=True, exist_ok=True)
            with self._lock(fcntl.LOCK_EX):
                yield
        except OSError as error:
            raise RambleError(
                f"Cannot write {error.filename or self.root}: {error.strerror}. "
                "Nothing already filed is lost, and recordings stay where they are. Put that right, then try again."
            ) from error

    @contextlib.contextmanager
    def unless_busy(self, *, writing: bool = False) -> Iterator[bool]:
        """For a command that must not wait: takes the lock if it is free, and tells whether it was."""
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(BlockingIOError):
                if not self.is_locked:
                    stack.enter_context(self._lock(fcntl.LOCK_NB | (fcntl.LOCK_EX if writing else fcntl.LOCK_SH)))
            yield self.is_locked

    @contextlib.contextmanager
    def _lock(self, kind: int) -> Iterator[None]:
        with locked_folder(self.root, kind):
            self.is_locked, self.changes = True, None
            try:
                yield
            finally:
                self.is_locked = False

    def read(self, name: str) -> str:
        """Every character, a BOM and carriage returns too. A missing file is empty."""
        try:
            return read_up_to(limit_for(name), self.root / name).decode()
        except FileNotFoundError:
            return ""
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise RambleError(f"{self.root / name}:{line} is not UTF-8. Save it as UTF-8, then try again.") from error

    def read_anyhow(self, name: str) -> str:
        """The same in any encoding: `overwrite` gives the same bytes back."""
        path = self.root / name
        return read_up_to(limit_for(name), path).decode(errors="surrogateescape") if path.is_file() else ""

    def edit(self, name: str, change: Callable[[str], str]) -> None:
        """Replaces a file with `change(its text)`, starting over if an editor saves it meanwhile."""
        while (new := change(old := self.read(name))) != old:
            if self.overwrite(name, new, only_if=old):
                return

    def write(self, name: str, text: str) -> None:
        self.edit(name, lambda _: text)

    def overwrite(self, name: str, text: str, only_if: str | None = None) -> bool:
        """False if it is left, because it does not hold `only_if`."""
        target, temporary = (self.root / name).resolve(), self._temporary(name)
        try:
            temporary.write_bytes(text.encode(errors="surrogateescape"))
            flush(temporary)
            with contextlib.suppress(FileNotFoundError):
                shutil.copymode(target, temporary)
            target.parent.mkdir(parents=True, exist_ok=True)
            if only_if is not None and self.read_anyhow(name) != only_if:
                return False
            _move(temporary, target)
            if self.changes is not None:
                self.changes[name] = self.changes.get(name, " M").replace("D", "M")
            flush(target.parent)
            return True
        finally:
            temporary.unlink(missing_ok=True)

    def obstacle(self) -> str | None:
        """Why a filing could not be finished, if a link is the reason."""
        for name in ("journal", "transcripts"):
            if (self.root / name).is_symlink():
                return f"{name} is a link, and git cannot keep what lies behind it. Put the folder itself there"
        state = self.root / "state.md"
        if state.is_symlink() and not (state.exists() and os.access(state.resolve().parent, os.W_OK)):
            return f"state.md is a link to {state.readlink()}, which is missing or read-only. Mend or remove the link"
        return None

    def remove(self, name: str) -> None:
        (self.root / name).unlink(missing_ok=True)
        self.changes = None

    def _temporary(self, name: str) -> Path:
        return self.own("tmp") / uuid.uuid4().hex

    def own(self, subfolder: str = "") -> Path:
        """The folder `.ramble`, or one in it. It ignores itself, whatever the owner's .gitignore says."""
        self.place.require()
        folder = self.root / ".ramble" / subfolder
        folder.mkdir(parents=True, exist_ok=True)
        if not self.read(".ramble/.gitignore"):
            (self.root / ".ramble/.gitignore").write_text("*\n")
        return folder

    def recall(self, name: str) -> dict[str, Any]:
        """A cache or run record. These can always be made again, so a damaged one counts as none."""
        try:
            record = json.loads((self.root / ".ramble" / f"{name}.json").read_bytes())
        except (OSError, ValueError):
            return {}
        return record if isinstance(record, dict) else {}

    def remember(self, name: str, record: dict[str, Any]) -> None:
        """Stores a cache or run record if it can: reading must still work on a full or read-only disk."""
        if not (self.root / "ramble.toml").exists():
            return
        with contextlib.suppress(OSError):
            temporary = self._temporary(name).with_suffix(".record")
            temporary.write_text(json.dumps(record))
            temporary.replace(self.own() / f"{name}.json")

    def drop_records(self, naming: Collection[str]) -> None:
        """Deletes the caches and run records that hold any of these names, and whatever a killed write left behind."""
        for path in self.root.glob(".ramble/*.json"):
            if any(json.dumps(name)[1:-1].encode() in path.read_bytes() for name in naming):
                path.unlink(missing_ok=True)
        shutil.rmtree(self.root / ".ramble/tmp", ignore_errors=True)
