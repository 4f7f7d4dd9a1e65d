"""What the owner has changed by hand and not committed, and whether it did more than add to the end."""

from ramble.memory.files import lines_of
from ramble.memory.git import Git

ACTION = "edits"
MESSAGE = "Keep what was edited by hand"
APPEND_ONLY = ("journal", "transcripts")


def plain_lines(text: str) -> list[str]:
    """Without a BOM or line endings, which editors and git both change unasked."""
    return [line.rstrip("\r\n") for line in lines_of(text.removeprefix("\ufeff"))]


def only_appends(old: str, new: str) -> bool:
    if old.endswith("\n") and new.startswith(old):
        return True
    before = plain_lines(old)
    return plain_lines(new)[: len(before)] == before


def changed(git: Git, *paths: str) -> list[str]:
    """The committed files under these paths that are still there, and differ."""
    listed = git.ask("diff", "-z", "--name-only", "--no-renames", "--diff-filter=M", "HEAD", "--", *paths)
    return (listed or "").split("\0")[:-1]


def on_disk(git: Git, name: str) -> str:
    """A file as `git.call` would give it, whatever its encoding. A missing one is empty."""
    path = git.root / name
    return path.read_bytes().decode(errors="surrogateescape") if path.is_file() else ""


def commit_rewrites(git: Git, about_to_write: set[str]) -> None:
    """Gives a commit of their own to the rewrites that ramble's next commit would sweep in.

    Called before ramble writes, so that whatever else alters an entry is ramble's doing, and `check` can say so.
    """
    if names := changed(git, *APPEND_ONLY):
        swept = sorted((about_to_write | set(git.uncommitted())).intersection(names))
        old = {name: git.call("cat-file", "blob", f"HEAD:{name}") for name in swept}
        if rewritten := [name for name in swept if not only_appends(old[name], on_disk(git, name))]:
            git.commit(rewritten, MESSAGE, ACTION)
