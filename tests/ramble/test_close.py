"""Closing the day."""

import re
import subprocess

import pytest

from ramble.memory import corrections, forget, transcript
from ramble.memory.check import check
from ramble.memory.close import close
from ramble.memory.sync import sync
from tests.ramble.by_hand import DAY, drop_lines, edit, start_with
from tests.ramble.harness import Owner


@pytest.fixture(autouse=True)
def filed(owner, tmp_path_factory):
    text = "Note to self, it rained. Remind me to buy a hive. Remind me to mend the roof. Remind me to ring Ada."
    return start_with(owner, tmp_path_factory, (text, "2026-03-14 07:30"))


@pytest.fixture
def remote(owner, tmp_path):
    subprocess.run(["git", "init", "--quiet", "--bare", "--initial-branch=main", tmp_path / "remote"], check=True)
    owner.git("remote", "add", "origin", str(tmp_path / "remote"))
    return Owner(tmp_path / "remote", owner.inbox)


def tick(owner, words):
    edit(owner, "state.md", f"[ ] Remind me to {words}", f"[x] Remind me to {words}")


def closed_lines(owner):
    return re.findall(r"- Closed: (.*) <!--", owner.journal())


def test_a_close_is_one_commit_with_the_note_and_a_count(owner):
    before = owner.git("rev-parse", "HEAD").strip()
    note = "# Off the record, <!-- scratch that --> the *roof* is next.\n- [ ] Remind me to rest."
    ledger = close(owner.memory, note).ledger
    assert owner.git("log", "--format=%(trailers:separator=)", f"{before}..").strip() == "Ramble: close"
    assert [(line.by, line.text) for line in owner.memory.ledger(ledger.path).utterances] == [
        ("owner", note.replace("\n", " "))
    ]
    assert "\n\\# Off the record, &lt;!-- scratch that --&gt; the \\*roof\\* is next." in owner.journal()
    assert (
        "- Handoff, as counted by ramble: since the last close, "
        "1 recording filed (1 sentence to the journal, 3 to state); 3 items live."
    ) in owner.journal()
    assert len(owner.live()) == 3
    assert corrections.lessons(owner.memory) == []
    assert check(owner.memory, notes=True) == []


@pytest.mark.parametrize("again", ["", "  ", "The same note."])
def test_with_nothing_new_nothing_is_written(owner, again):
    close(owner.memory, "The same note.")
    before = owner.files(), owner.git("rev-parse", "HEAD")
    assert close(owner.memory, again).ledger is None
    assert (owner.files(), owner.git("rev-parse", "HEAD")) == before


def test_the_same_note_is_filed_once_a_day_whatever_came_between(owner):
    for said in ("It rained.", "It snowed."):
        close(owner.memory, "The same note.")
        owner.say(f"Note to self, {said}")
    assert close(owner.memory, "The same note.").ledger and owner.journal().count("The same note.") == 1


def test_a_new_note_is_news_and_counts_nothing_twice(owner):
    close(owner.memory, "One note.")
    close(owner.memory, "Another.")
    assert "Another." in owner.journal() and "nothing filed; 3 items live." in owner.journal()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_items_ticked_or_deleted_by_hand_are_told_once_and_handwriting_stays(owner, newline):
    mine = "# State\n\n*  [X] Done by hand  \n- [ ] Not yet\n\tan aside\n"
    edit(owner, "state.md", "# State\n", mine)
    tick(owner, "buy")
    drop_lines(owner, "state.md", "roof")
    tick(owner, "ring")
    edit(owner, "state.md", "<!-- ramble adds", "  she is away until May\n<!-- ramble adds")
    path = owner.repo / "state.md"
    path.write_bytes(path.read_text().replace("\n", newline).encode())
    expected = [line for line in path.read_bytes().splitlines(True) if b"hive" not in line][:-1]

    close(owner.memory)
    close(owner.memory, "Once more.")
    assert path.read_bytes().splitlines(True)[:-1] == expected
    drop_lines(owner, "state.md", "away until May")
    close(owner.memory)

    assert "Ada" not in path.read_text()
    assert sorted(closed_lines(owner)) == [
        f"Remind me to {what}." for what in ("buy a hive", "mend the roof", "ring Ada")
    ]
    assert not owner.git("status", "--porcelain")
    assert check(owner.memory, notes=True) == []


def test_what_ramble_took_off_the_list_is_not_closed_a_second_time(owner, filed):
    _, hive, *_ = filed.lines
    corrections.fix(owner.memory, hive, "journal")
    corrections.done(owner.memory, "roof")
    corrections.undo(owner.memory, owner.say("Remind me to oil the gate.").id)
    path = owner.repo / "state.md"
    path.write_text(re.sub(r" <!-- id=.*", "", path.read_text()))
    close(owner.memory)
    assert (closed_lines(owner), owner.live()) == (["Remind me to mend the roof."], ["Remind me to ring Ada."])


