"""Judges a reading: which words were probably never said, and which speech got no words."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from statistics import fmean, geometric_mean

import numpy as np

from transcribe.punctuation import full_stops
from transcribe.reading import Aligned, Passage, Reading
from transcribe.voice_detection import FRAME_S

# The detector averages 0.8 or more on a voice, and under 0.75 on cafe babble, where `support` stays under 0.32.
# Each measure alone also condemns real speech (a distant voice, a strong accent), so doubt takes two.
_CLEAR_VOICE = 0.75
GUESSING = 0.45
_UNSUPPORTED, _BABBLE = 0.33, 0.2
_FASTEST, _SLOWEST = 35, 4  # Bytes of text in a second of voice; 15 is usual.
_LONG_GAP_S = 1.5
_SHORT_WORD_S = 0.3
_LONGEST_LOOP = 30  # Words.
_STUTTER = re.compile(r"(\D{1,4}?)\1{9}")
_FIGURES = re.compile(r"[\d\W]*\d[\d\W]*")
_RUN_OF_A_DIGIT = re.compile(r"([1-9])\1{3}|0{4}[1-9]")  # A round number is said as "a million", not counted out.

# What Whisper learnt to write under the silent ends of videos.
_OUTRO = re.compile(
    r"(and )?(thanks?( you)?( all| guys| so much| very much)* for (watching|listening)( this video| and .*)?"
    r"|(please |don t forget to )?(like( and)? |share )*subscribe( to (my|the|our) channel.*)?"
    r"|(i ll |we ll )?see you (guys )?(in the next (video|one|episode)|next time)"
    r"|(subtitles|captions|captioning|transcribed|transcription|translated) by .*|.*amara org.*"
    r"|untertitel\w* (der|des|im auftrag|von) .*|(vielen )?dank\w* fürs zuschauen|sous titr\w+ .*"
    r"|merci d avoir regardé.*|subtítulos .*|gracias por ver.*|продолжение следует|субтитры .*"
    r"|ご視聴ありがとうございました|(谢谢|謝謝)(观看|觀看)|시청해 ?주셔서 감사합니다)"
)
_COURTESY = re.compile(r"thanks?( you)?( very much| so much)?|you|bye( bye)?|the end|so|oh|okay|vielen dank|gracias")


def plain(words: Sequence[Aligned]) -> str:
    return " ".join(re.findall(r"\w+", "".join(word.text for word in words).casefold()))


def confidence(words: Sequence[Aligned]) -> float:
    return fmean(word.probability for word in words) if words else 0.0


def support(words: Sequence[Aligned]) -> float:
    """How far the sound bears the words out.

    Invented text is fluent, and shows only in the few words that could not be predicted from those before. So this is
    a geometric mean, and repeats are left out of it.
    """
    firsts = {word.text.strip(" .,!?").casefold(): word.probability for word in reversed(words)}
    return geometric_mean(max(probability, 0.005) for probability in firsts.values()) if words else 0.0


def doubtful(reading: Reading) -> list[bool]:
    """For each of the reading's words, whether it was probably never said."""
    marks, invented = looped(reading), ""
    for start, end in _sentences(reading.words):
        sentence = reading.words[start:end]
        _, voice = reading.voice(sentence[0].start, sentence[-1].end)
        echo = f" {plain(sentence)} " in invented and voice < _CLEAR_VOICE
        if echo or _invented(reading, sentence, any(marks[start:end])):
            marks[start:end] = [True] * (end - start)
            invented += f" {plain(sentence)} "
    return marks


def looped(reading: Reading) -> list[bool]:
    """Repeats that nobody said. People repeat themselves too, but in a clear voice, at a human pace, and they stop."""
    words = reading.words
    marks = [bool(_STUTTER.search(word.text)) for word in words]
    for first, start, end in _repeats([word.text.strip(" .,!?").casefold() for word in words]):
        seconds, voice = reading.voice(words[start].start, words[end - 1].end)
        endless = reading.ran_out and end >= len(words) - 1
        guessed = min(support(words[first:start]), support(words[:start])) < _UNSUPPORTED
        guessed &= not _FIGURES.fullmatch(words[first].text)  # That doubt is only whether to write 0, zero or oh.
        if endless or guessed or voice < _CLEAR_VOICE or _length(words[start:end]) > _FASTEST * seconds:
            marks[start:end] = [True] * (end - start)
    return marks


def long_numbers(reading: Reading) -> Iterator[tuple[int, int]]:
    """Frames of the numbers that have a run of one digit, which Whisper often counts wrongly."""
    marked = zip(reading.words, looped(reading), strict=True)
    for in_figures, group in groupby(marked, lambda one: not one[1] and bool(_FIGURES.fullmatch(one[0].text))):
        words = [word for word, _ in group]
        digits = re.sub(r"\D", "", "".join(word.text for word in words))
        if in_figures and _RUN_OF_A_DIGIT.search(digits):
            yield words[0].start, words[-1].end


