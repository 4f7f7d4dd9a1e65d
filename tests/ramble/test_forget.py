"""Words that are forgotten before they leave the machine never leave it, and nothing else is lost."""

import itertools
import os
import shutil
import subprocess
import textwrap
from pathlib import Path

import pytest

from ramble.cli.options import Flags
from ramble.config import load
from ramble.errors import RambleError
from ramble.memory import sync
from ramble.memory.check import check
from ramble.memory.forget import forget
from ramble.memory.git import Git
from ramble.privacy import forgetting
from ramble.recall.indexer import Indexer
from ramble.ritual.remains import what_remains
from tests.ramble.clones import DAY, WALK, Clone, Killed, killed_after, machine, two_machines
from tests.ramble.test_jj import JjClone

SECRET = "Zebedee owes me for the horse!"


def objects(repository: Path) -> str:
    listing = ["git", "-C", repository, "cat-file", "--batch-all-objects", "--batch"]
    return subprocess.run(listing, capture_output=True, check=True).stdout.decode(errors="replace")


def holds_secret(clone: Clone) -> bool:
    return "Zebedee" in objects(clone.repo) or b"Zebedee" in b"".join(clone.files().values())


def forget_wholly(clone: Clone, wanted: str = "") -> list[str]:
    """As the command does. Returns what it would list."""
    settings, memory, wanted = load(repo=clone.repo), clone.memory, wanted or clone.id_of("Zebedee")
    forgotten = forget(memory, wanted)
    forgetting.finish(settings, memory, pytest.fail)
    return [one for one in what_remains(settings, memory, forgotten, wanted) if "the original" not in one]


def say_secret(clone: Clone) -> None:
    clone.file("noon", "It rained.", SECRET, at="2026-03-14 12:00")
    clone.file("dusk", "Shut the hens in!", at="2026-03-14 18:00")
    clone.done("horse")


@pytest.fixture
def pair(tmp_path):
    box, laptop = two_machines(tmp_path, *WALK)
    say_secret(box)
    return box, laptop


@pytest.mark.parametrize("packed", [False, True])
def test_a_secret_that_was_never_pushed_is_in_no_object_here_or_there(pair, tmp_path, packed):
    box, laptop = pair
    history = box.git("log", "--format=%an %ad %s")
    if packed:
        box.git("gc", "--quiet")
    said = box.ramble("forget", box.id_of("Zebedee")).stdout
    assert "git" not in said and "pushed" not in said and "ackup" not in said
    assert not holds_secret(box) and box.git("log", "--skip=1", "--format=%an %ad %s") == history
    box.git("fsck", "--full")
    box.ramble("close")
    laptop.sync()
    assert "Zebedee" not in objects(tmp_path / "remote") and "It rained." in laptop.told()
    box.assert_sound()


def test_a_forget_that_is_killed_just_before_its_commit_leaves_nothing_in_gits_index(tmp_path, monkeypatch):
    box, _ = two_machines(tmp_path)
    box.file("noon", SECRET)
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Git, "commit", killed_after([0], Git.commit, bool))
        forget(box.memory, box.id_of("Zebedee"))
    Flags({"repo": str(box.repo)}).settings()
    assert not holds_secret(box)
    box.assert_sound()


def test_what_a_killed_git_or_sync_left_behind_goes_too(pair):
    box, _ = pair
    names = ("objects/ab/tmp_obj_x1", "objects/tmp_objdir-bulk-fsync-x2/ab/cd", "ramble-landing.tmp/old/state.md")
    left = [box.repo / ".git" / name for name in names]
    for path in left:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(SECRET)
    forget_wholly(box)
    assert not any(map(Path.exists, left))
    box.git("fsck", "--full")


def test_nothing_else_of_the_owners_is_lost(pair):
    box, _ = pair
    box.git("tag", "-a", "spring", "-m", "The first warm day")
    box.git("switch", "--quiet", "-c", "side")
    box.write("side.md", "On a branch\n")
    box.git("switch", "--quiet", "main")
    box.write("regret.md", "Only in the reflog\n")
    box.git("reset", "--quiet", "--hard", "HEAD~")
    (box.repo / "lost.md").write_text("Staged once\n")
    box.git("add", "lost.md")
    stray = box.git("rev-parse", ":lost.md").strip()
    (box.repo / "lost.md").write_text("Staged now\n")
    box.git("add", "lost.md")
    box.git("repack", "-adq", "--keep-unreachable")

    assert forget_wholly(box) == [] and not holds_secret(box)
    assert box.git("show", "side:side.md") == "On a branch\n" and "first warm day" in box.git("show", "spring")
    assert "Only in the reflog" in box.git("log", "--walk-reflogs", "--patch")
    assert box.git("cat-file", "blob", stray) == "Staged once\n" and box.git("status", "--porcelain") == "A  lost.md\n"
    box.git("fsck", "--full")
    box.git("gc", "--quiet")


