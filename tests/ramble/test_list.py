"""No editor, phone, ceiling or clock loses a task."""

import fcntl
import os
import re
import shutil
from datetime import datetime, timedelta

import pytest

from ramble.memory import corrections, draft, store
from ramble.memory.check import check
from ramble.memory.close import close
from ramble.memory.merge import landing
from ramble.memory.purge import purge
from route import Piece
from tests.ramble.clones import meet, two_machines

TASKS = ("Call the vet!", "Pay the rent!", "Oil the gate!")
VET, RENT, GATE = TASKS


@pytest.fixture
def pair(tmp_path):
    return two_machines(tmp_path, *TASKS)


@pytest.fixture
def box(pair):
    return pair[0]


def save(clone, text, name="state.md"):
    (clone.repo / name).write_bytes(text.encode())


def ticked(text, words):
    return text.replace(f"[ ] {words}", f"[x] {words}")


def without(text, words):
    return "".join(line for line in text.splitlines(True) if words not in line)


def closed(clone):
    return re.findall(r"- Closed: (.*) <!--", clone.journal())


def settled(clone):
    """What is live, which reading must give both before and after the next write."""
    before = clone.live()
    close(clone.memory)
    assert sorted(clone.live()) == sorted(before)
    assert clone.live() == re.findall(r"- \[ \] (.*?)(?: <!--.*)?$", clone.read("state.md"), re.MULTILINE)
    clone.assert_sound()
    return clone.live()


def test_a_row_holds_only_its_words_and_its_id(box):
    assert box.row("vet") == f"- [ ] {VET} <!-- id={box.id_of('vet')} -->\n"
    assert "vet" not in box.read(box.recording("walk").path).replace(VET, "", 1)


@pytest.mark.parametrize("how", ["editor", "git"])
def test_an_older_copy_changes_nothing_by_itself(box, how):
    old, commit = box.read("state.md"), box.git("rev-parse", "HEAD").strip()
    box.done("rent")
    box.file("later", "Buy stamps!", at="2026-03-15 08:00")
    box.edit("state.md", "# State\n", "# State\n\nA thought of mine.\n\n- [ ] Typed since\n")
    box.memory.record_edits()
    save(box, old) if how == "editor" else box.git("checkout", commit, "--", "state.md")
    assert sorted(settled(box)) == sorted([VET, GATE, "Buy stamps!", "Typed since"])
    assert closed(box) == [RENT] and "A thought of mine." in box.read("state.md")


def adding(text, *tasks):
    return text.replace("<!-- ramble adds", "".join(f"- [ ] {task}\n" for task in tasks) + "<!-- ramble adds")


@pytest.mark.parametrize(
    "edit, live",
    [
        (lambda old: [adding(old, "Buy mlk"), adding(old, "Buy milk")], [*TASKS, "Buy milk"]),
        (lambda old: [adding(old, "Jam", "Tea"), old.replace("- [ ]", "- [ ] Jam\n- [ ]", 1)], [*TASKS, "Jam"]),
        (lambda old: [ticked(ticked(old, VET), RENT), ticked(old, VET)], [RENT, GATE]),
        (lambda old: [one := adding(old, "Jam"), ticked(one, VET), one], [*TASKS, "Jam"]),
        (lambda old: [adding(ticked(old, VET), "Jam"), adding(ticked(old, VET), "Tea")], [RENT, GATE, "Jam", "Tea"]),
    ],
    ids=["typo", "moved and deleted", "untick", "third save", "another editor"],
)
def test_a_second_save_from_one_editor_is_compared_with_its_first(box, edit, live):
    for number, text in enumerate(edit(box.read("state.md"))):
        save(box, text)
        box.memory.record_edits() if number else box.file("later", "Buy stamps!")
    assert sorted(settled(box)) == sorted([*live, "Buy stamps!"])


@pytest.mark.parametrize("name", ["state.md", "state 2.md"])
def test_an_older_copy_does_not_bring_back_a_forgotten_heading(box, name):
    line = box.decide("gift", "Add a ring to the Zebedee list.", pieces=(Piece(((1, 3),), group=(5, 7)),))
    old = box.read("state.md")
    box.forget(line.text)
    purge(box.memory)
    save(box, adding(old, "Jam"), name)
    assert settled(box) == [*TASKS, "Jam"] and "## Zebedee" in old
    assert b"Zebedee" not in b"".join(box.files().values()) and "Zebedee" not in box.git("log", "-p")


