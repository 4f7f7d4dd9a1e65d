"""Calling git: committing only ramble's own paths, moving the branch, and clearing up after a kill."""

import contextlib
import io
import logging
import os
import re
import shutil
import subprocess
import time
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any

from ramble.errors import RambleError
from ramble.memory import views
from ramble.memory.fields import make_id
from ramble.memory.files import Files
from ramble.memory.journal import MARK
from ramble.memory.ledger import BLANKED
from ramble.memory.own_files import is_stray
from ramble.memory.versions import too_old

TRAILER = "Ramble"
TIMEOUT_S = 120
SLOW_S = 3600  # For going through all of history.
RUNNING = "ramble-running"
_MACHINE = "ramble-machine"
# What only ramble adds to a file. A hand edit alone is its owner's to commit.
_OWN_WRITING = re.compile(rf"<!-- (?:entry|filed) \w+|{re.escape(BLANKED)}")
# Set when ramble runs from a git hook, where they would point git at another repository.
_ELSEWHERE = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX")
CONFLICT_MARKER = re.compile(r"^(?:<{7}|>{7}) ", re.MULTILINE)
# The files in .git that show an operation to be stopped half-way, and the command that it belongs to.
_STOPPED = {
    "rebase-merge": "rebase",
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick",
}
_OPTIONS = ("core.quotePath=false", "core.fsync=committed", "core.fsyncMethod=batch", "gc.autoDetach=false")
_GIT = ("git", *(word for option in _OPTIONS for word in ("-c", option)))


class GitError(RambleError):
    """git failed; the message is its own."""


def as_text(content: bytes) -> str:
    """Any bytes, UTF-8 or not, as text from which `as_bytes` gives the same ones back."""
    return content.decode(errors="surrogateescape")


def as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def signed(message: str, action: str | None) -> str:
    """A commit message with ramble's trailer. Without one, the commit is the owner's own."""
    return f"{message}\n\n{TRAILER}: {action}" if action else message


def author_variables(name: str, email: str) -> dict[str, str]:
    parts = {"NAME": name, "EMAIL": email}
    return {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in parts.items()}