def wordless(reading: Reading) -> list[Passage]:
    """Passages that are long enough for a word, and have none."""
    empty = (passage for passage in reading.passages if not passage.words)
    return [passage for passage in empty if reading.voice(passage.start, passage.end)[0] >= _SHORT_WORD_S]


def gaps(reading: Reading) -> Iterator[tuple[int, int]]:
    """Frames where a clear voice has no words, or far too few."""
    for passage in wordless(reading):
        seconds, voice = reading.voice(passage.start, passage.end)
        if voice >= _CLEAR_VOICE or seconds * voice >= _LONG_GAP_S * _CLEAR_VOICE:
            yield passage.start, passage.end
    for passage in (passage for passage in reading.passages if passage.words):
        seconds, _ = reading.voice(passage.start, passage.end)
        if seconds >= _LONG_GAP_S and _length(passage.words) < _SLOWEST * seconds:
            yield passage.start, passage.end
        else:
            edges = [passage.start, *(max(passage.start, word.start) for word in passage.words[1:]), passage.end]
            for word, (start, end) in zip(passage.words, pairwise(edges), strict=True):
                if (end - start) * FRAME_S > _LONG_GAP_S + _length([word]) / 10:
                    yield start, end


def guesses(reading: Reading) -> Iterator[tuple[int, int]]:
    """Frames whose words Whisper is unsure of, or looped on."""
    for passage in reading.passages:
        if len(passage.words) > 2 and confidence(passage.words) < GUESSING:
            yield passage.start, passage.end
    for word, mark in zip(reading.words, looped(reading), strict=True):
        if mark:
            yield word.start, len(reading.speech)  # What came after a loop began was not heard.
            return


def seems_noise(reading: Reading, mask: np.ndarray) -> bool:
    """Whether these frames have no clear voice, or a crowd's, of which Whisper made next to nothing."""
    speech = reading.speech
    voice = speech.voice[mask & speech.voiced]
    return not len(voice) or voice.mean() < _CLEAR_VOICE or 0 < support(reading.words) < _BABBLE


def unheard(reading: Reading) -> list[tuple[int, int]]:
    """The gaps that are too long to be an "um" or a cough."""
    return [gap for gap in gaps(reading) if reading.voice(*gap)[0] >= _LONG_GAP_S]


def unclear(reading: Reading) -> list[tuple[int, int]]:
    """The guesses that are long, and at a clear voice."""
    voices = {span: reading.voice(*span) for span in guesses(reading)}
    return [span for span, (seconds, voice) in voices.items() if seconds >= _LONG_GAP_S and voice >= _CLEAR_VOICE]


def _invented(reading: Reading, sentence: Sequence[Aligned], loops: bool) -> bool:
    seconds, voice = reading.voice(sentence[0].start, sentence[-1].end)
    sure, text = support(sentence), plain(sentence)
    hurried = _length(sentence) > _FASTEST * seconds
    if not text:
        return True
    if _OUTRO.fullmatch(text):
        return hurried or voice < 0.85 or sure < 0.6
    if _COURTESY.fullmatch(text) and (voice < 0.5 or sure < _UNSUPPORTED):
        return True
    if voice < _CLEAR_VOICE:
        return loops or sure < _UNSUPPORTED
    in_gap = sure < _BABBLE and any(
        start < sentence[-1].end and sentence[0].start < end for start, end in unheard(reading)
    )
    return in_gap or (hurried and sure < _UNSUPPORTED)


def _length(words: Sequence[Aligned]) -> int:
    """Roughly how much there is to say: UTF-8 gives a syllable of Chinese three bytes, and a digit is a word."""
    text = "".join(word.text for word in words)
    return len(text.encode()) + 3 * sum(map(str.isdigit, text))


def _sentences(words: Sequence[Aligned]) -> Iterator[tuple[int, int]]:
    ends = [end for end, stop in enumerate(full_stops([word.text for word in words]), 1) if stop]
    return pairwise([0, *ends, len(words)] if words else [])


def _repeats(words: list[str]) -> Iterator[tuple[int, int, int]]:
    """Where a phrase starts, where its repeats start, and where they end, if it is repeated twice or more."""
    if len(words) - len(set(pairwise(words))) < 4:
        return
    for period in range(1, min(_LONGEST_LOOP, len(words) // 3) + 1):
        start = period
        for end in range(period, len(words) + 1):
            if end == len(words) or words[end] != words[end - period]:
                if end - start >= max(4, 2 * period):
                    yield start - period, start, end
                start = end + 1