def test_only_what_was_changed_in_an_older_copy_counts(box):
    old = box.read("state.md")
    box.file("later", "Buy stamps!", at="2026-03-15 08:00")
    save(box, ticked(without(old, "rent"), VET).replace("the gate!", "the side gate") + "- [ ] Sweep\n")
    assert settled(box) == ["Oil the side gate", "Buy stamps!", "Sweep"]
    assert sorted(closed(box)) == [VET, RENT]


def test_an_editor_that_keeps_saving_its_old_copy_reopens_nothing(box):
    old = box.read("state.md") + "- [ ] Sweep\n"
    save(box, old)
    box.done("sweep")
    save(box, old + "- [ ] Dust\n")
    assert settled(box) == [*TASKS, "Dust"]


def test_a_handwritten_task_can_be_written_again_after_it_was_done(box):
    save(box, box.read("state.md") + "- [ ] Milk\n")
    box.done("milk")
    save(box, box.read("state.md") + "- [ ] Milk\n")
    assert settled(box) == [*TASKS, "Milk"] and box.read("state.md").count("[x] Milk") == 1


def test_unticking_or_pasting_back_reopens(box):
    whole = box.read("state.md")
    row = box.row("rent")
    save(box, without(ticked(whole, VET), "rent"))
    box.memory.record_edits()
    assert box.live() == [GATE]
    save(box, box.read("state.md").replace("[x]", "[ ]") + row)
    assert settled(box) == [VET, GATE, RENT]


@pytest.mark.parametrize(
    "name",
    ["state.sync-conflict-20260315-081500-ABCDEFG.md", "state (phone's conflicted copy 2026-03-15).md"],
)
@pytest.mark.parametrize("phone_wins", [True, False])
def test_a_tick_on_an_offline_phone_and_the_boxs_new_tasks_both_hold(box, name, phone_wins):
    phone = ticked(box.read("state.md"), VET).replace("# State\n", "# State\n\nFrom the phone.\n")
    box.file("later", "Buy stamps!", "Ring Ada!", at="2026-03-15 08:00")
    texts = [box.read("state.md"), phone]
    save(box, texts[phone_wins])
    save(box, texts[not phone_wins], name)
    box.memory.recover()
    assert not (box.repo / name).exists() and box.read("state.md").count("From the phone.") == 1
    assert settled(box) == [RENT, GATE, "Buy stamps!", "Ring Ada!"] and closed(box) == [VET]


def test_the_owners_own_copies_are_left_alone(box):
    for name in ("state 1.md", "state 2.md", "state 2025.md", "state (2025).md", "state copy.md", "statement.md"):
        save(box, ticked(box.read("state.md"), VET), name)
    save(box, "Notes on the news.\n", "state of the conflict.md")
    box.memory.recover()
    assert len(list(box.repo.glob("state*.md"))) == 8 and box.live() == [*TASKS]


@pytest.mark.parametrize("name", ["state.md", "state.sync-conflict-20260315-081500-ABCDEFG.md"])
@pytest.mark.parametrize("box_mark", ["[ ]", "[x]"])
def test_an_older_copy_does_not_bring_forgotten_words_back(box, name, box_mark):
    box.file("later", "Ask about the biopsy!", at="2026-03-15 08:00")
    old = box.read("state.md")
    box.forget("biopsy")
    save(box, old.replace("biopsy!", "biopsy today").replace("[ ] Ask", f"{box_mark} Ask"), name)
    assert settled(box) == [*TASKS]
    assert b"biopsy" not in b"".join(box.files().values())
    assert "biopsy today" not in box.git("log", "--all", "--patch")


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: "",
        lambda text: " \n",
        lambda text: text[: text.index("- [ ] Pay")],
        lambda text: text[: text.index("e rent")],
        lambda text: "Edited.\n" + text[: text.index("e rent")],
        lambda text: without(without(text, "rent"), "version"),
        lambda text: re.sub(r" ?<!--.*?-->", "", text),
    ],
)
def test_a_file_that_is_empty_cut_short_or_without_its_stamp_closes_nothing(box, damage):
    ids = [item.id for item in box.memory.state().live]
    save(box, damage(box.read("state.md")))
    assert sorted(settled(box)) == sorted(TASKS) and closed(box) == []
    assert {item.id for item in box.memory.state().live} == set(ids)


def test_an_older_copy_is_still_understood_when_forget_has_rewritten_its_commit(box):
    box.file("later", "Ask about the biopsy!", at="2026-03-15 08:00")
    old = box.read("state.md")
    box.forget("biopsy")
    purge(box.memory)
    save(box, without(old, "rent"))
    assert settled(box) == [VET, GATE]


