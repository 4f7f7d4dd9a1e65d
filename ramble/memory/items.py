"""All the items: those of the filed transcripts, and of any that are laid over them before they are stored."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from ramble.memory.events import Event, Item, Status, fold
from ramble.memory.index import Index
from ramble.memory.ledger import Action, Ledger, Revision
from ramble.memory.state import Stamp
from ramble.text import credit

_CLOSED_IN_REACH = 30  # How many of the items that were closed after a late recording it is compared with.
_STEPS_IN_REACH, _SAVES_IN_REACH = 2000, 50


class Items:
    def __init__(self, index: Index) -> None:
        self._index = index
        self.clock = index.clock()  # The highest counter of any revision.
        self.lines: dict[str, int] = {}  # Where each item stands in state.md.
        self._laid: dict[str, Ledger | None] = {}  # By path. None hides a filed transcript.
        self._laid_paths: dict[str, set[str]] = defaultdict(set)  # By item.
        self._assumed: dict[str, list[Event]] = defaultdict(list)
        self._folded: dict[str, Item] = {}
        self._maybe_live = set(index.item_ids(Status.LIVE))
        self._changed: set[str] = set()  # The items of which the index may be wrong.

    def lay(self, path: str, ledger: Ledger | None) -> None:
        """Takes a ledger in place of the one at its path."""
        old = self._laid[path] if path in self._laid else self._index.ledger(path)
        self._laid[path] = ledger
        self._touch(old.events if old else ())
        if ledger:
            self._touch(ledger.events)
            self.clock = max([self.clock, *(revision.n for revision in ledger.revisions)])
            for item_id in ledger.events:
                self._laid_paths[item_id].add(path)

    def assume(self, event: Event) -> None:
        """Counts an event that no transcript is to hold."""
        self._assumed[event.item].append(event)
        self._touch([event.item])

    def get(self, item_id: str) -> Item:
        if item_id not in self._folded:
            paths = sorted({*self._index.paths_of_item(item_id), *self._laid_paths.get(item_id, ())})
            ledgers = (self._laid[path] if path in self._laid else self._index.ledger(path) for path in paths)
            events = [event for ledger in ledgers if ledger for event in ledger.events.get(item_id, ())]
            self._folded[item_id] = fold(item_id, [*self._assumed.get(item_id, ()), *events])
        return self._folded[item_id]

    def words(self, item_id: str) -> str:
        return self.get(item_id).text

    def credited(self, item_id: str) -> str:
        """Its words as they are told, with the name of whoever added them."""
        item = self.get(item_id)
        return item.text and item.text + credit(item.author)

    @property
    def live(self) -> list[Item]:
        """In the order of state.md."""
        live = self._having(Status.LIVE, self._maybe_live)
        self._maybe_live = {item.id for item in live}
        return sorted(live, key=lambda item: (self.lines.get(item.id, float("inf")), item.age))

    def resting(self, most: int | None = None) -> list[Item]:
        """The latest mentioned first."""
        found = [item for item in self._index.resting(most) if item.id not in self._changed]
        found += self._having(Status.RESTING, self._changed)
        return sorted(found, key=lambda item: (item.last_mentioned, item.age), reverse=True)[:most]

    def closed_after(self, time: datetime) -> list[Item]:
        """Those that were open then."""
        found = self._having(Status.CLOSED, self._index.closed_after(time, _CLOSED_IN_REACH))
        return sorted(found, key=lambda item: item.age)

    def saves_of(self, stamp: Stamp) -> list[Revision]:
        """The last hand edits that were made in copies of that version of the list, oldest first."""
        steps = self._index.steps_after(max(stamp.last_ending, self.clock - _STEPS_IN_REACH))
        paths = [step.path for step in steps if step.action == Action.EDITS][:_SAVES_IN_REACH]
        edits = (self._index.read(path).revisions[0] for path in reversed(paths))
        return [revision for revision in edits if revision.facts.get("copy_of") == stamp.name]

    def last_ending(self) -> int:
        """The counter of the latest event that keeps an item closed, or a handwritten task deleted."""
        endings = [item.ending.n or 0 for item in map(self.get, self._changed) if item.ending]
        return max([0, self._index.last_ending(but=self._changed), *endings])

    def adopt(self, opening: Event) -> None:
        """A row whose transcript is damaged, or has yet to arrive, is a task all the same."""
        if self.get(opening.item).status is Status.UNKNOWN:
            self.assume(opening)

    def _having(self, status: Status, ids: Iterable[str]) -> list[Item]:
        return [item for item in map(self.get, ids) if item.status is status]

    def _touch(self, ids: Iterable[str]) -> None:
        for item_id in ids:
            self._folded.pop(item_id, None)
            self._maybe_live.add(item_id)
            self._changed.add(item_id)
