"""The rules about the files as they stand: ids and links resolve both ways, nothing is doubled, the ceiling holds."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from ramble.errors import RambleError
from ramble.memory import copies, journal, own_files
from ramble.memory.check.finding import Finding
from ramble.memory.events import Change, Status
from ramble.memory.git import CONFLICT_MARKER
from ramble.memory.ledger import KEPT, Ledger, LineRoute
from ramble.memory.state import STATE, StateFile
from ramble.memory.store import Memory

_OLD_COPY = "This is an older copy of the file, which `ramble run` puts right."


def findings(memory: Memory) -> Iterator[Finding]:
    for summary in memory.index.damaged:
        yield _unreadable(summary.path, summary.problem)
    yield from _twice_filed(memory)

    by_day: dict[str, list[Ledger]] = {f"journal/{path.name}": [] for path in memory.root.glob("journal/[!.]*.md")}
    for path in own_files.strays(memory.root):
        by_day.pop(path, None)
        advice = "Move whatever only it has into the original, and delete it."
        yield Finding("duplicate", path, 1, f"this is a conflict copy, which ramble does not read. {advice}")
    for ledger in memory.ledgers():
        for day in ledger.days:
            by_day.setdefault(day, []).append(ledger)
    for path in (*by_day, STATE):
        try:
            text = memory.files.read(path)
        except RambleError as error:
            yield _unreadable(path, str(error))
            continue
        if marker := CONFLICT_MARKER.search(text):
            yield Finding("readable", path, _line(text, marker.start()), "a merge left its conflict markers here.")
        if path == STATE:
            yield from _state(memory)
        else:
            yield from _from_journal(memory, path, text, by_day[path])
            yield from _to_journal(memory, path, text, by_day[path])


def _unreadable(path: str, problem: str) -> Finding:
    place = re.search(rf"{re.escape(path)}:(\d+):? (?:is )?", problem)
    return Finding("readable", path, int(place[1]) if place else 1, problem[place.end() if place else 0 :])


def _line(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _in_file(memory: Memory, path: str, wanted: str) -> int:
    text = memory.git.on_disk(path)
    return _line(text, max(text.find(wanted), 0))


def _twice_filed(memory: Memory) -> Iterator[Finding]:
    first: dict[str, str] = {}
    for summary in memory.index.summaries:
        if (other := first.setdefault(summary.id, summary.path)) != summary.path:
            line = _in_file(memory, summary.path, "sha256")
            yield Finding("duplicate", summary.path, line, f"this recording is also filed as {other}.")


def _from_journal(memory: Memory, path: str, text: str, ledgers: Sequence[Ledger]) -> Iterator[Finding]:
    """Each entry leads to a revision, and each id in it is one that the day's revisions tell, and no more often."""
    by_path = {ledger.path: ledger for ledger in ledgers}
    told = Counter(
        (row.mark, part_id)
        for ledger in ledgers
        for revision, before in ledger.history()
        if ledger.day_of(revision) == path
        for row in journal.rows(revision, before)
        for part_id, _ in row.parts
    )
    # Blanking can make two versions of a line alike, and then it is no longer known how often it was told.
    forgotten = {line.id for ledger in ledgers for line in ledger.lines.values() if line.route == LineRoute.FORGOTTEN}
    seen: set[str] = set()
    for entry in journal.entries(text):
        if problem := _broken_link(memory, entry, by_path):
            yield Finding("links", path, _line(text, entry.start), problem)
        elif entry.id in seen:
            yield Finding("duplicate", path, _line(text, entry.start), f"entry {entry.id} is here a second time.")
        elif entry.link in by_path:
            seen.add(entry.id)
            for offset, mark, part_id in _marks(text, entry.start, entry.end):
                if told[mark, part_id] > 0 or part_id in forgotten:
                    told[mark, part_id] -= 1
                elif (mark, part_id) in told:
                    yield Finding("duplicate", path, _line(text, offset), f"{part_id} is here a second time.")
                else:
                    yield Finding("links", path, _line(text, offset), f"no transcript of this day has {part_id}.")


