"""Bringing a clone and its remote into step."""

from dataclasses import dataclass, field

from ramble.errors import RambleError
from ramble.memory.store import Memory


@dataclass(frozen=True)
class Synced:
    summary: str
    conflicts: list[str] = field(default_factory=list)  # What a person may want to look at. Nothing waits for it.


def has_remote(memory: Memory) -> bool:
    return bool(memory.exists and memory.git.ask("remote"))


def sync(memory: Memory) -> Synced:
    with memory.locked():
        memory.recover()
        if memory.git.call("status", "--porcelain", "--untracked-files=no"):
            raise RambleError("There are uncommitted edits, so nothing was synced. Commit them, then try again.")
        branch = memory.git.call("branch", "--show-current").strip()
        if memory.git.call("ls-remote", "origin", f"refs/heads/{branch}"):
            memory.git.call("pull", "--quiet", "--ff-only", "origin", branch)
        memory.git.call("push", "--quiet", "origin", branch)
    return Synced("In step with origin.")
