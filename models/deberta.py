"""DeBERTa-v3-xsmall, trained for entailment, with ramble's own changes to its weights, as int8 on one thread.

It reads one text and several others beside it in one pass. Those others see the text, but not each other.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from onnxruntime import InferenceSession
from platformdirs import user_cache_path
from tokenizers import Tokenizer

from models.embedder import Floats, session
from models.errors import ModelError
from models.once import make_once

REPO = "cross-encoder/nli-deberta-v3-xsmall"
GRAPH, TOKENIZER = "model.onnx", "tokenizer.json"
HEADS = 6
REACH = 63  # Tokens that are farther apart count as this far.
START, END = 1, 2

Ints = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Layout:
    """For each token."""

    ids: Ints
    places: Ints  # Each other text is placed as if it alone followed the first.
    texts: Ints  # 0 for the first text, then 1, 2 and so on.
    roles: Ints  # Which of the learnt markers is added to it.

    @property
    def distances(self) -> Ints:
        """From 0 to twice REACH."""
        return np.asarray((self.places[:, None] - self.places).clip(-REACH, REACH) + REACH)

    @property
    def apart(self) -> NDArray[np.bool_]:
        """The pairs of tokens that do not see each other."""
        apart: NDArray[np.bool_] = (self.texts[:, None] != self.texts) & (self.texts[:, None] * self.texts > 0)
        return apart


def lay_out(texts: Sequence[Sequence[tuple[int, int]]]) -> Layout:
    """Each text is a list of tokens and their roles."""
    rows = []
    for number, text in enumerate(texts):
        first, role = len(texts[0]) + 2 if number else 1, text[-1][1]
        rows.append((START, 0, number, role))
        rows += [(token, first + n, number, its) for n, (token, its) in enumerate([*text, (END, role)])]
    return Layout(*np.array(rows, np.int64).T)


class Deberta:
    def __init__(self, changes: Path) -> None:
        """The first time, it downloads the model and converts it. It loads at first use. Both may raise ModelError."""
        self._folder = user_cache_path("ramble") / "reader" / f"{zlib.crc32(changes.read_bytes()):08x}"

        def write(target: Path) -> None:
            from models.deberta_files import write_files  # Its library takes most of a second to load.

            with np.load(changes) as stored:
                write_files({name: stored[name].astype(np.float32) for name in stored}, target)

        try:
            make_once(self._folder, write)
        except OSError as error:
            raise ModelError(f"Could not prepare {REPO} in {self._folder}: {error}") from error

    @property
    def tokenizer(self) -> Tokenizer:
        return self._loaded[0]

    def read(self, layout: Layout) -> Floats:
        """The last layer: a row for each token."""
        distances = np.tile(layout.distances, (HEADS, 1, 1))
        given = {"ids": layout.ids, "roles": layout.roles, "distances": distances, "reverse": distances.mT}
        states: Floats = self._loaded[1].run(None, given | {"apart": layout.apart * np.float32(-1e4)})[0]
        return states

    @cached_property
    def _loaded(self) -> tuple[Tokenizer, InferenceSession]:
        try:
            return Tokenizer.from_file(str(self._folder / TOKENIZER)), session(self._folder / GRAPH)
        except Exception as error:  # The libraries' errors share no class.
            raise ModelError(f"The cached copy of {REPO} is damaged. Delete {self._folder} and try again.") from error
