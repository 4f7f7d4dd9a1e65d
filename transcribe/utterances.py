"""Timed words become utterances: sentences, whatever windows they were heard in."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from transcribe.messages import Heard, Word
from transcribe.punctuation import ends_sentence
from transcribe.transcript import Utterance
from transcribe.vocabulary import Vocabulary

_BREATH_S = 0.3  # Sentences are seldom closer than this.
_STOP_S = 0.5
_OPENER_WORDS = 8
_LONG_PAUSE_S = 1.5
_THINKING_S = 2.5
_ABANDONED_S = 6.0  # After this long, even a sentence that stopped at "the" is over.
_RUN_ONS = ((25, 1.0), (45, _BREATH_S))  # More words than this, and a pause that long.
_PREPOSITIONS = frozenset(("about", "at", "for", "from", "in", "on", "to", "with"))
_DANGLING = frozenset(("a", "an", "and", "because", "but", "if", "my", "of", "or", "our", "than", "the", "your"))


def utterances(windows: Sequence[Heard], vocabulary: Vocabulary, openers: Sequence[str] = ()) -> tuple[Utterance, ...]:
    found = []
    for sentence in _sentences(_joined(windows), [_plain(phrase) for phrase in openers]):
        for words in _cut_run_on(sentence):
            heard = " ".join("".join(word.text for word in words).split())
            text = vocabulary.replace(heard)
            start_s, end_s = round(words[0].start_s, 2), round(max(word.end_s for word in words), 2)
            found.append(Utterance(start_s, end_s, text, heard if heard != text else None, words[0].doubtful))
    return tuple(found)


def _joined(windows: Sequence[Heard]) -> list[Word]:
    """Whisper ends a window with a full stop even in mid-sentence. That one is taken out."""
    words: list[Word] = []
    for window in sorted(windows, key=lambda window: window.span):
        if words and window.words and _goes_on(words[-1], window.words[0]):
            words[-1] = replace(words[-1], text=words[-1].text.rstrip(".…"))
        words += window.words
    return sorted(words, key=lambda word: word.start_s)


def _goes_on(last: Word, first: Word) -> bool:
    pause_s = first.start_s - last.end_s
    if pause_s >= _LONG_PAUSE_S or not ends_sentence(last.text, first.text):
        return False
    return pause_s < _BREATH_S or first.text.strip()[:1].islower() or _dangles(last)


def _dangles(word: Word) -> bool:
    return word.text.strip(" .,…") in _DANGLING


def _sentences(words: list[Word], openers: list[list[str]]) -> Iterator[list[Word]]:
    start = 0
    for end, (word, following) in enumerate(pairwise(words), 1):
        long_pause = following.start_s - word.end_s >= _longest_pause_s(word, following)
        opens = _stops(word, following) and _opens(words[end : end + _OPENER_WORDS], openers)
        if long_pause or opens or word.doubtful != following.doubtful or ends_sentence(word.text, following.text):
            yield words[start:end]
            start = end
    if words:
        yield words[start:]


def _stops(word: Word, following: Word) -> bool:
    """Whisper often writes a comma where the speaker came to a stop."""
    return not word.text[-1:].isalnum() and following.start_s - word.end_s >= _STOP_S


def _opens(words: list[Word], openers: list[list[str]]) -> bool:
    said = _plain("".join(word.text for word in words))
    return any(opener and said[: len(opener)] == opener for opener in openers)


def _plain(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _longest_pause_s(word: Word, following: Word) -> float:
    """Whisper hears long pauses shortened, and so runs sentences together. But people also stop to think."""
    runs_on = word.text[-1:].isalnum() and following.text.islower()
    if _dangles(word) or (runs_on and word.text.strip() in _PREPOSITIONS):
        return _ABANDONED_S
    return _THINKING_S if runs_on else _LONG_PAUSE_S


def _cut_run_on(words: list[Word]) -> Iterator[list[Word]]:
    """Text without full stops is cut at its longest pauses: the longer it is, the shorter a pause will do."""
    pending = [words]
    while pending:
        words = pending.pop()
        pauses = [
            (after.start_s - word.end_s, end)
            for end, (word, after) in enumerate(pairwise(words), 1)
            if 2 < end < len(words) - 2 and not _dangles(word)
        ]
        pause_s, cut = max(pauses, default=(0.0, 0))
        if any(len(words) > most and pause_s >= least_s for most, least_s in _RUN_ONS):
            pending += [words[cut:], words[:cut]]
        else:
            yield words
