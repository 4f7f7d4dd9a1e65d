import contextlib
import shutil
import signal
import socket
import subprocess
import sys

import psutil
import pytest

from ramble.config import load
from ramble.errors import RambleError
from ramble.filing.report import Observer
from ramble.health.status import gather
from tests.ramble.harness import eventually


@contextlib.contextmanager
def watching(owner, home, program="ramble", **variables):
    """A watcher that has told systemd it is ready."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(home / "notify"))
        systemd.settimeout(120)
        env = owner.env | {"NOTIFY_SOCKET": str(home / "notify"), **variables}
        watcher = subprocess.Popen([sys.executable, "-m", program, "watch"], env=env, stderr=subprocess.PIPE, text=True)
        try:
            assert systemd.recv(100) == b"READY=1"
            yield watcher
        finally:
            watcher.kill()
            watcher.wait()


def has_whisper(watcher):
    with contextlib.suppress(psutil.Error):  # A child may be git, and end while it is looked at.
        return any("transcribe.worker" in " ".join(one.cmdline()) for one in psutil.Process(watcher.pid).children())


def status(owner):
    return gather(owner.pipeline().settings)


def test_the_watcher_files_what_arrives_and_then_lets_go_of_whisper(owner, home, memo):
    told = home / "told"
    notify = f"sh -c 'echo \"$1: $2\" >> {told}' notify"
    with watching(owner, home, RAMBLE_IDLE_SECONDS="1", RAMBLE_NOTIFY_COMMAND=notify) as watcher:
        assert status(owner).watcher == "running"
        assert "already filing" in owner.ramble("watch", status=1).stderr
        owner.drop("phone/walk.m4a", memo("I need to call the dentist."))
        eventually(lambda: has_whisper(watcher))
        owner.ramble("run")
        eventually(lambda: not psutil.Process(watcher.pid).children())
        assert owner.live() == ["I need to call the dentist."]

        owner.drop("$(boom).m4a", b"not audio at all" * 100)
        eventually(lambda: status(owner).failed)
        owner.drop("note.txt", b"Note to self, I like stamps.")
        eventually(lambda: told.exists() and "ramble filed: 1 recording: 1 to the journal" in told.read_text())
        eventually(lambda: not psutil.Process(watcher.pid).children())
        watcher.send_signal(signal.SIGTERM)
        assert watcher.communicate(timeout=60)[1].count("boom") == 1
    assert watcher.returncode == 0
    assert told.read_text().count("$(boom).m4a") == 1 and "stamps" not in told.read_text()
    assert status(owner).watcher == "stopped"
    assert len(owner.utterances()) == 2 and owner.git("status", "--porcelain") == ""


def test_an_inbox_that_vanishes_is_picked_up_again_and_a_death_is_noticed(owner, home):
    with watching(owner, home):
        for number, lose in enumerate([shutil.rmtree, lambda inbox: inbox.rename(home / "away")], 1):
            lose(owner.inbox)
            assert "is not there" in status(owner).attention[0]
            owner.drop(f"{number}.txt", f"Note to self, this is number {number}.".encode())
            eventually(lambda number=number: len(owner.utterances()) == number, seconds=45)
    assert "The watcher died" in owner.ramble("status", status=1).stdout


def test_a_watcher_waits_for_a_repository_that_is_moved_and_nothing_starts_another(owner, home):
    moved = home / "moved"
    owner.say("Note to self, this is the first.")
    with watching(owner, home, RAMBLE_SCAN_SECONDS="1") as watcher:
        assert gather(load(repo=owner.repo)).inbox == str(owner.inbox)
        owner.repo.rename(moved)
        owner.drop("2.txt", b"Note to self, this is the second.")
        assert f"no longer at {owner.repo}" in watcher.stderr.readline()
        assert gather(load(repo=moved)).watcher == "stopped"
        with pytest.raises(RambleError, match="no longer at"), owner.pipeline() as nightly:
            nightly.run([owner.inbox])
        assert not owner.repo.exists()
        moved.rename(owner.repo)
        eventually(lambda: len(owner.utterances()) == 2)
    shutil.rmtree(owner.repo)
    owner.ramble("init")
    assert owner.say("Note to self, a fresh start.")


def test_a_fresh_memo_goes_ahead_of_a_backlog(owner, memo):
    for day in range(1, 7):
        owner.drop(f"2026030{day}_080000.m4a", memo(f"It rained for {day} days and the river rose.", repeat=40))
    fresh = memo("I need to call the dentist.")

    class Arrival(Observer):
        order = ()

        def wants_a_look(self):
            return not (owner.inbox / "fresh.m4a").exists() and bool(owner.drop("fresh.m4a", fresh))

        def filed(self, filed):
            self.order += (filed.ledger.source,)
            if filed.ledger.source == "fresh.m4a":
                raise KeyboardInterrupt

    with owner.pipeline() as pipeline, pytest.raises(KeyboardInterrupt):
        pipeline.run([owner.inbox], observer := Arrival())
    assert observer.order.index("fresh.m4a") < 3
