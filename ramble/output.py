"""Printing: results to standard output, everything else to standard error, and never a control character."""

import json
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING

from ramble.text import one_line

if TYPE_CHECKING:
    from ramble.memory import Ledger, Line, Revision

_ABSENT = {"private": "(off the record)", "held": "(perhaps off the record: `ramble review` shows it)"}

_SHOWN = ("closed", "reopened", "rested")


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else one_line(character) or " " for character in text)


def say(text: str = "") -> None:
    """One line of results."""
    print(_printable(text), flush=True)


def say_json(record: Mapping[str, object]) -> None:
    print(json.dumps(record))


def warn(text: str) -> None:
    print(_printable(text), file=sys.stderr, flush=True)


def describe_line(line: "Line") -> str:
    absent = _ABSENT.get(line.route, "(words not kept)")
    aside = " (probably not speech)" if line.doubtful else f" (same item as {line.repeats})" if line.repeats else ""
    return f"  {line.id}  {line.route:<7}  {line.text or absent}{aside}"


def describe_revision(revision: "Revision") -> list[str]:
    """What went where."""
    shown = {(one.item, one.change): one.text for one in revision.own_events if one.change in _SHOWN}
    return [
        *map(describe_line, revision.lines),
        *(f"  {item_id}  {change:<7}  {words}" for (item_id, change), words in shown.items()),
    ]


def say_revision(revision: "Revision") -> None:
    for row in describe_revision(revision):
        say(row)


def heading(ledger: "Ledger") -> str:
    return f"{ledger.recorded_at:%Y-%m-%d %H:%M}  {ledger.source}  ({ledger.id})"
