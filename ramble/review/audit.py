"""What is worth a look, in what order, and the rulings of one sitting. Each is filed at once, and can be undone."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from ramble.errors import RambleError
from ramble.filing import effects
from ramble.filing.sitting import is_take
from ramble.memory import Item, Items, Ledger, Line, Memory, corrections
from ramble.memory.ledger import OWNER, Action, LineRoute
from ramble.memory.suggestions import unanswered

UNSURE = 0.7
RESTING_OFFERED = 5
AGREED = "agreed"


@dataclass(eq=False)
class Decision:
    ledger: Ledger
    line: Line
    question: str = ""  # If it has a suggestion.
    ruling: str = ""  # AGREED, "yes", "no", or the route that the owner chose in this sitting.


@dataclass(eq=False)
class Stale:
    item: Item
    ruling: str = ""  # "keep", "drop" or "pin".


@dataclass(frozen=True)
class _Ruling:
    on: Decision | Stale
    before: str
    path: str
    revision: str


def _urgency(decision: Decision) -> tuple[bool, float]:
    """Ollama gives no confidence, so its costlier decisions stand in for its unsure ones. A command is certain."""
    line = decision.line
    costly = line.route == LineRoute.DISCARD or bool(line.closes)
    assumed = 1.0 if line.by == "command" else UNSURE
    confidence = assumed if line.confidence is None else line.confidence
    return not (costly or confidence < UNSURE), confidence


def _whole(take: Ledger) -> Line:
    """Stands for a take in which no speech was heard, so that it can be played."""
    return Line(take.id, 0, float(take.fact("seconds") or 0), LineRoute.DISCARD, "whisper", doubtful=True)


class Audit:
    def __init__(self, memory: Memory, since: datetime) -> None:
        self.memory = memory
        self.since = since
        found = [Decision(one, line) for one in memory.ledgers(since) for line in one.utterances if line.by != OWNER]
        found += [Decision(one, _whole(one)) for one in memory.ledgers(since) if is_take(one.source) and not one.lines]
        asking = [Decision(one.ledger, one.line, one.question) for one in unanswered(memory, memory.state())]
        asked = {one.line.id for one in asking}
        self.decisions = asking + sorted((one for one in found if one.line.id not in asked), key=_urgency)
        self._stale: dict[str, Stale] = {}
        self._rulings: list[_Ruling] = []

    @property
    def rulings(self) -> int:
        return len(self._rulings)

    def stale(self) -> list[Stale]:
        """As state.md now stands, and those already ruled on, which keep their places."""
        quiet = {item.id: item for item in corrections.awaiting_a_ruling(self.memory.state(), RESTING_OFFERED)}
        self._stale = {key: one for key, one in self._stale.items() if one.ruling or key in quiet}
        self._stale |= {key: Stale(item) for key, item in quiet.items() if key not in self._stale}
        return list(self._stale.values())

    def closed_by(self, decision: Decision) -> str:
        """The words of the item that it closed, if any."""
        return Items(self.memory.index).words(decision.line.closes) if decision.line.closes else ""

    def agree(self, decision: Decision) -> None:
        """With all of it, such as the item that it closed."""
        line = decision.line
        if not decision.ruling:
            self._rule(decision, AGREED, lambda: corrections.fix(self.memory, line.id, line.route, confirm=True))

    def route(self, decision: Decision, route: str) -> None:
        """That route and nothing more: an item that it closed is open again."""
        self._rule(decision, route, lambda: effects.fix(self.memory, decision.line.id, LineRoute(route)))

    def answer(self, decision: Decision, ruling: str) -> None:
        self._rule(decision, ruling, lambda: effects.answer(self.memory, decision.line.id, ruling == "yes"))

    def settle(self, stale: Stale, ruling: str) -> None:
        if stale.ruling not in ("", ruling):
            raise RambleError(f"You chose {stale.ruling} for this one. Undo takes that back.")
        actions: dict[str, Callable[[], object]] = {
            "keep": lambda: corrections.keep(self.memory, stale.item.id),
            "drop": lambda: corrections.done(self.memory, stale.item.id),
            "pin": lambda: corrections.pin(self.memory, stale.item.id, True),
        }
        self._rule(stale, ruling, actions[ruling])

    def undo(self) -> Decision | Stale:
        """Takes back this sitting's last ruling, and never what a watcher has filed meanwhile."""
        if not self._rulings:
            raise RambleError("There is nothing to undo.")
        last = self._rulings[-1]
        with self.memory.locked():
            ledger = self.memory.ledger(last.path)
            undone = ledger.undone_ids
            standing = [one.id for one in ledger.revisions if one.action != Action.UNDO and one.id not in undone]
            if standing[-1:] != [last.revision]:
                self._rulings.pop()
                raise RambleError("That recording has been changed since, so the ruling stands.")
            corrections.undo(self.memory, ledger.id)
        last.on.ruling = self._rulings.pop().before
        return last.on

    def _rule(self, on: Decision | Stale, ruling: str, correct: Callable[[], object]) -> None:
        if on.ruling == ruling:
            return
        if isinstance(on, Decision) and not on.ledger.lines:
            if ruling not in (AGREED, "discard"):
                raise RambleError(
                    f"No words were heard. Try `ramble redo {on.ledger.id}`, or type them in `ramble add`."
                )
            on.ruling = ruling
            return
        with self.memory.locked():
            self.memory.record_edits()
            before = self.memory.index.clock()
            correct()
            made = self.memory.index.steps_after(before)
        self._rulings += [_Ruling(on, on.ruling, step.path, step.id) for step in reversed(made)]
        on.ruling = ruling
