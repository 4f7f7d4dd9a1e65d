from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ramble.talk.live_transcript import LiveTranscript
from tests.transcribe.script import timed
from transcribe import Transcript, Utterance, Vocabulary, Word
from transcribe.utterances import Splitter

split = partial(Splitter(pytest.fail).split, vocabulary=Vocabulary(), openers=["off the record"])


def stretch(script="", warnings=()):
    return Transcript((), "en" if script else None, 0, "tiny", "cpu", warnings, words=tuple(timed(script)))


def texts(live):
    return [said.text for said in live.transcript([]).utterances]


def test_a_sentence_cut_at_a_pause_is_heard_again_whole():
    live = LiveTranscript()
    live.add(stretch("<0.5> It rained. <1> Make it."), 3, [(1.1, 2.1)], split)
    assert live.start_s == pytest.approx(1.6)
    live.add(stretch("<0.5> Make it <0.6> Thursday."), 4, [(1.1, 2.1), (2.7, 3.3)], split)
    assert live.utterances == [Utterance(0.5, 1.1, "It rained."), Utterance(2.1, 3.6, "Make it Thursday.")]


def test_sentences_with_no_silence_between_them_are_not_parted():
    live = LiveTranscript()
    live.add(stretch("It rained. We stayed at home."), 2, [(1.2, 1.3)], split)
    assert live.start_s == 0 and len(live.utterances) == 2


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ("<1> The council. <0.5> It is late.", ["I need to write to the council.", "It is late."]),
        ("<1> Off the record, he lied.", ["I need to write to.", "Off the record, he lied."]),
    ],
)
def test_a_sentence_that_is_not_heard_again_goes_on_after_a_long_pause_but_never_into_a_command(later, expected):
    live = LiveTranscript()
    live.add(stretch("I need to write to."), 9, [], split)
    assert live.start_s == 9
    live.add(stretch(later), 13, [], split)
    assert texts(live) == expected


def test_a_long_take_is_not_split_again_from_its_start():
    live, lengths = LiveTranscript(), []
    for count in range(1, 31):
        said = stretch("We had soup for lunch. <0.5> It was very good.")
        live.add(said, 9 * count, [], lambda words: lengths.append(len(words)) or split(words))
    assert texts(live) == ["We had soup for lunch.", "It was very good."] * 30 and max(lengths) < 60


def test_words_once_heard_outlive_a_second_hearing_that_finds_none():
    live = LiveTranscript()
    live.add(stretch("Buy milk."), 3, [], split)
    live.add(stretch(), 4, [], split)
    assert texts(live) == ["Buy milk."] and live.language == "en"


def test_lost_sound_and_a_stretch_s_warnings_reach_the_transcript():
    live = LiveTranscript()
    live.add(stretch(), 65, [], split)
    live.add(stretch("Um.", warnings=("Unclear at 0:01.",)), 67, [], split)
    live.add(stretch(warnings=("No words for 0:02-0:05.",)), 70, [], split)
    transcript = live.transcript(["Overflow at 0:09."])
    assert transcript.warnings == ("Overflow at 0:09.", "Counting from 1:05: No words for 0:02-0:05.")
    assert not transcript.whole and transcript.duration_s == 70


@given(st.lists(st.tuples(st.booleans(), st.booleans(), st.booleans()), min_size=1, max_size=40), st.integers(1, 4))
def test_wherever_a_take_is_cut_each_word_is_there_once(words, times):
    """Word n is said from n + 0.2 s to n + 0.8 s. Then a sentence may end, a gap be noticed, and the take be cut."""
    live, words = LiveTranscript(), words * times
    gaps = [(n + 0.8, n + 1.2) for n, (_, gap, _) in enumerate(words) if gap]
    for end in [n + 1 for n, (_, _, cut) in enumerate(words[:-1]) if cut] + [len(words)]:
        heard = tuple(
            Word(n + 0.2 - live.start_s, n + 0.8 - live.start_s, f" Wort{n}" + "." * words[n][0], language="de")
            for n in range(round(live.start_s), end)
        )
        live.add(Transcript((), "de", 0, "tiny", "cpu", words=heard), end, gaps, split)
    assert " ".join(texts(live)).replace(".", "").split() == [f"Wort{n}" for n in range(len(words))]
