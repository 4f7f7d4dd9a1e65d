"""Copies and excerpts of recordings, on the same time line as their transcripts."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from transcribe.decoder import RATE, AudioError, Decoder
from transcribe.protocol import Span

__all__ = ["RATE", "AudioError", "clip", "silence"]


def silence(source: Path, target: Path, spans: Sequence[Span]) -> None:
    """Writes Ogg Opus without tags. The spans are zeroed before the encoder sees them; an end may be infinite."""
    with target.open("wb") as file, av.open(file, "w", format="ogg") as container:
        stream = container.add_stream("libopus", rate=RATE, layout="mono", options={"compression_level": "3"})
        stream.bit_rate = 32_000
        position = 0
        for block in without(Decoder(source), spans):
            frame = av.AudioFrame.from_ndarray(block[None], "flt", "mono")
            frame.sample_rate, frame.time_base, frame.pts = RATE, Fraction(1, RATE), position
            container.mux(stream.encode(frame))
            position += len(block)
        container.mux(stream.encode(None))


def clip(path: Path, start_s: float, end_s: float) -> np.ndarray:
    """16 kHz mono. Read from the start, because seeking would disagree with the transcript after damage."""
    parts, position = [np.zeros(0, np.float32)], 0
    for block in Decoder(path):
        if (part := block[_within(block, position, (start_s, end_s))]).size:
            parts.append(part)
        position += len(block)
        if position >= end_s * RATE:
            break
    return np.concatenate(parts)


def without(blocks: Iterable[np.ndarray], spans: Sequence[Span]) -> Iterator[np.ndarray]:
    """The blocks with the spans zeroed."""
    position = 0
    for block in filter(len, blocks):
        kept = block.copy()
        for span in spans:
            kept[_within(block, position, span)] = 0
        position += len(block)
        yield kept


def _within(block: np.ndarray, position: int, span: Span) -> slice:
    start, end = (round(min(max(seconds * RATE - position, 0), len(block))) for seconds in span)
    return slice(start, end)
