"""When a recording was made: by its name, else its tags, else its mtime, passing over times that cannot be true."""

import math
import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, time, timedelta, timezone
from pathlib import Path

from capture.date_patterns import Reading, readings

EARLIEST = datetime(1981, 1, 1, tzinfo=UTC)  # A clock that was never set says 1904, 1970 or 1980.
DRIFT = timedelta(minutes=10)  # How far another device's clock may be ahead.
NEAR = timedelta(days=14)  # Swapping day and month moves a date by twice this, or more.
HOUR, DAY = timedelta(hours=1), timedelta(days=1)
TAGS = ("com.apple.quicktime.creationdate", "creation_time", "date_recorded", "date")
CLOCK_ONLY = re.compile(r"\d\d[-_.:]?\d\d[-_.:]?\d\d")


def recorded_at(
    path: Path, mtime_s: float, tags: Callable[[], Mapping[str, str]], now: datetime
) -> tuple[datetime, str]:
    """The time and where it came from. `tags` is called only when the name leaves a doubt."""
    plausible = EARLIEST.timestamp() <= mtime_s <= (now + DRIFT).timestamp()
    best = (_local(mtime_s), "mtime") if plausible else (_local(now.timestamp()), "clock")
    # Some recorders make a folder for each day and name files by the time alone.
    name = f"{path.parent.name} {path.name}" if CLOCK_ONLY.fullmatch(path.stem) else path.name
    named = readings(name, best[0].year)
    if len(named) == 1 and named[0].clock and (moment := _choose(named, best[0], now)):
        return moment, "name"
    if moment := _from_tags(tags(), best[0], now):
        best = moment, "tags"
    moment = _choose(named, best[0], now)
    return (moment, "name") if moment else best


def _from_tags(tags: Mapping[str, str], saved: datetime, now: datetime) -> datetime | None:
    if CLOCK_ONLY.fullmatch(tags.get("creation_time", "")):  # Broadcast WAV: the day is in a tag of its own.
        texts = [f"{tags.get('date', '')} {tags['creation_time']}"]
    else:
        texts = [tags[key] for key in TAGS if key in tags]
    return next(filter(None, (_choose(readings(text, saved.year), saved, now) for text in texts)), None)


def _choose(found: list[Reading], saved: datetime, now: datetime) -> datetime | None:
    """Prefers a time shortly before the file was saved, then the most usual reading before that, then any."""
    moments = [(moment, reading) for reading in found if (moment := _moment(reading, saved, now))]
    near = [moment for moment, _ in moments if -DAY <= saved - moment <= NEAR]
    sure = [moment for moment, reading in moments if not reading.doubtful]
    return next(iter(near + [moment for moment in sure if moment <= saved] + sure), None)


def _moment(reading: Reading, saved: datetime, now: datetime) -> datetime | None:
    if not EARLIEST.date() <= reading.day <= (now + DAY).date():
        return None
    if reading.clock is None:
        if saved.date() == reading.day:
            return saved
        noon = datetime.combine(reading.day, time(12)).astimezone()
        return min(noon, _local(now.timestamp())) if reading.day <= now.astimezone().date() else None
    moment = datetime.combine(reading.day, reading.clock)
    if moment.tzinfo is None:
        return _from_wall_clock(moment, saved, now)
    if moment > now + DRIFT:
        return None
    return moment if moment.utcoffset() else moment.astimezone()  # UTC says nothing of where the speaker was.


def _from_wall_clock(wall: datetime, saved: datetime, now: datetime) -> datetime | None:
    first, second = _local(wall.timestamp()), _local(wall.replace(fold=1).timestamp())
    if first > now + DRIFT:
        # That time is still to come here, so the speaker is further east. Take the nearest zone where it has passed.
        hours = math.ceil((wall.replace(tzinfo=UTC) - now - DRIFT) / HOUR)
        return wall.replace(tzinfo=timezone(hours * HOUR)) if hours <= 14 else None
    # When clocks go back, an hour happens twice. The second one is meant only if the file was saved during it.
    return second if second > first and -DRIFT <= saved - second < HOUR else first


def _local(timestamp: float) -> datetime:
    return datetime.fromtimestamp(int(timestamp), UTC).astimezone()
