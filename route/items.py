"""The rules for items that hold whatever a router says.

Only a live item is closed, moved or repeated; no task is opened twice; and none vanishes into another.
"""

import base64
import hashlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import date, datetime

from route.decision import Decision, Memo, Piece, Route, Said, Suggestion, Suggests, Words
from route.tasks import leaves_doubt, leaves_part, named_most, other_object, task


def piece_id(utterance_id: str, position: int) -> str:
    """From nothing but the two, so that clones agree and a respelling reopens nothing."""
    digest = hashlib.sha256(f"{utterance_id}\0{position}".encode()).digest()
    return base64.b32encode(digest).decode().lower()[:10] if position else utterance_id


def pieces_of(text: str, spoken_at: datetime | None, language: str | None = None) -> tuple[Piece, ...]:
    """The items that an utterance would open: one at least."""
    return _pieces(text, _split(text), spoken_at, language)


def text_of(text: str, piece: Piece) -> str:
    from route.pieces import piece_text

    return piece_text(text, piece.words) if piece.words else text


def _split(text: str) -> list[Words]:
    from route.pieces import split  # It loads numpy, which a command that only reads does without.

    return split(text) or [()]


def _due(text: str, at: datetime, language: str | None, was: date | datetime | None = None) -> date | datetime | None:
    from route.dates import due

    return due(text, at, language, was=was)


def _pieces(text: str, tasks: Iterable[Words], spoken_at: datetime | None, language: str | None) -> tuple[Piece, ...]:
    from route.pieces import group

    named = group(text)
    return tuple(
        Piece(words, _due(text_of(text, Piece(words)), spoken_at, language) if spoken_at else None, named)
        for words in tasks
    )


class Items:
    """The live items, as a memo changes them. `plain` takes the command phrases from a text."""

    def __init__(self, memo: Memo, plain: Callable[[str], str]) -> None:
        self._memo, self._plain = memo, plain
        self._live: dict[str, Said] = {}
        self._by_wording: dict[str, str] = {}
        self._siblings: dict[str, list[str]] = {}  # For an utterance that was split, the items that it opened.
        for item in memo.items:
            self._add(item)

    def settle(self, said: Said, decision: Decision, before: str) -> Decision:
        """The router's decision made true, and applied. `before` is the utterance that it would lean on."""
        whole = f"{before} {said.text}" if decision.leans else said.text
        same = self._same(whole)
        if same in decision.closes and not said.route:  # Saying the task again is not doing it.
            decision = replace(decision, route=Route.STATE, closes=(), pieces=())
        if decision.route is Route.DISCARD:
            return Decision(decision.route, decision.by, decision.confidence)
        closes = (
            self._closable(said.text, decision.closes) if decision.route is Route.JOURNAL or decision.pieces else ()
        )
        for item in closes:
            del self._live[item]
        settled = Decision(decision.route, decision.by, decision.confidence, closes)
        settled = replace(settled, dropped=decision.dropped and bool(closes))
        if decision.route is Route.STATE:
            settled = self._state(said, decision, settled, whole)
        changed = closes or settled.pieces or settled.moves
        return settled if changed else replace(settled, suggests=self._askable(said.text, decision.suggests))

    def _state(self, said: Said, decision: Decision, settled: Decision, whole: str) -> Decision:
        memo, tasks = self._memo, [piece.words for piece in decision.pieces] or _split(said.text)
        same = None if settled.closes else self._same(whole)
        named = same or (None if decision.pieces else self._meant(said.text, decision.moves or decision.repeats))
        if named and not same and not decision.moves and other_object(self._wording(whole), self._task(named)):
            named = None
        if named and (same or decision.moves or len(tasks) == 1):
            moved = self._new_date(said.text, named)
            if not moved:
                return replace(settled, repeats=named)
            self._live[named] = replace(self._live[named], due=moved)
            return replace(settled, moves=named, due=moved)
        pieces = _pieces(said.text, tasks, memo.at, memo.language)
        repeats = [self._meant(said.text, piece.repeats) for piece in decision.pieces] or [None] * len(pieces)
        if named:  # One of its tasks is known, and the others must not vanish into that.
            repeats[named_most(self._task(named), [text_of(said.text, piece) for piece in pieces]) or 0] = named
        opened = []
        for position, (piece, known) in enumerate(zip(pieces, repeats, strict=True)):
            text, due = text_of(said.text, piece), piece.due
            if decision.leans and not position:
                before = whole.removesuffix(said.text)
                text = before + text
                if memo.at and not due and not self._same(before):  # Another item's date is its own.
                    due = _due(text, memo.at, memo.language)
            if known and other_object(self._wording(text), self._task(known)):
                known = None
            opened.append(replace(piece, due=due, repeats=self._same(text) or known))
            if not opened[-1].repeats:
                self._add(Said(piece_id(said.id, position), text, due=due))
        self._siblings[said.id] = [piece_id(said.id, position) for position in range(len(pieces))]
        return replace(settled, pieces=tuple(opened), leans=decision.leans)

    def _closable(self, text: str, items: Iterable[str | None]) -> tuple[str, ...]:
        meant = dict.fromkeys(filter(None, (self._meant(text, item) for item in items)))
        return tuple(item for item in meant if not self._vetoed(text, item))

    def _vetoed(self, text: str, item: str) -> bool:
        return leaves_doubt(text, self._task(item)) or leaves_part(text, self._live[item].text)

    def _askable(self, text: str, suggestion: Suggestion | None) -> Suggestion | None:
        """Only what a yes could carry out, and what the rules would let a router do the next time."""
        if not suggestion or suggestion.kind is Suggests.OPEN:
            return suggestion
        item = self._meant(text, suggestion.item)
        if item and (self._new_date(text, item) if suggestion.kind is Suggests.MOVE else not self._vetoed(text, item)):
            return replace(suggestion, item=item)
        return None

    def _meant(self, text: str, item: str | None) -> str | None:
        """A router may name an utterance of this memo without knowing that it was split."""
        siblings = [one for one in self._siblings.get(item or "", ()) if one in self._live]
        if len(self._siblings.get(item or "", ())) > 1:
            found = named_most(text, [self._task(one) for one in siblings])
            item = item if found is None else siblings[found]
        return item if item in self._live else None

    def _new_date(self, text: str, item: str) -> date | datetime | None:
        was, memo = self._live[item].due, self._memo
        due = _due(text, memo.at, memo.language, was=was) if memo.at else None
        return None if due == was else due

    def _add(self, item: Said) -> None:
        self._live[item.id] = item
        if not self._same(item.text):
            self._by_wording[self._wording(item.text)] = item.id

    def _same(self, text: str) -> str | None:
        item = self._by_wording.get(self._wording(text))
        return item if item in self._live else None

    def _task(self, item: str) -> str:
        return self._wording(self._live[item].text)

    def _wording(self, text: str) -> str:
        return task(self._plain(text))
