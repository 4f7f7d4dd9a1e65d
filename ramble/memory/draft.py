"""Revisions in the making, and what they do to the live list. Nothing here touches a file."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from ramble.memory.fields import make_id
from ramble.memory.ledger import Action, Change, Ledger, Line, LineRoute, Revision, item_words
from ramble.memory.state import Item, State


def apply(state: State, ledger: Ledger, revision: Revision) -> None:
    """Makes a revision's changes. Making them again, as after a crash, changes nothing more."""
    lines = ledger.before(revision) | {line.id: line for line in revision.lines}
    for change in revision.changes:
        _apply_change(state, change, lines)


def _apply_change(state: State, change: Change, lines: Mapping[str, Line]) -> None:
    item = change.item
    if not item.text and item.id in lines:
        item = replace(item, text=item_words(lines[item.id], lines))
    live = state.get(item.id)
    if change.kind == "opened" and not change.item.text:
        state.add(item)
    elif change.kind in ("opened", "reopened"):  # One that comes with its own words was on the list before.
        state.reopen(item)
    elif change.kind in ("closed", "pruned", "removed"):
        state.close(item.id)
    elif live and change.kind == "reworded":
        state.update(replace(live, text=item.text))
    elif live and change.kind == "mentioned":
        state.update(replace(live, mentioned=None if item.mentioned == live.since else item.mentioned))
    elif live:
        state.update(replace(live, pinned=change.kind == "pinned"))


def mention(item: Item, at: datetime) -> list[Change]:
    """The change holds the earlier mention as `since`, so that it can be undone."""
    if item.last_mentioned is None or item.last_mentioned >= at:
        return []
    return [Change("mentioned", Item(item.id, "", item.last_mentioned, at))]


class Draft:
    def __init__(self, state: State, ceiling: int, keep_discards: bool) -> None:
        self.state = state
        self.ledgers: dict[str, Ledger] = {}  # By path. Their pending revisions are the ones made here.
        self._ceiling = ceiling
        self._keep_discards = keep_discards

    def revise(
        self,
        ledger: Ledger,
        action: Action,
        lines: Sequence[Line] = (),
        changes: Iterable[Change] = (),
        *,
        facts: Mapping[str, str] | None = None,
        warnings: Sequence[str] = (),
        derive: bool = True,
        prune: bool = False,
    ) -> Ledger:
        """Adds a revision: these changes, then (`derive`) those that the lines call for, and (`prune`) the ceiling."""
        lines = [self._as_stored(line) for line in lines]
        after = ledger.lines | {line.id: line for line in lines}
        made: list[Change] = []

        def make(some: Iterable[Change]) -> None:
            for change in some:
                _apply_change(self.state, change, after)
                made.append(change)

        make(changes)
        for line in lines if derive else []:
            make(self._own_item(ledger, line, after))
            make(self._other_item(ledger, line))
        made += self.prune() if prune else []

        at = datetime.now().astimezone()
        # Two clones that file a recording alike give it the same entry.
        seed = (ledger.id, action, *((line.id, str(line.route)) for line in lines), at if ledger.revisions else "")
        revision = Revision(make_id(*seed), action, at, (*lines,), (*made,), dict(facts or {}), (*warnings,))
        self.ledgers[ledger.path] = replace(ledger, revisions=(*ledger.revisions, revision))
        return self.ledgers[ledger.path]

    def prune(self) -> list[Change]:
        over = self.state.over(self._ceiling)
        for item in over:
            self.state.close(item.id)
        return [Change("pruned", item) for item in over]

    def _as_stored(self, line: Line) -> Line:
        wordless = line.route == LineRoute.HELD or (line.route == LineRoute.DISCARD and not self._keep_discards)
        return replace(line, text="", heard=None) if wordless else line

    def _own_item(self, ledger: Ledger, line: Line, lines: Mapping[str, Line]) -> list[Change]:
        live = self.state.get(line.id)
        if not line.makes_item:
            return [Change("removed", live)] if live else []
        if not live:
            return [] if ledger.has_opened(line.id) else [Change("opened", Item(line.id, "", ledger.recorded_at))]
        stale = not live.reworded and live.text != item_words(line, lines)
        return [Change("reworded", Item(line.id, ""))] if stale else []

    def _other_item(self, ledger: Ledger, line: Line) -> list[Change]:
        old = ledger.lines.get(line.id)
        if (item := self.state.get(line.closes)) and not (old and old.closes == line.closes):
            return [Change("closed", item)]
        if item := self.state.get(line.repeats):
            return mention(item, ledger.recorded_at)
        return []
