"""When an item is due, from its words and the moment at which they were spoken.

`route.date_phrases` finds what could be a day or a time. A tagger says which of those are when the item is due, and not
part of its subject, a guess, or something that has happened. This module puts the day and the time together.
"""

import re
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from pathlib import Path

from dateutil.relativedelta import relativedelta

from route import date_languages
from route.date_phrases import WEEKDAYS, Clock, Phrase, phrases
from route.tagger import Tagger

TAGGER = Tagger(Path(__file__).with_name("dates.npz"), {"due": 2, "part_of_day": 3})
PARTS_OF_DAY = (None, "morning", "evening")  # That the occasion suggests: a flight, a dinner.
SURE = 0.55
SURE_OF_OCCASION = 0.7
HALF_DAY = 12 * 60
WAKING = 7 * 60 + 15  # With nothing else to go by, an earlier time is in the afternoon or evening.

_RULED_OUT = re.compile(r"\b(?:last|every|each|since|not|maybe|perhaps|instead of|rather than)(?: on| at| the)?$")
_CORRECTING = re.compile(r"\b(?:sorry|no|mean|meant|actually|rather|wait|make (?:that|it)|scratch that|now)\b")
_LEADS_TO_TIME = re.compile(r"\b(?:at|by|for|to|before|until|till|around|about|between)\b")
_PUT_OFF = re.compile(r"\b(?:pushed|postponed|delayed|extended|put (?:\w+ )*(?:back|off))\b")
_PART_OF_DAY = re.compile(r"\b(morning|afternoon|evening|night|tonight)\b")


def due(
    text: str, spoken_at: datetime, language: str | None = None, *, was: date | datetime | None = None
) -> date | datetime | None:
    """A day, or a naive time in the zone of `spoken_at`. `was` is the item's present date, if the sentence moves it."""
    now = spoken_at.replace(tzinfo=None)
    language = language or date_languages.guess(text)
    if language != "en":
        found = date_languages.due(text, now, language)
        return datetime.combine(found, was.time()) if type(found) is date and isinstance(was, datetime) else found
    candidates = [one for one in phrases(text, now) if not _RULED_OUT.search(one.before)]
    if not candidates or (marks := TAGGER.ask(text)) is None:
        return None
    meant = [one for one in candidates if marks["due"][one.start : one.end, 1].mean() > SURE]
    day = _last_word([one for one in meant if isinstance(one.meaning, date | None)])
    clock = _last_word([one for one in meant if isinstance(one.meaning, Clock)])
    shift = _last_word([one for one in meant if isinstance(one.meaning, relativedelta)])
    on = was.date() if isinstance(was, datetime) else was
    if day:
        if day.meaning is None or isinstance(day.meaning, datetime):
            return day.meaning
        on = _moved(day, on)
    elif shift and was and isinstance(shift.meaning, relativedelta):
        if not clock:
            by_days = not (shift.meaning.hours or shift.meaning.minutes)
            return was + shift.meaning if by_days or isinstance(was, datetime) else None
        on = on and on + relativedelta(years=shift.meaning.years, months=shift.meaning.months, days=shift.meaning.days)
    elif not clock or (clock.words.isdigit() and not was and not _LEADS_TO_TIME.search(clock.before)):
        return None
    part = _part_of_day([one for one in (clock, day) if one])
    if clock and isinstance(clock.meaning, Clock):
        chances = marks["part_of_day"][clock.start : clock.end].mean(axis=0)
        suggested = PARTS_OF_DAY[int(chances.argmax())] if chances.max() > SURE_OF_OCCASION else None
        return _at(clock.meaning, on if on and on >= now.date() else None, part, suggested, now, was)
    if on and isinstance(was, datetime) and part in (None, _part_at(was)):
        return datetime.combine(on, was.time())
    return on


def _last_word(meant: Sequence[Phrase]) -> Phrase | None:
    """The first, unless the speaker corrects it or makes it exact: "Friday, that's the 20th"."""
    chosen = meant[0] if meant else None
    for one in meant[1:]:
        assert chosen
        between = one.before[len(chosen.before) + len(chosen.words) :]
        exact = chosen.words.endswith(WEEKDAYS) and re.search(r"\d", one.words) and len(between.split()) < 6
        agrees = isinstance(one.meaning, date) and WEEKDAYS[one.meaning.weekday()] in chosen.words
        if _CORRECTING.search(between) or between.strip() in ("", ",") or (exact and agrees):
            chosen = one
    return chosen


def _moved(day: Phrase, old: date | None) -> date:
    """What is put off "to Friday" goes to a Friday after its old day."""
    assert isinstance(day.meaning, date)
    if old and day.meaning < old and day.words in WEEKDAYS and _PUT_OFF.search(day.before):
        return old + timedelta((day.meaning - old).days % 7)
    return day.meaning


def _part_of_day(said: Sequence[Phrase]) -> str | None:
    """As named beside one of the phrases."""
    near = (" ".join([*one.before.split()[-3:], one.words, *one.after.split()[:3]]) for one in said)
    found = _PART_OF_DAY.search(" ".join(near))
    return found and (found[1] if found[1] in ("morning", "afternoon") else "evening")


def _part_at(moment: datetime) -> str:
    return "morning" if moment.hour < 12 else "afternoon" if moment.hour < 18 else "evening"


def _at(
    clock: Clock, on: date | None, part: str | None, suggested: str | None, now: datetime, was: date | None
) -> datetime | None:
    """The likelier of the two times that the clock shows: on the day, or else when it next comes. Never one past."""
    early, late = clock.minutes, clock.minutes + HALF_DAY
    old = was.hour * 60 + was.minute if isinstance(was, datetime) else None
    if clock.exact or part == "morning":
        likely = [early]
    elif part:
        likely = [early + 2 * HALF_DAY if part == "evening" and early < 3 * 60 else late]  # "Tonight at one".
    elif old is not None and (near := [one for one in (early, late) if abs(one - old) <= 3 * 60]):
        likely = near
    elif suggested == "morning" and early >= 4 * 60:
        likely = [early]
    else:
        likely = [late] if early < WAKING or (suggested == "evening" and early < 11 * 60) else [early, late]
    days = [on] if on else [now.date(), now.date() + timedelta(1)]
    moments = [datetime.combine(day, time()) + timedelta(minutes=one) for day in days for one in likely]
    ahead = (one for one in moments if one >= now.replace(second=0, microsecond=0))
    return next((one for one in ahead if on or one.hour < 22 or len(likely) == 1), None)
