"""Several corrections at once or in a run, and taking back one thing that ramble did."""

from datetime import datetime, timedelta

import pytest
from typer.testing import CliRunner

from ramble.cli import build
from ramble.errors import RambleError
from ramble.filing import effects
from ramble.memory import corrections, draft, files, journal
from route import Piece, Route, Suggestion, Suggests
from tests.ramble.clones import DAY, Killed, killed_after, meet, two_machines

TASKS = ("Call the dentist!", "Pay the rent!", "Call the vet!", "Oil the gate!")
TUESDAY, THURSDAY = datetime(2026, 3, 17, 15), datetime(2026, 3, 19, 16)


@pytest.fixture
def box(tmp_path):
    return two_machines(tmp_path, *TASKS)[0]


def run(clone, *arguments):
    return CliRunner().invoke(build(), arguments, env=clone.env, catch_exceptions=False).stdout


def size(clone):
    """How many entries, and how many transcripts."""
    return clone.journal().count("\n## "), len(list(clone.repo.glob("transcripts/*/*/*.md")))


def test_done_takes_several_ids_but_words_name_one_item(box):
    dentist, rent, vet, _ = map(box.id_of, TASKS)
    with pytest.raises(RambleError, match="'zzzz', so nothing changed"):
        run(box, "done", rent, "zzzz")
    assert run(box, "done", rent[:4].upper(), vet, vet).count("closed") == 2
    assert size(box) == (2, 2)
    assert dentist in run(box, "done", "call", "dentist") and box.live() == [TASKS[3]]
    run(box, "undo")
    run(box, "undo")
    assert sorted(box.live()) == sorted(TASKS)
    box.assert_sound()


def test_fix_takes_several_ids_all_or_none_and_one_undo_takes_them_back(box):
    box.file("later", "Buy jam!", at="2026-03-15 08:00")
    ids = [box.id_of(words) for words in ("jam", "vet", "rent")]
    with pytest.raises(RambleError, match="nothing changed"):
        run(box, "fix", *ids, "zzzz", "journal")
    assert len(box.live()) == 5
    run(box, "fix", *ids, "journal")
    assert box.live() == [TASKS[0], TASKS[3]] and size(box) == (4, 2)  # An entry on each recording's own day.
    run(box, "undo")
    assert sorted(box.live()) == sorted([*TASKS, "Buy jam!"])
    box.assert_sound()


def test_a_run_of_commands_makes_one_entry_and_one_file_and_is_undone_one_by_one(box):
    corrections.pin(box.memory, "gate", True)
    for words in ("dentist", "rent", "vet"):
        box.done(words)
    assert size(box) == (2, 2) and box.journal().count("-->\n- Closed") == 2
    corrections.undo(box.memory)
    assert sorted(box.live()) == list(TASKS[2:])
    box.done("vet")
    box.forget("rent")
    assert "rent" not in box.journal() and box.live() == [TASKS[3]]
    box.assert_sound()


@pytest.mark.parametrize("between", ["time", "filing", "writing"])
def test_a_run_ends_with_time_or_when_anything_else_is_written(box, monkeypatch, between):
    box.done("rent")
    today = box.memory.ledger(box.memory.index.steps_after(1)[0].path).day
    if between == "time":
        monkeypatch.setattr(corrections, "now", lambda: draft.now() + timedelta(minutes=16))
    elif between == "filing":
        box.file("old", "It rained.")
    else:
        box.write(today, box.read(today) + "\nA line of my own.\n")
    box.done("vet")
    assert len(journal.entries(box.read(today))) == 2
    box.assert_sound()


@pytest.mark.parametrize("writes", [1, 2, 3])
def test_a_correction_that_is_killed_in_a_run_is_told_once(box, monkeypatch, writes):
    box.done("rent")
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(files.Files, "edit", killed_after([0] + [1] * writes, files.Files.edit, lambda _: True))
        box.done("vet")
    box.memory.recover()
    assert box.journal().count("Closed: Call the vet") == 1 and size(box) == (2, 2)
    box.assert_sound()


@pytest.mark.parametrize("twice", [False, True])
def test_runs_of_fixes_on_two_machines_merge(tmp_path, twice):
    box, laptop = pair = two_machines(tmp_path, *TASKS)
    for clone in pair if twice else ():
        clone.file("both", "Buy jam!", "Buy tea!", "Buy oil!")
    first, second, third = ("jam", "tea", "Buy oil") if twice else ("rent", "vet", "gate")
    box.fix(first, "journal"), box.fix(second, "journal")
    assert box.read(DAY).count("corrected") == 1
    laptop.fix(third, "discard"), laptop.fix(second, "journal")
    meet(box, laptop)
    assert box.live() == list(TASKS if twice else TASKS[:1])


def test_revert_takes_back_one_thing_of_the_several_that_a_sentence_did(box):
    rent, vet = box.id_of("rent"), box.id_of("vet")
    box.decide("all", "Both are done, I must pack.", closes=(rent, vet), pieces=(Piece(((3, 6),)),))
    assert run(box, "revert", rent[:5]) == f"  {rent}  live     Pay the rent!\n"
    assert sorted(box.live()) == ["Call the dentist!", "I must pack", "Oil the gate!", "Pay the rent!"]
    assert [(one.item, one.closes) for one in effects.lessons(box.memory)] == [("Pay the rent!", False)]
    with pytest.raises(RambleError, match="is live, and not by ramble's own doing"):
        run(box, "revert", vet, rent)
    corrections.undo(box.memory)
    run(box, "revert", vet, rent)
    assert len(box.live()) == 5
    box.assert_sound()


def test_revert_goes_back_through_a_close_and_a_move_and_wakes_what_rests(box):
    box.ceiling = 4
    talk = box.decide("talk", "The talk is on Tuesday.", pieces=(Piece(due=TUESDAY),)).id
    before = box.row("talk")
    box.decide("move", "It moved to Thursday.", at="2026-03-15 08:00", moves=talk, due=THURSDAY)
    box.decide("over", "That went well.", at="2026-03-16 08:00", route=Route.JOURNAL, closes=(talk,))
    box.forget("went well")
    corrections.revert(box.memory, talk)
    assert "Thursday" in box.row("talk") and TASKS[0] not in box.live()
    corrections.revert(box.memory, talk, box.id_of("dentist"))
    assert box.row("talk") == before and TASKS[0] in box.live()


@pytest.mark.parametrize("yes", [True, False])
def test_an_answer_leaves_the_task_that_the_same_sentence_opened(box, yes):
    asks = Suggestion(Suggests.CLOSE, box.id_of("vet"))
    line = box.decide("both", "The vet rang, I must fetch the pills.", suggests=asks, pieces=(Piece(((3, 8),)),))
    effects.answer(box.memory, line.id, yes)
    assert "I must fetch the pills" in box.live() and (TASKS[2] in box.live()) != yes
    box.assert_sound()
