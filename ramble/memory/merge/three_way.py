"""Three-way merging of lines, of blocks with ids, and of settings. Where the two sides disagree, both are kept."""

import heapq
import tomllib
from collections.abc import Callable, Collection, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from typing import TypeVar

from ramble.memory.files import lines_of, newline_of, plain_lines, split_bom

T = TypeVar("T")
Clash = tuple[list[str], list[str]]  # What only we, and what only they, have in one place.
Order = Callable[[str], float]
Blocks = dict[str, str]  # The parts of a file in order, by id.


def pick(base: T, ours: T, theirs: T) -> T:
    """The one that changed, or ours if both did."""
    return theirs if ours == base else ours


def plain(raw: str) -> str:
    """No BOM, and every line ended by a line feed, so that saving in another editor changes nothing."""
    return "".join(line + "\n" for line in plain_lines(raw))


def styled(text: str, base: str, ours: str, theirs: str) -> str:
    """Plain text, with the BOM and line endings that the three raw versions come to."""
    bom, newline = pick(*((split_bom(raw)[0], newline_of(raw)) for raw in (base, ours, theirs)))
    return bom + text.replace("\n", newline)


def merge_lines(
    base: Sequence[str],
    ours: Sequence[str],
    theirs: Sequence[str],
    *,
    keep: Collection[str] = (),
    order: Order = lambda _: 0,
) -> tuple[list[str], list[Clash]]:
    """A line in `keep` outlives one side's deleting it. What both add in one place is interleaved by `order`."""
    sides = _edits(base, ours), _edits(base, theirs)
    rooted = set(keep).difference(*(lines for edits in sides for lines in edits.values()))
    merged: list[str] = []
    clashes: list[Clash] = []

    def stays(slot: int) -> list[str]:
        return [base[slot // 2]] if slot % 2 and base[slot // 2] in rooted else []

    touched = sides[0].keys() | sides[1].keys()
    for run in _runs(sorted({*touched, *range(1, 2 * len(base), 2)}), *sides):
        if run[0] not in touched:
            merged += [base[slot // 2] for slot in run]
        elif any(slot in sides[0] and slot in sides[1] for slot in run):
            mine, other = ([line for slot in run for line in edits.get(slot, stays(slot))] for edits in sides)
            merged += _weave(mine, other, order, clashes)
        else:
            merged += [line for slot in run for line in stays(slot) + sides[0].get(slot, sides[1].get(slot, []))]
    return merged, clashes


def _edits(base: Sequence[str], side: Sequence[str]) -> dict[int, list[str]]:
    """By slot: 2n holds what was put before line n, and 2n + 1 what replaced it."""
    edits: dict[int, list[str]] = {}
    for kind, start, end, new_start, new_end in SequenceMatcher(None, base, side, autojunk=False).get_opcodes():
        if kind != "equal":
            new = list(side[new_start:new_end])
            edits |= {2 * (start + offset) + 1: new[offset : offset + 1] for offset in range(end - start)}
            edits |= {2 * end: more} if (more := new[end - start :]) else {}
    return edits


def _runs(slots: list[int], ours: dict[int, list[str]], theirs: dict[int, list[str]]) -> Iterator[list[int]]:
    """Edited slots that touch go together, unless every edit there is of one line for one, and so surely lines up."""
    for _, group in groupby(slots, lambda slot: slot in ours or slot in theirs):
        run = list(group)
        if all(slot % 2 and [] not in (ours.get(slot), theirs.get(slot)) for slot in run):
            yield from (list(part) for _, part in groupby(run, lambda slot: slot in ours and slot in theirs))
        else:
            yield run


def _weave(ours: list[str], theirs: list[str], order: Order, clashes: list[Clash]) -> Iterator[str]:
    for kind, start, end, their_start, their_end in SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes():
        mine, other = ours[start:end], theirs[their_start:their_end]
        if kind == "equal":
            yield from mine
        else:
            clashes.append((mine, other))
            yield from heapq.merge(mine, other, key=order)


def merge_text(base: str, ours: str, theirs: str) -> tuple[str, list[str]]:
    """The merged text, and the first line of each place that the two sides edited differently."""
    if base in (ours, theirs) or ours == theirs:
        return pick(base, ours, theirs), []
    merged, clashes = merge_lines(lines_of(base), lines_of(ours), lines_of(theirs))
    disputed = [mine + other for mine, other in clashes if base or (mine and other)]
    return "".join(merged), [line for lines in disputed for line in [*filter(str.strip, lines)][:1]]


def merge_blocks(base: Blocks, ours: Blocks, theirs: Blocks, order: Order) -> tuple[str, list[str]]:
    """Like `merge_text`, but a block is never mixed with another. One deleted here and edited there stays."""
    texts, clashes = {}, []
    for key in ours | theirs:
        if key in ours and key in theirs:
            texts[key], lines = merge_text(base.get(key, ""), ours[key], theirs[key])
            clashes += lines
        elif (text := (ours | theirs)[key]) != base.get(key):
            texts[key] = text
            clashes += lines_of(text.lstrip("\n"))[:1] if key in base else []
    keys, _ = merge_lines(list(base), list(ours), list(theirs), keep=texts, order=order)
    return "".join(texts.get(key, "") for key in dict.fromkeys(keys)), clashes


def merge_settings(base: str, ours: str, theirs: str) -> tuple[str, list[str]]:
    """TOML. A key may stand only once, so where both set one, their line is kept as a comment."""
    merged, clashes = merge_text(base, ours, theirs)
    if _is_toml(merged):
        return merged, clashes
    their_own = [line for line in lines_of(theirs) if line.strip() and line not in lines_of(base) + lines_of(ours)]
    taken = {_key(line) for line in lines_of(merged) if line in lines_of(ours)}
    beaten = [line for line in their_own if _key(line) in taken]
    text = "".join(f"# {line}" if line in beaten else line for line in lines_of(merged))
    if not _is_toml(text):  # Such as a list over several lines.
        text, beaten = ours + "".join(f"# {line}" for line in their_own), their_own
    return text, [f"# {line}" for line in beaten]


def _key(line: str) -> str:
    return line.partition("=")[0].strip().lower()


def _is_toml(text: str) -> bool:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return False
    return True
