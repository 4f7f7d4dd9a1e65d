"""Sentence embeddings from all-MiniLM-L6-v2, for the embedded router and for search by meaning."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from models.hub import hub_file

REPO = "Xenova/all-MiniLM-L6-v2"
WIDTH = 384
MAX_TOKENS = 256
_INNER_LAYERS = [f"/encoder/layer.{n}/output/LayerNorm/Add_1_output_0" for n in range(5)]

Floats = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Tokens:
    """One text as the model reads it, between its start and end markers."""

    ids: NDArray[np.int64]
    layers: Floats  # [6, tokens, WIDTH]. Tense, person and negation are clearest in the middle ones.

    @cached_property
    def embedding(self) -> Floats:
        mean: Floats = self.layers[-1].mean(axis=0)
        return mean / np.linalg.norm(mean)


class Embedder:
    """Loads, and if need be downloads, at first use. Raises ModelError when it cannot."""

    def __init__(self) -> None:
        self._remembered = lru_cache(maxsize=64)(self._read)  # Several small models ask about the same sentence.

    def embed(self, texts: Sequence[str]) -> Floats:
        """A unit vector for each text."""
        return np.array([self.read(text).embedding for text in texts], np.float32).reshape(-1, WIDTH)

    def read(self, text: str) -> Tokens:
        return self._remembered(text)

    def knows(self, word: str) -> bool:
        """Whether it is among the 20,000 English words and names that the model reads whole."""
        return self.tokenizer.token_to_id(word) is not None

    def _read(self, text: str) -> Tokens:
        # One text at a time: int8 scales are chosen for each batch, so company would change the answer.
        ids = np.array([self.tokenizer.encode(text).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return Tokens(ids[0], np.concatenate(self._session.run([*_INNER_LAYERS, "last_hidden_state"], inputs)))

    @cached_property
    def tokenizer(self) -> Tokenizer:
        tokenizer = Tokenizer.from_file(str(hub_file(REPO, "tokenizer.json")))
        tokenizer.no_padding()
        tokenizer.enable_truncation(MAX_TOKENS)
        return tokenizer

    @cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        return session(hub_file(REPO, "onnx/model_quantized.onnx").read_bytes() + _more_outputs(_INNER_LAYERS))


@cache
def shared_embedder() -> Embedder:
    """The one that all of routing uses, so that the model is loaded once."""
    return Embedder()


def session(model: bytes | Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Whisper has the other cores, and one thread has no pool to spin.
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _more_outputs(names: Sequence[str]) -> bytes:
    """Protobuf for `graph { output { name } }`, which merges into the ONNX model it is appended to."""

    def field(number: int, payload: bytes) -> bytes:
        return bytes([number << 3 | 2, len(payload)]) + payload

    return b"".join(field(7, field(12, field(1, name.encode()))) for name in names)
