"""Ranking passages by the words they share with a query and by their meaning."""

import contextlib
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import partial

import numpy as np
from numpy.typing import NDArray

from models import ModelError
from models.embedder import Embedder
from ramble.errors import RambleError, UsageError
from ramble.memory import Item, lookup
from ramble.memory.passages import Passage
from ramble.memory.state import STATE
from ramble.recall import words
from ramble.recall.database import Database, Floats, Period
from ramble.recall.indexer import Indexer
from ramble.recall.unread import Unread, day_of
from ramble.text import one_line

LONGEST_QUERY = 1000  # Characters.
MOST_RELATED = 20  # Of a long entry, so many sentences are compared: the longest.

# A score is the cosine, plus these for having all of the query's words, and for having them in its order.
WORDS, PHRASE = 0.4, 0.15
# Below this cosine a passage is merely the nearest. Sentences resemble each other more than they do a few words.
FLOOR, RELATED_FLOOR = 0.33, 0.45
# The model splits an unknown word into pieces, and all such words look alike to it: gibberish reaches 0.41.
# So the floor rises by up to this much for a query of such words.
STRANGENESS = 0.2
HALF_LIFE_DAYS = 90

# Sentences, at up to 4 ms each to embed. A search finishes a small backlog, and takes one step of a larger.
SMALL_BACKLOG, STEP = 2000, 128


@dataclass(frozen=True)
class Hit:
    passage: Passage
    score: float
    line: int
    text: str  # All of the passage, or if it is wrapped, the part on the line with most of the query's words.


@dataclass(frozen=True)
class _Question:
    queries: Sequence[str]
    floor: float
    wanted: Callable[[Passage], bool] = lambda _: True
    until: datetime | None = None  # Nothing later is wanted.
    weights: dict[str, float] = field(default_factory=dict)  # Of its terms. Rare ones count for more.


class Searcher:
    def __init__(self, index: Indexer, period: Period, *, recent: bool = False, limit: int = 10) -> None:
        self._index, self._period, self._recent, self._limit = index, period, recent, limit
        self.memory = index.memory
        self._embedder: Embedder | None = Embedder()
        self.behind = False  # Whether the last search knew the meaning of only some of the passages.

    def search(self, query: str) -> list[Hit]:
        if not (query := one_line(query)):
            raise UsageError("Say what to look for, as in `ramble search bees`.")
        if len(query) > LONGEST_QUERY:
            raise UsageError(f"That is {len(query)} characters long, and a query may have {LONGEST_QUERY}.")
        return self._answer(lambda _: _Question([query], FLOOR))

    def related(self, name: str) -> list[Hit]:
        """The earlier times that the thought of an utterance, item, entry or recording came up."""
        return self._answer(partial(self._related, one_line(name)))

    def _answer(self, make_question: Callable[[Unread], _Question]) -> list[Hit]:
        def work() -> list[Hit]:
            with contextlib.closing(Unread(self._index.memory, self._index.refresh())) as unread:
                small = unread.sentences <= SMALL_BACKLOG
                self._index.read(unread.take(unread.newest(SMALL_BACKLOG + 1 if small else STEP)))
                question = make_question(unread)
                with self._index.open() as index:
                    size = index.size + unread.sentences
                    for term in {term for query in question.queries for term in words.terms(query)}:
                        holders = len(index.holding(term)) + len(unread.holding(term))
                        question.weights[term] = math.log(1 + size / max(holders, 1))
                self._read_for(question, unread)
                self._embed_for(question, all_read=not unread)
            with self._index.open() as index:
                return list(self._rank(index, question, self._limit, self._embedder).values())

        hits = self._index.mended(work)
        if self.behind:
            self._index.warn(
                "Search by meaning is still catching up, so older entries are found by their words alone. "
                "`ramble search --catch-up` finishes it."
            )
        return hits

    def _read_for(self, question: _Question, unread: Unread) -> None:
        """Reads the most promising files, until none is left that could hold one of the best hits by words."""
        promising, step = self._ceilings(question, unread), 8
        while promising:
            with self._index.open() as index:
                hits = list(self._rank(index, question, self._limit, None).values())
            if len(hits) == self._limit:
                promising = [one for one in promising if one[:2] >= (hits[-1].score, hits[-1].passage.at.date())]
            self._index.read(unread.take(path for *_, path in promising[:step]))
            promising, step = promising[step:], step + step // 2

    def _ceilings(self, question: _Question, unread: Unread) -> list[tuple[float, date, str]]:
        """The most that a hit in each file could score by its words, and its latest day. Best first."""
        scores = np.max([_scores(unread, query, question, None, None) for query in question.queries], axis=0)
        best: dict[str, float] = {}
        for n in np.flatnonzero(scores):
            path = unread.paragraphs[n][0]
            best[path] = max(best.get(path, 0), float(scores[n]))

        found = []
        first = _date(self._period.since, date.min)
        last = min(_date(self._period.until, date.max), _date(question.until, date.max))
        for path, score in best.items():
            if (day := day_of(path)) is None:
                found.append((score, date.max, path))
            elif (first - day).days <= 2 and (day - last).days <= 2:  # Time zones are up to 26 hours apart.
                ended = (day - date(1970, 1, 1) + timedelta(days=2)).total_seconds()
                found.append((score * float(_freshness(np.array(ended))) if self._recent else score, day, path))
        return sorted(found, reverse=True)

    def _embed_for(self, question: _Question, *, all_read: bool) -> None:
        """With a large backlog, only the best hits by words, so that they rank fairly, and the newest passages."""
        self.behind = False
        if not self._embedder:
            return
        try:
            lacking = chosen = self._index.unembedded(self._embedder.embed)
            if len(lacking) > SMALL_BACKLOG or not all_read:
                with self._index.open() as index:
                    chosen = [*self._rank(index, question, STEP, None), *lacking[:STEP]]
            self._index.embed_passages(self._embedder.embed, chosen)
            self.behind = not (all_read and set(chosen).issuperset(lacking))
        except ModelError as error:
            self._index.warn(f"{error} Until then, search goes by words alone.")
            self._embedder = None

    def _related(self, name: str, unread: Unread) -> _Question:
        live = self._index.memory.state().live
        try:
            item = lookup.item(live, name)
        except RambleError:
            item = None
        if item or len(name) >= lookup.SHORTEST_ID:
            self._index.read(unread.take(unread.naming(item.id if item else name)))
        with self._index.open() as index:
            own = _meant(index, item, name)
        # An item lives on after it is opened, so all that was said until it was last mentioned is earlier.
        items = [item for item in live if all(one.id == item.id for one in own)]
        until = items[0].last_mentioned if items else max(one.at for one in own)
        recordings = {one.recording for one in own} - {""}

        def earlier(one: Passage) -> bool:
            return one not in own and one.recording not in recordings and (until is None or one.at <= until)

        texts = [item.text for item in items] or sorted((one.words for one in own), key=len)
        return _Question([text[:LONGEST_QUERY] for text in texts[-MOST_RELATED:]], RELATED_FLOOR, earlier, until)

    def _rank(self, index: Database, question: _Question, limit: int, embedder: Embedder | None) -> dict[int, Hit]:
        """By their numbers, best first. Without an embedder, by words alone."""
        cosines = index.similarities(embedder.embed(question.queries)) if embedder else None
        scores = np.zeros(index.size)
        for number, query in enumerate(question.queries):
            meaning = cosines[number] if cosines is not None and words.in_latin_script(query) else None
            scores = np.maximum(scores, _scores(index, query, question, meaning, embedder))

        times = index.times(np.flatnonzero(scores).tolist(), self._period)
        numbers, said = np.array(list(times), int), np.array(list(times.values()))
        if self._recent:
            scores[numbers] *= _freshness(said)
        best: list[int] = numbers[np.lexsort((-said, -scores[numbers]))].tolist()

        hits: dict[int, Hit] = {}
        seen = set()
        for start in range(0, len(best), 200):
            passages = index.passages(best[start : start + 200])
            for n in best[start : start + 200]:
                # A handwritten task stands in state.md, and in the journal too once it is closed.
                key = (passages[n].id or n, passages[n].words)
                if key not in seen and question.wanted(passages[n]):
                    seen.add(key)
                    hits[n] = _hit(passages[n], float(scores[n]), " ".join(question.queries))
                if len(hits) == limit:
                    return hits
        return hits


