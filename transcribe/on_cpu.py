"""Whisper on a CPU, through onnxruntime, a window at a time. `models/whisper_graphs.py` describes the two graphs."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from models import ModelError
from models.shape import HEAD, read_shape
from models.whisper_files import graphs_of
from transcribe.beam_search import Text, log_softmax, search
from transcribe.engine import Alignment

_STEPS = 1500  # In every window, however little of it is sound.
_MULTILINGUAL_TOKENS = 51865
# Whisper needs the silence that fills a window, but a fifth of it can stand for the rest. That changes the odds of a
# word less than int8 does. It has to be taken in runs: with single steps, Whisper grew unsure where the text ends.
_RUN, _ONE_RUN_IN = 32, 5
_AFTER_SOUND, _AT_END = 50, 64  # Steps that are all kept.
_FEW_TOKENS = 8  # These attend to the sound one by one. For a group, its keys and values are first copied.

Arrays = dict[str, NDArray[Any]]
Floats = NDArray[np.float32]


class OnCpu:
    def __init__(self, model: Path, tokenizer: Any, threads: int) -> None:
        graphs = graphs_of(model)
        self._encoder, self._decoder = (_load(graphs / name, threads) for name in ("encoder.onnx", "decoder.onnx"))
        shape, config = read_shape(model), json.loads((model / "config.json").read_bytes())
        self.multilingual, self._heads = shape.vocabulary >= _MULTILINGUAL_TOKENS, shape.heads
        self._never, self._not_first = (config.get(key) or [] for key in ("suppress_ids", "suppress_ids_begin"))
        self._languages = {tokenizer.id_to_token(token): token for token in config.get("lang_ids") or []}
        self._start, self._no_times, self._end = (
            tokenizer.token_to_id(f"<|{name}|>") for name in ("startoftranscript", "notimestamps", "endoftext")
        )
        empty = np.zeros((shape.heads, 0, HEAD), np.float32)
        self._nothing_said = {each.name: empty for each in self._decoder.get_inputs() if each.name.startswith("said")}

    def encode(self, features: Sequence[np.ndarray], steps: Sequence[int]) -> list[Arrays]:
        return list(map(self._encode, features, steps))

    def languages(self, encoded: list[Arrays]) -> list[dict[str, float]]:
        scores = (self._read(heard, [self._start], [0])["scores"][0] for heard in encoded)
        odds = (np.exp(log_softmax(each[list(self._languages.values())])).tolist() for each in scores)
        return [dict(zip(self._languages, each, strict=True)) for each in odds]

    def generate(self, encoded: list[Arrays], prompts: list[list[int]], limit: int, penalty: float) -> list[list[int]]:
        return [self._generate(*each, limit, penalty) for each in zip(encoded, prompts, strict=True)]

    def align(
        self, encoded: list[Arrays], starts: list[list[int]], texts: list[list[int]], steps: Sequence[int]
    ) -> list[Alignment | None]:
        return list(map(self._align, encoded, starts, texts, steps))

    def _encode(self, features: Floats, steps: int) -> Arrays:
        silence = np.arange(steps + _AFTER_SOUND, _STEPS - _AT_END)
        stands_in = (silence - steps - _AFTER_SOUND) // _RUN % _ONE_RUN_IN == 0
        counts = np.ones(_STEPS, np.float32)
        counts[silence] = stands_in * len(silence) / max(1, stands_in.sum())
        kept = np.flatnonzero(counts)
        weights = {"counts": np.log(counts[kept])}
        return weights | _run(self._encoder, weights | {"features": features[None], "kept": kept})

    def _generate(self, heard: Arrays, prompt: list[int], limit: int, penalty: float) -> list[int]:
        said, hidden = self._nothing_said, np.zeros((1, len(prompt)), np.float32)

        def next_scores(texts: Sequence[Text]) -> Floats:
            nonlocal said, hidden
            if length := len(texts[0].tokens):
                # The rivals' tokens share one store, in which each sees only its own.
                itself = np.where(np.eye(len(texts)), np.float32(0), np.float32(-np.inf))
                hidden = np.hstack([hidden[[text.parent for text in texts]], itself])
                tokens, places = [text.tokens[-1] for text in texts], [len(prompt) + length - 1] * len(texts)
                found = self._decode(heard | said, tokens, places, hidden, range(len(texts)))
            else:
                found = self._read(heard, prompt, [len(prompt) - 1])
                found["scores"][:, self._not_first] = -np.inf
            said, scores = {name: found[f"now.{name}"] for name in said}, found["scores"]
            scores[:, self._never] = -np.inf
            if penalty != 1:
                for row, used in zip(scores, (list(text.tokens) for text in texts), strict=True):
                    row[used] = np.minimum(row[used] * penalty, row[used] / penalty)
            return scores

        return search(next_scores, self._end, limit)

    def _align(self, heard: Arrays, start: list[int], text: list[int], steps: int) -> Alignment | None:
        if not text:
            return None
        found = self._read(heard, [*start, self._no_times, *text, self._end], range(len(start), len(start) + len(text)))
        probabilities = np.exp(log_softmax(found["scores"][:, : self._end])[range(len(text)), text])
        gaze = found["gaze"].reshape(len(found["gaze"]), -1, len(heard["counts"]))  # [heads, tokens, steps]
        gaze = np.exp(log_softmax(gaze[:, :, :steps]))
        gaze = (gaze - gaze.mean(axis=1, keepdims=True)) / (gaze.std(axis=1, keepdims=True) + 1e-20)
        return Alignment(best_path(gaze.mean(axis=0)[len(start) : -1]), probabilities.tolist())

    def _read(self, heard: Arrays, tokens: list[int], wanted: Sequence[int]) -> Arrays:
        """A text from its beginning."""
        later = np.triu(np.full((len(tokens), len(tokens)), -np.inf, np.float32), 1)
        return self._decode(heard | self._nothing_said, tokens, range(len(tokens)), later, wanted)

    def _decode(
        self, known: Arrays, tokens: list[int], places: Sequence[int], hidden: Floats, wanted: Sequence[int]
    ) -> Arrays:
        grouping = self._heads, -1, 1 if len(tokens) <= _FEW_TOKENS else len(tokens), HEAD
        numbers = {"tokens": tokens, "places": places, "wanted": wanted, "grouping": grouping}
        return _run(self._decoder, known | {"hidden": hidden} | {name: np.array(numbers[name]) for name in numbers})


def _load(graph: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # It would plan afresh for every length of text.
    try:
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # The library's errors share no class.
        raise ModelError(f"Whisper cannot be loaded ({error}). Delete {graph.parent} and try again.") from error


def _run(session: onnxruntime.InferenceSession, inputs: Arrays) -> Arrays:
    return dict(zip((each.name for each in session.get_outputs()), session.run(None, inputs), strict=True))


def best_path(gaze: Floats) -> list[int]:
    """The step at which each token begins, on the way through [tokens, steps] that gathers the most attention."""
    sums = np.pad(gaze.cumsum(axis=1, dtype=float), ((0, 0), (1, 0)))
    best, entries = sums[0, 1:], []  # The most that a way can gather which is on this token at each step.
    for row in sums[1:]:
        earlier = np.r_[-np.inf, best[:-1]]
        entry = np.maximum(best, earlier) - row[:-1]
        entries.append((entry, best >= earlier))
        best = np.maximum.accumulate(entry) + row[1:]
    starts, last = [], gaze.shape[1] - 1
    for entry, shares_step in reversed(entries):
        starts.append(start := int(entry[: last + 1].argmax()))
        last = start if shares_step[start] else start - 1
    return [0, *reversed(starts)]
