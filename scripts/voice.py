"""Synthetic speech for examples, tests and benchmarks, from public-domain Piper voices."""

from fractions import Fraction
from functools import cache
from pathlib import Path

import av
import numpy as np
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

RATE = 16_000
VOICES = {
    "ljspeech": "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "john": "en/en_US/john/medium/en_US-john-medium.onnx",
}


@cache
def _load(voice: str) -> PiperVoice:
    model, config = (hf_hub_download("rhasspy/piper-voices", VOICES[voice] + suffix) for suffix in ("", ".json"))
    return PiperVoice.load(model, config)


def silence(seconds: float) -> np.ndarray:
    return np.zeros(int(RATE * seconds), np.float32)


@cache
def _sentence(text: str, voice: str) -> np.ndarray:
    resampler = av.AudioResampler("flt", "mono", RATE)
    frames = []
    # Without noise the same text always gives the same samples.
    for chunk in _load(voice).synthesize(text, SynthesisConfig(noise_scale=0, noise_w_scale=0)):
        frame = av.AudioFrame.from_ndarray(chunk.audio_float_array[None].astype(np.float32), "flt", "mono")
        frame.sample_rate = chunk.sample_rate
        frames += resampler.resample(frame)
    return 0.7 * np.concatenate([frame.to_ndarray()[0] for frame in [*frames, *resampler.resample(None)]])


def speak(*sentences: str, voice: str = "ljspeech", pause_s: float = 0.7) -> np.ndarray:
    """The sentences as 16 kHz samples, each followed by a pause."""
    return np.concatenate([part for text in sentences for part in (_sentence(text, voice), silence(pause_s))])


def write_audio(
    path: Path,
    samples: np.ndarray,
    codec: str = "aac",
    rate: int = 44_100,
    metadata: dict[str, str] | None = None,
    **options: str,
) -> Path:
    """Encodes 16 kHz samples, shaped (n,) or (2, n), in the container that `path` names."""
    planes = np.ascontiguousarray(np.atleast_2d(samples), np.float32)
    layout = "mono" if len(planes) == 1 else "stereo"
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options=options) as container:
        container.metadata.update(metadata or {})
        stream = container.add_stream(codec, rate=rate, layout=layout)
        stream.bit_rate = 48_000
        frame = av.AudioFrame.from_ndarray(planes, "fltp", layout)
        frame.sample_rate, frame.pts, frame.time_base = RATE, 0, Fraction(1, RATE)
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path
