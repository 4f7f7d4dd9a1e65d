"""What is worth a look, in what order, and the rulings of one sitting. Each is filed at once, and can be undone."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime

from ramble.errors import RambleError
from ramble.filing import effects
from ramble.filing.sitting import is_take
from ramble.memory import Change, Item, Ledger, Line, Memory, Status, corrections, doings, offers
from ramble.memory.ledger import OWNER, Action, LineRoute
from ramble.memory.suggestions import unanswered

UNSURE = 0.7
DOUBTS_OFFERED = 10
LEAVE = "leave"


@dataclass(eq=False)
class Card:
    """One thing to rule on: a sentence, an item, or a sentence about an item."""

    kind: str  # "suggestion", "change", "decision" or "item".
    what: str  # By kind: open, close or move; closed, dropped or moved; a route; resting or quiet.
    ledger: Ledger | None = None
    line: Line | None = None
    item: Item | None = None
    ruling: str = ""  # LEAVE, "yes", "no", a route, "keep", "drop" or "pin".
    moot: bool = False  # Its item has been closed since the list was made.

    @property
    def waits(self) -> bool:
        return not (self.ruling or self.moot)


@dataclass(frozen=True)
class _Ruling:
    on: Card
    before: str
    path: str = ""  # Of the transcript that it was written to, if any.
    revision: str = ""


def _urgency(line: Line) -> tuple[bool, float]:
    """Discards and unsure decisions come first. A command is certain; another line with no confidence is not."""
    assumed = 1.0 if line.by == "command" else UNSURE
    confidence = assumed if line.confidence is None else line.confidence
    return not (line.route == LineRoute.DISCARD or confidence < UNSURE), confidence


def _as_routed(ledger: Ledger) -> Iterator[tuple[Line, Line]]:
    """Each utterance as a router left it, and as it stands. A take with no speech is one, so that it can be played."""
    if is_take(ledger.source) and not ledger.lines:
        whole = Line(ledger.id, 0, float(ledger.fact("seconds") or 0), LineRoute.DISCARD, "whisper", confidence=0)
        yield whole, whole
    routed = {line.id: line for revision in ledger.revisions for line in revision.lines if line.by != OWNER}
    yield from ((routed[line.id], line) for line in ledger.utterances if line.id in routed)


def _decisions(memory: Memory, since: datetime, everything: bool) -> list[Card]:
    """Those that have been ruled on keep their places among the least certain, so no others move up for them."""
    found = [(routed, line, ledger) for ledger in memory.ledgers(since) for routed, line in _as_routed(ledger)]
    found.sort(key=lambda one: _urgency(one[0]))
    if not everything:
        plain = (one for one in found if not (one[0].suggests or one[0].closes or one[0].moves or one[0].echoes))
        found = [one for one in plain if not _urgency(one[0])[0]][:DOUBTS_OFFERED]
    return [Card("decision", str(line.route), ledger, line) for _, line, ledger in found if line.by != OWNER]


class Audit:
    """The list is made once, and only gets shorter."""

    def __init__(self, memory: Memory, since: datetime, everything: bool = False) -> None:
        self.memory = memory
        self.since = since
        items = memory.state()
        cards = [Card("suggestion", one.kind, one.ledger, one.line, one.item) for one in unanswered(memory, items)]
        cards += [
            Card("change", one.did, one.ledger, one.line, one.item)
            for one in doings.since(memory, items, since)
            if one.event.change is not Change.RESTED and one.line and one.line.by != OWNER
        ]
        lines = {card.line.id for card in cards if card.line} | offers.answered(memory).keys()
        cards += [one for one in _decisions(memory, since, everything) if one.line and one.line.id not in lines]

        # One question about an item is enough for a week, answered or not.
        named = {card.item.id for card in cards if card.item}
        named |= {line.suggests.item or "" for one in memory.ledgers(since) for line in one.utterances if line.suggests}
        waiting = [one for one in [*offers.resting(memory, items), *offers.quiet(items)] if one.id not in named]
        cards += [Card("item", "resting" if one.status is Status.RESTING else "quiet", item=one) for one in waiting]
        self.cards = cards
        self._rulings: list[_Ruling] = []

    @property
    def rulings(self) -> int:
        return sum(bool(one.path) for one in self._rulings)

    @property
    def left(self) -> int:
        return sum(card.waits for card in self.cards)

    def rule(self, card: Card, ruling: str) -> None:
        """LEAVE changes no item, and no earlier ruling."""
        if card.ruling == ruling or (ruling == LEAVE and not card.waits):
            return
        if card.kind in ("change", "item") and card.ruling not in ("", LEAVE):
            raise RambleError("You have ruled on this one. u takes that back.")
        made = []
        if write := self._writer(card, ruling):
            with self.memory.locked():
                self.memory.record_edits()
                before = self.memory.index.clock()
                write()
                made = self.memory.index.steps_after(before)
        self._rulings.append(_Ruling(card, card.ruling, *(made[0][:2] if made else ())))
        self._set(card, ruling)

    def undo(self) -> Card:
        """Takes back this sitting's last ruling, and never what a watcher has filed meanwhile."""
        if not self._rulings:
            raise RambleError("There is nothing to undo.")
        last = self._rulings[-1]
        if last.path:
            with self.memory.locked():
                ledger = self.memory.ledger(last.path)
                undone = ledger.undone_ids
                standing = [one.id for one in ledger.revisions if one.action != Action.UNDO and one.id not in undone]
                if standing[-1:] != [last.revision]:
                    self._rulings.pop()
                    raise RambleError("That recording has been changed since, so the ruling stands.")
                corrections.undo(self.memory, ledger.id)
        self._set(last.on, self._rulings.pop().before)
        return last.on

    def _writer(self, card: Card, ruling: str) -> Callable[[], object] | None:
        memory, item_id = self.memory, card.item.id if card.item else ""
        if not (card.ledger and card.line):
            if ruling == LEAVE and card.what == "resting":
                return None
            if ruling == "drop":
                return lambda: corrections.done(memory, item_id, dropped=True)
            return lambda: (
                corrections.pin(memory, item_id, True) if ruling == "pin" else corrections.keep(memory, item_id)
            )

        line_id = card.line.id
        if not card.ledger.lines:
            if ruling in (LEAVE, "discard"):
                return None
            raise RambleError(f"No words were heard. Try `ramble redo {line_id}`, or type them in `ramble add`.")
        if ruling == LEAVE or (card.kind, ruling) == ("change", "yes"):
            return lambda: corrections.rule(memory, line_id, lambda _, line, __: line)
        if ruling not in ("yes", "no"):
            return lambda: effects.fix(memory, line_id, LineRoute(ruling))
        if card.kind == "change":
            return lambda: corrections.revert(memory, item_id)
        return lambda: effects.answer(memory, line_id, ruling == "yes")

    def _set(self, card: Card, ruling: str) -> None:
        """No transcript shows that a resting item, or a take without speech, was left as it is."""
        card.ruling = ruling
        if card.item and card.what == "resting":
            offers.note(self.memory, card.item.id, is_answered=bool(ruling))
        elif card.ledger and not card.ledger.lines:
            offers.note(self.memory, card.ledger.id, is_answered=bool(ruling))
        self._mark_moot()

    def _mark_moot(self) -> None:
        items = self.memory.state()
        for card in self.cards:
            if card.item and card.kind != "change":
                card.moot = not (card.ruling or items.get(card.item.id).is_open)