def _broken_link(memory: Memory, entry: journal.Entry, ledgers: Mapping[str, Ledger]) -> str | None:
    if ledger := ledgers.get(entry.link):
        known = any(revision.id == entry.id for revision in ledger.revisions)
        return None if known else f"{entry.link} has no revision {entry.id}."
    if any(summary.path == entry.link for summary in memory.index.damaged):
        return None
    cause = "is not a recording of this day" if (memory.root / entry.link).exists() else "is missing"
    return f"the entry's transcript, {entry.link}, {cause}."


def _marks(text: str, start: int, end: int) -> Iterator[tuple[int, str, str]]:
    """The offset, mark and id of each id in a comment, which an editor may have wrapped."""
    for match in journal.MARK.finditer(text, start, end):
        if match["mark"] != "entry":
            yield from ((match.start(), match["mark"], part_id) for part_id in match["ids"].split())


def _to_journal(memory: Memory, path: str, text: str, ledgers: Sequence[Ledger]) -> Iterator[Finding]:
    """What each revision has to tell is in the journal, unless the words were taken back since."""
    entries = {entry.id for entry in journal.entries(text)}
    marks = {(mark, part_id) for _, mark, part_id in _marks(text, 0, len(text))}
    for ledger in ledgers:
        gone = {line.id for line in ledger.lines.values() if line.route not in KEPT}
        for revision, before in (step for step in ledger.history() if ledger.day_of(step[0]) == path):
            told = [(row.mark, one) for row in journal.rows(revision, before) for one, _ in row.parts]
            missing = [one for mark, one in told if one not in gone and (mark, one) not in marks]
            if revision in ledger.pending:
                line = _in_file(memory, ledger.path, revision.id)
                yield Finding("links", ledger.path, line, "filing was cut short. The next run finishes it.", False)
            elif revision.run == revision.id and revision.id not in entries and any(one not in gone for _, one in told):
                message = f"{path} has no entry {revision.id}. Restore it with git, or use `ramble forget`."
                yield Finding("links", ledger.path, _in_file(memory, ledger.path, revision.id), message)
            else:
                for one in missing:
                    message = f"{path} lacks {one}. Restore it with git, or use `ramble forget`."
                    yield Finding("links", ledger.path, _in_file(memory, ledger.path, one), message)


def _state(memory: Memory) -> Iterator[Finding]:
    if not (memory.root / STATE).exists():
        yield Finding("links", STATE, 1, "the file is missing. `ramble run` restores it.")
        return
    file, draft = StateFile(memory.files.read(STATE)), memory.draft()
    items, over = draft.items, {event.item for event in draft.over_the_ceiling()}
    for row in file.rows:
        item, line = items.get(row.id), row.start + 1
        if row.handwritten:
            continue
        if not (memory.index.paths_of_item(row.id) or memory.index.damaged):
            yield Finding("links", STATE, line, f"no transcript has item {row.id}.")
        elif row is not file.tasks[row.id]:
            yield Finding("duplicate", STATE, line, f"item {row.id} is here a second time.")
        elif row.id in over:
            message = f"the list is over its ceiling of {memory.ceiling}. `ramble close` sends this to rest."
            yield Finding("ceiling", STATE, line, message)
        elif not row.ticked and item.status is not Status.LIVE:
            yield Finding("list", STATE, line, f"item {row.id} is {item.status}. {_OLD_COPY}", fails=False)
    for item in items.live:
        if item.id not in file.unticked:
            yield Finding("list", STATE, 1, f"item {item.id} is live, and is not here. {_OLD_COPY}", fails=False)
    for ledger in draft.ledgers.values():
        for event in ledger.revisions[0].events:
            if event.change is Change.CLOSED and event.item not in file.tasks:
                message = f"item {event.item} was deleted by hand. The next write records it as closed."
                yield Finding("list", STATE, 1, message, fails=False)
    for name in copies.conflict_copies(memory.root):
        yield Finding("list", name, 1, f"`ramble run` takes this conflict copy into {STATE}.", fails=False)
