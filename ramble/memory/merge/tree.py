"""The files of a commit, read from git as they are needed, with edits held in memory until they are stored."""

import tempfile
from collections.abc import Collection, Iterable
from pathlib import PurePosixPath

from ramble.errors import RambleError
from ramble.memory import transcript
from ramble.memory.git import Git
from ramble.memory.ledger import Ledger
from ramble.memory.merge.three_way import plain

REGULAR = "100644"


class Tree:
    def __init__(self, git: Git, commit: str | None) -> None:
        self._git, self._commit = git, commit
        listing = git.call("ls-tree", "-r", "-z", commit).split("\0")[:-1] if commit else []
        rows = (row.split("\t", 1) for row in listing)
        self.entries = {path: (about[:6], about.split()[2]) for about, path in rows}  # Mode and blob.
        self.edits: dict[str, str | None] = {}  # Plain text, or None for a file that is removed.
        self._blobs: dict[str, str] = {}

    def differences(self, other: "Tree") -> list[str]:
        paths = {*self.entries, *self.edits, *other.entries, *other.edits}
        return sorted(path for path in paths if not self.same(other, path))

    def same(self, other: "Tree", path: str) -> bool:
        if path in self.edits or path in other.edits:
            return self.text(path) == other.text(path)
        return self.entries.get(path) == other.entries.get(path)

    def is_text(self, path: str) -> bool:
        """Or absent. Links and submodules are not."""
        return self.entries.get(path, (REGULAR,))[0].startswith("100") and "\0" not in self.raw(path)

    def raw(self, path: str) -> str:
        """As committed. A missing file is empty."""
        self.load([path])
        return self._blobs.get(path, "")

    def text(self, path: str) -> str | None:
        if path in self.edits:
            return self.edits[path]
        return plain(self.raw(path)) if path in self.entries else None

    def write(self, path: str, text: str | None) -> None:
        if text != self.text(path):
            self.edits[path] = text

    def copy(self, other: "Tree", path: str, name: str | None = None) -> None:
        """Takes a file, or its absence, from another tree."""
        name = name or path
        self._blobs.pop(name, None)
        self.entries.pop(name, None)
        self.entries |= {name: other.entries[path]} if path in other.entries else {}
        self.edits |= {name: other.edits[path]} if path in other.edits else {}

    def ledger(self, path: str) -> Ledger | None:
        """None if there is no transcript there that can be read."""
        try:
            return transcript.read(path, self.text(path) or "")
        except RambleError:
            return None

    def ledgers(self, paths: Iterable[str]) -> list[Ledger]:
        names = [one for one in paths if one.startswith("transcripts/") and transcript.NAME.fullmatch(_name(one))]
        self.load(names)
        return [ledger for name in names if (ledger := self.ledger(name))]

    def naming(self, ids: Collection[str], *places: str) -> list[str]:
        """The files in these places that hold any of the ids."""
        patterns = [word for one in ids for word in ("-e", one)]
        found = self._commit and self._git.ask("grep", "-z", "-l", "-F", *patterns, self._commit, "--", *places)
        unsearched = self._git.filtered(path for path in self.entries if path.startswith(places))
        self.load(unsearched)
        unsearched |= {path for path in self.edits if path.startswith(places)}
        named = {name.partition(":")[2] for name in (found or "").split("\0")[:-1]}
        return sorted(named | {path for path in unsearched if any(one in (self.text(path) or "") for one in ids)})

    def load(self, paths: Iterable[str]) -> None:
        """Reads many files with one call to git."""
        if wanted := [path for path in paths if path in self.entries and path not in self._blobs]:
            self._blobs |= zip(wanted, self._git.read([(self.entries[path][1], path) for path in wanted]), strict=True)

    def store(self, raw: dict[str, str | None]) -> str:
        """Writes the tree to git, with these contents for its edited files, and returns its id."""
        entries = {path: entry for path, entry in self.entries.items() if path not in raw}
        written = [(content, path) for path, content in raw.items() if content is not None]
        for (_, path), blob in zip(written, self._git.write(written), strict=True):
            entries[path] = self.entries.get(path, (REGULAR,))[0], blob
        folders = {str(folder) for path in entries for folder in PurePosixPath(path).parents}
        for path in folders & entries.keys():
            raise RambleError(f"{path} is a file on one machine and a folder on the other. Rename one, then try again.")
        with tempfile.TemporaryDirectory() as folder:
            index = {"GIT_INDEX_FILE": f"{folder}/index"}
            listing = "".join(f"{mode} {blob}\t{path}\0" for path, (mode, blob) in entries.items())
            self._git.call("update-index", "-z", "--index-info", stdin=listing, env=index)
            return self._git.call("write-tree", env=index).strip()


def _name(path: str) -> str:
    return path.rpartition("/")[2]
