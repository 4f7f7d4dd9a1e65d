"""What a router is given, and what it returns."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol


class Route(StrEnum):
    JOURNAL = "journal"
    STATE = "state"
    DISCARD = "discard"


@dataclass(frozen=True)
class Said:
    """An utterance or a live item. An item has the id of the utterance that opened it."""

    id: str
    text: str
    route: Route | None = None  # Set when a spoken command has chosen; a router then only looks for the item meant.


@dataclass(frozen=True)
class Memo:
    utterances: tuple[Said, ...]
    items: tuple[Said, ...] = ()
    language: str | None = None  # As Whisper heard it; None for typed text.


@dataclass(frozen=True)
class Decision:
    """Where one utterance goes. `closes` and `repeats` name a live item, or one opened earlier in the memo."""

    route: Route
    by: str  # "embedded", "command", or "ollama:" and the model.
    confidence: float | None = None
    closes: str | None = None  # Only with Route.JOURNAL.
    repeats: str | None = None  # Only with Route.STATE, which then opens no item.
    leans: bool = False  # The item makes no sense without the utterance before it.


@dataclass(frozen=True)
class Correction:
    """The route that the owner chose for some words."""

    text: str
    route: Route


class Router(Protocol):
    def route(self, memo: Memo) -> list[Decision]:
        """One decision for each utterance, in order."""
