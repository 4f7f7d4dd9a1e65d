"""Memos from long ago: their errands stay off the list, and their files may have lost their dates."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import pairwise

from capture import Recording
from ramble.memory import Change, Ledger, Line, LineRoute
from ramble.memory.ledger import AGE, OLD_DAYS, OWNER

GUESSED = ("mtime", "clock")  # Values of `time_from`.
_COPY_S = 5
_SEVERAL = 3


def is_old(spoken_at: datetime, newest: float) -> bool:
    return newest - spoken_at.timestamp() > timedelta(days=OLD_DAYS).total_seconds()


def was_filed_in_time(ledger: Ledger) -> bool:
    """Then going over it again takes no item away, however old it is by now."""
    return any(line.route == LineRoute.STATE and line.by != OWNER for line in ledger.utterances)


def without_tasks(line: Line) -> Line:
    """What it reports done is still closed, and what its owner ruled stands."""
    if line.by == OWNER:
        return line
    if line.route != LineRoute.STATE:
        return replace(line, suggests=None) if line.suggests and not line.suggests.item else line
    closings = tuple(event for event in line.events if event.change is Change.CLOSED)
    return replace(line, route=LineRoute.JOURNAL, by=AGE, confidence=None, events=closings, suggests=None)


def dated_by_copying(recordings: Iterable[Recording]) -> int:
    """How many have only an mtime, too soon after another's to have been spoken between. 0 unless several."""
    guessed = sorted((one for one in recordings if one.time_from in GUESSED), key=lambda one: one.recorded_at)
    copied = {
        one.path
        for first, second in pairwise(guessed)
        if (second.recorded_at - first.recorded_at).total_seconds() <= max(second.length_s / 2, _COPY_S)
        for one in (first, second)
    }
    return len(copied) if len(copied) >= _SEVERAL else 0
