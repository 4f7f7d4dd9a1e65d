"""When an item is due, from its words and the moment at which they were spoken."""

import re
from datetime import date, datetime, time, timedelta

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_HOURS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")


def due(
    text: str, spoken_at: datetime, language: str | None = None, *, was: date | datetime | None = None
) -> date | datetime | None:
    """A day, or a naive local time. `was` is the item's present date, if the sentence moves it."""
    if language not in (None, "en"):
        return None
    today, said = spoken_at.date(), text.casefold()
    day = was.date() if isinstance(was, datetime) else was
    clock = was.time() if isinstance(was, datetime) else None
    days = re.findall(rf"(?<!from )(?<!last )\b(today|tonight|tomorrow|{'|'.join(_WEEKDAYS)})\b", said)
    hours = re.findall(rf"\bat ({'|'.join(_HOURS)})\b", said)
    if not days and not hours:
        return None
    if days and days[-1] in _WEEKDAYS:
        day = today + timedelta((_WEEKDAYS.index(days[-1]) - today.weekday() - 1) % 7 + 1)
    elif days:
        day = today + timedelta(days[-1] == "tomorrow")
    if hours:
        hour = _HOURS.index(hours[-1]) + 1
        clock = time(hour + 12 if hour < 7 else hour)
    return datetime.combine(day or today, clock) if clock else day
