"""The embedded router: turns the classifier's chances into decisions, with doubt going to the journal."""

from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from heapq import nlargest

import numpy as np

from models.embedder import Embedder, Floats
from route.classifier import Classifier, Opinion
from route.decision import Correction, Decision, Memo, Route
from route.features import Reading
from route.language import LANGUAGES, Lexicon
from route.lessons import Lessons
from route.speech import CURRENT_FOR, Part, Speech, context
from route.words import holds_figure, trigrams, words

BY = "embedded"

# How much the speech network counts for against the classifier, in choosing a route.
SPEECH_COUNTS = 0.5
DISCARD_LEAD = 0.15  # The most that the classifier adds, since it cannot tell a piece of a keeper from a false start.

# The least chance at which each is done, chosen on the shipped set and scripts/router/validation.jsonl.
STATE_ABOVE = 0.5
DISCARD_ABOVE = 0.78
CLOSE_ABOVE = 0.82
REPEAT_ABOVE = 0.6
CIRCLE_ABOVE = 0.5
LEAN_ABOVE = 0.3
FOREIGN_STATE_ABOVE = 0.8

SHORTLIST = 64  # Of a longer list, a sentence is set beside the items that share most spelling with it.

# Shares of known words: below the first it closes nothing, and below the second it discards nothing.
UNDERSTOOD = 0.5
FLUENT = 0.8

LONGEST_DISCARD_WORDS = 50
SAME_MEANING, SAME_KIND = 0.9, 0.3


@cache
def _shipped() -> tuple[Classifier, Embedder, Speech]:
    """Loaded once in a process: a watcher or a listener makes a new router for every filing."""
    return Classifier.load(), Embedder(), Speech.load()


class EmbeddedRouter:
    def __init__(
        self,
        corrections: Sequence[Correction] = (),
        classifier: Classifier | None = None,
        embedder: Embedder | None = None,
    ) -> None:
        self._classifier = classifier or _shipped()[0]
        self._embedder = embedder or _shipped()[1]
        self._speech = _shipped()[2]
        self._lexicon = Lexicon({code: self._classifier.words(code) for code in LANGUAGES})
        self._lessons = Lessons([(self._form_opinion(one.text), one.route) for one in corrections if not one.item])
        self._opinion = lru_cache(maxsize=512)(self._form_opinion)  # Enough for the memos that are read ahead.
        self._item = lru_cache(maxsize=4 * SHORTLIST)(self._form_opinion)  # Live items come back with every memo.
        self._spelling = cache(trigrams)

    def route(self, memo: Memo) -> list[Decision]:
        live = {item.id: item.text for item in memo.items}
        familiar = self._familiarity(memo)
        decisions = []
        current: tuple[str, Reading] | None = None  # The item just spoken of, and the sentence that brought it up.
        since = 0
        for position, said in enumerate(memo.utterances):
            current = current if current and current[0] in live and position - since <= CURRENT_FOR else None
            around = [self._opinion(one.text) for one in memo.utterances[max(0, position - 1) : position + 2]]
            own = min(position, 1)
            sentence, items = around[own], self._shortlist(said.text, live)
            links = self._classifier.links(sentence, list(items.values())) * (familiar >= UNDERSTOOD)
            before, after = (around[n].reading if 0 <= n < len(around) else None for n in (own - 1, own + 1))
            setting = context(sentence.reading, before, after, current[1] if current else None)
            parts = self._speech.parts(sentence.reading, setting)
            chances = _chances(self._classifier.routes(around, own, links), parts)
            links[[_restates(sentence, item) for item in items.values()], 0] = 0
            route = said.route or self._lessons.ruling(said.text) or self._choose(sentence, chances, links, familiar)
            circled = current[0] if current and familiar >= UNDERSTOOD and not said.route else None
            decision = _decision(route, chances[route], parts, dict(zip(items, links, strict=True)), circled)
            if decision.route is Route.STATE:
                item, since = decision.repeats or said.id, position
                live.setdefault(item, f"{before.text} {said.text}" if decision.leans and before else said.text)
                current = current if current and current[0] == item else (item, sentence.reading)
            for item in decision.closes:
                del live[item]
            decisions.append(decision)
        return decisions

    def _shortlist(self, text: str, live: Mapping[str, str]) -> dict[str, Opinion]:
        spelling = trigrams(text)

        def shared(item: str) -> float:
            own = self._spelling(live[item])
            return len(own & spelling) / (len(own) + 5)

        chosen = live if len(live) <= SHORTLIST else nlargest(SHORTLIST, live, key=shared)
        return {item: self._item(live[item]) for item in chosen}

    def _familiarity(self, memo: Memo) -> float:
        """From 0 to 1. Whisper's verdict on the language stands, unless most of the words belie it."""
        share = self._lexicon.share(" ".join(said.text for said in memo.utterances))
        if memo.language is None:
            return share
        return float(memo.language in LANGUAGES and share >= UNDERSTOOD)

    def _choose(self, sentence: Opinion, chances: Mapping[Route, float], links: Floats, familiar: float) -> Route:
        text = sentence.reading.text
        if familiar < UNDERSTOOD:
            return Route.STATE if chances[Route.STATE] > FOREIGN_STATE_ABOVE else Route.JOURNAL
        if links[:, 0].max(initial=0) > CLOSE_ABOVE:
            return Route.JOURNAL
        disposable = self._lexicon.share(text) >= UNDERSTOOD and len(words(text)) <= LONGEST_DISCARD_WORDS
        taught = self._lessons.follow(sentence)
        if taught and (disposable or taught is not Route.DISCARD):
            return taught
        if disposable and familiar >= FLUENT and chances[Route.DISCARD] > DISCARD_ABOVE and not holds_figure(text):
            return Route.DISCARD
        return Route.STATE if chances[Route.STATE] > STATE_ABOVE else Route.JOURNAL

    def _form_opinion(self, text: str) -> Opinion:
        return self._classifier.opinion(Reading(text, self._embedder.read(text)))


