"""What can happen to an item, and the one function that says what has come of it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date, datetime
from difflib import SequenceMatcher
from enum import StrEnum

from ramble.memory.fields import Due


class Change(StrEnum):
    OPENED = "opened"
    MENTIONED = "mentioned"
    MOVED = "moved"  # To another day or time, by speech.
    REWORDED = "reworded"
    DATED = "dated"
    GROUPED = "grouped"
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
        """A part of a sentence does not end with the mark that stood after it, but "p.m." keeps its stop."""
        if self.end is None:
            return text
        words = " ".join(text.split()[self.start : self.end]).rstrip(",;:!?…— ")
        return words if re.search(r"\.[^\W\d]\.$", words) else words.rstrip(".")

    def respelled(self, old: str, new: str) -> "Span":
        """The same stretch of speech, when its utterance has been given other words."""
        if self.end is None:
            return self
        changes = SequenceMatcher(None, old.split(), new.split(), autojunk=False).get_opcodes()

        def place(word: int, at_the_end: bool) -> int:
            for kind, old_start, old_end, new_start, new_end in changes:
                if word < old_end and (kind == "equal" or word == old_start):
                    return new_start + word - old_start
                if word < old_end:  # Among words that were replaced, all of which it takes in.
                    return new_end if at_the_end else new_start
            return len(new.split())

        return Span(self.utterance, place(self.start, False), place(self.end, True))


@dataclass(frozen=True)
class Event:
    change: Change
    item: str
    spans: tuple[Span, ...] = ()
    text: str = ""  # Stored only for what the owner typed. Spoken words are looked up.
    at: datetime | None = None  # Stored only if it is not the recording's time.
    n: int | None = None  # The counter that orders events: that of the revision in which this one first stood.
    due: Due | None = None
    names_group: Span | None = None  # The words that name a list to put it on.
    group: str = ""  # Those words, looked up. Not stored.
    dropped: bool = False  # It was closed without being done.
    place: tuple[int, int] = (0, 0)  # Its recording's first counter, and its place in that recording. Not stored.
    author: str = ""  # Its recording's. Not stored.


@dataclass(frozen=True)
class Item:
    id: str
    text: str
    since: datetime | None = None  # None for a handwritten task.
    mentioned: datetime | None = None
    pinned: bool = False
    reworded: bool = False
    due: Due | None = None
    group: str | None = None
    moved: bool = False  # Its text ends with the words that moved it.
    status: Status = Status.LIVE
    ending: Event | None = None  # What closed or withdrew it.
    place: tuple[int, int] = (0, 0)  # Orders the items that were spoken together.
    wordings: frozenset[str] = frozenset()  # The texts that it had before.
    partly_forgotten: bool = False
    spans: tuple[Span, ...] = ()  # Where its words were spoken.
    authors: tuple[str, ...] = ("",)  # Of the words that opened it, and of those that moved it. The owner is "".

    @property
    def author(self) -> str:
        """Empty if all its words are the owner's."""
        return " and ".join(one or "the owner" for one in dict.fromkeys(self.authors)) if any(self.authors) else ""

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

    def is_due_after(self, day: date) -> bool:
        """On that day, or later."""
        return self.due is not None and self.due.toordinal() >= day.toordinal()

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

    mentions = [event for event in ordered if event.change in (Change.MENTIONED, Change.MOVED)]
    opening = last.get(Change.OPENED)
    if opening is None and Change.LAPSED in last:
        opening = next((event for event in mentions if event.spans), None)
    item = Item(item_id, "")
    if opening:
        item = Item(item_id, opening.text, opening.at, due=opening.due, group=opening.group or None)
        item = replace(item, place=opening.place, spans=opening.spans, authors=(opening.author,))
    for event in ordered:
        item = _amended(item, event, said=opening.text if opening else "") if event is not opening else item
    since = item.since
    item = replace(
        item,
        mentioned=max((one.at for one in mentions if since and one.at and one.at > since), default=None),
        pinned=Change.PINNED in last,
        ending=next((last[change] for change in ENDINGS if change in last), None),
        partly_forgotten=Change.FORGOTTEN in last,
    )
    return replace(item, status=_status(item, opening, last))


def _amended(item: Item, event: Event, said: str) -> Item:
    """The later wording, date or group stands, whether it was spoken or typed."""
    wordings = item.wordings | {item.text}
    match event.change:
        case Change.REWORDED:
            return replace(item, text=event.text, reworded=event.text != said, moved=False, wordings=wordings)
        case Change.MOVED:
            text, authors = f"{item.text} {event.text}".strip(), (*item.authors, event.author)
            return replace(item, text=text, due=event.due, moved=True, wordings=wordings, authors=authors)
        case Change.DATED:
            return replace(item, due=event.due)
        case Change.GROUPED:
            return replace(item, group=event.text or None)
    return item


# Opening never outdates a close: a recording that is heard again, or on another machine, reopens nothing.
_OUTDATES = {
    Change.OPENED: (Change.WITHDRAWN,),
    Change.REOPENED: (*ENDINGS, Change.RESTED),
    Change.MENTIONED: (Change.RESTED,),
    Change.MOVED: (Change.RESTED,),
    Change.DATED: (Change.RESTED,),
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
