"""Going over a recording or a note again: which old lines stand, and which new ones supersede them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from ramble.filing.lines import unheld
from ramble.filing.work import Respelt
from ramble.memory import Change, Draft, Event, Items, Ledger, Line, Memory, Span, Status, spans
from ramble.memory.ledger import KEPT, MARKDOWN, OWNER, ROUTES, Action, LineRoute
from route import Cover

WORDED = (*ROUTES, LineRoute.WAITING)  # The routes of the lines whose words can be corrected.


def standing(lines: Iterable[Line]) -> list[Line]:
    return [line for line in lines if line.route != LineRoute.WITHDRAWN]


def resume_point(ledger: Ledger) -> tuple[float, list[Line], Cover]:
    """For a longer copy: where to listen from, the line that may have been cut, and how private that point is."""
    lines = standing(ledger.lines.values()) or list(ledger.lines.values())
    last = lines[-1]
    pause_before_s = min(last.start_s, (lines[-2].end_s + last.start_s) / 2) if len(lines) > 1 else 0.0
    if last.route == LineRoute.PRIVATE and last.by == OWNER:  # It was held, and so is what follows.
        return last.end_s, [], Cover.HELD
    if last.route == LineRoute.PRIVATE:  # Heard again whole: the cut may have fallen in the phrase that ends it.
        return pause_before_s, [], Cover.PRIVATE
    if last.route == LineRoute.HELD:
        return pause_before_s, [last], Cover.HELD
    if last.route not in ROUTES or last.by == OWNER:
        return last.end_s, [], Cover.OPEN
    return pause_before_s, [last], Cover.OPEN


def candidates(old: Sequence[Line], new: Sequence[Line], items: Items) -> tuple[list[Line], dict[str, str]]:
    """The lines to route in place of `old`. And for those that were split from a closed item's line, that item."""
    lines: list[Line] = []
    split_from: dict[str, str] = {}
    for olds, news in _same_speech(old, new):
        chosen = _choose(olds, news, items)
        lines += chosen
        if closed := [item for line in olds for item in line.opens if items.get(item).status is Status.CLOSED]:
            old_ids = {line.id for line in olds}
            split_from |= {line.id: closed[0] for line in chosen if line.id not in old_ids}
    return lines, split_from


def changed(ledger: Ledger, routed: Sequence[Line], split_from: dict[str, str], items: Items) -> list[Line]:
    """Of the candidates, now routed, those that the ledger needs."""
    lines = []
    for line in routed:
        if line.opens and line.id in split_from:
            line = replace(line, events=(Event(Change.MENTIONED, split_from[line.id], (Span(line.id),)),))
        before = ledger.lines.get(line.id)
        if before is None or before.route == LineRoute.WITHDRAWN:
            lines.append(line)
        elif _differs(allowed := _respecting(before, line, items), before):
            lines.append(allowed)
    return lines


def not_held_twice(old: Sequence[Line], new: Sequence[Line]) -> list[Line]:
    """A second hearing holds only what the first one missed. The rest was filed, perhaps at its owner's word."""
    missed = {line.id for olds, news in _same_speech(old, new) if not olds for line in news}
    return [unheld(line) if line.route == LineRoute.HELD and line.id not in missed else line for line in new]


def last_filed(ledger: Ledger) -> list[Line]:
    """The lines that stand or, if the filing was undone, those that stood before. What is forgotten stays so."""
    lines = ledger.lines
    if ledger.undone and (undos := [revision for revision in ledger.revisions if revision.action == Action.UNDO]):
        lines = ledger.before(undos[-1]) | {one.id: one for one in lines.values() if one.route == LineRoute.FORGOTTEN}
    return standing(lines.values())


def as_waiting(line: Line) -> Line:
    if not line.text or line.doubtful or line.by == MARKDOWN:
        return line
    return replace(line, route=LineRoute.WAITING, events=(), suggests=None)


