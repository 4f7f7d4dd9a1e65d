"""Files of the journal that were deleted or emptied on the remote, as a git client on a phone may do by mistake."""

from ramble.memory import journal
from ramble.memory.git import Git, signed
from ramble.memory.ledger import Action
from ramble.memory.merge.recording import pairs
from ramble.memory.merge.tree import Tree
from ramble.memory.state import STATE


def deleted(base: Tree, theirs: Tree) -> list[str]:
    """A duplicate that another clone dropped does not count, since its recording is still there."""
    paths = [path for path in base.differences(theirs) if path in base.entries]
    base.load(paths)
    old = base.ledgers(paths)
    kept = {mine.path for mine, _ in pairs(old, theirs.ledgers(base.differences(theirs)))}
    lost = [ledger.path for ledger in old if ledger.path not in kept]
    for path in paths:
        text = theirs.text(path) or ""
        if path.startswith("journal/") and not journal.entries(text):
            links = {entry.link for entry in journal.entries(base.text(path) or "")}
            lost += [path] if links - kept else []
        elif path in (STATE, "ramble.toml") and not text.strip():
            lost.append(path)
    return sorted(lost)


def restore(git: Git, base: Tree, tip: str, paths: list[str]) -> str:
    """A commit on top of the remote's that puts these files back."""
    tree = Tree(git, tip)
    for path in paths:
        tree.copy(base, path)
    message = signed("Restore what was deleted elsewhere", Action.SYNC)
    return git.call("commit-tree", tree.store({}), "-p", tip, "-m", message, env=git.author).strip()
