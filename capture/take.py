"""A take: live sound in a WAV file that is readable at every moment, and locked while a process looks after it."""

import fcntl
import hashlib
import os
import secrets
import struct
import threading
from collections.abc import Iterator
from datetime import datetime
from io import FileIO
from pathlib import Path
from typing import Self

from capture.microphone import RATE
from capture.pauses import Cutter

HEADER_BYTES = 60
BYTES_PER_S = 2 * RATE
UNKNOWN_LENGTH = 0xFFFFFFFF  # Decoders then read to the end of the file.


class Take:
    """One thread records it, while another follows with `wait_for_cut` and `read`."""

    def __init__(self, path: Path, file: FileIO) -> None:
        self.path = path
        self.cutter: Cutter | None = None  # None in a take that an earlier process left behind.
        self.problems: list[str] = []  # Where sound was lost.
        self.ended = False
        self.cancelled = False
        self._file = file
        self._bytes = max(0, os.fstat(file.fileno()).st_size - HEADER_BYTES) // 2 * 2
        self._moved = threading.Condition()

    @classmethod
    def begin(cls, folder: Path, at: datetime) -> Self:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        # The name carries the time to wherever the take is filed.
        path = folder / f"talk-{at:%Y-%m-%dT%H-%M-%S%z}-{secrets.token_hex(2)}.wav"
        hidden = path.with_suffix(".new")  # Until it is locked, another process would think it left behind.
        file = hidden.open("xb+", buffering=0)
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            file.write(_header(path, UNKNOWN_LENGTH))
        finally:
            hidden.rename(path)
        take = cls(path, file)
        take.cutter = Cutter()
        return take

    @classmethod
    def left_behind(cls, folder: Path) -> Iterator[Self]:
        """The takes that no living process looks after, oldest first."""
        for path in sorted(folder.glob("talk-*.wav")):
            try:
                file = path.open("rb+", buffering=0)
            except FileNotFoundError:
                continue
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                path.stat()  # Its owner may have filed and deleted it just now.
            except OSError:
                file.close()
                continue
            take = cls(path, file)
            take.end()
            yield take

    @property
    def seconds(self) -> float:
        return self._bytes / BYTES_PER_S

    def append(self, samples: bytes) -> None:
        before = self._bytes
        while samples:  # On a full disk a write falls short first, and the next one raises.
            written = self._file.write(samples)
            self._bytes += written
            samples = samples[written:]
        if before // BYTES_PER_S != self._bytes // BYTES_PER_S:
            os.fsync(self._file.fileno())
        with self._moved:
            self._moved.notify_all()

    def end(self) -> None:
        """Writes the length in. Doing so again changes nothing, so the take keeps its hash through any crash."""
        try:
            os.pwrite(self._file.fileno(), _header(self.path, self._bytes // 2 * 2), 0)
            os.fsync(self._file.fileno())
        finally:
            with self._moved:
                self.ended = True
                self._moved.notify_all()

    def wait_for_cut(self, past_s: float) -> None:
        """Returns when there is a cut later than `past_s`, or the take has ended."""
        with self._moved:
            self._moved.wait_for(lambda: self.ended or (self.cutter and self.cutter.cut_s > past_s))

    def wait_for_end(self) -> None:
        with self._moved:
            self._moved.wait_for(lambda: self.ended)

    def read(self, start_s: float, end_s: float) -> bytes:
        start, end = (2 * round(seconds * RATE) for seconds in (start_s, end_s))
        return os.pread(self._file.fileno(), end - start, HEADER_BYTES + start)

    def delete(self) -> None:
        self.path.unlink(missing_ok=True)

    def close(self) -> None:
        """Unless it was deleted, the take is now left behind for the next start."""
        self._file.close()


def _header(path: Path, length: int) -> bytes:
    riff = struct.pack("<4sI4s", b"RIFF", min(length + HEADER_BYTES - 8, UNKNOWN_LENGTH), b"WAVE")
    pcm_mono_16_bit = struct.pack("<4sIHHIIHH", b"fmt ", 16, 1, 1, RATE, BYTES_PER_S, 2, 16)
    # Recordings are known by their content, and two takes are two even if their samples are the same.
    mark = struct.pack("<4sI8s", b"JUNK", 8, hashlib.sha256(path.name.encode()).hexdigest().encode())
    return riff + pcm_mono_16_bit + mark + struct.pack("<4sI", b"data", length)
