"""A repository to start from, what an owner does to it by hand, and what check then says."""

import shutil

from ramble.memory.check import check
from tests.ramble.harness import Owner

DAY = "journal/2026-03-14.md"
_FILED = {}


def start_with(owner, folders, *memos):
    """Gives the owner a copy of a repository with these memos in it, and returns the first one's ledger."""
    if memos not in _FILED:
        model = Owner(folders.mktemp("model") / "repo", owner.inbox)
        for memo in memos:
            model.say(*memo)
        _FILED[memos] = model.repo
    shutil.copytree(_FILED[memos], owner.repo)
    owner.git("update-index", "--refresh")
    return next(owner.memory.ledgers())


def edit(owner, name, old, new):
    path = owner.repo / name
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def drop_lines(owner, name, words):
    path = owner.repo / name
    path.write_text("".join(line for line in path.read_text().splitlines(True) if words not in line))


def line_of(owner, name, words):
    return next(n for n, line in enumerate((owner.repo / name).read_text().split("\n"), 1) if words in line)


def commit(owner, action=None):
    owner.git("add", "-A")
    owner.git("commit", "-m", "A change" + (f"\n\nRamble: {action}" if action else ""))


def faults(owner):
    return [(one.rule, one.path, one.line) for one in check(owner.memory)]


def notes(owner):
    return [(one.rule, one.path, one.line) for one in check(owner.memory, notes=True) if not one.fails]
