"""Closing, dropping and moving by voice, with the embedded router."""

from datetime import UTC, date, datetime

import pytest

from models.embedder import Embedder
from route import Correction, Memo, Phrases, Route, Said, Suggestion, Suggests, decide, one_item_each, piece_id
from route.embedded import EmbeddedRouter
from route.evaluation import Score
from route.items import text_of
from route.labelled import read_set
from route.live import SHORTLIST, Live
from tests.conftest import ROOT

MONDAY = datetime(2026, 3, 9, 9, tzinfo=UTC)
OTHERS = "Renew the car tax", "Buy a present for Maya", "Waiting on Jo for the slides"


@pytest.fixture(scope="module")
def router():
    return EmbeddedRouter()


class List:
    """The live items, kept from one memo to the next as filing keeps them."""

    def __init__(self, router, *memos):
        self.router, self.count = router, 0
        self.items = {text: Said(text, text) for text in OTHERS}
        for text in memos:
            self.last = self.say(text)[-1]

    def say(self, *texts):
        said = tuple(Said(f"u{self.count + n}", text) for n, text in enumerate(texts))
        memo, self.count = Memo(said, tuple(self.items.values()), None, MONDAY), self.count + len(texts)
        decisions = one_item_each(memo, decide(memo, self.router, Phrases()))
        for one, decision in zip(said, decisions, strict=True):
            for item in decision.closes:
                del self.items[item]
            if item := decision.moves:
                self.items[item] = Said(item, self.items[item].text, due=decision.due)
            for n, piece in enumerate(decision.pieces):
                if not piece.repeats:
                    self.items[piece_id(one.id, n)] = Said(piece_id(one.id, n), text_of(one.text, piece), due=piece.due)
        return decisions

    @property
    def left(self):
        assert self.items.keys() >= {*OTHERS}
        return [(item.text, item.due) for item in self.items.values() if item.id not in OTHERS]


@pytest.mark.parametrize(
    ("first", "then", "left"),
    [
        (
            "I need to call the pediatrician and also book the car in for a service.",
            "I called the pediatrician.",
            ["car"],
        ),
        ("I need to buy milk, eggs and dish soap.", "Bought the milk.", ["eggs", "soap"]),
        ("I need to buy milk, eggs and dish soap.", "Got the eggs and the dish soap.", ["milk"]),
        (
            "I need to buy milk, eggs, bread, butter and jam.",
            "Got the milk, eggs, bread and butter, but no jam.",
            ["jam"],
        ),
        ("I need to pay the water bill.", "I paid the water bill while I was waiting for the plumber.", []),
        ("I should book a dentist appointment.", "Dentist is booked, they had a cancellation.", []),
        ("I need to collect my coat.", "I picked up my coat and they got the wine stain out, I'm amazed.", []),
        (
            "Ring the optician and pay the gas bill.",
            "I paid the gas bill, but the optician wasn't answering.",
            ["optician"],
        ),
        ("Remind me to mow the lawn.", "I mowed the lawn after work and it looks great.", []),
        ("Buy corn.", "Take corn off my shopping list.", []),
        ("I have to pay the rent.", "Rent's paid.", []),
        ("I have to pay the rent.", "Take the rent off my list.", []),
    ],
)
def test_what_is_reported_done_closes_and_the_rest_stays(router, first, then, left):
    listed = List(router, first, then)
    assert len(listed.left) == len(left) and all(
        word in text for word, (text, _) in zip(left, listed.left, strict=True)
    )
    assert (listed.last.route, listed.last.dropped) == (Route.JOURNAL, False)


@pytest.mark.parametrize(
    ("first", "then"),
    [
        (
            "I need to call the insurance company about the bill.",
            "Ugh, insurance, I was on hold for forty minutes and gave up.",
        ),
        ("I have to pay the rent.", "Sam paid his rent."),
        ("I need to weed the allotment.", "I did half of the allotment."),
        ("I need to wash and fold the towels.", "I washed the towels."),
        ("Buy corn.", "Take rice off my shopping list."),
        ("I need to paint the fence.", "Got the paint for the fence."),
        ("Buy corn.", "That's it."),
        ("Buy corn.", "Done."),
    ],
)
def test_a_near_miss_leaves_the_item_as_it_is(router, first, then):
    assert List(router, first, then).left == List(router, first).left != []


def test_an_item_of_several_things_that_was_never_split_closes_only_when_all_are_done(router):
    listed = List(router)
    listed.items["old"] = Said("old", "I need to buy milk and dish soap.")
    assert not listed.say("Bought the milk.")[0].closes
    assert listed.say("I bought the milk and the dish soap.")[0].closes == ("old",)


