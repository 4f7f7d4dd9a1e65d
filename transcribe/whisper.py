"""One pass of Whisper over a batch of windows: language, tokens, and where each token was said."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from tokenizers import Tokenizer

from models import ModelError
from transcribe.engine import STEP_S, Alignment, Engine
from transcribe.feeder import Window
from transcribe.protocol import Job, Setup
from transcribe.reading import Aligned, Reading, choose_language
from transcribe.stopwatch import Stopwatch
from transcribe.voice_detection import FRAME_S

_MAX_TOKENS = 224
_MAX_NAME_TOKENS = 150
_AGAINST_LOOPS = 1.15  # Only on request: it also garbles what was really said twice.
_PUNCTUATION = {".", ",", "?", "!", "...", ";", ":", '."', ',"', '?"', '"'}
_UNSPACED = {"ja", "lo", "my", "th", "yue", "zh"}


class Whisper:
    def __init__(
        self, setup: Setup, lanes: int, threads: int, stopwatch: Stopwatch, say: Callable[[str], None]
    ) -> None:
        self._tokenizer: Any = Tokenizer.from_file(str(setup.model / "tokenizer.json"))
        self._stopwatch = stopwatch
        self._names_prompt = lru_cache(maxsize=4)(self._encode_names)
        self._engine: Engine
        if setup.device == "cpu":
            from transcribe.on_cpu import OnCpu

            self._engine = OnCpu(setup.model, self._tokenizer, 1 + lanes * (threads - 1))  # Each lane is a thread too.
        else:
            from transcribe.on_card import OnCard

            self._engine = OnCard(setup, self._tokenizer, lanes, say)

    def check(self, job: Job) -> None:
        for language in job.languages:
            if not self._engine.multilingual and language != "en":
                raise ModelError(f"This Whisper model knows only English, not {language!r}. Choose another model.")
            if len(language) > 3 or self._tokenizer.token_to_id(f"<|{language}|>") is None:
                raise ModelError(f"Whisper knows no language {language!r}. Use codes such as en or en,de, or auto.")

    def read(self, windows: Sequence[Window], alive: Callable[[], None]) -> list[Reading]:
        """The windows share a vocabulary and a search. The encoder runs once, and the other steps use its output."""
        steps = [int(len(window.speech) * FRAME_S / STEP_S) for window in windows]
        with self._stopwatch.stage("encode"):
            encoded = self._engine.encode([window.features for window in windows], steps)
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
            alignments = self._engine.align(encoded, list(map(self._start, languages)), texts, steps)
            words = list(map(self._words, texts, alignments, languages, windows))
        return [
            Reading(window.speech, language, odds, aligned, len(text) >= limit)
            for window, language, odds, aligned, text in zip(windows, languages, detected, words, texts, strict=True)
        ]

    def _detect(self, encoded: Any, windows: Sequence[Window]) -> list[dict[str, float]]:
        allowed = [window.job.languages if self._engine.multilingual else ("en",) for window in windows]
        if all(len(languages) == 1 for languages in allowed):
            return [{languages[0]: 1.0} for languages in allowed]
        return [
            {token[2:-2]: odds for token, odds in found.items() if not languages or token[2:-2] in languages}
            for found, languages in zip(self._engine.languages(encoded), allowed, strict=True)
        ]

    def _generate(self, encoded: Any, windows: Sequence[Window], languages: list[str]) -> tuple[list[list[int]], int]:
        """Each window's tokens, and the most that one could have."""
        names = self._names_prompt(windows[0].job.vocabulary.names)
        prompts = [[*names, *self._start(language), self._token("notimestamps")] for language in languages]
        # Nobody says this much, so a loop in a short window is cut short.
        longest_s = max(len(window.speech) for window in windows) * FRAME_S
        limit = min(_MAX_TOKENS, math.ceil(24 + 20 * longest_s))
        texts = self._engine.generate(encoded, prompts, limit, _AGAINST_LOOPS if windows[0].break_loops else 1)
        end = self._token("endoftext")
        return [[token for token in text if token < end] for text in texts], limit

    def _words(self, tokens: list[int], alignment: Alignment | None, language: str, window: Window) -> list[Aligned]:
        if not alignment:
            return []
        starts = [min(round(step * STEP_S / FRAME_S), len(window.speech) - 1) for step in alignment.starts]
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
                    probability = sum(alignment.probabilities[first:said]) / (said - first)
                    words.append(Aligned(text, starts[first], max(starts[said], starts[first] + 1), probability))
                    first = last
        return words

    def _start(self, language: str) -> list[int]:
        names = ["startoftranscript", language, "transcribe"] if self._engine.multilingual else ["startoftranscript"]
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
