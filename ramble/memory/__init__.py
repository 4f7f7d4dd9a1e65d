"""The memory repository: transcripts, journal and state.md. Nothing else in ramble writes there."""

from ramble.memory.draft import Draft
from ramble.memory.events import Change, Event, Item, Span, Status
from ramble.memory.items import Items
from ramble.memory.ledger import Action, Ledger, Line, LineRoute, Revision
from ramble.memory.store import Memory

__all__ = [
    "Action",
    "Change",
    "Draft",
    "Event",
    "Item",
    "Items",
    "Ledger",
    "Line",
    "LineRoute",
    "Memory",
    "Revision",
    "Span",
    "Status",
]
