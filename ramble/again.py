"""Hearing or routing a recording again: which old lines stand, and which new ones supersede them."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from ramble.lines import unheld
from ramble.memory import Ledger, Line
from ramble.memory.ledger import MARKDOWN, OWNER, ROUTES, Action, LineRoute
from ramble.memory.state import State
from route import Cover

_SLACK_S = 0.3  # Two hearings put the edge of a sentence this far apart.


def resume_point(ledger: Ledger) -> tuple[float, list[Line], Cover]:
    """For a longer copy: where to listen from, the line that may have been cut, and how private that point is."""
    lines = [line for line in ledger.lines.values() if line.route != LineRoute.WITHDRAWN] or list(ledger.lines.values())
    last = lines[-1]
    pause_before_s = min(last.start_s, (lines[-2].end_s + last.start_s) / 2) if len(lines) > 1 else 0.0
    if last.route == LineRoute.PRIVATE and last.by == OWNER:  # It was held, and so is what follows.
        return last.end_s, [], Cover.HELD
    if (
        last.route == LineRoute.PRIVATE
    ):  # Heard again from its start, since the cut may have fallen in the phrase that ends it.
        return pause_before_s, [], Cover.PRIVATE
    if last.route == LineRoute.HELD:
        return pause_before_s, [last], Cover.HELD
    if last.route not in ROUTES or last.by == OWNER:
        return last.end_s, [], Cover.OPEN
    return pause_before_s, [last], Cover.OPEN


def superseding(
    ledger: Ledger, old: Sequence[Line], new: Sequence[Line], state: State, route: Callable[[list[Line]], list[Line]]
) -> list[Line]:
    """The lines to append so that `new`, once routed, stands in place of `old`."""
    lines: list[Line] = []
    split_from: dict[str, str] = {}
    for olds, news in _groups(old, new):
        chosen = _choose(olds, news, state)
        lines += chosen
        if closed := [one.id for one in olds if ledger.has_opened(one.id) and not state.get(one.id)]:
            split_from |= {line.id: closed[0] for line in chosen if line.id != closed[0]}

    changed = []
    for line in route(lines):
        if line.makes_item and line.id in split_from:
            line = replace(line, repeats=split_from[line.id])
        before = ledger.lines.get(line.id)
        if (
            before is None
            or before.route == LineRoute.WITHDRAWN
            or _differs(line := _respecting(before, line, state), before)
        ):
            changed.append(line)
    return changed


def not_held_twice(old: Sequence[Line], new: Sequence[Line]) -> list[Line]:
    """A second hearing holds only what the first one missed. The rest was filed, perhaps at its owner's word."""
    missed = {line.id for olds, news in _groups(old, new) if not olds for line in news}
    return [unheld(line) if line.route == LineRoute.HELD and line.id not in missed else line for line in new]


def last_filed(ledger: Ledger) -> list[Line]:
    """The lines that stand or, if the filing was undone, those that stood before. What is forgotten stays so."""
    lines = ledger.lines
    if ledger.undone and (undos := [revision for revision in ledger.revisions if revision.action == Action.UNDO]):
        lines = ledger.before(undos[-1]) | {one.id: one for one in lines.values() if one.route == LineRoute.FORGOTTEN}
    return [line for line in lines.values() if line.route != LineRoute.WITHDRAWN]


def as_waiting(line: Line) -> Line:
    if not line.text or line.doubtful or line.by == MARKDOWN:
        return line
    return replace(line, route=LineRoute.WAITING, closes=None, repeats=None, leans=None)


def _groups(old: Sequence[Line], new: Sequence[Line]) -> Iterator[tuple[list[Line], list[Line]]]:
    """Old and new lines that cover the same speech: those that share an id, or else some of their time."""
    by_id = {line.id: line for line in old}
    if all(line.id in by_id for line in new):
        yield from (([by_id[line.id]], [line]) for line in new)
        return

    def core(line: Line) -> tuple[float, float]:
        slack = min(_SLACK_S, (line.end_s - line.start_s) / 4)
        return line.start_s + slack, line.end_s - slack

    group: tuple[list[Line], list[Line]] = ([], [])
    reach = 0.0
    for side, line in sorted([(0, one) for one in old] + [(1, one) for one in new], key=lambda pair: core(pair[1])):
        if core(line)[0] > reach and any(group):
            yield group
            group = ([], [])
        group[side].append(line)
        reach = max(reach, core(line)[1])
    yield group


def _choose(olds: list[Line], news: list[Line], state: State) -> list[Line]:
    """What is to stand for one stretch of speech. A new line that stands for an old one takes its id."""
    if not olds:
        return news
    news = [line for line in news if not line.doubtful]
    items = [line for line in olds if line.makes_item]
    owners = any(line.by == OWNER or ((item := state.get(line.id)) and item.owners) for line in olds)
    if (
        not news
        or any(line.route in (LineRoute.PRIVATE, LineRoute.FORGOTTEN) for line in olds)
        or _words(olds) == _words(news)
        or (len(olds) + len(news) > 2 and (owners or len(items) > 1))
    ):
        return [as_waiting(line) for line in olds]

    heir = (items or olds)[0]
    public = [line for line in news if line.route not in (LineRoute.PRIVATE, LineRoute.HELD)]
    best = max(public, key=lambda line: SequenceMatcher(None, heir.text, line.text).ratio(), default=None)
    gone = [
        Line(line.id, line.start_s, line.end_s, LineRoute.WITHDRAWN, line.by)
        for line in olds
        if line is not heir or best is None
    ]
    return gone + [replace(line, id=heir.id) if line is best else line for line in news]


def _words(lines: Sequence[Line]) -> list[str]:
    """Without punctuation, on which two hearings rarely agree, or any capital but those that the vocabulary gave."""
    return [word for line in lines for word in re.findall(r"\w+", line.text if line.heard else line.text.lower())]


def _respecting(before: Line, line: Line, state: State) -> Line:
    """The new line, less whatever would undo the owner's work or reopen an item."""
    if line.route not in ROUTES:
        return line
    item = state.get(line.id)
    if before.by == OWNER or (item and item.owners):
        return replace(before, text=line.text, heard=line.heard, start_s=line.start_s, end_s=line.end_s)
    if line.route == before.route:
        return replace(line, closes=before.closes or line.closes, repeats=before.repeats, leans=before.leans)
    return line


def _differs(line: Line, before: Line) -> bool:
    reworded = bool(before.text) and line.text != before.text
    return reworded or (line.route, line.closes) != (before.route, before.closes)
