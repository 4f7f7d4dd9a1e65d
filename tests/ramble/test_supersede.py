"""Hearing a recording again, when the second hearing cuts its sentences differently."""

from dataclasses import replace

import pytest

from capture import typed
from ramble.filing.work import Redo, new_work
from ramble.memory import Change, Event, Span, corrections
from ramble.memory.check import check
from ramble.memory.forget import forget
from transcribe import Transcript, Utterance


def heard(*spans):
    return Transcript(tuple(Utterance(*span) for span in spans), "en", 20, "whisper", "cpu int8")


@pytest.fixture
def hear(owner):
    """Files a first hearing, and then each later one as a redo."""
    recording = typed("stands for the audio")

    def hear(*spans):
        with owner.pipeline() as pipeline:
            known = pipeline.memory.index.find(recording.fingerprint.digest)
            task = Redo(pipeline.memory.ledger(known.path)) if known else new_work(recording)
            pipeline.process([replace(task, transcript=heard(*spans))])
        return next(owner.memory.ledgers())

    return hear


def test_other_punctuation_changes_nothing(owner, hear):
    hear((0, 2, "Note to self, it rained."), (3, 5, "We stayed in."))
    journal = owner.journal()
    hear((0.1, 2.1, "Note to self: it rained!"), (3.1, 5.1, "we stayed in"))
    assert owner.journal() == journal


FRAGMENTS = [(0, 2, "Remind me to call."), (6, 8, "Remind me to call the vet."), (12, 13, "On Monday.")]
JOINED = (0, 13, "Remind me to call, remind me to call the vet on Monday.")


@pytest.fixture
def fragments(owner, hear):
    """Three lines, of which the first two are items, whatever a router thinks."""
    ledger = hear(*FRAGMENTS)
    lines = [
        replace(line, route="state", events=(Event(Change.OPENED, line.id, (Span(line.id),)),))
        for line in ledger.utterances[:2]
    ]
    with owner.memory.writing() as draft:
        draft.revise(ledger, "redo", [*lines, replace(ledger.utterances[2], route="journal", events=())])
    return list(ledger.lines)


def test_a_joined_sentence_keeps_its_first_items_id_and_undo_parts_it_again(owner, hear, fragments):
    hear(JOINED)
    assert owner.utterances() == [("state", JOINED[2])]
    assert [(one.id, one.text) for one in owner.memory.state().live] == [(fragments[0], JOINED[2])]
    assert check(owner.memory) == []
    corrections.undo(owner.memory)
    assert [one.id for one in owner.memory.state().live] == fragments[:2]


def test_closed_fragments_stay_closed_when_they_are_joined(owner, hear, fragments):
    for item in fragments[:2]:
        corrections.done(owner.memory, item)
    hear(JOINED)
    assert (owner.utterances(), owner.live()) == ([("state", JOINED[2])], [])


@pytest.mark.parametrize("ruling", ["fix", "forget", "done", "pin"])
def test_nothing_is_joined_across_what_the_owner_has_ruled_on(owner, hear, fragments, ruling):
    rule = {
        "fix": lambda: corrections.fix(owner.memory, fragments[1], "journal"),
        "forget": lambda: forget(owner.memory, fragments[1]),
        "done": lambda: corrections.done(owner.memory, fragments[1]),
        "pin": lambda: corrections.pin(owner.memory, fragments[1], True),
    }
    rule[ruling]()
    before = [text for _, text in owner.utterances()]
    hear(JOINED)
    assert [text for _, text in owner.utterances()] == before


def test_nothing_is_joined_across_what_is_off_the_record(owner, hear):
    hear((0, 2, "Note to self, it rained."), (3, 5, "Off the record, Zebedee lied."))
    hear((0, 5, "Note to self, it rained of a record Zebedee lied."))
    assert b"Zebedee" not in b"".join(owner.files().values())


def test_a_sentence_that_splits_keeps_its_item(owner, hear):
    (item,) = hear((0, 6, "Remind me to by stamps note to self it rained.")).lines
    hear((0, 3, "Remind me to buy stamps."), (3.5, 6, "Note to self, it rained."))
    assert owner.utterances() == [("state", "Remind me to buy stamps."), ("journal", "Note to self, it rained.")]
    assert [(one.id, one.text) for one in owner.memory.state().live] == [(item, "Remind me to buy stamps.")]


def test_a_closed_item_that_splits_is_not_reopened(owner, hear):
    hear((0, 6, "Remind me to by stamps and oil the gait."))
    for item in owner.memory.state().live:
        corrections.done(owner.memory, item.id)
    hear((0, 3, "Remind me to buy stamps."), (3.5, 6, "Remind me to oil the gate."))
    assert len(owner.utterances()) == 2
    assert owner.live() == []


def test_sentences_that_merge_stand_once(owner, hear):
    hear((0, 2, "Note to self, make it."), (2, 3, "Thirsty."))
    hear((0, 3, "Note to self, make it Thursday."))
    assert owner.utterances() == [("journal", "Note to self, make it Thursday.")]


def test_words_that_a_second_hearing_misses_or_doubts_are_kept_and_new_ones_added(owner, hear):
    hear((0, 2, "Note to self, it rained."), (5, 7, "Note to self, we sang."))
    hear((5, 7, "Thanks for watching.", None, True), (10, 12, "Note to self, then we slept."))
    assert [text.removeprefix("Note to self, ") for _, text in owner.utterances()] == [
        "it rained.",
        "we sang.",
        "then we slept.",
    ]


def test_a_corrected_route_outlasts_new_words(owner, hear):
    (line,) = hear((0, 2, "Note to self, it reigned.")).lines
    corrections.fix(owner.memory, line, "state")
    hear((0, 2, "Note to self, it rained."))
    assert owner.utterances() == [("state", "Note to self, it rained.")]
    assert owner.live() == ["Note to self, it rained."]


def test_forget_reaches_an_earlier_hearing_that_cut_the_sentences_differently(owner, hear):
    hear((0, 6, "Note to self, it reigned and zebedee sang."))
    _, sang = hear((0, 3, "Note to self, it rained."), (3.5, 6, "Note to self, Zebedee sang.")).lines
    forget(owner.memory, sang)
    assert b"ebedee" not in b"".join(owner.files().values())
    assert owner.utterances() == [("journal", "Note to self, it rained.")]
    assert check(owner.memory) == []


def test_words_that_turn_out_to_be_off_the_record_can_be_forgotten_by_their_span(owner, hear, capsys):
    hear((0, 3, "Note to self, of a record Zebedee lied."))
    (span,) = [line for line in hear((0, 3, "Off the record, Zebedee lied.")).lines.values() if line.route == "private"]
    assert f"ramble forget {span.id}" in capsys.readouterr().out
    forget(owner.memory, span.id)
    assert b"Zebedee" not in b"".join(owner.files().values())
