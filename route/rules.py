"""The one way to route a memo: spoken commands, then a router, then the rules that hold for every router."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from route.commands import Command, Phrases, command, commands
from route.decision import Decision, Memo, Route, Router, Said
from route.words import gist, words

BY_COMMAND = "command"

_ASKING = re.compile(
    r"^(?:(?:i|we) )?(?:still |really |also )*"
    r"(?:(?:need|have|got|'ve got|remember|don't forget) to|gotta|must|should|to|about|that) "
)
_STILL_OPEN = re.compile(
    r"\bstill (?:haven't|hasn't|have not|has not|not|need|needs|have to|waiting)\b|(?:n't|\bnot)\b.{0,60}\byet\b"
)


def decide(memo: Memo, router: Router, phrases: Phrases) -> list[Decision]:
    """One decision for each utterance, in order. Private utterances must have been dropped already."""
    heard = _obey(memo.utterances, phrases)
    routed = _route(router, replace(memo, utterances=tuple(heard.values())))
    return list(_keep_items_true(memo, heard, dict(zip(heard, routed, strict=True)), phrases))


def _route(router: Router, memo: Memo) -> list[Decision]:
    return router.route(memo) if memo.utterances else []


def _obey(utterances: Iterable[Said], phrases: Phrases) -> dict[int, Said]:
    """What is left for the router, by position: no command phrases, and nothing that was scratched."""
    heard: dict[int, Said] = {}
    pending: Route | None = None
    previous = -1
    for position, said in enumerate(utterances):
        spoken = commands(said.text, phrases)
        rest = spoken[-1].rest if spoken else said.text
        if not spoken and not gist(rest):  # In "Note to self. Um. ..." the command waits for real words.
            heard[position] = said
            continue
        for kind in (one.kind for one in spoken):
            if kind == "scratch":
                scratched = heard.pop(previous, None)
                pending = scratched.route if scratched and rest else None
            elif kind in ("journal", "state"):
                pending = Route(kind)
        if rest:
            heard[position] = Said(said.id, rest, pending)
            pending = None
        previous = position
    return heard


def _keep_items_true(
    memo: Memo, heard: dict[int, Said], routed: dict[int, Decision], phrases: Phrases
) -> Iterator[Decision]:
    live = {item.id: _task(item.text, phrases) for item in memo.items}
    for position, said in enumerate(memo.utterances):
        if position not in heard:
            yield Decision(Route.DISCARD, BY_COMMAND)
            continue
        decision = _overrule(routed[position], heard[position], command(said.text, phrases))
        leans = decision.leans and position > 0 and bool(gist(memo.utterances[position - 1].text))
        task = _task(f"{memo.utterances[position - 1].text} {said.text}" if leans else said.text, phrases)
        same = next((item for item, known in live.items() if known == task), None)
        if decision.closes and decision.closes == same and decision.by != BY_COMMAND:
            decision = replace(decision, route=Route.STATE)  # Saying the task again is not doing it.
        if decision.route is Route.STATE:
            repeats = same or (decision.repeats if decision.repeats in live else None)
            yield replace(decision, closes=None, repeats=repeats, leans=leans and not repeats)
            if not repeats:
                live[said.id] = task
        else:
            done = decision.route is Route.JOURNAL and not _STILL_OPEN.search(" ".join(words(said.text)))
            closes = decision.closes if done and decision.closes in live else None
            yield replace(decision, closes=closes, repeats=None, leans=False)
            live.pop(closes or "", None)


def _overrule(decision: Decision, heard: Said, spoken: Command | None) -> Decision:
    if heard.route:
        return replace(decision, route=heard.route, by=BY_COMMAND, confidence=None)
    if spoken and spoken.kind == "scratch" and decision.route is Route.DISCARD:
        return Decision(Route.JOURNAL, BY_COMMAND)  # These words replace the scratched ones.
    return decision


def _task(text: str, phrases: Phrases) -> str:
    """The same for "Buy milk", "I need to buy milk." and "Oh, remind me to buy milk"."""
    spoken = command(text, phrases)
    return _ASKING.sub("", gist(spoken.rest if spoken and spoken.rest else text).replace("i've ", "i 've ")) or text
