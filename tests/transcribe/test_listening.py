"""Windows, doubt and second tries, with Whisper's mistakes written out so that each is sure to occur."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scripts.voice import RATE, silence, speak
from transcribe import Job
from transcribe.feeder import Feeder, Try, Window
from transcribe.reading import Aligned, Reading, choose_language
from transcribe.second_tries import advance
from transcribe.voice_detection import FRAME, FRAME_S, WINDOW, Speech, windows


def test_windows_are_full_cut_at_pauses_and_leave_out_only_silence():
    sentence = speak("The river was very high this morning.", pause_s=0)
    pauses = np.random.default_rng(1).uniform(0.3, 3, 40)
    samples = np.concatenate([part for pause_s in pauses for part in (sentence, silence(pause_s))])
    found = [window for window in windows(np.array_split(samples, 37), threads=3) if window]
    places = np.concatenate([window.places for window in found])
    loud = np.flatnonzero(np.abs(samples) > 0.02) // FRAME
    assert np.all(np.diff(places) > 0)
    assert np.isin(loud, places).all()
    assert len(found) <= 40 * (len(sentence) / RATE + 0.8) / 25
    for window in found:
        assert WINDOW // 4 < len(window) <= WINDOW
        assert not np.isin(window.places[[0, -1]], loud).any() or window.places[0] == 0


def test_second_tries_share_a_batch_with_other_recordings():
    speech = Speech(np.zeros((9, FRAME)), np.arange(9), np.ones(9))
    feeder, job = Feeder(None, None, lanes=1, batch=4), Job(silence(0))
    tries = [Try(Window(number, job, speech, None, break_loops=number == 1)) for number in range(4)]
    feeder.again(tries)
    batches = feeder.batches()
    assert (next(batches), next(batches)) == ([tries[0], *tries[2:]], [tries[1]])


class Scripted:
    """A Whisper that gives these replies in turn, each as (text, probability, first second, last second)."""

    def __init__(self, *replies, ran_out=False):
        self.replies, self.ran_out = list(replies), ran_out

    def read(self, window):
        words = []
        for text, probability, start_s, end_s in self.replies.pop(0) if self.replies else []:
            places = np.linspace(start_s, end_s, len(text.split()) + 1) / FRAME_S
            edges = np.searchsorted(window.speech.places, places).tolist()
            for word, start, end in zip(text.split(), edges, edges[1:], strict=False):
                words.append(Aligned(f" {word}", start, max(end, start + 1), probability))
        return Reading(window.speech, "en", {"en": 1.0}, words, self.ran_out and not window.break_loops)


def hear(whisper, speech):
    step = Try(Window(0, Job(silence(0)), speech, None))
    while isinstance(step, Try):
        step = advance(step, whisper.read(step.window), lambda _: None)
    return step


def listen(whisper, *passages):
    """Passages are (first second, last second, how clear the voice is). Returns kept text, doubtful text, warnings."""
    voice = np.zeros(round((passages[-1][1] + 0.3) / FRAME_S), np.float32)
    for start_s, end_s, clarity in passages:
        voice[round(start_s / FRAME_S) : round(end_s / FRAME_S)] = clarity
    speech = Speech(np.zeros((len(voice), FRAME), np.float32), np.arange(len(voice)), voice)
    heard = hear(whisper, speech)
    texts = ["".join(word.text for word in heard.words if word.doubtful == mark).strip() for mark in (False, True)]
    return *texts, heard.warnings


@pytest.mark.parametrize(
    ("text", "probability", "seconds", "clarity"),
    [
        ("Thank you.", 0.9, 0.6, 0.9),
        ("Thanks for watching the kids.", 0.6, 1.6, 0.8),
        ("No, no, no, no, no, no.", 0.9, 2, 0.9),
        ("Far away but quite certain.", 0.8, 2, 0.55),
        ("A strong accent, half understood.", 0.3, 2.5, 0.9),
    ],
)
def test_real_speech_is_never_doubtful(text, probability, seconds, clarity):
    assert listen(Scripted([(text, probability, 0, seconds)]), (0, seconds, clarity))[:2] == (text, "")


@pytest.mark.parametrize(
    ("text", "probability", "seconds", "clarity"),
    [
        ("Thanks for watching!", 0.9, 1, 0.6),
        ("Thank you so much for watching.", 0.9, 0.2, 0.95),
        ("Subtitles by the Amara.org community", 0.5, 2, 0.9),
        ("Thank you.", 0.8, 0.5, 0.45),
        ("Thank you.", 0.2, 0.7, 0.9),
        ("I'm going to go to the other side.", 0.3, 2, 0.65),
        ("Aaaaaaaaaaaaaaaaaaaaaaaa", 0.9, 1, 0.9),
    ],
)
def test_invented_text_is_marked_and_the_rest_is_not(text, probability, seconds, clarity):
    whisper = Scripted([("That was a good walk.", 0.9, 0, 2), (text, probability, 3.2, 3.2 + seconds)])
    kept, marked, warnings = listen(whisper, (0, 2, 0.9), (3.2, 3.2 + seconds, clarity))
    assert (kept, marked) == ("That was a good walk.", text)
    assert [warning[:15] for warning in warnings] == ["Text from 0:03 "]


def test_a_loop_that_stays_is_kept_once():
    whisper = Scripted([("Buy milk.", 0.9, 0, 1), ("Buy milk. " * 40, 0.99, 1, 3)], ran_out=True)
    kept, marked, _ = listen(whisper, (0, 3, 0.9))
    assert (kept, marked.count("milk")) == ("Buy milk.", 40)


def test_a_loop_is_replaced_by_a_second_try():
    whisper = Scripted([("Buy milk. " * 40, 0.99, 0, 3)], [("Buy milk and some bread.", 0.8, 0, 3)], ran_out=True)
    assert listen(whisper, (0, 3, 0.9)) == ("Buy milk and some bread.", "", ())


FIRST, SKIPPED = ("That was a really very good walk.", 0.9, 0, 2), ("The heron was there again today.", 0.9, 3, 6)


@pytest.mark.parametrize(
    "passages", [[(0, 2, 0.9), (3, 6, 0.9)], [(0, 6, 0.9)]], ids=["after a pause", "in one breath"]
)
def test_skipped_speech_is_decoded_again(passages):
    assert listen(Scripted([FIRST], [SKIPPED], [FIRST]), *passages) == (f"{FIRST[0]} {SKIPPED[0]}", "", ())


def test_speech_that_stays_unheard_is_named():
    kept, _, warnings = listen(Scripted([FIRST]), (0, 2, 0.9), (3.1, 6.1, 0.9))
    assert (kept, warnings) == (
        FIRST[0],
        ("Speech from 0:03 to 0:07 was hard to make out; words may be missing or wrong.",),
    )


def test_a_second_try_does_not_talk_noise_into_words():
    whisper = Scripted([("I'm going to do it.", 0.3, 0, 2)], [("That is a nice place.", 0.4, 0, 2)])
    assert listen(whisper, (0, 2, 0.65))[:2] == ("", "I'm going to do it.")


class Erratic:
    def __init__(self, draw):
        self.draw = draw

    def read(self, window):
        edges = sorted(self.draw(st.lists(st.integers(0, len(window.speech) - 1), max_size=20)))
        texts = st.sampled_from([" so", " Thank", " you.", ".", " 12", "語"])
        words = [Aligned(self.draw(texts), a, max(b, a + 1), self.draw(st.floats(0, 1))) for a, b in pairwise(edges)]
        return Reading(window.speech, "en", {"en": 0.5, "de": 0.5}, words, self.draw(st.booleans()))


@given(st.data(), st.lists(st.tuples(st.integers(1, 120), st.floats(0, 1)), min_size=1, max_size=7))
def test_whatever_whisper_says_the_words_lie_inside_their_window(data, runs):
    voice = np.concatenate([np.full(frames, clarity) for frames, clarity in runs])
    speech = Speech(np.zeros((len(voice), 1)), np.arange(len(voice)), voice)
    heard = hear(Erratic(data.draw), speech)
    assert all(0 <= word.start_s < word.end_s <= heard.span[1] for word in heard.words)


@pytest.mark.parametrize(
    ("odds", "usual", "chosen"),
    [
        ({"zh": 0.72, "en": 0.08}, None, "en"),
        ({"de": 0.99, "en": 0.003}, "en", "de"),
        ({"nl": 0.6, "de": 0.2, "en": 0.1}, "de", "de"),
        ({"en": 0.97, "de": 0.001}, "de", "en"),
    ],
)
def test_the_usual_language_is_left_only_on_strong_evidence(odds, usual, chosen):
    assert choose_language(odds, usual) == chosen


def test_a_run_of_one_digit_is_no_loop_and_is_not_heard_in_parts_but_is_named():
    number = [("The number is", 0.9, 0, 1), ("4 0", 0.1, 1, 2), ("0 0 0", 1, 2, 3), ("0 0 7", 1, 5, 6)]
    whisper = Scripted(number, [("0 0 0 0 0", 1, 3.5, 4.5)], [("The number is 400-07", 1, 0, 6)])
    kept, marked, warnings = listen(whisper, (0, 3, 0.9), (3.5, 4.5, 0.9), (5, 6, 0.9))
    assert (kept, marked) == ("The number is 4 0 0 0 0 0 0 7", "")
    assert [warning[:21] for warning in warnings] == ["A number from 0:01 to"]
    assert listen(Scripted([("It cost 1,000,000 pounds.", 0.9, 0, 2)]), (0, 2, 0.9))[2] == ()
