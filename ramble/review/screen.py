"""What the review screens share: a table over a detail and a notice, and playing a line's audio."""

from typing import TypeVar

from rich.text import Text
from textual import work
from textual.app import App, ComposeResult
from textual.widgets import DataTable, Footer, Static

from ramble.errors import RambleError
from ramble.memory import Ledger, Line
from ramble.review.player import Player
from ramble.text import one_line

T = TypeVar("T")


class Screen(App[T]):
    TITLE = "ramble review"
    ENABLE_COMMAND_PALETTE = False
    CSS = """
    #heading { padding: 0 1; background: $panel; }
    DataTable { height: 1fr; overflow-x: hidden; scrollbar-size-vertical: 1; }
    #detail { height: 7; padding: 0 1; border-top: solid $panel; overflow-y: auto; }
    #notice { min-height: 1; padding: 0 1; color: $text-accent; }
    """

    def __init__(self) -> None:
        super().__init__()
        self._player = Player()
        self._table = DataTable[Text](cursor_type="row", cursor_foreground_priority="css")

    def compose(self) -> ComposeResult:
        yield from (Static(id="heading"), self._table, Static(id="detail"), Static(id="notice"), Footer())

    def on_unmount(self) -> None:
        self._player.stop()

    def _head(self, title: str, hint: str) -> None:
        self.query_one("#heading", Static).update(Text.assemble((title, "bold"), "  ", (hint, "dim")))

    def _tell(self, notice: str) -> None:
        self.query_one("#notice", Static).update(Text(one_line(notice)))

    @work(thread=True, exclusive=True)
    def _play(self, ledger: Ledger, line: Line) -> None:
        try:
            self._player.play(ledger, line)
        except RambleError as error:
            if self.is_running:
                self.call_from_thread(self._tell, str(error))
