"""A file with several audio tracks: which of them hold speech, and those as one stream."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from transcribe.voice_detection import FRAME_S, windows

_SAMPLE_BLOCKS = 75  # Ten minutes.
_OWN_SPEECH_S, _OWN_SHARE = 0.5, 0.2


def with_speech(tracks: Sequence[Iterable[np.ndarray]]) -> list[int]:
    """The places of those that speak where no earlier one does: both sides of a call, but no copy, music or silence."""
    chosen: list[int] = []
    covered: set[int] = set()
    for place, blocks in enumerate(tracks):
        found = filter(None, windows(islice(blocks, _SAMPLE_BLOCKS)))
        voiced = {frame for speech in found for frame in speech.places[speech.voiced].tolist()}
        if len(voiced - covered) >= max(_OWN_SPEECH_S / FRAME_S if chosen else 1, _OWN_SHARE * len(voiced)):
            chosen.append(place)
            covered |= voiced
    return chosen or list(range(len(tracks)))


def mixed(tracks: Sequence[Iterable[np.ndarray]]) -> Iterator[np.ndarray]:
    """As long as the longest."""
    held = {filter(len, blocks): np.zeros(0, np.float32) for blocks in tracks}
    while True:
        filled = {source: rest if len(rest) else next(source, rest) for source, rest in held.items()}
        if not (held := {source: block for source, block in filled.items() if len(block)}):
            return
        size = min(map(len, held.values()))
        yield np.sum([block[:size] for block in held.values()], axis=0) / len(tracks)
        held = {source: block[size:] for source, block in held.items()}
