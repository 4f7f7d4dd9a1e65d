"""Every time that the command line takes: 2026-03-14 07:30, or words such as "yesterday", which look back."""

import calendar
import re
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from ramble.errors import UsageError

_LONGEST = 100  # Characters. The library is slow to refuse a long text.
_YEAR_FIRST = re.compile(r"\d{4}(?:[-/.]\d\d?){0,2}(?!\d)")
_COUNTED = re.compile(r"[\d.]+ ?(?:year|month|week|day|hour|minute|second)")


@dataclass(frozen=True)
class When:
    """`first` and `last` are days, both included, unless a time of day was given: then both are that time."""

    first: date
    last: date
    moment: datetime  # The one time that stands for it, as `--at` needs.

    @property
    def start(self) -> datetime:
        return self.first if isinstance(self.first, datetime) else datetime.combine(self.first, time.min).astimezone()

    @property
    def end(self) -> datetime:
        return self.last if isinstance(self.last, datetime) else datetime.combine(self.last, time.max).astimezone()


def when(text: str, now: datetime | None = None) -> When:
    """Without an offset a time is local, and so is `now`."""
    words, now = " ".join(text.split()), now or datetime.now()
    try:
        found = _in_figures(words, now) or _in_words(words, now)
        if found and found.start <= found.end:  # Both fail for a year that the system cannot place.
            return found
    except (ValueError, OverflowError):
        pass
    raise UsageError(
        f'Cannot read the time {text!r}. Write it as yesterday, monday, "last week", "14 march 9pm", 2026-03-14 '
        'or "2026-03-14 07:30".'
    )


def _in_figures(text: str, now: datetime) -> When | None:
    """ISO 8601, or a time of today. These need no library."""
    try:
        day = date.fromisoformat(text)
        return When(day, day, datetime.combine(day, time.min).astimezone())
    except ValueError:
        pass
    try:
        return _exactly(datetime.fromisoformat(f"{now.date()} {text.zfill(5)}" if ":" in text[:3] else text))
    except ValueError:
        return None


def _exactly(moment: datetime) -> When:
    moment = moment if moment.tzinfo else moment.astimezone()
    return When(moment, moment, moment)


def _in_words(text: str, now: datetime) -> When | None:
    from dateparser.conf import settings
    from dateparser.date import DateDataParser
    from dateparser.languages.loader import default_loader

    if not 0 < len(text) <= _LONGEST:
        return None
    # With any other zone, the library takes its offset from a bare "9am" before it asks whether that has passed.
    chosen = {"RELATIVE_BASE": now, "TIMEZONE": "UTC", "PREFER_DATES_FROM": "past", "RETURN_TIME_AS_PERIOD": True}
    parsed = DateDataParser(languages=["en"], settings=chosen).get_date_data(text)
    found: datetime | None = parsed.date_obj
    plain = default_loader.get_locale("en").translate(text, settings=settings)  # "Yesterday" is "1 day ago".
    if found is None or not _uses_every_number(plain, found, parsed.period == "time"):
        return None
    if parsed.period == "time":
        return _exactly(found)

    # "Last week" is all of that week, but "a week ago" is one day.
    counted = _COUNTED.search(plain) and re.search(r"\d|\bago\b", text, re.IGNORECASE)
    first, last = _days(found.date(), "day" if counted else parsed.period)
    if parsed.period != "part_of_day":  # Without a time of day, it is the present one, as in `date -d yesterday`.
        found = datetime.combine(found.date() if _COUNTED.search(plain) else first, now.time())
    return When(first, last, found.astimezone())


def _uses_every_number(text: str, found: datetime, has_clock: bool) -> bool:
    """The library guesses: to it "the 5th" is May, 03/04 is March, and the 9 of "yesterday 9" is nothing."""
    if written := _YEAR_FIRST.match(text):
        parts = [int(part) for part in re.findall(r"\d+", written[0])]
        if parts != [found.year, found.month, found.day][: len(parts)]:
            return False
        text = text[written.end() :]
    meant = {found.year, found.day}
    if has_clock:
        text = re.sub(r"\d\d?(?::\d\d){1,2}|\d\d? ?[ap]m", "", text)
    return meant.issuperset(int(number) for number in re.findall(r"\d+", _COUNTED.sub("", text)))


def _days(day: date, period: str) -> tuple[date, date]:
    if period == "week":
        monday = day - timedelta(days=day.weekday())
        return monday, monday + timedelta(days=6)
    if period == "month":
        return day.replace(day=1), day.replace(day=calendar.monthrange(day.year, day.month)[1])
    if period == "year":
        return date(day.year, 1, 1), date(day.year, 12, 31)
    return day, day
