"""Silero's speech detector, which comes with faster-whisper."""

from functools import cache
from pathlib import Path

import onnxruntime
from faster_whisper.utils import get_assets_path
from platformdirs import user_cache_path

from models.embedder import session
from models.once import make_once


@cache
def speech_detector() -> onnxruntime.InferenceSession:
    source = max(Path(get_assets_path()).glob("silero_vad_v*.onnx"))
    folder = user_cache_path("ramble") / "detector" / source.stem

    def write(target: Path) -> None:
        from models.detector_graph import rearrange  # Its library takes most of a second to load.

        rearrange(source, target / source.name)

    try:
        make_once(folder, write)
        return session((folder / source.name).read_bytes())
    except Exception:  # A cache that is full, read-only or damaged costs only speed.
        return session(source.read_bytes())
