import os
import shutil
import time
from datetime import date, datetime, timedelta
from types import SimpleNamespace

import psutil
import pytest

from ramble.config import load
from ramble.errors import UsageError
from ramble.health import heartbeat
from ramble.health.checks import CHECKS, DAY, HOUR, MINUTE, Check, Look
from ramble.health.status import gather
from ramble.process import unit_folder
from tests.ramble.clones import Clone


@pytest.fixture
def box(tmp_path):
    box = Clone(tmp_path / "repo", tmp_path / "inbox")
    box.inbox.mkdir()
    box.file("walk", "Call the plumber!")
    return box


class Watch:
    """A heartbeat with a clock of its own, which starts tomorrow at noon."""

    def __init__(self, box, **settings):
        self._told, self._outbox = box.repo.parent / "told", box.repo.parent / "outbox"
        notify = f"sh -c 'echo \"$2\" >> {self._told}' notify"
        self.settings = load(repo=box.repo, inbox=box.inbox, outbox=self._outbox, notify_command=notify, **settings)
        self.now = datetime.fromisoformat(f"{date.today() + timedelta(days=1)} 12:00").timestamp()
        self.restart()

    def restart(self):
        self.heart = heartbeat.Heartbeat(print, lambda: self.now)

    def after(self, seconds) -> list[str]:
        """What has been told, once every check that is then due has run."""
        self.now += seconds
        for _ in CHECKS:
            self.heart.tick(self.settings)
        return self._told.read_text().splitlines() if self._told.exists() else []

    @property
    def receipts(self):
        return (self._outbox / "receipts.md").read_text()


def found(box, name, later=0, **settings):
    settings = load(repo=box.repo, inbox=box.inbox, **settings)
    return " ".join(one.text for one in CHECKS[name].find(Look(settings, settings.memory(), time.time() + later)))


def test_each_tick_runs_the_one_check_that_is_most_overdue(box, monkeypatch):
    ran = []
    paces = {"often": 60, "seldom": 150}
    fakes = {name: Check(lambda _, name=name: ran.append(name) or iter(()), pace) for name, pace in paces.items()}
    monkeypatch.setattr(heartbeat, "CHECKS", fakes)
    watch = Watch(box)
    for seconds in (0, 0, 0, 100, 100, 0, 0):
        watch.now += seconds
        watch.heart.tick(watch.settings)
    assert ran == ["often", "seldom", "often", "seldom", "often"]


def test_a_problem_is_told_once_and_again_only_if_it_comes_back(box):
    watch, ignore = Watch(box), box.repo / ".git/info/exclude"
    assert watch.after(0) == []
    ignore.write_text("journal\n")
    [told] = watch.after(5 * MINUTE)
    assert [told] == gather(watch.settings).attention and "git ignores journal" in watch.receipts
    watch.restart()
    assert watch.after(HOUR) == [told]
    ignore.write_text("")
    assert watch.after(MINUTE) == [told] and "ignores" not in watch.receipts
    ignore.write_text("journal\n")
    assert watch.after(5 * MINUTE) == [told, told]


@pytest.mark.parametrize(("hours", "at_night"), [("23:00-08:00", 1), ("none", 2), ("3-5", 2)])
def test_at_night_only_a_risk_to_words_is_told(box, monkeypatch, hours, at_night):
    watch = Watch(box, quiet_hours=hours)
    box.memory.files.remember("last-sync", {"failure": "https://me:secret@example.org said no"})
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**8))
    told = watch.after(14 * HOUR)
    assert len(told) == at_night and "nearly full" in told[0] and "The sync is behind" in watch.receipts
    assert len(told := watch.after(7 * HOUR)) == 2 and "secret" not in told[1] + watch.receipts


def test_quiet_hours_that_cannot_be_read_are_refused():
    with pytest.raises(UsageError, match="such as 23:00-08:00"):
        load(quiet_hours="25-8")


