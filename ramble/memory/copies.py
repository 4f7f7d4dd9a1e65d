"""Saved copies of state.md, which may be old: finding the version that each came from, and making one file of them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property, reduce
from operator import or_
from pathlib import Path

from ramble.memory import by_hand, listing
from ramble.memory.by_hand import Origin
from ramble.memory.draft import Draft, now
from ramble.memory.events import ENDINGS, Change, Event
from ramble.memory.git import TRAILER, Git, GitError
from ramble.memory.items import Items
from ramble.memory.ledger import BLANKED, Action, new_note
from ramble.memory.limits import EDITED_BYTES, read_up_to
from ramble.memory.merge.three_way import merge_lines, plain, styled
from ramble.memory.names import CONFLICT_MARK
from ramble.memory.state import ANCHOR, COMMENT, STAMP, STATE, Stamp, StateFile, checksum

_RECENT = 100  # Commits of state.md.


def conflict_copies(root: Path) -> list[str]:
    """The files in which a sync tool has put another device's version."""
    named = (path for path in root.glob("state?*.md") if CONFLICT_MARK.fullmatch(path.stem.removeprefix("state")))
    if (root / "state 1.md").exists():  # Obsidian numbers the owner's own copies from 1, and iCloud its own from 2.
        named = (path for path in named if not path.match("state ?.md"))
    texts = {path.name: read_up_to(EDITED_BYTES, path).decode(errors="replace") for path in named}
    return sorted(name for name, text in texts.items() if ANCHOR in text or STAMP.search(text) or COMMENT.search(text))


class Versions:
    """state.md in a commit and its ancestors."""

    def __init__(self, git: Git, commit: str = "HEAD") -> None:
        self._git, self._commit = git, commit

    @cached_property
    def latest(self) -> StateFile:
        """What ramble last wrote, with any edits committed to it. An old copy committed since is passed over."""
        shape = f"--format=%H %(trailers:key={TRAILER},valueonly,separator=%x20)"
        log = (self._git.ask("log", f"-{_RECENT}", shape, self._commit, "--", STATE) or self._commit).split("\n")
        own = next((number for number, row in enumerate(log) if row.split()[1:]), 0)
        files = self._read([row.split()[0] for row in log[: own + 1]])
        return next(file for file in files if file.stamp == files[-1].stamp)

    def stamped(self, stamp: Stamp, first: bool) -> StateFile | None:
        """A version with the tasks that the stamp names; the `first`, if the text around them matters too."""
        if self.latest.stamp == stamp and self.latest.is_as_stamped and not first:
            return self.latest
        # The phone's list is often a few versions old, and a search of years of commits is slow.
        searches: list[tuple[str, ...]] = [] if first else [("rev-list", "--reverse", f"-{_RECENT}")]
        searches.append(("log", "--format=%H", "--reverse", "--full-history", "-m", "--no-patch", f"-S{stamp}"))
        for search in searches:
            for file in self._read((self._git.ask(*search, self._commit, "--", STATE) or "").split()):
                # One that `forget` has been through no longer fits its checksum.
                if file.stamp == stamp and (file.is_as_stamped or BLANKED in file.text):
                    return file
        return None

    def _read(self, commits: Sequence[str]) -> list[StateFile]:
        try:
            return [StateFile(text) for text in self._git.read([(f"{commit}:{STATE}", STATE) for commit in commits])]
        except (GitError, FileNotFoundError, NotADirectoryError):  # There is no repository yet.
            return [StateFile("") for _ in commits]


def take_in(draft: Draft, saved: str, others: Sequence[str], versions: Versions) -> str:
    """Records what the owner did in state.md and in its conflict copies. Returns one text with all that they wrote."""
    items = draft.items
    cut_short = not STAMP.search(saved) and plain(versions.latest.text).startswith(plain(saved).rstrip())
    if cut_short and (versions.latest.stamp or not saved.strip()):
        saved = versions.latest.text
    if items.clock < 1 and not STAMP.search(saved):
        return _migrate(draft, saved, others, versions)

    text = _mended(saved, items, versions)
    file = StateFile(text)
    origin, first_written = origin_of(file, items, versions)
    record(draft, file, origin)
    if first_written and file.stamp != versions.latest.stamp and versions.latest.stamp:
        text = merge(first_written.text, versions.latest.text, text, items)[0]
    return _with_copies(draft, text, others, versions)


def _mended(text: str, items: Items, versions: Versions) -> str:
    return by_hand.without_forgotten_headings(by_hand.with_lost_ids(text, items), items, lambda: versions.latest)


