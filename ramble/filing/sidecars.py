"""A recorder's own transcript, saved beside the recording. Whichever of the two comes first is filed."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import timedelta
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from pathlib import PurePath

from capture import Found
from capture.formats import TEXT_SUFFIXES
from ramble.filing.supersede import WORDED
from ramble.filing.work import Prepared
from ramble.memory import Ledger, Line, LineRoute, Memory
from ramble.memory.names import gives_away, neutral, note_key

NOTE = "note"  # Who decides that a sentence was filed before.
_PIECE_BYTES = 8  # Long enough that other talk shares few, and short enough that a misheard word spoils few.
_SAME = 0.5
_NAMESAKES = 20
_SECRET = (LineRoute.FORGOTTEN, LineRoute.PRIVATE, LineRoute.HELD)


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


def without_repeats(memory: Memory, read: Prepared) -> Prepared:
    """If its transcript was filed first, the sentences that it had are discarded. Their words stand there alone.

    If words of that are forgotten or off the record, they may be any of the other sentences, so those are held.
    """
    recording, lines = read.work.ledger, read.lines
    stem = PurePath(recording.source).stem
    named = (one for one in memory.index.named_like(stem, "text", _NAMESAKES) if stem in _stems(one.source))
    for summary in dict.fromkeys([*named, *memory.index.versions(note_key(recording.source))[-_NAMESAKES:]]):
        note = memory.ledger(summary.path)
        has_secrets = any(line.route in _SECRET for line in note.lines.values())
        sentences = [line for line in note.lines.values() if line.route in WORDED]  # It may wait for a router too.
        if written := _letters(line.text for line in sentences):
            if _share(written, _letters(line.text for line in lines)) < _SAME:
                continue
        elif not has_secrets or abs(note.recorded_at - recording.recorded_at) > timedelta(days=1):
            continue
        echoes = _echoes(lines, sentences)
        # `forget` will not find the words here, so it could not tell that the name is made of them.
        if not recording.revisions and gives_away(recording.source, (line.text for line in lines)):
            untitled = {key: fact for key, fact in recording.facts.items() if key != "title"}
            recording = replace(recording, source=neutral(recording.source), facts=untitled)
        lines = [_beside(line, echoes.get(line.id), has_secrets) for line in lines]
        return replace(read, work=replace(read.work, ledger=recording), lines=lines)
    return read


def _beside(line: Line, echoes: tuple[str, ...] | None, has_secrets: bool) -> Line:
    if line.route == LineRoute.WAITING and echoes:
        return replace(line, route=LineRoute.DISCARD, by=NOTE, text="", heard=None, echoes=echoes)
    return replace(line, route=LineRoute.HELD, by=NOTE) if line.text and has_secrets else line


def _echoes(heard: Sequence[Line], written: Sequence[Line]) -> dict[str, tuple[str, ...]]:
    """By each line that is mostly in the written ones, those that have it. No written word is counted twice."""
    sides = [[(line.id, _letters([line.text])) for line in side] for side in (heard, written)]
    ours, theirs = ([line_id for line_id, letters in side for _ in letters] for side in sides)  # Whose each letter is.
    spoken, typed = (_in_pieces(b"".join(letters for _, letters in side)) for side in sides)
    pairs = {
        start + step: its_start + step
        for start, its_start, size in SequenceMatcher(None, spoken, typed).get_matching_blocks()[:-1]
        for step in range(size + _PIECE_BYTES - 1)
    }
    shared: dict[str, Counter[str]] = defaultdict(Counter)
    for place, its_place in pairs.items():
        shared[ours[place]][theirs[its_place]] += 1
    lengths = Counter(ours + theirs)
    return {
        line_id: tuple(one for one, size in some.items() if size >= min(lengths[line_id], lengths[one]) * _SAME / 2)
        for line_id, some in shared.items()
        if some.total() >= lengths[line_id] * _SAME
    }


def _letters(texts: Iterable[str]) -> bytes:
    """Without spaces, marks and figures, on which two transcripts rarely agree."""
    return re.sub(r"[\W\d_]", "", "".join(texts).casefold()).encode()


def _share(some: bytes, of: bytes) -> float:
    """How much of the first is in the second."""
    pieces = _pieces(some)
    return len(pieces & _pieces(of)) / len(pieces) if pieces else float(some in of)


@lru_cache(maxsize=2)
def _pieces(letters: bytes) -> set[bytes]:
    return set(_in_pieces(letters))


def _in_pieces(letters: bytes) -> list[bytes]:
    return [letters[end - _PIECE_BYTES : end] for end in range(_PIECE_BYTES, len(letters) + 1)]