def test_a_stash_is_kept_and_listed_until_it_is_dropped(pair):
    box, _ = pair
    secret = box.id_of("Zebedee")
    (box.repo / "CHARTER.md").write_text("Half a thought\n")
    box.git("stash")
    [stash] = forget_wholly(box)
    assert stash.startswith("stash@{0}")
    box.git("stash", "pop")
    assert box.read("CHARTER.md") == "Half a thought\n"
    assert forget_wholly(box, secret) == [] and not holds_secret(box)


@pytest.mark.parametrize("busy", [False, True])
def test_a_clone_that_fetched_straight_from_here_still_syncs(pair, tmp_path, busy):
    box, _ = pair
    subprocess.run(["git", "clone", "--quiet", box.repo, tmp_path / "other"], check=True)
    box.git("config", "receive.denyCurrentBranch", "updateInstead")
    other = Clone(tmp_path / "other", tmp_path)
    if busy:
        other.file("night", "Owls.", at="2026-03-14 23:00")
    forget_wholly(box)
    other.ramble("sync")
    assert box.committed() == other.committed() and ("Owls." in box.told()) == busy
    assert not holds_secret(box) and not holds_secret(other)
    other.assert_sound()


def test_what_the_other_machine_filed_too_is_not_pushed_by_it(tmp_path):
    box, laptop = two_machines(tmp_path)
    box.file("noon", "It rained.", SECRET)
    laptop.file("noon", "It rained.", SECRET, model=0.1)
    forget_wholly(box)
    box.sync()
    laptop.sync()
    assert "Zebedee" not in objects(tmp_path / "remote") and not holds_secret(laptop)
    laptop.assert_sound()


def test_words_that_an_earlier_release_forgot_are_purged_before_the_first_push(tmp_path):
    box = machine(tmp_path, "box")
    say_secret(box)
    box.forget("Zebedee")
    box.memory.end_forgetting()
    assert holds_secret(box)
    box.sync()
    assert "Zebedee" not in objects(tmp_path / "remote")


@pytest.mark.parametrize("with_jj", [False, True])
def test_pushed_commits_are_listed_and_the_advice_removes_them(pair, tmp_path, program, with_jj):
    box, laptop = pair
    secret = box.id_of("Zebedee")
    box.sync()
    laptop.sync()
    if with_jj:
        program("jj")
        for clone in pair:
            JjClone(clone.repo, tmp_path).jj("git", "init", "--colocate")
    laptop.file("night", "Owls.", at="2026-03-14 23:00")
    pushed = box.git("rev-parse", "HEAD").strip()
    [advice] = forget_wholly(box)
    assert f"pushed to origin/main. To replace them, run `ramble forget {secret} --pushed`" in advice
    assert pushed in box.git("rev-list", "HEAD")

    assert "pushed to" not in box.ramble("forget", secret, "--pushed").stdout
    laptop.ramble("sync")
    box.git("--git-dir=../remote", "gc", "--quiet", "--prune=now")
    box.file("late", "Post the letter!", at="2026-03-14 23:30")
    box.sync()
    assert "Zebedee" not in objects(tmp_path / "remote") and not holds_secret(box) and not holds_secret(laptop)
    assert box.told()[-2:] == ["Owls.", "Post the letter!"] and not check(box.memory)


def test_under_jj_the_owners_work_stays_and_filing_goes_on(tmp_path, program):
    program("jj")
    box = JjClone(two_machines(tmp_path, *WALK)[0].repo, tmp_path)
    box.jj("git", "init", "--colocate")
    say_secret(box)
    box.jj("new", "main", "--no-edit", "-m", "Elsewhere")
    (box.repo / "draft.md").write_text("New\n")
    box.jj("describe", "-m", "Thinking")
    change = box.log("@", "change_id")

    assert forget_wholly(box) == [] and not holds_secret(box)
    assert (box.log("@", "change_id"), box.log("heads(all()) ~ @")) == (change, ["Elsewhere"])
    box.jj("abandon", "heads(all()) ~ @")
    box.file("night", "Owls.", at="2026-03-14 23:00")
    box.sync()
    box.assert_tidy("A draft.md\n")
    box.jj("op", "log", "--patch")


def test_killed_at_any_step_the_next_command_finishes_it(pair, tmp_path, monkeypatch):
    box, steps = pair[0], []
    secret = box.id_of("Zebedee")
    index = Indexer(load(repo=box.repo), print)
    index.read(index.refresh())

    monkeypatch.setattr(
        Git, "call", killed_after(steps, Git.call, lambda given: given[1] in ("commit", "fast-import", "update-ref"))
    )
    monkeypatch.setattr(Path, "replace", killed_after(steps, Path.replace, lambda given: given[1].suffix != ".json"))
    monkeypatch.setattr(Indexer, "purge", killed_after(steps, Indexer.purge, bool))
    for survived in itertools.count(2):  # Before its revision is written, nothing has been forgotten.
        copy = Clone(shutil.copytree(box.repo, tmp_path / str(survived)), tmp_path)
        steps[:] = range(survived + 1)
        try:
            forget_wholly(copy, secret)
            break
        except Killed:
            Flags({"repo": str(copy.repo)}).settings()
            assert not holds_secret(copy), survived
            copy.assert_sound()
    assert survived > 10


