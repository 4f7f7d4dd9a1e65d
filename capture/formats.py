"""What kind of file this is, by its first bytes and its suffix, and what its container's tags say."""

import re
from pathlib import Path
from typing import Literal

SNIFF_BYTES = 32
TEXT_SUFFIXES = {".txt", ".md"}
AUDIO_SUFFIXES = set(
    ".3ga .3gp .3gpp .aac .ac3 .aif .aifc .aiff .amr .ape .au .awb .bwf .caf .dss .flac .m4a .m4b .m4r .mka .mp2 "  # noqa: SIM905
    ".mp3 .mpga .oga .ogg .opus .qta .rf64 .spx .w64 .wav .wave .weba .webm .wma .wv".split()
)
_AUDIO = re.compile(
    rb"(RIFF|RIFX|RF64|BW64)....WAVE|riff\x2e\x91|FORM....AIF|OggS\0|fLaC[\0\x80]|ID3[\2\3\4]|\#!AMR|caff\0|wvpk"
    rb"|\.snd\0|....ftypM4[AB]",
    re.DOTALL,
)
_PICTURE = re.compile(rb"....ftyp(hei[cxms]|hev[cxms]|m[is]f1|avi[fs]|crx )", re.DOTALL)
_MOVIE = re.compile(rb"\0...(ftyp|moov|mdat|wide|free)|\x1aE\xdf\xa3|0&\xb2u|RIFF....AVI ", re.DOTALL)
_BARE_FRAMES = re.compile(rb"\xff[\xe2\xe3\xf0-\xf5\xf8-\xfd]|\x0bw")  # MP3, AAC and AC-3 may have no header.


def kind_of(path: Path, head: bytes) -> Literal["audio", "text"] | None:
    suffix = path.suffix.lower()
    if _AUDIO.match(head) or suffix in AUDIO_SUFFIXES:
        return "audio"
    if _may_hold_audio(head):
        probed = _probe(path)
        # A container that does not open may be a recording cut short, which must be reported.
        has_sound = probed[0] if probed else _MOVIE.match(head)
        if has_sound:
            return "audio"
    return "text" if suffix in TEXT_SUFFIXES else None


def tags_of(path: Path, head: bytes) -> dict[str, str]:
    """With lower-case keys. Only known containers are opened: FFmpeg would follow the addresses in a playlist."""
    probed = _probe(path) if _may_hold_audio(head) else None
    return probed[1] if probed else {}


def _may_hold_audio(head: bytes) -> bool:
    return any(magic.match(head) for magic in (_AUDIO, _MOVIE, _BARE_FRAMES)) and not _PICTURE.match(head)


def _probe(path: Path) -> tuple[bool, dict[str, str]] | None:
    """Whether it has sound, and its tags; None when it does not open."""
    import av

    try:
        with av.open(str(path.absolute()), metadata_errors="replace") as container:
            tags = [tag for stream in container.streams.audio for tag in stream.metadata.items()]
            tags += container.metadata.items()
            return bool(container.streams.audio), {key.lower(): value for key, value in tags}
    except av.FFmpegError:
        return None
