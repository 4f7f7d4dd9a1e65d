"""Scoring a router on a labelled set, through the same `decide` that files."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from route.commands import Phrases
from route.decision import Correction, Decision, Memo, Route, Router
from route.labelled import LabelledMemo, Sentence
from route.record import Cover, OffRecord
from route.rules import BY_COMMAND, decide
from route.words import words


@dataclass
class Score:
    """Counts of sentences. A sentence's second label (`also`) is as right as its first."""

    sentences: int = 0
    right: int = 0
    keepers: int = 0
    keepers_discarded: int = 0
    to_close: int = 0
    closed_rightly: int = 0
    closed_wrongly: int = 0
    to_repeat: int = 0
    repeated_rightly: int = 0
    repeated_wrongly: int = 0
    to_lean: int = 0
    leaned_rightly: int = 0
    leaned_wrongly: int = 0
    confusion: Counter[tuple[Route, Route]] = field(default_factory=Counter)  # By label, then by route.

    @property
    def accuracy(self) -> float:
        return self.right / self.sentences

    def add(self, memo: LabelledMemo, decisions: Sequence[Decision]) -> None:
        for sentence, decision in zip(memo.sentences, decisions, strict=True):
            self._add_route(sentence, decision.route)
            self._add_items(sentence.answer(), decision)

    def _add_route(self, sentence: Sentence, route: Route) -> None:
        right = route in (sentence.label, sentence.also)
        keeper = sentence.label is not Route.DISCARD
        self.sentences += 1
        self.right += right
        self.keepers += keeper
        self.keepers_discarded += keeper and route is Route.DISCARD and not right
        self.confusion[route if right else sentence.label, route] += 1

    def _add_items(self, answer: Decision, decision: Decision) -> None:
        self.to_close += answer.closes is not None
        self.closed_rightly += decision.closes is not None and decision.closes == answer.closes
        self.closed_wrongly += decision.closes not in (None, answer.closes)
        self.to_repeat += answer.repeats is not None
        self.repeated_rightly += decision.repeats is not None and decision.repeats == answer.repeats
        self.repeated_wrongly += decision.repeats not in (None, answer.repeats)
        self.to_lean += answer.leans
        self.leaned_rightly += decision.leans and answer.leans
        self.leaned_wrongly += decision.leans and not answer.leans


def predict(memo: Memo, router: Router, phrases: Phrases) -> list[Decision]:
    """As in filing, private and held sentences reach no router. They count as discarded."""
    hidden = [cover is not Cover.OPEN for cover in OffRecord(phrases).covers([said.text for said in memo.utterances])]
    public = tuple(said for said, off in zip(memo.utterances, hidden, strict=True) if not off)
    decisions = iter(decide(Memo(public, memo.items, memo.language), router, phrases))
    return [Decision(Route.DISCARD, BY_COMMAND) if off else next(decisions) for off in hidden]


def unseen(corrections: Sequence[Correction], memos: Sequence[LabelledMemo]) -> list[Correction]:
    """The corrections that give away no answer in the set."""
    scored = {tuple(words(sentence.text)) for memo in memos for sentence in memo.sentences}
    return [correction for correction in corrections if tuple(words(correction.text)) not in scored]
