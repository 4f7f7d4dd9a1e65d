"""What two machines end up with, when each has worked without the other."""

import tomllib
from dataclasses import replace

import pytest

from ramble.memory import corrections
from ramble.memory.close import close
from ramble.privacy import audio_copies
from tests.ramble.clones import DAY, WALK, cloned, fingerprint, heard, meet, two_machines


@pytest.fixture
def pair(tmp_path):
    return two_machines(tmp_path)


@pytest.fixture
def walked(tmp_path):
    return two_machines(tmp_path, *WALK)


def everything(clone):
    return b"".join(clone.committed().values()).decode()


def test_both_start_the_same_day_and_then_both_add_to_it(pair):
    box, laptop = pair
    box.file("noon", "Lunch was late.", "Buy stamps!", at="2026-03-14 12:00")
    laptop.file("dawn", "Frost.", "Ring Ada!", at="2026-03-14 06:00")
    assert meet(box, laptop).conflicts == []
    box.file("dusk", "Bats.", at="2026-03-14 18:00")
    box.write(DAY, box.read(DAY) + "\nA line of my own.\n")
    laptop.file("night", "Owls.", at="2026-03-14 23:00")

    assert meet(box, laptop).conflicts == []
    assert box.told() == ["Frost.", "Ring Ada!", "Lunch was late.", "Buy stamps!", "Bats.", "Owls."]
    assert box.live() == ["Ring Ada!", "Buy stamps!"]
    assert box.read(DAY).count("# Saturday") == 1
    assert "-->\n\nA line of my own.\n\n## [23:00]" in box.read(DAY)
    assert box.git("log", "-1", "--format=%(trailers:key=Ramble,valueonly)").strip() == "sync"


def test_a_task_said_on_both_is_one_item(pair):
    box, laptop = pair
    box.file("noon", "Buy stamps!", at="2026-03-14 12:00")
    laptop.file("dawn", "Buy stamps!", at="2026-03-14 06:00")
    assert meet(box, laptop).conflicts == []
    (item,) = laptop.memory.state().live
    assert (item.since.hour, item.mentioned.hour) == (6, 12)
    close(laptop.memory)
    assert laptop.told() == ["Buy stamps!"] * 2 and "Closed:" not in everything(laptop)


@pytest.mark.parametrize("other", [{}, {"model": 0.2, "at": "2026-03-15 09:00"}, {"waiting": True}])
def test_a_recording_filed_on_both_appears_once(pair, other):
    box, laptop = pair
    box.file("walk", *WALK)
    laptop.file("walk", *WALK, **other)
    alone = box.committed()
    synced = meet(box, laptop)
    assert (synced.duplicates, synced.conflicts) == (1, [])
    assert laptop.committed() == alone


def test_what_only_the_dropped_copy_heard_is_kept(pair):
    box, laptop = pair
    box.file("walk", WALK[0])
    laptop.file("walk", *WALK[:2], model=0.2)
    meet(box, laptop)
    assert (box.told(), box.live()) == ([*WALK[:2]], [WALK[1]])


def test_a_filed_recording_replaces_one_that_waits_on_the_remote(pair):
    box, laptop = pair
    box.file("walk", *WALK, waiting=True)
    laptop.file("walk", *WALK)
    alone = laptop.committed()
    meet(box, laptop)
    assert box.committed() == alone


@pytest.mark.parametrize("at", ["2026-03-14 08:00", "2026-03-15 09:00"])
def test_a_transcript_that_waits_uncommitted_gives_way(pair, at):
    box, laptop = pair
    laptop.keep_discards = False
    box.file("walk", *WALK)
    laptop.file("walk", *WALK, waiting=True, at=at)
    meet(box, laptop)
    assert [summary.status for summary in laptop.memory.index.summaries] == ["filed"]


@pytest.mark.parametrize("model", [0.0, 0.2])
def test_corrections_to_both_copies_of_a_duplicate_survive(pair, model):
    box, laptop = pair
    box.file("walk", *WALK)
    box.fix("heron", "state")
    laptop.file("walk", *WALK, model=model, at="2026-03-15 09:00")
    laptop.fix("Where", "journal")
    meet(box, laptop)
    assert box.utterances() == [("state", WALK[0]), ("state", WALK[1]), ("journal", WALK[2])]
    assert sorted(box.live()) == [WALK[1], WALK[0]]
    assert sorted(line.text for line in corrections.lessons(box.memory)) == [WALK[0], WALK[2]]


