"""Exactly once, whatever happens."""

import contextlib
import errno
import os
import re
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import pytest

from capture import identify, scan
from ramble.errors import RambleError
from ramble.memory import corrections
from ramble.memory.check import check
from ramble.memory.forget import forget
from ramble.memory.listing import without_stamp
from ramble.privacy import audio_copies, held
from route import Decision, Route
from tests.ramble.harness import Owner, eventually
from transcribe import Transcript, Utterance

NOTES = {
    "20260301_080000.txt": "Buy stamps. It rained. Buy olives.",
    "20260302_080000.txt": "Bought stamps. Buy nails. Buy rope. Buy glue.",
}
WALK = Transcript((Utterance(0, 2, "The tide was out."), Utterance(3, 5, "Buy soap.")), "en", 6, "whisper", "cpu int8")


class Shopping:
    """A router whose answers are certain and instant, for tests that file hundreds of times."""

    def route(self, memo):
        bought = {item.text.replace("Buy", "Bought"): (item.id,) for item in memo.items}
        return [
            Decision(
                Route.STATE if said.text.startswith("Buy") else Route.JOURNAL,
                "embedded",
                closes=bought.get(said.text, ()),
            )
            for said in memo.utterances
        ]


class Killed(BaseException):
    pass


@dataclass
class Fault:
    """From the nth write on, every write fails, so that no clean-up can tidy what a real crash would leave."""

    error: BaseException | None = None
    writes_left: int = 0

    def audit(self, event, arguments):
        git = event == "subprocess.Popen" and {"init", "add", "commit"} & set(map(str, arguments[1]))
        if self.error and (git or event in ("os.rename", "shutil.copyfile")):
            self.writes_left -= 1
        if self.error and self.writes_left < 0 and (git or event in ("os.rename", "os.remove", "shutil.copyfile")):
            raise self.error

    @contextlib.contextmanager
    def after(self, writes, error):
        self.error, self.writes_left = error, writes
        try:
            with contextlib.suppress(Killed, RambleError):
                yield
        finally:
            self.error = None


FAULT = Fault()
sys.addaudithook(FAULT.audit)


@pytest.fixture(autouse=True)
def shopping(monkeypatch):
    monkeypatch.setattr("ramble.filing.route.ChosenRouter.route", Shopping.route)


def file_everything(owner):
    with owner.pipeline(state_ceiling=3) as pipeline:
        pipeline.run([owner.inbox])
        pipeline.file(identify(scan([owner.inbox.parent / "20260303_080000.wav"]).files[0]), WALK)


def outcome(owner):
    assert owner.git("status", "--porcelain") == ""
    assert [str(finding) for finding in check(owner.memory)] == []
    journal = re.sub(r"<!-- entry.*", "", owner.journal())
    return owner.utterances(), without_stamp((owner.repo / "state.md").read_text()), journal


@pytest.fixture
def stocked(owner):
    for name, text in NOTES.items():
        owner.drop(name, text.encode())
    (owner.inbox.parent / "20260303_080000.wav").write_bytes(b"stands for the audio")
    return owner


@pytest.mark.parametrize(
    "error", [Killed(), OSError(errno.ENOSPC, "No space left on device")], ids=["crash", "full disk"]
)
def test_a_failure_at_every_write_is_finished_by_the_next_run(stocked, tmp_path, error):
    file_everything(stocked)
    utterances, state, journal = outcome(stocked)
    assert stocked.live() == ["Buy rope.", "Buy glue.", "Buy soap."]
    for step in count():
        owner = Owner(tmp_path / f"repo-{step}", stocked.inbox)
        shutil.rmtree(audio_copies.folder())
        with FAULT.after(step, error):
            file_everything(owner)
        if FAULT.writes_left >= 0:
            break
        if step % 2:
            shutil.rmtree(owner.repo / ".ramble", ignore_errors=True)
        file_everything(owner)
        assert outcome(owner) == (utterances, state, journal), step
        assert audio_copies.find(list(owner.memory.ledgers())[-1].id).read_bytes() == b"stands for the audio"
    assert step > 20


@pytest.mark.parametrize("action", ["fix", "forget"])
def test_a_correction_that_crashes_at_any_write_can_be_given_again(stocked, tmp_path, action):
    file_everything(stocked)
    olives = next(line.id for ledger in stocked.memory.ledgers() for line in ledger.utterances if "olives" in line.text)

    def correct(owner):
        corrections.fix(owner.memory, olives, "journal") if action == "fix" else forget(owner.memory, olives)

    outcomes = []
    for step in count():
        owner = Owner(shutil.copytree(stocked.repo, tmp_path / f"repo-{step}"), stocked.inbox)
        with FAULT.after(step, Killed()):
            correct(owner)
        if FAULT.writes_left < 0:
            correct(owner)
        outcomes.append(outcome(owner))
        assert action == "fix" or b"olives" not in b"".join(owner.files().values())
        if FAULT.writes_left >= 0:
            break
    assert step > 5 and all(one == outcomes[-1] for one in outcomes)


