"""The owner's time zone. Loading the settings makes it this process's local time.

So `date.today()` and `astimezone()` are right everywhere, in libraries and in git too.
"""

import contextlib
import os
import time
import zoneinfo
from collections.abc import Iterator
from importlib import resources
from pathlib import Path

UNSET = ("UTC", "UTC")  # The names of winter and summer time on a machine that was never told where it is.
_replaced: dict[str, str | None] = {}  # By the value that `live_in` gave TZ, the machine's own.


def checked(name: str) -> str:
    """The name as the zone database spells it."""
    with contextlib.suppress(zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        return zoneinfo.ZoneInfo(name).key
    spellings = {known.lower(): known for known in zoneinfo.available_timezones()}
    if known := spellings.get(name.strip().lower().replace(" ", "_")):
        return known
    raise ValueError("use the name of a zone, such as Europe/Berlin or America/New_York")


def live_in(chosen: str | None, home: str | None = None) -> None:
    """A chosen zone always holds. Otherwise the machine's does, which follows a laptop's travels; on UTC, `home`."""
    if (current := os.environ.get("TZ", "")) in _replaced:
        _set(_replaced.pop(current))
    if name := chosen or (home if time.tzname == UNSET else None):
        # The C library knows only the system's zone files, and takes any other name for UTC.
        if not any(Path(folder, name).is_file() for folder in zoneinfo.TZPATH):
            name = str(resources.files("tzdata") / "zoneinfo" / name)
        _replaced[name] = os.environ.get("TZ")
        _set(name)


def name() -> str | None:
    """Of the zone in force. None for UTC, and for one that has no name."""
    import tzlocal

    if time.tzname != UNSET:
        with contextlib.suppress(LookupError, ValueError, OSError):
            return checked(
                os.environ.get("TZ", "").lstrip(":").rpartition("zoneinfo/")[2] or tzlocal.get_localzone_name()
            )
    return None


@contextlib.contextmanager
def restored() -> Iterator[None]:
    """For a program that calls ramble, and must have its own local time back."""
    try:
        yield
    finally:
        live_in(None)


def _set(variable: str | None) -> None:
    if variable is None:
        del os.environ["TZ"]
    else:
        os.environ["TZ"] = variable
    time.tzset()
