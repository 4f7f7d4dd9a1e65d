import os
import time
import zoneinfo
from datetime import date, datetime

import pytest

import ramble
from ramble import zone
from ramble.config import load
from ramble.errors import UsageError
from ramble.health import service

EVENING = datetime.fromisoformat("2026-03-14T19:30:00-07:00")  # On UTC it is the 15th.


@pytest.fixture
def machine_in():
    def move(name):
        zone.live_in(None)
        os.environ["TZ"] = name
        time.tzset()

    usual = os.environ["TZ"]
    yield move
    move(usual)


def local_evening(repo):
    load(repo=repo)
    return EVENING.astimezone().isoformat()


def test_a_box_on_utc_keeps_the_days_of_the_machine_that_made_the_repository(owner, machine_in):
    machine_in("America/Los_Angeles")
    owner.memory.create()
    assert not owner.git("status", "--porcelain")
    machine_in("UTC")
    os.utime(owner.drop("note.txt", b"Remind me to ring the vet tomorrow."), (EVENING.timestamp(),) * 2)
    with owner.pipeline() as pipeline:
        pipeline.run([owner.inbox])
        assert pipeline.add("It rained.").ledger.recorded_at.utcoffset().total_seconds() in (-7 * 3600, -8 * 3600)
    assert "vet" in (owner.repo / "journal/2026-03-14.md").read_text()
    assert [item.due for item in owner.memory.state().live] == [date(2026, 3, 15)]


def test_a_laptop_follows_its_owner_unless_a_zone_is_chosen(tmp_path, machine_in):
    machine_in("Asia/Tokyo")
    (tmp_path / "ramble.toml").write_text('timezone = "america/los angeles"\n')
    assert local_evening(tmp_path) == "2026-03-14T19:30:00-07:00"
    (tmp_path / "ramble.toml").write_text('home_timezone = "America/Los_Angeles"\n')
    assert local_evening(tmp_path) == "2026-03-15T11:30:00+09:00"


def test_a_machine_needs_no_zone_files_of_its_own(tmp_path, machine_in, monkeypatch):
    monkeypatch.setattr(zoneinfo, "TZPATH", ())
    (tmp_path / "ramble.toml").write_text('timezone = "America/Los_Angeles"\n')
    assert local_evening(tmp_path) == "2026-03-14T19:30:00-07:00"
    assert zone.name() == "America/Los_Angeles"


@pytest.mark.parametrize("name", ["Mars/Olympus", "../../etc/passwd", "", "Europe", "+02:00"])
def test_what_is_no_zone_is_refused(tmp_path, name):
    (tmp_path / "ramble.toml").write_text(f'timezone = "{name}"\n')
    with pytest.raises(UsageError, match=r"ramble\.toml: timezone .* such as Europe/Berlin"):
        load(repo=tmp_path)


def test_a_program_that_calls_ramble_keeps_its_own_local_time(tmp_path):
    assert ramble.log(repo=tmp_path, timezone="Asia/Tokyo") == []
    assert EVENING.astimezone().isoformat() == "2026-03-15T03:30:00+01:00"


def test_the_nightly_run_is_in_the_owners_night(tmp_path, machine_in):
    machine_in("UTC")
    load(repo=tmp_path, timezone="America/Los_Angeles")
    watcher, timer, *_ = (path.read_text() for path in service.write_units(service.INBOX_UNITS, {}))
    assert "03:30 America/Los_Angeles\n" in timer and "Los_Angeles" not in watcher
