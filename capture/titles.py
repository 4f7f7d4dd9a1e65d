"""The name that its owner gave a recording, as opposed to the one that its recorder did."""

import re
import unicodedata
from pathlib import PurePath

from capture.date_patterns import CONFLICT, readings
from capture.local_dates import english_month, months

# A recorder's name is mostly known by its number. These are for the ones of several words, and the first of a series.
_RECORDERS_WORD = re.compile(
    r"(voice|audio|sound|sprach)*(memo|note|notiz|message|clip|track|file|rec|record\w*|aufnahme)?s?"
    r"|my|new|untitled|whatsapp|ptt|neue|nouvel|nuev[ao]|nuov[ao]|nov[ao]|nowe|новая"
    r"|enregistrement|grabación|gravação|registrazione|opname|nagranie|запись|\w*(录音|録音|錄音|녹음)"
)
_WORD = re.compile(r"[^\s_-]+")
_AFTER_A_TIME = re.compile(r"^[\W_]*(?:[AaPp]\.? ?[Mm]|Z|UTC|[A-Z]{2,3}T|Uhr)(?![^\W_])")
_CODE = re.compile(r".*\d.*")
_UUID = re.compile(r"\w{8}(-\w{4}){3}-\w{12}")
_EDGES = " _-.,()[]@#"


def title_of(name: str) -> str:
    """Such as "Hill walk" for `2026-03-14 Hill walk.m4a`. Empty for `New Recording 12.m4a` and `ZOOM0001.WAV`."""
    stem = CONFLICT.sub("", unicodedata.normalize("NFC", PurePath(name).stem))
    stem = _UUID.sub("0", stem)
    if readings(stem, 2000) and (stamps := _stamps(stem)):
        start, end = max(stamps, key=lambda span: span[1] - span[0])
        return _owners(_AFTER_A_TIME.sub("", stem[end:]), counted=False) or _owners(stem[:start], counted=True)
    return _owners(stem, counted=bool(re.search(r"\d\W*$", stem)))


def _stamps(stem: str) -> list[tuple[int, int]]:
    """The stretches of numbers, with the months and little words between them."""
    spans: list[tuple[int, int]] = []
    for word in _WORD.finditer(stem):
        if _CODE.fullmatch(word[0]):
            between = _WORD.findall(stem[spans[-1][1] : word.start()].lower()) if spans else []
            joined = spans and all(len(one.strip(_EDGES)) <= 2 or one == "las" or months(one) for one in between)
            spans.append((spans.pop()[0] if joined else word.start(), word.end()))
    return spans


def _owners(text: str, counted: bool) -> str:
    """One word before a number is a recorder's in any language."""
    words = [word.strip(_EDGES).lower() for word in _WORD.findall(text) if not _CODE.fullmatch(word)]
    words = [word for word in words if any(map(str.isalpha, word)) and not english_month(word)]
    recorders = [word for word in words if _RECORDERS_WORD.fullmatch(word)]
    if len(words) - len(recorders) < 1 + counted or (counted and recorders[1:]):
        return ""
    return " ".join(text.replace("_", " ").strip(" -.,").split())
