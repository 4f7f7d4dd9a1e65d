"""What goes on the morning page, which is also a coding agent's boot context. Gathering it changes nothing."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime
from functools import cache
from itertools import groupby
from pathlib import PurePosixPath

from ramble.config import Settings
from ramble.errors import RambleError
from ramble.health import status
from ramble.json_keys import item_record, suggestion_record
from ramble.memory import (
    Action,
    Change,
    Item,
    Items,
    Memory,
    close,
    doings,
    journal,
    offers,
    passages,
)
from ramble.memory.agenda import agenda
from ramble.memory.fields import write_due
from ramble.memory.files import lines_of
from ramble.memory.index import Step
from ramble.memory.messages import tally
from ramble.memory.state import STATE
from ramble.memory.suggestions import unanswered
from ramble.output import describe_due
from ramble.privacy import held
from ramble.ritual.looked import Looked
from ramble.ritual.page import Row, Section, fill

NOTE_BYTES = 2500
SHORT_BYTES = 300  # For a quotation that shares its row with another.
MOVES_READ = 1000
DAYS_READ = 7
STALE_SHOWN = 2
QUESTIONS_SHOWN = 3

State = Callable[[], Items]  # Read when a section first needs it, so that a damaged state.md spoils no other.


def gather(settings: Settings, *, for_owner: bool = False) -> list[Section]:
    """With as many rows of each as there is room for. The owner is spared the entries of earlier mornings."""
    memory = settings.memory()
    broken, sections, state = status.gather(settings, memory).attention, [], cache(memory.state)
    for part in (_due, _held, _doings, _questions, _handoff, _live, _unseen if for_owner else _filed, _stale):
        try:
            sections += list(part(memory, state))
        except RambleError as error:
            broken.append(str(error))
    # Quoted, since a problem's text holds the names of files and whatever another program said.
    rows = [Row("problem", problem, lead="!") for problem in dict.fromkeys(broken)]
    sections.insert(0, Section("broken", "Broken", rows, "`ramble status` has more.", colour="bold red"))
    fill(sections)
    return sections


def note_look(memory: Memory, sections: Sequence[Section]) -> None:
    """The owner has seen this page."""
    changes = [str(row.facts["key"]) for one in sections if one.name == "changed" for row in one.shown]
    Looked(memory).note([*changes, *(key for one in sections for key in one.seen_as)])


def _day(time: date) -> str:
    """As short as is clear: a weekday for the last few days."""
    days = date.today().toordinal() - time.toordinal()
    return f"{time:%a}" if 0 <= days < 7 else f"{time.day} {time:%b}" if abs(days) < 300 else str(time)[:10]


def _moment(time: datetime) -> str:
    day = _day(time)
    return f"{day} {time:%H:%M}" if day.isalpha() else day


def _date(due: date | None) -> str:
    return f"{due:%a} {due.day} {due:%b}" + f" {due:%H:%M}" * isinstance(due, datetime) if due else ""


def _item(item: Item, label: str, lead: str, after: str = "", repeats: bool = False) -> Row:
    facts = {key: value for key, value in item_record(item).items() if key not in ("text", "author")}
    return Row(label, item.text, facts, item.author, lead=lead, after=after, aside=item.id, repeats=repeats)


def _due(_: Memory, state: State) -> Iterator[Section]:
    days = agenda(state().live, date.today())
    for title, items in (("Today", days.today), ("Tomorrow", days.tomorrow)):
        times = [f"{item.due:%H:%M}" if isinstance(item.due, datetime) else "" for item in items]
        rows = [_item(item, f"{time} {item.id}".strip(), time or "·") for time, item in zip(times, items, strict=True)]
        yield Section(title.lower(), title, rows, "`ramble agenda` lists them all.", weight=3)


def _held(memory: Memory, _: State) -> Iterator[Section]:
    rows = [Row(notice, lead="!") for notice in held.notices(memory)]
    yield Section("held", "Held", rows, "`ramble status` has more.", colour="yellow")


def _doings(memory: Memory, state: State) -> Iterator[Section]:
    looked = Looked(memory)
    rows = [_doing(one) for one in doings.since(memory, state(), looked.since) if looked.is_new(one.key)]
    title, rest = "Changed by ramble since you last looked", "They come next time."
    yield Section("changed", title, rows, rest, weight=3, colour="green")


def _doing(one: doings.Doing) -> Row:
    item, line, rested = one.item, one.line, one.event.change is Change.RESTED
    under = []
    if line and line.text:
        why, at = "to make room for" if rested else "because of", one.ledger.recorded_at
        label = f"{why} {line.id}, {at:%Y-%m-%d %H:%M}"
        lead, author = "for" if rested else "heard", one.ledger.author
        under.append(Row(label, line.text, author=author, limit=SHORT_BYTES, lead=lead, after=_moment(at)))
    elif rested:
        under.append(Row("because the list was full", instead="The list was full."))
    under.append(Row(f"to take it back: `{one.command}`", instead=f"To take it back: {one.command}"))

    due = one.event.due if one.event.change is Change.MOVED else None
    facts: dict[str, object] = {
        "id": item.id,
        "did": one.did,
        "due": write_due(due),
        "at": one.at.isoformat(timespec="seconds"),
    }
    facts |= {"utterance": line and line.id, "sentence": line and line.text, "command": one.command, "key": one.key}
    label, after = f"{item.id} {one.did}{describe_due(due)}", f"now {_date(due)}" if due else ""
    return Row(label, item.text, facts, item.author, SHORT_BYTES, under, one.did.capitalize(), after)


def _questions(memory: Memory, state: State) -> Iterator[Section]:
    rows, waiting = [], unanswered(memory, state())
    for one in waiting[:QUESTIONS_SHOWN]:
        label = f"{one.line.id}, {one.line.suggests and one.line.suggests.question}"
        lead = {"close": "Done?", "move": "Moved?"}.get(one.kind, "A task?")
        item = one.item
        under = [Row(item.id, item.text, author=item.author, limit=SHORT_BYTES, lead="about")] if item else []
        facts = {key: value for key, value in suggestion_record(one).items() if key not in ("text", "author")}
        rows.append(Row(label, one.line.text, facts, one.ledger.author, under=under, lead=lead, aside=one.line.id))
    more = "; `ramble review` has the earlier ones" if len(waiting) > QUESTIONS_SHOWN else ""
    rest, hint = "`ramble state --maybe` lists them.", f"(`ramble fix ID yes` or `no`{more})"
    yield Section("unsure", "Unsure", rows, rest, hint, colour="yellow")


def _handoff(memory: Memory, _: State) -> Iterator[Section]:
    """The last note stays until there is another, however many closes come after it."""
    rows = []
    if noted := next(close.handoffs(memory, with_note=True), None):
        at, note = noted.recorded_at, [one for one in passages.read(memory, noted.day) if one.id in noted.lines]
        for one in note[:1]:
            label, words = f"{one.place}, the note of {at:%Y-%m-%d %H:%M}", " ".join(part.words for part in note)
            rows.append(Row(label, words, _place(one.path, one.line, at), noted.author, NOTE_BYTES, lead=_moment(at)))
    if last := next(close.handoffs(memory), None):
        at, revision = last.recorded_at, last.revisions[0]
        above, found = memory.files.read(last.day).partition(f"<!-- handoff {revision.id}")[:2]
        path, line = (last.day, len(lines_of(above + found))) if found else (last.path, 1)
        changes = tally(Counter(event.change for event in revision.events))
        counted = journal.handoff(revision) + (f" Items: {changes}." if changes else "")
        label = f"{path}:{line}, the close of {at:%Y-%m-%d %H:%M}, as ramble counted: {counted}"
        # It counts what the rest of the page shows.
        rows.append(Row(label, facts=_place(path, line, at), instead=counted, repeats=True))
    yield Section("handoff", "Last handoff", rows, "The journal has it.", empty="None yet.")


def _place(path: str, line: int, at: datetime) -> dict[str, object]:
    return {"path": path, "line": line, "at": at.isoformat()}


def _live(memory: Memory, state: State) -> Iterator[Section]:
    items = state()
    live = sorted(
        items.live, key=lambda item: (not item.pinned, -(at.timestamp() if (at := item.last_mentioned) else 0))
    )
    days, rows = agenda(live, date.today()), []
    for item in live:
        label = f"{STATE}:{items.lines.get(item.id, 1)} {item.id}{describe_due(item.due)}"
        day = _date(item.due.date() if isinstance(item.due, datetime) else item.due)
        after = ", ".join(filter(None, (item.group, "pinned" * item.pinned)))
        rows.append(_item(item, label, day or "·", after, item in days.today + days.tomorrow))
    yield Section("live", "Live", rows, "`ramble state` lists them all.", empty="Nothing.")


def _filed(memory: Memory, _: State) -> Iterator[Section]:
    """A close without a note tells nobody anything, so the last day's filings before it are shown too."""
    closes = [next(close.handoffs(memory, with_note=noted), None) for noted in (False, True)]
    since, before = close.steps_after(memory, closes[0]), []
    if closes[0] and closes[0] != closes[1]:
        before = close.last_day_before(memory, closes[0], closes[1], since)
    yield _entries(memory, "Filed since the last close", since, "Nothing.")
    yield _entries(memory, "Filed just before that close", before)


