"""Real Whisper on the ways that speech gets lost or invented."""

import re

import numpy as np
import pytest

from models import ModelError, Policy, Scheduler
from scripts.voice import RATE, silence, speak, write_audio
from transcribe import Job, Transcriber, Unreadable, Vocabulary
from transcribe.audio import clip

WALK = "The river was very high this morning."
ERRAND = "Remember to call the dentist tomorrow."
IDEA = "I only have good ideas when I am walking."


def transcriber():
    return Transcriber(Scheduler(Policy(device="cpu", uses_llm=False), pytest.fail), "base", pytest.fail)


def result(queue, job):
    queue.submit(job)
    ((returned, transcript),) = queue.poll(600)
    assert returned is job
    return transcript


@pytest.fixture(scope="module")
def hear():
    with transcriber() as queue:
        yield lambda audio, **options: result(queue, Job(audio, **options))


def plain(text):
    return " ".join(re.findall(r"\w+", text.casefold()))


def said(transcript):
    return plain(" ".join(utterance.text for utterance in transcript.utterances if not utterance.doubtful))


def noise(kind, seconds):
    rng = np.random.default_rng(1)
    hiss = rng.normal(size=seconds * RATE)
    swell = np.abs(
        np.interp(np.arange(len(hiss)), np.linspace(0, len(hiss), 4 * seconds), rng.normal(size=4 * seconds))
    )
    drops = np.convolve(hiss * (rng.random(len(hiss)) < 0.002), np.sin(np.arange(80)) / np.arange(1, 81), "same")
    sound = {
        "wind": np.convolve(hiss, np.hanning(120), "same") * (1 + swell),
        "rain": hiss + 30 * drops,
        "pocket": np.convolve(hiss, np.ones(12), "same") * swell**2,
    }[kind]
    return (0.05 * sound / sound.std()).astype(np.float32)


def test_each_sentence_spans_its_own_sound_however_short(hear):
    texts = [ERRAND, "Scratch that.", "Yes.", "Thank you.", IDEA]
    parts = [speak(text, pause_s=0) for text in texts]
    pauses = [silence(seconds) for seconds in (3, 0.4, 2, 5, 0.5)]
    transcript = hear(np.concatenate([each for pair in zip(pauses, parts, strict=True) for each in pair]))
    assert [plain(utterance.text) for utterance in transcript.utterances] == list(map(plain, texts))
    assert (said(transcript), transcript.warnings) == (plain(" ".join(texts)), ())
    assert (transcript.language, transcript.model, transcript.device) == ("en", "openai/whisper-base", "cpu int8")
    position = 0
    for pause, part, utterance in zip(pauses, parts, transcript.utterances, strict=True):
        start_s, end_s = (position + len(pause) + np.flatnonzero(np.abs(part) > 0.02)[[0, -1]]) / RATE
        assert start_s - 0.3 < utterance.start_s < start_s + 0.05
        assert end_s - 0.05 < utterance.end_s < end_s + 0.3
        position += len(pause) + len(part)


def test_a_sentence_across_two_windows_stays_whole(hear):
    places = re.findall(r"\w+", "river bridge school market station farm church garden library mill museum castle")
    long = f"We walked {', and then we slowly walked on '.join(f'past the old {place}' for place in places)}."
    samples = speak(long)
    transcript = hear(samples, languages=("en",))
    assert len(samples) > 32 * RATE
    assert said(transcript).count("past the old") == len(places)
    assert all(re.search(r"past the old \w+\W*$", utterance.text) for utterance in transcript.utterances)


def test_a_murmur_after_a_loud_sentence(hear):
    samples = np.concatenate([speak(WALK, pause_s=3), speak(ERRAND) * 10 ** (-60 / 20)])
    assert said(hear(samples)) == plain(f"{WALK} {ERRAND}")


def test_quiet_stereo_in_opposite_phase(hear, tmp_path):
    quiet = speak(WALK) * 10 ** (-60 / 20)
    assert said(hear(write_audio(tmp_path / "memo.flac", np.stack([quiet, -quiet]), "flac"))) == plain(WALK)


def test_speech_after_minutes_of_wind(hear):
    samples, words = noise("wind", 130), speak(WALK)
    samples[125 * RATE :][: len(words)] += words
    transcript = hear(samples)
    assert said(transcript) == plain(WALK)
    assert transcript.utterances[0].start_s == pytest.approx(125, abs=0.4)


