"""What the embedded router's models make of one sentence, as chances.

Two small ones glance at every sentence. The reader then reads those that may be a task, or news of an item.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache

import numpy as np

from models.embedder import Floats, shared_embedder
from route.changes import Chances
from route.classifier import Classifier, Opinion
from route.decision import Route
from route.features import Reading
from route.live import Live
from route.pieces import clauses, piece_text
from route.reader import News, Passage, Reader, Task, nearest
from route.speech import Speech, context
from route.tasks import named_most, task

# How much the speech network counts for against the classifier, in the glance.
SPEECH_COUNTS = 0.5
DISCARD_LEAD = 0.15  # The most that the classifier adds, since it cannot tell a piece of a keeper from a false start.
READ_ABOVE = 0.02  # A sentence that is less likely a task, and near no item, is not worth the reader's time.

# Log odds are weighed and added. Fitted to the tuning fortnights, the shipped set and scripts/router/validation*.jsonl.
TASK_WEIGHTS = (0.6, 0.55, 0.55)  # The reader's, the glance's, and a constant.
CLOSE_WEIGHTS = (0.9, 0.4, -0.6)  # The reader's, the classifier's, and a constant.
LINK_DOUBT = 0.04  # The classifier is often sure, and wrong, that a long sentence closes nothing.

SAME_MEANING, SAME_KIND = 0.9, 0.3


@dataclass(frozen=True)
class Setting:
    """Where a sentence stands."""

    before: str | None = None
    after: str | None = None
    current: str | None = None  # The item just spoken of.
    brought_up_by: str = ""  # The sentence that did so.


@dataclass(frozen=True)
class Verdict:
    routes: Mapping[Route, float]
    news: Mapping[str, Chances] = field(default_factory=dict)
    new: float = 0  # That it holds a task which is not on the list.
    leans: float = 0  # If it does.


@cache
def _shipped() -> tuple[Classifier, Speech, Reader]:
    """Loaded once in a process: a watcher or a listener makes a new router for every filing."""
    return Classifier.load(), Speech.load(), Reader()


class Judge:
    def __init__(self) -> None:
        self.classifier, self._speech, reader = _shipped()
        self.opinion = lru_cache(maxsize=512)(self._form_opinion)  # Enough for the memos that are read ahead.
        self.item = lru_cache(maxsize=1024)(self._form_opinion)  # Live items come back often. About 200 kB each.
        self.read = lru_cache(maxsize=512)(reader.read)

    def glance(self, text: str, setting: Setting) -> Verdict:
        """For a language that the reader does not know."""
        return Verdict(self._glance(text, setting, np.zeros((0, 2), np.float32)))

    def verdict(self, text: str, setting: Setting, live: Live, *, commanded: bool = False) -> Verdict:
        sentence, wordings = self.opinion(text), live.shortlist(text)
        if setting.current:
            wordings[setting.current] = live.texts[setting.current]
        items = {item: self.item(wording) for item, wording in wordings.items()}
        links = self.classifier.links(sentence, list(items.values()))
        glance, rarity = self._glance(text, setting, links), self.classifier.weights["rarity"]
        near = nearest(sentence.reading, {item: one.reading for item, one in items.items()}, setting.current, rarity)
        if not (near or commanded or glance[Route.STATE] > READ_ABOVE):
            return Verdict(glance)
        shown = tuple(wordings[item] for item in near)
        asks, told = self.read(Passage(text, setting.before or "", shown, wordings.get(setting.current or "")))
        state = _weighed(TASK_WEIGHTS, _odds(1 - float(asks[Task.NONE])), _odds(glance[Route.STATE]))
        new = float(asks[Task.NEW] + asks[Task.LEANS])
        linked, news = dict(zip(items, links[:, 0].tolist(), strict=True)), {}
        for item, read in zip(near, self._by_clause(text, shown, told).tolist(), strict=True):
            # The classifier weighs three items at most, and a shopping trip may finish more.
            link = linked[item] or float(self.classifier.links(sentence, [items[item]])[0, 0])
            ends = read[News.DONE] + read[News.DROPPED] + read[News.STRUCK]
            by_link = _odds(link, LINK_DOUBT)
            by_link = max(by_link, by_link * read[News.DONE] / ends)  # It has learnt little of the other endings.
            closes = _weighed(CLOSE_WEIGHTS, _odds(ends), by_link)
            repeats = math.sqrt(max(1 - new, 0) * (read[News.OPEN] + read[News.MOVED]))
            closes = 0 if _restates(sentence, items[item]) else closes
            news[item] = Chances(closes, read[News.DROPPED] / ends, read[News.MOVED], repeats)
        discard = min(glance[Route.DISCARD], 1 - state)
        routes = {Route.JOURNAL: 1 - state - discard, Route.STATE: state, Route.DISCARD: discard}
        return Verdict(routes, news, new, float(asks[Task.LEANS]) / new)

    def _by_clause(self, text: str, items: tuple[str, ...], told: Floats) -> Floats:
        """The reader lets one item's "not yet" colour the rest. So a clause about another is read again, alone."""
        about = [n for n, read in enumerate(told) if read[News.NONE] < 0.5]
        if len(about) < 2 or told[about, News.OPEN].max() < 0.5:
            return told
        parts = [piece_text(text, (span,)) + "." for span in clauses(text)]
        own = {n: named_most(task(items[n]), parts) for n in about}
        if len(parts) < 2 or any(clause not in own.values() for clause in range(len(parts))):
            return told  # A clause that names no item may undo the others.
        told = told.copy()
        for n, clause in own.items():
            if clause is not None:
                told[n] = self.read(Passage(parts[clause], items=items))[1][n]
        return told

    def _glance(self, text: str, setting: Setting, links: Floats) -> dict[Route, float]:
        """A weighted geometric mean, so that either model can veto what it is sure is wrong."""
        sentence = self.opinion(text)
        others = [self.opinion(one) if one else None for one in (setting.before, setting.after, setting.brought_up_by)]
        around = [one for one in (others[0], sentence, others[1]) if one]
        journal, state, discard, leans = self.classifier.routes(around, int(bool(others[0])), links).tolist()
        written = np.array([journal, state + leans, discard])
        parts = self._speech.parts(
            sentence.reading, context(sentence.reading, *(one.reading if one else None for one in others))
        )
        journal, state, discard, leans, closes, repeats, circles = parts.tolist()
        spoken = np.array([journal + closes, state + leans + repeats + circles, discard])
        both = written ** (1 - SPEECH_COUNTS) * spoken**SPEECH_COUNTS
        _, state, discard = (both / both.sum()).tolist()
        discard = min(discard, float(spoken[-1]) + DISCARD_LEAD)
        return {Route.JOURNAL: 1 - state - discard, Route.STATE: state, Route.DISCARD: discard}

    def _form_opinion(self, text: str) -> Opinion:
        return self.classifier.opinion(Reading(text, shared_embedder().read(text)))


def _restates(sentence: Opinion, item: Opinion) -> bool:
    """Nearly the item's words, and the same kind of sentence, as when a correction made an item of a report."""
    meaning = sentence.reading.tokens.embedding @ item.reading.tokens.embedding
    return bool(meaning > SAME_MEANING and abs(sentence.leaning - item.leaning).sum() / 2 < SAME_KIND)


def _odds(chance: float, doubt: float = 1e-3) -> float:
    """Log odds, of a chance that is no surer than `doubt` allows."""
    chance = min(max(chance, doubt), 1 - doubt)
    return math.log(chance / (1 - chance))


def _weighed(weights: tuple[float, ...], *signs: float) -> float:
    return 1 / (1 + math.exp(-np.dot(weights, (*signs, 1))))
