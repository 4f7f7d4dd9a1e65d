"""Pieces, dates, groups, moves and suggestions: as they are kept, and then from the words to the list."""

import re
from datetime import date, datetime, timedelta

import pytest

from ramble.config import load
from ramble.filing import effects
from ramble.memory import corrections, draft, suggestions
from ramble.memory.close import close
from ramble.memory.events import Span
from ramble.memory.purge import purge
from ramble.review.audit import Audit
from ramble.ritual import brief
from route import Piece, Route, Suggestion, Suggests
from tests.ramble.clones import meet, two_machines

SHOPPING = "Add milk, eggs and soap to the shopping list."
GROUP = (7, 9)
PIECES = tuple(Piece(((0, 1), (at, at + 1)), group=GROUP) for at in (1, 2, 4))
TALK, MOVE = "The talk is on Tuesday at three.", "It moved to Thursday at four."
TUESDAY, THURSDAY = datetime(2026, 3, 17, 15), datetime(2026, 3, 19, 16)


@pytest.fixture
def pair(tmp_path):
    return two_machines(tmp_path, "Call the vet!")


@pytest.fixture
def box(pair):
    return pair[0]


def listed(clone):
    return {item.text: (item.due, item.group) for item in clone.memory.state().live}


def everything(clone):
    purge(clone.memory)
    return b"".join(clone.files().values()).decode(errors="replace") + clone.git("log", "--all", "--patch")


def rows(clone):
    return re.sub(r" ?<!--.*?-->", "", clone.read("state.md")).strip().split("\n")[4:]


def test_each_piece_is_an_item_under_its_lists_heading_and_the_journal_keeps_the_sentence(box):
    line = box.decide("shop", SHOPPING, pieces=PIECES)
    assert line.opens[0] == line.id and len(set(line.opens)) == 3
    assert rows(box)[-5:] == ["## Shopping list", "", "- [ ] Add milk", "- [ ] Add eggs", "- [ ] Add soap"]
    box.done("eggs")
    assert box.live() == ["Call the vet!", "Add milk", "Add soap"]
    assert box.journal().count(SHOPPING) == 1 and "Closed: Add eggs <!--" in box.journal()
    assert [one["items"] for one in box.json("log")][-1] == line.opens
    box.assert_sound()


def test_forget_removes_every_piece_and_the_heading(box):
    before = rows(box)
    box.decide("shop", SHOPPING, pieces=PIECES)
    box.done("eggs")
    box.forget("soap")
    assert rows(box) == before and not re.search("milk|eggs|soap|hopping", everything(box))
    box.assert_sound()


def test_the_owners_headings_count_and_an_item_keeps_the_one_it_was_moved_to(box):
    vet = box.row("vet")
    box.write(
        "state.md", box.read("state.md").replace(vet, "") + f"\n## Pets\n\n{vet}\n## Shopping\n\n- [ ] Tea\n  green\n"
    )
    box.decide("shop", "Put jam on the shopping list.", pieces=(Piece(group=(4, 6)),))
    assert rows(box)[-3:] == ["- [ ] Tea", "  green", "- [ ] Put jam on the shopping list."]
    box.done("vet")
    corrections.undo(box.memory)
    assert [one["group"] for one in box.json("state")] == ["Pets", "Shopping", "Shopping"]


def test_a_date_comes_last_and_one_changed_by_hand_wins_without_being_a_rewording(box):
    line = box.decide("talk", TALK, pieces=(Piece(due=TUESDAY),))
    assert box.row("talk") == f"- [ ] {TALK} <!-- id={line.id} --> ⏰ 15:00 📅 2026-03-17\n"
    box.edit("state.md", "⏰ 15:00 📅 2026-03-17", "📅 2026-03-18")
    box.edit("state.md", "the vet!", "the vet! 📅 2026-04-01 ⏰ 9:30")
    close(box.memory)
    assert [(one["text"], one["due"]) for one in box.json("state")] == [
        ("Call the vet!", "2026-04-01T09:30"),
        (TALK, "2026-03-18"),
    ]
    assert not any(item.reworded for item in box.memory.state().live)
    box.edit("state.md", " 📅 2026-03-18", "")
    assert listed(box)[TALK] == (None, None)


