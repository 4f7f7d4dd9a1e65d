"""Takes that follow one another closely are one sitting, in which a spoken command reaches the take next to its own."""

from collections.abc import Iterable
from dataclasses import dataclass

from ramble.memory import Ledger, Line, Memory
from ramble.memory.ledger import KEPT, ROUTES, LineRoute
from route import Phrases
from route.commands import commands
from route.words import gist

GAP_S = 15 * 60  # A longer silence ends the sitting.


def is_take(source: str) -> bool:
    """By its name, which it keeps when it is handed to an inbox."""
    return source.startswith("talk-")


def ends_private(lines: Iterable[Line]) -> bool:
    routes = [line.route for line in lines if line.route != LineRoute.WITHDRAWN]
    return bool(routes) and routes[-1] in (LineRoute.PRIVATE, LineRoute.HELD)


def opens_with_scratch(texts: Iterable[str], phrases: Phrases) -> bool:
    first = next((text for text in texts if gist(text)), "")
    return any(said.kind == "scratch" for said in commands(first, phrases))


def last_sentence(take: Ledger) -> list[Line]:
    """What "scratch that" falls on, after any lines that it leans on. Nothing, if that was not kept."""
    found = [line for line in take.utterances if not line.doubtful and gist(line.text or "unkept")][-1:]
    while found and found[0].leans in take.lines:
        found.insert(0, take.lines[found[0].leans])
    return found if all(line.route in KEPT for line in found) else []


@dataclass(frozen=True)
class Earlier:
    id: str
    path: str
    start: float
    end: float
    ends_private: bool
    last_words: tuple[Line, ...]  # What it put on the record after anything that was not.


class Sitting:
    """Knows the takes that have been filed, and those that this run has yet to."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._in_hand: dict[str, Earlier] = {}

    def add(self, ledger: Ledger, seconds: float, lines: Iterable[Line]) -> None:
        if is_take(ledger.source) and not ledger.revisions:
            self._in_hand[ledger.id] = _earlier(ledger, seconds, lines)

    def before(self, ledger: Ledger) -> Earlier | None:
        """The take before this one in its sitting."""
        if not is_take(ledger.source):
            return None
        start = ledger.recorded_at.timestamp()
        summaries = self._memory.index.summaries
        filed = [one for one in summaries if is_take(one.source) and one.recorded <= start and one.id != ledger.id]
        takes = [
            _earlier(last, float(last.fact("seconds") or 0), last.lines.values())
            for last in (self._memory.ledger(one.path) for one in filed[-1:])
        ]
        takes += [one for one in self._in_hand.values() if one.start <= start]
        last = max((one for one in reversed(takes) if one.id != ledger.id), key=lambda one: one.start, default=None)
        return last if last and start - last.end < GAP_S else None


def _earlier(ledger: Ledger, seconds: float, lines: Iterable[Line]) -> Earlier:
    start = ledger.recorded_at.timestamp()
    standing = [line for line in lines if line.route != LineRoute.WITHDRAWN]
    since = max(
        (index + 1 for index, line in enumerate(standing) if line.route in (LineRoute.PRIVATE, LineRoute.HELD)),
        default=0,
    )
    said = tuple(line for line in standing[since:] if line.text and line.route in (*ROUTES, LineRoute.WAITING))
    return Earlier(ledger.id, ledger.path, start, start + seconds, ends_private(standing), said)
