"""Due dates in Spanish, German and French, as far as dateparser reads them rightly.

Its own search takes "die" and "je" for weekdays and misreads spoken hours. So it is given a few words at a time, only
whole names count, and a time must be in figures. It takes 0.2 s to load, which English never pays.
"""

import re
from datetime import date, datetime, time, timedelta
from functools import cache
from typing import Any, NamedTuple

from route.date_phrases import MONTHS, WEEKDAYS
from route.words import words


class Language(NamedTuple):
    common: str  # Words that tell typed text from English.
    not_due_after: str  # "The photos from Sunday", "last Monday", "every Friday", "in the morning".
    not_due_with: str  # Anywhere in the sentence: a guess, or the past.
    two_days: str  # Turns "tomorrow" into the day after.


LANGUAGES = {
    "es": Language(
        "el la los las que al del tengo hay para por mañana hoy una",
        "(?<!antes )del?|desde(?: el)?|cada|los|la|esta|no(?: el)?",
        "o|quizás?|tal vez|a lo mejor|pasad[oa](?! mañana)|ayer|hace|fue|fui|era|he|\\w{3,}[éó](?<!café)(?<!bebé)",
        "pasado",
    ),
    "de": Language(
        "ich der das den dem muss zum zur ist und für um bis morgen heute noch nicht",
        "vo[nm]|seit|jeden|guten|heute|nicht(?: am)?|\\w+tag(?= morgen)|am(?= morgen)",
        "oder|vielleicht|eventuell|letzten?|vergangenen|gestern|war|waren|hatte|habe?|hat",
        "",
    ),
    "fr": Language(
        "je le la les dois faut à du des est pour chez demain aujourd'hui une au",
        "de|du|depuis|chaque|pas",
        "ou|peut être|derni(?:er|ère)|hier|était|j'ai(?! rendez)|il y a",
        "après",
    ),
}
_ENGLISH = frozenset({"the", "to", "i", "on", "at", "is", "for", "and", "my", "of", "by", "with", "it's"})
_LONGEST = 4  # Words in a date.
_CLOCK = re.compile(r"\b([01]?\d|2[0-3])(?::([0-5]\d)|(?:\.([0-5]\d))? ?uhr| ?h(?:eures)? ?([0-5]\d)?)\b")


def guess(text: str) -> str:
    """The language of typed text. English, unless another has more of its common words."""
    said = set(words(text))
    counts = {name: len(said.intersection(one.common.split())) for name, one in LANGUAGES.items()}
    best = max(counts, key=lambda name: counts[name])
    return best if counts[best] > max(len(said & _ENGLISH), 1) else "en"


def due(text: str, now: datetime, language: str) -> date | datetime | None:
    """The one day that the sentence names, with its time if that is in figures."""
    if language not in LANGUAGES:
        return None
    rules, said = LANGUAGES[language], words(_CLOCK.sub(" ", text.casefold()))
    if re.search(rf"(?:^| )(?:{rules.not_due_with})(?: |$)", " ".join(said)):
        return None
    days, start = set(), 0
    while start < len(said):
        ends = range(min(start + _LONGEST, len(said)), start, -1)
        end, day = next(
            ((end, day) for end in ends if (day := _day(said[start:end], now, language))), (start + 1, None)
        )
        marked = " ".join([*said[:start], said[start]])
        if day and not re.search(rf"(?:^| )(?:{rules.not_due_after}) [^ ]+$", marked):
            days.add(day + timedelta(start > 0 and said[start - 1] == rules.two_days))
        start = end
    if len(days) != 1:
        return None
    day, clocks = days.pop(), _CLOCK.findall(text.casefold())
    if len(clocks) != 1 or int(clocks[0][0]) < 8:  # Morning or afternoon is not known.
        return day
    hour, *minutes = clocks[0]
    evening = int(hour) < 12 and re.search(r"noche|tarde|abend|soir", text.casefold())
    return datetime.combine(day, time(int(hour) + 12 * bool(evening), int("".join(minutes) or 0)))


def _day(said: list[str], now: datetime, language: str) -> date | None:
    from dateparser import parse

    phrase = " ".join("1" if word in ("1er", "premier", "primero") else word for word in said)
    if not _shapes(language).fullmatch(phrase):
        return None
    found = parse(phrase, languages=[language], settings={"RELATIVE_BASE": now, "PREFER_DATES_FROM": "future"})
    return found.date() if found and found.date() >= now.date() else None


@cache
def _shapes(language: str) -> re.Pattern[str]:
    """From the library's own names: a weekday, a day of a month, "tomorrow" or "in three days"."""
    from dateparser.languages.loader import default_loader

    info: dict[str, Any] = default_loader.get_locale(language).info

    near = [name for key in ("0 day ago", "in 1 day", "in 2 day") for name in info["relative-type"].get(key, [])]
    lengths = "|".join(name for unit in ("day", "week") for name in info[unit] if len(name) > 3)
    weekdays = "|".join(max(info[key], key=len) for key in WEEKDAYS)
    months = "|".join(name for key in MONTHS for name in info[key])
    return re.compile(
        rf"(?:(?:{weekdays}) )?\d\d? (?:de )?(?:{months})|{weekdays}|{'|'.join(near)}"
        rf"|(?:{'|'.join(info['in'])}|dentro de) \w+ (?:{lengths})",
        re.IGNORECASE,
    )
