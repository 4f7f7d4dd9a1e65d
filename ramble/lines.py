"""From utterances to a ledger's lines: ids, privacy, and a route for each."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import groupby

from ramble.memory import Item, Line
from ramble.memory.fields import make_id
from ramble.memory.ledger import PRIVATE, WAITING
from ramble.text import one_line
from route import Memo, Phrases, Router, Said, decide, private
from transcribe import Utterance, Vocabulary, sentences


def read_aloud(text: str, vocabulary: Vocabulary) -> list[Utterance]:
    """Typed text as utterances, which have no time spans."""
    return [corrected(Utterance(0, 0, one_line(typed)), vocabulary) for typed in sentences(text) if one_line(typed)]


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


def unrouted(recording_id: str, utterances: Sequence[Utterance], phrases: Phrases, already: bool = False) -> list[Line]:
    """Private words end here: a run of them becomes one line that has only a time span."""
    hidden = private([one.text for one in utterances], phrases, already=already)
    lines: list[Line] = []
    for secret, run in groupby(
        zip(hidden, line_ids(recording_id, utterances), utterances, strict=True), lambda t: t[0]
    ):
        group = [_line(line_id, utterance) for _, line_id, utterance in run]
        if secret:
            line_id = make_id(recording_id, PRIVATE, group[0].start_s, len(lines))
            group = [Line(line_id, group[0].start_s, group[-1].end_s, PRIVATE, "command")]
        lines += group
    return lines


def _line(line_id: str, said: Utterance) -> Line:
    route, by = ("discard", "whisper") if said.doubtful else (WAITING, "none")
    span = round(said.start_s, 2), round(said.end_s, 2)
    return Line(
        line_id, *span, route, by, one_line(said.text), said.heard and one_line(said.heard), None, said.doubtful
    )


def routed(
    lines: Sequence[Line],
    live: Sequence[Item],
    spoken_at: datetime,
    language: str | None,
    router: Router,
    phrases: Phrases,
) -> list[Line]:
    """The same lines, with a decision for each that was waiting."""
    said = [Said(line.id, line.text) for line in lines if line.route == WAITING]
    own = {line.id for line in lines}
    items = [item for item in live if item.id not in own]
    # A memo that arrives late cannot have finished what was opened, or said to be open, after it.
    newer = {item.id for item in items if item.last_mentioned and item.last_mentioned > spoken_at}
    memo = Memo(tuple(said), tuple(Said(item.id, item.text) for item in items), language)
    by_id = {line.id: line for line in lines}
    for index, decision in enumerate(decide(memo, router, phrases)):
        by_id[said[index].id] = replace(
            by_id[said[index].id],
            route=decision.route.value,
            by=decision.by,
            confidence=None if decision.confidence is None else round(decision.confidence, 2),
            closes=None if decision.closes in newer else decision.closes,
            repeats=decision.repeats,
            leans=said[index - 1].id if decision.leans and index else None,
        )
    return list(by_id.values())
