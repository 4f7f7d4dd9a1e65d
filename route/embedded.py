"""The embedded router: turns the classifier's chances into decisions, with doubt going to the journal."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from models.embedder import Embedder, Floats
from route.classifier import Classifier, Kind, Opinion
from route.decision import Correction, Decision, Memo, Route, Said
from route.features import Reading
from route.language import LANGUAGES, Lexicon

BY = "embedded"
ROUTES = (Route.JOURNAL, Route.STATE, Route.DISCARD)

# The least chance at which each is done, chosen with `scripts/train-router --validate`.
DISCARD_ABOVE = 0.75
CLOSE_ABOVE = 0.75
REPEAT_ABOVE = 0.55
LEAN_ABOVE = 0.3


class EmbeddedRouter:
    def __init__(
        self,
        corrections: Sequence[Correction] = (),
        classifier: Classifier | None = None,
        embedder: Embedder | None = None,
    ) -> None:
        self._classifier = classifier or Classifier.load()
        self._embedder = embedder or Embedder()
        self._lexicon = Lexicon({code: str(self._classifier.weights[f"words.{code}"]).split() for code in LANGUAGES})
        self._opinion = lru_cache(maxsize=256)(self._form_opinion)  # Live items come back with every memo.

    def route(self, memo: Memo) -> list[Decision]:
        opinions = [self._opinion(said.text) for said in memo.utterances]
        live = {item.id: self._opinion(item.text) for item in memo.items}
        known = self._knows(memo)
        decisions = []
        for position, said in enumerate(memo.utterances):
            links = self._classifier.links(opinions[position], list(live.values()))
            chances = self._classifier.routes(opinions, position, links)
            decision = self._decide(said, chances, links if known else links * 0, list(live), known)
            if decision.route is Route.STATE and not decision.repeats:
                before = memo.utterances[position - 1].text + " " if decision.leans and position else ""
                live[said.id] = self._opinion(before + said.text)
            live.pop(decision.closes or "", None)
            decisions.append(decision)
        return decisions

    def _decide(self, said: Said, kinds: Floats, links: Floats, items: Sequence[str], known: bool) -> Decision:
        chances = np.array([kinds[Kind.JOURNAL], kinds[Kind.STATE] + kinds[Kind.LEANS], kinds[Kind.DISCARD]])
        closing, repeating = links.max(axis=0, initial=0)
        if said.route:
            route = said.route
        elif closing > CLOSE_ABOVE:
            route = Route.JOURNAL
        elif chances[2] > DISCARD_ABOVE and known and self._lexicon.share(said.text) > 0.5:
            route = Route.DISCARD
        else:
            route = ROUTES[chances[:2].argmax()]
        confidence = round(float(chances[ROUTES.index(route)]), 3)
        if route is Route.JOURNAL and closing > CLOSE_ABOVE:
            return Decision(route, BY, round(float(closing), 3), closes=items[links[:, 0].argmax()])
        if route is Route.STATE and repeating > REPEAT_ABOVE:
            return Decision(route, BY, confidence, repeats=items[links[:, 1].argmax()])
        return Decision(
            route, BY, confidence, leans=bool(route is Route.STATE and kinds[Kind.LEANS] > LEAN_ABOVE * chances[1])
        )

    def _knows(self, memo: Memo) -> bool:
        if memo.language:
            return memo.language in LANGUAGES
        return self._lexicon.share(" ".join(said.text for said in memo.utterances)) > 0.6

    def _form_opinion(self, text: str) -> Opinion:
        return self._classifier.opinion(Reading(text, self._embedder.read(text)))
