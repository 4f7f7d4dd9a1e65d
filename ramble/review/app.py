"""The review screen. What people said reaches it only as `Text`, so it is never read as markup."""

import contextlib
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.widgets import Static

from ramble.errors import RambleError
from ramble.review.audit import Audit, Decision, Stale
from ramble.review.screen import Screen
from ramble.text import credit, one_line

_COLOURS = {"journal": "#7fb8e6", "state": "#e6c07f", "discard": "#a0a0a0"}
_SETTLED = {"keep": "kept", "drop": "dropped", "pin": "pinned"}


class Review(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "answer('yes')", "yes"),
        Binding("n", "answer('no')", "no"),
        Binding("enter", "agree", "agree", priority=True, key_display="⏎"),
        Binding("j", "route('journal')", "journal"),
        Binding("s", "route('state')", "state"),
        Binding("d", "route('discard')", "discard"),
        Binding("space", "hear", "hear"),
        Binding("k", "settle('keep')", "keep"),
        Binding("x", "settle('drop')", "drop"),
        Binding("p", "settle('pin')", "pin"),
        Binding("u", "undo", "undo"),
        Binding("tab", "turn", "switch", priority=True),
        Binding("q", "quit", "quit"),
    ]

    def __init__(self, audit: Audit) -> None:
        super().__init__()
        self._audit = audit
        self._on_stale = False
        self._rows: list[Decision | Stale] = []

    def on_mount(self) -> None:
        self._show(stale=not self._audit.decisions)

    def on_data_table_row_highlighted(self) -> None:
        self._describe()
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "answer":
            return isinstance(one := self.current, Decision) and bool(one.question)
        return action not in (("agree", "route", "hear") if self._on_stale else ("settle",))

    @property
    def current(self) -> Decision | Stale | None:
        return self._rows[self._table.cursor_row] if self._rows else None

    def action_agree(self) -> None:
        if isinstance(one := self.current, Decision):
            self._rule(one, lambda: self._audit.agree(one))

    def action_answer(self, ruling: str) -> None:
        if isinstance(one := self.current, Decision):
            self._rule(one, lambda: self._audit.answer(one, ruling))

    def action_route(self, route: str) -> None:
        if isinstance(one := self.current, Decision):
            self._rule(one, lambda: self._audit.route(one, route))

    def action_settle(self, ruling: str) -> None:
        if isinstance(one := self.current, Stale):
            self._rule(one, lambda: self._audit.settle(one, ruling))

    def action_undo(self) -> None:
        with self._telling():
            one = self._audit.undo()
            self._show(stale=isinstance(one, Stale), at=one)
            self._tell(self._audit.memory.commit_failure or "Undone.")

    def action_turn(self) -> None:
        with self._telling():
            self._show(stale=not self._on_stale)

    def action_hear(self) -> None:
        if isinstance(one := self.current, Decision):
            self._tell("Playing.")
            self._play(one.ledger, one.line)

    def _rule(self, one: Decision | Stale, rule: Callable[[], None]) -> None:
        """In the event loop on purpose: keys typed ahead then apply in order, each to the row it was meant for."""
        self._player.stop()
        with self._telling():
            rule()
            row = self._table.cursor_row
            self._table.update_cell(str(row), "ruling", _cells(one)["ruling"])
            self._tell(self._audit.memory.commit_failure or "")
            if row + 1 < len(self._rows):
                self._table.move_cursor(row=row + 1)
            elif not self._on_stale and any(not stale.ruling for stale in self._audit.stale()):
                self._show(stale=True)
            else:
                self._tell(self._audit.memory.commit_failure or "That was the last. Everything is saved; q leaves.")

    def _show(self, stale: bool, at: Decision | Stale | None = None) -> None:
        self._rows = list(self._audit.stale() if stale else self._audit.decisions)
        self._on_stale = stale
        self._table.clear(columns=True)
        for key, (label, width) in (_STALE_COLUMNS if stale else _DECISION_COLUMNS).items():
            self._table.add_column(label, key=key, width=width)
        for number, one in enumerate(self._rows):
            self._table.add_row(*_cells(one).values(), key=str(number))
        unruled = (number for number, one in enumerate(self._rows) if one is at or not (at or one.ruling))
        self._table.move_cursor(row=next(unruled, 0))

        if stale:
            self._head("Quiet for a while", "Still live for you? What you drop stays in the journal.")
        else:
            self._head(f"Said since {_day(self._audit.since)}", "Questions and doubts first. Stop whenever you like.")
        self._tell("")
        self._describe()
        self.refresh_bindings()

    def _describe(self) -> None:
        one = self.current
        nothing = "No item has gone quiet." if self._on_stale else "Nothing to look at. --since goes further back."
        if isinstance(one, Decision):
            detail = _in_context(one, self._audit.closed_by(one))
        else:
            detail = _item(one) if one else Text(nothing)
        self.query_one("#detail", Static).update(detail)

    @contextlib.contextmanager
    def _telling(self) -> Iterator[None]:
        try:
            yield
        except RambleError as error:
            self._tell(str(error))


_DECISION_COLUMNS = {"route": ("Went to", 7), "sure": ("Sure", 4), "ruling": ("You", 9), "words": ("Words", None)}
_STALE_COLUMNS = {"when": ("Mentioned", 11), "ruling": ("You", 7), "words": ("Item", None)}


def _cells(one: Decision | Stale) -> dict[str, Text]:
    if isinstance(one, Stale):
        cells = _day(one.item.last_mentioned), _SETTLED.get(one.ruling, ""), one.item.text + credit(one.item.author)
        return dict(zip(_STALE_COLUMNS, map(Text, cells), strict=True))
    line = one.line
    ruling = f"→ {one.ruling}" if one.ruling in _COLOURS else one.ruling or ("y or n?" if one.question else "")
    return {
        "route": Text(line.route, _COLOURS[line.route]),
        "sure": Text("" if line.confidence is None else f"{line.confidence:.0%}", "dim", justify="right"),
        "ruling": Text(ruling, "#8fd19e"),
        "words": Text(_words(one) + credit(one.ledger.author)),
    }


def _words(one: Decision) -> str:
    return one.line.text or ("(words not kept)" if one.ledger.lines else "(no speech was heard)")


def _in_context(one: Decision, closed: str) -> Text:
    """The utterance between its neighbours, under a line on who decided what."""
    ledger, line = one.ledger, one.line
    facts = [
        f"{_day(ledger.recorded_at)} {ledger.recorded_at:%H:%M}",
        ledger.source + credit(ledger.author),
        line.id,
        f"by {line.by}",
    ]
    facts += ["probably not speech"] if line.doubtful else ["already open"] if line.repeats else []
    said = ledger.utterances or [line]
    place = said.index(line)
    return Text.assemble(
        (one_line(" · ".join(facts)), "dim"),
        (f"\nIt closed (j reopens): {closed}" if closed else "", _COLOURS["state"]),
        (f"\n{one.question}" if one.question else "", _COLOURS["state"]),
        "\n",
        *((f"{other.text[-120:]} ", "dim") for other in said[:place][-1:]),
        (_words(one), "bold"),
        *((f" {other.text}", "dim") for other in said[place + 1 : place + 2]),
    )


def _item(one: Stale) -> Text:
    return Text.assemble(
        (f"Opened {_day(one.item.since)} · {one.item.id}{credit(one.item.author)}\n", "dim"), (one.item.text, "bold")
    )


def _day(time: datetime | None) -> str:
    return f"{time.day} {time:%b %Y}" if time else ""
