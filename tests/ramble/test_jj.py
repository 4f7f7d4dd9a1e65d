"""A colocated Jujutsu repository, with the real program."""

import subprocess

import pytest

from ramble.memory.close import close
from ramble.memory.jj import Jujutsu
from tests.ramble.clones import WALK, Clone, two_machines


class JjClone(Clone):
    def jj(self, *arguments: str) -> str:
        owner = ["--config=user.name=Owner", "--config=user.email=owner@example.org"]
        done = subprocess.run(["jj", *owner, *arguments], cwd=self.repo, text=True, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def log(self, revisions: str, template: str = "description.first_line()") -> list[str]:
        return self.jj("log", "--no-graph", "-r", revisions, "-T", f'{template} ++ "\\n"').splitlines()

    def assert_tidy(self, edits: str = "") -> None:
        """The bookmark is just under the working copy, which is the only head and holds only the owner's edits."""
        untidy = (
            '(heads(all()) ~ @) | (@- ~ main) | (main ~ @-) | conflicts() | (::@- & description(exact:"") ~ root())'
        )
        assert self.log(untidy, "commit_id") == []
        assert self.jj("diff", "--summary") == edits
        assert self.git("rev-parse", "main") == self.git("rev-parse", "HEAD")


@pytest.fixture
def pair(tmp_path, program):
    program("jj")
    box, laptop = two_machines(tmp_path, *WALK)
    laptop = JjClone(laptop.repo, laptop.inbox)
    laptop.jj("git", "init", "--colocate")
    return box, laptop


def test_a_new_jj_repository_is_adopted_though_nobody_is_configured(tmp_path, program):
    program("jj")
    owner = JjClone(tmp_path, tmp_path)
    owner.jj("git", "init", "--colocate")
    owner.file("long", "word " * 300_000 + "end.", "Call the plumber!")
    assert owner.memory.commit_failure is None
    owner.assert_tidy()
    assert owner.log("main", "author.email()") == ["ramble@localhost"]
    assert int(owner.git("cat-file", "-s", "main:journal/2026-03-14.md")) > 2**20


def test_filing_correcting_and_closing_leave_the_owners_work_alone(pair, monkeypatch):
    _, laptop = pair
    monkeypatch.setenv("JJ_USER", "Ada")
    monkeypatch.setenv("JJ_EMAIL", "ada@example.org")
    (laptop.repo / "CHARTER.md").write_text("Half a thought\n")
    (laptop.repo / "draft.md").write_text("New\n")
    laptop.jj("describe", "-m", "Rethink the charter")
    laptop.fix("heron", "state")
    state = laptop.repo / "state.md"
    state.write_text(state.read_text().replace("[ ] Call", "[x] Call"))
    close(laptop.memory)

    laptop.assert_tidy("M CHARTER.md\nA draft.md\n")
    assert laptop.log("@") == ["Rethink the charter"]
    assert laptop.log("main@origin..main", "author.name()") == ["Ada"] * 3
    assert laptop.live() == [WALK[0]]


def test_sync_merges_under_the_working_copy(pair):
    box, laptop = pair
    laptop.jj("bookmark", "track", "main@origin")
    box.file("noon", "word " * 300_000 + "end.", "Buy stamps!", at="2026-03-14 12:00")
    box.git("push", "--quiet", "origin", "main")
    laptop.done("plumber")
    (laptop.repo / "notes.md").write_text("Committed, but the bookmark was not moved\n")
    laptop.jj("commit", "-m", "Add notes")
    (laptop.repo / "draft.md").write_text("New\n")
    laptop.jj("status")
    laptop.sync()

    laptop.assert_tidy("A draft.md\n")
    assert laptop.log("main@origin") == laptop.log("main") == ["Merge what was filed elsewhere"]
    box.sync()
    assert box.live() == laptop.live() == ["Buy stamps!"]
    assert box.read("notes.md") and not (box.repo / "draft.md").exists()


@pytest.mark.parametrize("step", ["bookmark", "rebase"])
def test_a_run_that_was_stopped_is_finished_by_the_next(pair, monkeypatch, step):
    box, laptop = pair
    box.file("noon", "Buy stamps!", at="2026-03-14 12:00")
    box.git("push", "--quiet", "origin", "main")
    run = Jujutsu._jj

    def stop(self, *arguments):
        if arguments[0] == step:
            raise KeyboardInterrupt
        return run(self, *arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Jujutsu, "_jj", stop)
        laptop.done("plumber") if step == "bookmark" else laptop.sync()
    laptop.memory.recover()
    laptop.assert_tidy()
    assert laptop.live() == ([] if step == "bookmark" else [WALK[1], "Buy stamps!"])


def test_a_bookmark_with_other_work_on_it_is_not_taken(pair):
    _, laptop = pair
    laptop.jj("new", "main", "--no-edit", "-m", "Elsewhere")
    laptop.jj("bookmark", "set", "main", "-r", 'description(substring:"Elsewhere")')
    memory = laptop.memory
    close(memory)
    assert "jj rebase -d main" in memory.commit_failure
    assert laptop.log("main") == ["Elsewhere"]
