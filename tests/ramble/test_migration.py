"""From format 1 to format 2. Release 0.1.0 wrote `format-1-clones`: what two clones shared, and what each did next."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from ramble.json_keys import item_record
from ramble.memory import corrections, files
from ramble.memory.close import close
from tests.ramble.clones import Clone, cloned

STORED = Path(__file__).parent / "format-1-clones"
LISTED = [json.loads(line) for line in (STORED / "box.jsonl").read_text().splitlines()]


def commit(clone, part):
    shutil.copytree(STORED / part, clone.repo, dirs_exist_ok=True)
    clone.git("add", "--all")
    clone.git("commit", "--quiet", "-m", "As 0.1.0 left it")
    return clone


@pytest.fixture
def shared(tmp_path):
    for name, *options in (("remote", "--bare"), ("box",)):
        subprocess.run(["git", "init", "--quiet", "--initial-branch=main", *options, tmp_path / name], check=True)
    box = commit(Clone(tmp_path / "box", tmp_path / "inbox"), "shared")
    box.git("remote", "add", "origin", "../remote")
    box.git("push", "--quiet", "origin", "main")
    return box


@pytest.fixture
def box(shared):
    return commit(shared, "box")


def assert_as_listed(clone):
    live = clone.memory.state().live
    found = [item_record(one) | {"mentioned": one.mentioned and one.mentioned.isoformat()} for one in live]
    assert all(old.items() <= new.items() for old, new in zip(LISTED, found, strict=True))
    assert clone.memory.state().resting() == []


def test_reading_leaves_format_1_as_it_is(box):
    before = box.committed()
    box.inbox.mkdir()
    assert_as_listed(box)
    assert "Book the *big* van" in box.ramble("brief").stdout
    box.ramble("check")
    assert box.committed() == before


def test_the_first_write_migrates_in_one_commit_and_says_so_once(box):
    before, head = box.committed(), box.git("rev-parse", "HEAD").strip()
    assert "Upgrade ramble on your other machines" in box.ramble("pin", "--off", "vet").stderr
    assert box.git("log", "--format=%(trailers:separator=)", f"{head}..").strip() == "Ramble: migrate"
    assert "format = 2" in box.read("ramble.toml") and "since=" not in box.read("state.md")
    assert all(box.committed()[name].startswith(before[name]) for name in before if "/" in name)
    assert_as_listed(box)
    assert box.ramble("pin", "--off", "vet").stderr == ""
    box.assert_sound()


@pytest.mark.parametrize("writes", range(5))
def test_it_survives_a_kill_after_any_write(box, monkeypatch, writes):
    edit, done = files.Files.edit, []

    def edit_until_killed(self, name, change):
        edit(self, name, change)
        done.append(name)
        if len(done) > writes:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(files.Files, "edit", edit_until_killed)
        box.memory.recover()
    assert_as_listed(box)
    box.memory.recover()
    assert_as_listed(box)
    assert box.journal().count("Closed: Wash the car!") == 1
    box.assert_sound()


def test_what_format_1_did_can_still_be_corrected(box):
    corrections.undo(box.memory, "two.m4a")
    corrections.fix(box.memory, box.id_of("gate"), "journal")
    assert sorted(box.live()) == ["A task of my own", "Book the *big* van", "Call the vet!", "Pay the rent!"]
    box.assert_sound()


@pytest.mark.parametrize("upgraded", ["before it syncs", "after it has pushed"])
@pytest.mark.parametrize("edited", [True, False])
def test_a_second_clones_format_1_filings_are_synced_afterwards(shared, tmp_path, upgraded, edited):
    laptop = commit(cloned(tmp_path, "laptop"), "laptop")
    box = commit(shared, "box") if edited else shared
    box.file("six", "Water the ferns!", at="2026-03-19 08:00")
    if upgraded == "after it has pushed":
        laptop.git("push", "--quiet", "origin", "main")
    for clone in (box, laptop, box):
        clone.sync()

    # The laptop's ceiling had moved the car and the card to the journal. Only the box's owner closes them.
    own = ["A task of my own", "Book the *big* van"] if edited else ["Book the van!", "Wash the car!", "Post the card!"]
    others = ["Oil the gate!", "Buy stamps!", "Mend the roof!", "Water the ferns!", "Typed on the laptop"]
    assert sorted(box.live()) == sorted(own + others)
    assert box.committed() == laptop.committed()
    close(box.memory)
    box.assert_sound()


def test_what_a_format_1_clone_did_to_handwritten_tasks_holds(shared, tmp_path):
    shared.write("state.md", shared.read("state.md") + "- [ ] Sweep\n- [ ] Dust\n- [ ] Mop\n")
    shared.git("push", "--quiet", "origin", "main")
    laptop = cloned(tmp_path, "laptop")
    laptop.edit("state.md", "- [ ] Sweep\n- [ ] Dust\n- [ ] Mop\n", "- [x] Sweep\n- [ ] Mop the hall\n")
    shared.sync()
    laptop.sync()
    assert [item.text for item in laptop.memory.state().live if not item.since] == ["Mop the hall"]