def _restates(sentence: Opinion, item: Opinion) -> bool:
    """Nearly the item's words, and the same kind of sentence, as when a correction made an item of a report."""
    meaning = sentence.reading.tokens.embedding @ item.reading.tokens.embedding
    return bool(meaning > SAME_MEANING and abs(sentence.leaning - item.leaning).sum() / 2 < SAME_KIND)


def _chances(kinds: Floats, parts: Floats) -> dict[Route, float]:
    """A weighted geometric mean, so that either can veto what it is sure is wrong."""
    journal, state, discard, leans = kinds.tolist()
    written = np.array([journal, state + leans, discard])
    journal, state, discard, leans, closes, repeats, circles = parts.tolist()
    spoken = np.array([journal + closes, state + leans + repeats + circles, discard])
    both = written ** (1 - SPEECH_COUNTS) * spoken**SPEECH_COUNTS
    _, state, discard = (both / both.sum()).tolist()
    discard = min(discard, float(spoken[-1]) + DISCARD_LEAD)
    return {Route.JOURNAL: 1 - state - discard, Route.STATE: state, Route.DISCARD: discard}


def _decision(route: Route, chance: float, parts: Floats, links: Mapping[str, Floats], current: str | None) -> Decision:
    (closing, closed), (repeating, repeated) = (
        max(((float(link[n]), item) for item, link in links.items()), default=(0, None)) for n in (0, 1)
    )
    if route is Route.JOURNAL and closed and closing > CLOSE_ABOVE:
        return Decision(route, BY, closing, closes=(closed,))
    if route is not Route.STATE:
        return Decision(route, BY, chance)
    if repeating > REPEAT_ABOVE:
        return Decision(route, BY, repeating, repeats=repeated)
    task = float(parts[[Part.STATE, Part.LEANS, Part.REPEATS, Part.CIRCLES]].sum())
    if current and parts[Part.CIRCLES] > CIRCLE_ABOVE * task:
        return Decision(route, BY, float(parts[Part.CIRCLES]), repeats=current)
    return Decision(route, BY, chance, leans=float(parts[Part.LEANS]) > LEAN_ABOVE * task)
