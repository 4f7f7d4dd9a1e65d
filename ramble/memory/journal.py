"""The journal: an entry for each revision, or run of corrections, that has something to tell."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile

from ramble.memory.events import Change
from ramble.memory.fields import ID
from ramble.memory.files import appended
from ramble.memory.ledger import KEPT, Action, Ledger, Line, Revision
from ramble.text import as_written, clock, count, credit, escape, unescape

ENTRY = re.compile(rf"^.*?\((?:\.\./)(?P<link>transcripts/[^)\s]+)\).*<!-- entry (?P<id>{ID}) -->", re.MULTILINE)
MARK = re.compile(rf"<!--\s+(?P<mark>[a-z]+)(?P<ids>(?:\s+{ID})+)\s+-->")
SPOKEN = ("said", "opened", "repeated", "moved")
LABELS = {
    "opened": "Opened",
    "repeated": "Still open",
    "moved": "Moved",
    "closed": "Closed",
    "dropped": "Dropped",
    "reopened": "Reopened",
    "rested": "Resting, to keep state.md short",
    "pruned": "Moved here from state.md, to keep it short",  # Format 1.
    "withdrawn": "Withdrawn from above",
    "handoff": "Handoff, as counted by ramble",
}
_ABOUT_AN_ITEM = ("closed", "dropped", "reopened", "rested")
PARAGRAPH_PAUSE_S = 3.0
PARAGRAPH_CHARACTERS = 700

_WHY = {
    Action.CONTINUED: "continued",
    Action.REDO: "gone over again",
    Action.FIX: "corrected",
    Action.UNDO: "undone",
    Action.FORGET: "forgotten",
    Action.CLOSE: "day closed",
    Action.SYNC: "merged",
    Action.EDITS: "edited by hand",
    Action.MIGRATE: "edited by hand",
}


@dataclass(frozen=True)
class Row:
    """A paragraph (mark "said") or a list line, and the words that it holds under each id.

    A row about an item has no words when it is made from a stored revision, which holds no copy of them.
    """

    mark: str
    parts: list[tuple[str, str]]


@dataclass(frozen=True)
class Entry:
    """Where an entry lies in the text of its day."""

    id: str
    link: str
    start: int
    end: int


def rows(revision: Revision, before: Mapping[str, Line]) -> list[Row]:
    if revision.action == Action.LEAVE:
        kept = [line.id for line in before.values() if line.route in KEPT]
        return (
            [Row("withdrawn", [(one, "" if place else "all of it") for place, one in enumerate(kept)])] if kept else []
        )
    opened = {event.item for event in revision.own_events if event.change is Change.OPENED}
    if revision.redates:  # Its new day is told all of it.
        lines = sorted(
            ({**before} | {line.id: line for line in revision.lines}).values(), key=lambda line: line.start_s
        )
        revision, before, opened = replace(revision, lines=(*lines,)), {}, {one for line in lines for one in line.opens}
    changed = [line for line in revision.lines if line.id not in before or not line.reads_like(before[line.id])]
    gone = [before[line.id] for line in changed if line.id in before and before[line.id].route in KEPT]
    found = [Row("withdrawn", [(line.id, _where(line, before)) for line in gone])] if gone else []

    events = revision.own_events
    leaned_on = {(line.leans, item_id) for line in changed for item_id in line.opens}
    previous = None
    for line in changed:
        if line.route not in KEPT:
            continue
        again = line.repeats and (line.id, line.repeats) not in leaned_on
        marks = {"opened": opened.intersection(line.opens), "moved": line.moves, "repeated": again, "said": True}
        mark = next(mark for mark, fits in marks.items() if fits)
        if mark == "said" and previous and _runs_on(found[-1], line.start_s - previous.end_s):
            found[-1].parts.append((line.id, line.text))
        else:
            found.append(Row(mark, [(line.id, line.text)]))
        previous = line

    for mark in _ABOUT_AN_ITEM:
        items = {event.item: event.text for event in events if ("dropped" if event.dropped else event.change) == mark}
        found += [Row(mark, [item]) for item in items.items()]
    pruned = [(event.item, event.text) for event in events if event.change is Change.PRUNED]
    found += [Row("pruned", pruned)] if pruned else []
    return [*found, Row("handoff", [(revision.id, handoff(revision))])] if revision.action == Action.CLOSE else found


def handoff(revision: Revision) -> str:
    """What a close counted, in words."""
    recordings, journal, state, live = (
        int(number) if (number := revision.facts.get(key, "")).isdecimal() else 0
        for key in ("recordings", "journal", "state", "live")
    )
    filed = f"{count(recordings, 'recording')} filed ({count(journal, 'sentence')} to the journal, {state} to state)"
    return f"since the last close, {filed if recordings else 'nothing filed'}; {count(live, 'item')} live."


def _runs_on(row: Row, pause_s: float) -> bool:
    length = sum(len(text) for _, text in row.parts)
    return row.mark == "said" and pause_s < PARAGRAPH_PAUSE_S and length < PARAGRAPH_CHARACTERS


def _where(line: Line, lines: Mapping[str, Line]) -> str:
    """Points to an utterance without saying its words a second time."""
    return f"the words at {clock(line.start_s)}" if line.end_s else f"sentence {list(lines).index(line.id) + 1}"


def _body(ledger: Ledger, revision: Revision, words_of: Callable[[str], str]) -> str:
    body, last = "", "said"
    for row in rows(revision.with_words(words_of), ledger.before(revision)):
        paragraph = " ".join(text for _, text in row.parts)
        words = (" " if row.mark == "said" else " · ").join(escape(text, paragraph) for _, text in row.parts if text)
        label = "" if row.mark == "said" else f"- {LABELS[row.mark]}: "
        gap = "\n" if "said" in (last, row.mark) else ""
        body += f"{gap}{label}{words} <!-- {row.mark} {' '.join(part_id for part_id, _ in row.parts)} -->\n"
        last = row.mark
    return body


def _going_on(text: str, body: str) -> str:
    """What to add to an entry that ends this text. Rows of one list have no blank line between them."""
    in_a_list = body.startswith("\n- ") and text.rstrip("\r\n").rpartition("\n")[2].startswith("- ")
    return body[1:] if in_a_list else body


def write_entry(
    ledger: Ledger, revision: Revision, words_of: Callable[[str], str], joined: Sequence[Revision] = ()
) -> str:
    """Empty when there is nothing for the journal. `words_of` gives an item's words."""
    body = ""
    for one in (revision, *joined):
        body += _going_on(body, _body(ledger, one, words_of))
    if not body:
        return ""
    time = ledger.time_in(revision)
    why = f", {_WHY[revision.action]}" if revision.action in _WHY else ""
    if revision.action == Action.LEAVE:
        why = f", moved to {revision.facts.get('to', '')[:10]}"
    elif why and revision.at.date() != time.date():
        why += f" on {revision.at.date()}"
    title = titled(ledger.facts["title"]) if ledger.facts.get("title") and not why else ""
    by = credit(escape(ledger.author))
    return f"## [{time:%H:%M}](../{ledger.path}){by}{why}{title} <!-- entry {revision.id} -->\n{body}"


