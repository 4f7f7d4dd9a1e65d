"""One pass of Whisper over a batch of windows: language, tokens, and where each token was said."""

import json
import math
import threading
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import ctranslate2
import numpy as np
from faster_whisper.feature_extractor import FeatureExtractor
from tokenizers import Tokenizer

from models import ModelError
from transcribe.feeder import Window
from transcribe.protocol import Job, Setup
from transcribe.reading import Aligned, Reading, choose_language
from transcribe.stopwatch import Stopwatch
from transcribe.voice_detection import FRAME, FRAME_S, Speech

_MEL_FRAMES = 3000
_HOP = 160
_ALIGNMENT_STEP_S = 0.02
_MAX_TOKENS = 448
_MAX_NAME_TOKENS = 150
_BEAM = 5  # Beams share the encoder's output, which is most of the decoder's work. Greedy lost a point in wind.
_AGAINST_LOOPS = 1.15  # Only on request: it also garbles what was really said twice.
_PUNCTUATION = {".", ",", "?", "!", "...", ";", ":", '."', ',"', '?"', '"'}
_UNSPACED = {"ja", "lo", "my", "th", "yue", "zh"}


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


class Whisper:
    def __init__(
        self, setup: Setup, lanes: int, threads: int, stopwatch: Stopwatch, say: Callable[[str], None]
    ) -> None:
        self._model = ctranslate2.models.Whisper(
            str(setup.model), setup.device, compute_type=setup.compute_type, inter_threads=lanes, intra_threads=threads
        )
        self._tokenizer: Any = Tokenizer.from_file(str(setup.model / "tokenizer.json"))
        self._setup, self._stopwatch, self._say = setup, stopwatch, say
        self._cpu_aligner: Any = None
        self._loading = threading.Lock()
        self._names_prompt = lru_cache(maxsize=4)(self._encode_names)

    def check(self, job: Job) -> None:
        for language in job.languages:
            if not self._model.is_multilingual and language != "en":
                raise ModelError(f"This Whisper model knows only English, not {language!r}. Choose another model.")
            if len(language) > 3 or self._tokenizer.token_to_id(f"<|{language}|>") is None:
                raise ModelError(f"Whisper knows no language {language!r}. Use codes such as en or en,de, or auto.")

    def read(self, windows: Sequence[Window], alive: Callable[[], None]) -> list[Reading]:
        """The windows share a vocabulary and a search. The encoder runs once, and the other steps use its output."""
        with self._stopwatch.stage("encode"):
            encoded = self._encode([window.features for window in windows])
        alive()
        with self._stopwatch.stage("language"):
            detected = self._detect(encoded, windows)
        languages = [
            choose_language(odds, each.job.usual_language) for odds, each in zip(detected, windows, strict=True)
        ]
        with self._stopwatch.stage("generate"):
            texts, limit = self._generate(encoded, windows, languages)
        alive()
        with self._stopwatch.stage("align"):
            words = self._align(encoded, windows, languages, texts)
        return [
            Reading(window.speech, language, odds, aligned, len(text) >= limit)
            for window, language, odds, aligned, text in zip(windows, languages, detected, words, texts, strict=True)
        ]

    def _encode(self, features: list[np.ndarray]) -> Any:
        view = ctranslate2.StorageView.from_array
        if self._model.device != "cpu":
            return self._model.encode(view(np.stack(features)))
        # On a CPU one at a time is no slower, and takes a quarter of the memory.
        return view(np.concatenate([np.array(self._model.encode(view(each[None]))) for each in features]))

    def _detect(self, encoded: Any, windows: Sequence[Window]) -> list[dict[str, float]]:
        allowed = [window.job.languages if self._model.is_multilingual else ("en",) for window in windows]
        if all(len(languages) == 1 for languages in allowed):
            return [{languages[0]: 1.0} for languages in allowed]
        return [
            {token[2:-2]: odds for token, odds in found if not languages or token[2:-2] in languages}
            for found, languages in zip(self._model.detect_language(encoded), allowed, strict=True)
        ]

    def _generate(self, encoded: Any, windows: Sequence[Window], languages: list[str]) -> tuple[list[list[int]], int]:
        """Each window's tokens, and the most that one could have."""
        names = self._names_prompt(windows[0].job.vocabulary.names)
        prompts = [[*names, *self._start(language), self._token("notimestamps")] for language in languages]
        # Nobody says this much, so a loop in a short window is cut short.
        longest_s = max(len(window.speech) for window in windows) * FRAME_S
        limit = min(_MAX_TOKENS // 2, math.ceil(24 + 20 * longest_s))
        # CTranslate2 generates at most half of max_length, and at most what the prompt leaves of it.
        max_length = min(_MAX_TOKENS, limit + max(limit, len(prompts[0])))
        results = self._model.generate(
            encoded,
            prompts,
            beam_size=_BEAM,
            max_length=max_length,
            repetition_penalty=_AGAINST_LOOPS if windows[0].break_loops else 1,
        )
        end = self._token("endoftext")
        return [[token for token in result.sequences_ids[0] if token < end] for result in results], limit

    def _align(
        self, encoded: Any, windows: Sequence[Window], languages: list[str], texts: list[list[int]]
    ) -> list[list[Aligned]]:
        end = self._token("endoftext")
        frames = [len(window.speech) * FRAME // _HOP for window in windows]
        words: list[list[Aligned]] = [[] for _ in windows]
        for language in set(languages):  # One call takes one language.
            tokens = [
                text if text and other == language else [end] for text, other in zip(texts, languages, strict=True)
            ]
            found = self._alignments(encoded, self._start(language), tokens, frames)
            for index, text in enumerate(texts):
                if text and languages[index] == language:
                    words[index] = self._words(text, found[index], language, len(windows[index].speech))
        return words

    def _alignments(self, encoded: Any, *arguments: object) -> Any:
        """On some cards alignment fails with "invalid device ordinal" though there is room. The CPU then does it."""
        # The median filter is a third of alignment's time, and moves 99% of words by two frames at most. But without
        # it, a card's float16 can give times that are NaN.
        width = 1 if self._setup.device == "cpu" else 7
        if not self._cpu_aligner:
            try:
                return self._model.align(encoded, *arguments, median_filter_width=width)
            except RuntimeError as error:
                if "invalid device ordinal" not in str(error) or not self._setup.card_has_room():
                    raise
            with self._loading:
                if not self._cpu_aligner:
                    self._say("The card cannot work out the times of words, so the CPU does that, more slowly.")
                    self._cpu_aligner = ctranslate2.models.Whisper(str(self._setup.model), "cpu", compute_type="int8")
        on_cpu = encoded.to_device(ctranslate2.Device.cpu).to(ctranslate2.DataType.float32)
        return self._cpu_aligner.align(on_cpu, *arguments, median_filter_width=width)

    def _words(self, tokens: list[int], alignment: Any, language: str, frames: int) -> list[Aligned]:
        path = np.array(alignment.alignments, np.int64).reshape(-1, 2)
        steps = path[np.searchsorted(path[:, 0], np.arange(len(tokens) + 1)).clip(max=len(path) - 1), 1]
        starts = (steps * _ALIGNMENT_STEP_S / FRAME_S).round().astype(int).clip(max=frames - 1).tolist()
        probabilities = alignment.text_token_probs
        pieces = [self._tokenizer.id_to_token(token) for token in tokens]
        words, first = [], 0
        for last in range(1, len(tokens) + 1):
            spaced = last == len(tokens) or pieces[last].startswith("Ġ")
            if spaced or language in _UNSPACED:
                text = self._tokenizer.decode(tokens[first:last])
                if spaced or not text.endswith("\ufffd"):  # A character may take several tokens.
                    # Punctuation is aligned to the pause after a word, and says nothing about how sure that word is.
                    said = last
                    while said > first + 1 and pieces[said - 1] in _PUNCTUATION:
                        said -= 1
                    probability = sum(probabilities[first:said]) / (said - first)
                    words.append(Aligned(text, starts[first], max(starts[said], starts[first] + 1), probability))
                    first = last
        return words

    def _start(self, language: str) -> list[int]:
        names = ["startoftranscript", language, "transcribe"] if self._model.is_multilingual else ["startoftranscript"]
        return list(map(self._token, names))

    def _token(self, name: str) -> int:
        return int(self._tokenizer.token_to_id(f"<|{name}|>"))

    def _encode_names(self, names: tuple[str, ...]) -> list[int]:
        """The names as the text that came before. Of a long list, the last fit."""
        if not names:
            return []
        tokens = self._tokenizer.encode(f" {', '.join(names)}.", add_special_tokens=False).ids
        text = [token for token in tokens if token < self._token("endoftext")]
        return [self._token("startofprev"), *text[-_MAX_NAME_TOKENS:]]
