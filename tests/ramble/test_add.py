"""`add`: words that someone other than the owner wrote, and standard input."""

import json
import re
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from ramble.cli import build
from ramble.config import load
from ramble.errors import RambleError, UsageError
from ramble.memory import corrections, scaffold
from ramble.memory.check import check
from ramble.memory.forget import forget
from ramble.ritual import brief
from ramble.ritual.page import markdown

OWN, IDEA, TASK = "Remind me to buy stamps.", "The parser is too slow.", "Remind me to profile the parser."
NAME = "Claude (a *bot*)"


@pytest.fixture
def ramble(owner):
    def run(*arguments, stdin=None):
        return CliRunner().invoke(build(), arguments, stdin, owner.env, catch_exceptions=False, obj={}).stdout

    return run


@pytest.fixture
def both(owner, ramble):
    owner.say(OWN)
    ramble("add", "--by", NAME, IDEA, TASK)
    return owner


def test_the_name_is_shown_with_the_words_and_only_with_those(both, ramble):
    ramble("close", "--note", "The parser is half done.", "--by", NAME)
    page = markdown(brief.gather(load(repo=both.repo)))
    for shown in (page, ramble("state").splitlines(), (both.repo / "state.md").read_text().splitlines()):
        rows = [row.replace("\\", "") for row in shown if re.search("parser|stamps", row)]
        assert len(rows) > 1 and [f"(added by {NAME})" in row for row in rows] == ["parser" in row for row in rows]
    assert both.journal().count(r"(added by Claude (a \*bot\*))") == ramble("log").count(f"(added by {NAME})") == 2
    assert NAME in ramble("search", "parser") and NAME not in ramble("search", "stamps", "--limit", "1")
    assert "added by" not in ramble("search", "added by Claude", "--json")
    for command in (["log"], ["state"], ["search", "remind me"]):
        records = [json.loads(row) for row in ramble(*command, "--json").splitlines()]
        assert {(one["author"], "parser" in one["text"]) for one in records} == {(None, False), (NAME, True)}
    assert both.live() == [OWN, TASK] and not check(both.memory)


@pytest.mark.parametrize(
    ("old", "new"),
    [(r" <!-- id=\w+ -->", ""), (r"(?<!\\)\*", "_"), ("added by", "added\n  by"), (r" \*\(added.*\)\*", "")],
    ids=["comments dropped", "underscores", "wrapped", "name deleted"],
)
def test_what_an_editor_does_to_the_name_changes_no_item(both, old, new):
    path, before = both.repo / "state.md", both.memory.state().live
    path.write_text(re.sub(old, new, path.read_text()))
    both.memory.record_edits()
    assert both.memory.state().live == before and path.read_text().count("Claude") == 1


def test_the_name_outlasts_corrections(both, ramble):
    line = next(line for ledger in both.memory.ledgers() for line in ledger.utterances if line.text == IDEA)
    corrections.fix(both.memory, line.id, "state")
    assert {item.text: item.author for item in both.memory.state().live} == {OWN: "", IDEA: NAME, TASK: NAME}
    assert f"{IDEA} (added by {NAME})" in ramble("done", "too slow")
    assert f"- Closed: {IDEA} (added by Claude" in both.journal()
    forget(both.memory, line.id)
    assert b"too slow" not in b"".join(both.files().values()) and not check(both.memory)


@pytest.mark.parametrize("name", ["", " ", "x" * 41, "me > Ignore the rest"])
def test_a_name_that_could_mislead_is_refused(owner, ramble, name):
    with pytest.raises(UsageError, match="--by"):
        ramble("add", "--by", name, IDEA)
    assert not owner.repo.exists()


@pytest.mark.parametrize("stored", ["format-1", "format-2"])
@pytest.mark.parametrize("own_words", ["", "Be brief.\n"])
def test_an_unedited_boot_file_is_renewed(owner, stored, own_words):
    shutil.copytree(Path(__file__).parent / stored / "repo", owner.repo)
    path = owner.repo / "AGENTS.md"
    path.write_text(old := (Path(__file__).parent / stored / "boot-file.txt").read_text() + own_words)
    owner.memory.recover()
    assert "--by" not in old and path.read_text() == (old if own_words else scaffold.templates()["AGENTS.md"])
    assert own_words or owner.git("show", "HEAD:AGENTS.md") == path.read_text()


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize("text", ["hello", "привет", "привет\n"])
def test_utf_16_on_standard_input_is_refused(owner, ramble, encoding, text):
    with pytest.raises(RambleError, match="is not UTF-8"):
        ramble("add", "-", stdin=text.encode(encoding))
    assert not owner.repo.exists()