def test_a_watcher_that_keeps_dying_is_told_of_once(box):
    watch = Watch(box)
    for _ in range(2):
        watch.restart()
        watch.heart.watcher_failed(watch.settings, "died")
        assert "The watcher died. Start it again: `systemctl" in watch.receipts
        assert len(watch.after(MINUTE)) == 1 and "died" not in watch.receipts


def test_the_inbox_is_stuck_when_a_file_waits_and_the_watcher_is_not_at_work(box):
    box.drop("old.txt", b"It rained.")
    assert not found(box, "inbox", HOUR)  # Nobody is watching, so nothing is expected.
    record = {"pid": os.getppid(), "started": psutil.Process().parent().create_time(), "stuck": False, "inbox": "in"}
    box.memory.files.remember("watcher", record)
    assert not found(box, "inbox") and "stuck" in found(box, "inbox", HOUR)
    box.memory.files.remember("watcher", record | {"at_work": True})
    assert not found(box, "inbox", HOUR)


def test_a_copy_is_stale_only_when_a_filing_has_waited_for_it(box):
    assert not found(box, "sync", 30 * DAY) and not found(box, "backup", 30 * DAY)
    assert not found(box, "backup", 6 * DAY, backup_repository="b")
    assert "no backup" in found(box, "backup", 8 * DAY, backup_repository="b")
    box.git("remote", "add", "origin", "../remote")
    for minutes, stale in ((-1, True), (1, False)):
        box.memory.files.remember("last-sync", {"good_at": (datetime.now() + timedelta(minutes=minutes)).isoformat()})
        assert bool(found(box, "sync", 4 * DAY)) == stale


def test_a_fallback_is_a_problem_only_where_the_model_used_to_work(box):
    box.memory.files.remember("last-run", {"router_fallback": "Ollama is down.", "model_fallback": "No driver."})

    def filed(name, **facts):
        ledger = box.file(name, "It rained.")
        with box.memory.writing() as draft:
            draft.revise(box.memory.ledger(ledger.path), "redo", facts=facts)

    assert not found(box, "models")
    filed("good", router="ollama:qwen3", device="cuda")
    filed("busy", router="embedded", device="cpu")
    assert "language model" in found(box, "models") and not found(box, "models", router="embedded")
    filed("broken", router="embedded", device="cpu")
    assert "Whisper" in found(box, "models", router="embedded")


def test_the_nightly_timer_is_missed_but_given_time_to_catch_up(box, home):
    assert not found(box, "nightly", 9 * DAY)
    unit_folder().mkdir(parents=True)
    (unit_folder() / "ramble-nightly.timer").touch()
    watch = Watch(box)
    assert watch.after(3 * DAY) == []
    assert "nightly batch has not run" in watch.after(31 * MINUTE)[0]
    stamp = home / ".local/share/systemd/timers/stamp-ramble-nightly.timer"
    stamp.parent.mkdir(parents=True)
    stamp.touch()
    os.utime(stamp, (time.time() + 2 * DAY,) * 2)
    assert not found(box, "nightly", 3 * DAY)


def test_a_check_that_fails_is_itself_told(box, monkeypatch):
    def broken(_):
        raise PermissionError

    monkeypatch.setitem(CHECKS, "disk", Check(broken, 60))
    assert Watch(box).after(0) == ["The disk check fails. `ramble status` says why."]


def test_a_repository_that_has_gone_is_told_at_once_and_stays_in_the_receipts(box):
    watch = Watch(box)
    watch.after(0)
    box.repo.rename(box.repo.with_name("moved"))
    [told] = watch.after(1)
    assert watch.after(DAY) == [told] and "no ramble repository" in told
    assert "no ramble repository" in watch.receipts and not box.repo.exists()


def test_a_notify_command_that_fails_is_tried_again_but_not_for_ever(box):
    watch = Watch(box)
    watch.settings = watch.settings.model_copy(
        update={"notify_command": watch.settings.notify_command.replace("' notify", "; false' notify")}
    )
    (box.repo / "state.md").unlink()
    assert [len(watch.after(MINUTE)) for _ in range(5)] == [1, 2, 3, 3, 3]
