"""Speech as Whisper takes it in."""

import json

import numpy as np
from faster_whisper.feature_extractor import FeatureExtractor

from transcribe.protocol import Setup
from transcribe.voice_detection import Speech

_MEL_FRAMES = 3000


class Features:
    """Log-mel features, at one loudness however quiet the recording."""

    def __init__(self, setup: Setup) -> None:
        config = json.loads((setup.model / "preprocessor_config.json").read_bytes())
        self._extract = FeatureExtractor(feature_size=config["feature_size"])

    def __call__(self, speech: Speech) -> np.ndarray:
        samples = speech.samples.ravel()
        mel = self._extract(samples * (0.5 / max(float(np.abs(samples).max()), 1e-9)))[:, :_MEL_FRAMES]
        # The floor of the scale, which is what silence would give.
        return np.pad(mel, ((0, 0), (0, _MEL_FRAMES - mel.shape[1])), constant_values=mel.max() - 2)
