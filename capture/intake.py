"""Turns a file, or typed words, into a Recording."""

import hashlib
import io
import os
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from capture.content import decoded, fingerprint, words_of
from capture.dating import recorded_at
from capture.formats import TEXT_SUFFIXES, Sound, sound_of
from capture.inbox import Found
from capture.recording import CaptureError, Recording

MAX_AUDIO_BYTES = 64 * 10**9  # A day of 24-bit stereo at 48 kHz is 25 GB.
MAX_AUDIO_HOURS = 72  # The decoder has the same limit, for files that do not state their length.
MAX_TEXT_BYTES = 2 * 10**6  # A day of talking without a break is 1.3 MB.


def identify(found: Found) -> Recording | None:
    """None for what is not a recording, or is still empty. A file that was asked for by name never gives None."""
    try:
        if not found.size:
            return _empty(found)
        if sound := sound_of(found.path):
            return _recorded(found, sound)
        if found.path.suffix.lower() in TEXT_SUFFIXES:
            return _dictated(found)
        return _recorded(found, Sound()) if found.named else None
    except OSError as error:
        raise CaptureError(f"cannot be read: {error.strerror}") from error


def typed(text: str, at: datetime | None = None) -> Recording:
    """Typed words are known by their time as well, so that the same words on another day are filed again."""
    words = words_of(text)
    try:
        content = words.encode()
    except UnicodeEncodeError as error:
        raise CaptureError("is not UTF-8 text") from error
    _check_size(len(content), MAX_TEXT_BYTES, "text")
    moment = (at or datetime.now()).replace(microsecond=0)
    moment = moment if moment.tzinfo else moment.astimezone()
    digest = hashlib.sha256(b"%d\n%s" % (moment.timestamp(), content)).hexdigest()
    return Recording("typed", fingerprint(io.BytesIO(content), digest), moment, "given" if at else "clock", text=words)


def _recorded(found: Found, sound: Sound) -> Recording:
    _check_size(found.size, MAX_AUDIO_BYTES, "audio")
    if sound.stated and sound.length_s > MAX_AUDIO_HOURS * 3600:
        raise CaptureError(f"is longer than the limit of {MAX_AUDIO_HOURS} hours; split it into shorter files")
    with found.path.open("rb") as stream:
        known_by = fingerprint(stream, hashlib.file_digest(stream, "sha256").hexdigest())
    if not known_by.size:
        raise CaptureError("holds nothing but zeros, as a copy does that never got going")
    when = recorded_at(found.path, found.mtime_ns / 1e9, datetime.now().astimezone(), sound.tags, sound.length_s)
    return Recording(_name(found.path), known_by, *when, found.path, sound_start=sound.start, length_s=sound.length_s)


def _dictated(found: Found) -> Recording | None:
    _check_size(found.size, MAX_TEXT_BYTES, "text")
    if not (words := decoded(found.path.read_bytes())):
        return _empty(found)
    moment, time_from = recorded_at(found.path, found.mtime_ns / 1e9, datetime.now().astimezone())
    source, folder = _name(found.path), _name(found.path.parent)
    return replace(typed(words, moment), source=source, folder=folder, time_from=time_from, path=found.path)


def _empty(found: Found) -> Recording | None:
    if found.named:
        raise CaptureError("is empty")
    return None


def _name(path: Path) -> str:
    """A name that is not UTF-8 could not be written into a transcript."""
    return os.fsencode(path.name).decode(errors="replace")


def _check_size(size: int, limit: int, kind: str) -> None:
    if size > limit:
        unit, name = (10**9, "GB") if limit >= 10**9 else (10**6, "MB")
        raise CaptureError(f"is over the limit of {limit // unit} {name} for {kind}; split it into shorter files")
