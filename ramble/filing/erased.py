"""Keeping a sentence that was forgotten, or held and then deleted, from returning in a later version of its note.

The words are gone, so a sentence is recognised by the id that it would have had in the earlier version.
"""

from collections.abc import Mapping, Sequence

from ramble.filing.lines import line_ids
from ramble.memory import Memory
from ramble.memory.index import Summary
from transcribe import Utterance


def find(
    memory: Memory, notes: Mapping[tuple[str, str], list[Summary]], this: tuple[str, str], said: Sequence[Utterance]
) -> tuple[set[int], set[int]]:
    """Places in `said`: of erased sentences that have returned, and of new ones that stand in their place."""
    returned, altered = set[int](), set[int]()
    for note, versions in notes.items():
        if not (erased := [(version, line_id) for version in versions for line_id in version.erased.split()]):
            continue
        place = {line_id: index for version in versions for index, line_id in enumerate(line_ids(version.id, said))}
        filed = {line_id for version in versions for line_id in version.ids.split()}
        kept = filed & place.keys()
        for version, line_id in erased:
            others_kept = len(kept) - (line_id in kept)
            # A note of another name is this one renamed, if half of its other sentences are still here.
            renamed = others_kept > 0 and 2 * others_kept >= len(filed) - 1
            if note != this and not renamed:
                continue
            if line_id in place:
                returned.add(place[line_id])
            else:
                order = (memory.ledger(version.path).fact("order") or version.ids).split()
                altered |= {*_where_it_stood(line_id, order, place, len(said))} - {place[one] for one in kept}
    return returned, altered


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
