"""ramble's features and speech detector give what faster-whisper's give."""

import numpy as np
import pytest
from faster_whisper.feature_extractor import FeatureExtractor
from faster_whisper.vad import get_vad_model

from models import find_whisper
from models.detector import speech_detector
from scripts.voice import speak
from transcribe.features import Features
from transcribe.protocol import Setup
from transcribe.voice_detection import FRAME, WINDOW, Speech

SAID = "The river was very high this morning."


@pytest.mark.parametrize("frames", [1, 70, WINDOW])
def test_the_features_are_the_librarys(frames):
    samples = np.resize(speak(SAID)[8000:], (frames, FRAME))
    samples *= 0.5 / np.abs(samples).max()
    features = Features(Setup(find_whisper("tiny").path, "cpu", "int8", 1, False, False, 1))
    ours, theirs = features(Speech(samples, np.arange(frames), np.ones(frames))), FeatureExtractor()(samples.ravel())
    assert (ours.shape, ours.dtype) == ((80, 3000), np.float32)
    assert np.abs(ours[:, : theirs.shape[1]] - theirs).max() < 1e-3


@pytest.mark.parametrize("writable", [True, False])
def test_the_detector_is_the_librarys_with_or_without_a_cache(tmp_path, monkeypatch, writable):
    state = np.zeros((1, 1, 128), np.float32)
    inputs = {"input": np.resize(speak(SAID), (120, 576)), "h": state, "c": state}
    if not writable:
        (tmp_path / "ramble").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    ours, theirs = (each.run(None, inputs)[0] for each in (speech_detector.__wrapped__(), get_vad_model().session))
    assert np.abs(ours - theirs).max() < 1e-4 and np.ptp(theirs) > 0.9
    assert any(tmp_path.rglob("*.onnx")) == writable