def merge(base: str, ours: str, theirs: str, items: Items) -> tuple[str, list[str]]:
    """Three ways, once the items are settled. Returns the text, and the lines that both sides wrote in one place."""
    # The row of an item that has ended since counts as new on whichever side still has it, so it is kept, ticked.
    old = StateFile(base)
    base = listing.replace_rows(old, {row.start: "" for row in old.rows if not row.ticked and items.get(row.id).ending})
    sides = [
        StateFile(listing.without_stamp(listing.amend_rows(plain(one), items.get))) for one in (base, ours, theirs)
    ]
    rows = {file.lines[line]: row for file in sides for row in file.rows for line in range(row.start, row.end)}
    ages = {line: items.get(row.id).age[0] for line, row in rows.items()}
    lines, clashes = merge_lines(*(file.lines for file in sides), order=lambda line: ages.get(line, 0))
    anchors = [number for number, line in enumerate(lines) if ANCHOR in line]
    text = _typed_once("".join(line for number, line in enumerate(lines) if number not in anchors[1:]), sides[1:])
    prose = ([[line for line in side if line.strip() and line not in rows] for side in clash] for clash in clashes)
    return styled(text, base, ours, theirs), [mine[0] for mine, other in prose if mine and other]


def _typed_once(text: str, sides: Sequence[StateFile]) -> str:
    """A handwritten task that each side has in a different place is still one task."""
    file, room = StateFile(text), reduce(or_, (Counter(row.id for row in side.rows) for side in sides))
    doubles = {}
    for row in sorted(file.rows, key=lambda row: not row.has_notes):
        room[row.id] -= 1
        if row.handwritten and room[row.id] < 0 and not row.has_notes:
            doubles[row.start] = ""
    return listing.replace_rows(file, doubles)


def _with_copies(draft: Draft, text: str, others: Sequence[str], versions: Versions) -> str:
    for other in filter(str.strip, others):
        file = StateFile(_mended(other, draft.items, versions))
        origin, first_written = origin_of(file, draft.items, versions, need_text=True)
        record(draft, file, origin, by_hand.other_wordings(file, origin, draft.items))
        text = merge(first_written.text if first_written else "", text, file.text, draft.items)[0]
    regrouped = list(by_hand.regrouped(StateFile(text), draft.items))
    for event in (event for event, moved in regrouped if not moved):
        draft.items.assume(event)
    if moves := [event for event, moved in regrouped if moved]:
        draft.revise(new_note(Action.EDITS), Action.EDITS, events=moves)
    look_over(draft, text)
    return text


def look_over(draft: Draft, text: str) -> None:
    """Tells a draft what only the file knows: the order of the rows, their notes, and those that no transcript has."""
    rows = StateFile(text).tasks.values()
    draft.with_notes = {row.id for row in rows if row.has_notes}
    for row in rows:
        draft.items.lines[row.id] = row.start + 1
        if not row.ticked:
            draft.items.adopt(Event(Change.OPENED, row.id, text=row.text, due=row.due))


def origin_of(
    file: StateFile, items: Items, versions: Versions, need_text: bool = False
) -> tuple[Origin | None, StateFile | None]:
    """The version that a copy came from; and that version's text, if the copy is not of the current one."""
    if not file.stamp:
        return None, None
    current = listing.shown(items)
    if file.stamp == Stamp(items.last_ending(), checksum(current)) and not need_text:
        return Origin(current, last_ending=file.stamp.last_ending), None
    first_written = versions.stamped(file.stamp, first=need_text)
    known = first_written or (file if file.is_as_stamped else None)
    if known is None:
        return None, None
    ticked = frozenset(known.tasks.keys() - known.unticked.keys())
    stamped = Origin(known.unticked, ticked, file.stamp.last_ending)
    return by_hand.last_saved(file, stamped, items.saves_of(file.stamp), items), first_written


def record(draft: Draft, file: StateFile, origin: Origin | None, also: Iterable[Event] = ()) -> None:
    also = list(also)
    if events := [*by_hand.changes(file, origin, draft.items, now()), *also]:
        facts = {}
        # The next save of this copy is compared with these events, so they must open nothing that it does not have.
        if origin and file.stamp and all(event.item in file.tasks for event in also):
            facts = {"copy_of": file.stamp.name} | ({"after": origin.save} if origin.save else {})
        draft.revise(new_note(Action.EDITS), Action.EDITS, events=events, facts=facts)


def _migrate(draft: Draft, saved: str, others: Sequence[str], versions: Versions) -> str:
    """In format 1 the file is the truth. Wherever the old transcripts tell another story, events put that right."""
    items, file = draft.items, StateFile(saved)
    if not (saved.strip() and (items.clock or file.rows)):
        return _with_copies(draft, saved, others, versions)
    # An item that has only lost its comment was a handwritten task in format 1, and stays one.
    retyped = {row.text for row in file.rows if not COMMENT.search(file.source(row))}
    origin = Origin(listing.shown(items))
    events = []
    for event in by_hand.changes(file, origin, items, now()):
        unapplied = event.item in draft.pending_items and event.change in (*ENDINGS, Change.REOPENED, Change.REWORDED)
        if event.change is Change.CLOSED and event.item not in file.tasks and items.words(event.item) in retyped:
            event = Event(Change.WITHDRAWN, event.item)
        if not unapplied:
            events.append(event)
    draft.revise(new_note(Action.MIGRATE), Action.MIGRATE, events=events)
    return _with_copies(draft, saved, others, versions)
