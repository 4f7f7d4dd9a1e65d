"""The phrases of an English sentence that could be a day or a time, and what each would mean.

Whether one is when the item is due ("by the third", but not "the third floor") is for `route.dates` to judge.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cache

from dateutil.relativedelta import relativedelta, weekday

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
CARDINALS = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"),
    *("thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen", "twenty"),
)
ORDINALS = (
    *("zeroth", "first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"),
    *("eleventh", "twelfth", *(f"{teen}th" for teen in CARDINALS[13:20]), "twentieth"),
)
JUST_PAST = timedelta(days=21)  # "The 3rd of March", said on the 11th, is not next year's.

_SPELLED = {
    **{word: str(number) for number, word in enumerate(CARDINALS)},
    **{word: f"{number}th" for number, word in enumerate(ORDINALS)},
    **{"thirty": "30", "forty": "40", "fifty": "50", "sixty": "60", "ninety": "90", "thirtieth": "30th"},
    **{name[:3]: name for name in MONTHS},
    **{"sept": "september", "tues": "tuesday", "weds": "wednesday", "thurs": "thursday", "fri": "friday"},
}
_TOKEN = re.compile(r"\d{4}-\d\d-\d\d|\d+(?:[:./,]\d+)+|\d+(?:st|nd|rd|th)\b|\d+|o'clock|'s\b|[^\W\d]+|[,;.?!$£€%#]")
_HOLIDAYS = {
    **{"christmas eve": (12, 24), "christmas day": (12, 25), "boxing day": (12, 26), "halloween": (10, 31)},
    **{"new year 's eve": (12, 31), "new year 's day": (1, 1), "valentine 's day": (2, 14)},
}


@dataclass(frozen=True)
class Clock:
    minutes: int  # After midnight. If not `exact`, it may be twelve hours later.
    exact: bool


Meaning = date | datetime | Clock | relativedelta  # The last is by how much an item moves.


@dataclass(frozen=True)
class Phrase:
    start: int  # [start, end) over `text.split()`.
    end: int
    meaning: Meaning | None  # None if there is no such day, or it has passed.
    before: str  # The words on either side, in lower case, with numbers as figures and spaces around marks.
    words: str
    after: str


def phrases(text: str, now: datetime) -> Iterator[Phrase]:
    """In order. Of two that start together, the longer."""
    tokens = _tokens(text)
    line = "".join(f"{token} " for token, _ in tokens)
    at = 0
    while at < len(line):
        matches = [(match, read) for pattern, read in _compiled() if (match := pattern.match(line, at))]
        if not matches:
            at = line.index(" ", at) + 1
            continue
        match, read = max(matches, key=lambda one: one[0].end())
        try:
            meaning = read(match, now)
        except (ValueError, OverflowError):  # The 31st of June.
            meaning = None
        first, last = tokens[line.count(" ", 0, at)][1], tokens[line.count(" ", 0, match.end() - 1)][1]
        yield Phrase(first, last + 1, meaning, line[:at].strip(), match[0].strip(), line[match.end() :].strip())
        at = match.end()


def _tokens(text: str) -> list[tuple[str, int]]:
    """Each with the index of its word. Numbers become figures, and every ordinal ends in "th"."""
    tokens: list[tuple[str, int]] = []
    tens = False
    for index, word in enumerate(text.casefold().replace("\u2019", "'").split()):
        if re.fullmatch(r"(?:u+[mh]+|erm?|ah+)\W*", word):
            if tokens and tokens[-1][0] == ",":
                tokens.pop()
            continue
        for said in _TOKEN.findall(re.sub(r"(?<![a-z])([ap])\.m\b\.?", r"\1m", word).replace("...", "")):
            token = _SPELLED.get(said) or re.sub(r"(?<=\d)(?:st|nd|rd)$", "th", said)
            if tens and said.isalpha() and re.fullmatch(r"[1-9](?:th)?", token):
                tokens[-1] = tokens[-1][0][0] + token, tokens[-1][1]
            else:
                tokens.append((token, index))
            tens = said.endswith("ty") and token.isdigit()
    return tokens


Match = re.Match[str]
Reader = Callable[[Match, datetime], Meaning | None]
_RULES: list[tuple[str, Reader]] = []
_PARTS = {  # In a rule, every word is followed by a space.
    "WEEKDAY": rf"(?P<weekday>{'|'.join(WEEKDAYS)}) ",
    "MONTH": rf"(?P<month>{'|'.join(MONTHS)}) ",
    "YEAR": r"(?:(?:, )?(?P<year>20\d\d|19\d\d|next year) )?",
    "LENGTH": r"(?P<count>\d{1,3}|an?|another|half an) (?P<half>and a half )?"
    r"(?P<unit>minute|hour|day|week|fortnight|month|year)s? (?P<and_half>and a half )?",
    "HOUR": r"(?P<hour>[01]?\d|2[0-3])",
    "HALF": r"(?:o'clock )?(?:(?P<half>[ap]) ?m )?",
}


def _rule(*patterns: str) -> Callable[[Reader], Reader]:
    def add(read: Reader) -> Reader:
        _RULES.extend((pattern, read) for pattern in patterns)
        return read

    return add


@cache  # Not at import: most commands read no date.
def _compiled() -> list[tuple[re.Pattern[str], Reader]]:
    return [(re.compile(re.sub("|".join(_PARTS), lambda name: _PARTS[name[0]], one)), read) for one, read in _RULES]


def _part(match: Match, name: str) -> str:
    return match.groupdict().get(name) or ""


def _next(name: str, today: date) -> date:
    return today + relativedelta(days=1, weekday=WEEKDAYS.index(name))


def _length(match: Match) -> relativedelta:
    count = int(match["count"]) if match["count"].isdigit() else 0.5 if match["count"] == "half an" else 1
    count += 0.5 if match["half"] or match["and_half"] else 0
    if match["unit"] in ("month", "year"):
        return relativedelta(months=int(count * (12 if match["unit"] == "year" else 1)))
    if match["unit"] in ("minute", "hour"):
        return relativedelta(minutes=int(count * (60 if match["unit"] == "hour" else 1)))
    return relativedelta(days=int(count * {"day": 1, "week": 7, "fortnight": 14}[match["unit"]]))


def _month(match: Match, today: date) -> date:
    """The first day of the month that is meant."""
    if name := _part(match, "month"):
        number = MONTHS.index(name) + 1
        return date(today.year + (number < today.month), number, 1)
    return today + relativedelta(day=1, months=int("next month" in match[0]))


@_rule("today ", "tonight ", "this (?:morning|afternoon|evening|lunchtime) ")
def _today(match: Match, now: datetime) -> date:
    return now.date()


@_rule("(?:the )?(?:end|close) of (?:the )?(?:day|play|business) (?!(?:on )?(?:tomorrow|[a-z]{3,6}day) )")
def _end_of_day(match: Match, now: datetime) -> date:
    return now.date()


@_rule("(?P<after>(?:the )?day after )?tomorrow ")
def _tomorrow(match: Match, now: datetime) -> date:
    return now.date() + timedelta(2 if match["after"] else 1)


@_rule("(?:this |next )?(?:coming )?WEEKDAY", "WEEKDAYthis week ")
def _weekday(match: Match, now: datetime) -> date:
    this = "this" in match[0].split() and "coming" not in match[0]
    return _next(match["weekday"], now.date() - timedelta(this))


@_rule(
    "WEEKDAY(?:morning |afternoon |evening |night )?(?:, )?(?:of |the )?(?:next week|week after next) ",
    "(?:next week|week after next) (?:, )?(?:on |by )?(?:the )?WEEKDAY",
)
def _weekday_of_week(match: Match, now: datetime) -> date:
    monday = now.date() + timedelta(days=-now.weekday(), weeks=2 if "after" in match[0] else 1)
    return monday + timedelta(WEEKDAYS.index(match["weekday"]))


@_rule("WEEKDAY(?:after next|week) ", "the WEEKDAYafter (?=[,.]|$)", "the following WEEKDAY")
def _weekday_after(match: Match, now: datetime) -> date:
    return _next(match["weekday"], now.date()) + timedelta(weeks=1)


@_rule(
    r"(?:WEEKDAY(?:, )?)?(?:the )?(?P<day>[0-3]?\d)(?:th)? (?:of )?MONTHYEAR",
    r"(?:WEEKDAY(?:, )?)?MONTH(?:the )?(?P<day>[0-3]?\d)(?:th)? (?![ap]m |o'clock)YEAR",
    r"(?P<year>\d{4})-(?P<number>\d\d)-(?P<day>\d\d) ",
    r"(?P<day>1[3-9]|[23]\d)/(?P<number>0?\d|1[0-2])(?:/(?P<year>20\d\d))? ",  # 3/4 is March or April.
    r"(?P<number>0?\d|1[0-2])/(?P<day>1[3-9]|[23]\d)(?:/(?P<year>20\d\d))? ",
    f"(?P<holiday>{'|'.join(_HOLIDAYS)}) ",
)
def _calendar_day(match: Match, now: datetime) -> date | None:
    today, year = now.date(), _part(match, "year")
    month, day = _HOLIDAYS.get(_part(match, "holiday")) or (
        int(_part(match, "number") or MONTHS.index(match["month"]) + 1),
        int(match["day"]),
    )
    if year:
        found = date(int(year) if year.isdigit() else today.year + 1, month, day)
    else:
        since = today - JUST_PAST
        found = date(since.year + ((month, day) < (since.month, since.day)), month, day)
    return found if found >= today else None


@_rule(r"(?:WEEKDAY(?:, )?(?:the )?|the )(?P<day>[0-3]?\d)th (?:(?:of )?(?:the|this|next) month )?")
def _day_of_month(match: Match, now: datetime) -> date | None:
    today, day = now.date(), int(match["day"])
    months = (_month(match, today) + relativedelta(months=ahead, day=day) for ahead in range(4))
    days = [one for one in months if one.day == day and one > today]
    return next(iter([one for one in days if WEEKDAYS[one.weekday()] == match["weekday"]] or days), None)


@_rule("(?:the )?(?:(?P<which>[1-4])th|last) WEEKDAY(?:of |in )(?:MONTH|(?:the|this|next) month )")
def _weekday_of_month(match: Match, now: datetime) -> date:
    which = int(match["which"] or -1)
    step = relativedelta(day=31 if which < 0 else 1, weekday=weekday(WEEKDAYS.index(match["weekday"]), which))
    first = _month(match, now.date())
    return (
        first + step if first + step >= now.date() else first + relativedelta(months=12 if match["month"] else 1) + step
    )


@_rule("(?:the )?(?:end|last day) of (?:MONTH|(?:the |this |next )?month )", "month end ")
def _end_of_month(match: Match, now: datetime) -> date:
    return _month(match, now.date()) + relativedelta(day=31)


@_rule(
    "(?:in |within )(?:exactly |the next )?LENGTH",
    "(?:in )?LENGTH(?:from now|(?:'s )?time) ",
    r"(?:in )?(?=\w+ (?:week|fortnight|\w+ from))LENGTH"
    "(?:from |on )?(?:this |next )?(?:today |(?P<tomorrow>tomorrow) |WEEKDAY)",
)
def _from_now(match: Match, now: datetime) -> date | datetime:
    if match["unit"] in ("minute", "hour"):
        return now.replace(second=0, microsecond=0) + _length(match)
    name = _part(match, "weekday")
    return (_next(name, now.date()) if name else now.date() + timedelta(bool(_part(match, "tomorrow")))) + _length(
        match
    )


@_rule(
    "LENGTH(?P<way>later|earlier|sooner|early|late) ",
    "(?P<way>back|forward|up|out|off|on|postponed|delayed|extended|slipped|pushed|moved) (?:it )?(?:by |for )?LENGTH"
    "(?!from |on |today |tomorrow |later |earlier |sooner |time )",
    "by LENGTH(?!from |on |today |tomorrow )",
)
def _shift(match: Match, now: datetime) -> relativedelta:
    sooner = re.search(r"\b(?:forward|up|earlier|sooner|early)\b", match.string[: match.end()])
    return -_length(match) if sooner else _length(match)


@_rule("same (?:time|day) (?:next week|the week after|the following week) (?!on |[a-z]{3,6}day )")
def _a_week_on(match: Match, now: datetime) -> relativedelta:
    return relativedelta(weeks=1)


@_rule("(?:12 )?(?:noon|midday) ")
def _noon(match: Match, now: datetime) -> Clock:
    return Clock(12 * 60, exact=True)


@_rule("(?:12 )?midnight ")
def _midnight(match: Match, now: datetime) -> Clock:
    return Clock(24 * 60 - 1, exact=True)  # "By midnight on Friday" is still Friday.


@_rule(
    "HOUR(?:[:.]| oh | o | (?=[1-5]\\d|0\\d))(?P<minute>[0-5]?\\d) HALF",
    r"(?:(?<=\bat )|(?=\d+ [ap]m ))HOUR(?P<minute>[0-5]\d) HALF",
    r"HOUR (?=o'clock |[ap] ?m |in the (?:morning|afternoon|evening) )HALF",
    "(?:a )?(?P<past>half|quarter|[12]?[05]) (?:minutes )?(?:past |after )HOUR HALF",
    "(?P<past>half) HOUR HALF",
    r"(?<!from )(?:a )?(?P<to>quarter|5|10|20|25) (?:minutes )?(?:to|till) HOUR HALF",
    # A bare number needs a word before it that could lead to a time.
    r"(?:(?<=\b(?:at|by|to|is|no|it) )|(?<=\b(?:for|now|til) )|(?<=\b(?:till|from|that|mean|wait) )|(?<=(?:'s|ay) )"
    r"|(?<=\b(?:until|about|sorry) )|(?<=\b(?:before|around|rather) )|(?<=\bbetween )|(?<=\bactually )|(?<=, )"
    r"|(?<=\b(?:morning|evening|tonight) )|(?<=\btomorrow ))HOUR (?:hundred )?HALF",
)
def _clock(match: Match, now: datetime) -> Clock:
    hour, offset = int(match["hour"]), _part(match, "past") or _part(match, "to") or _part(match, "minute") or "0"
    minutes = ({"half": 30, "quarter": 15}.get(offset) or int(offset)) * (-1 if _part(match, "to") else 1)
    if hour > 12 or match["hour"].startswith("0"):
        return Clock((hour * 60 + minutes) % 1440, exact=True)
    minutes = (hour * 60 + minutes) % 720
    return Clock(minutes + 720 * (match["half"] == "p"), exact=bool(match["half"]))
