"""Bringing in old memos: their errands, their dates and their names."""

import os
from datetime import date, datetime, timedelta

import numpy as np
import pytest

from ramble.errors import UsageError
from ramble.filing import redate
from ramble.filing.work import Redo
from ramble.memory import corrections, passages
from ramble.memory.forget import forget
from ramble.memory.purge import purge
from scripts.voice import write_audio
from tests.ramble.clones import DAY, WALK, Clone, meet, two_machines
from tests.ramble.test_arrivals import run

SAID = ("Note to self, the heron was back.", "Remind me to ring the vet tomorrow.")
MAY = "journal/2019-05-04.md"


@pytest.fixture
def owner(owner):
    return Clone(owner.repo, owner.inbox)


def move(clone, name, at):
    return redate.move(clone.memory, [name], datetime.fromisoformat(at).astimezone())[0]


def days_ago(days):
    return (datetime.now() - timedelta(days=days)).isoformat()


def test_a_task_from_long_before_the_newest_recording_opens_no_item(owner):
    for days, task in ((400, "renew the permit"), (101, "buy stamps"), (99, "order ink"), (10, "ring the vet")):
        owner.drop(f"{days_ago(days)[:10]}.txt", f"Remind me to {task}.".encode())
    assert "2 to the journal, 2 of them too old for the list (over 90 days), 2 to state" in run(owner).summary()
    owner.say("Remind me to feed the bees.", days_ago(200))
    assert owner.live() == ["Remind me to order ink.", "Remind me to ring the vet."]
    assert "permit" in owner.journal() and "bees" in owner.journal()


def test_a_date_in_the_future_makes_no_other_memo_old(owner):
    owner.say("Note to self, the clock is wrong.", days_ago(-400))
    os.utime(owner.drop("2099-01-01.txt", b"Note to self, so is this one."), (4e9, 4e9))
    owner.drop(f"{days_ago(2)[:10]}.txt", b"Remind me to buy stamps.")
    run(owner)
    owner.say("Remind me to order ink.")
    assert owner.live() == ["Remind me to buy stamps.", "Remind me to order ink."]


def test_a_task_that_is_added_to_a_note_with_an_old_date_in_its_name_is_new(owner):
    owner.say("Note to self, it rained.")
    for text in ("Remind me to buy stamps.", "Remind me to buy stamps. Remind me to order ink."):
        owner.drop("Plans 2019-05-04.txt", text.encode())
        run(owner)
    assert owner.live() == ["Remind me to order ink."]


def test_going_over_a_recording_that_has_grown_old_changes_nothing(owner):
    kept = owner.say("Remind me to buy stamps.", days_ago(200))
    owner.say("Note to self, it rained.")
    old = owner.say("Remind me to feed the bees.", days_ago(300))
    with owner.pipeline() as pipeline:
        assert not pipeline.process([Redo(kept), Redo(old)]).recordings
    assert owner.live() == ["Remind me to buy stamps."]


def test_files_that_were_copied_together_are_pointed_out_and_a_new_name_moves_one(owner, sound, hears):
    hears(*SAID)
    said, memo = [], sound("Voice 001.m4a")
    for seed in (2, 3):
        owner.drop(f"note {seed}.txt", b"Note to self, it rained." * seed)
    run(owner, said)
    assert any("3 files have no date but the time when they were copied" in one and "--at" in one for one in said)

    memo.rename(memo.with_name("2019-05-04 07.31.m4a"))
    with owner.pipeline() as pipeline:
        assert pipeline.run([owner.inbox], dry_run=True).moved and not (owner.repo / MAY).exists()
    assert len(run(owner).moved) == 1 and not run(owner).moved
    assert "## [07:31]" in owner.read(MAY) and "heron" in owner.read(MAY) and owner.live() == []
    owner.assert_sound()

    corrections.undo(owner.memory)
    (owner.repo / ".ramble/inbox-2.json").unlink()
    assert not run(owner).moved and len(owner.live()) == 1
    owner.assert_sound()


