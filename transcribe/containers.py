"""What FFmpeg does not say about a file: that a header is stale, that the end is missing, or that bytes are tags."""

import mmap
import re
import struct
from pathlib import Path

_UNKNOWN_SIZES = (0x7FFFFFFF, 0xFFFFFFFF)  # Written by recorders that cannot seek back.
_LONGEST_OGG_PAGE = 27 + 255 + 255 * 255
_TAG = re.compile(rb"ID3[\2-\4]\0[\0\x10\x40\x80]([\0-\7][\0-\x7f]{3})|APETAGEX")


def wav_has_more(path: Path) -> bool:
    """Whether sound follows the end that the header gives, as when a recorder died before updating it."""
    if (end := _wav_end(path)) is None:
        return False
    with path.open("rb") as file:
        file.seek(end + end % 2)
        after = file.read(8)
    if len(after) < 8 or after.startswith((b"ID3", b"TAG")):
        return False
    if after.startswith(b"RIFF"):  # Files joined end to end.
        return True
    fits = end + 8 + int.from_bytes(after[4:], "little") <= path.stat().st_size
    return not (fits and re.fullmatch(rb"[\w ]{4}", after[:4]))


def ends_early(path: Path) -> bool:
    """Whether a WAV file ends inside its sound, or an Ogg file inside a page."""
    size = path.stat().st_size
    if (end := _wav_end(path)) is not None:
        return end > size
    with path.open("rb") as file:
        if file.read(4) != b"OggS":
            return False
        file.seek(max(0, size - _LONGEST_OGG_PAGE))
        tail = file.read()
    # The end-of-stream flag proves nothing: WhatsApp leaves it off whole files.
    page = tail[tail.rfind(b"OggS\0") :]
    if len(page) < 27:
        return True
    length = 27 + page[26] + sum(page[27 : 27 + page[26]])
    return len(page) < length or page[length:].startswith(b"\0")  # Zeros are room that a stalled copy reserved.


def tag_places(path: Path) -> list[range]:
    """Where an MP3 has tags. Files joined end to end have some in the middle, perhaps with a picture."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return [range(tag.start(), tag.end() + _tag_size(tag[1] or b"")) for tag in _TAG.finditer(content)]


def mp3_has_more(path: Path) -> bool:
    """Whether it is longer than its first frame says, as joined files are. FFmpeg then guesses at its length."""
    with path.open("rb") as file:
        tag = _TAG.match(file.read(16))
        start = file.seek(tag.end() + _tag_size(tag[1] or b"") if tag else 0)
        stated = re.search(rb"(?:Xing|Info)\0\0\0[\3\7\x0b\x0f]....(....)", file.read(64), re.DOTALL)
    return bool(stated and path.stat().st_size - start > 1.05 * int.from_bytes(stated[1]))


def _tag_size(digits: bytes) -> int:
    return sum(digit << 7 * place for place, digit in enumerate(reversed(digits)))


def _wav_end(path: Path) -> int | None:
    """Where the header says that the sound ends."""
    with path.open("rb") as file:
        if not re.fullmatch(rb"RIFF....WAVE", file.read(12), re.DOTALL):
            return None
        while len(header := file.read(8)) == 8 and any(header):
            name, size = struct.unpack("<4sI", header)
            if name == b"data":
                return None if size in _UNKNOWN_SIZES else file.tell() + int(size)
            file.seek(size + size % 2, 1)
    return None