def test_an_item_closed_in_the_copy_that_is_dropped_stays_closed(pair):
    box, laptop = pair
    box.file("walk", *WALK, "Oil the gate!")
    box.fix("heron", "discard")
    box.fix("Where", "journal")
    laptop.file("walk", *WALK, "Oil the gate!", model=0.2)
    laptop.done("plumber")
    laptop.edit("state.md", "Oil the gate!", "Oil the side gate")
    meet(box, laptop)
    assert box.live() == ["Oil the side gate"]
    assert box.memory.state().live[0].id == box.id_of("gate")


def test_what_only_the_dropped_copy_reported_done_is_still_in_the_journal(walked):
    one, other = walked
    one.file("later", "He came.", model=0.2)
    other.file("later", "He came.", closes=one.id_of("plumber"))
    meet(one, other)
    assert one.live() == []
    assert one.journal().count("Closed: Call the plumber!") == 1


def test_a_third_machine_corrects_the_copy_that_was_dropped(pair, tmp_path):
    box, laptop = pair
    box.file("walk", *WALK)
    box.sync()
    third = cloned(tmp_path, "third")
    laptop.file("walk", *WALK, model=0.2, at="2026-03-15 09:00")
    laptop.fix("Where", "journal")
    laptop.sync()
    third.fix("heron", "discard")
    third.done("plumber")
    meet(laptop, third)
    assert third.utterances() == [("discard", WALK[0]), ("state", WALK[1]), ("journal", WALK[2])]
    assert third.live() == []


@pytest.mark.parametrize("continued", [True, False])
def test_a_stalled_copy_on_one_and_the_whole_on_the_other(pair, continued):
    box, laptop = pair
    box.file("walk", *WALK[:2])
    box.fix("heron", "state")
    box.go_on("walk", WALK[2]) if continued else None
    laptop.file("walk", *WALK, size=2000)
    meet(box, laptop)
    assert box.utterances() == [("state", WALK[0]), ("state", WALK[1]), ("discard", WALK[2])]
    assert all(box.memory.index.find(fingerprint("walk", size).digest) for size in (1000, 2000))
    assert box.recording("walk").fingerprints[-1].size == 2000


@pytest.mark.parametrize("model", [0.0, 0.2])
def test_both_continue_one_recording(walked, model):
    one, other = walked
    one.go_on("walk", "Rain now.", "Find a coat!", size=3000)
    other.go_on("walk", "Rain now.", model=model)
    meet(one, other)
    assert [text for _, text in one.utterances()] == [*WALK, "Rain now.", "Find a coat!"]
    assert one.recording("walk").fingerprints[-1].size == 3000


def test_revisions_from_both_are_ordered_by_time_and_the_later_stands(walked):
    one, other = walked
    one.fix("plumber", "journal")
    other.fix("heron", "discard")
    one.fix("heron", "state")
    other.fix("plumber", "state")
    conflicts = meet(one, other).conflicts
    times = [revision.at for revision in one.recording("walk").revisions]
    assert times == sorted(times) and len(times) >= 5
    assert one.utterances()[:2] == [("state", WALK[0]), ("state", WALK[1])]
    assert sorted(one.live()) == [WALK[1], WALK[0]]
    assert len(conflicts) == 2 and "the later correction stands" in conflicts[0]


def test_the_same_correction_on_both_is_told_once(walked):
    one, other = walked
    one.fix("Where", "journal")
    other.fix("Where", "journal")
    assert meet(one, other).conflicts == []
    assert one.journal().count("Where was I?") == 1


def test_a_correction_outlasts_a_later_redo(walked):
    one, other = walked
    one.fix("heron", "state")
    ledger = other.recording("walk")
    with other.memory.writing() as draft:
        draft.revise(ledger, "redo", [replace(ledger.utterances[0], route="discard")])
    meet(one, other)
    assert one.utterances()[0] == ("state", WALK[0]) and WALK[0] in one.live()


@pytest.mark.parametrize("meanwhile", ["done", "fix", "reword", "redo"])
def test_forgotten_words_do_not_come_back(walked, meanwhile):
    one, other = walked
    one.forget("plumber")
    if meanwhile == "done":
        other.done("plumber")
    elif meanwhile == "fix":
        other.fix("plumber", "journal")
    elif meanwhile == "reword":
        other.edit("state.md", "Call the plumber!", "Call the plumber on Monday")
    else:
        ledger = other.recording("walk")
        again = heard(ledger, ["Phone the plumber!"], model=0.2, first=1)
        with other.memory.writing() as draft:
            draft.revise(ledger, "redo", [ledger.utterances[1].withdrawn(), *again])
    meet(one, other)
    assert "plumber" not in everything(one)
    assert (one.utterances(), one.live()) == ([("journal", WALK[0]), ("discard", WALK[2])], [])


