"""Labelled sets: memos in JSON Lines, with the right answer beside each sentence."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError, model_validator

from route.decision import Decision, Memo, Route, Said

SHIPPED = Path(__file__).parent / "sets" / "memos.jsonl"


class SetError(Exception):
    """A labelled set could not be read."""


class Sentence(BaseModel):
    text: str
    label: Route
    also: Route | None = None
    closes: NonNegativeInt | None = None  # An index into the memo's state.
    repeats: NonNegativeInt | None = None
    closes_sentence: NonNegativeInt | None = None  # An index into its sentences, for an item opened in the memo.
    repeats_sentence: NonNegativeInt | None = None
    leans: bool | None = None

    def answer(self) -> Decision:
        closes, repeats = _id(self.closes, self.closes_sentence), _id(self.repeats, self.repeats_sentence)
        return Decision(self.label, "label", closes=closes, repeats=repeats, leans=bool(self.leans))


class LabelledMemo(BaseModel):
    model_config = ConfigDict(extra="allow")

    id: str | int | None = None
    language: str | None = None
    state: list[str] = Field(default_factory=list)
    sentences: list[Sentence] = Field(min_length=1)

    @model_validator(mode="after")
    def _names_only_what_came_before(self) -> Self:
        known = {None, *(item.id for item in self.memo().items)}
        for position, sentence in enumerate(self.sentences):
            answer = sentence.answer()
            if not {answer.closes, answer.repeats} <= known:
                raise ValueError(f"sentence {position} closes or repeats an item that is not there")
            known.add(f"sentence {position}")
        return self

    def memo(self) -> Memo:
        """The words alone, as filing would hand them to a router."""
        return Memo(
            tuple(Said(f"sentence {n}", sentence.text) for n, sentence in enumerate(self.sentences)),
            tuple(Said(f"state {n}", text) for n, text in enumerate(self.state)),
            self.language or "en",
        )

    def relabelled(self, decisions: Sequence[Decision]) -> Self:
        sentences = [
            Sentence(
                text=sentence.text,
                label=decision.route,
                closes=_index(decision.closes, "state"),
                repeats=_index(decision.repeats, "state"),
                closes_sentence=_index(decision.closes, "sentence"),
                repeats_sentence=_index(decision.repeats, "sentence"),
                leans=decision.leans or None,
            )
            for sentence, decision in zip(self.sentences, decisions, strict=True)
        ]
        return self.model_copy(update={"sentences": sentences})


def read_set(path: Path) -> list[LabelledMemo]:
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except OSError as error:
        raise SetError(f"Could not read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise SetError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    memos = [_parse(line, f"{path}, line {number}") for number, line in enumerate(lines, 1) if line.strip()]
    if not memos:
        raise SetError(f"{path} holds no memos. A set has one JSON object a line, with its sentences and labels.")
    return memos


def format_set(memos: Iterable[LabelledMemo]) -> str:
    return "".join(memo.model_dump_json(exclude_none=True) + "\n" for memo in memos)


def _parse(line: str, place: str) -> LabelledMemo:
    try:
        return LabelledMemo.model_validate_json(line)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        raise SetError(f"{place}: {key}{': ' if key else ''}{first['msg']}.") from error


def _id(item: int | None, sentence: int | None) -> str | None:
    if item is not None:
        return f"state {item}"
    return None if sentence is None else f"sentence {sentence}"


def _index(id: str | None, kind: str) -> int | None:
    return int(id.removeprefix(kind)) if id and id.startswith(kind) else None
