"""Bringing the work tree to a new commit, in a way that the next run can finish.

The files are first laid out in a folder inside .git. Once that folder has its name the landing is decided: each file
is renamed into place, the branch moves, and the folder goes. git's own checkout can be killed in mid-file.
"""

import contextlib
import json
import os
import shutil
from pathlib import Path

from ramble.errors import RambleError
from ramble.memory.files import Files, flush
from ramble.memory.git import Git, GitError
from ramble.memory.merge.three_way import merge_text, plain, styled

_FOLDER = "ramble-landing"


def land(git: Git, files: Files, branch: str, old: str, new: str) -> None:
    listed = git.call("diff-tree", "-r", "-z", "--name-status", "--no-renames", old, new).split("\0")[:-1]
    changes = dict(zip(listed[1::2], listed[::2], strict=True))
    staging = git.folder / f"{_FOLDER}.tmp"
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir()
    _lay_out(git, old, [path for path, status in changes.items() if status != "A"], staging / "old")
    _lay_out(git, new, [path for path, status in changes.items() if status != "D"], staging / "new")
    for path in [path for path, status in changes.items() if status == "A"]:
        if _in_the_way(git.root, path, changes, _content(staging / "new" / path)):
            shutil.rmtree(staging)
            raise RambleError(
                f"{git.root / path} is not committed, and the remote has a file of that name, so nothing was synced. "
                "Commit it or move it, then try again."
            )
    (staging / "plan").write_text(json.dumps([branch, old, new, changes]))
    for written in [staging / "plan", *(staging / "new").rglob("*")]:
        flush(written) if not written.is_symlink() else None
    staging.rename(git.folder / _FOLDER)
    flush(git.folder)
    resume(git, files)


def is_unfinished(git: Git) -> bool:
    with contextlib.suppress(GitError):
        return (git.root / ".git").exists() and (git.folder / _FOLDER).exists()
    return False


def resume(git: Git, files: Files) -> None:
    """Finishes a landing. If the owner has committed meanwhile, the next sync merges afresh instead."""
    folder = git.folder / _FOLDER
    if not folder.exists():
        return
    if (folder / "plan").exists():
        branch, old, new, changes = json.loads((folder / "plan").read_text())
        if git.head() == old:
            for path in sorted(changes, key=lambda path: (changes[path] != "D", path)):
                _place(files, folder, path, removed=changes[path] == "D")
            git.advance(branch, new, [path for path, status in changes.items() if status == "A"])
        (folder / "plan").unlink()
    shutil.rmtree(folder)


def _lay_out(git: Git, commit: str, paths: list[str], folder: Path) -> None:
    """As a checkout would write them, with the owner's line endings and filters."""
    if paths:
        index = {"GIT_INDEX_FILE": f"{folder}.index"}
        git.call("read-tree", commit, env=index)
        git.call("checkout-index", f"--prefix={folder}/", "-z", "--stdin", stdin="\0".join(paths), env=index)


def _in_the_way(root: Path, path: str, changes: dict[str, str], arriving: bytes | None) -> bool:
    blocked = (str(one) for one in Path(path).parents if _content(root / one) is not None)
    inside = (one.relative_to(root).as_posix() for one in (root / path).rglob("*") if not one.is_dir())
    return _content(root / path) not in (None, arriving) or any(one not in changes for one in (*blocked, *inside))


def _place(files: Files, folder: Path, path: str, removed: bool) -> None:
    target, staged = files.root / path, folder / "new" / path
    now, old, new = map(_content, (target, folder / "old" / path, staged))
    if removed and now is not None and now == old:
        target.unlink()
        with contextlib.suppress(OSError):
            os.removedirs(target.parent)
    elif new is not None and now in (None, old, new):
        target.parent.mkdir(parents=True, exist_ok=True)
        if now is not None and not (target.is_symlink() or staged.is_symlink()):
            # git knows only whether a file may be run. Who may read it stays as it was.
            staged.chmod(target.stat().st_mode & 0o666 | staged.stat().st_mode & 0o111)
        shutil.move(staged, target)
        flush(target.parent)
    elif new is not None:  # Saved by an editor since the landing began. That edit stays, uncommitted.
        with contextlib.suppress(UnicodeDecodeError):
            before, after = (old or b"").decode(), new.decode()
            files.edit(path, lambda own: styled(merge_text(*map(plain, (before, own, after)))[0], before, own, after))
        staged.unlink()


def _content(path: Path) -> bytes | None:
    if path.is_symlink():
        return bytes(path.readlink())
    return path.read_bytes() if path.is_file() else None