def test_each_forgets_something_else_of_a_duplicate(pair):
    box, laptop = pair
    box.file("walk", *WALK)
    box.done("plumber")
    box.forget("heron")
    laptop.file("walk", "A heron is back.", "Call a plumber!", WALK[2], model=0.2)
    laptop.forget("plumber")
    meet(box, laptop)
    assert "plumber" not in everything(box) and "heron" not in everything(box)
    assert box.utterances() == [("discard", WALK[2])]


def test_a_longer_sentence_of_the_dropped_copy_does_not_widen_what_is_silenced(pair):
    box, laptop = pair
    box.file("walk", *WALK)
    box.forget("heron")
    laptop.file("walk", "The heron was back, call the plumber.", model=0.2, end_s=9.0)
    meet(box, laptop)
    assert "heron" not in everything(box) and box.live() == [WALK[1]]
    assert audio_copies.secret_spans(box.recording("walk").lines.values()) == [(0, 4.5)]


def test_forgotten_words_that_were_reworded_in_a_paragraph_go_too(pair):
    box, laptop = pair
    box.file("walk", "The heron was back.", "It stood still.")
    meet(box, laptop)
    box.forget("heron")
    laptop.edit(DAY, "heron was", "egret was")
    box.sync()
    laptop.sync()
    assert "(forgotten) It stood still." in laptop.journal() and "egret" not in everything(laptop)


def test_a_name_that_one_side_made_neutral_is_neutral_after_the_merge(pair):
    box, laptop = pair
    for clone, model in ((box, 0.0), (laptop, 0.2)):
        clone.file("The heron", *WALK, model=model)
    box.forget("heron")
    laptop.fix("plumber", "journal")
    meet(box, laptop)
    assert "heron" not in everything(box) and everything(box).count("source:") == 1


@pytest.mark.parametrize("closing", ["done", "tick", "delete"])
def test_closed_stays_closed_though_mentioned_and_moved(walked, closing):
    one, other = walked
    row = one.row("plumber")
    if closing == "done":
        one.done("plumber")
    else:
        one.edit("state.md", row, row.replace("[ ]", "[x]") if closing == "tick" else "")
    other.write("state.md", other.read("state.md").replace(row, "") + f"\n## House\n\n{row}")
    other.file("later", "Still no plumber!", at="2026-03-20 08:00", repeats=other.id_of("plumber"))
    assert meet(one, other).conflicts == []
    assert one.live() == [] and "## House" in one.read("state.md")
    assert one.read("state.md").count("plumber") == (closing == "tick")


@pytest.mark.parametrize("closing", ["done", "tick"])
def test_a_rewording_of_what_the_other_closed_is_kept_ticked(walked, closing):
    one, other = walked
    one.done("plumber") if closing == "done" else one.edit("state.md", "[ ]", "[x]")
    other.edit("state.md", "Call the plumber!", "Call Joe on 555 0100")
    [conflict] = meet(one, other).conflicts
    assert one.live() == [] and one.row("Joe").startswith("- [x] Call Joe on 555 0100")
    assert conflict.startswith("state.md:5: this was closed on one machine")
    close(one.memory)
    assert "Joe" in one.read("state.md") + one.journal()


def test_an_item_that_was_rerouted_here_and_reworded_there_can_be_put_back(walked):
    one, other = walked
    one.fix("plumber", "journal")
    other.edit("state.md", "the plumber!", "Joe")
    meet(one, other)
    assert one.row("Joe").startswith("- [x] Call Joe")
    one.fix("plumber", "state")
    assert one.live() == ["Call Joe"] and one.read("state.md").count("Call") == 1


def test_two_rewordings_are_both_kept_and_a_pin_with_them(walked):
    one, other = walked
    one.edit("state.md", "the plumber!", "Joe")
    corrections.pin(one.memory, "Joe", True)
    other.edit("state.md", "the plumber!", "Sam")
    assert "both wordings are kept" in meet(one, other).conflicts[0]
    assert sorted(one.live()) == ["Call Joe", "Call Sam"]
    assert [item.pinned for item in one.memory.state().live if item.since] == [True]


def test_handwritten_tasks_ticked_on_one_and_added_on_the_other(walked):
    one, other = walked
    one.write("state.md", one.read("state.md") + "\n- [ ] Water the ferns\n- [ ] Sweep\n")
    meet(one, other)
    one.done("ferns")
    other.edit("state.md", "- [ ] Sweep", "- [ ] Sweep the yard\n- [ ] Dust")
    meet(one, other)
    assert "\n- [x] Water the ferns\n- [ ] Sweep the yard\n- [ ] Dust\n<!-- version" in one.read("state.md")


