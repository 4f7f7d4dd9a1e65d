"""One errand is one item, however many sentences circle it, and no item quotes another."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from route.decision import Decision, Memo, Piece, Route, Said
from route.tasks import task
from route.words import gist, words

_LONGEST_ITEM_WORDS = 40
# Narrow on purpose: two tasks that are taken for one would close together.
_SAME_TASK = re.compile(r"\b(?:do|get|have) (?:that|it|this)(?: done)? (?:by|before|on|today|tonight|tomorrow)\b", re.I)


def one_item_each(memo: Memo, decisions: Sequence[Decision]) -> list[Decision]:
    """A task and the next sentence, if it goes on about it, make one item: the second's, which holds both.

    That sentence is often the one that says when. Later ones only repeat the item.
    """
    heirs: dict[str, str] = {}
    joined: list[Decision] = []
    lone, quoted = None, False  # The last sentence kept: its position if it is a whole item; whether it is in one.
    for position, (said, decision) in enumerate(zip(memo.utterances, decisions, strict=True)):
        if lone is not None and _takes_over(memo.utterances[lone], said.text, decision):
            heirs[memo.utterances[lone].id] = said.id
            (first,) = joined[lone].pieces
            due = decision.due or next((piece.due for piece in decision.pieces), None) or first.due
            joined[lone] = replace(joined[lone], repeats=said.id, pieces=())
            decision = Decision(Route.STATE, decision.by, decision.confidence, leans=True, pieces=(Piece(due=due),))
        elif quoted and decision.leans and not _goes_on(said.text):
            decision = replace(decision, leans=False)
        joined.append(renamed(decision, heirs))
        if decision.route is not Route.DISCARD:
            quoted = decision.opens
            lone = position if _whole(decision) and not decision.leans and not decision.pieces[0].group else None
    return joined


def renamed(decision: Decision, heirs: Mapping[str, str]) -> Decision:
    """With each item that it names replaced by its heir, if it has one."""

    def heir(item: str | None) -> str | None:
        return heirs.get(item or "", item)

    return replace(
        decision,
        closes=tuple(heirs.get(item, item) for item in decision.closes),
        repeats=heir(decision.repeats),
        moves=heir(decision.moves),
        pieces=tuple(replace(piece, repeats=heir(piece.repeats)) for piece in decision.pieces),
        suggests=decision.suggests and replace(decision.suggests, item=heir(decision.suggests.item)),
    )


def _whole(decision: Decision) -> bool:
    """Whether the sentence is one new item, and does nothing else."""
    return decision.opens and not decision.closes and not decision.pieces[0].words


def _takes_over(first: Said, text: str, decision: Decision) -> bool:
    if decision.leans:
        return _whole(decision) and _goes_on(text)
    return first.id in (decision.repeats, decision.moves) and _adds(first.text, text)


def _goes_on(text: str) -> bool:
    """Whether a sentence that leans asks for nothing of its own, unlike "I have to tell her about it"."""
    return task(text) == gist(text) or bool(_SAME_TASK.search(text))


def _adds(first: str, more: str) -> bool:
    """Whether it does more than say the task again, and the two together can still be read at a glance."""
    known, said = words(first), gist(more).split()
    return sum(word in known for word in said) < len(said) / 2 and len(known) + len(said) <= _LONGEST_ITEM_WORDS
