"""Timed words become sentences, with the shipped model."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from models import ModelError
from tests.transcribe.script import timed
from transcribe import Utterance, Vocabulary
from transcribe.grammar import Grammar
from transcribe.utterances import Splitter

SPLITTER = Splitter(pytest.fail)
OPENERS = ("off the record", "back on the record", "scratch that", "remind me", "to-do")


def split(script, language="en", vocabulary=None):
    return "|".join(one.text for one in SPLITTER.split(timed(script, language), vocabulary or Vocabulary(), OPENERS))


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("I need to call <4> the dentist.", "I need to call the dentist."),
        ("We drove all the way to the <7> coast.", "We drove all the way to the coast."),
        ("I have to write to... <5> The landlord about the damp.", "I have to write to the landlord about the damp."),
        ("I walked to the. | <3> Station and it was shut.", "I walked to the station and it was shut."),
        ("I gave the keys to. | <3> Maria last night.", "I gave the keys to Maria last night."),
        ("I am down to my last... <3> ...roll of tape.", "I am down to my last roll of tape."),
        ("Let's make it. | Thursday.", "Let's make it Thursday."),
        ("She said that. | <2> I should rest.", "She said that I should rest."),
        ("Ask Dr. | Lee at 9 a.m. tomorrow.", "Ask Dr. Lee at 9 a.m. tomorrow."),
    ],
)
def test_a_sentence_stays_whole_across_a_pause_or_a_window(script, expected):
    assert split(script) == expected


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("I walked home. | <0.8> It rained all night.", "I walked home.|It rained all night."),
        ("Wash car. <0.4> Buy milk. <0.4> Call Mum.", "Wash car.|Buy milk.|Call Mum."),
        ("wash car <3> buy milk <3> iPhone needs a case", "Wash car.|Buy milk.|iPhone needs a case."),
        (
            "the meeting went badly <0.5> i think we lost the contract <0.5> what do i tell the team",
            "The meeting went badly.|I think we lost the contract.|What do I tell the team?",
        ),
    ],
)
def test_ends_are_found_and_marked(script, expected):
    assert split(script) == expected


@pytest.mark.parametrize("pause_s", [0, 0.5, 2, 7])
@pytest.mark.parametrize("asked", ["Don't write this next part down.", "Keep this between us.", "This stays private."])
def test_a_request_for_privacy_in_other_words_keeps_whisper_s_stops(asked, pause_s):
    said = ["I went to see the flat.", asked, "The agent lied to me."]
    assert split(f" <{pause_s}> ".join(said)) == "|".join(said)


def test_a_long_run_with_no_mark_and_no_pause_is_split_between_its_sentences():
    said = ["We had soup for lunch", "the children played outside", "my knee hurt all afternoon", "it was a good day"]
    found = split(" ".join(said * 20)).split("|")
    assert max(len(one.split()) for one in found) < 60
    assert all(one.endswith(("lunch.", "outside.", "afternoon.", "day.")) for one in found)


@pytest.mark.parametrize("language", ["en", "nl"])
@pytest.mark.parametrize(
    ("script", "opens"),
    [
        ("I went to the. off the record he lied.", "off the record"),
        ("I went to the. | of the record, he lied.", "of the record"),
        ("I went to the, <0.6> off the record, he lied.", "off the record"),
        ("I went to the. | okay this is off the record.", "okay this is off"),
        ("And he was with the... <0.6> back on the record, it rained.", "back on the record"),
        ("I went to the. off the. <5> Record, he lied.", "off the"),
    ],
)
def test_a_command_after_a_stop_opens_an_utterance_whatever_the_model_says(script, opens, language):
    _, command = split(script, language).split("|")
    assert command.lower().startswith(opens)


@pytest.mark.parametrize(
    "script", ["She told me <4> off the record that he is leaving.", "She told me, off the record, that he is leaving."]
)
def test_a_pause_or_a_comma_alone_makes_no_command(script):
    assert split(script) == script.replace("<4> ", "")


def test_a_command_keeps_the_stop_after_it_unless_its_sentence_plainly_goes_on():
    assert split("Scratch that. and the car is fine.") == "Scratch that.|And the car is fine."
    assert split("Remind me. | <3> To water the beans.") == "Remind me to water the beans."


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("Es regnet. <0.4> Wir fahren zum 80. Geburtstag.", "Es regnet.|Wir fahren zum 80. Geburtstag."),
        ("Ich gehe. | <0.8> nach Hause.", "Ich gehe nach Hause."),
        ("Milch kaufen, <2> Oma anrufen <2> und so <3> es regnet", "Milch kaufen,|Oma anrufen und so|es regnet"),
        (
            "ja " * 30 + "<0.2> " + "so " * 10 + "<0.6> " + "da " * 30,
            "ja " * 30 + "so " * 9 + "so|" + "da " * 29 + "da",
        ),
    ],
)
def test_other_languages_go_by_whisper_s_marks_and_the_pauses(script, expected):
    assert split(script, "de") == expected


def test_doubtful_words_stay_apart_and_as_they_are():
    found = SPLITTER.split(timed("I went to the *thanks *for *watching shop today."), Vocabulary())
    assert [one.doubtful for one in found] == [False, True, False] and found[1].text == "thanks for watching"


def test_the_vocabulary_s_names_keep_their_capital_and_the_transcript_keeps_what_was_heard():
    assert split("I rang the. | <2> Hive about it.", vocabulary=Vocabulary(("Hive",))) == "I rang the Hive about it."
    words, vocabulary = timed("Ask Quinn. <1> It is fine."), Vocabulary(replacements=(("Quinn", "qwen"),))
    assert SPLITTER.split(words, vocabulary) == [
        Utterance(0.0, 0.6, "Ask qwen.", heard="Ask Quinn."),
        Utterance(1.6, 2.5, "It is fine."),
    ]


def test_without_the_embedder_it_says_so_once_and_goes_by_the_marks(monkeypatch):
    def refuse(*_):
        raise ModelError("No connection.")

    monkeypatch.setattr(Grammar, "read", refuse)
    splitter = Splitter((warnings := []).append)
    for _ in range(2):
        assert [one.text for one in splitter.split(timed("It rained. I left."), Vocabulary())] == [
            "It rained.",
            "I left.",
        ]
    assert len(warnings) == 1 and "No connection." in warnings[0]


PIECES = [
    "the",
    "The",
    "i",
    "call.",
    "Mum,",
    "6.15",
    "a.m.",
    "why?",
    "so...",
    "-",
    '"no."',
    "雨",
    "9" * 99,
    "<3>",
    "|",
    "*um",
]


@given(
    st.lists(st.sampled_from([*PIECES, *OPENERS]), max_size=40), st.sampled_from([1, 9]), st.sampled_from(["en", "de"])
)
def test_no_word_changes(pieces, times, language):
    words = timed(" ".join(pieces * times), language)
    found = SPLITTER.split(words, Vocabulary(), OPENERS)

    def plain(said):
        return re.findall(r"\w+", " ".join(one.text for one in said).lower())

    assert plain(found) == plain(words)
    assert all(one.text for one in found)