@pytest.mark.parametrize("committed", [None, "older", "empty"])
def test_what_was_written_by_hand_outlasts_an_older_copy(box, committed):
    old = box.read("state.md")
    save(box, old.replace("# State\n", "# State\n\nDoor code 4411.\n"))
    box.done("vet")
    box.write("state.md", old * (committed == "older")) if committed else save(box, ticked(old, VET))
    assert settled(box) == [RENT, GATE] and "Door code 4411." in box.read("state.md")


def test_a_conflict_copy_that_was_committed_is_taken_out_of_git_and_both_wordings_stay(box):
    old = box.read("state.md")
    box.edit("state.md", "the vet!", "Joe")
    box.write("state.sync-conflict-20260315-081500-ABCDEFG.md", old.replace("the vet!", "Sam"))
    box.sync()
    assert sorted(settled(box)) == ["Call Joe", "Call Sam", GATE, RENT]


def test_a_task_ticked_on_one_clone_and_deleted_on_the_other_can_be_typed_again(pair):
    box, laptop = pair
    box.write("state.md", box.read("state.md") + "- [ ] Milk\n")
    meet(box, laptop)
    box.done("milk")
    laptop.edit("state.md", "- [ ] Milk\n", "")
    meet(box, laptop)
    save(box, without(box.read("state.md"), "Milk") + "- [ ] Milk\n")
    assert settled(box) == [*TASKS, "Milk"]


def test_an_old_tick_does_not_close_the_same_words_spoken_since(box):
    save(box, old := box.read("state.md") + "- [x] Buy milk!\n")
    box.file("later", "Buy milk!", at="2026-03-15 08:00")
    save(box, old)
    assert settled(box) == [*TASKS, "Buy milk!"]


def test_a_tick_on_a_copy_of_the_row_counts(box):
    save(box, box.read("state.md") + "\n## Done\n\n" + ticked(box.row("vet"), VET))
    assert settled(box) == [RENT, GATE]


def test_deleting_every_row_and_leaving_the_stamp_closes_them_all(box):
    save(box, without(box.read("state.md"), "- [ ]"))
    assert settled(box) == [] and sorted(closed(box)) == sorted(TASKS)


def test_other_marks_and_places_close_nothing(box):
    text = box.read("state.md").replace("[ ] Call", "[!] Call").replace("- [ ] Pay", "> - [>] Pay")
    save(box, text := text.replace("[ ] Oil", "TODO Oil"))
    close(box.memory)
    assert (box.live(), closed(box), box.read("state.md")) == ([*TASKS], [], text)


def test_a_tick_saved_while_ramble_writes_counts(box, monkeypatch):
    tell, text = store.Memory._tell, ticked(box.read("state.md"), VET)

    def save_meanwhile(*arguments):
        monkeypatch.undo()
        save(box, text)
        tell(*arguments)

    monkeypatch.setattr(store.Memory, "_tell", save_meanwhile)
    box.file("later", "Buy stamps!", at="2026-03-15 08:00")
    assert settled(box) == [RENT, GATE, "Buy stamps!"]


def test_an_item_over_the_ceiling_rests_and_comes_back(box):
    box.write("ramble.toml", "format = 2\nstate_ceiling = 3\n")
    box.ceiling = 3
    box.file("shop", "Buy eggs!", "Buy jam!", "Buy tea!", at="2026-03-15 08:00")
    assert "vet" not in box.read("state.md")
    assert {(one["text"], one["resting"]) for one in box.json("state", "--all")} >= {(VET, True), ("Buy tea!", False)}
    assert re.search(rf"Still wanted.*resting.*{GATE}", box.ramble("brief").stdout, re.DOTALL)
    box.done("rent")
    box.file("again", "That vet, though!", at="2026-03-16 08:00", repeats=box.id_of("vet"))
    assert box.live() == [VET, "Buy jam!", "Buy tea!"] and closed(box) == [RENT]
    corrections.undo(box.memory)
    assert box.live() == ["Buy eggs!", "Buy jam!", "Buy tea!"]
    box.assert_sound()


def test_a_resting_item_that_is_forgotten_leaves_the_cache(box):
    box.ceiling = 1
    box.file("shop", "Buy eggs!", at="2026-03-15 08:00")
    assert VET in [item.text for item in box.memory.state().resting()]
    box.forget("vet")
    assert b"the vet" not in b"".join(box.files().values())


