import re
import subprocess
import sys
from pathlib import Path

import pytest

from ramble.cli import COMMANDS
from ramble.config import Settings, config_path, load
from ramble.errors import RambleError, UsageError

DOCS = Path(__file__).parents[2] / "docs"


def configure(text):
    config_path().parent.mkdir(parents=True, exist_ok=True)
    config_path().write_bytes(text.encode())


def test_flags_beat_variables_beat_the_users_file_beat_the_repositorys(tmp_path, monkeypatch):
    (tmp_path / "ramble.toml").write_text('language = "fr"\n')
    assert load(repo=tmp_path).language == ("fr",)
    configure('language = "de"')
    assert load(repo=tmp_path).language == ("de",)
    monkeypatch.setenv("RAMBLE_LANGUAGE", "EN, de")
    assert load(repo=tmp_path).language == ("en", "de")
    assert load(repo=tmp_path, language="auto").language == ()


def test_a_file_as_windows_saves_it_reads_the_same(home):
    configure('\ufeff# Mine\r\n\r\nDevice = "CPU"\rinbox = "~/Sync"\r\n[Phrases]\r\nstate = "erinnere mich"\r\n')
    settings = load()
    assert (settings.device, settings.inbox, settings.phrases.state) == ("cpu", home / "Sync", ("erinnere mich",))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('wisper = "base"', "there is no setting called wisper"),
        ('[phrases]\nsecret = ["hush"]', "there is no setting called phrases.secret"),
        ('device = "gpu"', "device cannot be 'gpu'"),
        ('language = "english"', "a code such as en"),
        ("state_ceiling = 0", "state_ceiling cannot be 0"),
        ('repo = ""', "repo cannot be ''"),
        ("inbox = ~/Sync", "line 1"),
    ],
)
def test_a_mistake_is_named_with_its_file(text, cause):
    configure(text)
    with pytest.raises(UsageError, match=f"config.toml.*{re.escape(cause)}"):
        load()


def test_a_repository_cannot_name_a_command_or_a_server(tmp_path):
    (tmp_path / "ramble.toml").write_text('notify_command = "anything"\n')
    with pytest.raises(UsageError, match="notify_command is a setting of one machine"):
        load(repo=tmp_path)


def test_a_format_in_quotes_is_not_taken_for_a_later_one(tmp_path):
    (tmp_path / "ramble.toml").write_text('format = "1"\n')
    with pytest.raises(UsageError, match="format cannot be '1'"):
        load(repo=tmp_path)


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "ramble.toml").write_text("format = 3\nnew_key = 1\n")
    with pytest.raises(RambleError, match="Upgrade ramble"):
        load(repo=tmp_path)


def test_shared_flags_may_stand_before_the_command(owner, tmp_path):
    owner.ramble("--repo", tmp_path / "other", "init")
    assert (tmp_path / "other/ramble.toml").exists()


def test_help_imports_no_heavy_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "ramble", "--help"], capture_output=True, text=True
    )
    imported = set(re.findall(r"\| +(\w+)", done.stderr))
    assert "typer" in imported and "Usage" in done.stdout
    assert not imported & {
        "numpy",
        "av",
        "ctranslate2",
        "faster_whisper",
        "onnxruntime",
        "httpx",
        "pydantic",
        "textual",
    }


def test_the_manual_names_every_setting_and_command():
    manual = (DOCS / "settings.md").read_text()
    assert [key for key in Settings.model_fields if f"`{key}`" not in manual] == []
    assert [name for name in COMMANDS if not re.search(f"`{name}[ `]", (DOCS / "commands.md").read_text())] == []
