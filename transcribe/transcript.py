"""What transcription returns. Times count from the start of the recording."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Word:
    """As Whisper wrote it."""

    start_s: float
    end_s: float
    text: str  # With the space before it, if there is one, and its punctuation.
    doubtful: bool = False
    language: str = "en"
    first: bool = False  # Whisper began here, and had not heard what came before.


@dataclass(frozen=True)
class Utterance:
    """One sentence."""

    start_s: float
    end_s: float
    text: str
    heard: str | None = None  # Whisper's own words, where the vocabulary replaced some.
    doubtful: bool = False  # Probably not speech: a loop, a stock phrase, words made of noise.


@dataclass(frozen=True)
class Transcript:
    utterances: tuple[Utterance, ...]
    language: str | None  # Of most of the speech; None when there is none.
    duration_s: float
    model: str
    device: str  # Such as "cuda float16" or "cpu int8".
    warnings: tuple[str, ...] = ()  # Each names its span, and quotes no words.
    whole: bool = True  # False when audio was cut off or damaged.
    words: tuple[Word, ...] = field(default=(), repr=False, compare=False)  # What the utterances were made from.


@dataclass(frozen=True)
class Unreadable:
    """A recording that gave no transcript."""

    cause: str
