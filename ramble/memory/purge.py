"""Taking forgotten words out of the commits that no remote has, and out of .git. Every step can be done again."""

import re
import shutil
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from ramble.memory.files import replacing
from ramble.memory.git import SLOW_S, Git, as_bytes, as_text
from ramble.memory.ledger import Ledger, LineRoute
from ramble.memory.rewrite import Rewritten, held_by, rewrite
from ramble.memory.scrub import Secret
from ramble.memory.store import Memory

_HASH = re.compile(r"\b[0-9a-f]{40}(?:[0-9a-f]{24})?\b")


@dataclass(frozen=True)
class Remains:
    """Where git still has a recording's forgotten words."""

    pushed: list[str]  # Such as origin/main.
    elsewhere: list[str]  # Stashes, other references and other work trees.


def forgotten(memory: Memory) -> dict[str, str]:
    """By id, the transcript of each forgotten utterance."""
    return {one: summary.path for summary in memory.index.with_erasures() for one in summary.forgotten.split()}


def purge(memory: Memory, *, thorough: bool = True) -> None:
    """With the lock held. Unless `thorough`, it looks for old objects only if a commit had to be replaced."""
    git, gone = memory.git, forgotten(memory)
    if not gone:
        return
    pushed = list(git.references("refs/remotes").values())
    logged = {name for path in _logs(git) for name in _HASH.findall(as_text(path.read_bytes())) if name.strip("0")}
    tips = [*git.references("refs/heads", "refs/tags").values(), *git.unnamed_heads(), *sorted(logged)]
    rewritten = rewrite(git, tips, pushed, gone)
    if rewritten.commits:
        with git.changing():
            git.replace(rewritten.commits)
            _move_references(git, rewritten.commits)
            _move_logs(git, rewritten.commits)
    if rewritten.commits or thorough:
        ids = gone.keys() - held_by(git, pushed, gone, set(gone.values()))
        paths = {gone[one] for one in held_by(git, list(git.references("refs/jj").values()), ids, set(gone.values()))}
        if paths:
            git.drop_operations_since(min(memory.ledger(path).revisions[0].at for path in paths))
        _drop_objects(git, ids, rewritten)
        git.drop_half_written()


def remains(git: Git, ledger: Ledger) -> Remains:
    ids = {line.id for line in ledger.lines.values() if line.route == LineRoute.FORGOTTEN}

    def holds(commit: str, but: Collection[str] = ()) -> bool:
        return bool(held_by(git, [commit], ids - set(but), [ledger.path]))

    remotes = {name: commit for name, commit in git.references("refs/remotes").items() if not name.endswith("/HEAD")}
    left = held_by(git, list(remotes.values()), ids, [ledger.path])
    stashes = dict(row.split() for row in git.call("stash", "list", "--format=%gd %H").splitlines())
    others = {name: commit for name, commit in git.references().items() if not name.startswith("refs/stash")}
    trees = re.findall("^worktree (.*)", git.call("worktree", "list", "--porcelain"), re.MULTILINE)
    return Remains(
        [name.removeprefix("refs/remotes/") for name, commit in remotes.items() if holds(commit)],
        [name for name, commit in stashes.items() if holds(commit)]
        + [name for name, commit in others.items() if not name.startswith("refs/jj/") and holds(commit, but=left)]
        + [tree for tree in trees if _has_words(Path(tree, ledger.path), Secret(frozenset(ids)))],
    )


def _has_words(transcript: Path, secret: Secret) -> bool:
    text = as_text(transcript.read_bytes()) if transcript.is_file() else ""
    return secret.scrub("transcripts/", lambda _: None, text) != text


def _logs(git: Git) -> list[Path]:
    """The reflogs and their like. A stash is the owner's to drop, so its log is left."""
    patterns = ("logs/**/*", "worktrees/*/logs/HEAD", "ORIG_HEAD")
    found = (path for pattern in patterns for path in git.shared_folder.glob(pattern))
    return [path for path in found if path.is_file() and path != git.shared_folder / "logs/refs/stash"]


def _move_references(git: Git, copies: Mapping[str, str]) -> None:
    moves = []
    for name, old in git.references("refs/heads", "refs/tags").items():
        if old in copies:
            moves.append(f"update {name} {copies[old]} {old}\n")
        elif name.startswith("refs/tags/") and (commit := git.ask("rev-parse", f"{old}^{{}}") or "") in copies:
            # An annotated tag is an object of its own, so it is copied too, less its signature.
            tag = git.call("cat-file", "tag", old).replace(commit, copies[commit], 1).partition("-----BEGIN ")[0]
            new = git.call("hash-object", "-w", "-t", "tag", "--stdin", stdin=tag).strip()
            moves.append(f"update {name} {new} {old}\n")
    git.call("update-ref", "-m", "ramble forget", "--stdin", stdin="".join(moves), env=git.author)


def _move_logs(git: Git, copies: Mapping[str, str]) -> None:
    """So that whatever the owner could get back from a reflog, they still can. git has no command for this."""
    for path in _logs(git):
        old = as_text(path.read_bytes())
        if (new := _HASH.sub(lambda name: copies.get(name[0], name[0]), old)) != old:
            with replacing(path, git.shared_folder / "ramble-log") as temporary:
                temporary.write_bytes(as_bytes(new))
                shutil.copymode(path, temporary)


def _drop_objects(git: Git, ids: Collection[str], rewritten: Rewritten) -> None:
    """Only those of the words. `git gc --prune=now` would also take whatever else the owner might want back."""
    reftable = (git.shared_folder / "reftable").exists()  # Its logs cannot be edited, so they lose those entries.
    stashes = git.call("stash", "list", "--format=%H").split()
    roots = ("--all", "--indexed-objects", *([] if reftable else ["--reflog"]))
    kept = set(git.revisions(stashes, "--objects", "--no-object-names", *roots))
    stored = git.call("cat-file", "--batch-all-objects", "--batch-check=%(objecttype) %(objectname)", "--unordered")
    stray = {name: kind for kind, name in map(str.split, stored.splitlines()) if name not in kept}
    blobs = [(name, "") for name, kind in stray.items() if kind == "blob"]
    going = {name for (name, _), text in zip(blobs, git.read(blobs), strict=True) if any(one in text for one in ids)}
    if rewritten.commits:
        replaced = [*rewritten.commits, *(f"^{copy}" for copy in rewritten.commits.values())]
        going |= stray.keys() & {*rewritten.blobs, *git.revisions(replaced, "--objects", "--no-object-names")}
    if not going:
        return
    objects = git.shared_folder / "objects"
    if any(objects.glob("pack/*.pack")):
        git.call("repack", "-A", "-d", "-q", timeout_s=SLOW_S)  # It unpacks what nothing refers to.
    for graph in [objects / "info/commit-graph", *objects.glob("info/commit-graphs/*")]:
        graph.unlink(missing_ok=True)  # A cache that lists commits.
    for name in sorted(going, key=lambda name: stray[name] == "blob"):
        (objects / name[:2] / name[2:]).unlink(missing_ok=True)
    if reftable:
        git.call("reflog", "expire", "--stale-fix", "--expire=never", "--expire-unreachable=never", "--all")