def titled(title: str) -> str:
    """The end of a heading."""
    return f" · {escape(title)}"


def joined(text: str, ledger: Ledger, first: Revision) -> list[Revision]:
    """The later corrections of its run that this day tells under a revision's heading, having none of their own."""
    run = [one for one in ledger.revisions if one.run == first.run and one.n > first.n]
    return list(takewhile(lambda one: not has_entry(text, one.id), run))


def has_entry(text: str, entry_id: str) -> bool:
    return f"<!-- entry {entry_id} -->" in text


def with_revisions(text: str, steps: Sequence[tuple[Ledger, Revision]], words_of: Callable[[str], str]) -> str:
    """A day's text, with whatever it lacks of these at the end. A run's entry grows for as long as it is the last."""
    for ledger, revision in steps:
        if has_entry(text, revision.id) or not (body := _body(ledger, revision, words_of)):
            continue
        run = {one.id for one in ledger.revisions if one.run == revision.run and one.n < revision.n}
        begun = [entry for entry in entries(text) if entry.id in run] if run else []
        if begun and _marks(body) <= _marks(text[begun[-1].start : begun[-1].end]):
            continue
        if begun and begun[-1].end == len(text) and text.endswith(("-->\n", "-->\r\n")):
            text = appended(text, _going_on(text, body))
        else:
            day = ledger.time_in(revision).date()
            title = f"# {day:%A} {day.day} {day:%B %Y}\n"
            text = appended(text or title, f"\n{write_entry(ledger, revision, words_of)}")
    return text


