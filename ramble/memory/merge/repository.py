"""Two commits become one, by file: days by entry, transcripts by revision, the rest by line. state.md then follows."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass

from ramble.errors import RambleError
from ramble.memory import copies, journal, listing, scaffold, views
from ramble.memory.draft import Draft
from ramble.memory.files import lines_of
from ramble.memory.git import signed
from ramble.memory.items import Items
from ramble.memory.ledger import BLANKED, Action, Ledger, new_note
from ramble.memory.merge import items as disputes
from ramble.memory.merge import ledgers
from ramble.memory.merge.recording import Recording, Side, pairs
from ramble.memory.merge.three_way import merge_blocks, merge_settings, merge_text, styled
from ramble.memory.merge.tree import Tree
from ramble.memory.scaffold import SETTINGS
from ramble.memory.state import STATE, StateFile
from ramble.memory.store import Memory

_CLOSED_AND_EDITED = "this was closed on one machine and edited on the other, and is kept, ticked"
_TWO_WORDINGS = "both machines reworded this, and both wordings are kept"
_BOTH_KEPT = "both machines edited this place, and what each wrote is kept"
# What a hosting service offers to start a repository with.
_STARTER = re.compile(r"(readme|licen[cs]e|\.gitignore|\.gitattributes)(\.\w+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Merged:
    commit: str
    duplicates: int = 0
    conflicts: tuple[str, ...] = ()


def merge(memory: Memory, base: str | None, ours: str, theirs: str) -> Merged:
    """Makes the merge commit. No file, index or branch is touched."""
    work = _Merge(memory, base, ours, theirs)
    tree = work.run()
    conflicts = work.conflicts()
    message = signed("\n".join(["Merge what was filed elsewhere\n", *conflicts]).strip(), Action.SYNC)
    commit = memory.git.call("commit-tree", tree, "-p", ours, "-p", theirs, "-m", message, env=memory.git.author)
    return Merged(commit.strip(), work.duplicates, conflicts)


class _Merge:
    def __init__(self, memory: Memory, base: str | None, ours: str, theirs: str) -> None:
        self._memory = memory
        self._trees = self._base, self._ours, self._theirs = [Tree(memory.git, one) for one in (base, ours, theirs)]
        self._merged = Tree(memory.git, ours)
        self._places: list[tuple[str, str, str]] = []  # Of each conflict: path, line and message.
        self._times: dict[str, float] = {}  # By revision.
        self._spoken: dict[str, float] = {}  # By first revision.
        self.duplicates = 0
        self._head = Tree(memory.git, "HEAD")  # Which the index describes.
        if not base:
            self._assume_a_fresh_start()
        self._record_their_edits(theirs)

    def run(self) -> str:
        paths = self._ours.differences(self._theirs)
        old, ours, theirs = (tree.ledgers(paths) for tree in self._trees)
        sides = [self._side(self._ours, ours, old), self._side(self._theirs, theirs, old)]
        recordings = [Recording(self._base, sides, pair) for pair in pairs(ours, theirs)]
        for recording in recordings:
            recording.hide_secrets()
        for recording in recordings:
            recording.choose()

        for path in sorted({*self._ours.differences(self._theirs), *self._ours.edits} - {STATE}):
            self._merge_file(path)
        # The ceiling may itself have just changed.
        was, now = (_setting(tree, "state_ceiling") for tree in (self._ours, self._merged))
        draft = self._draft(self._merged, now if now and now != was else self._memory.ceiling)
        for recording in recordings:
            recording.settle(self._merged, draft)
            self._places += recording.conflicts
            self.duplicates += recording.twice
        self._settle_items(draft, sides)
        self._merge_state(draft)
        self._look_over_the_days({one for recording in recordings for one in recording.forgotten})

        raw = {
            path: text and styled(text, *(tree.raw(path) for tree in self._trees))
            for path, text in self._merged.edits.items()
        }
        return self._merged.store(raw)

    def conflicts(self) -> tuple[str, ...]:
        def number(path: str, wanted: str) -> int:
            text = (self._merged.text(path) or "") if wanted else ""
            return text.count("\n", 0, max(text.rfind(wanted.partition("<!--")[0] or wanted), 0)) + 1

        return tuple(dict.fromkeys(f"{path}:{number(path, line)}: {said}." for path, line, said in self._places))

    def _assume_a_fresh_start(self) -> None:
        """Two repositories that were begun apart still have the starting files in common."""
        if SETTINGS not in self._theirs.entries and not all(map(_STARTER.fullmatch, self._theirs.entries)):
            raise RambleError("The remote holds something other than a ramble repository, so nothing was synced.")
        for name, text in scaffold.templates().items():
            if name in self._ours.entries and name in self._theirs.entries:
                self._base.write(name, text)

    def _draft(self, tree: Tree, ceiling: int) -> Draft:
        """With the items as a tree has them."""
        items = Items(self._memory.index)
        paths = [path for path in self._head.differences(tree) if path.startswith("transcripts/")]
        found = {ledger.path: ledger for ledger in tree.ledgers(paths)}
        for path in paths:
            items.lay(path, found.get(path))
        return Draft(items, ceiling, keep_discards=True, machine=self._memory.git.machine)

    def _record_their_edits(self, commit: str) -> None:
        """Another git client may have committed edits to state.md, and an older ramble leaves format 1."""
        draft, text = self._draft(self._theirs, self._memory.ceiling), self._theirs.text(STATE) or ""
        if scaffold.format_of(self._theirs.text(SETTINGS) or "") < scaffold.FORMAT and not StateFile(text).stamp:
            draft.items.clock = min(draft.items.clock, -1)
        if STATE in self._theirs.entries:
            self._theirs.write(STATE, copies.take_in(draft, text, [], copies.Versions(self._memory.git, commit)))
        for ledger in draft.ledgers.values():
            if ledger.revisions[0].events:
                ledgers.append(self._theirs, ledger)

    def _settle_items(self, draft: Draft, sides: Sequence[Side]) -> None:
        events = [
            event
            for side, other in (sides, sides[::-1])
            for news in side.news.values()
            for event in disputes.not_for_good(news, other.items)
        ]
        base = StateFile(self._base.text(STATE) or "")
        for side in sides:
            events += disputes.ended_in_format_1(base, StateFile(side.tree.text(STATE) or ""), draft.items)
        for item, event in disputes.rewordings(base, [side.items for side in sides], draft.items):
            self._places.append((STATE, f"id={item.id}", _TWO_WORDINGS if item.is_open else _CLOSED_AND_EDITED))
            events.append(event)
        if events:
            ledgers.append(self._merged, draft.revise(new_note(Action.SYNC), Action.SYNC, events=events))
        filed = [self._merged.ledgers(path for path in side.news if path not in self._base.entries) for side in sides]
        for ledger, lines in list(disputes.said_on_both(filed, draft.items)):
            ledgers.append(self._merged, draft.revise(ledger, Action.SYNC, lines))

    def _merge_state(self, draft: Draft) -> None:
        """Two lists that each fit may not fit together."""
        base, ours, theirs = (tree.text(STATE) or "" for tree in self._trees)
        text, clashes = copies.merge(base, ours, theirs, draft.items)
        self._places += [(STATE, line, "both machines wrote here, and both lines are kept") for line in clashes]
        copies.look_over(draft, text)
        if rests := draft.over_the_ceiling():
            ledgers.append(self._merged, draft.revise(new_note(Action.SYNC), Action.SYNC, events=rests))
        text = listing.bring_into_line(text, draft.items)
        if text != ours or not self._ours.same(self._theirs, STATE) or STATE in self._ours.edits:
            self._merged.edits[STATE] = text

    def _side(self, tree: Tree, found: list[Ledger], old: list[Ledger]) -> Side:
        shared = {revision.id for ledger in old for revision in ledger.revisions}
        news = {one.path: [new for new in one.revisions if new.id not in shared] for one in found}
        side = Side(tree, news, self._draft(tree, self._memory.ceiling).items)
        self._times |= {revision.id: revision.at.timestamp() for ledger in found for revision in ledger.revisions}
        self._spoken |= {ledger.revisions[0].id: ledger.recorded_at.timestamp() for ledger in found}
        return side

    def _merge_file(self, path: str) -> None:
        base, ours, theirs = self._trees
        if ours.same(theirs, path) or base.same(theirs, path):
            return self._merged.copy(ours, path)
        if base.same(ours, path):
            return self._merged.copy(theirs, path)
        # A view is rendered again once the merge has landed, so all that matters is to keep a hand edit.
        for tree, other in ((theirs, ours), (ours, theirs)) if views.is_in_place(path) else ():
            if views.is_intact(tree.text(path) or ""):
                return self._merged.copy(other, path)
        if absent := [tree for tree in (ours, theirs) if tree.edits.get(path, tree.entries.get(path)) is None]:
            self._merged.copy(theirs if absent[0] is ours else ours, path)
            self._places.append((path, "", "this was deleted on one machine and edited on the other, and is kept"))
        elif all(tree.is_text(path) for tree in self._trees):
            text, clashes = self._merge_text(path, *(tree.text(path) or "" for tree in self._trees))
            self._merged.edits[path] = text
            self._places += [(path, line, _BOTH_KEPT) for line in clashes]
        else:
            name = f"{path}.{theirs.entries[path][1][:8]}"
            self._merged.copy(theirs, path, name)
            self._places.append((path, "", f"both machines changed this, and the other's is kept as {name}"))

    def _merge_text(self, path: str, base: str, ours: str, theirs: str) -> tuple[str, list[str]]:
        if path == SETTINGS:
            return merge_settings(base, ours, theirs)
        if not path.startswith(("journal/", "transcripts/")):
            return merge_text(base, ours, theirs)
        # Recordings read best in spoken order, but a correction has to follow the one that it supersedes.
        times = self._times | self._spoken if path.startswith("journal/") else self._times
        old, mine, other = (ledgers.blocks(path, text) for text in (base, ours, theirs))
        return merge_blocks(old, mine, other, lambda key: times.get(key, 0))

    def _look_over_the_days(self, forgotten: set[str]) -> None:
        """Removes a day that held only a duplicate, and finds forgotten words that were reworded by hand."""
        for path, text in list(self._merged.edits.items()):
            if text and path.startswith("journal/"):
                if re.fullmatch(r"# \w+ \d+ \w+ \d+\n", text):
                    self._merged.edits[path] = None
                for line in lines_of(text):
                    mark = journal.MARK.search(line)
                    named = forgotten.intersection(mark["ids"].split()) if mark and mark["mark"] != "withdrawn" else ()
                    if line.count(BLANKED) < len(named):
                        self._places.append((path, line, "forgotten words may stand here, edited by hand. Delete them"))


def _setting(tree: Tree, key: str) -> int | None:
    """A count from ramble.toml, if it has one that makes sense."""
    try:
        value = tomllib.loads(tree.text(SETTINGS) or "").get(key)
    except tomllib.TOMLDecodeError:
        return None
    return value if isinstance(value, int) and value > 0 else None
