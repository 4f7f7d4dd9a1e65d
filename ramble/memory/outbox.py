"""The folder that goes back to the phone: the list, the receipts and the calendar. It holds none of the journal."""

import contextlib
import glob
import logging
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path, PurePath

from ramble.errors import RambleError
from ramble.memory import phone_list, views
from ramble.memory.agenda import calendar
from ramble.memory.copies import Versions
from ramble.memory.draft import Draft
from ramble.memory.events import Change
from ramble.memory.fields import make_id
from ramble.memory.files import Files
from ramble.memory.index import Index
from ramble.memory.items import Items
from ramble.memory.names import CONFLICT_MARK
from ramble.memory.receipts import receipts

LIST, RECEIPTS, AGENDA = "list.md", "receipts.md", "agenda.ics"
_NAMES = [PurePath(name) for name in (LIST, RECEIPTS, AGENDA)]
_PROBLEMS, _SCRUBBED = "problems", "outbox"


class _Folder(Files):
    def _temporary(self, name: str) -> Path:
        """Beside its file, since the folder may be on another disk. Syncthing never sends a name like this."""
        self.root.mkdir(parents=True, exist_ok=True)
        return self.root / f".syncthing.ramble-{PurePath(name).name}.tmp"


class Outbox:
    def __init__(self, folder: Path, repository: Files, index: Index) -> None:
        self.folder = folder
        self._files, self._repository, self._index = _Folder(folder), repository, index
        self._said: set[str] = set()

    def holds(self, path: Path) -> bool:
        """Whether a file is one of the outbox's own, or a copy of one."""
        ends = (
            path.stem.removeprefix(name.stem)
            for name in _NAMES
            if path.suffix == name.suffix and path.stem.startswith(name.stem)
        )
        named = any(not end or ".edited" in end or CONFLICT_MARK.fullmatch(end) for end in ends)
        return named and path.parent.resolve() == self.folder.resolve()

    def take_in(self, draft: Draft, versions: Versions) -> dict[str, str]:
        """Records what was done in the list and in its conflict copies. Returns each as it was read, by name."""
        read = {}
        with self._never_failing():
            read = {name: self._files.read_anyhow(name) for name in (LIST, *self._conflict_copies(LIST))}
        for name, text in read.items():
            if _is_a_list(name, text) and not views.is_intact(text):
                phone_list.take_in(draft, text, versions)
        return read

    def send(self, state: str, items: Items, read: Mapping[str, str]) -> None:
        """Makes it fresh, once what was `read` is stored. A list that has changed since is left for the next time."""
        with self._never_failing():
            new = phone_list.write(state, items)
            for name, text in read.items():
                if self._files.read_anyhow(name) != text:
                    continue
                if text.strip() and not _is_a_list(name, text):
                    views.set_aside(self._files, name, text)
                if name != LIST:
                    self._files.remove(name)
                elif not (views.is_intact(text) and views.seal_of(text) == views.seal_of(new)):
                    self._files.overwrite(LIST, new, only_if=text)
            problems = self._repository.recall(_PROBLEMS)
            wanted = {RECEIPTS: self._receipts(problems), AGENDA: calendar(items.live, self._index)}
            views.write(self._files, wanted, map(glob.escape, self._conflict_copies(RECEIPTS, AGENDA)))
            self._scrub_old_copies()

    def report(self, subject: str, problems: Collection[str]) -> None:
        """Puts these at the top of the receipts, in place of the last ones on the same subject."""
        known = self._repository.recall(_PROBLEMS)
        if known.get(subject, []) == [*problems] and self._repository.root.is_dir():
            return
        known[subject] = [*problems]
        self._repository.remember(_PROBLEMS, known)
        with self._never_failing():
            self._index.refresh()
            views.write(self._files, {RECEIPTS: self._receipts(known)})

    def _receipts(self, problems: Mapping[str, list[str]]) -> str:
        return receipts(self._index, [one for subject in sorted(problems) for one in problems[subject]])

    def _conflict_copies(self, *names: str) -> list[str]:
        return [
            copy
            for name in names
            for copy in views.found_in(self._files, _with_copies(name))
            if CONFLICT_MARK.fullmatch(PurePath(copy).stem.removeprefix(PurePath(name).stem))
        ]

    def _scrub_old_copies(self) -> None:
        """Forgotten items may still be in what was set aside, and in the old versions that Syncthing keeps."""
        places = [f"{folder}{one}" for folder in ("", ".stversions/") for one in _with_copies(LIST, AGENDA)]
        copies = [name for name in views.found_in(self._files, places) if name not in (LIST, AGENDA)]
        erasures = self._index.with_erasures() if copies else []
        done = {"scrubbed": make_id(*copies, *(one.forgotten for one in erasures))}
        if erasures and self._repository.recall(_SCRUBBED) != done:
            events = (
                event for one in erasures for some in self._index.read(one.path).events.values() for event in some
            )
            ids = {event.item for event in events if event.change is Change.FORGOTTEN}
            views.forget(self._files, map(glob.escape, copies), ids)
            self._repository.remember(_SCRUBBED, done)

    @contextlib.contextmanager
    def _never_failing(self) -> Iterator[None]:
        """Filing goes on without the outbox. A trouble that lasts is said once."""
        try:
            yield
        except (OSError, RambleError) as error:
            if str(error) not in self._said:
                logging.getLogger(__name__).warning("The outbox %s is not up to date: %s", self.folder, error)
            self._said.add(str(error))


def has_news(read: Mapping[str, str]) -> bool:
    """Whether the phone may have done anything."""
    return any(text and not views.is_intact(text) for text in read.values())


def _is_a_list(name: str, text: str) -> bool:
    """A list.md that was in the folder before ramble came is not taken for tasks. Nor is one that is not UTF-8."""
    return not re.search("[\0\udc80-\udcff]", text[:-3]) and (name != LIST or phone_list.is_rambles(text))


def _with_copies(*names: str) -> list[str]:
    return [name.replace(".", "*.") for name in names]
