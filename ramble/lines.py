"""From utterances to a ledger's lines: ids, privacy, and a route for each."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import groupby

from ramble.memory import Item, Ledger, Line, names
from ramble.memory.fields import make_id
from ramble.memory.ledger import BLANKED, LineRoute
from ramble.text import one_line
from route import Cover, Memo, Phrases, Route, Router, Said, decide, one_item_each
from transcribe import Utterance, Vocabulary


def corrected(utterance: Utterance, vocabulary: Vocabulary) -> Utterance:
    heard = utterance.heard or utterance.text
    meant = vocabulary.replace(heard)
    return replace(utterance, text=meant, heard=heard if heard != meant else None)


def line_ids(recording_id: str, utterances: Sequence[Utterance]) -> list[str]:
    """From the words as heard and their place, so that the same words twice get two ids."""
    seen: Counter[tuple[str, str]] = Counter()
    ids = []
    for utterance in utterances:
        key = (f"{utterance.start_s:.2f}", one_line(utterance.heard or utterance.text))
        seen[key] += 1
        ids.append(make_id(recording_id, *key, seen[key]))
    return ids


def unrouted(recording_id: str, utterances: Sequence[Utterance], covers: Sequence[Cover]) -> list[Line]:
    """Private words end here: a run of them becomes one line that has only a time span. Held ones go no further than
    `ramble.held`."""
    lines: list[Line] = []
    for cover, run in groupby(
        zip(covers, line_ids(recording_id, utterances), utterances, strict=True), lambda one: one[0]
    ):
        group = [_line(line_id, utterance) for _, line_id, utterance in run]
        if cover is Cover.PRIVATE:
            line_id = make_id(recording_id, LineRoute.PRIVATE, group[0].start_s, len(lines))
            group = [Line(line_id, group[0].start_s, group[-1].end_s, LineRoute.PRIVATE, "command")]
        lines += [replace(line, route=LineRoute.HELD, by="command") for line in group] if cover is Cover.HELD else group
    return lines


def safely_named(ledger: Ledger, utterances: Sequence[Utterance], covers: Sequence[Cover]) -> Ledger:
    """A new recording's ledger, under a neutral name if its file is named after words that are off the record."""
    secret = [one.heard or one.text for one, cover in zip(utterances, covers, strict=True) if cover is not Cover.OPEN]
    if ledger.revisions or not names.gives_away(ledger.source, secret):
        return ledger
    return replace(ledger, source=names.neutral(ledger.source))


def unheld(line: Line) -> Line:
    """As it would have been, had nothing suggested that it was off the record."""
    return _line(line.id, Utterance(line.start_s, line.end_s, line.text, line.heard, line.doubtful))


def _line(line_id: str, said: Utterance) -> Line:
    route, by = (LineRoute.DISCARD, "whisper") if said.doubtful else (LineRoute.WAITING, "none")
    span = round(said.start_s, 2), round(said.end_s, 2)
    return Line(
        line_id, *span, route, by, one_line(said.text), said.heard and one_line(said.heard), None, said.doubtful
    )


def routed(
    lines: Sequence[Line],
    items: Sequence[Item],
    spoken_at: datetime,
    language: str | None,
    router: Router,
    phrases: Phrases,
) -> list[Line]:
    """The same lines, with a decision for each that was waiting."""
    by_id = {line.id: line for line in lines}
    # A line that has lost its words keeps its place, or "scratch that" would fall on the one before it.
    blank = {
        line.id
        for line in lines
        if not line.text and not line.doubtful and line.route in (LineRoute.FORGOTTEN, LineRoute.DISCARD)
    }
    said = [
        Said(line.id, line.text or BLANKED) for line in lines if line.route == LineRoute.WAITING or line.id in blank
    ]
    items = [item for item in items if item.id not in by_id]
    # A memo that arrives late cannot have finished what was opened, or said to be open, after it.
    newer = {item.id for item in items if item.last_mentioned and item.last_mentioned > spoken_at}
    memo = Memo(tuple(said), tuple(Said(item.id, item.text) for item in items), language)
    kept = None
    for index, decision in enumerate(one_item_each(memo, decide(memo, router, phrases))):
        if said[index].id not in blank:
            by_id[said[index].id] = replace(
                by_id[said[index].id],
                route=LineRoute(decision.route.value),
                by=decision.by,
                confidence=None if decision.confidence is None else round(decision.confidence, 2),
                closes=None if decision.closes in newer | blank else decision.closes,
                repeats=None if decision.repeats in blank else decision.repeats,
                leans=kept if decision.leans else None,
            )
        kept = kept if decision.route is Route.DISCARD else said[index].id
    return list(by_id.values())
