"""The screen on which held words are read, and then filed or deleted. Nothing else shows them."""

from collections.abc import Callable
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.widgets import Static

from models import ModelError
from ramble.config import Settings
from ramble.errors import RambleError
from ramble.filing.pipeline import Pipeline
from ramble.memory import Ledger, Line
from ramble.privacy import held
from ramble.review.screen import Screen
from ramble.text import count, one_line


class HeldReview(Screen[bool]):
    """Returns whether to go on to the rest of the review."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f", "file(True)", "file memo"),
        Binding("x", "delete(True)", "delete memo"),
        Binding("j", "file(False)", "file line"),
        Binding("d", "delete(False)", "delete line"),
        Binding("space", "hear", "hear"),
        Binding("tab", "leave(True)", "later", priority=True),
        Binding("q", "leave(False)", "quit"),
    ]

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.filed = self.deleted = 0
        self.warnings: list[str] = []
        self._pipeline = Pipeline(settings, self.warnings.append)
        self._rows: list[tuple[held.Passage, Line]] = []

    def on_mount(self) -> None:
        self._head("Held", "This may be off the record. Deleting cannot be undone.")
        self._table.add_columns("Memo", "Words")
        self._show()

    def on_unmount(self) -> None:
        self._pipeline.close()

    def on_data_table_row_highlighted(self) -> None:
        if self._rows:
            passage, line = self._rows[self._table.cursor_row]
            facts = f"{passage.ledger.source} · {line.id} · {count(len(passage.lines), 'line')} held in this memo"
            detail = Text.assemble((one_line(facts), "dim"), "\n", (_words(line), "bold"))
            self.query_one("#detail", Static).update(detail)

    def action_file(self, whole: bool) -> None:
        self.filed += self._rule(whole, self._pipeline.file_held, "Filed")

    def action_delete(self, whole: bool) -> None:
        self.deleted += self._rule(whole, lambda *what: held.delete(self._pipeline.memory, *what), "Deleted")

    def action_leave(self, go_on: bool) -> None:
        self.exit(go_on)

    def action_hear(self) -> None:
        if self._rows:
            passage, line = self._rows[self._table.cursor_row]
            self._tell("Playing.")
            self._play(passage.ledger, line)

    def _rule(self, whole: bool, rule: Callable[[Ledger, tuple[Line, ...]], object], done: str) -> int:
        """Returns how many lines it ruled on."""
        if not self._rows:
            return 0
        self._player.stop()
        passage, line = self._rows[self._table.cursor_row]
        lines = passage.lines if whole else (line,)
        place = self._rows.index((passage, lines[0]))
        try:
            rule(passage.ledger, lines)
            self._tell(self._pipeline.memory.commit_failure or f"{done} {count(len(lines), 'line')}.")
        except (RambleError, ModelError) as error:
            self._tell(str(error))
            lines = ()
        self._show(place)
        return len(lines)

    def _show(self, place: int = 0) -> None:
        self._rows = [(passage, line) for passage in held.passages(self._pipeline.memory) for line in passage.lines]
        self._table.clear()
        for passage, line in self._rows:
            when = f"{passage.ledger.recorded_at:%d %b %H:%M}" if line is passage.lines[0] else ""
            self._table.add_row(Text(when, "dim"), Text(_words(line)))
        if not self._rows:
            return self.exit(True)
        self._table.move_cursor(row=min(place, len(self._rows) - 1))
        self.on_data_table_row_highlighted()


def _words(line: Line) -> str:
    return line.text or "(no speech was heard)"
