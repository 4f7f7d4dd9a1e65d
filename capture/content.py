"""Fingerprints of files and of text, and whether one piece of content continues another."""

import hashlib
import io
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from capture.recording import CaptureError, Fingerprint

HEAD_BYTES = 1024
BLOCK_BYTES = 1 << 20
SHORT_HASH = 16  # Hexadecimal digits.
_CONTROL = re.compile("[\x01-\x08\x0e-\x1a\x1c-\x1f]")


def fingerprint(stream: BinaryIO, digest: str) -> Fingerprint:
    size = _size_without_zeros(stream)
    # Zeros are skipped, or every file from a recorder that pads its header or starts in silence would begin alike.
    head = _first_block(stream, size).replace(b"\0", b"")[:HEAD_BYTES]
    return Fingerprint(digest, hashlib.sha256(head).hexdigest()[:SHORT_HASH], size, _hash_of_first(stream, size))


def words_of(text: str) -> str:
    """The same however an editor ends its lines."""
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\0").strip()


def decoded(content: bytes) -> str:
    """UTF-16 without a byte order mark may be valid UTF-8, but then every other character is a control character."""
    with suppress(UnicodeDecodeError):
        words = words_of(content.decode("utf-8-sig"))
        if "\0" not in words and 4 * len(_CONTROL.findall(words)) <= len(words):
            return words
    raise CaptureError("is not UTF-8 text; save it as UTF-8")


def extends(longer: Path | str, shorter: Fingerprint) -> bool:
    """Whether this file, or this text, begins with that content. Content begins with itself."""
    try:
        with io.BytesIO(words_of(longer).encode()) if isinstance(longer, str) else longer.open("rb") as stream:
            return _hash_of_first(stream, shorter.size) == shorter.stem
    except OSError:
        return False


def _size_without_zeros(stream: BinaryIO) -> int:
    end = stream.seek(0, os.SEEK_END)
    while end:
        start = stream.seek(max(0, end - BLOCK_BYTES))
        block = stream.read(end - start)
        if block != bytes(len(block)):
            return start + len(block.rstrip(b"\0"))
        end = start
    return 0


def _hash_of_first(stream: BinaryIO, size: int) -> str:
    hashed = hashlib.sha256(_first_block(stream, size))
    while (left := size - stream.tell()) and (block := stream.read(min(left, BLOCK_BYTES))):
        hashed.update(block)
    return hashed.hexdigest()[:SHORT_HASH]


def _first_block(stream: BinaryIO, size: int) -> bytes:
    """Without a WAV's two length fields, which are still blank in a file that is synced while it is recorded."""
    stream.seek(0)
    block = stream.read(min(size, BLOCK_BYTES))
    if block[8:12] != b"WAVE" or len(block) < HEAD_BYTES:  # With no sound in it, only its length tells it apart.
        return block
    data = block.find(b"data")
    return block[8:] if data < 0 else block[8:data] + block[data + 8 :]
