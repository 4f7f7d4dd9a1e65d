"""Backing up with the real restic, to a folder."""

import json
import shutil
import subprocess

import pytest

from ramble.config import load
from ramble.errors import RambleError, UsageError
from ramble.privacy import audio_copies
from ramble.ritual.backup import back_up
from tests.ramble.clones import WALK, Clone
from tests.ramble.test_forget import objects


@pytest.fixture
def box(tmp_path, program, monkeypatch):
    program("restic")
    monkeypatch.setenv("RESTIC_CACHE_DIR", str(tmp_path / "cache"))
    clone = Clone(tmp_path / "my [own] repo", tmp_path)
    clone.file("walk", *WALK)
    return clone


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_backup_restores_the_repository_and_the_audio(box, tmp_path, monkeypatch):
    (audio_copies.folder() / "ab").mkdir(parents=True)
    (audio_copies.folder() / "ab/abcdef.m4a").write_bytes(bytes(range(256)) * 100)
    (tmp_path / "password").write_text("correct horse\n")
    monkeypatch.setenv("RAMBLE_BACKUP_REPOSITORY", str(tmp_path / "vault"))
    monkeypatch.setenv("RAMBLE_BACKUP_PASSWORD_FILE", str(tmp_path / "password"))
    monkeypatch.setenv("RESTIC_PASSWORD_COMMAND", "false")
    assert box.ramble("backup", "--if-configured").stdout.startswith("Made a new backup repository.")
    good_at = box.memory.files.recall("last-backup")["good_at"]

    monkeypatch.delenv("RESTIC_PASSWORD_COMMAND")
    restic = ["restic", "--repo", tmp_path / "vault", "--password-file", tmp_path / "password"]
    subprocess.run([*restic, "restore", "latest", "--quiet", "--target", tmp_path / "restored"], check=True)
    repo, sounds = (tmp_path / "restored" / str(one.resolve())[1:] for one in (box.repo, audio_copies.folder()))
    assert contents(repo) == {path: data for path, data in contents(box.repo).items() if path.parts[0] != ".ramble"}
    assert contents(sounds) == contents(audio_copies.folder()) != {}
    Clone(repo, tmp_path).assert_sound()
    assert len(list((tmp_path / "vault/snapshots").iterdir())) == 1
    assert not any(b"heron" in data for data in contents(tmp_path / "vault").values())

    # With restic's own variables. Neither a wrong password nor a disk that is not mounted starts a new repository.
    for name in ("RAMBLE_BACKUP_REPOSITORY", "RAMBLE_BACKUP_PASSWORD_FILE"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("RESTIC_REPOSITORY", str(tmp_path / "vault"))
    monkeypatch.setenv("RESTIC_PASSWORD", "wrong")
    with pytest.raises(RambleError, match="wrong password"):
        back_up(load(), box.memory)
    shutil.rmtree(tmp_path / "vault")
    with pytest.raises(RambleError, match="Is its disk mounted"):
        back_up(load(), box.memory)
    assert not (tmp_path / "vault").exists()
    record = box.memory.files.recall("last-backup")
    assert record["good_at"] == good_at and "is gone" in record["failure"]
    assert "vault" not in json.dumps(record)


def test_with_nothing_set_up_the_nightly_run_is_quiet(owner):
    done = owner.ramble("backup", "--if-configured")
    assert done.stdout + done.stderr == "" and not owner.repo.exists()
    with pytest.raises(UsageError, match="No backup is set up"):
        back_up(load(), owner.memory)


def test_a_missing_password_or_program_is_named(box, tmp_path, monkeypatch):
    with pytest.raises(UsageError, match="no password"):
        back_up(load(backup_repository=str(tmp_path / "vault")), box.memory)
    settings = load(backup_repository=str(tmp_path / "vault"), backup_password_file=tmp_path / "absent")
    with pytest.raises(RambleError, match="absent does not exist"):
        back_up(settings, box.memory)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(RambleError, match="restic is not installed"):
        back_up(settings, box.memory)
    assert not (tmp_path / "vault").exists()


def test_forgotten_words_reach_no_backup_and_older_snapshots_can_be_dropped(box, tmp_path, monkeypatch):
    monkeypatch.setenv("RESTIC_REPOSITORY", str(tmp_path / "vault"))
    monkeypatch.setenv("RESTIC_PASSWORD", "correct horse")

    def restic(*arguments):
        return subprocess.run(["restic", *map(str, arguments)], check=True, capture_output=True, text=True).stdout

    box.forget("heron")
    back_up(load(), box.memory)
    restic("restore", "latest", "--target", tmp_path / "restored")
    assert "heron" not in objects(tmp_path / "restored" / str(box.repo.resolve())[1:])

    restic("backup", "--tag=ramble", "--host=laptop", box.repo / "CHARTER.md")
    audio_copies.folder().mkdir(parents=True)  # So the next snapshot has other paths than the first.
    assert "`ramble backup --drop-older`" in box.ramble("forget", box.id_of("plumber")).stdout
    said = back_up(load(), box.memory, drop_older=True)
    left = [(one["hostname"] == "laptop", one["short_id"] in said) for one in json.loads(restic("snapshots", "--json"))]
    assert left == [(True, False), (False, True)]

    monkeypatch.delenv("RESTIC_REPOSITORY")
    assert "No backup is set up" in box.ramble("backup", "--if-configured", status=2).stderr
