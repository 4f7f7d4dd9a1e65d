"""Utterances and items as scripts see them. These keys are a promise."""

from typing import Any

from ramble.memory import Item, Ledger, Line, Status
from ramble.memory.fields import write_due
from ramble.memory.suggestions import Suggestion


def utterance_record(ledger: Ledger, line: Line) -> dict[str, Any]:
    return {
        "id": line.id,
        "recording": ledger.id,
        "source": ledger.source,
        "recorded_at": ledger.recorded_at.isoformat(),
        "start": line.start_s,
        "end": line.end_s,
        "text": line.text,
        "route": str(line.route),
        "by": line.by,
        "author": ledger.author or None,
        "doubtful": line.doubtful,
        "confidence": line.confidence,
        "heard": line.heard,
        "closes": line.closes,
        "repeats": line.repeats,
        "items": line.items,
    }


def item_record(item: Item) -> dict[str, Any]:
    return {
        "id": item.id,
        "text": item.text,
        "since": item.since and item.since.isoformat(),
        "due": write_due(item.due),
        "group": item.group,
        "author": item.author or None,
        "pinned": item.pinned,
        "resting": item.status is Status.RESTING,
    }


def suggestion_record(one: Suggestion) -> dict[str, Any]:
    said = {"id": one.line.id, "text": one.line.text, "author": one.ledger.author or None}
    return said | {"suggests": one.kind, "item": one.item and one.item.id}
