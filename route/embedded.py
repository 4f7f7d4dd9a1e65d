"""The embedded router: turns the classifier's chances into decisions, with doubt going to the journal."""

from collections.abc import Sequence
from functools import cache, lru_cache

from models.embedder import Embedder, Floats
from route.classifier import Classifier, Kind, Opinion
from route.decision import Correction, Decision, Memo, Route
from route.features import Reading
from route.language import LANGUAGES, Lexicon
from route.lessons import Lessons
from route.words import holds_figure, words

BY = "embedded"

# The least chance at which each is done, chosen with `scripts/train-router --validate` and the shipped set.
DISCARD_ABOVE = 0.85
CLOSE_ABOVE = 0.82
REPEAT_ABOVE = 0.6
LEAN_ABOVE = 0.3
FOREIGN_STATE_ABOVE = 0.8

# Shares of known words: below the first it closes nothing, and below the second it discards nothing.
UNDERSTOOD = 0.5
FLUENT = 0.8

LONGEST_DISCARD_WORDS = 50
SAME_MEANING, SAME_KIND = 0.9, 0.3


@cache
def _shipped() -> tuple[Classifier, Embedder]:
    """Loaded once in a process: a watcher or a listener makes a new router for every filing."""
    return Classifier.load(), Embedder()


class EmbeddedRouter:
    def __init__(
        self,
        corrections: Sequence[Correction] = (),
        classifier: Classifier | None = None,
        embedder: Embedder | None = None,
    ) -> None:
        self._classifier = classifier or _shipped()[0]
        self._embedder = embedder or _shipped()[1]
        self._lexicon = Lexicon({code: self._classifier.words(code) for code in LANGUAGES})
        self._lessons = Lessons([(self._form_opinion(one.text), one.route) for one in corrections])
        self._opinion = lru_cache(maxsize=512)(self._form_opinion)  # Enough for the memos that are read ahead.
        self._items: dict[str, Opinion] = {}  # By text. Live items come back with every memo.

    def route(self, memo: Memo) -> list[Decision]:
        self._items = {item.text: self._items.get(item.text) or self._opinion(item.text) for item in memo.items}
        live = {item.id: self._items[item.text] for item in memo.items}
        familiar = self._familiarity(memo)
        decisions = []
        for position, said in enumerate(memo.utterances):
            around = [self._opinion(one.text) for one in memo.utterances[max(0, position - 1) : position + 2]]
            own = min(position, 1)
            links = self._classifier.links(around[own], list(live.values())) * (familiar >= UNDERSTOOD)
            kinds = self._classifier.routes(around, own, links)
            links[[_restates(around[own], item) for item in live.values()], 0] = 0
            route = said.route or self._lessons.ruling(said.text) or self._choose(around[own], kinds, links, familiar)
            decision = _decision(route, kinds, links, list(live))
            if decision.route is Route.STATE and not decision.repeats:
                before = memo.utterances[position - 1].text + " " if decision.leans and position else ""
                live[said.id] = self._opinion(before + said.text)
            live.pop(decision.closes or "", None)
            decisions.append(decision)
        return decisions

    def _familiarity(self, memo: Memo) -> float:
        """From 0 to 1. Whisper's verdict on the language stands, unless most of the words belie it."""
        share = self._lexicon.share(" ".join(said.text for said in memo.utterances))
        if memo.language is None:
            return share
        return float(memo.language in LANGUAGES and share >= UNDERSTOOD)

    def _choose(self, sentence: Opinion, kinds: Floats, links: Floats, familiar: float) -> Route:
        chances, text = _chances(kinds), sentence.reading.text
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
        return Route.STATE if max(chances, key=chances.__getitem__) is Route.STATE else Route.JOURNAL

    def _form_opinion(self, text: str) -> Opinion:
        return self._classifier.opinion(Reading(text, self._embedder.read(text)))


def _restates(sentence: Opinion, item: Opinion) -> bool:
    """Nearly the item's words, and the same kind of sentence, as when a correction made an item of a report."""
    meaning = sentence.reading.tokens.embedding @ item.reading.tokens.embedding
    return bool(meaning > SAME_MEANING and abs(sentence.leaning - item.leaning).sum() / 2 < SAME_KIND)


def _chances(kinds: Floats) -> dict[Route, float]:
    journal, state, discard, leans = kinds.tolist()
    return {Route.JOURNAL: journal, Route.STATE: state + leans, Route.DISCARD: discard}


def _decision(route: Route, kinds: Floats, links: Floats, items: Sequence[str]) -> Decision:
    chance = _chances(kinds)[route]
    closing, repeating = links.max(axis=0, initial=0).tolist()
    if route is Route.JOURNAL and closing > CLOSE_ABOVE:
        return Decision(route, BY, closing, closes=items[int(links[:, 0].argmax())])
    if route is Route.STATE and repeating > REPEAT_ABOVE:
        return Decision(route, BY, repeating, repeats=items[int(links[:, 1].argmax())])
    return Decision(route, BY, chance, leans=route is Route.STATE and float(kinds[Kind.LEANS]) > LEAN_ABOVE * chance)
