"""The one way to route a memo: spoken commands, then a router, then the rules that hold for every router."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial

from route import amendment
from route.commands import Command, Phrases, commands
from route.decision import Decision, Memo, Route, Router, Said, Suggestion, Suggests
from route.items import Items
from route.record import only_returns
from route.words import gist, points_back

BY_COMMAND = "command"
_UNNAMED_SUBJECT = re.compile(r"(?:he|she|they|which (?:means|i|we))\b")


def decide(memo: Memo, router: Router, phrases: Phrases) -> list[Decision]:
    """One decision for each utterance, in order. Private utterances must have been dropped already."""
    heard, amends = _obey(memo.utterances, phrases)
    items = tuple(replace(item, text=_after_commands(item.text, phrases)) for item in memo.items)
    answers = router.route(replace(memo, utterances=tuple(heard.values()), items=items)) if heard else []
    decisions = [Decision(Route.DISCARD, BY_COMMAND)] * len(memo.utterances)
    for (position, said), answer in zip(heard.items(), answers, strict=True):
        decisions[position] = _overrule(answer, said.route, memo.utterances[position].text, phrases)
    for position, earlier in amends.items():
        decisions[earlier] = Decision(Route.JOURNAL, BY_COMMAND)
        route = Route.STATE if decisions[position].route is Route.STATE else Route.JOURNAL
        decisions[position] = replace(decisions[position], route=route)
    return list(_keep_items_true(memo, decisions, amends, phrases))


def _obey(utterances: Iterable[Said], phrases: Phrases) -> tuple[dict[int, Said], dict[int, int]]:
    """What is left for the router, by position: no command phrases, and nothing that was scratched.

    And the position that each amendment ("Tuesday", "no bread") amends. It means nothing alone, so the two go as one.
    """
    heard: dict[int, Said] = {}
    amends: dict[int, int] = {}
    pending: Route | None = None
    scratched: tuple[int, Said] | None = None
    previous = -1
    for position, said in enumerate(utterances):
        spoken = commands(said.text, phrases)
        if not spoken and not pending and only_returns(said.text, phrases):
            spoken = [Command("public", "")]
        rest = spoken[-1].rest if spoken else said.text
        if not spoken and not gist(rest):  # In "Note to self. Um. ..." the command waits for real words.
            heard[position] = said
            continue
        kinds = [one.kind for one in spoken]
        for kind in kinds:
            if kind == "scratch":
                gone = heard.pop(previous, None)
                pending = gone.route if gone and rest else None
                scratched = (amends.pop(previous, previous), gone) if gone else None
            elif kind in ("journal", "state"):
                pending = Route(kind)
        # "Note to self" opens a thought of its own, while "remind me on Tuesday" may still amend.
        if scratched and rest and "journal" not in kinds and amendment.amends(rest, same_breath="scratch" in kinds):
            amends[position], gone = scratched
            heard = {kept: one for kept, one in heard.items() if kept < amends[position]}  # Less the fillers between.
            rest, pending = f"{gone.text} {rest}", pending or gone.route
        if rest:
            heard[position] = Said(said.id, rest, pending or said.route, spoken=said.text)
            pending = scratched = None
        previous = position
    return heard, amends


def _overrule(answer: Decision, commanded: Route | None, text: str, phrases: Phrases) -> Decision:
    if commanded:
        suggests = None if answer.suggests == Suggestion(Suggests.OPEN) else answer.suggests
        return replace(answer, route=commanded, by=BY_COMMAND, confidence=None, suggests=suggests)
    if answer.route is Route.DISCARD and any(one.kind == "scratch" for one in commands(text, phrases)):
        return Decision(Route.JOURNAL, BY_COMMAND)  # These words replace the scratched ones.
    return answer


def _keep_items_true(
    memo: Memo, decisions: Iterable[Decision], amends: Mapping[int, int], phrases: Phrases
) -> Iterator[Decision]:
    items = Items(memo, cache(partial(_after_commands, phrases=phrases)))
    before = ""
    for position, (said, decision) in enumerate(zip(memo.utterances, decisions, strict=True)):
        leans = bool(gist(before)) and _leans(said.text, decision)
        if position in amends:
            leans, before = True, memo.utterances[amends[position]].text
        commanded = decision.route if decision.by == BY_COMMAND else None
        yield items.settle(replace(said, route=commanded), replace(decision, leans=leans), before)
        before = "" if decision.route is Route.DISCARD else said.text


def _after_commands(text: str, phrases: Phrases) -> str:
    spoken = commands(text, phrases)
    return (spoken[-1].rest if spoken else "") or text


def _leans(text: str, decision: Decision) -> bool:
    if (
        decision.route is Route.STATE
        and not (decision.repeats or decision.closes)
        and _UNNAMED_SUBJECT.match(gist(text))
    ):
        return True
    # Without its phrase, "Remind me to pay Sam" looks like a fragment, so a command must show that it leans.
    return decision.leans and (decision.by != BY_COMMAND or points_back(text))