def _marks(text: str) -> set[tuple[str, str]]:
    return {(match["mark"], one) for match in MARK.finditer(text) for one in match["ids"].split()}


def words_told(text: str, entry_id: str) -> Callable[[str], str]:
    """By id, the words that an entry of this day gave for an item."""
    body = next((text[one.start : one.end] for one in entries(text) if one.id == entry_id), "")
    labels = "|".join(re.escape(LABELS[mark]) for mark in _ABOUT_AN_ITEM)
    told = re.findall(rf"^- (?:{labels}): ([^<]*)<!--\s+\w+\s+({ID})", body, re.MULTILINE)
    words = {item_id: unescape(written) for written, item_id in told}
    return lambda item_id: words.get(item_id, "")


def entries(text: str) -> list[Entry]:
    headings = list(ENTRY.finditer(text))
    edges = pairwise([*(heading.start() for heading in headings), len(text)])
    return [Entry(heading["id"], heading["link"], *edge) for heading, edge in zip(headings, edges, strict=True)]


@dataclass(frozen=True)
class Span:
    """Where some words of a ledger stand in the text of its day."""

    id: str
    mark: str
    text: str
    start: int
    end: int
    superseded: bool


def _find(words: str, text: str, start: int, end: int) -> tuple[int, int] | None:
    """An editor may have wrapped the words. Looking for them as they were comes first only because it is quicker."""
    if "$" not in words and (place := text.find(written := escape(words), start, end)) >= 0:
        return place, place + len(written)
    found = re.compile(as_written(words)).search(text, start, end)
    return found.span() if found else None


def spans(text: str, entry: Entry, ledger: Ledger) -> Iterator[Span]:
    """The words in an entry that are still as ramble wrote them."""
    told = {revision.id: rows(revision, before) for revision, before in ledger.history()}
    first = next((one for one in ledger.revisions if one.id == entry.id), None)
    order, own = list(told), list[tuple[Row, set[str]]]()  # Each row, with the ids that were withdrawn after it.
    for revision in (first, *joined(text, ledger, first)) if first else ():
        later = order[order.index(revision.id) + 1 :]
        gone = {part[0] for other in later for row in told[other] if row.mark == "withdrawn" for part in row.parts}
        own += [(row, gone) for row in told[revision.id]]

    body = text[entry.start : entry.end]
    marks = [(match, match["ids"].split()) for match in MARK.finditer(body)]
    for row, withdrawn in own:
        for (above, _), (match, ids) in pairwise(marks):
            if match["mark"] != row.mark or ids[0] != row.parts[0][0]:
                continue
            label = body.find(f"- {LABELS[row.mark]}: ", above.end(), match.start()) if row.mark in LABELS else -1
            cursor = body.index(":", label) if label >= 0 else above.end()
            for part_id, words in row.parts:
                if not words and row.mark in _ABOUT_AN_ITEM and label >= 0:
                    written = body[cursor + 1 : match.start()]
                    start = entry.start + match.start() - len(written.lstrip())
                    yield Span(part_id, row.mark, unescape(written), start, start + len(written.strip()), False)
                elif words and (place := _find(words, body, cursor, match.start())):
                    start, cursor = place
                    superseded = row.mark in SPOKEN and part_id in withdrawn
                    yield Span(part_id, row.mark, words, entry.start + start, entry.start + cursor, superseded)
