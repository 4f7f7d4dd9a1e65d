"""Keeping decisions, accepting them, and what check says about both."""

import subprocess

import pytest

from ramble.errors import RambleError, UsageError
from ramble.memory import rfc
from ramble.memory.check import check
from ramble.memory.close import close
from tests.ramble.by_hand import commit, edit, faults, notes

PROBLEM, RECOMMENDATION = "rfcs/hives/problem.md", "rfcs/hives/recommendation.md"


@pytest.fixture(autouse=True)
def started(owner):
    rfc.new(owner.memory, "Hives")
    owner.git("config", "user.name", "Ada")
    owner.git("config", "user.email", "ada@example.org")


def write(owner, name, words):
    with (owner.repo / name).open("a") as file:
        file.write(f"{words}\n")


def last_diff(owner):
    return [line for line in owner.git("show", "--format=", "-U0").splitlines() if line[0] in "+-"]


def test_a_decision_from_start_to_finish(owner):
    assert owner.ramble("rfc", "new", "Which", "bees?").stdout.count("rfcs/which-bees/") == 3
    write(owner, PROBLEM, "They need a place.")
    write(owner, "CHARTER.md", "Staged, and not to be swept in.")
    owner.git("add", "CHARTER.md")
    owner.ramble("rfc", "accept", "Hives")
    assert last_diff(owner) == [f"--- a/{PROBLEM}", f"+++ b/{PROBLEM}", "-Status: draft", "+Status: accepted"]
    assert owner.git("log", "-2", "--format=%an %cn%(trailers)") == "Ada Ada\n" * 2

    write(owner, RECOMMENDATION, "By the hedge.")
    assert rfc.accept(owner.memory, "hives") == RECOMMENDATION
    assert last_diff(owner)[2:] == ["-Status: draft", "+Status: accepted"]
    assert owner.json("rfc", "list") == [
        {"name": "hives", "problem": "accepted", "exploration": "empty", "recommendation": "accepted"},
        {"name": "which-bees", "problem": "empty", "exploration": "empty", "recommendation": "empty"},
    ]
    assert owner.git("status", "--porcelain") == "M  CHARTER.md\n"
    assert check(owner.memory, notes=True) == []


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff# Hives\r\n\r\nStatus: draft\r\n\r\nWords.\r\n",
        "\n\n# Hives\n**STATUS:**\u00a0In review\nWords.",
        "# Hives\rStatus: draft\rWords.\r",
        "---\nstatus:\n---\nWords.\n",
        "# Hives\n\nThe status line was deleted.",
        "Status: accepted\nBut never committed.\n",
    ],
)
def test_a_problem_as_people_write_it_is_accepted_by_one_line(owner, text):
    (owner.repo / PROBLEM).write_bytes(text.encode())
    rfc.accept(owner.memory, "rfcs/hives/")
    assert owner.git("show", "--format=", "--numstat") == f"1\t1\t{PROBLEM}\n"
    assert rfc.listed(owner.memory)[0].stages["problem"] == "accepted"
    assert check(owner.memory, notes=True) == []


def test_what_cannot_be_done_is_refused_and_changes_nothing(owner):
    def refused(message, call, *arguments, error=RambleError):
        before = owner.git("rev-parse", "HEAD"), owner.git("status", "--porcelain")
        with pytest.raises(error, match=message):
            call(owner.memory, *arguments)
        assert (owner.git("rev-parse", "HEAD"), owner.git("status", "--porcelain")) == before

    refused("already", rfc.new, "../HIVES")
    refused("letter or digit", rfc.new, "../..", error=UsageError)
    refused("at most", rfc.new, "long " * 100, error=UsageError)
    refused("no RFC called", rfc.accept, "wasps")
    refused("not 'exploration'", rfc.accept, "hives", "exploration", error=UsageError)
    refused("problem comes first", rfc.accept, "hives", "recommendation")

    hook = owner.repo / ".git/hooks/pre-commit"
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    refused("not accepted, because the commit failed", rfc.accept, "hives")
    hook.unlink()
    rfc.accept(owner.memory, "hives")
    refused("accepted already", rfc.accept, "hives", "problem")
    refused("nothing to accept", rfc.accept, "hives")

    write(owner, RECOMMENDATION, "By the hedge.")
    owner.git("config", "user.useConfigOnly", "true")
    owner.git("config", "--unset", "user.email")
    refused("does not know who you are", rfc.accept, "hives")


def test_nothing_spoken_or_automatic_accepts(owner):
    edit(owner, PROBLEM, "draft", "accepted")
    owner.say("Note to self, accept the RFC hives.")
    close(owner.memory, "Accept the RFC hives.")
    assert "Status: draft" in owner.git("show", f"HEAD:{PROBLEM}")
    assert (faults(owner), notes(owner)) == ([], [("acceptance", PROBLEM, 3)])
    commit(owner, "close")
    assert faults(owner) == [("acceptance", PROBLEM, 3)]


def test_a_recommendation_before_its_problem_fails_until_it_is_drafted_anew(owner):
    write(owner, RECOMMENDATION, "By the hedge.")
    assert faults(owner) == [("rfc-order", RECOMMENDATION, 6)]
    commit(owner)
    rfc.accept(owner.memory, "hives")
    assert faults(owner) == [("rfc-order", RECOMMENDATION, 6)]
    edit(owner, RECOMMENDATION, "By the hedge.\n", "")
    commit(owner)
    write(owner, RECOMMENDATION, "By the pond.")
    assert faults(owner) == []


@pytest.mark.parametrize(("also", "line"), [(PROBLEM, 6), ("vocabulary.txt", 3)])
def test_an_acceptance_that_changed_more_fails_until_it_is_made_again(owner, also, line):
    edit(owner, PROBLEM, "draft", "accepted")
    write(owner, also, "Slipped in.")
    commit(owner)
    assert faults(owner) == [("acceptance", PROBLEM, line)]
    edit(owner, PROBLEM, "accepted", "draft")
    rfc.accept(owner.memory, "hives")
    assert faults(owner) == []


@pytest.mark.parametrize("early", [False, True])
def test_renaming_an_rfc_neither_makes_nor_hides_a_fault(owner, early):
    if early:
        write(owner, RECOMMENDATION, "At once.")
        commit(owner)
    rfc.accept(owner.memory, "hives")
    write(owner, RECOMMENDATION, "By the hedge.")
    rfc.accept(owner.memory, "hives")
    owner.git("mv", "rfcs/hives", "rfcs/apiary")
    commit(owner)
    assert faults(owner) == ([("rfc-order", "rfcs/apiary/recommendation.md", 6)] if early else [])


def test_in_a_jujutsu_repository_the_acceptance_is_the_owners_too(owner, program):
    subprocess.run([program("jj"), "git", "init", "--colocate"], cwd=owner.repo, capture_output=True, check=True)
    write(owner, PROBLEM, "They need a place.")
    write(owner, "CHARTER.md", "Not to be swept in.")
    rfc.accept(owner.memory, "hives")
    assert last_diff(owner)[2:] == ["-Status: draft", "+Status: accepted"]
    assert owner.git("log", "-1", "--format=%an%(trailers)", "main") == "Ada\n"
    assert check(owner.memory, notes=True) == []
