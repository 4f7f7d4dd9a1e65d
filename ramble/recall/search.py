"""Ranking passages by the words they share with a query and by their meaning."""

import contextlib
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial

import numpy as np
from numpy.typing import NDArray

from models import ModelError
from models.embedder import Embedder
from ramble.errors import RambleError, UsageError
from ramble.memory import Item, lookup
from ramble.memory.passages import Passage
from ramble.memory.store import STATE
from ramble.recall import words
from ramble.recall.index import Index
from ramble.recall.store import Floats, Period, Store
from ramble.text import one_line

LONGEST_QUERY = 1000  # Characters.
MOST_RELATED = 20  # Of a long entry, so many sentences are compared: the longest.

# A score is the cosine, plus these for having all of the query's words, and for having them in its order.
WORDS, PHRASE = 0.4, 0.15
# Below this cosine a passage is merely the nearest. Sentences resemble each other more than they do a few words.
FLOOR, RELATED_FLOOR = 0.33, 0.45
# The model spells an unknown word from scraps, and all such words look alike: gibberish reaches 0.41.
STRANGENESS = 0.2
HALF_LIFE_DAYS = 90


@dataclass(frozen=True)
class Hit:
    passage: Passage
    score: float
    line: int
    text: str  # All of the passage, or if it is wrapped, the part on the line with most of the query's words.


class Searcher:
    def __init__(self, index: Index, period: Period, *, recent: bool = False, limit: int = 10) -> None:
        self._index, self._period, self._recent, self._limit = index, period, recent, limit
        self._embedder: Embedder | None = Embedder()

    def search(self, query: str) -> list[Hit]:
        if not (query := one_line(query)):
            raise UsageError("Say what to look for, as in `ramble search bees`.")
        if len(query) > LONGEST_QUERY:
            raise UsageError(f"That is {len(query)} characters long, and a query may have {LONGEST_QUERY}.")
        return self._up_to_date(lambda index: self._rank(index, [query], FLOOR, lambda _: True))

    def related(self, name: str) -> list[Hit]:
        """The earlier times that the thought of an utterance, item, entry or recording came up."""
        return self._up_to_date(partial(self._related, one_line(name)))

    def _up_to_date(self, query: Callable[[Store], list[Hit]]) -> list[Hit]:
        def work() -> list[Hit]:
            self._index.read_files()
            try:
                if self._embedder:
                    self._index.embed_passages(self._embedder.embed)
            except ModelError as error:
                self._index.warn(f"{error} Until then, search goes by words alone.")
                self._embedder = None
            with self._index.open() as index:
                return query(index)

        return self._index.mended(work)

    def _related(self, name: str, index: Store) -> list[Hit]:
        live = self._index.memory.state().live
        own = _meant(index, live, name)
        # An item lives on after it is opened, so all that was said until it was last mentioned is earlier.
        items = [item for item in live if all(one.id == item.id for one in own)]
        until = items[0].last_mentioned if items else max(one.at for one in own)
        recordings = {one.recording for one in own} - {""}

        def earlier(one: Passage) -> bool:
            return one not in own and one.recording not in recordings and (until is None or one.at <= until)

        texts = [item.text for item in items] or sorted((one.words for one in own), key=len)
        return self._rank(index, [text[:LONGEST_QUERY] for text in texts[-MOST_RELATED:]], RELATED_FLOOR, earlier)

    def _rank(self, index: Store, queries: Sequence[str], floor: float, wanted: Callable[[Passage], bool]) -> list[Hit]:
        cosines = index.similarities(self._embedder.embed(queries)) if self._embedder else None
        scores = np.zeros(index.size, np.float32)
        for number, query in enumerate(queries):
            meaning = cosines[number] if cosines is not None and _in_latin_script(query) else None
            scores = np.maximum(scores, self._scores(index, query, meaning, floor))

        times = index.times(np.flatnonzero(scores).tolist(), self._period)
        numbers, said = np.array(list(times), int), np.array(list(times.values()))
        if self._recent:
            scores[numbers] *= 0.5 + 0.5 / (1 + np.maximum(time.time() - said, 0) / 86_400 / HALF_LIFE_DAYS)
        best: list[int] = numbers[np.lexsort((-said, -scores[numbers]))].tolist()

        hits: dict[object, Hit] = {}
        for start in range(0, len(best), 200):
            passages = index.passages(best[start : start + 200])
            for n in best[start : start + 200]:
                # A handwritten task stands in state.md, and in the journal too once it is closed.
                key = (passages[n].id or n, passages[n].words)
                if key not in hits and wanted(passages[n]):
                    hits[key] = _hit(passages[n], float(scores[n]), " ".join(queries))
                if len(hits) == self._limit:
                    return list(hits.values())
        return list(hits.values())

    def _scores(self, index: Store, query: str, cosines: Floats | None, floor: float) -> NDArray[np.floating]:
        """Zero for what is no hit."""
        terms = words.terms(query)
        if not terms:
            return np.zeros(index.size)
        shared = _shared(index, terms)
        scores = WORDS * shared**2  # Half of a query's words say little about what it means.
        scores[index.holding(words.fold(query)) if terms[1:] else []] += PHRASE
        if cosines is None or self._embedder is None:
            return scores * (shared >= 0.45)
        pieces = len(self._embedder.tokenizer.encode(" ".join(terms), add_special_tokens=False).ids)
        floor += STRANGENESS * max(1 - len(terms) / max(pieces, 1), 0)
        return (scores + np.maximum(cosines, 0)) * ((shared > 0.99) | (cosines + WORDS / 2 * shared >= floor))


def _meant(index: Store, live: Sequence[Item], name: str) -> list[Passage]:
    with contextlib.suppress(RambleError):
        item = lookup.item(live, name)
        return index.named(item.id) or [Passage(STATE, 0, item.text, datetime.now().astimezone(), item.id)]
    found = index.named(name) if len(name) >= lookup.SHORTEST_ID else []
    if not found:
        raise RambleError(
            f"{name!r} is not one item, entry or kept utterance. `ramble log` and `ramble state` show the ids."
        )
    if len({one.id for one in found}) > 1 and len({one.recording for one in found}) > 1:
        raise RambleError(f"Several ids begin with {name!r}. Give more of it.")
    return found


def _shared(index: Store, terms: Sequence[str]) -> NDArray[np.float64]:
    """The share of the terms that each passage has. Rare ones count for more."""
    shared, total = np.zeros(size := index.size), 0.0
    for term in terms:
        holding = index.holding(term)
        weight = math.log(1 + size / max(len(holding), 1))
        shared[holding] += weight
        total += weight
    return shared / total


def _in_latin_script(text: str) -> bool:
    """To the model, all texts in one other script mean much the same."""
    letters = [character for character in text if character.isalpha()]
    return 2 * sum(letter < "\u0250" for letter in letters) > len(letters)


def _hit(passage: Passage, score: float, query: str) -> Hit:
    rows, terms = passage.text.split("\n"), words.terms(query)
    best = max(rows, key=lambda row: (sum(term in words.fold(row) for term in terms), bool(row)))
    return Hit(passage, score, passage.line + rows.index(best), best)
