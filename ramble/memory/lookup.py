"""Finding what the owner means by an id, the start of one, a file's name, or a few words."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import PurePath

from ramble.errors import RambleError
from ramble.memory.events import Item, Status
from ramble.memory.ledger import Ledger, Line
from ramble.memory.names import neutral
from ramble.memory.store import Memory

SHORTEST_ID = 4


def utterances(memory: Memory, wanted: str) -> list[tuple[Ledger, Line]]:
    start = wanted.strip().lower()
    if len(start) < SHORTEST_ID:
        return []
    ledgers = [memory.ledger(summary.path) for summary in memory.index.with_line(start)]
    return [(ledger, line) for ledger in ledgers for line in ledger.lines.values() if line.id.startswith(start)]


def utterance(memory: Memory, wanted: str) -> tuple[Ledger, Line]:
    found = utterances(memory, wanted)
    _one(wanted, "utterance", [line.id for _, line in found], "`ramble log` shows the ids")
    return found[0]


def recordings(memory: Memory, wanted: str) -> list[Ledger]:
    """By id, by the name of the file that it came from, or by its transcript's."""
    start, name = wanted.strip().lower(), PurePath(wanted).name
    found = memory.index.recordings(start if len(start) >= SHORTEST_ID else "", (name, neutral(name)), name)
    return [memory.ledger(summary.path) for summary in found]


def recording(memory: Memory, wanted: str) -> Ledger:
    found = recordings(memory, wanted)
    _one(wanted, "recording", [ledger.id for ledger in found], "`ramble log` shows the ids")
    return found[0]


def item(live: Sequence[Item], wanted: str, resting: Callable[[], Sequence[Item]] = list) -> Item:
    """By id, else by its very words, else by some of them. The resting items are asked for only if no live one fits."""
    found = _items(live, wanted) or _items(resting(), wanted)
    _one(wanted, "live item", [f"{one.id} ({one.text})" for one in found], "`ramble state --all` lists them")
    return found[0]


def items(live: Sequence[Item], wanted: Sequence[str], resting: Callable[[], Sequence[Item]]) -> list[Item]:
    """One for each argument if every one is an id, and otherwise the one that they name together."""

    def is_id(word: str, among: Sequence[Item]) -> bool:
        return len(word) >= SHORTEST_ID and any(one.id.startswith(word.lower()) for one in among)

    resting = cache(resting)
    if wanted[1:] and all(word.isalnum() for word in wanted):
        others = [word for word in wanted if not (is_id(word, live) or is_id(word, resting()))]
        if not others:
            return list({one.id: one for one in (_by_id([*live, *resting()], word) for word in wanted)}.values())
        if len(others) < len(wanted) and not _items([*live, *resting()], " ".join(wanted)):
            _one(others[0], "live item's id", [], "`ramble state --all` lists them")
    return [item(live, " ".join(wanted), resting)]


def item_id(memory: Memory, wanted: str) -> str:
    """Of any item, open or not, by the start of its id."""
    start = wanted.strip().lower()
    known = (one for status in Status if status is not Status.UNKNOWN for one in memory.index.item_ids(status))
    found = [one for one in known if len(start) >= SHORTEST_ID and one.startswith(start)]
    _one(wanted, "item's id", found, "`ramble brief` shows the ids")
    return found[0]


def _by_id(items: Sequence[Item], wanted: str) -> Item:
    return item([one for one in items if one.id.startswith(wanted.lower())], wanted)


def _items(items: Sequence[Item], wanted: str) -> list[Item]:
    start, words = wanted.strip().lower(), _words(wanted)
    return (
        [one for one in items if len(start) >= SHORTEST_ID and one.id.startswith(start)]
        or [one for one in items if _words(one.text) == words][:1]
        or [one for one in items if words and all(word in _words(one.text) for word in words)]
    )


def _words(text: str) -> list[str]:
    return [word.removesuffix("s") for word in re.findall(r"\w+", text.casefold())]


def _one(wanted: str, kind: str, names: Sequence[str], hint: str) -> None:
    if not names:
        raise RambleError(f"No {kind} matches {wanted!r}, so nothing changed; {hint}.")
    if names[1:]:
        raise RambleError(f"{wanted!r} matches several, so nothing changed. Give one id: {', '.join(names[:8])}.")
