"""From a window's reading to its words, with second tries at the parts where it falls short."""

from collections import Counter
from collections.abc import Generator
from dataclasses import replace
from itertools import pairwise
from typing import cast

import numpy as np

from transcribe import doubt
from transcribe.features import Features
from transcribe.feeder import Try, Window
from transcribe.protocol import Heard, Span, between
from transcribe.reading import Aligned, Reading
from transcribe.transcript import Word
from transcribe.voice_detection import FRAME_S, Speech

_ROUNDS = 2  # Enough to take three languages or voices apart.
_FILLERS = {"ah", "eh", "er", "ha", "hm", "hmm", "huh", "mm", "oh", "uh", "um"}
_LANGUAGE_PAUSE_S = 0.7
_SNAP = round(1.5 / FRAME_S)
_CONVINCING = 0.45
_SURE_LANGUAGE = 0.9
_FEWEST_WORDS = 0.6  # Leaving out what is hard to hear is no improvement.
_WORTH_CHANGING = 0.3  # In `_merit`, about one fairly sure word.

_Tries = Generator[Window, Reading, list[Reading]]


def advance(done: Try, reading: Reading, features: Features) -> Heard | Try:
    """The window's words, or the next try at them, which goes back into the queue."""
    listening = done.listening or _listen(done.window, reading, features)
    try:
        return Try(listening.send(reading) if done.listening else next(listening), listening)
    except StopIteration as end:
        return cast(Heard, end.value)


def _listen(window: Window, reading: Reading, features: Features) -> Generator[Window, Reading, Heard]:
    """Yields each part that it wants read again, and is sent the reading."""
    return _heard(window, reading, (yield from _improve(window, reading, features, _ROUNDS)))


def _improve(window: Window, first: Reading, features: Features, rounds: int) -> _Tries:
    """The first reading, or better ones of its parts.

    What is suspect is heard alone, where another voice or language cannot drown it. If that helps, the rest is
    heard again too, since the first reading's words cannot be divided between the two with certainty.
    """
    if not rounds or not (mask := _suspect(first)).any():
        return [first]
    parts = yield from _reread(window, first, mask, features, rounds)
    if not _is_better(parts, first, mask):
        return [first]
    if first.speech.voiced[~mask].any():
        parts += yield from _reread(window, first, ~mask, features, rounds)
    return parts if _is_better(parts, first, np.ones_like(mask)) else [first]


def _reread(window: Window, first: Reading, mask: np.ndarray, features: Features, rounds: int) -> _Tries:
    speech, whole = first.speech[mask], bool(mask.all())
    job = replace(window.job, usual_language=window.job.usual_language or first.language)
    # The same audio needs another search to give other words.
    part = Window(window.number, job, speech, features(speech), break_loops=whole)
    reading = yield part
    if whole or not doubt.unheard(reading):  # Only a part that still lacks words is worth another round.
        return [reading]
    return (yield from _improve(part, reading, features, rounds - 1))


def _suspect(reading: Reading) -> np.ndarray:
    """The frames to hear again, from the middle of one pause to the middle of another."""
    speech = reading.speech
    spans = [*doubt.gaps(reading), *doubt.guesses(reading)]
    if reading.has_rival and not spans:
        spans = _least_sure(reading)
    if spans:
        spans += [(passage.start, passage.end) for passage in doubt.wordless(reading)]
    mask = np.zeros(len(speech), bool)
    if speech.voiced.any():
        for start, end in spans:
            mask[_pause_near(speech, start) : _pause_near(speech, end)] = True
    if mask.all() and len(speech) > 10 / FRAME_S:  # Halves are easier than the whole.
        mask[: _pause_near(speech, len(speech) // 2)] = False
    for start, end in doubt.long_numbers(reading) if mask.any() else ():  # Heard in parts, one loses digits.
        mask[_pause_near(speech, start) : _pause_near(speech, end)] = False
    return mask


def _least_sure(reading: Reading) -> list[tuple[int, int]]:
    """Whisper translates what is not in the language it was told, with less confidence than it transcribes."""
    turns = [turn for turn in reading.speech.passages(_LANGUAGE_PAUSE_S) if reading.voice(*turn)[0] >= 1]
    sure = [doubt.confidence([word for word in reading.words if start < word.end <= end]) for start, end in turns]
    return [turns[sure.index(min(sure))]] if len(turns) > 1 else []


def _pause_near(speech: Speech, frame: int) -> int:
    passages = speech.passages(0)
    pauses = [(0, passages[0][0], 0), (passages[-1][1], len(speech), len(speech))]
    pauses += [(end, start, (end + start) // 2) for (_, end), (start, _) in pairwise(passages)]
    distance, cut = min((max(start - frame, frame - end), cut) for start, end, cut in pauses)
    return cut if distance <= _SNAP else frame


def _is_better(parts: list[Reading], first: Reading, mask: np.ndarray) -> bool:
    """Whether the parts should replace what the first reading has in these frames."""
    new, new_merit = _merit([each for part in parts for each in _marked(part)])
    old, old_merit = _merit([(word, mark) for word, mark in _marked(first) if mask[word.end - 1]])
    # Asked twice, Whisper finds something to say about any noise, so words in place of noise have to be convincing.
    if doubt.seems_noise(first, mask) and doubt.support(new) < _CONVINCING:
        return False
    # A fluent translation can score as well as the words that were said.
    if any(part.language != first.language and part.odds[part.language] > _SURE_LANGUAGE for part in parts):
        return new_merit > 0
    return new_merit > old_merit + _WORTH_CHANGING and len(new) >= _FEWEST_WORDS * len(old)


def _marked(reading: Reading) -> list[tuple[Aligned, bool]]:
    return list(zip(reading.words, doubt.doubtful(reading), strict=True))


def _merit(marked: list[tuple[Aligned, bool]]) -> tuple[list[Aligned], float]:
    """The words that count, and their score: sure ones add, guessed ones subtract, and any doubtful text costs one."""
    said = [word for word, mark in marked if not mark and doubt.plain([word]) not in _FILLERS]
    return said, sum(word.probability - doubt.GUESSING for word in said) - any(mark for _, mark in marked)


def _heard(window: Window, first: Reading, readings: list[Reading]) -> Heard:
    words: list[Word] = []
    unclear: list[Span] = []
    frames: Counter[str] = Counter()
    for reading in readings:
        speech, marks = reading.speech, doubt.doubtful(reading)
        for place, (word, mark) in enumerate(zip(reading.words, marks, strict=True)):
            words.append(Word(*speech.seconds(word.start, word.end), word.text, mark, reading.language, place == 0))
            if not mark:
                frames[reading.language] += word.end - word.start
        if not marks or not all(marks):
            unclear += [speech.seconds(*span) for span in doubt.unheard(reading) + doubt.unclear(reading)]
    words.sort(key=lambda word: word.start_s)
    warnings = []
    if unclear:
        span = between(min(unclear)[0], max(end_s for _, end_s in unclear))
        warnings.append(f"Speech from {span} was hard to make out; words may be missing or wrong.")
    if numbers := [one.speech.seconds(*span) for one in (first, *readings) for span in doubt.long_numbers(one)]:
        span = between(min(numbers)[0], max(end_s for _, end_s in numbers))
        warnings.append(f"A number from {span} has a run of one digit, which may be miscounted; check it by ear.")
    if marked := [word for word in words if word.doubtful]:
        span = between(marked[0].start_s, marked[-1].end_s)
        warnings.append(f"Text from {span} is probably not speech; it stays in the transcript, marked as doubtful.")
    return Heard(window.number, window.speech.span, tuple(words), dict(frames), tuple(warnings))
