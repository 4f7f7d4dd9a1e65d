"""The memory repository: transcripts, journal and state.md. Nothing else in ramble writes there."""

from ramble.memory.draft import Draft
from ramble.memory.ledger import Change, Ledger, Line, Revision
from ramble.memory.state import Item
from ramble.memory.store import Memory

__all__ = ["Change", "Draft", "Item", "Ledger", "Line", "Memory", "Revision"]
