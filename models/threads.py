"""Spreads calls to a small model over the cores. The model lets go of Python's lock while it runs."""

import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
_MOST_THREADS = 6  # More only queue for the lock.


def cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def in_threads(call: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """The first goes alone, since it loads the model."""
    first = [call(item) for item in items[:1]]
    with ThreadPoolExecutor(min(_MOST_THREADS, cores())) as pool:
        return [*first, *pool.map(call, items[1:])]
