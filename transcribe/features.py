"""Speech as Whisper takes it in."""

import json

import numpy as np
from faster_whisper.feature_extractor import FeatureExtractor
from numpy.lib.stride_tricks import sliding_window_view

from transcribe.protocol import Setup
from transcribe.voice_detection import Speech

_MEL_FRAMES = 3000
_SPAN, _HOP = 400, 160  # Samples.


class Features:
    """Log-mel features, at one loudness however quiet the recording."""

    def __init__(self, setup: Setup) -> None:
        config = json.loads((setup.model / "preprocessor_config.json").read_bytes())
        self._filters = FeatureExtractor(feature_size=config["feature_size"]).mel_filters
        self._taper = np.hanning(_SPAN + 1)[:-1].astype(np.float32)

    def __call__(self, speech: Speech) -> np.ndarray:
        """What faster-whisper's extractor gives, in a third of its time."""
        samples = speech.samples.ravel()
        samples = np.pad(samples * (0.5 / max(float(np.abs(samples).max()), 1e-9)), (0, _HOP))
        frames = sliding_window_view(np.pad(samples, _SPAN // 2, "reflect"), _SPAN)[::_HOP][:-1][:_MEL_FRAMES]
        spectrum = np.fft.rfft(frames * self._taper, norm="ortho")  # With no norm, numpy works in float64.
        power = (spectrum.real**2 + spectrum.imag**2) * _SPAN
        mel = np.log10(np.maximum(self._filters @ power.T, 1e-10)) / 4 + 1
        floor = mel.max() - 2  # Of the scale, which is what silence would give.
        return np.pad(np.maximum(mel, floor), ((0, 0), (0, _MEL_FRAMES - mel.shape[1])), constant_values=floor)
