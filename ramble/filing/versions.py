"""Comparing a note with its earlier versions: which sentences are filed already, which are corrected, which have gone.

Each version has a transcript of the sentences that it added. Ids stand in for their words, which may have been
forgotten or never kept: a sentence is known by the id that it would have had in that transcript.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from capture import Recording
from ramble.filing.lines import line_ids
from ramble.filing.supersede import WORDED
from ramble.memory import Ledger, Line, LineRoute, names
from ramble.memory.index import Summary
from ramble.memory.spelling import LONG, SAME_SAYING, corrects
from transcribe import Utterance

_STILL_EDITING = timedelta(hours=12)
_NEARBY = 25  # A sentence that has gone is compared with so many new ones on each side of its place.


@dataclass
class Comparison:
    known: dict[int, tuple[Ledger, str]] = field(default_factory=dict)  # By place in the note: the line that has it.
    corrected: set[int] = field(default_factory=set)  # The places where that line has other words.
    came_or_went: list[str] = field(default_factory=list)  # The lines that have left the note, or are back in it.


def places(version: Ledger, said: Sequence[Utterance]) -> dict[str, int]:
    """Where each id stands among these sentences. A corrected line is found in any spelling that it has had."""
    found = {line_id: place for place, line_id in enumerate(line_ids(version.id, said))}
    return found | {line_id: found[spelt] for line_id, spelt in _spellings(version) if spelt in found}


def _spellings(version: Ledger) -> list[tuple[str, str]]:
    pairs = (pair.partition(":") for one in version.revisions for pair in one.facts.get("spelt", "").split(","))
    return [(line_id, spelt) for line_id, _, spelt in pairs if spelt]


def compare(
    note: Recording, said: Sequence[Utterance], public: Collection[int], kin: Sequence[Ledger], others: Sequence[Ledger]
) -> Comparison:
    """`kin` are the note's versions, oldest first. `others` are recent notes of other names, which it may have had."""
    found, left_at = Comparison(), dict[str, datetime]()
    for version in kin:
        for line_id in (version.fact("came_or_went") or "").split():
            if not left_at.pop(line_id, None):
                left_at[line_id] = version.recorded_at
    placed = [(version, places(version, said)) for version in [*others, *kin]]
    there = {at[one] for version, at in placed[len(others) :] for one in version.lines if one in at}
    fresh = [place for place in public if place not in there]

    for number, (version, at) in reversed(list(enumerate(placed))):
        same_file = number >= len(others) and version.source in (note.source, names.neutral(note.source))
        had = {at[one]: one for one in version.lines if one in at and at[one] not in found.known}
        if same_file and sum(len(said[place].text) for place in had) <= LONG:
            since = note.recorded_at - SAME_SAYING
            had = {place: one for place, one in had.items() if left_at.get(one, since) >= since}
        current = {one.id for one in version.lines.values() if one.route != LineRoute.WITHDRAWN} - left_at.keys()

        worded = (line for line in version.lines.values() if line.text and line.route in WORDED)
        gone = [line for line in worded if line.id in current and line.id not in at]
        recent = note.recorded_at - version.recorded_at < _STILL_EDITING
        pairs = {}
        # Of two files, the newer corrects the older, and only if they have more in common than that sentence.
        if same_file or ((had or there) and note.recorded_at >= version.recorded_at):
            free = [place for place in fresh if place not in found.known and place not in had]
            pairs = _paired(gone, free, said, signs=bool(had or there) + recent if number >= len(others) else 0)
        if same_file and had:  # It may have gone back to an earlier spelling.
            ids, latest = line_ids(version.id, said), dict(_spellings(version))
            pairs |= {place: one for place, one in had.items() if ids[place] != latest.get(one, one)}
        had |= pairs

        if number < len(others):
            belongs = _was_renamed(note, version, said, had, pairs)
        else:
            belongs = 2 * len(had) >= len(current) or 2 * len(had) > max(len(said), 2)
        if not belongs:
            had = pairs = {}
        found.known |= {place: (version, one) for place, one in had.items()}
        found.corrected |= pairs.keys()
        if same_file:
            kept = set(had.values())
            found.came_or_went += sorted((current - kept) | (kept & left_at.keys()))
    return found


def _paired(gone: Sequence[Line], fresh: Sequence[int], said: Sequence[Utterance], signs: int) -> dict[int, str]:
    pairs: dict[int, str] = {}
    for number, line in enumerate(gone):
        about = number * len(fresh) // len(gone)
        nearby = sorted(range(max(about - _NEARBY, 0), min(about + _NEARBY, len(fresh))), key=lambda n: abs(n - about))
        for place in (fresh[n] for n in nearby):
            if place not in pairs and corrects(line.heard or line.text, said[place].heard or said[place].text, signs):
                pairs[place] = line.id
                break
    return pairs


def _was_renamed(
    note: Recording, other: Ledger, said: Sequence[Utterance], had: Mapping[int, str], corrected: Collection[int]
) -> bool:
    """Whether a note of another name lives on in this one: renamed, or copied by a sync tool, as iCloud's "NAME 2"."""
    standing = {line.id for line in other.utterances}
    if not standing or standing - {*had.values()}:
        return False
    if corrected and note.path and (note.path.parent / other.source).exists():
        return False
    named_after_it = names.gives_away(note.source, [said[place].text for place in corrected])
    lately = abs(note.recorded_at - other.recorded_at) <= SAME_SAYING
    return named_after_it or lately or sum(len(said[place].text) for place in had) > LONG


def is_copy(
    note: Recording, other: Recording | Summary, saved_at: Iterable[float], still_there: Callable[[], bool]
) -> bool:
    """Whether a note with the same words as another is a copy of it, or has been said afresh.

    `saved_at` has the mtimes that the other's file was seen with, which a move or a careful copy keeps.
    """
    same_name = names.note_key(other.source) == names.note_key(note.source)
    if note.time_from == "name" or (same_name and (other.folder == note.folder or not still_there())):
        return same_name
    times = [*saved_at, other.recorded_at.timestamp() if isinstance(other, Recording) else other.recorded]
    lately = any(abs(note.recorded_at.timestamp() - time) <= SAME_SAYING.total_seconds() for time in times)
    return lately or len(note.text or "") > LONG
