"""The review screen. What people said reaches it only as `Text`, so it is never read as markup."""

import contextlib
from collections.abc import Iterator
from datetime import datetime
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.widgets import Static

from ramble.errors import RambleError
from ramble.review import wording
from ramble.review.audit import LEAVE, Audit, Card
from ramble.review.screen import Screen
from ramble.text import credit, one_line

_ASKING, _RULED = "#e6c07f", "#8fd19e"
_COLOURS = {"suggestion": _ASKING, "change": "#7fb8e6", "decision": "#a0a0a0", "item": "#c7a5e0"}
_LABEL_WIDTH = 13
_KINDS = {  # The kinds of card that take each ruling.
    **dict.fromkeys(("yes", "no"), ("suggestion", "change")),
    **dict.fromkeys(("journal", "state", "discard"), ("suggestion", "decision")),
    **dict.fromkeys(("keep", "drop", "pin"), ("item",)),
    LEAVE: (*_COLOURS,),
}


class Review(Screen[None]):
    """It ends by itself with the last ruling."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "rule('yes')", "yes"),
        Binding("n", "rule('no')", "no"),
        Binding("enter", f"rule('{LEAVE}')", "leave it", priority=True, key_display="⏎"),
        Binding("j", "rule('journal')", "journal"),
        Binding("s", "rule('state')", "state"),
        Binding("d", "rule('discard')", "discard"),
        Binding("k", "rule('keep')", "keep"),
        Binding("x", "rule('drop')", "drop"),
        Binding("p", "rule('pin')", "pin"),
        Binding("space", "hear", "hear", key_display="␣"),
        Binding("u", "undo", "undo"),
        Binding("q", "quit", "quit"),
    ]

    def __init__(self, audit: Audit) -> None:
        super().__init__()
        self._audit = audit

    def on_mount(self) -> None:
        self._table.show_header = False
        self._table.add_column("", key="what", width=_LABEL_WIDTH)
        self._table.add_column("", key="words", width=self._room)
        for number, card in enumerate(self._audit.cards):
            self._table.add_row(*_cells(card, self._room).values(), key=str(number))
        self._go_to(self.current)

    def on_data_table_row_highlighted(self) -> None:
        self.query_one("#detail", Static).update(_detail(self.current))
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "rule":
            return self.current.kind in _KINDS[str(parameters[0])]
        return action != "hear" or self.current.line is not None

    @property
    def current(self) -> Card:
        return self._audit.cards[self._table.cursor_row]

    @property
    def _room(self) -> int:
        """For a row's words, beside its label, the cells' padding and the scroll bar."""
        return max(self.size.width - _LABEL_WIDTH - 5, 10)

    def action_rule(self, ruling: str) -> None:
        """In the event loop on purpose: keys typed ahead then apply in order, each to the row it was meant for."""
        if not self._audit.left:
            return
        self._player.stop()
        cards, row = self._audit.cards, self._table.cursor_row
        with self._telling():
            self._audit.rule(cards[row], ruling)
            if following := next((card for card in cards[row:] + cards[:row] if card.waits), None):
                self._go_to(following)
            else:
                self.exit()

    def action_undo(self) -> None:
        with self._telling():
            self._go_to(self._audit.undo(), "Undone.")

    def action_hear(self) -> None:
        if (card := self.current).ledger and card.line:
            self._tell("Playing.")
            self._play(card.ledger, card.line)

    def _go_to(self, card: Card, notice: str = "") -> None:
        cards = self._audit.cards
        for number, one in enumerate(cards):
            for key, cell in _cells(one, self._room).items():
                self._table.update_cell(str(number), key, cell)
        self._table.move_cursor(row=cards.index(card))
        self._head(
            f"{self._audit.left} left of {len(cards)}",
            f"Since {_day(self._audit.since)}. Stop whenever you like.",
        )
        self._tell(self._audit.memory.commit_failure or notice)

    @contextlib.contextmanager
    def _telling(self) -> Iterator[None]:
        try:
            yield
        except RambleError as error:
            self._tell(str(error))


def _cells(card: Card, room: int) -> dict[str, Text]:
    item = card.item.text + credit(card.item.author) if card.item else ""
    first, second = [*filter(None, (item, wording.sentence(card))), "", ""][:2]
    words = Text.assemble(one_line(first[:room]), (f"  ← {second[:room]}" if second else "", "dim"))
    words.truncate(room - 1, overflow="ellipsis")
    if card.waits:
        return {"what": Text(wording.label(card), _COLOURS[card.kind]), "words": words}
    words.stylize("dim")
    return {"what": Text(f"✓ {wording.outcome(card)}", _RULED), "words": words}


def _detail(card: Card) -> Text:
    """The question; the sentence between its neighbours, or the item; and where it came from."""
    question = Text(one_line(wording.question(card)), _ASKING)
    if not (card.ledger and card.line):
        assert card.item
        facts = f"Opened {_day(card.item.since)} · last mentioned {_day(card.item.last_mentioned)} · {card.item.id}"
        return Text.assemble(question, "\n", (one_line(wording.item(card)), "bold"), "\n", (facts, "dim"))

    ledger, line = card.ledger, card.line
    sure = "" if line.confidence is None or card.kind == "suggestion" else f", {line.confidence:.0%} sure"
    origin = [f"{_day(ledger.recorded_at)} {ledger.recorded_at:%H:%M}", ledger.source, line.id, f"by {line.by}{sure}"]
    origin += ["probably not speech"] if line.doubtful else ["already open"] if line.repeats else []
    said = ledger.utterances or [line]
    place = said.index(line)
    return Text.assemble(
        question,
        "\n",
        *((f"{other.text[-120:]} ", "dim") for other in said[:place][-1:]),
        (wording.sentence(card), "bold"),
        *((f" {other.text[:120]}", "dim") for other in said[place + 1 : place + 2]),
        "\n",
        (one_line(" · ".join(origin)), "dim"),
    )


def _day(time: datetime | None) -> str:
    return f"{time:%a} {time.day} {time:%b}" + (f" {time.year}" * (time.year != datetime.now().year)) if time else ""