@pytest.mark.parametrize("width", [30, 50])
def test_files_that_a_formatter_wrapped_are_read_whole_and_forgotten_whole(tmp_path, width):
    box, long = machine(tmp_path, "box"), "It took all of the afternoon, and then I met Zebedee by the old mill!"
    box.file("noon", "We walked a long way along the river in the rain.", long)
    before = box.utterances()

    def wrap(row):
        indent = "  " * row.startswith("- ")
        return textwrap.fill(row, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)

    for path in [*box.repo.glob("transcripts/*/*/*"), box.repo / DAY, box.repo / "state.md"]:
        rows = [
            row if row.startswith(("#", "<!--")) or ': "' in row else wrap(row) for row in path.read_text().split("\n")
        ]
        box.write(str(path.relative_to(box.repo)), "\n".join(rows))
    assert box.utterances() == before
    assert forget_wholly(box) == [] and not holds_secret(box) and "old mill" not in objects(box.repo)
    assert box.told() == [before[0][1]]


@pytest.mark.parametrize("later_s", [0, 3 * 86_400])
def test_the_first_half_of_a_note_that_was_synced_half_written_goes_too(owner, later_s):
    text = "The tide was out. Note to self, Zebedee has been lying to me."
    for content, age_s in ((text[:-12], later_s), (text, 0)):
        path = owner.drop("walk.txt", content.encode())
        os.utime(path, (path.stat().st_mtime - age_s,) * 2)
        with owner.pipeline() as pipeline:
            pipeline.run([owner.inbox])
    forget_wholly(owner, next(one["id"] for one in owner.json("log") if "lying" in one["text"]))
    assert not holds_secret(owner) and [text for _, text in owner.utterances()] == ["The tide was out."]


def test_a_remote_gets_words_only_when_asked(tmp_path):
    project = machine(tmp_path, "project")
    subprocess.run(["git", "init", "--quiet", "-b", "main", tmp_path / "notes"], check=True)
    notes = Clone(tmp_path / "notes", tmp_path)
    notes.write("README.md", "My notes\n")
    notes.git("remote", "add", "origin", project.git("remote", "get-url", "origin").strip())
    notes.memory.create()
    notes.git("push", "--quiet", "-u", "origin", "main")
    with notes.pipeline(sync_after_filing=True) as pipeline:
        pipeline.add("Note to self, Zebedee sang.")
    assert "`ramble sync` sends it there" in notes.ramble("close").stdout
    assert "Zebedee" not in objects(tmp_path / "remote")

    assert notes.sync().summary.endswith("Your journal is now also at ../remote.")
    notes.file("night", "Owls.")
    assert sync.sync(notes.memory, asked=False).sent == 1


@pytest.mark.parametrize("change", [["set-url"], ["set-url", "--push"]])
def test_a_remote_that_now_leads_elsewhere_has_to_be_asked_for_again(pair, tmp_path, change):
    box, _ = pair
    box.git("init", "--quiet", "--bare", "../public")
    box.git("remote", *change, "origin", "../public")
    with pytest.raises(sync.NotAskedFor):
        sync.sync(box.memory, asked=False)
    assert objects(tmp_path / "public") == ""


@pytest.mark.parametrize("busy", [False, True])
@pytest.mark.parametrize("harm", ["delete", "empty"])
def test_a_commit_that_takes_the_journal_away_is_refused_until_its_owner_chooses(tmp_path, harm, busy):
    box, phone = two_machines(tmp_path, *WALK)
    phone.git("rm", "-rq", "journal", "transcripts") if harm == "delete" else phone.write(DAY, "")
    phone.write("notes.md", "From the phone\n")
    phone.git("push", "--quiet")
    if busy:
        box.file("night", "Owls.", at="2026-03-15 23:00")
    before, twin = box.committed(), Clone(shutil.copytree(box.repo, tmp_path / "twin"), tmp_path)
    with pytest.raises(RambleError, match=rf"deletes or empties {DAY}.*--restore-deleted.*--accept-deleted"):
        box.sync()
    assert box.committed() == before

    shutil.copytree(tmp_path / "remote", tmp_path / "as it was")
    twin.git("remote", "set-url", "origin", "../as it was")
    sync.sync(twin.memory, deleted="accept")
    assert "heron" not in twin.journal()
    sync.sync(box.memory, deleted="restore")
    phone.sync()
    assert phone.committed() == before | {"notes.md": b"From the phone\n"}
