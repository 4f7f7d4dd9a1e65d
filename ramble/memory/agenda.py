"""The live items that have a date: by day, and as an iCalendar file."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from ramble.memory.events import Item
from ramble.memory.fields import write_due
from ramble.memory.index import Index
from ramble.text import credit


class Agenda(NamedTuple):
    today: list[Item]
    tomorrow: list[Item]
    later: list[Item]
    passed: list[Item]  # The latest first.


def dated(items: Iterable[Item]) -> list[Item]:
    """The soonest first. A day with no time comes before that day's times."""
    return sorted((item for item in items if item.due), key=lambda item: write_due(item.due) or "")


def agenda(items: Iterable[Item], today: date) -> Agenda:
    parts = Agenda([], [], [], [])
    for item in dated(items):
        days = (item.due or today).toordinal() - today.toordinal()
        parts.passed.insert(0, item) if days < 0 else parts[min(days, 2)].append(item)
    return parts


def calendar(items: Iterable[Item], index: Index) -> str:
    """An event for each. The same transcripts always give the same text."""
    import icalendar

    whole = icalendar.Calendar()
    whole.add("version", "2.0")
    whole.add("prodid", "-//ramble//agenda//EN")
    whole.add("x-wr-calname", "ramble")
    for item in dated(items):
        # A calendar takes a moved event for the same one by its UID, and for the newer by its sequence and stamp.
        steps = index.steps_of(index.paths_of_item(item.id))
        event = icalendar.Event()
        event.add("uid", f"{item.id}@ramble")
        event.add("sequence", max([0, *(step.n for step in steps)]))
        event.add("dtstamp", datetime.fromtimestamp(max([0, *(int(step.at) for step in steps)]), UTC))
        event.add("summary", item.text + credit(item.author))
        event.add("dtstart", item.due)  # With no zone, as it was spoken: three o'clock wherever one is.
        if item.due and not isinstance(item.due, datetime) and item.due < date.max:
            event.add("dtend", item.due + timedelta(days=1))
        whole.add_component(event)
    return bytes(whole.to_ical()).decode()
