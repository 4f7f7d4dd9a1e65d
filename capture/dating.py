"""When a recording was made: by its name, else its tags, else its mtime, passing over times that cannot be true."""

import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime, time, timedelta, timezone
from pathlib import Path

from capture.date_patterns import Reading, readings

EARLIEST = datetime(1981, 1, 1, tzinfo=UTC)  # A clock that was never set says 1904, 1970 or 1980.
DRIFT = timedelta(minutes=10)  # How far another device's clock may be ahead.
NEAR = timedelta(days=14)  # Swapping day and month moves a date by twice this, or more.
HOUR, DAY = timedelta(hours=1), timedelta(days=1)
SLACK = timedelta(seconds=90)  # A name may have no seconds.
_ZONES = [hours * HOUR for hours in (*range(-12, 15), 5.5, 9.5, 10.5, 3.5, 4.5, 6.5, 5.75, -2.5, -3.5)]
TAGS = ("com.apple.quicktime.creationdate", "creation_time", "date_recorded", "date")
CLOCK_ONLY = re.compile(r"\d\d[-_.:]?\d\d[-_.:]?\d\d")


def recorded_at(
    path: Path, mtime_s: float, now: datetime, tags: Mapping[str, str] | None = None, length_s: float = 0.0
) -> tuple[datetime, str]:
    """When it began, and where that came from."""
    plausible = EARLIEST.timestamp() <= mtime_s <= (now + DRIFT).timestamp()
    saved, source = (_local(mtime_s), "mtime") if plausible else (_local(now.timestamp()), "clock")
    name = path.stem if re.fullmatch(r"\.\d?[a-zA-Z]\w{1,3}", path.suffix) else path.name
    if CLOCK_ONLY.fullmatch(name):  # Some recorders make a folder for each day.
        name = f"{path.parent.name} {name}"
    named, length = readings(name, saved.year), timedelta(seconds=int(length_s))
    tagged, exact = _from_tags(tags or {}, saved, now)
    if tagged:
        ended = exact and _marks_the_end(tagged, length, tags or {}, saved, named)
        saved, source = tagged - length * ended, "tags"
    if not (moment := _choose(named, saved, now)):
        return saved, source
    if tagged and exact and named[0].clock and not named[0].clock.tzinfo:
        moment = _in_its_own_zone(moment, tagged, length)
    return moment, "name"


def _from_tags(tags: Mapping[str, str], saved: datetime, now: datetime) -> tuple[datetime | None, bool]:
    """And whether the tag has a zone, and so is right wherever it is read."""
    if CLOCK_ONLY.fullmatch(tags.get("creation_time", "")):  # Broadcast WAV: the day is in a tag of its own.
        texts = [f"{tags.get('date', '')} {tags['creation_time']}"]
    else:
        texts = [tags[key] for key in TAGS if key in tags]
    for found in (readings(text, saved.year) for text in texts):
        if moment := _choose(found, saved, now):
            return moment, bool(found[0].clock and found[0].clock.tzinfo)
    return None, False


def _marks_the_end(
    tagged: datetime, length: timedelta, tags: Mapping[str, str], saved: datetime, named: list[Reading]
) -> bool:
    """Android writes the tag as it stops. So did any recorder whose file was complete at that time."""
    start = tagged - length
    past_midnight = start.date() != tagged.date()
    if "com.android.version" in tags or (past_midnight and Reading(start.date()) in named):
        return True
    if "com.apple.quicktime.creationdate" in tags or "com.apple." in tags.get("encoder", ""):
        return False
    return abs(saved - tagged) < min(length / 2, DRIFT) and (length > SLACK or past_midnight)


def _in_its_own_zone(moment: datetime, tagged: datetime, length: timedelta) -> datetime:
    """A name shows the clock where the speaker was, and a tag the true time of the start or the end."""
    if abs(tagged - moment) <= SLACK or abs(tagged - length - moment) <= SLACK:
        return moment
    ahead = moment.replace(tzinfo=UTC) - tagged
    zones = [zone for zone in _ZONES if abs(ahead - zone) <= SLACK or abs(ahead + length - zone) <= SLACK]
    # No offset at all is more often a recorder that writes local time as UTC.
    return moment.replace(tzinfo=timezone(zones[0])) if zones and zones[0] else moment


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
