"""Labelled sets: memos in JSON Lines, with the right answer beside each sentence."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError, model_validator

from route.dates import due
from route.decision import Decision, Memo, Route, Said
from route.errands import renamed
from route.items import piece_id, text_of

SHIPPED = Path(__file__).parent / "sets" / "memos.jsonl"
MAX_BYTES = 20 * 10**6
_SOME_DAY = datetime(2026, 3, 8, 9, tzinfo=UTC)  # For a memo without `at`.


class SetError(Exception):
    """A labelled set could not be read."""


class Sentence(BaseModel):
    text: str
    label: Route
    also: Route | None = None
    closes: NonNegativeInt | list[NonNegativeInt] | None = None  # Indexes into the memo's state.
    repeats: NonNegativeInt | None = None
    moves: NonNegativeInt | None = None
    closes_sentence: NonNegativeInt | None = None  # An index into its sentences, for an item opened in the memo.
    repeats_sentence: NonNegativeInt | None = None
    moves_sentence: NonNegativeInt | None = None
    leans: bool | None = None
    dropped: bool | None = None
    pieces: list[str] | None = None  # The words of each item that it opens.
    due: str | None = None  # As `state --json` writes it. A null that is written out means that it has no date.
    maybe: bool | None = None  # In predictions: it raised a suggestion.

    def answer(self) -> Decision:
        """Without pieces and dates."""
        items = self.closes if isinstance(self.closes, list) else [self.closes]
        closes = [*(_id(item, None) for item in items), _id(None, self.closes_sentence)]
        return Decision(
            self.label,
            "label",
            closes=tuple(filter(None, closes)),
            repeats=_id(self.repeats, self.repeats_sentence),
            moves=_id(self.moves, self.moves_sentence),
            leans=bool(self.leans),
            dropped=bool(self.dropped),
        )


class LabelledMemo(BaseModel):
    model_config = ConfigDict(extra="allow")

    id: str | int | None = None
    language: str | None = None
    at: datetime | None = None
    state: list[str] = Field(default_factory=list)
    sentences: list[Sentence] = Field(min_length=1)

    @model_validator(mode="after")
    def _names_only_what_came_before(self) -> Self:
        known = {None, *(f"state {n}" for n in range(len(self.state)))}
        for position, sentence in enumerate(self.sentences):
            answer = sentence.answer()
            if not {*answer.closes, answer.repeats, answer.moves} <= known:
                raise ValueError(f"sentence {position} closes, moves or repeats an item that is not there")
            known.add(f"sentence {position}")
        return self

    def memo(self) -> Memo:
        """The words alone, as filing would hand them to a router."""
        at, language = self.at or _SOME_DAY, self.language or "en"
        return Memo(
            tuple(Said(f"sentence {n}", sentence.text) for n, sentence in enumerate(self.sentences)),
            tuple(Said(f"state {n}", text, due=due(text, at, language)) for n, text in enumerate(self.state)),
            language,
            at,
        )

    def by_sentence(self, decisions: Sequence[Decision]) -> list[Decision]:
        """With each piece named as its sentence, since a set can name no less."""
        owners = {
            piece_id(f"sentence {position}", n): f"sentence {position}"
            for position, decision in enumerate(decisions)
            for n in range(len(decision.pieces))
        }
        return [renamed(decision, owners) for decision in decisions]

    def relabelled(self, decisions: Sequence[Decision]) -> Self:
        sentences = []
        for sentence, decision in zip(self.sentences, self.by_sentence(decisions), strict=True):
            closes, own = (_indexes(decision.closes, kind) for kind in ("state", "sentence"))
            split = any(piece.words for piece in decision.pieces)
            sentences.append(
                Sentence(
                    text=sentence.text,
                    label=decision.route,
                    closes=closes if len(closes) > 1 else next(iter(closes), None),
                    repeats=_index(decision.repeats, "state"),
                    moves=_index(decision.moves, "state"),
                    closes_sentence=next(iter(own), None),
                    repeats_sentence=_index(decision.repeats, "sentence"),
                    moves_sentence=_index(decision.moves, "sentence"),
                    leans=decision.leans or None,
                    dropped=decision.dropped or None,
                    pieces=[text_of(sentence.text, piece) for piece in decision.pieces] if split else None,
                    due=due_of(decision),
                    maybe=bool(decision.suggests) or None,
                )
            )
        return self.model_copy(update={"sentences": sentences})


def due_of(decision: Decision) -> str | None:
    """The first date that it gives, as a set writes it."""
    first = next(filter(None, [decision.due, *(piece.due for piece in decision.pieces)]), None)
    return first.isoformat()[: len("2026-03-17T15:00")] if first else None


def read_set(path: Path) -> list[LabelledMemo]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise SetError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB for a set.")
        lines = re.split(r"\r\n?|\n", content.decode("utf-8-sig"))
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


def _indexes(ids: Iterable[str], kind: str) -> list[int]:
    return [index for id in ids if (index := _index(id, kind)) is not None]
