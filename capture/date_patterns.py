"""The dates and times that a file's name, or a tag, can be read as. Which reading is true is for `dating` to say."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone

_MONTHS = ["january", "february", "march", "april", "may", "june"]
_MONTHS += ["july", "august", "september", "october", "november", "december"]
_MONTH = "(?<![a-z])(" + "|".join(f"{name}|{name[:3]}" for name in _MONTHS) + "|sept)(?![a-z])"
_YEAR = r"((?:19|20)\d\d)"
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_GAP = r"[\W_]{0,3}"

# Each kind of date with the orders that its three parts can be in, the usual one first.
_WITH_YEAR = [
    (rf"{_YEAR}[-_. /:年년] ?(\d\d?)[-_. /:月월] ?(\d\d?)", "ymd"),
    (rf"{_YEAR}(\d\d)(\d\d)", "ymd"),
    (rf"(\d\d?)[-_. ] ?(\d\d?)[-_. ] ?{_YEAR}", "dmy mdy"),
    (rf"(\d\d)(\d\d){_YEAR}", "dmy mdy"),
    (rf"{_YEAR}{_GAP}{_MONTH}{_GAP}{_DAY}", "ymd"),
    (rf"{_DAY}{_GAP}{_MONTH}{_GAP}{_YEAR}", "dmy"),
    (rf"{_MONTH}{_GAP}{_DAY}[\W_]{{1,3}}{_YEAR}", "mdy"),
]
_WITH_SHORT_YEAR = [
    (r"(\d\d)(\d\d)(\d\d)", "ymd dmy mdy"),
    (r"(\d\d?)\.(\d\d?)\.(\d\d)", "dmy ymd mdy"),
    (r"(\d\d?)[-_](\d\d?)[-_](\d\d)", "dmy ymd mdy"),
]
_WITHOUT_YEAR = [(rf"{_DAY}{_GAP}{_MONTH}()", "dmy"), (rf"{_MONTH}{_GAP}{_DAY}()", "mdy")]

_CLOCK = r"""
    (?: (?P<compact>\d{4}|\d{6}(?:\d{3})?)
      | (?P<hour>\d\d?) [-_.:\ h時时\ua789] (?P<minute>\d\d) (?:[-_.:\ m分\ua789] (?P<second>\d\d))?
      | (?P<bare>\d\d?) (?=[\ _]?[ap]\.?m) )
    (?!\d) (?:\.\d{3,9}(?!\d))?
    (?: [-\ _]? (?P<half>[ap])\.?\ ?m(?![a-z])
      | (?P<utc>z|[\ _]?(?:utc|gmt))? (?P<offset>[+-](?:0\d|1[0-4]):?(?:00|30|45))? (?![a-z\d]) )?
"""
_JOINED_CLOCK = re.compile(
    r"(?P<joint>t|[日일]?[\W_]{0,3}(?:(?:at|um|om|à|às|kl|klo|alle|a\ las?|\u0432)[\W_]{1,2})?)" + _CLOCK, re.VERBOSE
)
_EPOCH = re.compile(r"(?<![\d+])(1[3-9]\d{8})(?:\d{3})?(?!\d)")
_COUNTER = re.compile(r"[-_ ]\d{2,}")
_CONFLICT = re.compile(r"\([^()]*[ck]onfli[^()]*\)|[-_]conflict-\d{8}-\d{6}(?:-[a-z\d]{7})?|~\d{8}-\d{6}")


@dataclass(frozen=True)
class Reading:
    day: date
    clock: time | None = None  # Local time, unless it has a zone.
    doubtful: bool = False  # The digits may as well be a serial number.


def readings(text: str, this_year: int) -> list[Reading]:
    """The ways to read the clearest date in `text`, the most usual first."""
    text = _CONFLICT.sub(" ", re.sub(r"\s", " ", text.lower()))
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
    rest = match.string[match.end(3) :]
    timed = _JOINED_CLOCK.match(rest)
    clock = _clock(timed) if timed else None
    if rest[:1].isdigit() and not clock:
        return
    if timed and timed["half"] and orders[0] == "dmy" and "." not in match.string[match.start() : match.end(3)]:
        orders = sorted(orders, key=lambda order: order != "mdy")  # Who writes AM and PM mostly puts the month first.
    for order in orders:
        year, month, day = (match[order.index(part) + 1] for part in "ymd")
        years = [this_year, this_year - 1] if not year else [int(year) + (2000 if len(year) <= 2 else 0)]
        counted = bool(year and _COUNTER.match(rest))
        doubtful = len(year) < 4 and (not (clock or counted) or years[0] < 2010)
        for number in years:
            with suppress(ValueError):
                yield Reading(date(number, _month(month), int(day)), clock, doubtful)


def _month(word: str) -> int:
    return int(word) if word.isdigit() else [name[:3] for name in _MONTHS].index(word[:3]) + 1


def _clock(match: re.Match[str]) -> time | None:
    if digits := match["compact"]:
        if len(digits) == 4 and digits.startswith("00") and match["joint"] not in ("", "t"):
            return None  # 0001 is a counter far more often than a minute past midnight.
        hour, minute, second = int(digits[:2]), int(digits[2:4]), int(digits[4:6] or 0)
    else:
        hour, minute, second = int(match["hour"] or match["bare"]), int(match["minute"] or 0), int(match["second"] or 0)
    if match["half"] and hour <= 12:
        hour = hour % 12 + (12 if match["half"] == "p" else 0)
    try:
        return time(hour, minute, second, tzinfo=_zone(match))
    except ValueError:
        return None


def _zone(match: re.Match[str]) -> timezone | None:
    offset = match["offset"]
    if offset and (offset[0] == "+" or match["utc"] or match["joint"] == "t"):  # Otherwise -0100 is a counter.
        sign = 1 if offset[0] == "+" else -1
        return timezone(sign * timedelta(hours=int(offset[1:3]), minutes=int(offset[-2:])))
    return UTC if match["utc"] else None
