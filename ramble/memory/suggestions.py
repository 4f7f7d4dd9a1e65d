"""What the router was unsure of, and its owner has yet to answer."""

from dataclasses import dataclass
from datetime import timedelta

from ramble.memory.draft import now
from ramble.memory.events import Item
from ramble.memory.items import Items
from ramble.memory.ledger import Ledger, Line
from ramble.memory.store import Memory

LAPSES_AFTER = timedelta(days=14)


@dataclass(frozen=True)
class Suggestion:
    ledger: Ledger
    line: Line
    kind: str  # "open", "close" or "move".
    item: Item | None

    @property
    def question(self) -> str:
        return f"Does this {self.kind}: {self.item.text}" if self.item else "Is this a task?"


def unanswered(memory: Memory, items: Items) -> list[Suggestion]:
    """The newest first. One about an item lapses as soon as that is closed."""
    since, found = now() - LAPSES_AFTER, []
    for ledger in (memory.ledger(summary.path) for summary in memory.index.suggesting(since)):
        asked = ledger.unanswered
        for line in ledger.utterances:
            if line.suggests and line.id in asked and asked[line.id] >= since:
                item = items.get(line.suggests.item) if line.suggests.item else None
                found += [Suggestion(ledger, line, line.suggests.kind, item)] if not item or item.is_open else []
    return found[::-1]
