"""What `whisper.py` asks of the library that runs the model. Each method takes a batch of windows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

STEP_S = 0.02  # The encoder's unit of time.


@dataclass(frozen=True)
class Alignment:
    starts: Sequence[int]  # The step at which each token begins, and the one at which the last ends.
    probabilities: Sequence[float]


class Engine(Protocol):
    multilingual: bool

    def encode(self, features: Sequence[np.ndarray], steps: Sequence[int]) -> Any:
        """`steps` is how much of each window is sound. The other methods take the result."""

    def languages(self, encoded: Any) -> list[dict[str, float]]:
        """The chance of each language's token."""

    def generate(self, encoded: Any, prompts: list[list[int]], limit: int, penalty: float) -> list[list[int]]:
        """At most `limit` tokens. A penalty above 1 counts against those that a text already has."""

    def align(
        self, encoded: Any, starts: list[list[int]], texts: list[list[int]], steps: Sequence[int]
    ) -> list[Alignment | None]:
        """None for an empty text. `starts` are the prompts, without names or the token against time stamps."""
