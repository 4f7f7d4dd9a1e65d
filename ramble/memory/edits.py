"""What the owner has changed by hand and not committed, and whether it did more than add to the end."""

from ramble.memory.files import plain_lines
from ramble.memory.git import Git

ACTION = "edits"
MESSAGE = "Keep what was edited by hand"
APPEND_ONLY = ("journal", "transcripts")


def only_appends(old: str, new: str) -> bool:
    if old.endswith("\n") and new.startswith(old):
        return True
    before = plain_lines(old)
    return plain_lines(new)[: len(before)] == before


def commit_rewrites(git: Git, about_to_write: set[str]) -> None:
    """Gives a commit of their own to the rewrites that ramble's next commit would sweep in.

    Called before ramble writes, so that whatever else alters an entry is ramble's doing, and `check` can say so.
    """
    if names := git.changed(*APPEND_ONLY):
        swept = sorted((about_to_write | set(git.uncommitted())).intersection(names))
        committed = zip(swept, git.read([(f"HEAD:{name}", name) for name in swept]), strict=True)
        if rewritten := [name for name, old in committed if not only_appends(old, git.on_disk(name))]:
            git.commit(rewritten, MESSAGE, ACTION)
