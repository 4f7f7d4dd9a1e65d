"""A page to read, for `week` and `rollup`: wrapped and coloured in a terminal, and plain whole lines in a pipe."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from ramble.output import say
from ramble.text import credit, one_line

if TYPE_CHECKING:
    from ramble.memory.passages import Passage

WIDEST = 88  # Columns. Longer lines of prose are hard to follow.
_MARKS = {"[ ]": ("○", "dim"), "[x]": ("✓", "green")}


@dataclass(frozen=True)
class Row:
    label: str
    text: str
    source: "Passage | None" = None  # To link to.
    mark: str = ""
    aside: bool = False


def quote(sentences: Sequence["Passage"]) -> str:
    runs = groupby(sentences, lambda one: one.author)
    return " ".join(" ".join(one.words for one in run) + credit(author) for author, run in runs)


def sentence_record(one: "Passage") -> dict[str, object]:
    where = {"path": one.path, "line": one.line, "date": str(one.at.date())}
    return {"id": one.id or None, "text": one.words, **where, "author": one.author or None}


class Page:
    def __init__(self, root: Path, label_width: int = 6) -> None:
        from rich.console import Console

        self._root, self._label_width = root.resolve(), label_width
        self._console = Console(highlight=False) if sys.stdout.isatty() else None
        self._fancy = bool(self._console and not self._console.options.ascii_only)

    def title(self, text: str) -> None:
        self.end()
        self._line(text, "bold")

    def heading(self, text: str) -> None:
        self.gap()
        rule = " " + "─" * (self._width - len(text) - 3) if self._fancy else ""
        self._line(text, "bold", rule)

    def subheading(self, text: str, aside: str = "") -> None:
        self.gap()
        self._line(text, "bold magenta", aside and f"  {aside}")

    def gap(self) -> None:
        say()

    def end(self) -> None:
        """A terminal gets a margin above and below."""
        if self._console:
            say()

    def rows(self, rows: Sequence[Row]) -> None:
        for row in rows:
            if self._console:
                self._lay_out(row)
            else:
                text = f"({row.text})" if row.aside else " ".join(filter(None, [row.mark, row.text]))
                say(f"  {row.label:<{self._label_width}}  {text}" + (f"  {row.source.place}" if row.source else ""))

    def files(self, about: Mapping[str, str]) -> None:
        """A line for each of these paths."""
        from rich.style import Style
        from rich.text import Text

        self.end()
        for path, text in about.items():
            if self._console:
                link = Style(color="cyan", link=(self._root / path).as_uri())
                gap = " " * (max(map(len, about)) - len(path) + 2)
                self._console.print(Text.assemble("  ", (path, link), gap, one_line(text)))
            else:
                say(f"{path}  {text}")
        self.end()

    def ask(self, question: str, keys: str = "") -> str:
        """A line of standard input. Raises EOFError if there is none."""
        if sys.stdin.isatty():  # Standard output may be a pipe, and the question is no result.
            dim = f"\x1b[2m{keys}\x1b[0m" if self._console and self._console.color_system else keys
            print(f"\n  {dim}\n" * bool(keys) + f"  {question}> ", end="", file=sys.stderr, flush=True)
        return input().strip()

    @property
    def _width(self) -> int:
        return min(self._console.width, WIDEST) if self._console else WIDEST

    def _line(self, text: str, style: str, aside: str = "") -> None:
        from rich.text import Text

        if self._console:
            self._console.print(Text.assemble("  ", (one_line(text), style), (aside, "dim")))
        else:
            say(text + aside)

    def _lay_out(self, row: Row) -> None:
        from rich.style import Style
        from rich.text import Text

        assert self._console
        mark, colour = _MARKS[row.mark] if row.mark and self._fancy else (row.mark, "")
        lead = Text.assemble("  ", (row.label.ljust(self._label_width), "cyan"), "  ", (mark and f"{mark} ", colour))
        text = Text.assemble((one_line(row.text), "magenta" if row.aside else ""))
        if row.source:
            text.append(f"  {row.source.place}", Style(dim=True))
            text.stylize(Style(link=(self._root / row.source.path).as_uri()), -len(row.source.place))
        for number, line in enumerate(text.wrap(self._console, max(self._width - lead.cell_len, 10))):
            line.rstrip()
            self._console.print((Text(" " * lead.cell_len) if number else lead) + line, soft_wrap=True)
