"""Scoring a router on a labelled set, through the same `decide` that files."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from route.commands import Phrases
from route.decision import Correction, Decision, Memo, Route, Router, Suggestion, Suggests
from route.items import text_of
from route.labelled import LabelledMemo, Sentence, due_of
from route.record import Cover, OffRecord
from route.rules import BY_COMMAND, decide
from route.tasks import task
from route.words import words


@dataclass
class Score:
    """Counts of sentences, but closes count items. A sentence's second label (`also`) is as right as its first."""

    sentences: int = 0
    right: int = 0
    keepers: int = 0
    keepers_discarded: int = 0
    to_close: int = 0
    closed_rightly: int = 0
    closed_wrongly: int = 0
    closes_suggested: int = 0  # Of those to close.
    to_move: int = 0
    moved_rightly: int = 0
    moved_wrongly: int = 0
    moves_suggested: int = 0
    suggestions: int = 0
    to_split: int = 0
    split_rightly: int = 0
    to_leave_whole: int = 0
    left_whole: int = 0
    to_date: int = 0
    dated_rightly: int = 0
    to_leave_undated: int = 0
    dated_wrongly: int = 0  # Of those to leave undated.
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
        for sentence, decision in zip(memo.sentences, memo.by_sentence(decisions), strict=True):
            self._add_route(sentence, decision.route)
            self._add_pieces(sentence, decision)
            self._add_items(sentence.answer(), decision)

    def _add_route(self, sentence: Sentence, route: Route) -> None:
        right = route in (sentence.label, sentence.also)
        keeper = sentence.label is not Route.DISCARD
        self.sentences += 1
        self.right += right
        self.keepers += keeper
        self.keepers_discarded += keeper and route is Route.DISCARD and not right
        self.confusion[route if right else sentence.label, route] += 1

    def _add_pieces(self, sentence: Sentence, decision: Decision) -> None:
        """Only where the set says what the pieces or the date are. "I need to" before a piece counts for nothing."""
        if sentence.pieces:
            wanted, found = map(task, sentence.pieces), [task(text_of(sentence.text, one)) for one in decision.pieces]
            if list(map(words, sentence.pieces)) == [words(sentence.text)]:
                self.to_leave_whole += 1
                self.left_whole += not any(piece.words for piece in decision.pieces)
            else:
                self.to_split += 1
                self.split_rightly += found == list(wanted)
        if sentence.due:
            self.to_date += 1
            self.dated_rightly += due_of(decision) == sentence.due
        elif "due" in sentence.model_fields_set:
            self.to_leave_undated += 1
            self.dated_wrongly += due_of(decision) is not None

    def _add_items(self, answer: Decision, decision: Decision) -> None:
        self.to_close += len(answer.closes)
        self.closed_rightly += len({*decision.closes} & {*answer.closes})
        self.closed_wrongly += len({*decision.closes} - {*answer.closes})
        self.closes_suggested += any(decision.suggests == Suggestion(Suggests.CLOSE, item) for item in answer.closes)
        self.to_move += answer.moves is not None
        self.moved_rightly += decision.moves is not None and decision.moves == answer.moves
        # A mention with a date is a move, and a set need not say so.
        self.moved_wrongly += decision.moves not in (None, answer.moves, answer.repeats)
        self.moves_suggested += decision.suggests == Suggestion(Suggests.MOVE, answer.moves or "")
        self.suggestions += decision.suggests is not None
        mentioned = decision.repeats or decision.moves
        self.to_repeat += answer.repeats is not None
        self.repeated_rightly += mentioned is not None and mentioned == answer.repeats
        self.repeated_wrongly += decision.repeats not in (None, answer.repeats, answer.moves)
        self.to_lean += answer.leans
        self.leaned_rightly += decision.leans and answer.leans
        self.leaned_wrongly += decision.leans and not answer.leans


def predict(memo: Memo, router: Router, phrases: Phrases) -> list[Decision]:
    """As in filing, private and held sentences reach no router. They count as discarded."""
    hidden = [cover is not Cover.OPEN for cover in OffRecord(phrases).covers([said.text for said in memo.utterances])]
    public = tuple(said for said, off in zip(memo.utterances, hidden, strict=True) if not off)
    decisions = iter(decide(replace(memo, utterances=public), router, phrases))
    return [Decision(Route.DISCARD, BY_COMMAND) if off else next(decisions) for off in hidden]


def unseen(corrections: Sequence[Correction], memos: Sequence[LabelledMemo]) -> list[Correction]:
    """The corrections that give away no answer in the set."""
    scored = {tuple(words(sentence.text)) for memo in memos for sentence in memo.sentences}
    return [correction for correction in corrections if tuple(words(correction.text)) not in scored]
