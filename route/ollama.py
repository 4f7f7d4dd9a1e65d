"""The Ollama router: asks about a few utterances at a time, and accepts only labels and item numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from models import BadReply, Llm, PromptTooLong
from route import prompt
from route.decision import Correction, Decision, Memo, Route, Said
from route.tasks import other_object, task
from route.words import words

MOST_UTTERANCES = 12
BYTES_PER_TOKEN = 3  # Prose has about 4. Where that is still too hopeful, the server refuses and the room is halved.
REPLY_TOKENS = 16  # For each utterance.
LEAST_ROOM = 400


@dataclass(frozen=True)
class _Question:
    system: str
    prompt: str
    choices: dict[str, dict[str, Decision]]  # For each utterance's number, what each allowed answer means.


class OllamaRouter:
    def __init__(self, llm: Callable[[], Llm], charter: str = "", corrections: Sequence[Correction] = ()) -> None:
        self._llm = llm
        self._charter = charter
        latest = {tuple(words(correction.text)): correction for correction in corrections if not correction.item}
        self._corrections = list(latest.values())
        self._taught = {said: Route(correction.route) for said, correction in latest.items()}

    def route(self, memo: Memo) -> list[Decision]:
        llm = self._llm()
        decisions: list[Decision] = []
        live = {item.id: item for item in memo.items}
        while len(decisions) < len(memo.utterances):
            for decision in self._next(llm, memo.utterances, len(decisions), list(live.values())):
                said = memo.utterances[len(decisions)]
                if decision.route is Route.STATE and not decision.repeats:
                    before = memo.utterances[len(decisions) - 1].text if decision.leans else ""
                    live[said.id] = replace(said, text=f"{before} {said.text}")
                # Its answer comes with no chance, and "the gas bill" is so like "the phone bill".
                named = (item for item in decision.closes if item in live)
                closes = tuple(item for item in named if not other_object(task(said.text), task(live[item].text)))
                for item in closes:
                    del live[item]
                decisions.append(replace(decision, closes=closes))
        return decisions

    def _next(self, llm: Llm, utterances: Sequence[Said], start: int, items: Sequence[Said]) -> list[Decision]:
        """Decisions for as many utterances from `start` as one prompt holds."""
        most = MOST_UTTERANCES
        room = max(LEAST_ROOM, (llm.context - (most + 8) * REPLY_TOKENS) * BYTES_PER_TOKEN - prompt.size(prompt.RULES))
        while True:
            question = self._question(f"ollama:{llm.name}", utterances, start, most, items, room)
            try:
                return _ask(llm, question)
            except PromptTooLong:
                if room <= LEAST_ROOM:
                    raise
                room //= 2
            except BadReply:
                if len(question.choices) == 1 or most == 1:
                    raise
                most = 1

    def _question(
        self, by: str, utterances: Sequence[Said], start: int, most: int, items: Sequence[Said], room: int
    ) -> _Question:
        """Of `room` bytes, utterances and items get a third each; charter, corrections and neighbours share one."""
        third, short = room // 3, room // 32
        asked = _fitting(utterances[start : start + most], third)
        shown = prompt.nearest(items, lambda item: prompt.quote(item.text, short), asked, third)
        lessons = prompt.nearest(self._corrections, lambda taught: prompt.lesson(taught, short), asked, room // 9)
        end = start + len(asked)
        parts = {
            "Live items:": [f"{n}. {prompt.quote(item.text, short)}" for n, item in enumerate(shown, 1)],
            "The owner's own rulings; label sentences that mean the same alike:": [
                prompt.lesson(taught, short) for taught in lessons
            ],
            "Said just before:": [prompt.quote(said.text, short) for said in utterances[max(0, start - 2) : start]],
            "Sentences:": [f"{n}. {prompt.quote(said.text, third)}" for n, said in enumerate(asked, len(shown) + 1)],
            "Said just after:": [prompt.quote(said.text, short) for said in utterances[end : end + 1]],
        }
        choices = {}
        for position, said in enumerate(asked):
            answers = _answers(by, [*shown, *asked[:position]], first=start + position == 0)
            choices[str(len(shown) + position + 1)] = self._allowed(answers, said, third)
        text = "".join(prompt.section(title, lines) for title, lines in parts.items())
        return _Question(prompt.system(self._charter, room // 8), text, choices)

    def _allowed(self, answers: dict[str, Decision], said: Said, room: int) -> dict[str, Decision]:
        if prompt.size(said.text) > room:  # The model sees only its two ends, so it may do nothing but keep it.
            answers = {label: answers[label] for label in (Route.JOURNAL, Route.STATE)}
        chosen = said.route or self._taught.get(tuple(words(said.text)))
        return {label: decision for label, decision in answers.items() if decision.route is chosen} or answers


def _fitting(utterances: Sequence[Said], room: int) -> Sequence[Said]:
    for count, said in enumerate(utterances):
        room -= prompt.size(said.text)
        if room < 0:
            return utterances[: max(1, count)]
    return utterances


def _answers(by: str, earlier: Sequence[Said], *, first: bool) -> dict[str, Decision]:
    answers = {str(route): Decision(route, by) for route in Route}
    if not first:
        answers["state with previous"] = Decision(Route.STATE, by, leans=True)
    for number, said in enumerate(earlier, 1):
        answers[f"done {number}"] = Decision(Route.JOURNAL, by, closes=(said.id,))
        answers[f"again {number}"] = Decision(Route.STATE, by, repeats=said.id)
    return answers


def _ask(llm: Llm, question: _Question) -> list[Decision]:
    schema = {
        "type": "object",
        "properties": {n: {"type": "string", "enum": list(answers)} for n, answers in question.choices.items()},
        "required": list(question.choices),
        "additionalProperties": False,
    }
    reply = llm.ask(question.system, question.prompt, schema, REPLY_TOKENS * (len(question.choices) + 2))
    try:
        decisions = [answers[reply[number]] for number, answers in question.choices.items()]
    except (KeyError, TypeError):
        decisions = []
    if not decisions or len(reply) != len(decisions):
        raise BadReply(f"{llm.name} did not answer with one allowed label for each sentence. Try another --llm.")
    return decisions