def test_an_item_that_came_back_can_be_closed_by_hand_again(owner):
    corrections.done(owner.memory, "roof")
    corrections.undo(owner.memory)
    drop_lines(owner, "state.md", "roof")
    close(owner.memory)
    assert closed_lines(owner) == ["Remind me to mend the roof."] * 2


def test_an_item_closed_on_one_machine_and_filed_again_on_another_is_told_once(owner, remote):
    sync(owner.memory)
    owner.git("clone", str(remote.repo), "../laptop")
    laptop = Owner(owner.repo.with_name("laptop"), owner.inbox)
    owner.say("Remind me to oil the gate.", "2026-03-15 08:00")
    drop_lines(owner, "state.md", "gate")
    close(owner.memory)
    sync(owner.memory)
    laptop.say("Remind me to oil the gate.", "2026-03-15 08:00")
    sync(laptop.memory)
    close(laptop.memory)
    assert closed_lines(laptop) == ["Remind me to oil the gate."]


def test_the_list_is_held_to_its_ceiling(owner):
    (owner.repo / "ramble.toml").write_text("format = 2\nstate_ceiling = 1\n")
    close(owner.memory)
    assert owner.live() == ["Remind me to ring Ada."]
    assert re.findall("state.md short: (.*) <!--", owner.journal()) == [
        "Remind me to buy a hive.",
        "Remind me to mend the roof.",
    ]
    assert close(owner.memory).ledger is None


def test_edits_to_state_and_journal_are_committed_and_no_others(owner):
    close(owner.memory)
    edit(owner, DAY, "rained", "poured")
    edit(owner, "state.md", "# State\n", "# State\n- [ ] By hand\n")
    (owner.repo / "journal/2026-03-01.md").write_text("A day by hand.\n")
    edit(owner, "CHARTER.md", "my memory", "my notebook")
    (owner.repo / "plans.md").write_text("Staged.\n")
    owner.git("add", "plans.md")
    assert close(owner.memory).ledger is None
    assert owner.git("status", "--porcelain") == " M CHARTER.md\nA  plans.md\n"
    assert check(owner.memory) == []


def test_a_close_that_was_cut_short_is_finished_by_the_next(owner, monkeypatch):
    tick(owner, "buy")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(transcript, "write_mark", lambda _: (_ for _ in ()).throw(KeyboardInterrupt))
        close(owner.memory, "Said once.")
    assert close(owner.memory, "Said once.").ledger is None
    assert (owner.journal().count("Said once."), closed_lines(owner)) == (1, ["Remind me to buy a hive."])
    assert "hive" not in (owner.repo / "state.md").read_text()
    assert not owner.git("status", "--porcelain")


@pytest.mark.parametrize("meanwhile", [[], ["Remind me to mend the gate."]])
def test_a_lost_state_file_comes_back_whole(owner, meanwhile):
    live = owner.live()
    (owner.repo / "state.md").unlink()
    assert "state.md is missing" in owner.ramble("status", status=1).stdout
    for text in meanwhile:
        owner.say(text)
    close(owner.memory)
    assert live and owner.live() == live + meanwhile
    assert (owner.repo / "state.md").exists() and closed_lines(owner) == []


def test_a_state_file_that_git_has_lost_too_does_not_close_everything(owner):
    owner.git("rm", "--quiet", "state.md")
    owner.git("commit", "--quiet", "-m", "Oops")
    close(owner.memory)
    assert closed_lines(owner) == [] and (owner.repo / "state.md").read_text().count("- [ ] Remind me") == 3


def test_a_note_can_be_forgotten(owner):
    (note,) = close(owner.memory, "The code is 4711x.").ledger.lines
    forget.forget(owner.memory, note)
    assert not any(b"4711x" in content for content in owner.files().values())
    assert check(owner.memory) == []


def test_offline_the_close_is_kept_and_the_next_one_syncs_it(owner, remote):
    owner.ramble("sync")
    tick(owner, "buy")
    away = remote.repo.rename(remote.repo.with_name("away"))
    done = owner.ramble("close", "--note", "On the train.", status=1)
    assert "Closed in journal/" in done.stdout and done.stderr
    assert "On the train." in owner.journal() and not owner.git("status", "--porcelain")

    away.rename(remote.repo)
    head = owner.git("rev-parse", "HEAD")
    assert "Nothing is new" in owner.ramble("close").stdout
    assert remote.git("rev-parse", "main") == owner.git("rev-parse", "HEAD") == head
