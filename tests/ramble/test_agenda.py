from datetime import date, datetime, time, timedelta

import icalendar
import pytest
from typer.testing import CliRunner

from ramble.cli import build
from tests.ramble.clones import Clone

TODAY = date.today()


def day(ahead: int) -> date:
    return TODAY + timedelta(days=ahead)


@pytest.fixture
def box(tmp_path):
    box = Clone(tmp_path / "repo", tmp_path / "inbox")
    box.memory.create()
    rows = [
        f"Renew the passport 📅 {day(30)}",
        f"Dentist; bring the [red] card, too ⏰ 15:00 📅 {day(1)}",
        f"Bins out 📅 {day(1)}",
        f"Post the form 📅 {day(-3)}",
        "Oil the gate",
        f"Ring Mum 📅 {TODAY}",
    ]
    box.edit("state.md", "<!-- ramble adds", "".join(f"- [ ] {row}\n" for row in rows) + "<!-- ramble adds")
    box.memory.record_edits()
    return box


def agenda(box, *flags) -> str:
    result = CliRunner().invoke(build(), ["agenda", "--repo", str(box.repo), *flags], catch_exceptions=False)
    return result.stdout


def test_the_agenda_runs_from_today_to_later_and_ends_with_what_has_passed(box):
    text = agenda(box)
    order = ["Today", "Ring Mum", "Tomorrow", "Bins out", "15:00  Dentist", "Later", "passport", "Earlier", "the form"]
    assert sorted(order, key=text.index) == order
    assert "gate" not in text
    assert "\x1b" not in text
    dues = [row.partition('"due": "')[2].partition('"')[0] for row in agenda(box, "--json").splitlines()]
    assert dues == [str(day(-3)), str(TODAY), str(day(1)), f"{day(1)}T15:00", str(day(30))]


def test_an_event_that_moves_keeps_its_uid_and_counts_as_newer(box):
    def events():
        return {str(one["summary"]): one for one in icalendar.Calendar.from_ical(agenda(box, "--ics")).walk("VEVENT")}

    before = events()
    assert before["Dentist; bring the [red] card, too"].start == datetime.combine(day(1), time(15))
    box.edit("state.md", str(day(30)), str(day(40)))
    box.memory.record_edits()
    old, new = before["Renew the passport"], events()["Renew the passport"]
    assert (new["uid"], new.start, new.end) == (old["uid"], day(40), day(41))
    assert new["sequence"] > old["sequence"]
