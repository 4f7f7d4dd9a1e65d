"""Keeping a sentence that was forgotten, or held and then deleted, from returning in a later version of its note.

The words are gone, so a sentence is recognised by the id that it would have had in the earlier version.
"""

from collections.abc import Collection, Mapping, Sequence

from ramble.filing.versions import places
from ramble.memory import Ledger
from ramble.memory.ledger import BLANKED
from transcribe import Utterance


def find(
    notes: Mapping[tuple[str, str], list[Ledger]],
    own_names: Collection[tuple[str, str]],
    said: Sequence[Utterance],
    known: Mapping[int, tuple[Ledger, str]],
) -> tuple[set[int], set[int]]:
    """Places in `said`: of erased sentences that have returned, and of new ones that stand in their place.

    `known` has the line of each sentence that is filed already, perhaps in another spelling.
    """
    returned, altered = set[int](), set[int]()
    spellings = [_as_first_filed(said, known), said]
    for note, versions in notes.items():
        place = {key: at for version in versions for one in spellings for key, at in places(version, one).items()}
        filed = {line_id for version in versions for line_id in version.lines}
        kept = filed & place.keys()
        for version, line_id in [(one, line.id) for one in versions for line in one.lines.values() if line.erased]:
            others_kept = len(kept) - (line_id in kept)
            # A note of another name is this one renamed, if half of its other sentences are still here.
            renamed = others_kept > 0 and 2 * others_kept >= len(filed) - 1
            if note not in own_names and not renamed:
                continue
            if line_id in place:
                returned.add(place[line_id])
            else:
                order = (version.fact("order") or "").split() or list(version.lines)
                altered |= {*_where_it_stood(line_id, order, place, len(said))} - {place[one] for one in kept}
    return returned, altered - known.keys()


def _as_first_filed(said: Sequence[Utterance], known: Mapping[int, tuple[Ledger, str]]) -> list[Utterance]:
    versions = {version.path: version for version, _ in known.values()}.values()
    first = {line.id: line for one in versions for revision in reversed(one.revisions) for line in revision.lines}
    lines = {at: first[line_id] for at, (_, line_id) in known.items() if first[line_id].text not in ("", BLANKED)}
    return [Utterance(0, 0, lines[at].text, lines[at].heard) if at in lines else one for at, one in enumerate(said)]


def _where_it_stood(erased: str, order: list[str], place: dict[str, int], length: int) -> range:
    """Judged by the nearest sentences on each side that are still there."""
    if erased not in order:
        return range(0)
    at = order.index(erased)
    before = next((index for index in reversed(range(at)) if order[index] in place), -1)
    after = next((index for index in range(at, len(order)) if order[index] in place), len(order))
    has_before, has_after = before >= 0, after < len(order)
    gap = range(place[order[before]] + 1 if has_before else 0, place[order[after]] if has_after else length)
    missing = after - before - 1
    if len(gap) == missing:
        return gap[at - before - 1 : at - before]
    if has_before and has_after:
        return gap
    if has_before:
        return gap[:missing]
    return gap[-missing:] if has_after else range(0)
