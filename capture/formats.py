"""What a file holds, by FFmpeg's reading of its content: whether it has sound, its tags, and a hash of the sound."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Literal

from capture.content import SHORT_HASH
from capture.recording import CaptureError

if TYPE_CHECKING:
    from av.container import InputContainer

SNIFF_BYTES = 32
TEXT_SUFFIXES = {".txt", ".md"}
AUDIO_SUFFIXES = set(
    ".3ga .3gp .3gpp .aac .ac3 .aif .aifc .aiff .amr .ape .au .awb .bwf .caf .dss .flac .m4a .m4b .m4r .mka .mp2 "  # noqa: SIM905
    ".mp3 .mpga .oga .ogg .opus .qta .rf64 .spx .w64 .wav .wave .weba .webm .wma .wv".split()
)
_OWN_SUFFIX = re.compile(r"\.(dct|ds2|dvf|msv|silk|sri|vm1|vox|vy[1-4]|zvr)")
_OWN_FORMAT = re.compile(rb"\x02?\#!SILK|[\2-\7](ds2|enc)|MS_VOICE")
# How recordings begin that do not open while they are cut short. Some pictures begin so too.
_UNFINISHED = re.compile(
    rb"\0...(ftyp(?!hei|hev|m[is]f1|avi[fs]|crx )|moov|mdat|wide|free)|\x1aE\xdf\xa3|OggS\0|RIFF....(WAVE|AVI )",
    re.DOTALL,
)
_NOT_TEXT = re.compile(rb"[\0-\x08\xff]")
# These have no header. FFmpeg guesses at their length, and finds a few of their frames in all sorts of data.
_BARE_FRAMES = {"aac", "ac3", "amr", "amrnb", "amrwb", "eac3", "mp3"}
_FIRST_FRAME = re.compile(rb"ID3|\xff[\xe0-\xfd]|\x0bw|\#!AMR")
_MOST_TAG_BYTES = 10**7
_START_BYTES, _START_PACKETS = 16_000, 5000


@dataclass(frozen=True)
class Sound:
    tags: dict[str, str] = field(default_factory=dict)  # With lower-case keys.
    length_s: float = 0.0
    stated: bool = False  # The length is the header's, and no guess.
    start: str = ""  # A hash of how the sound begins, which no change of tags or container touches.


def sound_of(path: Path) -> Sound | None:
    """None for what is no recording. One that may be damaged gives an empty Sound, so that it is reported."""
    with path.open("rb") as file:
        head, suffix = file.read(SNIFF_BYTES), path.suffix.lower()
    if suffix in TEXT_SUFFIXES and not _NOT_TEXT.search(head):
        return None
    probed = None if _OWN_FORMAT.match(head) else _probe(path)
    if probed and (probed.stated or suffix in AUDIO_SUFFIXES or _FIRST_FRAME.match(head)):
        return probed
    if _OWN_SUFFIX.fullmatch(suffix) or _OWN_FORMAT.match(head):
        raise CaptureError(
            "is in a recorder's or messenger's own format; convert it to WAV or MP3 with its maker's program "
            "(DSS Player for .DS2, Sound Organizer for .MSV and .DVF), or with silk-v3-decoder for SILK"
        )
    return Sound() if suffix in AUDIO_SUFFIXES or (probed is None and _UNFINISHED.match(head)) else None


def sound_hash(path: Path) -> str:
    """Of all the sound as it is encoded; empty if it cannot be read. This takes about half a second for an hour."""
    import av

    hashed = hashlib.sha256()
    with suppress(av.FFmpegError, OSError), _opened(path) as container:
        for packet in container.demux(container.streams.audio):
            hashed.update(packet)
        return hashed.hexdigest()[: 2 * SHORT_HASH]
    return ""


def _probe(path: Path) -> Sound | Literal[False] | None:
    """False if it opens and has no sound; None if it does not open."""
    import av

    with suppress(av.FFmpegError), _opened(path) as container:
        if not (tracks := container.streams.audio):
            return False
        tags = [*(tag for track in tracks for tag in track.metadata.items()), *container.metadata.items()]
        length_s, stated = (container.duration or 0) / av.time_base, container.format.name not in _BARE_FRAMES
        if tracks[0].bit_rate and _outgrew_its_header(path):
            length_s = 8 * path.stat().st_size / tracks[0].bit_rate
        start = b""
        with suppress(av.FFmpegError):
            for packet in islice(container.demux(tracks), _START_PACKETS):
                start += bytes(packet).replace(b"\0", b"")
                if len(start) >= _START_BYTES:
                    break
        hashed = hashlib.sha256(start[:_START_BYTES]).hexdigest()[:SHORT_HASH] if start else ""
        return Sound({key.lower(): value for key, value in tags}, length_s, stated, hashed)
    return None


@contextmanager
def _opened(path: Path) -> Iterator["InputContainer"]:
    """Without its name, which FFmpeg would go by; and with no way to follow the addresses in a playlist."""
    import av

    options = {"protocol_whitelist": "none"}
    with path.open("rb") as named, open(named.fileno(), "rb", closefd=False) as file:
        source: Any = file
        if _outgrew_its_header(path):  # If FFmpeg could seek, it would search all the rest for tags.
            source, options["ignore_length"] = SimpleNamespace(read=file.read), "1"
        with av.open(source, "r", container_options=options, metadata_errors="replace") as container:
            yield container


def _outgrew_its_header(path: Path) -> bool:
    """Whether it is a WAV whose stated length is stale, or has overflowed."""
    with path.open("rb") as file:
        head = file.read(12)
    return head[8:] == b"WAVE" and path.stat().st_size > int.from_bytes(head[4:8], "little") + _MOST_TAG_BYTES
