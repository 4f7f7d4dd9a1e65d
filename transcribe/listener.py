"""From a batch of windows to their words: a quick reading of all, and a careful one where that falls short."""

from collections.abc import Callable, Sequence

from transcribe.feeder import Window
from transcribe.messages import Heard, Word
from transcribe.speech import FRAME_S
from transcribe.whisper import Features, Whisper


def listen(whisper: Whisper, features: Features, windows: Sequence[Window], alive: Callable[[], None]) -> list[Heard]:
    heard = []
    for window, reading in zip(windows, whisper.read(windows, alive), strict=True):
        speech = reading.speech
        words = tuple(Word(*speech.seconds(w.start, w.end), w.text, w.probability) for w in reading.words)
        heard.append(Heard(window.number, speech.span, words, {reading.language: speech.voiced.sum() * FRAME_S}))
    return heard