def respell(memory: Memory, draft: Draft, respelt: Respelt) -> list[Line]:
    """Gives lines their corrected words, unless they have been forgotten or undone since the note was read."""
    ledger = draft.ledgers.get(respelt.ledger.path) or memory.index.ledger(respelt.ledger.path)
    old = {line.id: line for line in ledger.lines.values() if line.route in WORDED} if ledger else {}
    lines = [_corrected(old[line.id], line) for line in respelt.lines if line.id in old]
    if ledger and lines:
        facts = {"spelt": ",".join(f"{line.id}:{respelt.spelt[line.id]}" for line in lines)}
        draft.revise(ledger, Action.HEARD if ledger.waiting else Action.FIX, lines, facts=facts)
    return lines


def _corrected(before: Line, line: Line) -> Line:
    """A typo may have hidden a task or a date. But no correction takes back what a sentence has done."""
    routers_choice = before.route in ROUTES and before.by not in (OWNER, "command")
    if routers_choice and not before.events and line.route in KEPT:
        return line
    kept = replace(before.respelled(line.text), heard=line.heard)
    if [one.change for one in kept.events] != [one.change for one in line.events]:
        return kept
    dated = (replace(old, due=new.due or old.due) for old, new in zip(kept.events, line.events, strict=True))
    return replace(kept, events=(*dated,))


def _same_speech(old: Sequence[Line], new: Sequence[Line]) -> Iterable[tuple[list[Line], list[Line]]]:
    """Old and new lines that cover the same speech: those that share an id, or else some of their time."""
    by_id = {line.id: line for line in old}
    if all(line.id in by_id for line in new):
        return [([by_id[line.id]], [line]) for line in new]
    return spans.stretches((spans.core(line), side, line) for side, lines in enumerate((old, new)) for line in lines)


def _choose(olds: list[Line], news: list[Line], items: Items) -> list[Line]:
    """What is to stand for one stretch of speech. A new line that stands for an old one takes its id."""
    if not olds:
        return news
    news = [line for line in news if not line.doubtful]
    secret = any(line.route in (LineRoute.PRIVATE, LineRoute.FORGOTTEN) for line in olds)
    cut_anew = len(olds) + len(news) > 2
    # Joining a closed item to an open one would either bring the first back, or lose the second.
    partly_closed = len({items.get(item).is_open for line in olds for item in line.opens}) > 1
    ruled_on = partly_closed or any(_is_owners(line, items) for line in olds)
    if not news or secret or (cut_anew and ruled_on) or list(map(_words, olds)) == list(map(_words, news)):
        return [as_waiting(line) for line in olds]

    heir = next((line for line in olds if line.opens), olds[0])
    public = [line for line in news if line.route not in (LineRoute.PRIVATE, LineRoute.HELD)]
    best = max(public, key=lambda line: SequenceMatcher(None, heir.text, line.text).ratio(), default=None)
    gone = [line for line in olds if line is not heir or best is None]
    withdrawn = [Line(line.id, line.start_s, line.end_s, LineRoute.WITHDRAWN, line.by) for line in gone]
    return withdrawn + [replace(line, id=heir.id) if line is best else line for line in news]


def _words(line: Line) -> list[str]:
    """Without punctuation, on which two hearings rarely agree, or any capital but those that the vocabulary gave."""
    return re.findall(r"\w+", line.text if line.heard else line.text.lower())


def _is_owners(line: Line, items: Items) -> bool:
    return line.by == OWNER or any(items.get(item).owners for item in line.opens)


def _respecting(before: Line, line: Line, items: Items) -> Line:
    """The new line, less whatever would undo the owner's work or open an item for what was only a mention."""
    if line.route not in ROUTES:
        return line
    if _is_owners(before, items):
        return replace(before.respelled(line.text), heard=line.heard, start_s=line.start_s, end_s=line.end_s)
    same_cut = abs(line.start_s - before.start_s) + abs(line.end_s - before.end_s) < 4 * spans.SLACK_S
    if line.route == before.route and same_cut:
        return replace(line, events=before.respelled(line.text).events or line.events)
    return line


def _differs(line: Line, before: Line) -> bool:
    reworded = bool(before.text) and line.text != before.text
    return reworded or (line.route, line.closes) != (before.route, before.closes)
