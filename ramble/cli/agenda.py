import sys
from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from ramble.cli.options import Flags, Json, with_flags
from ramble.errors import UsageError
from ramble.output import say, say_json, warn
from ramble.text import credit, one_line

if TYPE_CHECKING:
    from ramble.memory import Item

Sections = dict[str, list[tuple[str, "Item"]]]  # By heading: when, and what.


@with_flags
def agenda(
    flags: Flags,
    json: Json = False,
    ics: Annotated[bool, typer.Option("--ics", help="Print an iCalendar file.")] = False,
) -> None:
    """Show what is due today, tomorrow and later."""
    from ramble.json_keys import item_record
    from ramble.memory.agenda import calendar, dated

    if json and ics:
        raise UsageError("Give --json or --ics, not both.")
    with flags.memory() as memory:
        items = dated(memory.state().live)
        if ics:
            sys.stdout.buffer.write(calendar(items, memory.index).encode())
        elif json:
            for item in items:
                say_json(item_record(item))
        elif not items:
            warn('Nothing has a date. Say when, as in "Call the dentist on Friday at ten", and it shows here.')
        else:
            (_lay_out if sys.stdout.isatty() else _say)(_sections(items, date.today()))


def _sections(items: list["Item"], today: date) -> Sections:
    from ramble.memory.agenda import agenda as by_day

    def day(due: date) -> str:
        return f"{due:%a} {due.day} {due:%b}" + (
            f" {due.year}" if abs(due.toordinal() - today.toordinal()) > 180 else ""
        )

    def rows(some: list["Item"], with_day: bool) -> list[tuple[str, "Item"]]:
        days = (day(item.due) if with_day and item.due else "" for item in some)
        times = (f"{item.due:%H:%M}" if isinstance(item.due, datetime) else "" for item in some)
        return [(f"{one} {time}".strip(), item) for one, time, item in zip(days, times, some, strict=True)]

    parts = by_day(items, today)
    sections = {
        f"Today, {day(today)}": rows(parts.today, False),
        f"Tomorrow, {day(today + timedelta(days=1))}": rows(parts.tomorrow, False),
        "Later": rows(parts.later, True),
        "Earlier": rows(parts.passed, True),
    }
    return {heading: found for heading, found in sections.items() if found}


def _say(sections: Sections) -> None:
    for number, (heading, rows) in enumerate(sections.items()):
        if number:
            say()
        say(heading)
        width = max(len(when) for when, _ in rows)
        for when, item in rows:
            say("  " + "  ".join(filter(None, [item.id, when.ljust(width), _words(item)])))


def _lay_out(sections: Sections) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console = Console(highlight=False)
    width = max(len(when) for rows in sections.values() for when, _ in rows)
    for heading, rows in sections.items():
        table = Table(box=None, show_header=False, padding=(0, 0, 0, 2), width=min(console.width, 100))
        table.add_column(style="cyan", width=width, justify="right", no_wrap=True)
        table.add_column(ratio=1, overflow="fold")
        table.add_column(style="dim", no_wrap=True)
        for when, item in rows:
            table.add_row(when, Text(_words(item)), item.id)
        console.print(Text(f"\n{heading}", "bold"), table)
    console.print()


def _words(item: "Item") -> str:
    return one_line(f"{item.group}: {item.text}" if item.group else item.text) + credit(item.author)
