"""Finding what the owner means by an id, the start of one, a file's name, or a few words."""

import re
from collections.abc import Callable, Sequence
from pathlib import PurePath

from ramble.errors import RambleError
from ramble.memory.events import Item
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
