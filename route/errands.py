"""One errand is one item, however many sentences circle it, and no item quotes another."""

import re
from collections.abc import Sequence
from dataclasses import replace

from route.decision import Decision, Memo, Route
from route.tasks import task
from route.words import gist, words

_LONGEST_ITEM_WORDS = 40
# Narrow on purpose: two tasks that are taken for one would close together.
_SAME_TASK = re.compile(r"\b(?:do|get|have) (?:that|it|this)(?: done)? (?:by|before|on|today|tonight|tomorrow)\b", re.I)


def one_item_each(memo: Memo, decisions: Sequence[Decision]) -> list[Decision]:
    """A task and the next sentence, if it goes on about it, make one item: the second's, which holds both.

    That sentence is often the one that says when. Later ones only repeat the item.
    """
    heirs: dict[str | None, str] = {}
    joined: list[Decision] = []
    lone, quoted = None, False  # The last sentence kept: if it is all of an item, and whether it is in one.
    for said, decision in zip(memo.utterances, decisions, strict=True):
        goes_on = decision.leans and _goes_on(said.text)
        if lone and (goes_on or (decision.repeats == lone.id and _adds(lone.text, said.text))):
            heirs[lone.id] = said.id
            decision = replace(decision, repeats=None, leans=True)
        elif quoted and not goes_on:
            decision = replace(decision, leans=False)
        joined.append(decision)
        if decision.route is not Route.DISCARD:
            quoted = decision.route is Route.STATE and not decision.repeats
            lone = said if quoted and not decision.leans else None
    return [
        replace(
            decision,
            closes=heirs.get(decision.closes, decision.closes),
            repeats=heirs.get(said.id) or heirs.get(decision.repeats, decision.repeats),
        )
        for said, decision in zip(memo.utterances, joined, strict=True)
    ]


def _goes_on(text: str) -> bool:
    """Whether a sentence that leans asks for nothing of its own, unlike "I have to tell her about it"."""
    return task(text) == gist(text) or bool(_SAME_TASK.search(text))


def _adds(first: str, more: str) -> bool:
    """Whether it does more than say the task again, and the two together can still be read at a glance."""
    known, said = words(first), gist(more).split()
    return sum(word in known for word in said) < len(said) / 2 and len(known) + len(said) <= _LONGEST_ITEM_WORDS
