"""From utterances to a ledger's lines: their ids, and what stays off the record."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from capture import title_of
from ramble.memory import Ledger, Line, names
from ramble.memory.fields import make_id
from ramble.memory.ledger import LineRoute
from ramble.text import one_line
from route import Cover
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
    """A run of private utterances becomes one line, which has a time span and no words."""
    lines: list[Line] = []
    every_line = map(_line, line_ids(recording_id, utterances), utterances)
    for cover, run in groupby(zip(covers, every_line, strict=True), lambda one: one[0]):
        group = [line for _, line in run]
        if cover is Cover.PRIVATE:
            line_id = make_id(recording_id, LineRoute.PRIVATE, group[0].start_s, len(lines))
            lines.append(Line(line_id, group[0].start_s, group[-1].end_s, LineRoute.PRIVATE, "command"))
        elif cover is Cover.HELD:
            lines += [replace(line, route=LineRoute.HELD, by="command") for line in group]
        else:
            lines += group
    return lines


def safely_named(ledger: Ledger, utterances: Sequence[Utterance], covers: Sequence[Cover]) -> Ledger:
    """A new recording's ledger, with its title; or under a neutral name, if that has words that are off the record."""
    secret = [one.heard or one.text for one, cover in zip(utterances, covers, strict=True) if cover is not Cover.OPEN]
    if ledger.revisions:
        return ledger
    title = title_of(ledger.source) if ledger.kind == "audio" else ""
    if names.gives_away(ledger.source, secret) or (title and names.gives_away(f"{title}.title", secret)):
        return replace(ledger, source=names.neutral(ledger.source))
    return replace(ledger, facts={**ledger.facts, "title": one_line(title)}) if title else ledger


def unheld(line: Line) -> Line:
    """As it would have been, had nothing suggested that it was off the record."""
    return _line(line.id, Utterance(line.start_s, line.end_s, line.text, line.heard, line.doubtful))


def _line(line_id: str, said: Utterance) -> Line:
    route, by = (LineRoute.DISCARD, "whisper") if said.doubtful else (LineRoute.WAITING, "none")
    text, heard = one_line(said.text), said.heard and one_line(said.heard)
    return Line(line_id, round(said.start_s, 2), round(said.end_s, 2), route, by, text, heard, doubtful=said.doubtful)
