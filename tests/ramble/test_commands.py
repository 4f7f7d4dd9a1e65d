"""What the commands say about themselves, and about a repository that is not where or what they expect."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from ramble.cli import GROUPS, build
from ramble.config import config_path, load
from ramble.errors import RambleError
from ramble.health.doctor import Doctor
from ramble.health.status import gather
from ramble.memory import Memory
from ramble.memory.check import check
from tests.ramble.clones import Clone


def printed(*arguments):
    done = CliRunner().invoke(build(), list(map(str, arguments)), obj={}, prog_name="ramble", catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def test_help_has_no_python_in_it_and_lists_the_commands_by_what_they_are_for():
    def pages(command, words):
        yield command.get_help(typer.Context(command, info_name=" ".join(words)))
        for name, inner in getattr(command, "commands", {}).items():
            yield from pages(inner, [*words, name])

    first, *others = pages(typer.main.get_command(build()), ["ramble"])
    assert [page for page in (first, *others) if re.search(r"<[a-z\[\]]+>|[{}]", page)] == []
    assert any("ramble add [OPTIONS] TEXT..." in page and "  --at TIME " in page for page in others)
    for heading, names in GROUPS.items():
        section = first.partition(f"\n{heading}:\n")[2].partition("\n\n")[0]
        assert sorted(re.findall(r"^  (\w+)", section, re.MULTILINE)) == sorted(names)


def test_bash_completes_commands_and_flags(program, home):
    (home / "ramble").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m ramble "$@"\n')
    (home / "ramble").chmod(0o755)
    script = f"""PATH={home}:$PATH; eval "$(ramble --show-completion)"
        COMP_WORDS=(ramble service un) COMP_CWORD=2; _ramble_completion ramble; echo ${{COMPREPLY[*]}}"""
    assert subprocess.check_output([program("bash"), "-c", script], text=True) == "uninstall\n"


def test_config_shows_each_setting_and_where_it_came_from(tmp_path, monkeypatch):
    (tmp_path / "ramble.toml").write_text('state_ceiling = 7\nlanguage = "fr"\n')
    config_path().parent.mkdir(parents=True)
    config_path().write_text('language = "en, de"\nbackup_repository = "rest:https://me:hunter2@nas/"\n')
    monkeypatch.setenv("RAMBLE_DEVICE", "CPU")
    rows = map(json.loads, printed("config", "--json", "--repo", tmp_path).splitlines())
    assert {row["key"]: (row["value"], row["from"]) for row in rows}.items() >= {
        "repo": (str(tmp_path), "the command line"),
        "device": ("cpu", "RAMBLE_DEVICE"),
        "language": ("en,de", str(config_path())),
        "state_ceiling": (7, str(tmp_path / "ramble.toml")),
        "router": ("auto", "default"),
        "backup_repository": ("rest:https://me:***@nas/", str(config_path())),
    }.items()
    assert tomllib.loads(printed("config", "--repo", tmp_path))["phrases"]["scratch"] == ["scratch that"]


@pytest.mark.parametrize("left", ["nothing", "an empty mount point", "a dead link", "another git repository"])
def test_status_says_that_there_is_no_repository(tmp_path, left):
    repo = tmp_path / "repo"
    match left:
        case "an empty mount point":
            (repo / "lost+found").mkdir(parents=True)
        case "a dead link":
            repo.symlink_to(tmp_path / "disk")
        case "another git repository":
            subprocess.run(["git", "init", "--quiet", repo], check=True)
    before = sorted(tmp_path.rglob("*"))
    [problem] = gather(load(repo=repo)).attention
    assert f"no ramble repository at {repo}" in problem and sorted(tmp_path.rglob("*")) == before


def test_a_folder_inside_a_repository_stands_for_the_repository(owner, monkeypatch):
    owner.memory.create()
    (owner.repo / "transcripts/2026").mkdir(parents=True)
    (owner.inbox / "link").symlink_to(owner.repo / "transcripts")
    monkeypatch.chdir(owner.repo / "transcripts/2026")
    assert {load(repo=folder).repo for folder in (".", "..", owner.inbox / "link")} == {owner.repo}
    assert "nothing was missing" in printed("init", ".") and not any(Path().iterdir())
    assert load(repo="demo").repo == Path("demo").absolute()  # A trial must not go into the real journal.


def test_a_repository_made_inside_another_is_said_once_unless_that_one_ignores_it(tmp_path, caplog):
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    (tmp_path / ".gitignore").write_text("/demo/\n")
    for name in ("demo", "notes/voice", "notes/voice"):
        Memory(tmp_path / name).create()
    [said] = caplog.messages
    assert f"notes/voice is a git repository of its own inside {tmp_path}, whose commits will hold none" in said


def test_state_may_be_a_link_to_another_file_system(tmp_path):
    if not os.access("/dev/shm", os.W_OK) or Path("/dev/shm").stat().st_dev == tmp_path.stat().st_dev:
        pytest.skip("needs a second file system")
    box = Clone(tmp_path / "box", tmp_path / "inbox")
    box.file("walk", "Call the plumber!", "Call the vet!")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        there = Path(shutil.move(box.repo / "state.md", folder))
        (box.repo / "state.md").symlink_to(there)
        box.file("shop", "Buy stamps!", at="2026-03-14 09:00")
        there.write_text(there.read_text().replace("[ ] Call the vet", "[x] Call the vet"))
        box.forget("plumber")
        box.file("post", "Post the card!", at="2026-03-14 10:00")
        assert box.live() == ["Buy stamps!", "Post the card!"] and "plumber" not in there.read_text()
        assert (box.repo / "state.md").is_symlink() and list(Path(folder).iterdir()) == [there]
        assert check(box.memory) == []
    before = box.committed()
    with pytest.raises(RambleError, match=r"state\.md is a link to .* missing"):  # As when that disk is not mounted.
        box.file("later", "Buy glue!")
    assert box.committed() == before and not Path(folder).exists()


def test_a_journal_folder_that_is_a_link_is_refused_whole(tmp_path):
    box = Clone(tmp_path / "box", tmp_path / "inbox")
    box.memory.create()
    (tmp_path / "vault").mkdir()
    (box.repo / "journal").symlink_to(tmp_path / "vault")
    with pytest.raises(RambleError, match="journal is a link"):
        box.file("walk", "It rained.")
    assert box.utterances() == [] and not any((tmp_path / "vault").iterdir())


def test_a_git_that_is_too_old_is_named(owner, home, monkeypatch):
    owner.memory.create()
    (home / "git").write_text(
        f"""#!/bin/sh
        case "$*" in
        --version) echo git version 2.30.2 ;;
        *--diff-merges=separate*) echo "fatal: unknown value for --diff-merges: separate" >&2; exit 128 ;;
        *) exec {shutil.which("git")} "$@" ;;
        esac"""
    )
    (home / "git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{home}:{os.environ['PATH']}")
    with pytest.raises(RambleError, match=r"needs git 2\.31 or later, and this is 2\.30"):
        check(owner.memory)
    [finding] = Doctor(load(repo=owner.repo)).examine(["git"])
    assert finding.status == "failed" and "needs git 2.31" in finding.detail


@pytest.mark.parametrize("own", ["models.py", "route.py", "capture/__init__.py", "transcribe.py"])
def test_a_script_is_told_which_of_its_files_hides_a_package(tmp_path, own):
    (tmp_path / own).parent.mkdir(exist_ok=True)
    (tmp_path / own).touch()
    (tmp_path / "script.py").write_text("import ramble")
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert f"{tmp_path / own} hides ramble's own package" in done.stderr and "Rename or move it" in done.stderr


def test_the_command_imports_nothing_from_the_current_folder(owner, monkeypatch):
    for name in ("models", "route", "capture", "transcribe", "typer", "tomllib"):
        (owner.inbox / f"{name}.py").write_text("raise SystemExit('mine')")
    monkeypatch.chdir(owner.inbox)
    assert "no ramble repository" in owner.ramble("status", status=1).stdout
