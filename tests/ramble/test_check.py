"""Each of check's rules fires where it should, and ordinary use passes."""

import os
import re
import shutil
import subprocess

import pytest

from ramble.filing.redo import work_for
from ramble.memory import close, corrections, forget, sync
from ramble.memory.check import check
from tests.ramble.by_hand import DAY, commit, drop_lines, edit, faults, line_of, notes, start_with
from tests.ramble.harness import Owner


@pytest.fixture
def first(owner, tmp_path_factory):
    """A repository with two recordings, and the ledger of the first."""
    morning = "Note to self, the bees swarmed. Remind me to buy a hive.", "2026-03-14 07:30"
    evening = "Note to self, it rained all day. Remind me to mend the roof.", "2026-03-14 18:00"
    return start_with(owner, tmp_path_factory, morning, evening)


def test_every_command_and_ordinary_hand_edits_pass(owner, first):
    (owner.repo / "ramble.toml").write_text("format = 2\nstate_ceiling = 4\n")
    edit(owner, "CHARTER.md", "my memory", "my memory, bees and all")
    commit(owner)
    bees, hive = first.lines
    corrections.fix(owner.memory, bees, "state")
    corrections.undo(owner.memory)
    corrections.pin(owner.memory, "hive", True)
    corrections.keep(owner.memory, "roof")
    edit(owner, DAY, "rained", "poured")
    corrections.done(owner.memory, "roof")
    corrections.undo(owner.memory)
    late = owner.say("Remind me to ring Ada. Remind me to oil the gate. Remind me to pay Sam.", "2026-03-14 19:00")
    edit(owner, "state.md", "# State\n", "# State\n\n- [ ] Something by hand\n")
    drop_lines(owner, "state.md", "Sam")
    close.close(owner.memory, "Halfway there.")
    corrections.undo(owner.memory, late.id)
    (owner.repo / "vocabulary.txt").write_text("bees => wasps\n")
    with owner.pipeline() as pipeline:
        pipeline.process(work_for(pipeline, [late.id, first.id], None, False, False))
    assert "gone over again" in owner.journal()
    forget.forget(owner.memory, bees)
    forget.forget(owner.memory, hive)
    close.close(owner.memory)

    done = owner.ramble("check")
    assert done.stdout.endswith("is in order.\n")
    assert notes(owner) == [("append-only", DAY, line_of(owner, DAY, "poured"))]


@pytest.mark.parametrize("action", ["filed", "sync"])
def test_a_commit_of_rambles_that_rewords_an_entry_fails(owner, first, action):
    edit(owner, DAY, "swarmed", "left")
    commit(owner, action)
    assert faults(owner) == [("append-only", DAY, line_of(owner, DAY, "left"))]


def test_a_commit_of_rambles_that_writes_into_an_entry_fails(owner, first):
    edit(owner, DAY, "- Opened: Remind me to buy", "An insertion.\n- Opened: Remind me to buy")
    commit(owner, "filed")
    assert faults(owner) == [("append-only", DAY, line_of(owner, DAY, "insertion"))]


def test_a_commit_of_rambles_that_alters_a_transcript_or_removes_a_day_fails(owner, first):
    edit(owner, first.path, "swarmed", "left")
    (owner.repo / DAY).unlink()
    commit(owner, "redo")
    assert {("append-only", DAY, 1), ("append-only", first.path, line_of(owner, first.path, "left"))} < {*faults(owner)}


@pytest.mark.parametrize("then", ["stays uncommitted", "is committed", "is swept up", "waits for a failed commit"])
def test_the_owners_rewording_is_a_note(owner, first, then):
    edit(owner, DAY, "swarmed", "left")
    if then == "is committed":
        commit(owner)
    elif then == "is swept up":
        owner.say("Note to self, one more thing.", "2026-03-14 21:00")
    elif then == "waits for a failed commit":
        (owner.repo / ".git/index.lock").touch()
        os.utime(owner.repo / ".git/index.lock", (0, 0))
        owner.say("Note to self, one more thing.", "2026-03-14 21:00")
        (owner.repo / ".git/index.lock").unlink()
        owner.say("Note to self, another day.", "2026-03-15 09:00")
        assert not owner.git("status", "--porcelain")
    assert faults(owner) == []
    assert notes(owner) == [("append-only", DAY, line_of(owner, DAY, "left"))]


