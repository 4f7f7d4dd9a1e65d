"""A recorder's own transcript, saved beside the recording. Whichever of the two comes first is filed."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import PurePath

from capture import Found
from capture.formats import TEXT_SUFFIXES
from ramble.memory import Ledger, Line, LineRoute, Memory
from ramble.memory.names import note_key

NOTE = "note"  # Who decides that a sentence was filed before.
_PIECE_BYTES = 8  # Long enough that other talk shares few, and short enough that a misheard word spoils few.
_SAME = 0.5
_NAMESAKES = 20


def _stems(note: str) -> list[str]:
    """What it may be named after. `Voice 003.txt`, `Voice 003.m4a.txt` and `Voice 003_text.txt` give "Voice 003"."""
    return [note[: gap.start()] for gap in re.finditer(r"[\W_]", note)]


class Neighbours:
    """The files of one scan."""

    def __init__(self, files: Sequence[Found]) -> None:
        self._files = files

    def beside(self, note: PurePath) -> list[Found]:
        """Those in a note's folder that it is named after, other than notes."""
        return [found for stem in _stems(note.name) for found in self._by_stem.get((note.parent, stem), ())]

    @cached_property
    def _by_stem(self) -> dict[tuple[PurePath, str], list[Found]]:
        found: dict[tuple[PurePath, str], list[Found]] = defaultdict(list)
        for one in self._files:
            if one.path.suffix.lower() not in TEXT_SUFFIXES:
                found[one.path.parent, one.path.stem].append(one)
        return found


def was_filed(memory: Memory, note: PurePath) -> bool:
    """If so, this is a later version of a note, whatever lies beside it."""
    return any(one.folder == note.parent.name for one in memory.index.versions(note_key(note.name)))


def recordings_for(memory: Memory, note: str) -> list[Ledger]:
    """The filed recordings that a note is named after, wherever their files now are, if they have words."""
    found = (one for stem in _stems(note) for one in memory.index.named_like(f"{stem}.", "audio", _NAMESAKES))
    ledgers = (memory.ledger(one.path) for one in found)
    return [ledger for ledger in ledgers if any(line.text for line in ledger.lines.values())]


def is_transcript(text: str, recording: Ledger) -> bool:
    """Words that are off the record or forgotten cannot be compared, and must not come in by this way."""
    lines = [line for line in recording.lines.values() if not line.doubtful]
    heard, written = _letters(line.heard or line.text for line in lines), _letters([text])
    if any(not line.text for line in lines):
        return _share(heard, written) >= _SAME
    return bool(heard and written) and _share(written, heard) >= _SAME


def without_repeats(memory: Memory, recording: Ledger, lines: Sequence[Line]) -> Sequence[Line]:
    """If its transcript was filed first, the sentences that it had are discarded. Their words stand there alone."""
    stem = PurePath(recording.source).stem
    for summary in memory.index.named_like(stem, "text", _NAMESAKES):
        if stem not in _stems(summary.source):
            continue
        written = _letters(line.text for line in memory.ledger(summary.path).utterances)
        if written and _share(written, _letters(line.text for line in lines)) >= _SAME:
            return [
                replace(line, route=LineRoute.DISCARD, by=NOTE, text="", heard=None)
                if line.route == LineRoute.WAITING and _share(_letters([line.text]), written) >= _SAME / 2
                else line
                for line in lines
            ]
    return lines


def _letters(texts: Iterable[str]) -> bytes:
    """Without spaces, marks and figures, on which two transcripts rarely agree."""
    return re.sub(r"[\W\d_]", "", "".join(texts).casefold()).encode()


def _share(some: bytes, of: bytes) -> float:
    """How much of the first is in the second."""
    pieces = _pieces(some)
    return len(pieces & _pieces(of)) / len(pieces) if pieces else float(some in of)


@lru_cache(maxsize=2)
def _pieces(letters: bytes) -> set[bytes]:
    return {letters[end - _PIECE_BYTES : end] for end in range(_PIECE_BYTES, len(letters) + 1)}
