"""The language model's part in routing: which of the embedded router's doubts it is asked, and what an answer weighs.

An answer moves the embedded router's log odds by a bounded amount, so no model can overturn what that is sure of.
"""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from models import Llm
from route import changes, prompt
from route.changes import Chances
from route.decision import Correction, Route, Words
from route.prompt import LONGEST_QUOTE_BYTES, Kind, Question
from route.self_test import Marks

log = logging.getLogger(__name__)

SENTENCES_A_QUESTION = 3  # On a CPU.
FIRST_QUESTIONS = 3  # A run of very few sentences may still ask these.
LONGEST_DISCARD_WORDS = 20


@dataclass(frozen=True)
class Doubt:
    """Between these chances, the embedded router is unsure."""

    above: float
    below: float
    weight: float  # Log odds, for the model's usual yes.
    bias: float = 0  # Real news of an item is less plain than the self-test's, for one.


# Chosen on the development, shipped and validation sets. A discard costs most when wrong, so its answer counts least.
DOUBTS = {
    Kind.TASK: Doubt(0.15, 0.85, weight=2, bias=-0.25),
    Kind.DISCARD: Doubt(0.3, 0.95, weight=2, bias=-0.5),
    Kind.CLOSE: Doubt(0.1, 0.97, weight=2, bias=0.5),
    Kind.MOVE: Doubt(0.2, 0.85, weight=1.5),
    Kind.SAME: Doubt(0.35, 0.8, weight=1.5),
    Kind.SPLIT: Doubt(0.3, 0.85, weight=1.5),
}


@dataclass
class Tally:
    """Of one run."""

    sentences: int = 0
    questions: int = 0

    @property
    def has_room(self) -> bool:
        return self.questions < max(FIRST_QUESTIONS, self.sentences // SENTENCES_A_QUESTION)


class Adviser:
    """Serves one memo. `marks` holds the kinds that may be asked. A `thorough` one asks about every utterance."""

    def __init__(
        self, llm: Llm, marks: Marks, tally: Tally, charter: str, corrections: Sequence[Correction], *, thorough: bool
    ) -> None:
        self._llm, self._marks, self._tally, self._thorough = llm, marks, tally, thorough
        self._system, self._corrections = prompt.system(charter), corrections
        self._answered = 0

    def take_credit(self) -> str | None:
        """The model's name, if it has answered since the last call."""
        answered, self._answered = self._answered, 0
        return f"ollama:{self._llm.name}" if answered else None

    def news(
        self, text: str, news: Mapping[str, Chances], items: Mapping[str, str], may_close: bool = True
    ) -> dict[str, Chances]:
        """With its word on whether the sentence finishes each item in doubt, or else moves it."""
        weighed = dict(news)
        for item in sorted(news, key=lambda item: -news[item].closes):
            anyway = self._thorough and news[item].closes > changes.CLOSE_ABOVE
            closes = self._weigh(Question(Kind.CLOSE, text, items[item]), news[item].closes, anyway=anyway)
            closes = closes if may_close else min(closes, changes.CLOSE_ABOVE)
            weighed[item] = replace(news[item], closes=closes)
        if news and not changes.closed(weighed):
            item = max(news, key=lambda item: news[item].moves)
            moves = self._weigh(Question(Kind.MOVE, text, items[item]), news[item].moves)
            weighed[item] = replace(weighed[item], moves=moves)
        return weighed

    def repeats(self, text: str, news: Mapping[str, Chances], items: Mapping[str, str]) -> dict[str, Chances]:
        """With its word on whether the task is the likeliest item's errand."""
        if not news:
            return {}
        item = max(news, key=lambda item: news[item].repeats)
        repeats = self._weigh(Question(Kind.SAME, text, items[item]), news[item].repeats)
        return {**news, item: replace(news[item], repeats=repeats)}

    def routes(self, text: str, chances: Mapping[Route, float]) -> dict[Route, float]:
        """With its word on whichever of a task and a discard is likelier."""
        route = max(Route.STATE, Route.DISCARD, key=chances.__getitem__)
        if route is Route.STATE or chances[route] < DOUBTS[Kind.DISCARD].above:
            route, kind = Route.STATE, Kind.TASK
        else:
            kind = Kind.DISCARD
        chance = self._weigh(Question(kind, text), chances[route], anyway=self._thorough and not self._answered)
        if route is Route.DISCARD and not _is_short_and_whole(text):
            chance = min(chance, chances[route])
        if chance == chances[route]:
            return dict(chances)
        rest = (1 - chance) / (1 - chances[route])
        return {other: chance if other is route else chances[other] * rest for other in Route}

    def split(self, text: str) -> list[Words]:
        """The tasks that the tagger proposes, if the last of them is one of its own."""
        from route import pieces  # It loads numpy, which a command that only reads does without.

        if len(proposed := pieces.split(text, sure=DOUBTS[Kind.SPLIT].above)) < 2:
            return pieces.split(text)
        question = Question(Kind.SPLIT, text, pieces.piece_text(text, proposed[-1][-1:]))
        return proposed if self._weigh(question, pieces.chance_of_split(text)) >= pieces.SURE else []

    def _weigh(self, question: Question, chance: float, *, anyway: bool = False) -> float:
        """The chance of a yes, given the embedded router's. It is unchanged if the model is not asked."""
        doubt, mark = DOUBTS[question.kind], self._marks.get(question.kind)
        in_doubt = doubt.above < chance < doubt.below
        too_long = max(len(text.encode(errors="replace")) for text in (question.sentence, question.other))
        if not mark or not (anyway or in_doubt) or not (self._thorough or self._tally.has_room):
            return chance
        self._tally.questions += 1
        odds = self._llm.odds_of_yes(self._system, f"{prompt.rulings(question, self._corrections)}{question}")
        weighed = chance
        if odds is not None and 0 < chance < 1 and too_long <= LONGEST_QUOTE_BYTES:  # Else it saw only the two ends.
            weighed = 1 / (1 + (1 - chance) / chance * math.exp(-doubt.weight * mark.lean(odds) - doubt.bias))
        self._answered += odds is not None
        answer = "neither yes nor no" if odds is None else f"{'yes' if odds > 0 else 'no'} ({odds:+.1f})"
        log.debug("%s %s; chance %.2f -> %.2f", str(question).replace("\n", " "), answer, chance, weighed)
        return weighed


def _is_short_and_whole(text: str) -> bool:
    """A piece of a sentence may look like stray talk to a model that sees nothing else."""
    return (
        len(text.split()) <= LONGEST_DISCARD_WORDS and not text[:1].islower() and not text.endswith(("...", ",", "-"))
    )
