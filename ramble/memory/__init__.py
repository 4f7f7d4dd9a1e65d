"""The memory repository: transcripts, journal and state.md. Nothing else in ramble writes there."""

from ramble.memory.draft import Draft
from ramble.memory.ledger import Action, Change, Ledger, Line, LineRoute, Revision
from ramble.memory.state import Item
from ramble.memory.store import Memory

__all__ = ["Action", "Change", "Draft", "Item", "Ledger", "Line", "LineRoute", "Memory", "Revision"]
