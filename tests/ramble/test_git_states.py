"""Whatever its owner is doing with git, words are filed for good or refused."""

import contextlib
import errno
import os
import stat
import subprocess
import time

import pytest

import ramble
from ramble.errors import RambleError
from ramble.health.status import gather
from ramble.memory import files
from ramble.memory.close import close
from tests.ramble.clones import DAY, WALK, Clone, cloned, machine, meet, two_machines

TIDE = "Note to self, the tide was out."


@pytest.fixture
def box(tmp_path):
    box, _ = two_machines(tmp_path, *WALK)
    box.inbox.mkdir()
    return box


def attention(owner):
    return " ".join(gather(owner.pipeline().settings).attention)


def stop_half_way(box, *command):
    box.git("switch", "--quiet", "-c", "side")
    box.write("notes.md", "One way\n")
    box.git("switch", "--quiet", "main")
    box.write("notes.md", "Another\n")
    with contextlib.suppress(subprocess.CalledProcessError):
        box.git(*command)


@pytest.mark.parametrize(
    ("begin", "cause", "end"),
    [
        ("merge side", "`git merge` is stopped", "merge --abort"),
        ("merge --squash side", "notes.md has a conflict", "reset --hard"),
        ("rebase side", "`git rebase` is stopped", "rebase --abort"),
        ("cherry-pick side", "`git cherry-pick` is stopped", "cherry-pick --abort"),
        ("switch --detach HEAD~", "HEAD is detached", "switch main"),
    ],
)
def test_nothing_is_written_while_git_is_in_the_middle_of_something(box, tmp_path, begin, cause, end):
    stop_half_way(box, *begin.split())
    note, before = box.drop("note.txt", TIDE.encode()), box.committed()
    with box.pipeline(archive=tmp_path / "archive") as pipeline:
        for write in (lambda: pipeline.add("Owls."), lambda: pipeline.run([box.inbox]), lambda: box.done("plumber")):
            with pytest.raises(RambleError, match=cause):
                write()
        assert box.committed() == before and note.exists() and cause in attention(box)
        box.git(*end.split())
        pipeline.run([box.inbox])
    assert box.told() == [*WALK[:2], TIDE] and not attention(box)


@pytest.mark.parametrize("then", ["status", "reset", "add state.md"])
def test_conflict_markers_are_never_committed(box, then):
    state = box.repo / "state.md"
    state.write_text(state.read_text().replace("plumber", "roofer"))
    box.git("stash")
    box.edit("state.md", "plumber", "vet")
    with pytest.raises(subprocess.CalledProcessError):
        box.git("stash", "pop")
    box.git(*then.split())
    head = box.git("rev-parse", "HEAD")
    with pytest.raises(RambleError, match=r"state\.md (has a|holds) conflict"):
        close(box.memory)
    assert box.git("rev-parse", "HEAD") == head


@pytest.mark.parametrize("rule", ["journal/\ntranscripts/\nstate.md\n", "*.md\n"])
def test_what_git_ignores_is_never_committed_and_status_says_so(box, rule):
    box.write(".gitignore", rule)
    box.file("noon", "Ask Zebedee!", "Zebedee sang.", at="2026-03-14 12:00")
    memory = box.memory
    close(memory)
    box.sync()
    assert memory.commit_failure is None and "Zebedee" in box.journal()
    assert "Zebedee" not in box.git("log", "--all", "--patch")
    assert "git ignores journal and state.md and transcripts" in attention(box)


def test_a_journal_behind_an_encrypting_filter_is_committed_merged_and_checked(tmp_path):
    rot13 = "tr A-Za-z N-ZA-Mn-za-m"
    subprocess.run(["git", "config", "--global", "filter.crypt.clean", rot13], check=True)
    subprocess.run(["git", "config", "--global", "filter.crypt.smudge", rot13], check=True)
    box = machine(tmp_path, "box")
    box.write(".gitattributes", "journal/** filter=crypt\ntranscripts/** filter=crypt\n")
    box.file("walk", *WALK)
    box.sync()
    laptop = cloned(tmp_path, "laptop")
    box.file("noon", "Zebedee sang.", at="2026-03-14 12:00")
    box.assert_sound()
    laptop.file("dusk", "Owls.", at="2026-03-14 18:00")
    meet(box, laptop)
    assert box.told() == [*WALK[:2], "Zebedee sang.", "Owls."]
    assert "Mrorqrr" in box.git("cat-file", "blob", f"HEAD:{DAY}")


@pytest.mark.parametrize("finished_meanwhile", [False, True])
@pytest.mark.parametrize("full_at", ["transcripts", "journal", "state.md"])
def test_an_add_that_met_a_full_disk_is_filed_once_when_it_is_given_again(
    box, monkeypatch, full_at, finished_meanwhile
):
    edit, stamps = files.Files.edit, "Remind me to buy stamps."

    def fill_up(self, name, change):
        if name.startswith(full_at):
            raise OSError(errno.ENOSPC, "No space left on device")
        edit(self, name, change)

    with monkeypatch.context() as patch, pytest.raises(RambleError, match="No space left"):
        patch.setattr(files.Files, "edit", fill_up)
        box.say(stamps)
    if finished_meanwhile:
        box.memory.recover()
    time.sleep(1)  # Within one second, the same words are the same recording in any case.
    box.say(stamps)
    assert box.told().count(stamps) == 1


def test_the_same_words_said_again_after_a_good_add_are_filed_again(box):
    box.say(TIDE)
    time.sleep(1)
    box.say(TIDE)
    assert box.told().count(TIDE) == 2


def test_standard_input_over_the_limit_is_refused_whole(owner):
    done = owner.ramble("add", "-", stdin="One." + "\n" * 4_100_000 + "Two.", status=1)
    assert "over the limit" in done.stderr and not owner.repo.exists()


@pytest.mark.parametrize("how", ["command", "library"])
def test_what_ramble_creates_is_its_owners_alone(owner, home, how):
    before = os.umask(0o022)
    owner.ramble("add", TIDE) if how == "command" else ramble.add(TIDE, repo=owner.repo, router="embedded")
    assert os.umask(before) == 0o022
    made = [owner.repo, *owner.repo.rglob("*"), *home.glob(".local/**/*")]
    assert len(made) > 20 and not [path for path in made if path.stat().st_mode & 0o077]


def test_existing_modes_are_left_and_doctor_mentions_them(tmp_path):
    from ramble.health.doctor import Doctor

    box, laptop = two_machines(tmp_path, *WALK)
    laptop.repo.chmod(0o755)
    (laptop.repo / "state.md").chmod(0o640)
    box.done("plumber")
    meet(box, laptop)
    laptop.file("dusk", "Shut the hens in!", at="2026-03-14 18:00")
    assert stat.S_IMODE((laptop.repo / "state.md").stat().st_mode) == 0o640
    [finding] = Doctor(Clone(laptop.repo, tmp_path).pipeline().settings).examine(["repository"])
    assert f"chmod go= {laptop.repo}" in finding.detail
