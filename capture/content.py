"""Fingerprints of files and of text, and whether one piece of content continues another."""

import hashlib
import io
import os
from pathlib import Path
from typing import BinaryIO

from capture.recording import Fingerprint

HEAD_BYTES = 1024
BLOCK_BYTES = 1 << 20
SHORT_HASH = 16  # Hexadecimal digits.


def fingerprint(stream: BinaryIO, digest: str) -> Fingerprint:
    size = _size_without_zeros(stream)
    return Fingerprint(digest, _hash_of_first(stream, min(size, HEAD_BYTES)), size, _hash_of_first(stream, size))


def words_of(text: str) -> str:
    """The same however an editor ends its lines."""
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\0").strip()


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
    stream.seek(0)
    head = stream.read(min(size, HEAD_BYTES))
    hashed, left = hashlib.sha256(_without_lengths(head)), size - len(head)
    while left and (block := stream.read(min(left, BLOCK_BYTES))):
        hashed.update(block)
        left -= len(block)
    return hashed.hexdigest()[:SHORT_HASH]


def _without_lengths(head: bytes) -> bytes:
    """A WAV that was synced while still being recorded differs from the finished one in its two length fields."""
    data = head.find(b"data")
    if len(head) < HEAD_BYTES or head[8:12] != b"WAVE":  # With no sound in it, the length is all that tells it apart.
        return head
    return head[8:] if data < 0 else head[8:data] + head[data + 8 :]
