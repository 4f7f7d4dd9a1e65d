"""What an utterance does to items, as events: by a router's decision, or by its owner's answer."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from ramble.errors import RambleError
from ramble.memory import Change, Event, Items, Ledger, Line, LineRoute, Memory, Span, corrections
from ramble.memory.ledger import Suggested
from route import Correction, Decision, Piece, Route, piece_id, pieces_of


def decided(line: Line, decision: Decision, before: str | None, settled: Collection[str] = ()) -> Line:
    """`before` is the last line that was kept. An item that is `settled` can be mentioned, and no more."""
    asks = decision.suggests
    return replace(
        line,
        route=LineRoute(decision.route.value),
        by=decision.by,
        confidence=None if decision.confidence is None else round(decision.confidence, 2),
        events=_events(line, decision, before, settled),
        suggests=Suggested(str(asks.kind), asks.item) if asks and asks.item not in settled else None,
    )


def _events(line: Line, decision: Decision, before: str | None, settled: Collection[str]) -> tuple[Event, ...]:
    whole = (Span(line.id),)
    events = [Event(Change.CLOSED, item, dropped=decision.dropped) for item in decision.closes if item not in settled]
    if decision.moves and decision.moves not in settled:
        events.append(Event(Change.MOVED, decision.moves, whole, due=decision.due))
    elif repeated := decision.repeats or decision.moves:
        events.append(Event(Change.MENTIONED, repeated, whole))
    elif decision.route is Route.STATE:
        events += opened(line, decision.pieces, before if decision.leans else None)
    return (*events,)


def fix(memory: Memory, wanted: str | Sequence[str], route: LineRoute) -> list[Ledger]:
    """An utterance that is sent to state is split and dated, as if a router had sent it."""
    return corrections.fix(memory, wanted, route, _as_tasks if route == LineRoute.STATE else None)


def answer(memory: Memory, wanted: str | Sequence[str], yes: bool) -> list[Ledger]:
    """Whatever else a sentence did stays, such as a task that it opened beside the news."""

    def answered(ledger: Ledger, line: Line, items: Items) -> Line:
        if not line.suggests or not line.text:
            raise RambleError(f"Nothing was asked about {line.id}, so nothing changed. `ramble state --maybe` asks.")
        rest = corrections.without(line, line.suggests.item)
        if not yes:
            return rest
        others = tuple(event for event in rest.events if event.item != line.suggests.item)
        route = LineRoute.JOURNAL if line.suggests.kind == "close" and not others else LineRoute.STATE
        return replace(line, route=route, events=others + _as_suggested(ledger, line, items))

    return corrections.rule(memory, wanted, answered)


def lessons(memory: Memory) -> list[Correction]:
    """What the owner's corrections and answers teach a router."""
    items, found = Items(memory.index), []
    for line in corrections.lessons(memory):
        lesson = Correction(line.text, Route(line.route))
        if line.suggests and line.suggests.kind == "close" and (words := items.words(line.suggests.item or "")):
            lesson = replace(lesson, item=words, closes=line.closes == line.suggests.item)
        found.append(lesson)
    return found


def _as_suggested(ledger: Ledger, line: Line, items: Items) -> tuple[Event, ...]:
    from route.dates import due

    assert line.suggests
    if not line.suggests.item:
        return _as_tasks(ledger, line, items)
    item = items.get(line.suggests.item)
    if not (item.is_open or item.id == line.closes):
        raise RambleError(f"The item {item.id} is {item.status} already, so nothing changed.")
    if line.suggests.kind == "close":
        return (Event(Change.CLOSED, item.id),)
    moved_to = due(line.text, ledger.recorded_at, ledger.fact("language"), was=item.due)
    return tuple(one for one in line.events if one.change is Change.MOVED) or (
        Event(Change.MOVED, item.id, (Span(line.id),), due=moved_to),
    )


def _as_tasks(ledger: Ledger, line: Line, _: Items) -> tuple[Event, ...]:
    own = tuple(event for event in line.events if event.change is Change.OPENED)
    return own or (*opened(line, pieces_of(line.text, ledger.recorded_at, ledger.fact("language")), None),)


def opened(line: Line, pieces: Sequence[Piece], leans_on: str | None) -> list[Event]:
    events = []
    for position, piece in enumerate(pieces or [Piece()]):
        spans = tuple(Span(line.id, *words) for words in piece.words) or (Span(line.id),)
        if piece.repeats:
            events.append(Event(Change.MENTIONED, piece.repeats, spans))
            continue
        if leans_on and position == 0:
            spans = (Span(leans_on), *spans)
        group = Span(line.id, *piece.group) if piece.group else None
        events.append(Event(Change.OPENED, piece_id(line.id, position), spans, due=piece.due, names_group=group))
    return events