def _end(pid: int) -> None:
    """Kills a program with what it started: an ssh that waits for a dead network would outlive its git."""
    import psutil

    with contextlib.suppress(psutil.Error):
        parent = psutil.Process(pid)
        for process in [parent, *parent.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                process.kill()


class Git:
    def __init__(self, files: Files) -> None:
        self._files = files
        self.root = files.root

    def call(
        self,
        *arguments: str,
        stdin: str = "",
        env: dict[str, str] | None = None,
        timeout_s: float = TIMEOUT_S,
        unattended: bool = False,
    ) -> str:
        """`unattended` takes the terminal away, so that ssh cannot stop to ask for a passphrase."""
        return as_text(self._run([*_GIT, *arguments], f"git {arguments[0]}", stdin, env or {}, timeout_s, unattended))

    def _run(
        self, command: list[str], name: str, stdin: str, env: dict[str, str], timeout_s: float, unattended: bool
    ) -> bytes:
        inherited = {key: value for key, value in os.environ.items() if key not in _ELSEWHERE}
        ours = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "GIT_CEILING_DIRECTORIES": str(self.root.parent)}
        pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        try:
            process = subprocess.Popen(
                command, cwd=self.root, env=inherited | ours | env, start_new_session=unattended, **pipes
            )
        except (FileNotFoundError, NotADirectoryError) as error:
            if not self.root.is_dir():
                raise GitError(f"there is no folder at {self.root}") from error
            raise GitError(f"{command[0]} is not installed. Install it, then try again") from error
        with process:
            try:
                output, errors = process.communicate(as_bytes(stdin), timeout_s)
            except subprocess.TimeoutExpired as error:
                raise GitError(f"{name} did not finish within {timeout_s:g} s") from error
            finally:
                if process.poll() is None:
                    _end(process.pid)
        if process.returncode:
            said = (errors or output).decode(errors="replace").strip().split("\n\n")[0]
            if said and (advice := too_old(command[0])):
                said = f"{advice} It said: {said}"
            raise GitError(said or f"{name} failed without a message, as when a hook refuses")
        return bytes(output)

    def ask(self, *arguments: str, stdin: str = "") -> str | None:
        """The answer to a question to which git says no by failing."""
        try:
            return self.call(*arguments, stdin=stdin).strip()
        except GitError:
            return None

    def create(self) -> None:
        """Made aside and moved in, so that no half-made .git is ever left."""
        if not (self.root / ".git").exists():
            aside = self._files.own("tmp") / "new"
            shutil.rmtree(aside, ignore_errors=True)
            self.call("init", "--quiet", "--initial-branch=main", str(aside))
            (aside / ".git").rename(self.root / ".git")
            if notice := self.inside_another():
                logging.getLogger(__name__).warning(notice)
        with contextlib.suppress(GitError):
            if not self.machine:
                (self.folder / _MACHINE).write_text(make_id(uuid.uuid4())[:4])

    def inside_another(self) -> str | None:
        """What its owner should know if the repository lies in another one, which does not ignore it."""
        here = self.root.resolve()
        outer = next((folder for folder in here.parents if (folder / ".git").exists()), None)
        if not outer or Git(Files(outer)).ignored([str(here.relative_to(outer))]):
            return None
        return (
            f"{self.root} is a git repository of its own inside {outer}, whose commits will hold none of your words. "
            "Keep them safe with `ramble sync` or `ramble backup`, and add this folder to the outer .gitignore."
        )

    @property
    def machine(self) -> str:
        """A few letters by which this clone knows its own revisions. It has none until its first write."""
        with contextlib.suppress(GitError, OSError):
            return (self.folder / _MACHINE).read_text().strip()
        return ""

    def read(self, files: Sequence[tuple[str, str]]) -> list[str]:
        """The contents of blobs, each given by its name and its path. One that does not exist is empty."""
        names = list(dict.fromkeys(name for name, _ in files))
        listing = "".join(f"{name}\n" for name in names)
        command = [*_GIT, "cat-file", "--batch=%(objectsize)"]
        stream = io.BytesIO(self._run(command, "git cat-file", listing, {}, TIMEOUT_S, False))
        stored = {}
        for name in names:
            size = stream.readline().strip()
            stored[name] = as_text(stream.read(int(size) + 1)[:-1]) if size.isdigit() else ""
        filtered = self.filtered(path for _, path in files)
        return [
            self.call("cat-file", "--filters", f"--path={path}", name)
            if path in filtered and stored[name]
            else stored[name]
            for name, path in files
        ]

    def write(self, files: Sequence[tuple[str, str]]) -> list[str]:
        """Stores blobs, each given by its content and its path, and returns their names."""
        filtered, names = self.filtered(path for _, path in files), []
        for content, path in files:
            options = [f"--path={path}"] if path in filtered else []
            names.append(self.call("hash-object", "-w", "--stdin", *options, stdin=content).strip())
        return names

    def filtered(self, paths: Iterable[str]) -> set[str]:
        """Those that git stores in another form than the work tree's, as git-crypt has it do."""
        fields = self.call("check-attr", "-z", "--stdin", "filter", stdin="\0".join(set(paths))).split("\0")[:-1]
        plain = ("unspecified", "unset", "lfs")  # Reading a file through LFS might download it.
        return {path for path, name in zip(fields[::3], fields[2::3], strict=True) if name not in plain}

    def ignored(self, paths: Iterable[str]) -> set[str]:
        """Those that an ignore rule names, even if they were committed before it was made."""
        listed = self.ask("check-ignore", "-z", "--no-index", "--stdin", stdin="\0".join(paths))
        return set((listed or "").split("\0")[:-1])

    def changed(self, *patterns: str) -> list[str]:
        """The files of the journal that match, and are new or differ from the last commit. None is ignored."""
        names = [
            name
            for name, code in self._status().items()
            if code != "!!" and "/." not in name and (self.root / name).is_file()
            if code != "??" or not is_stray(self.root, name)
            if any(fnmatchcase(name, pattern) or name.startswith(f"{pattern}/") for pattern in patterns)
        ]
        return sorted(set(names) - self.ignored(names)) if names else []

    def differences(self, folder: str) -> tuple[str | None, list[str]]:
        """The last commit, and the files or folders in this one that may not be as it has them."""
        names = sorted(name.rstrip("/") for name in self._status() if name.startswith(f"{folder}/"))
        return self.ask("rev-parse", "--verify", "HEAD"), names

    def between(self, old: str | None, new: str | None, folder: str) -> list[str]:
        """The files in a folder that differ between two commits; or the folder, if git cannot say."""
        if old == new:
            return []
        listed = self.ask("diff-tree", "-r", "-z", "--name-only", old, new, "--", folder) if old and new else None
        return [folder] if listed is None else listed.split("\0")[:-1]

    def _status(self) -> dict[str, str]:
        """By path, the two letters of `git status`, for ramble's own files."""
        files = self._files
        if files.changes is None or not files.is_locked:
            options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching")
            places = ("AGENTS.md", "state.md", "journal", "transcripts", *views.PLACES)
            rows = self.call("status", *options, "--", *places).split("\0")[:-1]
            files.changes = {row[3:]: row[:2] for row in rows}
        return files.changes

    def has(self, name: str) -> bool:
        """Whether the last commit holds this file."""
        return self.ask("cat-file", "-e", f"HEAD:{name}") is not None

    def on_disk(self, name: str) -> str:
        """A file as `read` would give it, whatever its encoding. A missing one is empty."""
        return self._files.read_anyhow(name)

    def uncommitted(self) -> list[str]:
        """The journal files, transcripts and views in which ramble wrote something that no commit holds."""
        names = self.changed("journal/*.md", "transcripts/*.md")
        committed = self.read([(f"HEAD:{name}", name) for name in names]) if names else []
        before = dict(zip(names, committed, strict=True))

        def gained(name: str, writing: re.Pattern[str]) -> bool:
            return bool(Counter(writing.findall(self.on_disk(name))) - Counter(writing.findall(before[name])))

        own = {name for name in names if gained(name, _OWN_WRITING)}
        # A run of corrections adds rows to its entry, with no new heading.
        days = {f"journal/{name.rpartition('/')[2][:10]}.md" for name in own}
        return [name for name in names if name in own or (name in days and gained(name, MARK))] + [
            *(name for name in self.changed(*views.PLACES) if views.is_intact(self.on_disk(name))),
            *self.lost_views(),
        ]

    def lost_views(self) -> list[str]:
        """The views of the last commit that are not on the disk."""
        names = [name for name, code in self._status().items() if "D" in code and views.is_in_place(name)]
        committed = self.read([(f"HEAD:{name}", name) for name in names]) if names else []
        return [name for name, old in zip(names, committed, strict=True) if views.seal_of(old)]

    def obstacle(self) -> str | None:
        """Why words that were written now could vanish at the owner's next git command, and how to get past it."""
        for name, command in _STOPPED.items():
            if (self.folder / name).exists():
                return f"a `git {command}` is stopped half-way. Finish it, or run `git {command} --abort`"
        if unmerged := self.call("ls-files", "-z", "--unmerged").partition("\0")[0].partition("\t")[2]:
            return f"{unmerged} has a conflict. Resolve it, and `git add` the file"
        if self._detached():
            return "HEAD is detached. Go back to your branch with `git switch`"
        for name in self.changed("state.md", "journal/*.md", "transcripts/*.md"):
            if CONFLICT_MARKER.search(self.on_disk(name)):
                return f"{name} holds conflict markers. Resolve them"
        return None

    def _detached(self) -> bool:
        return not self.ask("symbolic-ref", "--quiet", "HEAD")

    def commit(self, paths: Sequence[str], message: str, action: str | None) -> None:
        """Commits these paths as they are, less those that git ignores. Whatever else is staged stays so."""
        if wanted := sorted(set(paths) - self.ignored(paths)):
            with self.changing():
                self._commit(wanted, signed(message, action))

    def _commit(self, paths: Sequence[str], message: str) -> None:
        listed = ("--pathspec-from-file=-", "--pathspec-file-nul")
        self.call("add", *listed, stdin="\0".join(paths))
        if set(self.call("diff", "-z", "--cached", "--name-only").split("\0")) & set(paths):
            self.call("commit", "--quiet", "--only", "-m", message, *listed, stdin="\0".join(paths), env=self.identity)

    def head(self) -> str | None:
        """The commit on which the work tree stands."""
        return self.ask("rev-parse", "--verify", "HEAD")

    def branch(self) -> str | None:
        return self.ask("branch", "--show-current") or None

    def edited(self) -> list[str]:
        """The committed files that have been changed since, and whatever is staged."""
        rows = self.call("status", "--porcelain", "-z", "--no-renames", "--untracked-files=no").split("\0")[:-1]
        return [row[3:] for row in rows]

    def advance(self, branch: str, commit: str, added: Sequence[str]) -> None:
        """Moves the branch to a commit whose files, those `added` among them, are in the work tree already."""
        with self.changing():
            self.call("reset", "--quiet", "--mixed", commit, "--", env={"GIT_REFLOG_ACTION": "ramble sync"})

    def references(self, *under: str) -> dict[str, str]:
        rows = self.call("for-each-ref", "--format=%(refname) %(objectname)", *under).splitlines()
        return dict(row.split() for row in rows)

    def revisions(self, span: Sequence[str], *options: str) -> list[str]:
        """`git rev-list`, for any number of commits. One that is gone is passed over."""
        listing = "".join(f"{one}\n" for one in span)
        found = self.call("rev-list", "--ignore-missing", *options, "--stdin", stdin=listing, timeout_s=SLOW_S)
        return found.splitlines()

    def is_ancestor(self, commit: str, of: str) -> bool:
        return self.ask("merge-base", "--is-ancestor", commit, of) is not None

    def unnamed_heads(self) -> list[str]:
        """Commits that the owner keeps without a branch or tag. Only jj has those."""
        return []

    def replace(self, copies: Mapping[str, str]) -> None:
        """Has jj take these copies for their originals. git needs nothing but its references moved."""

    def drop_operations_since(self, time: datetime) -> None:
        """Has jj let go of the commits that only its operation log keeps."""

    def catch_up(self) -> None:
        """Moves the branch to the commit on which the work tree stands. With git it is always there."""

    @cached_property
    def identity(self) -> dict[str, str]:
        """Variables that stand in for an owner who never told git their name."""
        if self.ask("var", "GIT_AUTHOR_IDENT") and self.ask("var", "GIT_COMMITTER_IDENT"):
            return {}
        return author_variables("ramble", "ramble@localhost")

    @cached_property
    def author(self) -> dict[str, str]:
        """The variables with which git can commit."""
        return self.identity

    @contextlib.contextmanager
    def changing(self) -> Iterator[None]:
        """Marks the time in which git's lock files are ramble's, so that they can be cleared if it is killed."""
        self.clear_up()
        marker = self.folder / RUNNING
        marker.touch()
        try:
            yield
        except GitError:
            self.clear_up()  # A git that was killed on its own.
            raise
        finally:
            self._files.changes = None
        marker.unlink()

    def clear_up(self) -> None:
        """Removes the locks that appeared while ramble last ran git, once no git is at work here."""
        marker = self.folder / RUNNING
        if not marker.exists():
            return
        started = marker.stat().st_mtime
        deadline = time.monotonic() + 10
        while locks := self._locks_since(started):
            if not self._busy():
                for lock in locks:
                    lock.unlink(missing_ok=True)
            elif time.monotonic() > deadline:
                raise GitError("another git is still at work in the repository")
            else:
                time.sleep(0.1)
        marker.unlink()

    def drop_half_written(self) -> None:
        """Deletes the copies that a killed git or `sync` left in .git. They may hold words, and nothing reads them."""
        patterns = ("objects/tmp_objdir-*", "objects/*/tmp_*", "objects/pack/.tmp-*")
        left = [*self.folder.glob("ramble-*.tmp"), *(one for each in patterns for one in self.shared_folder.glob(each))]
        for path in left if left and not self._busy() else ():
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)

    @cached_property
    def folder(self) -> Path:
        usual = self.root / ".git"
        return usual if (usual / "HEAD").is_file() else Path(self.call("rev-parse", "--absolute-git-dir").strip())

    @cached_property
    def shared_folder(self) -> Path:
        """Where the objects and branches are. It is `folder`, except in a linked work tree."""
        return self.root / self.call("rev-parse", "--git-common-dir").strip()

    def _locks_since(self, started: float) -> list[Path]:
        locks = []
        for pattern in ("*.lock", "refs/**/*.lock", "objects/*.lock"):
            for lock in self.folder.glob(pattern):
                with contextlib.suppress(FileNotFoundError):
                    if started <= lock.stat().st_mtime <= started + 2 * TIMEOUT_S:
                        locks.append(lock)
        return locks

    def _busy(self) -> bool:
        import psutil

        here = str(self.root.resolve())
        return any(
            one.info["name"] in ("git", "jj") and one.info["cwd"] == here
            for one in psutil.process_iter(["name", "cwd"])
        )
