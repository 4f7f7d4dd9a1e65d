"""A card of fixed latency in CTranslate2's place, for a worker that has this folder first on its import path.

STANDIN_WINDOW_S is the time that one window takes. Each call adds "step windows start end" to the file STANDIN_LOG.
A batch of more than STANDIN_FITS windows runs out of memory. No text comes until the file STANDIN_GATE exists.
STANDIN_SAYS may name a JSON file of sentences, as lists of tokens, which are said in turn.
"""

import json
import os
import threading
import time
from itertools import cycle
from pathlib import Path
from types import SimpleNamespace

import numpy as np

_SENTENCE = [440, 1281, 390, 4021, 293, 264, 6810, 390, 1090, 13]  # Ten tokens, the last a full stop.
_TOKENS_PER_S = 3.5


class StorageView:
    from_array = staticmethod(np.asarray)


class _Whisper:
    is_multilingual = True

    def __init__(self, path, device, **_):
        self.device = "cuda"
        self._card = threading.Lock()
        says = os.environ.get("STANDIN_SAYS")
        self._sentences = cycle(json.loads(Path(says).read_bytes()) if says else [_SENTENCE])

    def _work(self, step, windows, share):
        with self._card:
            started = time.monotonic()
            time.sleep(share * windows * float(os.environ["STANDIN_WINDOW_S"]))
            with open(os.environ["STANDIN_LOG"], "a") as log:  # noqa: PTH123
                print(step, windows, started, time.monotonic(), file=log)

    def encode(self, features):
        """Stands for each window by its seconds of sound."""
        if len(features) > int(os.environ.get("STANDIN_FITS", len(features))):
            raise RuntimeError("CUDA failed with error out of memory")
        self._work("encode", len(features), 0.5)
        return [np.flatnonzero(window[5] != window[5, -1]).max(initial=0) / 100 for window in features]

    def detect_language(self, encoded):
        return [[("<|en|>", 1.0)] + [("<|de|>", 0.0)] * 98 for _ in encoded]

    def generate(self, encoded, prompts, **_):
        while not os.path.exists(os.environ.get("STANDIN_GATE", "/")):  # noqa: PTH110
            time.sleep(0.05)
        self._work("generate", len(encoded), 0.5)
        with self._card:
            return [SimpleNamespace(sequences_ids=[self._say(seconds)]) for seconds in encoded]

    def _say(self, seconds):
        tokens = []
        while len(tokens) <= seconds * _TOKENS_PER_S:
            tokens += next(self._sentences)
        return tokens

    def align(self, encoded, start, texts, frames, **_):
        """Spreads the tokens evenly."""
        return [
            SimpleNamespace(
                alignments=[(step * (len(text) + 1) // (count // 2), step) for step in range(count // 2)],
                text_token_probs=[0.9] * len(text),
            )
            for text, count in zip(texts, frames, strict=True)
        ]


models = SimpleNamespace(Whisper=_Whisper, WhisperGenerationResult=object)
