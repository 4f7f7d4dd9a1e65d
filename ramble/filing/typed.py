"""Typed text. It is known by its words and its time, so a second try at a failed `add` needs the first one's time."""

import os
import time
from collections.abc import Callable
from datetime import datetime, timedelta

from capture import CaptureError, Recording, typed
from ramble.errors import RambleError, UsageError
from ramble.filing.work import Filed
from ramble.memory import Memory
from ramble.text import one_line

SECOND_TRY = timedelta(hours=12)  # After that, the same words are filed anew, whatever became of the first try.
LONGEST_NAME = 40


def author(name: str | None) -> str:
    """The name given with `--by`, or "" for the owner. `brief` shows it outside the quoted words, so it is short."""
    words = one_line(name or "")
    if name is not None and (len(words) > LONGEST_NAME or {"<", ">"} & {*words} or not any(map(str.isalnum, words))):
        raise UsageError(f"--by takes a name of up to {LONGEST_NAME} characters, without < or >. Nothing was filed.")
    return words


def recording(text: str, at: datetime | None, warn: Callable[[str], None]) -> Recording:
    if not one_line(text):
        raise UsageError("There are no words to file.")
    if at and at.timestamp() > time.time() + 60:
        warn(f"{at:%Y-%m-%d %H:%M} is in the future, so nothing said before then can close its items.")
    try:
        return typed(text, at)
    except CaptureError as error:
        raise RambleError(f"Nothing was filed: the text {error}.") from error


def file_once(memory: Memory, words: Recording, file: Callable[[Recording], Filed]) -> Filed:
    """Remembers the time of this try, as an empty file's mtime, until the words are filed and committed."""
    with memory.locked():
        memory.recover()
        attempt = memory.files.own("adding") / words.fingerprint.stem
        if attempt.exists():
            first = typed(words.text or "", datetime.fromtimestamp(attempt.stat().st_mtime))
            if words.recorded_at - first.recorded_at < SECOND_TRY and memory.index.find(first.fingerprint.digest):
                words = first
        attempt.touch()
        os.utime(attempt, (words.recorded_at.timestamp(),) * 2)
    filed = file(words)
    if not (filed.problems or memory.commit_failure):
        attempt.unlink(missing_ok=True)
    return filed
