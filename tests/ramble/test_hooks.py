"""Claude Code's start and end hooks."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from ramble.errors import RambleError
from ramble.memory import hooks
from tests.ramble.harness import Owner


@pytest.fixture
def settings(owner):
    owner.memory.create()
    (owner.repo / ".claude").mkdir()
    return owner.repo / hooks.SETTINGS


def test_the_hooks_brief_and_close_when_a_shell_runs_them(tmp_path):
    owner = Owner(tmp_path / "my journal", tmp_path)
    owner.ramble("init", "--claude-hooks")
    assert not owner.git("status", "--porcelain")
    owner.say("Remind me to buy a hive.")
    added = json.loads((owner.repo / hooks.SETTINGS).read_text())["hooks"]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def run(event):
        ((hook,),) = (group["hooks"] for group in added[event])
        env = os.environ | {"CLAUDE_PROJECT_DIR": str(owner.repo), "PATH": path}
        return subprocess.run(hook["command"], shell=True, env=env, input=b"{}", capture_output=True, check=True).stdout

    assert b"> Remind me to buy a hive." in run("SessionStart")
    run("SessionEnd")
    assert "day closed" in owner.journal()


def test_existing_settings_keep_their_values_order_and_layout(owner, settings):
    theirs = {"matcher": "startup", "hooks": [{"type": "command", "command": "echo héllo"}]}
    before = {"model": "x", "hooks": {"SessionStart": [theirs], "Stop": []}, "env": {"A": "1"}}
    text = json.dumps(before, indent="\t", ensure_ascii=False)
    settings.write_bytes(f"\ufeff{text}".replace("\n", "\r\n").encode())
    assert hooks.add(owner.memory)

    written = settings.read_bytes()
    assert written.startswith(b'\xef\xbb\xbf{\r\n\t"model"') and "héllo".encode() in written
    after = json.loads(written)
    assert after["hooks"].pop("SessionEnd") and after["hooks"]["SessionStart"].pop()
    assert json.dumps(after) == json.dumps(before)
    assert owner.git("status", "--porcelain") == "?? .claude/\n"
    assert not hooks.add(owner.memory) and settings.read_bytes() == written


def test_a_hook_that_the_owner_adapted_is_not_added_again(owner, settings):
    mine = [{"hooks": [{"type": "command", "command": "'/opt/bin/ramble' --repo . brief"}]}]
    settings.write_text(json.dumps({"hooks": {"SessionStart": mine}}))
    hooks.add(owner.memory)
    after = json.loads(settings.read_text())["hooks"]
    assert after["SessionStart"] == mine and len(after["SessionEnd"]) == 1


def test_ignored_settings_stay_out_of_git(owner, settings):
    (owner.repo / ".git/info/exclude").write_text(".claude/\n")
    assert hooks.add(owner.memory)
    assert not owner.git("ls-files", ".claude")


@pytest.mark.parametrize("text", ['{"a": 1,}', "[]", '{"hooks": []}', '{"hooks": {"SessionEnd": {"a": 1}}}'])
def test_settings_that_cannot_be_understood_are_left_alone(owner, settings, text):
    settings.write_text(text)
    with pytest.raises(RambleError, match="It is unchanged"):
        hooks.add(owner.memory)
    assert settings.read_text() == text
