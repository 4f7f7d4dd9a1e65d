"""One errand is one item, however many sentences circle it."""

import re
from collections.abc import Sequence
from dataclasses import replace

from route.decision import Decision, Memo, Route

# Narrow on purpose: two tasks that are taken for one would close together.
_SAME_TASK = re.compile(r"\b(?:do|get|have) (?:that|it|this)(?: done)? (?:by|before|on|today|tonight|tomorrow)\b", re.I)


def one_item_each(memo: Memo, decisions: Sequence[Decision]) -> list[Decision]:
    """A task and a sentence that only goes on about it make one item, the second's, which holds both."""
    heirs: dict[str | None, str] = {}
    task = None
    for said, decision in zip(memo.utterances, decisions, strict=True):
        if task and decision.leans and _SAME_TASK.search(said.text):
            heirs[task] = said.id
        if decision.route is not Route.DISCARD:
            task = said.id if decision.route is Route.STATE and not decision.repeats and not decision.leans else None
    return [
        replace(
            decision,
            closes=heirs.get(decision.closes, decision.closes),
            repeats=heirs.get(said.id) or heirs.get(decision.repeats, decision.repeats),
        )
        for said, decision in zip(memo.utterances, decisions, strict=True)
    ]
