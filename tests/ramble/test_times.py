"""The times that the command line takes."""

import subprocess
import sys
import time
from collections.abc import Iterator
from datetime import datetime

import pytest

from ramble.cli.times import when
from ramble.errors import UsageError

NOW = datetime(2026, 3, 18, 10, 15, 30)  # A Wednesday.


@pytest.fixture(autouse=True, params=["Pacific/Auckland", "America/Los_Angeles"])
def zone(request: pytest.FixtureRequest) -> Iterator[None]:
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", request.param)
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("text", "first", "last", "moment"),
    [
        ("today", "2026-03-18", "2026-03-18", "2026-03-18 10:15"),
        (" Yesterday ", "2026-03-17", "2026-03-17", "2026-03-17 10:15"),
        ("monday", "2026-03-16", "2026-03-16", "2026-03-16 10:15"),
        ("thursday", "2026-03-12", "2026-03-12", "2026-03-12 10:15"),
        ("last friday", "2026-03-13", "2026-03-13", "2026-03-13 10:15"),
        ("last week", "2026-03-09", "2026-03-15", "2026-03-11 10:15"),
        ("this week", "2026-03-16", "2026-03-22", "2026-03-18 10:15"),
        ("a week ago", "2026-03-11", "2026-03-11", "2026-03-11 10:15"),
        ("3 days ago", "2026-03-15", "2026-03-15", "2026-03-15 10:15"),
        ("last month", "2026-02-01", "2026-02-28", "2026-02-18 10:15"),
        ("april", "2025-04-01", "2025-04-30", "2025-04-01 10:15"),
        ("20 march", "2025-03-20", "2025-03-20", "2025-03-20 10:15"),
        ("2025", "2025-01-01", "2025-12-31", "2025-01-01 10:15"),
        ("2026-02", "2026-02-01", "2026-02-28", "2026-02-01 10:15"),
        ("last night", "2026-03-17", "2026-03-17", "2026-03-17 20:00"),
        ("2026-03-14", "2026-03-14", "2026-03-14", "2026-03-14 00:00"),
    ],
)
def test_days_are_whole_and_look_back(text: str, first: str, last: str, moment: str) -> None:
    found = when(text, NOW)

    assert (str(found.first), str(found.last), f"{found.moment:%F %R}") == (first, last, moment)
    assert (f"{found.start:%F %R}", f"{found.end:%F %R}") == (f"{first} 00:00", f"{last} 23:59")


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("7:30", "2026-03-18 07:30"),
        ("9am", "2026-03-18 09:00"),
        ("11am", "2026-03-17 11:00"),
        ("yesterday at 18:30", "2026-03-17 18:30"),
        ("monday noon", "2026-03-16 12:00"),
        ("14 march 9pm", "2026-03-14 21:00"),
        ("2026-03-14 7:30", "2026-03-14 07:30"),
        ("2 hours ago", "2026-03-18 08:15:30"),
        ("2026-03-14T07:30+05:30", "2026-03-14 07:30+05:30"),
    ],
)
def test_a_time_of_day_is_exact(text: str, moment: str) -> None:
    found = when(text, NOW)

    assert found.start == found.end == found.moment == datetime.fromisoformat(moment).astimezone()


def test_what_would_be_a_guess_is_refused() -> None:
    guesses = ("a", "5", "the 5th", "03/04/2026", "04/04/2026x", "2026-13-01", "2026-02-30", "yesterday 9", "25:00")
    for text in (*guesses, "", "soon", "0001-01-01", "99999 years ago", "monday " * 5000):
        with pytest.raises(UsageError, match="Cannot read the time"):
            when(text, NOW)


def test_a_time_in_figures_does_not_wait_for_the_library() -> None:
    code = "import sys; from ramble.cli.times import when; when('2026-03-14'); when('7:30'); print(*sys.modules)"

    assert "dateparser" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()
