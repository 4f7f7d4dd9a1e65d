"""What can happen to an item, and the one function that says what has come of it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum


class Change(StrEnum):
    OPENED = "opened"
    MENTIONED = "mentioned"
    REWORDED = "reworded"
    PINNED = "pinned"
    UNPINNED = "unpinned"
    RESTED = "rested"
    CLOSED = "closed"
    REOPENED = "reopened"
    WITHDRAWN = "withdrawn"  # It is no task after all.
    PRUNED = "pruned"  # Format 1's ceiling, which closed an item.
    # These two are never written. A ledger works them out from the lines that were superseded.
    LAPSED = "lapsed"  # The words that opened it were undone or heard again. Another mention may take their place.
    FORGOTTEN = "forgotten"  # Something that was said of it has been forgotten.


ENDINGS = (Change.CLOSED, Change.PRUNED, Change.WITHDRAWN)


class Status(StrEnum):
    LIVE = "live"
    RESTING = "resting"
    CLOSED = "closed"
    WITHDRAWN = "withdrawn"
    UNKNOWN = "unknown"  # No transcript that can be read has opened it.


@dataclass(frozen=True)
class Span:
    """Some words of an utterance in the same transcript, counted from 0. By default, all of them."""

    utterance: str
    start: int = 0
    end: int | None = None

    def words_in(self, text: str) -> str:
        return " ".join(text.split()[self.start : self.end])


@dataclass(frozen=True)
class Event:
    change: Change
    item: str
    spans: tuple[Span, ...] = ()
    text: str = ""  # Stored only for what the owner typed. Spoken words are looked up.
    at: datetime | None = None  # Stored only if it is not the recording's time.
    n: int | None = None  # The counter that orders events: that of the revision in which this one first stood.
    place: tuple[int, int] = (0, 0)  # Its recording's first counter, and its place in that recording. Not stored.


@dataclass(frozen=True)
class Item:
    id: str
    text: str
    since: datetime | None = None  # None for a handwritten task.
    mentioned: datetime | None = None
    pinned: bool = False
    reworded: bool = False
    status: Status = Status.LIVE
    ending: Event | None = None  # What closed or withdrew it.
    place: tuple[int, int] = (0, 0)  # Orders the items that were spoken together.
    wordings: frozenset[str] = frozenset()  # Every text that it has had.
    partly_forgotten: bool = False
    spans: tuple[Span, ...] = ()  # Where its words were spoken.

    @property
    def is_open(self) -> bool:
        return self.status in (Status.LIVE, Status.RESTING)

    @property
    def spoken_in(self) -> str | None:
        """The utterance that it has its words from."""
        return self.spans[-1].utterance if self.spans else None

    @property
    def typed(self) -> bool:
        """Its words are the owner's own writing."""
        return self.since is None or self.reworded

    @property
    def owners(self) -> bool:
        """The owner has had a hand in it, so neither the ceiling nor a model's second thoughts remove it."""
        return self.typed or self.pinned

    @property
    def last_mentioned(self) -> datetime | None:
        return self.mentioned or self.since

    @property
    def age(self) -> tuple[float, tuple[int, int], str]:
        """Sorts items as they were spoken, and handwritten ones last."""
        return self.since.timestamp() if self.since else float("inf"), self.place, self.id


def fold(item_id: str, events: Iterable[Event]) -> Item:
    """An item as its events leave it. They come from `Ledger.events`, with their words and times filled in."""
    ordered = sorted(events, key=lambda event: event.n or 0)
    last: dict[Change, Event] = {}
    for event in ordered:
        for outdated in _OUTDATES.get(event.change, ()):
            last.pop(outdated, None)
        last[event.change] = event

    mentions = [event for event in ordered if event.change is Change.MENTIONED]
    opening = last.get(Change.OPENED)
    if opening is None and Change.LAPSED in last:
        opening = next((event for event in mentions if event.spans), None)
    said = opening.text if opening else ""
    since = opening.at if opening else None
    text = last[Change.REWORDED].text if Change.REWORDED in last else said
    item = Item(
        item_id,
        text,
        since,
        mentioned=max((one.at for one in mentions if since and one.at and one.at > since), default=None),
        pinned=Change.PINNED in last,
        reworded=text != said,
        ending=next((last[change] for change in ENDINGS if change in last), None),
        place=opening.place if opening else (0, 0),
        wordings=frozenset(event.text for event in ordered if event.change in (Change.OPENED, Change.REWORDED)),
        partly_forgotten=Change.FORGOTTEN in last,
        spans=opening.spans if opening else (),
    )
    return replace(item, status=_status(item, opening, last))


# Opening never outdates a close: a recording that is heard again, or on another machine, reopens nothing.
_OUTDATES = {
    Change.OPENED: (Change.WITHDRAWN,),
    Change.REOPENED: (*ENDINGS, Change.RESTED),
    Change.MENTIONED: (Change.RESTED,),
    Change.PINNED: (Change.RESTED,),
    Change.UNPINNED: (Change.PINNED,),
}


def _status(item: Item, opening: Event | None, last: dict[Change, Event]) -> Status:
    if Change.WITHDRAWN in last or (opening is None and Change.LAPSED in last):
        return Status.WITHDRAWN
    if item.ending:
        return Status.CLOSED
    if opening is None:
        return Status.UNKNOWN
    # A rest holds the last mention that its machine knew of, so a later one from another machine outweighs it.
    rest = last.get(Change.RESTED)
    if rest and rest.at and item.last_mentioned and rest.at >= item.last_mentioned and not item.owners:
        return Status.RESTING
    return Status.LIVE
