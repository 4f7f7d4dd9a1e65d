"""The dates and times that a file's name, or a tag, can be read as. Which reading is true is for `dating` to say."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone
from itertools import product

from capture import local_dates

_MONTH = r"(?<![^\W\d_])([^\W\d_][^\s\d_,()/@-]*+)"  # Any word. It is looked up afterwards.
_YEAR = r"((?:19|20)\d\d|25[4-9]\d)"
_ANY_YEAR = r"((?:19|20)\d\d|25[4-9]\d|139\d|14[0-2]\d)"  # Buddhist and Persian ones too.
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_GAP = r"[\W_]{0,3}"
_OF = rf"{_GAP}(?:[a-z]{{2}}[ _-])?"  # As in "14 de marzo de 2026".

# Each kind of date with the orders that its three parts can be in, the usual one first.
_WITH_YEAR = [
    (rf"{_ANY_YEAR}[-_. /:年년] ?(\d\d?)[-_. /:月월] ?(\d\d?)", "ymd"),
    (rf"{_ANY_YEAR}(\d\d)(\d\d)", "ymd"),
    (rf"(\d\d?)[-_. ] ?(\d\d?)[-_. ] ?{_YEAR}", "dmy mdy"),
    (rf"(\d\d)(\d\d){_YEAR}", "dmy mdy"),
    (rf"{_YEAR}{_GAP}{_MONTH}{_GAP}{_DAY}", "ymd"),
    (rf"{_DAY}{_OF}{_MONTH}{_OF}{_YEAR}", "dmy"),
    (rf"{_MONTH}{_GAP}{_DAY}[\W_]{{1,3}}{_YEAR}", "mdy"),
]
_WITH_SHORT_YEAR = [
    (r"(\d\d)(\d\d)(\d\d)", "ymd dmy mdy"),
    (r"(\d\d?)\.(\d\d?)\.(\d\d)", "dmy ymd mdy"),
    (r"(\d\d?)[-_](\d\d?)[-_](\d\d)", "dmy ymd mdy"),
]
_WITHOUT_YEAR = [(rf"{_DAY}{_OF}{_MONTH}()", "dmy"), (rf"{_MONTH}{_GAP}{_DAY}()", "mdy")]

_CLOCK = re.compile(
    r"""(?P<joint>\D{0,16}?)
    (?: (?P<compact>\d{4}|\d{6}(?:\d{3})?)
      | (?P<hour>\d\d?) [-_.:\ h\ua789] (?P<minute>\d\d) (?:[-_.:\ m\ua789] (?P<second>\d\d))?
      | (?P<bare>\d\d?) (?=[\ _]?[ap]\.?m) )
    (?!\d) (?:\.\d{3,9}(?!\d))?
    (?: [-\ _]? (?P<half>[ap])\.?\ ?m(?![a-z])\.? )?
    (?: (?P<utc>[-_]?z|\ z$|[-\ _]?(?:utc|gmt))? [\ _]?
        (?: (?P<sign>[+-]) (?P<hours>1[0-4]|0?\d) (?:[-_.:\ua789]?(?P<minutes>00|30|45))? )? (?![a-z\d]) )?
    """,
    re.VERBOSE,
)
_WORD = re.compile(r"[^\W\d_][^\s\d_,()-]*")
_EPOCH = re.compile(r"(?<![\d+])(1[3-9]\d{8})(?:\d{3})?(?!\d)")
_COUNTER = re.compile(r"[-_ ]\d{2,}")
CONFLICT = re.compile(
    r"\([^()]*[ck]onfli[^()]*\)|(?:\.sync)?[-_]conflict-\d{8}-\d{6}(?:-[a-z\d]{7})?|~\d{8}-\d{6}", re.I
)


@dataclass(frozen=True)
class Reading:
    day: date
    clock: time | None = None  # Local time, unless it has a zone.
    doubtful: bool = False  # The digits may as well be a serial number.


def readings(text: str, this_year: int) -> list[Reading]:
    """The ways to read the clearest date in `text`, the most usual first."""
    text = CONFLICT.sub(" ", local_dates.plain(text))
    if found := _clearest(text, _WITH_YEAR, this_year):
        return found
    if epoch := _EPOCH.search(text):
        moment = datetime.fromtimestamp(int(epoch[1]), UTC)
        return [Reading(moment.date(), moment.timetz())]
    return _clearest(text, _WITH_SHORT_YEAR, this_year) or _clearest(text, _WITHOUT_YEAR, this_year)


def _clearest(text: str, kinds: list[tuple[str, str]], this_year: int) -> list[Reading]:
    """A date with a time beats one without, and then the leftmost wins."""
    dates = []
    for pattern, orders in kinds:
        # Inside a lookahead matches may overlap, so a counter before the date cannot swallow its first digits.
        for match in re.finditer(rf"(?<!\d)(?={pattern})", text):
            if found := list(_read(match, orders.split(), this_year)):
                dates.append((found[0].clock is None, match.start(), found))
    return min(dates, key=lambda entry: entry[:2])[2] if dates else []


def _read(match: re.Match[str], orders: list[str], this_year: int) -> Iterator[Reading]:
    rest, written = match.string[match.end(3) :], match.string[match.start() : match.end(3)]
    timed = _CLOCK.match(rest)
    clock = _clock(timed) if timed else None
    if rest[:1].isdigit() and not clock:
        return
    if timed and timed["half"] and orders[0] == "dmy" and "." not in written:
        orders = sorted(orders, key=lambda order: order != "mdy")  # Who writes AM and PM mostly puts the month first.
    for order in orders:
        year, month, day = (match[order.index(part) + 1] for part in "ymd")
        years = [this_year, this_year - 1] if not year else [int(year) + (2000 if len(year) <= 2 else 0)]
        counted = bool(year and _COUNTER.match(rest))
        doubtful = len(year) < 4 and (not (clock or counted) or years[0] < 2010)
        doubtful |= not clock and written.isdigit() and not 1900 < years[0] < 2100
        months = [int(month)] if month.isdigit() else local_dates.english_month(month)
        if not months and (year or clock):
            months = local_dates.months(month)
            doubtful |= len(month) <= 3 and order != "dmy"  # "Set 2 2026" is no day in September.
        for number, nth in product(years, months):
            with suppress(ValueError):
                yield Reading(local_dates.day_in(number, nth, int(day)), clock, doubtful)


def _clock(match: re.Match[str]) -> time | None:
    words = [word for word in _WORD.findall(match["joint"]) if word not in ("t", "at", "日", "일")]
    if digits := match["compact"]:
        if len(digits) == 4 and (words or (digits.startswith("00") and match["joint"] not in ("", "t"))):
            return None  # 0001 is a counter far more often than a minute past midnight.
        hour, minute, second = int(digits[:2]), int(digits[2:4]), int(digits[4:6] or 0)
    else:
        hour, minute, second = int(match["hour"] or match["bare"]), int(match["minute"] or 0), int(match["second"] or 0)
    if hour <= 12:
        after = _WORD.findall(match.string[match.end() :])  # Several words after the time are a title.
        halves = map(local_dates.half_of_day, words[-1:] + (after if len(after) == 1 else []))
        if half := match["half"] or next(filter(None, halves), None):
            hour = hour % 12 + (12 if half == "p" else 0)
    try:
        clock = time(hour, minute, second)
    except ValueError:
        return None
    return clock.replace(tzinfo=_zone(match, clock))


def _zone(match: re.Match[str], clock: time) -> timezone | None:
    if match["sign"]:
        hours, minutes = int(match["hours"]), int(match["minutes"] or 0)
        # Otherwise -2 is a counter, and the 0800 of 0731-0800 is when it ended.
        has_seconds = match["second"] or len(match["compact"] or "") > 4
        ends = match["sign"] == "-" and not has_seconds and 0 <= hours - clock.hour <= 2
        if match["utc"] or match["joint"] == "t" or (match["minutes"] and len(match["hours"]) == 2 and not ends):
            return timezone(int(f"{match['sign']}1") * timedelta(hours=hours, minutes=minutes))
    return UTC if match["utc"] else None