def _unseen(memory: Memory, _: State) -> Iterator[Section]:
    looked = Looked(memory)
    since, steps = looked.since.timestamp(), memory.index.steps_after(memory.index.clock() - doings.MOST_READ)
    steps = [step for step in steps if step.at >= since and looked.is_new(step.id)]
    yield replace(_entries(memory, "Filed since you last looked", steps), seen_as=[step.id for step in steps])


def _entries(memory: Memory, title: str, steps: list[Step], empty: str = "") -> Section:
    """The lines of these revisions' entries as they now stand, latest first, without those about other recordings."""
    entries = {step.id: step.path for step in steps if step.kind != "note"}
    moved = set(memory.index.last_with([Action.LEAVE], MOVES_READ)).intersection(entries.values())
    days = sorted(
        {PurePosixPath(memory.ledger(path).day if path in moved else path).name[:10] for path in entries.values()}
    )
    rows = []
    for day in days[-DAYS_READ:]:
        found = passages.read(memory, f"journal/{day}.md")
        said = [one for one in found if one.entry in entries and one.id in memory.ledger(entries[one.entry]).lines]
        said.sort(key=lambda one: one.at)
        for (at, path, number, author), line in groupby(said, lambda one: (one.at, one.path, one.line, one.author)):
            words = " ".join(one.words for one in line)
            rows.append(Row(f"{path}:{number} {at:%H:%M}", words, _place(path, number, at), author, lead=_moment(at)))
    rest = f"`ramble log --since {min(days, default='')}` has it all."
    return Section("filed", title, rows[::-1], rest, empty=empty, unread_days=len(days[:-DAYS_READ]), backwards=True)


def _stale(memory: Memory, state: State) -> Iterator[Section]:
    resting, rows = offers.resting(memory, state())[:STALE_SHOWN], []
    for item in resting + offers.quiet(state())[:STALE_SHOWN]:
        at = item.last_mentioned
        label = f"{item.id}, {'resting, ' * (item in resting)}last mentioned {at:%Y-%m-%d}"
        rows.append(_item(item, label, _day(at) if at else "", "resting" * (item in resting)))
    hint = "(`ramble review` asks; `ramble done ID` closes one)"
    yield Section("quiet", "Still wanted?", rows, "They can wait.", hint, colour="magenta")