def test_filing_leaves_edits_to_other_days_uncommitted(owner, first):
    edit(owner, DAY, "swarmed", "left")
    owner.say("Note to self, another day.", "2026-03-15 09:00")
    assert owner.git("status", "--porcelain") == f" M {DAY}\n"


def test_what_an_editor_does_unasked_is_not_even_a_note(owner, first):
    for name in (DAY, "state.md", first.path):
        path = owner.repo / name
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().rstrip().replace(b"\n", b"\r\n"))
    corrections.fix(owner.memory, next(iter(first.lines)), "state")
    assert check(owner.memory, notes=True) == []


def test_removing_a_recording_from_everywhere_by_hand_is_a_note(owner, first):
    for words in (first.path, *first.lines):
        drop_lines(owner, DAY, words)
        drop_lines(owner, "state.md", words)
    (owner.repo / first.path).unlink()
    commit(owner)
    assert faults(owner) == []
    assert notes(owner) == [("append-only", DAY, 3), ("append-only", first.path, 1)]


def test_an_entry_without_its_transcript_fails(owner, first):
    (owner.repo / first.path).unlink()
    assert faults(owner) == [("links", DAY, 3), ("links", "state.md", line_of(owner, "state.md", "hive"))]


def test_a_transcript_without_its_entry_fails_until_it_is_forgotten(owner, first):
    for words in (first.path, *first.lines):
        drop_lines(owner, DAY, words)
    assert faults(owner) == [("links", first.path, line_of(owner, first.path, "## filed"))]
    forget.forget(owner.memory, first.id)
    assert faults(owner) == []


def test_a_changed_id_fails_at_both_ends(owner, first):
    edit(owner, DAY, next(iter(first.lines)), "aaaaaaaaaa")
    assert faults(owner) == [
        ("links", DAY, line_of(owner, DAY, "swarmed")),
        ("links", first.path, line_of(owner, first.path, "swarmed")),
    ]


def test_an_entry_that_is_no_revision_or_is_in_another_day_fails(owner, first):
    shutil.copy(owner.repo / DAY, owner.repo / "journal/2026-03-15.md")
    edit(owner, DAY, first.revisions[0].id, "aaaaaaaaaa")
    assert {("links", DAY, 3), ("links", "journal/2026-03-15.md", 3)} < {*faults(owner)}


@pytest.mark.parametrize(("name", "words"), [(DAY, "[07:30]"), (DAY, "swarmed"), ("state.md", "hive")])
def test_something_doubled_fails(owner, first, name, words):
    lines = (owner.repo / name).read_text().splitlines(True)
    (owner.repo / name).write_text("".join([*lines, lines[line_of(owner, name, words) - 1]]))
    assert faults(owner) == [("duplicate", name, len(lines) + 1)]


def test_a_recording_with_two_transcripts_fails(owner, first):
    copy = first.path.replace("0730", "0731")
    shutil.copy(owner.repo / first.path, owner.repo / copy)
    assert [rule for rule, *_ in faults(owner)] == ["duplicate"]


def test_an_item_copied_to_start_another_passes(owner, first):
    line = (owner.repo / "state.md").read_text().splitlines(True)[line_of(owner, "state.md", "hive") - 1]
    edit(owner, "state.md", line, line + line.replace("hive", "smoker"))
    assert check(owner.memory, notes=True) == []


def test_an_item_deleted_by_hand_is_a_note_until_the_close(owner, first):
    drop_lines(owner, "state.md", "hive")
    assert (faults(owner), notes(owner)) == ([], [("list", "state.md", 1)])
    close.close(owner.memory)
    assert check(owner.memory, notes=True) == []


def test_files_that_cannot_be_read_fail(owner, first):
    edit(owner, first.path, "journal by=", "journal yb=")
    (owner.repo / "journal/2026-03-16.md").write_bytes("# Monday\nCafé\n".encode("latin-1"))
    edit(owner, "state.md", "# State\n", "# State\n<<<<<<< HEAD\n")
    assert faults(owner) == [
        ("readable", "journal/2026-03-16.md", 2),
        ("readable", "state.md", 2),
        ("readable", first.path, line_of(owner, first.path, "swarmed")),
    ]


