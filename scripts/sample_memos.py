"""Files memos whose routes are given, for tests, benchmarks and screenshots that must not depend on a router."""

import hashlib
from collections.abc import Sequence
from datetime import datetime

from capture import Fingerprint
from ramble.memory import Action, Change, Draft, Event, Ledger, Line, Memory, Span
from ramble.memory.fields import make_id
from ramble.memory.ledger import path_for

SENTENCE_S = 3.0

# A sentence for the journal, or its words and the fields of its line, such as route and confidence.
Sentence = str | tuple[str, dict[str, object]]


def draft_memo(draft: Draft, at: datetime, sentences: Sequence[Sentence], kind: str = "audio") -> Ledger:
    digest = hashlib.sha256(repr((at, sentences)).encode()).hexdigest()
    source = f"{at:%Y%m%d_%H%M%S}.m4a" if kind == "audio" else "typed"
    ledger = Ledger(path_for(at, digest), kind, source, Fingerprint(digest, digest[:16], 1, digest[:16]), at, "name")
    lines = []
    for number, sentence in enumerate(sentences):
        text, fields = (sentence, {}) if isinstance(sentence, str) else sentence
        span = number * SENTENCE_S, (number + 1) * SENTENCE_S - 0.5
        fields = {"route": "journal", "by": "embedded", "confidence": 0.95} | fields
        line_id = make_id(digest, number)
        if closes := fields.pop("closes", None):
            fields["events"] = (Event(Change.CLOSED, closes),)
        elif repeats := fields.pop("repeats", None):
            fields["events"] = (Event(Change.MENTIONED, repeats, (Span(line_id),)),)
        elif fields["route"] == "state":
            fields["events"] = (Event(Change.OPENED, line_id, (Span(line_id),)),)
        lines.append(Line(line_id, *span, text=text, **fields))
    return draft.revise(ledger, Action.FILED, lines, rest=True)


def file_memo(memory: Memory, at: datetime | str, *sentences: Sentence, kind: str = "audio") -> Ledger:
    at = datetime.fromisoformat(at) if isinstance(at, str) else at
    with memory.writing() as draft:
        return draft_memo(draft, at if at.tzinfo else at.astimezone(), sentences, kind)
