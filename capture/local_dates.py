"""What other languages and calendars write in a date. The words are dateparser's, which is loaded only for them."""

import re
import time
import unicodedata
from collections import defaultdict
from datetime import date
from functools import cache
from importlib import import_module

_LANGUAGES = 60  # The most written ones. Among all 200, too many ordinary words are some language's month.
MONTHS = ["january", "february", "march", "april", "may", "june"]
MONTHS += ["july", "august", "september", "october", "november", "december"]
_PERSIAN_EPOCH = date(2026, 3, 21).toordinal() - 365 * 1405 - (8 * 1405 + 21) // 33
_EAST_ASIAN_CLOCK = re.compile(r"(\d\d?)[時时点點시] ?(\d\d?)[分분]?(?: ?(\d\d?)[秒초])?")


def plain(text: str) -> str:
    """In lower case, with Western digits, and with a zone's letters as an offset."""
    text = "".join(str(unicodedata.decimal(one, one)) for one in text if unicodedata.category(one) != "Cf")
    text = re.sub(r"\s", " ", unicodedata.normalize("NFKC", text)).replace("\u2212", "-")
    text = _EAST_ASIAN_CLOCK.sub(lambda match: f"{match[1]}:{match[2]:0>2}:{match[3] or 0:0>2}", text)
    return re.sub(r"(?<=[\dM])[ _]([A-Z]{2,3}T)(?![A-Za-z])", _offset, text).lower()


def english_month(word: str) -> list[int]:
    return [number for number, name in enumerate(MONTHS, 1) if _key(word) in (name, name[:3], name[:4])]


def months(word: str) -> list[int]:
    """Several where languages disagree: listopad is November in Polish, and October in Croatian."""
    return english_month(word) or [MONTHS.index(name) + 1 for name in _words().get(_key(word), ()) if name in MONTHS]


def half_of_day(word: str) -> str | None:
    """As "a" or "p"."""
    return next((name[0] for name in _words().get(_key(word), ()) if name in ("am", "pm")), None)


def day_in(year: int, month: int, day: int) -> date:
    """The year tells the calendar: Persian, Gregorian or Buddhist."""
    if year >= 1900:
        return date(year - 543 * (year > 2500), month, day)
    if not (1 <= month <= 12 and 1 <= day <= (31 if month < 7 else 30)):
        raise ValueError("no such day")
    new_year = _PERSIAN_EPOCH + 365 * year + (8 * year + 21) // 33  # Eight leap years in 33.
    return date.fromordinal(new_year + 30 * (month - 1) + min(month - 1, 6) + day - 1)


def _key(word: str) -> str:
    return word.replace(".", "").removeprefix("日").removeprefix("일")


@cache
def _words() -> dict[str, list[str]]:
    """By word, what it means in English, in the most written language first."""
    from dateparser.data import language_order

    found = defaultdict(list, {word: ["pm"] for word in ("中午", "傍晚", "晚上")})
    for language in language_order[:_LANGUAGES]:
        info = import_module(f"dateparser.data.date_translation_data.{language}").info
        for name in (*MONTHS, "am", "pm"):
            for word in {_key(plain(word)) for word in info.get(name, ())}:
                if name not in found[word] and (len(word) > 2 or name not in MONTHS or not word.isascii()):
                    found[word].append(name)
    return dict(found)


def _offset(match: re.Match[str]) -> str:
    if match[1] in (*time.tzname, "GMT", "CST", "IST"):  # Each of the last two stands for three zones.
        return match[0]
    from dateparser.timezones import timezone_info_list

    seconds = next((s for group in timezone_info_list for name, s in group["timezones"] if name == match[1]), None)
    if seconds is None:
        return match[0]
    return f" utc{'-' if seconds < 0 else '+'}{abs(seconds) // 3600:02}{abs(seconds) // 60 % 60:02}"