def test_held_words_of_an_add_that_crashes_at_any_write_are_shown_or_gone(owner):
    owner.say("Buy soap.")
    for step in count():
        with FAULT.after(step, Killed()):
            owner.say("This stays between us. I fear the wombat.", at=f"2026-03-14 08:{step:02}")
        with owner.pipeline() as pipeline:
            pipeline.run([owner.inbox])
        kept = [path for path in audio_copies.held_folder().glob("*") if "wombat" in path.read_text()]
        assert len(kept) == len(held.passages(owner.memory)), step
        assert {path.suffix for path in owner.repo.glob(".ramble/tmp/*") if path.is_file()} <= {".record"}, step
        if kept:
            break
    assert step > 1


def test_adding_again_finishes_a_filing_that_was_cut_short(owner, monkeypatch):
    owner.say("It rained.", at="2026-03-14 09:00")
    with monkeypatch.context() as patch:
        patch.setattr("ramble.memory.Memory.commit", lambda *_: None)
        owner.say("Buy soap.", at="2026-03-14 08:00")
    owner.say("Buy soap.", at="2026-03-14 08:00")
    assert outcome(owner)[0] == [("state", "Buy soap."), ("journal", "It rained.")]


def hook(owner, script):
    path = owner.repo / ".git/hooks/pre-commit"
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def test_a_failing_hook_loses_nothing_and_the_commit_is_tried_again(owner):
    owner.ramble("init")
    refusing = hook(owner, "echo not today >&2; exit 1")
    assert "not today" in owner.ramble("add", "Remind me to buy stamps.", status=1).stderr
    assert owner.live() == ["Remind me to buy stamps."]
    assert "not committed" in owner.ramble("status", status=1).stdout
    refusing.unlink()
    shutil.rmtree(owner.repo / ".ramble")
    owner.ramble("run")
    assert outcome(owner)[0] == [("state", "Remind me to buy stamps.")]


def test_the_lock_of_rambles_own_killed_commit_is_cleared(owner):
    owner.ramble("init")
    killing = hook(owner, "kill -9 0")
    subprocess.run(owner.command("add", "Remind me to buy stamps."), env=owner.env, start_new_session=True)
    assert (owner.repo / ".git/index.lock").exists()
    killing.unlink()
    owner.ramble("run")
    assert outcome(owner)[0] == [("state", "Remind me to buy stamps.")]


def test_someone_elses_lock_is_left_alone(owner):
    owner.ramble("init")
    (owner.repo / ".git/index.lock").touch()
    assert "index.lock" in owner.ramble("add", "Remind me to buy stamps.", status=1).stderr
    (owner.repo / ".git/index.lock").unlink()
    owner.ramble("run")
    assert outcome(owner)[0] == [("state", "Remind me to buy stamps.")]


def test_a_read_only_repository_is_explained_and_can_still_be_read(stocked, program):
    stocked.say("Buy soap.")
    subprocess.run(["chmod", "-R", "a-w", stocked.repo], check=True)
    # Root may write anywhere, unless it gives that up.
    plain = [program("setpriv"), "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    run, log, search = (
        subprocess.run(plain + stocked.command(*words), env=stocked.env, capture_output=True, text=True)
        for words in (["run"], ["log"], ["search", "soap"])
    )
    assert (run.returncode, log.returncode, search.returncode) == (1, 0, 0) and "Buy soap." in search.stdout
    assert "Permission denied. Nothing already filed is lost" in run.stderr and "Buy soap." in log.stdout
    subprocess.run(["chmod", "-R", "u+w", stocked.repo], check=True)
    stocked.ramble("run")
    assert len(outcome(stocked)[0]) == 8


def test_runs_at_the_same_time_file_everything_once(stocked):
    runs = [subprocess.Popen(stocked.command("run"), env=stocked.env) for _ in range(3)]
    assert [run.wait() for run in runs] == [0, 0, 0]
    assert [text for _, text in outcome(stocked)[0]] == re.findall(r"\w[^.]*\.", " ".join(NOTES.values()))


def test_kill_9_at_random_moments(tmp_path):
    some = ["run notes, to forget", "add --at", "fix held: delete", "undo", "forget audio", "close", "migrate"]
    command = [sys.executable, "-m", "scripts.crash_test", "--kills", "7", "--only", *some]
    env = os.environ | {"TMPDIR": str(tmp_path)}
    done = subprocess.run(command, cwd=Path(__file__).parents[2], env=env, capture_output=True, text=True)
    assert done.returncode == 0 and "7 kills, 0 faults" in done.stdout, done.stdout + done.stderr


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_keeps_what_was_finished(owner, memo, how):
    owner.drop("20260301_080000.txt", b"Remind me to buy stamps.")
    owner.drop("20260302_080000.wav", memo("A long walk in the rain.", suffix=".wav", codec="pcm_s16le", repeat=400))
    owner.ramble("init")
    run = subprocess.Popen(owner.command("run"), env=owner.env, stderr=subprocess.PIPE, text=True)
    try:
        eventually(owner.live)
        run.send_signal(how)
        assert "What was finished is kept" in run.communicate(timeout=60)[1]
    finally:
        run.kill()
    assert run.returncode == 130
    assert outcome(owner)[0] == [("state", "Remind me to buy stamps.")]