def test_speech_closes_an_item_that_rests(owner):
    owner.say("I need to call the dentist.", "2026-03-14 08:00")
    (owner.repo / "ramble.toml").write_text("format = 2\nstate_ceiling = 1\n")
    owner.say("Remind me to buy stamps.", "2026-03-15 08:00")
    assert len(owner.memory.state().resting()) == 1
    owner.say("I called the dentist.", "2026-03-16 08:00")
    assert owner.memory.state().resting() == [] and "Closed: I need to call the dentist." in owner.journal()


def test_a_task_that_was_said_again_outlives_the_undoing_of_its_first_mention(box):
    box.file("again", "The vet, I must not forget!", at="2026-03-16 08:00", repeats=box.id_of("vet"))
    corrections.undo(box.memory, "walk.m4a")
    assert settled(box) == ["The vet, I must not forget!"]
    box.done("vet")
    box.forget("must not")
    assert b"must not" not in b"".join(box.files().values())


def test_order_does_not_depend_on_the_clock(box, monkeypatch):
    class Ahead(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + timedelta(days=400)

    with monkeypatch.context() as patch:
        patch.setattr(draft, "datetime", Ahead)
        box.file("early", "Buy stamps!", at="2026-03-15 08:00")
        close(box.memory)
    box.file("late", "Ring Ada!", at="2026-03-16 08:00")
    assert close(box.memory).ledger.revisions[0].facts["recordings"] == "1"
    corrections.undo(box.memory)
    assert box.live() == [*TASKS, "Buy stamps!"]


def test_undo_after_a_sync_takes_back_this_machines_last(pair):
    box, laptop = pair
    laptop.file("mine", "Buy stamps!", at="2026-03-15 08:00")
    box.file("other", "Ring Ada!", at="2026-03-16 08:00")
    box.file("another", "Post the card!", at="2026-03-16 09:00")
    meet(box, laptop)
    corrections.undo(laptop.memory)
    assert laptop.live() == [*TASKS, "Ring Ada!", "Post the card!"]


def test_another_git_client_commits_an_older_copy(pair):
    box, phone = pair
    old = phone.read("state.md")
    box.file("later", "Buy stamps!", at="2026-03-15 08:00")
    box.sync()
    phone.git("pull", "--quiet", "--ff-only", "origin", "main")
    phone.write("state.md", without(old, "rent"))
    meet(phone, box)
    assert box.live() == [VET, GATE, "Buy stamps!"] and closed(box) == [RENT]


@pytest.mark.parametrize("first", ["status", "check"])
def test_the_next_command_finishes_a_sync_that_was_killed(pair, monkeypatch, first):
    box, laptop = pair
    box.inbox.mkdir()
    box.file("later", "Buy stamps!", at="2026-03-15 08:00")
    box.sync()
    place = landing._place

    def killed(files, folder, path, removed):
        if path.startswith("transcripts"):
            raise KeyboardInterrupt
        place(files, folder, path, removed)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(landing, "_place", killed)
        laptop.sync()
    laptop.ramble(first)
    assert laptop.git("rev-parse", "HEAD") == box.git("rev-parse", "HEAD") and check(laptop.memory, notes=True) == []


def test_readers_do_not_wait_for_a_writer(box):
    box.inbox.mkdir()
    folder = os.open(box.repo, os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)  # As a writer holds it through a slow hook.
    try:
        assert VET in box.ramble("brief").stdout
        box.ramble("status")
    finally:
        os.close(folder)


@pytest.mark.parametrize("harm", ["delete", "garble", "commit", "edit", "revert", "ignore"])
def test_the_cache_follows_the_files_and_is_safe_to_lose(box, harm):
    path, memory, expected = box.recording("walk").path, box.memory, [*TASKS]
    assert len(memory.index.summaries) == 1
    if harm == "ignore":
        box.git("rm", "--quiet", "-r", "--cached", "transcripts")
        box.write(".gitignore", ".ramble/\ntranscripts/\n")
    if harm == "delete":
        shutil.rmtree(box.repo / ".ramble")
    elif harm == "garble":
        (cache,) = box.repo.glob(".ramble/*.sqlite")
        cache.write_bytes(cache.read_bytes()[:5000] + b"\xff" * 20_000)
    else:
        save(
            box,
            box.read(path).replace("` item opened\n", f"` item opened\n- `{box.id_of('vet')}` item closed\n", 1),
            path,
        )
        expected.remove(VET)
        box.git("commit", "--quiet", "-am", "By hand") if harm == "commit" else None
    if harm == "revert":
        assert box.live() == expected
        box.git("checkout", "--", path)
        expected = [*TASKS]
    memory.index.refresh()
    assert [item.text for item in memory.state().live] == box.live() == expected