def test_a_note_whose_date_was_guessed_moves_when_it_is_renamed(owner):
    note = owner.drop("note.txt", SAID[0].encode())
    run(owner)
    note.rename(note.with_name("2019-05-04.txt"))
    run(owner)
    assert [ledger.day for ledger in owner.memory.ledgers()] == [MAY]


def test_a_recording_moves_with_its_due_dates_and_is_found_once(owner):
    ledger = owner.say(" ".join(SAID), "2026-03-14 08:00")
    owner.say("Note to self, we swam.", "2026-03-20 08:00")
    for at, dues in (
        ("2026-03-10 09:00", [date(2026, 3, 11)]),
        ("2019-05-04", []),
        ("2026-03-14 10:00", [date(2026, 3, 15)]),
    ):
        assert move(owner, ledger.id, at).day == f"journal/{at[:10]}.md"
        assert [item.due for item in owner.memory.state().live] == dues
        found = [one for path in passages.stamps(owner.memory) for one in passages.read(owner.memory, path)]
        assert [one.path for one in found if "heron" in one.text or "moved" in one.text] == [f"journal/{at[:10]}.md"]
        owner.assert_sound()
    owner.forget("heron")
    assert not any(b"heron" in content for content in owner.committed().values())
    with pytest.raises(UsageError, match="future"):
        move(owner, ledger.id, days_ago(-2))


def test_a_memo_that_turns_out_older_than_an_item_has_not_closed_it(owner):
    item = owner.file("walk", "Call the plumber!").utterances[0].id
    owner.file("old", "The plumber came.", at="2026-03-15 08:00", closes=item)
    move(owner, "old.m4a", "2026-03-01")
    assert owner.live() == ["Call the plumber!"]
    owner.assert_sound()


@pytest.mark.parametrize("order", ["move, fix", "fix, move", "move, move"])
def test_two_machines_agree_on_where_a_recording_went(tmp_path, order):
    clones = two_machines(tmp_path, *WALK)
    for clone, step, at in zip(clones, order.split(", "), ("2026-03-10", "2026-03-11"), strict=True):
        move(clone, "walk.m4a", at) if step == "move" else clone.fix("Where was I", "journal")
    meet(*clones)
    day = "journal/2026-03-11.md" if order.endswith("move") else "journal/2026-03-10.md"
    assert (
        clones[0].recording("walk").day == day and "heron" in clones[0].read(day) and "moved to" in clones[0].read(DAY)
    )


def test_an_owners_name_titles_the_entry_and_stays_text(owner, sound, hears):
    hears(SAID[0])
    sound("2026-03-14 07.31 Hill *walk* <!-- x.m4a")
    sound("2026-03-14 07.45 Voice memo.m4a", seed=2)
    run(owner)
    headings = [
        line.partition(".md)")[2].partition("<!-- entry")[0] for line in owner.journal().splitlines() if "## " in line
    ]
    assert headings == [r" · Hill \*walk\* &lt;!-- x ", " "]
    owner.assert_sound()


def test_a_title_goes_with_the_words_that_it_is_made_of(owner, sound, hears):
    hears(SAID[0], "Note to self, Morag is leaving.", "Off the record.", "The biopsy is on Friday.")
    sound("2026-03-14 07.31 Biopsy.m4a")
    sound("2026-03-14 07.45 Morag.m4a", seed=2)
    run(owner)
    assert "· Morag" in owner.journal()
    for ledger in list(owner.memory.ledgers()):
        forget(owner.memory, ledger.utterances[1].id)
    purge(owner.memory)
    history = owner.git("log", "--all", "-p")
    assert "heron" in history and "Morag" not in history and "Biopsy" not in history
    owner.assert_sound()


def test_a_forgotten_title_leaves_the_other_machine_too(tmp_path, hears):
    box, laptop = two_machines(tmp_path)
    hears(SAID[0], "Note to self, Morag is leaving.")
    write_audio(box.inbox / "2026-03-14 07.45 Morag.m4a", np.ones(16_000) / 9)
    os.utime(next(box.inbox.iterdir()), (0, 0))
    run(box)
    meet(box, laptop)
    box.forget("Morag")
    laptop.fix("heron", "discard")
    meet(box, laptop)
    assert not any(b"Morag" in content for content in laptop.committed().values())
