import numpy as np
import pytest

from scripts.voice import speak, write_audio
from tests.ramble.harness import Owner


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