@pytest.mark.parametrize("kind", ["wind", "rain", "pocket"])
def test_noise_alone_has_no_words(hear, kind):
    transcript = hear(noise(kind, 30), vocabulary=Vocabulary(("Anneke", "Ollama")))
    assert (transcript.utterances, transcript.language, transcript.duration_s) == ((), None, 30)


def test_nothing_recorded(hear):
    assert hear(silence(0)).utterances == ()


def test_words_after_damage_are_heard(hear, tmp_path):
    path = write_audio(tmp_path / "memo.m4a", speak(WALK, IDEA, ERRAND))
    data = bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 2048] = bytes(2048)
    path.write_bytes(data)
    transcript = hear(path)
    assert said(transcript).startswith(plain(WALK))
    assert said(transcript).endswith(plain(ERRAND))
    assert not transcript.whole
    assert re.match(r"The audio is damaged from 0:0[345] to 0:0[456]", transcript.warnings[0])


def test_a_missing_file_is_unreadable(hear, tmp_path):
    assert hear(tmp_path / "gone.m4a") == Unreadable("it cannot be read (No such file or directory)")


def test_a_continued_recording_starts_where_the_shorter_ended(hear):
    first = hear(speak(WALK)).utterances[0]
    rest = hear(speak(WALK, ERRAND), start_s=first.end_s)
    assert said(rest) == plain(ERRAND)
    assert rest.utterances[0].start_s == pytest.approx(len(speak(WALK)) / RATE, abs=0.2)


def test_a_vocabulary_spells_names_and_replaces_words(hear):
    samples = speak("We had lunch with Anneke near the station.")
    assert "anneke" not in said(hear(samples))
    (utterance,) = hear(samples, vocabulary=Vocabulary(("Anneke", "Ollama"), (("lunch", "brunch"),))).utterances
    assert plain(utterance.text) == "we had brunch with anneke near the station"
    assert plain(utterance.heard) == "we had lunch with anneke near the station"


def test_a_language_list_restricts_detection(hear):
    assert hear(speak(WALK), languages=("de", "fr")).language in ("de", "fr")
    assert hear(speak(WALK), languages=("de", "en"), usual_language="de").language == "en"


def test_an_unknown_language_is_named():
    with transcriber() as queue, pytest.raises(ModelError, match="no language 'english'"):
        result(queue, Job(silence(1), languages=("english",)))


@pytest.fixture
def real(shared):
    """Real clips, with a pause after each."""
    return lambda *names: np.concatenate(
        [part for name in names for part in (clip(shared / f"speech/{name}.flac", 0, 60), silence(1.5))]
    )


@pytest.mark.parametrize("names", [("coffee-shop",), ("wind", "city", "birds")])
def test_real_noise_never_counts_as_speech_even_with_names(hear, real, names):
    samples = real(*(f"noise/{name}" for name in names))
    transcript = hear(samples, vocabulary=Vocabulary(("Anneke", "Ollama")))
    assert said(transcript) == ""
    assert bool(transcript.utterances) == bool(transcript.warnings)


@pytest.mark.parametrize("name", ["022520159", "096170004"])
def test_an_accent_is_not_another_language(hear, real, name):
    assert hear(real(f"speechocean/{name}")).language == "en"


def test_a_clip_that_makes_whisper_loop(hear, real):
    assert 3 < len(said(hear(real("speechocean/096100005"), languages=("en",))).split()) < 16


@pytest.mark.parametrize(("other", "words"), [("de", "hinter diesem"), ("fr", "devient conservateur")])
@pytest.mark.parametrize("order", [1, -1])
def test_a_change_of_language_loses_neither_part(hear, real, other, words, order):
    text = said(hear(real(*[f"other-languages/{other}", "jfk"][::order])))
    assert words in text
    assert "my fellow americans ask not what your country can do for you" in text


def test_two_voices_taking_turns(hear, real):
    names = ["1688-142285-0003", "1998-15444-0003", "2414-128291-0004", "1688-142285-0004"]
    text = said(hear(real(*(f"librispeech/{name}" for name in names)), languages=("en",)))
    for words in (
        "account of himself",
        "further investigation",
        "happiness upon earth",
        "his statement of having been",
    ):
        assert text.count(words) == 1
