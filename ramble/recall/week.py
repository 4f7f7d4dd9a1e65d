"""A week as a diary tells it. Every sentence is the speaker's; ramble only chooses which to show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import groupby

from models import ModelError
from models.embedder import Embedder
from ramble.memory import Action, Change, Item, Ledger, Memory, Status, passages
from ramble.memory.ledger import KEPT
from ramble.memory.passages import Passage
from ramble.recall import subjects
from ramble.recall.indexer import Indexer
from ramble.recall.subjects import Said, Subject
from ramble.recall.wording import Wording
from ramble.text import capitalised

MOST_SUBJECTS = 7
QUOTE_CHARACTERS = 220  # What was said of a subject on one day is shown up to about this length.
PLENTY = 12.0  # More substance than this makes a sentence only longer.
SAME_SUBJECT = 0.6  # Two sentences of one subject count as at least this alike.


@dataclass(frozen=True)
class Day:
    date: date
    sentences: list[Passage]
    subjects: list[str]


@dataclass(frozen=True)
class Recurring:
    title: str
    quotes: list[list[Passage]]  # For each of its days, a few sentences in a row.
    sentences: list[Passage]  # All of them.


@dataclass(frozen=True)
class Week:
    first: date
    last: date
    days: list[Day]  # Those on which something was said.
    opened: list[tuple[date, Item]]
    finished: list[tuple[date, Item]]
    subjects: list[Recurring]


def read(index: Indexer, embedder: Embedder, first: date) -> Week:
    memory, dates = index.memory, [first + timedelta(days=number) for number in range(7)]
    files = {f"journal/{day}.md" for day in dates}
    # A recording belongs to the day where it was spoken, which may be in another zone.
    start, end = (datetime.combine(first + timedelta(days=edge), time.min).astimezone() for edge in (-2, 9))
    around = (memory.ledger(one.path) for one in memory.index.since(start) if one.recorded < end.timestamp())
    ledgers = [ledger for ledger in around if ledger.day in files]
    lines = [line for ledger in ledgers if ledger.kind != "note" for line in ledger.utterances if line.route in KEPT]
    places = {line.id: place for place, line in enumerate(lines)}
    tasks = {line.id for line in lines if line.events}

    def place_of(one: Passage) -> int | None:
        """What was written into a day by hand has no id, and belongs too."""
        return places.get(one.id) if one.id else len(places)

    try:
        said = subjects.gather(index, embedder, files, place_of)
        found = [one for one in subjects.find(said, embedder) if not subjects.is_errand(one, said, tasks)]
        found = found[:MOST_SUBJECTS]
        told, recurring, worth = said.passages, [_recurring(said, one) for one in found], _worth(said, found, embedder)
    except ModelError as error:
        index.warn(f"{error} Until then, the week is shown without its subjects.")
        told = [one for name in sorted(files) for one in passages.read(memory, name) if place_of(one) is not None]
        recurring, worth = [], {one: float(len(one.text)) for one in told}

    days = []
    for day in dates:
        if own := [one for one in told if one.path == f"journal/{day}.md"]:
            telling = [one for one in own if worth[one] and one.id not in tasks]  # Tasks have their own place.
            best = _glance(own, sorted(telling or own, key=worth.__getitem__, reverse=True), worth)
            titles = [one.title for one in recurring if any(quote[0] in own for quote in one.quotes)]
            days.append(Day(day, best, titles))
    return Week(first, dates[-1], days, *_items(memory, ledgers, dates), recurring)


def _glance(day: list[Passage], ranked: list[Passage], worth: dict[Passage, float]) -> list[Passage]:
    """The best sentence; and the next best from another part of the day, if it is half as good."""
    best, place = ranked[0], day.index(ranked[0])
    near = [one for one in day[max(place - 2, 0) : place + 3] if one.at == best.at]
    others = [one for one in ranked if one not in near and worth[one] > worth[best] / 2]
    return sorted([best, *others[:1]], key=day.index)


def _worth(said: Said, found: Sequence[Subject], embedder: Embedder) -> dict[Passage, float]:
    """How well each sentence opens something: it has substance, and what follows is more like it than what precedes."""
    about = {place: number for number, one in enumerate(found) for place in one.members}

    def link(place: int, other: int) -> float:
        if not 0 <= other < len(said.passages) or said.passages[other].at != said.passages[place].at:
            return 0
        same_subject = about.get(place, -1) == about.get(other)
        return max(SAME_SUBJECT * same_subject, float(said.vectors[place] @ said.vectors[other]))

    wording, worth = Wording([], embedder), {}
    for place, one in enumerate(said.passages):
        substance = wording.substance(one.words)
        opens = (1 - max(link(place, place - 1), link(place, place - 2))) ** 2 * (1 + link(place, place + 1))
        worth[one] = min(substance, PLENTY) * opens * (substance > subjects.SLIGHT)
    return worth


def _recurring(said: Said, subject: Subject) -> Recurring:
    fit = dict(zip(subject.members, subject.fit, strict=True))
    days = groupby(subject.members, lambda place: said.passages[place].at.date())
    quotes = [list(_quote(said, fit, max(places, key=fit.__getitem__))) for _, places in days]
    title = capitalised(subject.title.text if subject.title else "")
    return Recurring(title, quotes, [said.passages[place] for place in subject.members])


def _quote(said: Said, members: dict[int, float], best: int) -> Iterator[Passage]:
    """The best sentence, with as many of the subject's as fit before it, and then after it."""
    run, room = [best], QUOTE_CHARACTERS - len(said.passages[best].text)
    for step in (-1, 1):
        place = best + step
        while place in members and said.passages[place].at == said.passages[best].at:
            if len(said.passages[place].text) > room:
                break
            room -= len(said.passages[place].text)
            run.append(place)
            place += step
    return (said.passages[place] for place in sorted(run))


def _items(
    memory: Memory, ledgers: Sequence[Ledger], dates: Sequence[date]
) -> tuple[list[tuple[date, Item]], list[tuple[date, Item]]]:
    """What was opened, and what was closed and still is. A tick counts before it has been recorded."""
    draft = memory.draft()
    opened: dict[str, tuple[date, Item]] = {}
    finished: dict[str, tuple[date, Item]] = {}
    for ledger in [*ledgers, *draft.ledgers.values()]:
        day = ledger.recorded_at.date()
        if day not in dates or ledger.revisions[0].action == Action.MIGRATE:
            continue
        for event in sorted((one for events in ledger.events.values() for one in events), key=lambda one: one.place):
            item = draft.items.get(event.item)
            if event.change is Change.OPENED and (item.is_open or item.status is Status.CLOSED) and item.text:
                opened.setdefault(item.id, (day, item))
            elif event.change is Change.CLOSED and item.status is Status.CLOSED and item.ending == event and item.text:
                finished[item.id] = day, item
    return list(opened.values()), list(finished.values())
