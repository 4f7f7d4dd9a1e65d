"""How a card of the review is put into words, for the screen and for a pipe."""

from typing import NamedTuple

from ramble.output import describe_due
from ramble.review.audit import LEAVE, Card
from ramble.text import credit


class _Wording(NamedTuple):
    label: str
    question: str
    outcomes: dict[str, str]  # What each ruling that is not a route comes to.


_RIGHT = {LEAVE: "right", "yes": "right"}
_SETTLED = {"keep": "kept", "drop": "dropped", "pin": "pinned"}
_BY_WHAT = {
    "open": _Wording("A task?", "Should this go on your list?", {"yes": "on the list"}),
    "close": _Wording("Done?", "Does this close", {"yes": "closed"}),
    "move": _Wording("Moved?", "Does this move, and add its words to", {"yes": "moved"}),
    "closed": _Wording("Closed", "Was it right to close", _RIGHT | {"no": "reopened"}),
    "dropped": _Wording("Dropped", "Was it right to drop", _RIGHT | {"no": "reopened"}),
    "moved": _Wording("Moved", "Was it right to move", _RIGHT | {"no": "moved back"}),
    "discard": _Wording("Discarded", "This was left out of the journal.", _RIGHT),
    "state": _Wording("Listed", "This went on your list.", _RIGHT),
    "journal": _Wording("Journal", "This went to the journal.", _RIGHT),
    "resting": _Wording("Resting", "Still wanted? It left state.md to keep the list short.", _SETTLED),
    "quiet": _Wording("Quiet", "Still wanted? What you drop stays in the journal.", _SETTLED | {LEAVE: "kept"}),
}


def label(card: Card) -> str:
    return _BY_WHAT[card.what].label


def question(card: Card) -> str:
    asked = _BY_WHAT[card.what].question
    return f"{asked}: {item(card)}" if card.line and card.item else asked


def outcome(card: Card) -> str:
    if not card.ruling:
        return "closed" if card.moot else ""
    return _BY_WHAT[card.what].outcomes.get(card.ruling) or (
        "left as is" if card.ruling in (LEAVE, "no") else f"→ {card.ruling}"
    )


def sentence(card: Card) -> str:
    if not (card.ledger and card.line):
        return ""
    absent = "(words not kept)" if card.ledger.lines else "(no speech was heard)"
    return (card.line.text or absent) + credit(card.ledger.author)


def item(card: Card) -> str:
    return f"{card.item.text}{credit(card.item.author)}{describe_due(card.item.due)}" if card.item else ""


def commands(card: Card) -> list[str]:
    """What rules on it from a shell."""
    item_id, line_id = card.item.id if card.item else "", card.line.id if card.line else ""
    if card.kind == "suggestion":
        return [f"ramble fix {line_id} yes", f"ramble fix {line_id} no"]
    if card.kind == "change":
        return [f"ramble revert {item_id}"]
    if card.kind == "item":
        return [f"ramble done {item_id}", f"ramble {'revert' if card.what == 'resting' else 'pin'} {item_id}"]
    if card.ledger and not card.ledger.lines:
        return [f"ramble redo {line_id}"]
    return [f"ramble fix {line_id} {route}" for route in ("journal", "state", "discard") if route != card.what]


def record(card: Card) -> dict[str, object]:
    return {
        "kind": card.kind,
        "what": card.what,
        "id": card.line and card.line.id,
        "text": card.line and card.line.text,
        "author": (card.ledger.author if card.ledger else card.item and card.item.author) or None,
        "item": card.item and card.item.id,
        "item_text": card.item and card.item.text,
        "commands": commands(card),
    }
