"""What a router is given, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, datetime
from enum import StrEnum
from typing import Protocol

Span = tuple[int, int]  # Of a text's words: [start, end)
Words = tuple[Span, ...]


class Route(StrEnum):
    JOURNAL = "journal"
    STATE = "state"
    DISCARD = "discard"


class Suggests(StrEnum):
    OPEN = "open"
    CLOSE = "close"
    MOVE = "move"


@dataclass(frozen=True)
class Said:
    """An utterance or a live item. An item has the `piece_id` of the utterance that opened it."""

    id: str
    text: str
    route: Route | None = None  # Set when a spoken command has chosen; a router then only looks for the item meant.
    due: date | datetime | None = None  # Of a live item.
    spoken: str = ""  # For a router: the utterance with its command phrases, over which a piece's words are counted.


@dataclass(frozen=True)
class Memo:
    utterances: tuple[Said, ...]
    items: tuple[Said, ...] = ()
    language: str | None = None  # As Whisper heard it; None for typed text.
    at: datetime | None = None  # When it was spoken. Without it, nothing gets a date.
    progress: Callable[[int], None] = field(default=lambda _: None, compare=False)  # Told how many are routed.


@dataclass(frozen=True)
class Piece:
    """One task of an utterance. Ranges count the utterance's own `text.split()`, command phrases included."""

    words: Words = ()  # Empty for the whole utterance.
    due: date | datetime | None = None
    group: Span | None = None
    repeats: str | None = None  # It is the same errand as that item, and opens nothing.


@dataclass(frozen=True)
class Suggestion:
    """What ramble would have done, had it been sure."""

    kind: Suggests
    item: str | None = None


@dataclass(frozen=True)
class Decision:
    """Where one utterance goes. An item that it names is live, or was opened earlier in the memo."""

    route: Route
    by: str  # "embedded", "command", or "ollama:" and the model.
    confidence: float | None = None
    closes: tuple[str, ...] = ()  # With Route.JOURNAL, or with Route.STATE when it has pieces too.
    repeats: str | None = None  # Only with Route.STATE, which then opens no item.
    leans: bool = False  # The item makes no sense without the utterance before it.
    dropped: bool = False  # What it closes was given up or cancelled, not done.
    moves: str | None = None  # Only with Route.STATE, which then opens no item.
    due: date | datetime | None = None  # The new date of the item that it moves.
    pieces: tuple[Piece, ...] = ()  # After `decide`, never empty with a Route.STATE that neither repeats nor moves.
    suggests: Suggestion | None = None  # With Route.JOURNAL, or with `repeats`. It has then changed nothing.

    @property
    def opens(self) -> bool:
        return any(not piece.repeats for piece in self.pieces)


@dataclass(frozen=True)
class Correction:
    """The route that the owner chose for some words, or their answer to a suggestion to close an item."""

    text: str
    route: Route
    item: str | None = None  # The words of that item.
    closes: bool | None = None


class Router(Protocol):
    def route(self, memo: Memo) -> list[Decision]:
        """One decision for each utterance, in order."""