def test_a_date_among_the_words_stays_words(box):
    box.decide("odd", text := "Print 📅 2026-03-17 on it.")
    close(box.memory)
    assert listed(box)[text] == (None, None)


def test_an_item_whose_date_lies_ahead_never_rests(box):
    box.ceiling = 2
    box.decide("ahead", "See the doctor.", at="2026-03-01 08:00", pieces=(Piece(due=date.today() + timedelta(9)),))
    box.decide("passed", "Pay the toll.", at="2026-03-02 08:00", pieces=(Piece(due=date(2026, 3, 3)),))
    assert box.live() == ["See the doctor.", "Call the vet!"]


@pytest.mark.parametrize("taken_back", ["undo", "fix", "forget"])
def test_a_move_adds_its_words_and_date_until_it_is_taken_back(box, taken_back):
    item = box.decide("talk", TALK, pieces=(Piece(due=TUESDAY),)).id
    before = box.row("talk")
    box.decide("move", MOVE, at="2026-03-15 08:00", moves=item, due=THURSDAY)
    moved = box.read("state.md")
    assert box.row("talk") == f"- [ ] {TALK} {MOVE} <!-- id={item} --> ⏰ 16:00 📅 2026-03-19\n"
    assert re.search(r"moved \(due Thu 2026-03-19 16:00\) > The talk", box.ramble("brief").stdout)
    if taken_back == "undo":
        corrections.undo(box.memory)
    else:
        box.fix("moved", "journal") if taken_back == "fix" else box.forget("moved")
    assert box.row("talk") == before
    (box.repo / "state.md").write_text(moved)
    close(box.memory)
    assert box.row("talk") == before
    assert taken_back != "forget" or not re.search("Thursday at|03-19", everything(box))
    box.assert_sound()


def test_a_handwritten_task_can_be_moved(box):
    box.write("state.md", box.read("state.md") + "- [ ] Talk 📅 2026-03-17\n")
    box.decide("move", MOVE, moves=box.memory.state().live[-1].id, due=THURSDAY)
    close(box.memory)
    assert listed(box) == {"Call the vet!": (None, None), f"Talk {MOVE}": (THURSDAY, None)}


def test_one_sentence_does_several_things_and_undo_takes_them_all_back(box):
    vet, talk = box.id_of("vet"), box.decide("talk", TALK).id
    text = "Forget the vet and the talk, I must pack."
    box.decide("all", text, closes=(vet, talk), dropped=True, pieces=(Piece(((6, 9),)),))
    assert box.live() == ["I must pack"] and box.journal().count("- Dropped: ") == 2
    corrections.undo(box.memory)
    assert box.live() == ["Call the vet!", TALK]
    box.assert_sound()


def test_two_clones_share_one_heading(pair):
    box, laptop = pair
    box.decide("shop", SHOPPING, pieces=PIECES[:1])
    laptop.decide("jam", "Put jam on the shopping list.", at="2026-03-15 08:00", pieces=(Piece(group=(4, 6)),))
    assert meet(box, laptop).conflicts == []
    assert rows(box)[-4:] == ["## Shopping list", "", "- [ ] Add milk", "- [ ] Put jam on the shopping list."]


@pytest.mark.parametrize(
    ("old", "new", "words"), [("buy a b and jam", "buy ab and jam", "jam"), ("buy x jam", "buy x y z jam", "jam")]
)
def test_a_piece_follows_its_words_through_a_respelling(old, new, words):
    last = len(old.split())
    assert Span("", last - 1, last).respelled(old, new).words_in(new) == words
    assert Span("", 0, last - 1).respelled(old, new).words_in(new) == new.removesuffix(f" {words}")


@pytest.fixture
def asked(box):
    vet = box.id_of("vet")
    said = {
        "The vet was fine.": Suggestion(Suggests.CLOSE, vet),
        "The vet said Thursday at four.": Suggestion(Suggests.MOVE, vet),
        "The gate squeaks.": Suggestion(Suggests.OPEN),
    }
    return [box.decide(text, text, route=Route.JOURNAL, suggests=one).id for text, one in said.items()]


