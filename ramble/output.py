"""Printing: results to standard output, everything else to standard error, and never a control character."""

import json
import sys
from collections.abc import Callable, Mapping
from datetime import date, datetime
from typing import TYPE_CHECKING

from ramble.text import credit, one_line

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
    return f"  {line.id}  {line.route:<7}  {line.text or absent}{_aside(line)}"


def _aside(line: "Line") -> str:
    if line.doubtful:
        return " (probably not speech)"
    if line.suggests and line.by != "owner":
        return f" ({line.suggests.question} `ramble fix {line.id} yes`)"
    if (line.by, line.route) == ("age", "journal"):
        return f" (an old task: `ramble fix {line.id} state` lists it)"
    if line.moves:
        return f" (moves {line.moves})"
    return f" (same item as {line.repeats})" if line.repeats and not line.opens else ""


def describe_due(due: date | None) -> str:
    """As a plain fact, whether or not it has passed."""
    if due is None:
        return ""
    return f" (due {due:%a %Y-%m-%d}{f' {due:%H:%M}' if isinstance(due, datetime) else ''})"


def describe_revision(revision: "Revision", words_of: Callable[[str], str] | None = None) -> list[str]:
    """What went where. Given each item's words, a question about an item is followed by them."""
    rows = []
    for line in revision.lines:
        dated = [event for event in line.events if event.change in ("opened", "moved")]
        pieces = [event for event in dated if event.spans[-1].end is not None]
        rows.append(describe_line(line) + "".join(describe_due(event.due) for event in dated if not pieces))
        for event in pieces:
            words = " ".join(span.words_in(line.text) for span in event.spans if span.utterance == line.id)
            rows.append(f"  {event.item}    item   {words}{describe_due(event.due)}")
        if words_of and line.suggests and line.suggests.item and line.by != "owner":
            rows.append(f"  {line.suggests.item}    about  {words_of(line.suggests.item)}")
    told = (event for event in revision.own_events if event.change in _SHOWN)
    shown = {(event.item, "dropped" if event.dropped else event.change): event.text for event in told}
    return rows + [f"  {item_id}  {change:<7}  {words}" for (item_id, change), words in shown.items()]


def say_revision(revision: "Revision", words_of: Callable[[str], str] | None = None) -> None:
    for row in describe_revision(revision, words_of):
        say(row)


def say_moved(ledger: "Ledger", dry_run: bool) -> None:
    say(f"{'Would move' if dry_run else 'Moved'} {ledger.source} ({ledger.id}) to {ledger.recorded_at:%Y-%m-%d %H:%M}.")
    say_revision(ledger.revisions[-1])


def heading(ledger: "Ledger") -> str:
    return f"{ledger.recorded_at:%Y-%m-%d %H:%M}  {ledger.source}{credit(ledger.author)}  ({ledger.id})"