def test_a_missing_state_fails_and_an_unfinished_filing_is_a_note(owner, first):
    (owner.repo / "state.md").unlink()
    drop_lines(owner, first.path, "<!-- filed")
    assert faults(owner) == [("links", "state.md", 1)]
    assert ("links", first.path, line_of(owner, first.path, "## filed")) in notes(owner)


def test_the_ceiling_counts_only_what_a_close_could_move(owner, first):
    (owner.repo / "ramble.toml").write_text("format = 2\nstate_ceiling = 1\n")
    assert faults(owner) == [("ceiling", "state.md", line_of(owner, "state.md", "hive"))]
    corrections.pin(owner.memory, "hive", True)
    assert faults(owner) == []


def test_ramble_changing_the_charter_fails(owner, first):
    edit(owner, "CHARTER.md", "No pressure", "Pressure")
    commit(owner, "close")
    line = line_of(owner, "CHARTER.md", "Pressure")
    assert re.match(rf"CHARTER.md:{line}: ramble changed .* \[charter\]", owner.ramble("check", status=1).stdout)
    (found,) = owner.json("check", status=1)
    assert (found["rule"], found["path"], found["line"], found["fails"]) == ("charter", "CHARTER.md", line, True)


@pytest.mark.parametrize("spoiled", [None, DAY, "CHARTER.md"])
def test_a_merge_passes_on_the_owners_edits_and_may_make_none_of_its_own(owner, first, spoiled):
    owner.git("checkout", "-b", "laptop")
    edit(owner, DAY, "swarmed", "left")
    edit(owner, "CHARTER.md", "No pressure", "No hurry")
    commit(owner)
    owner.git("checkout", "main")
    edit(owner, "CHARTER.md", "my memory", "my notebook")
    commit(owner)
    owner.say("Note to self, the evening was dry.", "2026-03-14 21:00")
    owner.git("merge", "--no-commit", "laptop")
    if spoiled:
        edit(owner, spoiled, *(("rained", "snowed") if spoiled == DAY else ("never reworded", "reworded")))
    commit(owner, "sync")
    assert [path for _, path, _ in faults(owner)] == ([spoiled] if spoiled else [])


@pytest.fixture
def laptop(owner, first, tmp_path):
    owner.git("clone", "--bare", ".", str(tmp_path / "remote"))
    owner.git("remote", "add", "origin", str(tmp_path / "remote"))
    owner.git("clone", str(tmp_path / "remote"), str(tmp_path / "laptop"))
    return Owner(tmp_path / "laptop", owner.inbox)


def test_what_sync_drops_blanks_and_retells_passes(owner, first, laptop):
    bees, hive = first.lines
    for clone, route in ((owner, "discard"), (laptop, "journal")):
        clone.say(f"Note to self, this is for the {route}.", "2026-03-15 07:00")
        clone.say("Remind me to ring Ada.", "2026-03-15 08:00")
        corrections.fix(clone.memory, hive, route)
    corrections.fix(laptop.memory, bees, "state")
    forget.forget(owner.memory, bees)
    for clone in (owner, laptop, owner):
        sync.sync(clone.memory)
    assert check(owner.memory, notes=True) == []


def test_a_merge_that_loses_the_other_machines_recording_fails(owner, laptop):
    lost = laptop.say("Note to self, said on the train.", "2026-03-15 07:00")
    owner.say("Note to self, said at home.", "2026-03-16 07:00")
    owner.git("fetch", str(laptop.repo))
    owner.git("merge", "--strategy=ours", "--no-commit", "FETCH_HEAD")
    commit(owner, "sync")
    assert faults(owner) == [("append-only", lost.day, 3), ("append-only", lost.path, 1)]


def test_a_longer_history_starts_no_more_processes(owner, first, monkeypatch):
    def processes():
        started, start = [], subprocess.Popen
        with monkeypatch.context() as patch:
            patch.setattr(subprocess, "Popen", lambda *args, **more: started.append(args) or start(*args, **more))
            assert faults(owner) == []
        return len(started)

    corrections.fix(owner.memory, next(iter(first.lines)), "state")
    before = processes()
    for _ in range(3):
        corrections.fix(owner.memory, next(iter(first.lines)), "state")
        corrections.undo(owner.memory)
    assert processes() == before > 0