@pytest.mark.parametrize("interest", ["pin", "keep", None])
def test_an_item_rested_on_one_stays_if_the_other_took_an_interest(walked, interest):
    one, other = walked
    one.ceiling = 1
    one.file("later", "Buy stamps!", at="2026-03-15 08:00")
    one.ceiling = 40
    corrections.pin(other.memory, "plumber", True) if interest == "pin" else None
    corrections.keep(other.memory, "plumber") if interest == "keep" else other.file("aside", "Hm.")
    meet(one, other)
    assert one.live() == ([WALK[1]] if interest else []) + ["Buy stamps!"]
    assert [item.text for item in one.memory.state().resting()] == ([] if interest else [WALK[1]])
    close(one.memory)
    assert "- Closed" not in one.journal()


def test_two_lists_that_each_fit_are_held_to_the_ceiling(pair):
    box, laptop = pair
    box.ceiling = laptop.ceiling = 2
    box.file("one", "Oldest!", at="2026-03-10 08:00")
    box.file("two", "Newest!")
    laptop.file("three", "Middle!", at="2026-03-12 08:00")
    meet(box, laptop)
    assert box.live() == ["Middle!", "Newest!"]
    assert "to keep state.md short: Oldest!" in box.journal()


def test_saving_with_crlf_and_a_bom_is_no_conflict_and_is_kept(walked):
    one, other = walked
    for name in ("state.md", DAY, one.recording("walk").path):
        one.write(name, "\ufeff" + one.read(name).replace("\n", "\r\n"))
    other.fix("heron", "state")
    assert meet(one, other).conflicts == []
    assert sorted(one.live()) == [WALK[1], WALK[0]]
    for name in ("state.md", DAY, one.recording("walk").path):
        assert one.read(name)[0] == "\ufeff" and one.read(name).count("\n") == one.read(name).count("\r\n")


def test_handwritten_lines_that_conflict_are_both_kept_and_reported(pair):
    box, laptop = pair
    box.write("notes.md", "one\ntwo\nthree\n")
    box.write("gone.md", "old\n")
    meet(box, laptop)
    box.write("notes.md", "ONE\ntwo\nthree here\n")
    laptop.write("notes.md", "one\nTWO\nthree there\n")
    box.git("rm", "gone.md")
    laptop.write("gone.md", "new\n")
    for clone, word in ((box, "box"), (laptop, "laptop")):
        clone.edit("state.md", "What is live.", f"From the {word}.")
        clone.write("CHARTER.md", clone.read("CHARTER.md") + f"No {word} talk.\n")
        clone.write("photo.png", b"\0" + word.encode())
    conflicts = meet(box, laptop).conflicts

    assert {one.partition(":")[0] for one in conflicts} == {
        "notes.md",
        "gone.md",
        "state.md",
        "CHARTER.md",
        "photo.png",
    }
    assert box.read("notes.md") == "ONE\nTWO\nthree there\nthree here\n"
    assert box.read("gone.md") == "new\n"
    assert box.read("CHARTER.md").endswith("No laptop talk.\nNo box talk.\n")
    assert "From the box." in box.read("state.md") and "From the laptop." in box.read("state.md")
    assert sorted(path.read_bytes() for path in box.repo.glob("photo.png*")) == [b"\0box", b"\0laptop"]


def test_a_setting_changed_on_both_leaves_valid_toml(pair):
    box, laptop = pair
    box.write("ramble.toml", 'format = 2\nstate_ceiling = 10\nlanguage = "de"\n')
    laptop.write("ramble.toml", "format = 2\nkeep_discards = false\nstate_ceiling = 20\n")
    assert meet(box, laptop).conflicts[0].startswith("ramble.toml:")
    settings = box.read("ramble.toml")
    assert tomllib.loads(settings) == {"format": 2, "state_ceiling": 20, "language": "de", "keep_discards": False}
    assert "# state_ceiling = 10\n" in settings


def test_what_was_written_by_hand_on_a_dropped_duplicate_is_kept(pair):
    box, laptop = pair
    box.file("walk", *WALK)
    path = laptop.file("walk", *WALK, model=0.2).path
    laptop.write(path, laptop.read(path) + "\nWindy take.\n")
    laptop.write(DAY, laptop.read(DAY).replace("The heron", "The grey heron") + "\nSaw it too.\n")
    [conflict] = meet(box, laptop).conflicts
    assert conflict.startswith(f"{DAY}:3: this line of a duplicate was edited by hand")
    assert all(words in box.read(DAY) for words in ("The grey heron was back.\n", "Saw it too."))
    assert box.read(DAY).count("plumber") == 1 and "Windy take." in box.read(path)
