"""Syncing as an errand: remotes that are empty, strange, absent or busy, and runs that are cut short."""

import itertools
import os
import shutil
import signal
import subprocess
import wave

import numpy as np
import psutil
import pytest

from ramble.errors import RambleError
from ramble.memory import remote, sync
from ramble.memory.git import Git
from ramble.privacy import audio_copies
from tests.ramble.clones import WALK, Clone, Killed, cloned, killed_after, machine, meet, two_machines
from tests.ramble.harness import eventually


@pytest.fixture
def diverged(tmp_path):
    box, laptop = two_machines(tmp_path, *WALK)
    box.file("noon", "Buy stamps!", at="2026-03-14 12:00")
    box.git("push", "--quiet", "origin", "main")
    laptop.file("dusk", "Shut the hens in!", at="2026-03-14 18:00")
    return box, laptop


def hook(folder, name, script):
    path = folder / "hooks" / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def test_two_repositories_begun_apart_meet_through_an_empty_remote(tmp_path):
    box, laptop = machine(tmp_path, "box"), machine(tmp_path, "laptop")
    box.write("CHARTER.md", "# Mine\n")
    box.file("walk", *WALK)
    laptop.git("commit", "--quiet", "--amend", "-m", "Another start")
    laptop.file("dusk", "Shut the hens in!", at="2026-03-14 18:00")
    assert box.sync().summary == "Synced with origin/main: sent 3 commits. Your journal is now also at ../remote."
    done = laptop.ramble("sync")
    assert done.stdout.startswith("Synced with origin/main: received 3 commits, sent 3 commits.") and not done.stderr
    box.sync()

    assert box.committed() == laptop.committed()
    assert (box.read("CHARTER.md"), box.live()) == ("# Mine\n", [WALK[1], "Shut the hens in!"])
    box.assert_sound()
    assert box.sync().summary == "Already in step with origin/main."
    record = box.memory.files.recall("last-sync")
    assert record["good_at"] and record["failure"] is None


def test_a_journal_is_pushed_beside_a_readme_but_not_into_another_project(tmp_path):
    box = machine(tmp_path, "box")
    other = cloned(tmp_path, "other")
    other.write("README.md", "Hello\n")
    other.write("main.c", "int main;\n")
    other.git("push", "--quiet", "origin", "HEAD:main")
    with pytest.raises(RambleError, match="something other than a ramble repository"):
        box.sync()
    other.git("push", "--quiet", "--force", "origin", "HEAD~:main")
    box.sync()
    assert box.read("README.md") == "Hello\n" and box.read("CHARTER.md")


def test_the_upstream_is_used_and_a_lonely_branch_is_pointed_out(tmp_path):
    box, laptop = two_machines(tmp_path)
    box.git("checkout", "--quiet", "-b", "master")
    assert box.sync().conflicts == ["origin/master is new. A machine on main will not see what is on it."]
    laptop.git("remote", "rename", "origin", "home")
    laptop.git("branch", "--move", "mine")
    assert laptop.sync().summary == "Already in step with home/main."
    laptop.git("remote", "remove", "home")
    assert not sync.has_remote(laptop.memory) and sync.has_remote(box.memory)
    with pytest.raises(RambleError, match="no remote to sync with"):
        laptop.sync()


def test_it_never_runs_over_what_is_uncommitted(diverged):
    box, laptop = diverged
    box.write("notes.md", "Theirs\n")
    box.git("push", "--quiet", "origin", "main")
    (laptop.repo / "notes.md").write_text("Mine\n")
    (laptop.repo / "CHARTER.md").write_text("Half a thought\n")
    before = laptop.committed()
    with pytest.raises(RambleError, match=r"uncommitted edits in CHARTER\.md"):
        laptop.sync()
    laptop.git("commit", "--quiet", "-am", "Think")
    with pytest.raises(RambleError, match=r"notes\.md is not committed"):
        laptop.sync()
    assert laptop.committed() == before


def test_offline_it_says_so_and_later_catches_up(diverged, tmp_path):
    box, laptop = diverged
    before = laptop.committed()
    (tmp_path / "remote").rename(tmp_path / "away")
    assert "Cannot reach origin, so nothing was synced" in laptop.ramble("sync", status=1).stderr
    assert "Cannot reach" in laptop.memory.files.recall("last-sync")["failure"]
    assert laptop.committed() == before
    (tmp_path / "away").rename(tmp_path / "remote")
    meet(box, laptop)
    assert len(box.live()) == 3


def test_a_push_that_loses_a_race_merges_again(diverged):
    box, laptop = diverged
    box.file("late", "Post the letter!", at="2026-03-14 20:00")
    hook(laptop.repo / ".git", "pre-push", 'rm "$0"; unset GIT_DIR; git -C ../box push --quiet origin main')
    assert laptop.sync().received == 2
    assert laptop.live()[-1] == "Post the letter!"
    assert laptop.git("rev-parse", "HEAD") == laptop.git("--git-dir=../remote", "rev-parse", "main")


