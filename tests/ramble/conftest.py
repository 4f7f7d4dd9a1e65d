import os
import time

import numpy as np
import pytest

from scripts.voice import speak, write_audio
from tests.ramble.harness import Owner
from transcribe import Transcriber, Transcript, Utterance


@pytest.fixture
def owner(tmp_path):
    (tmp_path / "inbox").mkdir()
    return Owner(tmp_path / "repo", tmp_path / "inbox")


@pytest.fixture
def memo(tmp_path):
    """memo("A sentence.", ...) is the bytes of a recording of them."""

    def record(*sentences, suffix=".m4a", codec="aac", repeat=1):
        samples = np.tile(speak(*sentences, pause_s=1.2), repeat)
        return write_audio(tmp_path / f"recorded{suffix}", samples, codec, rate=16_000).read_bytes()

    return record


@pytest.fixture
def sound(owner, tmp_path):
    """sound(NAME, title=...) puts a second of noise in the inbox. Another `seed` is another recording."""

    def record(name, seed=1, age_s=60, **tags):
        noise = np.random.default_rng(seed).uniform(-0.3, 0.3, 16_000)
        path = owner.drop(name, write_audio(tmp_path / "noise.m4a", noise, rate=16_000, metadata=tags).read_bytes())
        os.utime(path, (time.time() - age_s,) * 2)
        return path

    return record


@pytest.fixture
def hears(monkeypatch):
    """After hears("A sentence.", ...), every recording says that, and no Whisper is started."""

    def script(*sentences):
        jobs, step = [], 1 / len(sentences)
        said = tuple(Utterance(place * step, (place + 0.8) * step, text) for place, text in enumerate(sentences))
        transcript = Transcript(said, "en", 1.0, "base", "cpu int8")
        monkeypatch.setattr(Transcriber, "warm_up", lambda _: None)
        monkeypatch.setattr(Transcriber, "submit", lambda _, job: jobs.append(job))
        monkeypatch.setattr(Transcriber, "poll", lambda *_: [(jobs.pop(0), transcript)] if jobs else [])

    return script