def test_a_question_about_an_item_is_printed_with_its_words(owner):
    owner.say("I need to call the dentist.", "2026-03-14 08:00")
    owner.drop("2026-03-15.txt", b"The dentist was nice.")
    (item,) = owner.memory.state().live
    assert f"yes`)\n  {item.id}    about  I need to call the dentist.\n" in owner.ramble("run").stdout


def test_the_brief_says_where_the_questions_are_that_it_does_not_show(box, asked):
    def hint():
        return next(one.hint for one in brief.gather(load(repo=box.memory.root)) if one.name == "unsure")

    assert "review" not in hint()
    box.decide("tap", "The tap drips.", route=Route.JOURNAL, suggests=Suggestion(Suggests.OPEN))
    assert "ramble review" in hint()


def test_suggestions_are_asked_outside_state_md_and_lapse(box, asked, monkeypatch):
    vet = box.id_of("Call the vet")
    found = {(one["id"], one["suggests"], one["item"]) for one in box.json("state", "--maybe")}
    assert found == set(zip(asked, ("close", "move", "open"), (vet, vet, None), strict=True))
    assert "Is this a task? > The gate squeaks." in box.ramble("brief").stdout and box.live() == ["Call the vet!"]
    box.done("vet")
    assert [one.kind for one in suggestions.unanswered(box.memory, box.memory.state())] == ["open"]
    monkeypatch.setattr(suggestions, "now", lambda: draft.now() + timedelta(15))
    assert suggestions.unanswered(box.memory, box.memory.state()) == []


@pytest.mark.parametrize(
    ("which", "live"),
    [
        (0, {}),
        (1, {"Call the vet! The vet said Thursday at four.": (THURSDAY, None)}),
        (2, {"Call the vet!": (None, None), "The gate squeaks.": (None, None)}),
    ],
)
def test_yes_does_it_and_undo_asks_again(box, asked, which, live):
    box.ramble("fix", asked[which], "Yes")
    assert listed(box) == live
    corrections.undo(box.memory)
    assert box.live() == ["Call the vet!"] and len(suggestions.unanswered(box.memory, box.memory.state())) == 3
    box.assert_sound()


def test_no_changes_nothing_but_is_not_asked_again_and_teaches(box, asked):
    audit = Audit(box.memory, draft.now())
    assert {one.line.id for one in audit.cards} == set(asked)
    for one in audit.cards:
        audit.rule(one, "no")
    assert box.live() == ["Call the vet!"] and box.json("state", "--maybe") == []
    taught = {(one.text, one.item, one.closes) for one in effects.lessons(box.memory)}
    assert {("The vet was fine.", "Call the vet!", False), ("The gate squeaks.", None, None)} <= taught
    assert "Nothing was asked" in box.ramble("fix", box.id_of("Call the vet"), "yes", status=1).stderr


@pytest.mark.parametrize(
    ("first", "then", "left"),
    [
        (
            "I need to call the pediatrician and also book the car in for a service.",
            "I called the pediatrician.",
            {"book the car in for a service": None},
        ),
        ("I need to buy milk, eggs and dish soap.", "Bought the milk.", {"buy eggs": None, "buy dish soap": None}),
        (
            "I need to call the insurance company about the bill.",
            "Ugh, insurance, I was on hold for forty minutes and gave up.",
            {"about the bill.": None},
        ),
        (
            "The parent teacher conference is next Tuesday at three.",
            "The conference got moved, it's now Thursday at four.",
            {"at three. The conference got moved, it's now Thursday at four.": THURSDAY},
        ),
        (
            "Waiting to hear back from the landlord about the leak.",
            "The landlord got back to me, the plumber's coming tomorrow at nine.",
            {"the plumber's coming tomorrow at nine": datetime(2026, 3, 16, 9)},
        ),
        ("Remind me to mow the lawn.", "I mowed the lawn after work and it looks great.", {}),
        ("Buy corn.", "Take corn off my shopping list.", {}),
    ],
)
def test_from_the_words_to_the_list(owner, first, then, left):
    owner.say(first, "2026-03-14 08:00")
    assert owner.live()
    owner.say(then, "2026-03-15 08:00")
    for item, (ending, due) in zip(owner.memory.state().live, left.items(), strict=True):
        assert item.text.endswith(ending) and item.due == due
    assert first in owner.journal() and then in owner.journal()