def test_a_push_that_is_refused_says_why(diverged, tmp_path):
    hook(tmp_path / "remote", "pre-receive", "echo over quota >&2; echo x >>tries; exit 1")
    with pytest.raises(RambleError, match="over quota"):
        diverged[1].sync()
    assert (tmp_path / "remote/tries").read_text() == "x\n"


def test_a_newer_format_is_not_merged(diverged):
    box, laptop = diverged
    box.write("ramble.toml", "format = 3\n")
    box.git("push", "--quiet", "origin", "main")
    with pytest.raises(RambleError, match="Upgrade ramble"):
        laptop.sync()


def test_purged_history_is_not_pushed_back(tmp_path):
    box, laptop = two_machines(tmp_path, *WALK)
    box.git("push", "--quiet", "--force", "origin", "HEAD~:main")
    with pytest.raises(RambleError, match="was rewritten"):
        laptop.sync()


def test_stopped_at_any_step_the_next_filing_finishes_it(diverged, tmp_path, monkeypatch):
    steps = []

    writing = {"checkout-index", "reset", "update-ref", "push"}
    monkeypatch.setattr(Git, "call", killed_after(steps, Git.call, lambda arguments: arguments[1] in writing))
    monkeypatch.setattr(shutil, "move", killed_after(steps, shutil.move, bool))
    for survived in itertools.count(1):
        folder = tmp_path / str(survived)
        for name in ("laptop", "remote"):
            shutil.copytree(tmp_path / name, folder / name)
        laptop = Clone(folder / "laptop", folder)
        steps[:] = range(survived + 1)
        try:
            laptop.sync()
            break
        except Killed:
            laptop.done("hens")
            laptop.sync()
            assert laptop.live() == [WALK[1], "Buy stamps!"]
            assert laptop.told() == [*WALK[:2], "Buy stamps!", "Shut the hens in!"]
            assert laptop.git("status", "--porcelain") == ""
    assert survived > 6


def test_killed_with_gits_locks_held_and_then_edited_by_hand(diverged):
    _, laptop = diverged
    hook(laptop.repo / ".git", "reference-transaction", 'grep -q refs/heads || exit 0; rm "$0"; kill -9 0')
    killed = subprocess.run(laptop.command("sync"), env=laptop.env, start_new_session=True)
    assert killed.returncode == -signal.SIGKILL and list(laptop.repo.glob(".git/**/*.lock"))
    state = laptop.repo / "state.md"
    state.write_text(state.read_text().replace("[ ] Call", "[x] Call"))
    laptop.file("night", "Owls.", at="2026-03-14 23:00")
    laptop.sync()
    assert laptop.live() == ["Buy stamps!", "Shut the hens in!"]
    laptop.assert_sound()


def test_an_edit_saved_while_files_land_is_kept(diverged, monkeypatch):
    _, laptop = diverged
    state, rename = laptop.repo / "state.md", os.rename

    def save_meanwhile(source, target):
        rename(source, target)
        if str(target).endswith("ramble-landing"):
            state.write_text(state.read_text().replace("# State", "# My list"))

    monkeypatch.setattr(os, "rename", save_meanwhile)
    laptop.sync()
    assert len(laptop.live()) == 3 and state.read_text().startswith("# My list")
    assert laptop.git("status", "--porcelain") == " M state.md\n"


def test_words_forgotten_elsewhere_are_silenced_in_the_audio_here(tmp_path):
    from transcribe.audio import clip

    box, laptop = two_machines(tmp_path, *WALK)
    recording = laptop.recording("walk").id
    copy = audio_copies.folder() / recording[:2] / f"{recording}.wav"
    copy.parent.mkdir(parents=True)
    with wave.open(str(copy), "wb") as sound:
        sound.setparams((1, 2, 16000, 0, "NONE", ""))
        sound.writeframes((8000 * np.sin(np.arange(15 * 16000) / 8)).astype("<i2").tobytes())
    box.forget("plumber")
    box.git("push", "--quiet", "origin", "main")
    laptop.ramble("sync")
    loudness = [abs(clip(audio_copies.find(recording), start, start + 4)).max() for start in (0, 5, 10)]
    assert loudness[1] < 0.01 and min(loudness[0], loudness[2]) > 0.1


def test_filing_syncs_when_asked_and_does_not_wait_for_a_silent_remote(tmp_path, monkeypatch):
    box, _ = two_machines(tmp_path)
    warnings = []
    with box.pipeline(warnings.append, sync_after_filing=True) as pipeline:
        pipeline.add("Note to self, the heron was back.")
        assert box.git("rev-parse", "HEAD") == box.git("--git-dir=../remote", "rev-parse", "main")

        monkeypatch.setitem(remote.PATIENCE_S, True, (1, 1))
        box.git("config", "remote.origin.uploadpack", f"echo $$ >{tmp_path}/pid; exec sleep 600 #")
        assert not pipeline.add("Note to self, it flew off.").problems
    assert len(box.utterances()) == 2
    assert [one for one in warnings if one.startswith("Cannot reach origin")]
    for pid in map(int, "".join(path.read_text() for path in tmp_path.glob("pid")).split()):
        eventually(lambda pid=pid: not psutil.pid_exists(pid) or psutil.Process(pid).status() == "zombie")
