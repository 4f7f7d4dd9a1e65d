import pytest

from models import ModelError
from route import Cover, OffRecord, Phrases, meaning

OPEN, HELD, PRIVATE = Cover
SECRET, MILK = "The results were bad.", "Buy milk."


def covers(*texts, start=OPEN, **phrases):
    return OffRecord(Phrases(**phrases)).covers(texts, start)


@pytest.mark.parametrize(
    "opening",
    [
        "Off the record.",
        "off the record I can't stand him",
        "Okay, um, so, off the record, I'm leaving.",
        "Off-the-record: the results were bad.",
        "This is off the record.",
        "Let's go off the record for a second.",
        "Of the record, I'm scared.",
        "Note to self, off the record, I lied.",
        "Scratch that, off the record.",
        "Back on the record, no wait, off the record.",
        "The rest is off the record.",
        "I'd like to go off the record.",
        "Honestly, off the record, I want to leave.",
        "_Off the record._",
        "**Off the record:** I lied.",
    ],
)
def test_a_sure_request_is_private_until_back_on_the_record(opening):
    assert covers("Hello.", opening, SECRET, "Back on the record.", MILK) == [OPEN, PRIVATE, PRIVATE, OPEN, OPEN]


@pytest.mark.parametrize(
    "request_",
    [
        "Don't record this.",
        "please dont write this next bit down",
        "Just between you and me, I lied to her.",
        "I saw Jo. Off the record, he's ill.",
        "Off the record, I lied, back on the record, buy stamps.",
        "so i walked down to the harbour and had a coffee and watched the boats come in for a while and anyway this "
        "next bit is off the record i have been offered a job in Leeds and i think i will take it",
    ],
)
def test_a_request_that_is_unsure_or_shares_its_utterance_hides_what_follows_and_is_held(request_):
    first, said, secret = covers("Hello.", request_, SECRET)
    assert (first, said) == (OPEN, HELD) and secret is not OPEN


@pytest.mark.parametrize("rest", ["is it bad that I lied?", "the test was positive.", "my boss is an idiot."])
def test_what_follows_the_phrase_without_a_pause_is_never_filed(rest):
    assert OPEN not in covers(f"Off the record {rest}", SECRET)


@pytest.mark.parametrize(
    "request_",
    ["Keep that off the record.", "that was off the record by the way", "Don't save that.", "Back on the record."],
)
def test_a_request_after_the_secret_holds_back_to_the_last_return(request_):
    found = covers("Off the record.", "Back on the record.", SECRET, "I cried.", request_)
    if request_ == "Back on the record.":  # Said twice, it is only said twice. Said alone, its request was missed.
        assert found[2:] == [OPEN] * 3 and covers(SECRET, request_, MILK) == [HELD, OPEN, OPEN]
    else:
        assert found == [PRIVATE, HELD, HELD, HELD, HELD]
        assert covers(MILK, "Off the record.", SECRET, request_) == [OPEN, PRIVATE, PRIVATE, PRIVATE]


@pytest.mark.parametrize("start", [HELD, PRIVATE])
@pytest.mark.parametrize(
    "back", ["Okay, on the record again.", "Back on record.", "okay were back on the record", "_Back on the record._"]
)
def test_a_sure_return_files_what_follows(start, back):
    assert covers(SECRET, back, MILK, start=start) == [start, OPEN, OPEN]


def test_an_unsure_return_neither_files_nor_loses_what_follows():
    assert covers("Off the record.", "I'd never say that back on the record.", SECRET) == [PRIVATE, HELD, HELD]
    assert covers("Off the record.", "The heating is off.", SECRET) == [PRIVATE] * 3


@pytest.mark.parametrize(
    "back",
    [
        "unpause",
        "I've finished being off the record.",
        "Off the record is over.",
        "You needn't keep the rest off the record.",
        "Anyway, where was I?",
        "Okay, that's that.",
        "Right, get scribbling, the plumber is due on Thursday and I have to clear under the sink.",
        "Off the record, I lied, you can start recording again, buy stamps.",
    ],
)
def test_after_a_faint_sign_of_a_return_nothing_is_dropped(back):
    found = covers("Off the record.", SECRET, back, MILK)
    assert found[:2] == [PRIVATE, PRIVATE] and PRIVATE not in found[2:]


def test_plain_secrets_and_a_repeated_request_are_still_dropped():
    said = [
        "Off the record.",
        "My sister has left Tom, and she's broke.",
        "Um.",
        "Off the record, I lent her the rent.",
    ]
    said += ["Don't save that.", "The alarm code is nine nine two one.", "I hate my job."]
    assert covers(*said) == [PRIVATE] * len(said)


@pytest.mark.parametrize(
    "text",
    [
        "She told me off the record that they're hiring.",
        "I blew the dust off the record.",
        "Off the record is a funny phrase.",
        "Off-the-record conversations never stay that way.",
        "My boss said it was off the record.",
        "He asked me not to write it down.",
        "Don't forget this.",
        "Scratch that.",
        "Anyway, where was I?",
        "",
    ],
)
def test_talk_about_it_is_no_request(text):
    assert covers(SECRET, text, MILK) == [OPEN] * 3


@pytest.mark.parametrize(
    "text",
    [
        "Which means I need to book removals, like, now.",
        "I'm just going to stand here for a second.",
        "I need to talk about the boiler for a minute.",
        "Dentist, Monday, don't let that slip.",
        "We should be careful not to make too much of that.",
        "And I wonder whether the bank will just... cut me off.",
        "I'll put the address in the chat after this.",
    ],
)
def test_ordinary_rambling_holds_nothing(text):
    assert covers("It rained.", text, MILK) == [OPEN] * 3


def test_the_phrases_can_be_changed():
    own = {"private": ("unter uns", "内緒", "privately"), "public": ("wieder offiziell",)}
    said = "Off the record.", "Unter uns, es geht mir schlecht.", "Wieder offiziell."
    assert covers(*said, **own) == [OPEN, PRIVATE, OPEN]
    assert covers("内緒だけど", **own) == covers("Privately things are bad", **own) == [PRIVATE]
    assert covers("Ich kündige.", "Das bleibt aber unter uns.", **own)[1] is not OPEN
    assert covers("Off the record.", "Don't record this.", private=()) == [OPEN, OPEN]


def test_without_the_embedder_the_phrases_still_work_and_that_is_said(monkeypatch):
    def missing(*_):
        raise ModelError("No network.")

    monkeypatch.setattr(meaning, "features", missing)
    warnings = []
    said = [SECRET, "Keep that off the record.", "Off the record, I lied.", "Back on the record.", MILK]
    assert OffRecord(Phrases(), warnings.append).covers(said) == [HELD, HELD, PRIVATE, OPEN, OPEN]
    said = ["Off the record.", SECRET, "Okay, on the record again.", MILK]
    assert covers(*said) == [PRIVATE, PRIVATE, HELD, HELD]
    assert len(warnings) == 1 and "No network." in warnings[0]