def _scores(
    texts: Database | Unread, query: str, question: _Question, cosines: Floats | None, embedder: Embedder | None
) -> NDArray[np.floating]:
    """Zero for what is no hit."""
    shared = np.zeros(texts.size)  # The share of the terms that each text has.
    if not (terms := words.terms(query)):
        return shared
    for term in terms:
        shared[texts.holding(term)] += question.weights[term]
    shared /= sum(question.weights[term] for term in terms)
    scores = WORDS * shared**2  # Half of a query's words say little about what it means.
    if len(terms) > 1:
        scores[texts.holding(words.fold(query))] += PHRASE
    by_words = scores * (shared >= 0.45)
    if cosines is None or embedder is None:
        return by_words
    pieces = len(embedder.tokenizer.encode(" ".join(terms), add_special_tokens=False).ids)
    floor = question.floor + STRANGENESS * max(1 - len(terms) / max(pieces, 1), 0)
    by_both = (scores + np.maximum(cosines, 0)) * ((shared > 0.99) | (cosines + WORDS / 2 * shared >= floor))
    return np.where(cosines == 0, by_words, by_both)


def _freshness(said: NDArray[np.floating]) -> NDArray[np.floating]:
    return 0.5 + 0.5 / (1 + np.maximum(time.time() - said, 0) / 86_400 / HALF_LIFE_DAYS)


def _date(moment: date | None, otherwise: date) -> date:
    return moment.date() if isinstance(moment, datetime) else moment or otherwise


def _meant(index: Database, item: Item | None, name: str) -> list[Passage]:
    if item:
        return index.named(item.id) or [Passage(STATE, 0, item.text, datetime.now().astimezone(), item.id)]
    found = index.named(name) if len(name) >= lookup.SHORTEST_ID else []
    if not found:
        raise RambleError(
            f"{name!r} is not one item, entry or kept utterance. `ramble log` and `ramble state` show the ids."
        )
    if len({one.id for one in found}) > 1 and len({one.recording for one in found}) > 1:
        raise RambleError(f"Several ids begin with {name!r}. Give more of it.")
    return found


def _hit(passage: Passage, score: float, query: str) -> Hit:
    rows, terms = passage.text.split("\n"), words.terms(query)
    best = max(rows, key=lambda row: (sum(term in words.fold(row) for term in terms), bool(row)))
    return Hit(passage, score, passage.line + rows.index(best), best)
