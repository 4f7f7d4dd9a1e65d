"""ramble's own copies of recordings, kept in the data directory where `git clean` cannot reach them."""

import contextlib
import hashlib
import shutil
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import platformdirs

from ramble.errors import RambleError
from ramble.memory.files import flush
from ramble.memory.ledger import FORGOTTEN, PRIVATE, Line

Span = tuple[float, float]
_SILENCED = ".silenced.ogg"


class StillChanging(Exception):
    """The file is no longer the one that was transcribed."""


def folder() -> Path:
    return platformdirs.user_data_path("ramble") / "audio"


def find(recording_id: str) -> Path | None:
    copies = sorted((folder() / recording_id[:2]).glob(f"{recording_id}*"), key=lambda path: path.stat().st_mtime_ns)
    return copies[-1] if copies else None


def keep(recording_id: str, source: Path, digest: str, spans: Sequence[Span]) -> None:
    """Copies a recording. With spans to silence, its own bytes are never written."""
    with _replacing(recording_id, _SILENCED if spans else source.suffix.lower()[:8]) as temporary:
        if spans:
            _write_silenced(source, temporary, spans)
        else:
            shutil.copyfile(source, temporary)
        with (source if spans else temporary).open("rb") as stream:
            if hashlib.file_digest(stream, "sha256").hexdigest() != digest:
                raise StillChanging


def silence(recording_id: str, spans: Sequence[Span]) -> None:
    if spans and (copy := find(recording_id)):
        with _replacing(recording_id, _SILENCED) as temporary:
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
        if line.route in (PRIVATE, FORGOTTEN):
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


@contextlib.contextmanager
def _replacing(recording_id: str, suffix: str) -> Iterator[Path]:
    """A temporary path, which then becomes the only copy."""
    target = folder() / recording_id[:2] / f"{recording_id}{suffix}"
    folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    target.parent.mkdir(exist_ok=True)
    temporary = target.with_name(f".{recording_id}.tmp")
    try:
        yield temporary
        flush(temporary)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
    for other in set(target.parent.glob(f"{recording_id}*")) - {target}:
        other.unlink()
    flush(target.parent)
