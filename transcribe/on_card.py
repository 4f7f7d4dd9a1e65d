"""Whisper on a graphics card, through CTranslate2."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import ctranslate2
import numpy as np

from models.estimate import BEAM
from transcribe.engine import Alignment
from transcribe.protocol import Setup

_MAX_TOKENS = 448
_MEDIAN_FILTER = 7  # Without it, a card's float16 can give times that are NaN.


class OnCard:
    def __init__(self, setup: Setup, tokenizer: Any, lanes: int, say: Callable[[str], None]) -> None:
        self._model = ctranslate2.models.Whisper(
            str(setup.model), setup.device, compute_type=setup.compute_type, inter_threads=lanes, intra_threads=1
        )
        self.multilingual = bool(self._model.is_multilingual)
        self._setup, self._say = setup, say
        self._end = tokenizer.token_to_id("<|endoftext|>")
        self._cpu_aligner: Any = None
        self._loading = threading.Lock()

    def encode(self, features: Sequence[np.ndarray], steps: Sequence[int]) -> Any:
        return self._model.encode(ctranslate2.StorageView.from_array(np.stack(features)))

    def languages(self, encoded: Any) -> list[dict[str, float]]:
        return list(map(dict, self._model.detect_language(encoded)))

    def generate(self, encoded: Any, prompts: list[list[int]], limit: int, penalty: float) -> list[list[int]]:
        # CTranslate2 generates at most half of max_length, and at most what the prompt leaves of it.
        longest = min(_MAX_TOKENS, limit + max(limit, len(prompts[0])))
        results = self._model.generate(encoded, prompts, beam_size=BEAM, max_length=longest, repetition_penalty=penalty)
        return [result.sequences_ids[0] for result in results]

    def align(
        self, encoded: Any, starts: list[list[int]], texts: list[list[int]], steps: Sequence[int]
    ) -> list[Alignment | None]:
        aligned: list[Alignment | None] = [None] * len(texts)
        for start in map(list, set(map(tuple, starts))):  # One call takes one language.
            own = {index: text for index, text in enumerate(texts) if text and starts[index] == start}
            tokens = [own.get(index, [self._end]) for index in range(len(texts))]
            found = self._alignments(encoded, start, tokens, [2 * count for count in steps])
            for index, text in own.items():
                path = np.array(found[index].alignments, np.int64).reshape(-1, 2)
                firsts = np.searchsorted(path[:, 0], np.arange(len(text) + 1)).clip(max=len(path) - 1)
                aligned[index] = Alignment(path[firsts, 1].tolist(), found[index].text_token_probs)
        return aligned

    def _alignments(self, encoded: Any, *arguments: object) -> Any:
        """On some cards alignment fails with "invalid device ordinal" though there is room. The CPU then does it."""
        if not self._cpu_aligner:
            try:
                return self._model.align(encoded, *arguments, median_filter_width=_MEDIAN_FILTER)
            except RuntimeError as error:
                if "invalid device ordinal" not in str(error) or not self._setup.card_has_room():
                    raise
            with self._loading:
                if not self._cpu_aligner:
                    self._say("The card cannot work out the times of words, so the CPU does that, more slowly.")
                    self._cpu_aligner = ctranslate2.models.Whisper(str(self._setup.model), "cpu", compute_type="int8")
        on_cpu = encoded.to_device(ctranslate2.Device.cpu).to(ctranslate2.DataType.float32)
        return self._cpu_aligner.align(on_cpu, *arguments, median_filter_width=_MEDIAN_FILTER)