@pytest.mark.parametrize(
    ("first", "then"),
    [
        ("I need to repaint the fence.", "I'm not going to bother with the fence."),
        ("Pilates is on Friday at six.", "Pilates is cancelled."),
    ],
)
def test_what_is_given_up_is_dropped(router, first, then):
    listed = List(router, first, then)
    assert listed.left == [] and listed.last.dropped


def test_a_new_date_moves_the_item(router):
    first = "The parent teacher conference is next Tuesday at three."
    listed = List(router, first, "The conference got moved, it's now Thursday at four.")
    ((text, due),) = listed.left
    assert (text, due.strftime("%A %H:%M")) == (first, "Thursday 16:00")


def test_a_mention_gives_an_item_its_first_date(router):
    listed = List(router, "I need to ring the locksmith.", "I'll ring the locksmith on Friday.")
    assert listed.left == [("I need to ring the locksmith.", date(2026, 3, 13))]


def test_a_sentence_closes_one_item_and_opens_another(router):
    first = "Waiting to hear back from the landlord about the leak."
    listed = List(router, first, "The landlord got back to me, the plumber's coming tomorrow at nine.")
    assert listed.left == [("the plumber's coming tomorrow at nine", datetime(2026, 3, 10, 9))]


def test_beside_a_close_only_the_task_is_the_item(router):
    listed = List(router, "Return the hire car.", "Dropped the hire car back and I need to query the fuel charge.")
    assert listed.left == [("I need to query the fuel charge", None)]


def test_a_piece_closes_in_the_memo_that_opened_it(router):
    listed = List(router)
    *_, done = listed.say(
        "Remind me to post the parcel and phone the optician.", "What a sky.", "Okay, I phoned the optician."
    )
    assert done.closes == (piece_id("u0", 1),) and len(listed.left) == 1


UNSURE = "I need to call the dentist.", "The dentist was nice."


def test_doubt_becomes_a_suggestion_and_the_answer_teaches(router):
    asked = List(router, *UNSURE)
    assert asked.last.suggests == Suggestion(Suggests.CLOSE, "u0") and len(asked.left) == 1
    for closes in (True, False):
        taught = EmbeddedRouter([Correction(UNSURE[1], Route.JOURNAL, UNSURE[0], closes)])
        for text in (UNSURE[1], "The dentist was really nice."):
            last = List(taught, UNSURE[0], text).last
            assert (bool(last.closes), last.suggests) == (closes, None)
        assert not List(taught, UNSURE[0], "The dentist was busy.").last.closes


def test_a_long_list_is_not_read_whole_and_its_oldest_item_still_closes(router, monkeypatch):
    listed, read = List(EmbeddedRouter()), []
    listed.items |= {"old": Said("old", "Descale the espresso machine")}
    listed.items |= {str(n): Said(str(n), f"Send the report to client number {n}") for n in range(240)}
    real = Embedder.read
    monkeypatch.setattr(Embedder, "read", lambda self, text: read.append(text) or real(self, text))
    assert listed.say("I descaled the espresso machine.")[0].closes == ("old",)
    assert 0 < len(read) <= SHORTLIST + 3


def test_a_closed_item_leaves_the_shortlist():
    live = Live(Said(str(n), f"Paint room {n}") for n in range(100, 1000))
    assert "123" in live.shortlist("Painted room 123.")
    live.remove("123")
    assert "123" not in live.shortlist("Painted room 123.")


def test_a_quarter_of_the_near_misses_that_decided_nothing(router):
    total = Score()
    for memo in read_set(ROOT / "scripts/router/unseen-closes.jsonl")[::4]:
        total.add(memo, decide(memo.memo(), router, Phrases()))
    assert total.closed_wrongly <= total.sentences / 60
    assert total.closed_rightly >= 0.75 * total.to_close and total.moved_rightly >= 0.75 * total.to_move
    assert total.closed_rightly + total.closes_suggested >= 0.9 * total.to_close


def test_a_task_beside_a_close_keeps_the_words_that_it_points_back_to(router):
    then = "I took the bike to the repair shop, and I have to collect it on Thursday."
    assert List(router, "Take the bike to the repair shop.", then).left == [(then, date(2026, 3, 12))]


def test_more_about_what_was_just_closed_leans_on_that_sentence(router):
    done, more = List(router, "I need to order a new kettle.").say("I ordered the kettle.", "It's arriving on Friday.")
    assert done.closes and more.opens and more.leans
