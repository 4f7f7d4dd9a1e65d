"""Keeping a sentence that was forgotten, or held and then deleted, from returning in a later version of its note.

The words are gone, so a sentence is recognised by the id that it would have had in the earlier version.
"""

from collections.abc import Sequence

from ramble.lines import line_ids
from ramble.memory import Memory
from ramble.memory.index import Summary
from transcribe import Utterance


def find(
    memory: Memory, versions: Sequence[Summary], said: Sequence[Utterance], *, same_name: bool
) -> tuple[set[int], set[int]]:
    """The places in `said` of what was erased from these versions of a note, and of what may be it in other words."""
    if not any(version.erased for version in versions):
        return set(), set()
    place = {line_id: index for version in versions for index, line_id in enumerate(line_ids(version.id, said))}
    filed = {line_id for version in versions for line_id in version.ids.split()}
    kept = filed & place.keys()
    returned, altered = set[int](), set[int]()
    for version in versions:
        for erased in version.erased.split():
            others_kept = len(kept) - (erased in kept)
            renamed = others_kept > 0 and 2 * others_kept >= len(filed) - 1
            if not (same_name or renamed):
                continue
            if erased in place:
                returned.add(place[erased])
            else:
                order = memory.ledger(version.path).fact("order") or version.ids
                altered.update(_where_it_stood(erased, order.split(), place, len(said)))
    return returned, altered - {place[line_id] for line_id in kept}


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
