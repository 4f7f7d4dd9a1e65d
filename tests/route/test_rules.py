"""The rules that hold whatever a router says, so the router here says what the test tells it to."""

import re
from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from route import Decision, Memo, Phrases, Piece, Route, Said, Suggestion, Suggests, decide, piece_id

JOURNAL, STATE, DISCARD = Route
MONDAY = datetime(2026, 3, 9, 9, tzinfo=UTC)
TWO_TASKS = "I need to call the vet on Friday and I have to post the parcel."


class Scripted:
    def __init__(self, answers):
        self.answers, self.heard = answers, []

    def route(self, memo):
        self.heard += [said.text for said in memo.utterances]
        return [
            Decision(**{"route": JOURNAL, "by": "test"} | self.answers.get(said.id, {})) for said in memo.utterances
        ]


def file(*texts, items=(), router=None, **answers):
    utterances = tuple(Said(f"u{n}", text) for n, text in enumerate(texts))
    memo = Memo(utterances, tuple(Said(f"i{n}", text) for n, text in enumerate(items)), at=MONDAY)
    return decide(memo, router or Scripted(answers), Phrases())


def routes(decisions):
    return [decision.route for decision in decisions]


def test_a_command_outranks_the_router():
    decisions = file("Note to self, I need to rest.", "Remind me it was lovely.", u0={"route": STATE})
    assert [(d.route, d.by) for d in decisions] == [(JOURNAL, "command"), (STATE, "command")]


def test_a_bare_command_applies_to_the_next_real_words_only():
    decisions = file("Remind me.", "Um.", "The sunset.", "The moon.", u1={"route": DISCARD})
    assert routes(decisions) == [DISCARD, DISCARD, STATE, JOURNAL]


def test_scratch_that_discards_itself_and_what_came_before_unseen_by_the_router():
    router = Scripted({})
    assert routes(file("Kept.", "Buy a boat.", "Scratch that.", router=router)) == [JOURNAL, DISCARD, DISCARD]
    assert router.heard == ["Kept."]


def test_scratch_that_reaches_past_a_filler_but_never_further():
    assert routes(file("Buy a boat.", "No, wait.", "Scratch that."))[0] is DISCARD
    assert routes(file("Kept.", "Buy a boat.", "Scratch that.", "Scratch that."))[0] is JOURNAL
    assert routes(file("Kept.", "Back on the record.", "Scratch that.")) == [JOURNAL, DISCARD, DISCARD]
    assert routes(file("Scratch that.", "Kept.")) == [DISCARD, JOURNAL]


@pytest.mark.parametrize(
    "back",
    ["Okay, on the record again.", "back on record", "You can start recording again.", "Rant over, notes back on."],
)
def test_a_return_to_the_record_with_nothing_else_in_it_is_a_command(back):
    router = Scripted({})
    assert file(back, "Kept.", router=router)[0] == Decision(DISCARD, "command") and router.heard == ["Kept."]


@pytest.mark.parametrize(
    "said",
    [
        ["Okay, on the record again, the roses are out."],
        ["on the record again buy stamps"],
        ["On the record again, I feel better."],
        ["Start writing again."],
        ["The heating is back on."],
        ["Remind me.", "Start recording again."],
    ],
)
def test_a_return_with_more_in_it_is_kept_and_so_is_what_only_sounds_like_one(said):
    assert file(*said)[-1].route is not DISCARD


def test_scratch_that_keeps_its_own_words():
    assert routes(file("It rained.", "Scratch that, it snowed.", u1={"route": DISCARD})) == [DISCARD, JOURNAL]
    assert routes(file("Remind me to ring Bo.", "Scratch that, ring Ada.")) == [DISCARD, STATE]


def test_a_scratched_sentence_closes_nothing():
    assert file("I paid it.", "Scratch that.", items=["Pay"], u0={"closes": ("i0",)})[0].closes == ()


def test_the_same_task_again_opens_no_second_item():
    texts = ("I need to buy milk.", "Oh, remind me to buy milk", "Call Ana.", "call ana", "Call Anabel.")
    decisions = file(*texts, items=["Buy milk"], **{f"u{n}": {"route": STATE} for n in range(5)})
    assert [decision.repeats for decision in decisions] == ["i0", "i0", None, "u2", None]


def test_a_task_that_differs_only_in_its_object_is_never_swallowed_as_a_repeat():
    texts = "Remind me to pay the phone bill today.", "I need to settle the gas bill today.", "Pay the gas bill Monday."
    decisions = file(
        *texts, items=["Pay the gas bill today"], **{f"u{n}": {"route": STATE, "repeats": "i0"} for n in range(3)}
    )
    assert [decision.repeats or decision.moves for decision in decisions] == [None, "i0", "i0"]


def test_saying_a_task_again_never_closes_it():
    (decision,) = file("Call the dentist.", items=["Call the dentist"], u0={"closes": ("i0",)})
    assert (decision.route, decision.closes, decision.repeats) == (STATE, (), "i0")


@pytest.mark.parametrize(
    ("text", "leans"),
    [
        ("He's coming on Tuesday at ten.", True),
        ("Oh, and they want a deposit by Friday.", True),
        ("Which means I need to clear the hall.", True),
        ("Which account do I pay the rent from?", False),
        ("Help Sam to move on Sunday.", False),
        ("Shelves need putting up.", False),
    ],
)
def test_an_item_whose_subject_was_named_before_leans_whatever_the_router_says(text, leans):
    assert file("I found a piano tuner.", text, u1={"route": STATE})[1].leans is leans
    assert not file(text, u0={"route": STATE})[0].leans


