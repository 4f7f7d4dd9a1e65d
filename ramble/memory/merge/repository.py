"""Two commits become one, by file: state.md by item, days by entry, transcripts by revision, the rest by line."""

import re
import tomllib
from dataclasses import dataclass

from ramble.errors import RambleError
from ramble.memory import journal, scaffold
from ramble.memory.corrections import new_note
from ramble.memory.draft import Draft
from ramble.memory.files import lines_of
from ramble.memory.git import signed
from ramble.memory.ledger import BLANKED, Action, Change, Ledger
from ramble.memory.merge import ledgers
from ramble.memory.merge.recording import Recording, Side, pairs
from ramble.memory.merge.state import merge_state, said_on_both
from ramble.memory.merge.text import merge_blocks, merge_settings, merge_text, styled
from ramble.memory.merge.tree import Tree
from ramble.memory.state import State
from ramble.memory.store import STATE, Memory

SETTINGS = "ramble.toml"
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
        if (_setting(self._theirs, "format") or 1) > (_setting(self._ours, "format") or 1):
            raise RambleError("The remote is in a newer format, so nothing was synced. Upgrade ramble.")
        if not base:
            self._assume_a_fresh_start()

    def run(self) -> str:
        paths = self._ours.differences(self._theirs)
        old, ours, theirs = (tree.ledgers(paths) for tree in self._trees)
        sides = [self._side(self._ours, ours, old), self._side(self._theirs, theirs, old)]
        recordings = [Recording(self._base, sides, pair) for pair in pairs(ours, theirs)]
        for recording in recordings:
            recording.hide_secrets()
        stands = {one: verdict for recording in recordings for one, verdict in recording.choose().items()}

        for path in sorted({*self._ours.differences(self._theirs), *self._ours.edits} - {STATE}):
            self._merge_file(path)
        listed = merge_state([tree.text(STATE) or "" for tree in self._trees], [one.events for one in sides], stands)
        self._places += [(STATE, *conflict) for conflict in listed.conflicts]
        state = State(listed.text)
        for recording in recordings:
            recording.settle(self._merged, state)
            self._places += recording.conflicts
            self.duplicates += recording.twice
        revived = [Change("reopened", item) for item in listed.revived]
        self._hold_the_ceiling(state, [*revived, *said_on_both(state, [one.events for one in sides])])
        if not self._ours.same(self._theirs, STATE) or state.text != self._merged.text(STATE):
            self._merged.edits[STATE] = state.text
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

    def _side(self, tree: Tree, found: list[Ledger], old: list[Ledger]) -> Side:
        shared = {revision.id for ledger in old for revision in ledger.revisions}
        side = Side(tree, {one.path: [new for new in one.revisions if new.id not in shared] for one in found})
        for revision in sorted((one for news in side.news.values() for one in news), key=lambda one: one.at):
            for change in revision.changes:
                side.events.setdefault(change.item.id, []).append(change.kind)
        self._times |= {revision.id: revision.at.timestamp() for ledger in found for revision in ledger.revisions}
        self._spoken |= {ledger.revisions[0].id: ledger.recorded_at.timestamp() for ledger in found}
        return side

    def _merge_file(self, path: str) -> None:
        base, ours, theirs = self._trees
        if ours.same(theirs, path) or base.same(theirs, path):
            return self._merged.copy(ours, path)
        if base.same(ours, path):
            return self._merged.copy(theirs, path)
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

    def _hold_the_ceiling(self, state: State, changes: list[Change]) -> None:
        """Two lists that each fit may not fit together. The ceiling may itself have just changed."""
        was, now = (_setting(tree, "state_ceiling") for tree in (self._ours, self._merged))
        ceiling = now if now and now != was else self._memory.ceiling
        note = new_note(Action.SYNC)
        revision = Draft(state, ceiling, True).revise(note, Action.SYNC, changes=changes, prune=True).revisions[0]
        if revision.changes:
            ledgers.append(self._merged, note, revision)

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
