"""What one pass of Whisper made of some speech, and where in that speech each word lies."""

from dataclasses import dataclass, replace
from functools import cached_property

from transcribe.voice_detection import FRAME_S, Speech

_PAUSE_S = 0.25
_REACH = round(1.0 / FRAME_S)
_ONSET = 2  # Frames by which the detector is late for a soft first consonant.
# Detection takes an accent for a language, but half-heartedly: with base, accented English put another language at
# most 9 times ahead, and sentences really in another language put it over 300 times ahead.
_USUAL_WEIGHT = 30
_ENGLISH_WEIGHT = 10
_RIVAL = 0.02


def choose_language(odds: dict[str, float], usual: str | None) -> str:
    """The likeliest, once the owner's usual language is given the benefit of the doubt."""
    weights = {"en": _ENGLISH_WEIGHT, usual or "en": _USUAL_WEIGHT}
    return max(odds, key=lambda language: odds[language] * weights.get(language, 1))


@dataclass(frozen=True, slots=True)
class Aligned:
    """A word, in frames of its window."""

    text: str
    start: int
    end: int
    probability: float  # Without the vocabulary's names, which make noise look like speech.


@dataclass(frozen=True)
class Passage:
    """Voice between two pauses."""

    start: int
    end: int
    words: list[Aligned]


@dataclass(frozen=True)
class Reading:
    speech: Speech
    language: str
    odds: dict[str, float]  # Of each language that was allowed.
    aligned: list[Aligned]
    ran_out: bool  # Whisper was stopped at the limit of tokens.

    @property
    def has_rival(self) -> bool:
        """Whether a part of the window may be in another language."""
        return any(language != self.language and share >= _RIVAL for language, share in self.odds.items())

    @cached_property
    def passages(self) -> list[Passage]:
        """Alignment stretches a word back over a pause or over skipped speech, so a word belongs where it ends."""
        passages = [Passage(start, end, []) for start, end in self.speech.passages(_PAUSE_S)]
        if not passages:
            return [Passage(0, len(self.speech), self.aligned)]
        index, after_mark = 0, True
        for word in self.aligned:
            has_mark = not word.text[-1:].isalnum()
            end = word.end - _ONSET if has_mark else word.end
            while index + 1 < len(passages) and (
                end > passages[index + 1].start or (after_mark and word.start >= passages[index].end)
            ):
                index, after_mark = index + 1, False
            passages[index].words.append(word)
            after_mark = has_mark
        return passages

    @cached_property
    def words(self) -> list[Aligned]:
        """The words of a passage fill it, so that silencing a sentence leaves none of its sound."""
        fitted = []
        for passage in self.passages:
            if not passage.words:
                continue
            first = passage.words[0]
            start = max(0, min(passage.start, first.end - 1) - _ONSET, first.start - _REACH)
            end = max(start + 1, min(passage.end, passage.words[-1].end + _REACH))
            edges = [start, *(min(max(word.start, start), end - 1) for word in passage.words[1:]), end]
            for word, begins, ends in zip(passage.words, edges, edges[1:], strict=False):
                fitted.append(replace(word, start=begins, end=max(ends, begins + 1)))
        return fitted

    def voice(self, start: int, end: int) -> tuple[float, float]:
        """Seconds of voice in these frames, and how sure the detector is of it."""
        voice = self.speech.voice[start:end][self.speech.voiced[start:end]]
        return len(voice) * FRAME_S, float(voice.mean()) if len(voice) else 0.0
