"""ramble's own copies of recordings, kept in the data directory where `git clean` cannot reach them."""

import contextlib
import hashlib
import shutil
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import platformdirs

from ramble.errors import RambleError
from ramble.memory.files import flush, replacing
from ramble.memory.ledger import Line, LineRoute

Span = tuple[float, float]
_SILENCED = ".silenced.ogg"


class StillChanging(Exception):
    """The file is no longer the one that was transcribed."""


def folder() -> Path:
    return platformdirs.user_data_path("ramble") / "audio"


def held_folder() -> Path:
    """Held words, and the copies of the recordings that have any. It is neither backed up nor expired."""
    return platformdirs.user_data_path("ramble") / "held"


def find(recording_id: str) -> Path | None:
    return max(_copies(recording_id), key=lambda path: path.stat().st_mtime_ns, default=None)


def untouched(recording_id: str) -> Path | None:
    """The copy, if it has the recording's own bytes."""
    copy = find(recording_id)
    return None if not copy or copy.name.endswith(_SILENCED) else copy


def move(recording_id: str, *, held: bool) -> None:
    if (copy := find(recording_id)) and copy.parent != (shelf := _shelf(recording_id, held)):
        _make(shelf)
        copy.replace(shelf / copy.name)
        flush(shelf)


def keep(recording_id: str, source: Path, digest: str, spans: Sequence[Span], *, held: bool = False) -> None:
    """Copies a recording. With spans to silence, its own bytes are never written."""
    suffix = _SILENCED if spans else source.suffix.lower()[:8]
    with _replacing(_shelf(recording_id, held), recording_id, suffix) as temporary:
        if spans:
            _write_silenced(source, temporary, spans)
        else:
            shutil.copyfile(source, temporary)
        with (source if spans else temporary).open("rb") as stream:
            if hashlib.file_digest(stream, "sha256").hexdigest() != digest:
                raise StillChanging


def silence(recording_id: str, spans: Sequence[Span]) -> None:
    if spans and (copy := find(recording_id)):
        with _replacing(copy.parent, recording_id, _SILENCED) as temporary:
            _write_silenced(copy, temporary, spans)


def delete(recording_id: str) -> None:
    while copy := find(recording_id):
        copy.unlink()


def older_than(days: float) -> set[str]:
    """The recordings whose copies were made that long ago."""
    return {path.name[:12] for path in folder().glob("*/*") if path.stat().st_mtime <= time.time() - days * 86_400}


def secret_spans(lines: Iterable[Line]) -> list[Span]:
    """The private and forgotten lines, widened into the pauses around them, since a word's edges are estimates."""
    ordered = sorted((line for line in lines if line.end_s), key=lambda line: line.start_s)
    spans = []
    for index, line in enumerate(ordered):
        if line.route in (LineRoute.PRIVATE, LineRoute.FORGOTTEN):
            before = (ordered[index - 1].end_s + line.start_s) / 2 if index else 0.0
            after = (line.end_s + ordered[index + 1].start_s) / 2 if ordered[index + 1 :] else float("inf")
            spans.append((min(before, line.start_s), max(after, line.end_s)))
    return spans


def _write_silenced(source: Path, target: Path, spans: Sequence[Span]) -> None:
    from transcribe import audio

    try:
        audio.silence(source, target, spans)
    except audio.AudioError as error:
        source.stat()  # A file that is gone is the caller's to deal with.
        raise RambleError(f"Cannot silence private words in {source}: {error}. Nothing was changed.") from error


def _shelf(recording_id: str, held: bool) -> Path:
    return held_folder() / "audio" if held else folder() / recording_id[:2]


def _make(shelf: Path) -> None:
    shelf.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    shelf.mkdir(mode=0o700, exist_ok=True)


def _copies(recording_id: str) -> set[Path]:
    return {path for held in (False, True) for path in _shelf(recording_id, held).glob(f"{recording_id}*")}


@contextlib.contextmanager
def _replacing(shelf: Path, recording_id: str, suffix: str) -> Iterator[Path]:
    """A temporary path, which then becomes the only copy."""
    target = shelf / f"{recording_id}{suffix}"
    _make(shelf)
    with replacing(target, shelf / f".{recording_id}.tmp") as temporary:
        yield temporary
    for other in _copies(recording_id) - {target}:
        other.unlink()
        flush(other.parent)