def test_the_same_leaning_words_about_two_things_are_two_items():
    leaning = {"route": STATE, "leans": True}
    decisions = file("The roof.", "I should fix that.", "The gate.", "I should fix that.", u1=leaning, u3=leaning)
    assert [(d.leans, d.repeats) for d in decisions[1::2]] == [(True, None), (True, None)]


def test_a_task_said_again_after_it_was_closed_is_a_new_item():
    decisions = file(
        "Paid.", "Pay rent.", items=["Pay rent"], u0={"closes": ("i0",)}, u1={"route": STATE, "repeats": "i0"}
    )
    assert [(d.closes, d.repeats) for d in decisions] == [(("i0",), None), ((), None)]


def test_still_havent_closes_nothing_whatever_the_model_says():
    for text in ("I still haven't called the dentist.", "I didn\u2019t ring the dentist yet."):
        assert file(text, items=["Call the dentist"], u0={"closes": ("i0",)})[0].closes == ()


ITEM = st.sampled_from(["i0", "i1", "u0", "u1", "u2", "u3", piece_id("u0", 1), "nothing"])
ANSWER = st.fixed_dictionaries(
    {"route": st.sampled_from(Route), "leans": st.booleans()},
    optional={
        "closes": st.lists(ITEM, max_size=2).map(tuple),
        "repeats": ITEM,
        "moves": ITEM,
        "pieces": st.builds(Piece, repeats=st.none() | ITEM).map(lambda piece: (piece,)),
        "suggests": st.just(Suggestion(Suggests.OPEN))
        | st.builds(Suggestion, st.sampled_from(["close", "move"]).map(Suggests), ITEM),
    },
)
TEXT = (
    st.sampled_from(
        ["Scratch that.", "Make it two.", "Journal.", "Remind me to go.", "Um.", "Go.", "I went.", "To-do, a"]
    )
    | st.sampled_from([TWO_TASKS, "It is on Friday."])
    | st.text()
)


@given(st.lists(st.tuples(TEXT, ANSWER), max_size=6))
def test_no_router_can_name_an_item_that_is_not_live(script):
    answers = {f"u{n}": answer for n, (_, answer) in enumerate(script)}
    decisions = file(*(text for text, _ in script), items=["a", "b"], **answers)
    assert len(decisions) == len(script)
    live = {"i0", "i1"}
    for n, decision in enumerate(decisions):
        assert {*decision.closes} <= live and len({*decision.closes}) == len(decision.closes)
        live -= {*decision.closes}
        assert {decision.repeats, decision.moves, decision.suggests and decision.suggests.item} <= {None, *live}
        assert sum(map(bool, (decision.repeats, decision.moves, decision.pieces))) == (decision.route is STATE)
        assert bool(decision.moves) == bool(decision.due)
        assert not decision.closes or decision.route is JOURNAL or decision.pieces
        assert not decision.suggests or not (decision.closes or decision.pieces or decision.moves)
        assert not decision.leans or (decision.pieces and n > 0)
        for position, piece in enumerate(decision.pieces):
            assert piece.repeats in {None, *live}
            live |= set() if piece.repeats else {piece_id(f"u{n}", position)}


def test_each_task_is_a_piece_with_its_own_date_and_closes_on_its_own():
    first, done, again = file(
        TWO_TASKS,
        "I posted the parcel.",
        "Call the vet on Friday.",
        u0={"route": STATE},
        u1={"closes": ("u0",)},
        u2={"route": STATE},
    )
    assert [piece.due for piece in first.pieces] == [date(2026, 3, 13), None]
    assert done.closes == (piece_id("u0", 1),) and re.fullmatch("[a-z2-7]{10}", done.closes[0])
    assert again.repeats == "u0"


def test_a_new_task_beside_a_known_one_is_not_swallowed():
    (decision,) = file(TWO_TASKS, items=["Ring the vet about the pills"], u0={"route": STATE, "repeats": "i0"})
    assert [piece.repeats for piece in decision.pieces] == ["i0", None]


def test_a_mention_with_a_new_date_is_a_move_whatever_the_router():
    mention = {"route": STATE, "repeats": "i0"}
    texts = "I'll ring the vet on Friday.", "Yes, I'll ring the vet on Friday.", "I'll ring the vet on Saturday."
    decisions = file(*texts, items=["Ring the vet"], u0=mention, u1=mention, u2=mention)
    assert [(one.moves, one.due) for one in decisions] == [
        ("i0", date(2026, 3, 13)),
        (None, None),
        ("i0", date(2026, 3, 14)),
    ]


def test_half_of_two_tasks_said_in_one_breath_closes_nothing():
    both = ["I need to call the dentist, and I also have to post the parcel."]
    done = ["I called the dentist.", "The parcel is posted and I rang the dentist."]
    assert [file(text, items=both, u0={"closes": ("i0",)})[0].closes for text in done] == [(), ("i0",)]


@pytest.mark.parametrize("change", ["Tuesday.", "no bread.", "at half past four.", "make it two.", "Ada, not Bo."])
@pytest.mark.parametrize("stop", [", ", ". "])
def test_part_of_a_sentence_after_scratch_that_amends(change, stop):
    said = ["Remind me to get milk and bread for Bo on Monday.", *f"Scratch that{stop}{change}".split(". ")]
    first, *_, last = file(*said)
    assert (first.route, last.route, last.leans) == (JOURNAL, STATE, True)
