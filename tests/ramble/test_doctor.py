"""`ramble doctor`, as a person runs it when something seems wrong."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from ramble.config import load
from ramble.health.doctor import Doctor
from scripts.voice import speak
from tests.capture.virtual_microphone import VirtualMicrophone, until
from tests.models.machine import machine  # noqa: F401
from tests.ollama import Raw, fake_ollama  # noqa: F401

pytestmark = pytest.mark.usefixtures("machine", "no_microphone")


@pytest.fixture
def no_microphone(home, monkeypatch):
    """Keeps the tests from listening to the room they run in."""
    (folder := home / "no-portaudio").mkdir()
    (folder / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    monkeypatch.syspath_prepend(folder)
    monkeypatch.delitem(sys.modules, "sounddevice", raising=False)
    return folder


def doctor(*flags):
    command = [sys.executable, "-m", "ramble", "doctor", "--json", "--whisper=tiny", *flags]
    result = subprocess.run(command, capture_output=True, text=True)
    findings = [json.loads(line) for line in result.stdout.splitlines()]
    assert "Traceback" not in result.stderr and findings, result.stderr
    return result.returncode, {each["check"]: (each["status"], each["detail"]) for each in findings}


def check(name, **settings):
    [finding] = Doctor(load(**settings)).examine([name])
    return finding.status, finding.detail


def test_a_server_with_no_card_ollama_or_microphone_is_healthy_and_nothing_is_filed(home):
    code, found = doctor()
    assert code == 0
    assert [name for name, (status, _) in found.items() if status == "ok"] == ["git", "whisper", "embedded"]
    assert "call the dentist" in found["whisper"][1] and "to state" in found["embedded"][1]
    assert "ollama pull qwen3" in found["ollama"][1] and "No NVIDIA card" in found["gpu"][1]
    assert not (home / "ramble").exists() and not (home / ".local/share/ramble").exists()


def test_missing_cublas_fails_with_its_fix_while_the_cpu_stands_in(machine):  # noqa: F811
    machine.add_card(8192)
    assert doctor("--router=embedded")[1]["gpu"] == ("ok", "The card ran a real inference.")
    Path(os.environ["IMAGINARY_CARDS"], "fault").write_text("Library libcublas.so.12 is not found or cannot be loaded")
    code, found = doctor("--router=embedded")
    assert code == 1 and found["gpu"][0] == "failed" and "nvidia-cublas-cu12" in found["gpu"][1]
    assert found["whisper"][0] == "ok" and "cpu" in found["whisper"][1]


def test_it_shows_what_the_model_is_trusted_with_and_leaves_ollama_as_it_was(fake_ollama):  # noqa: F811
    fake_ollama.pass_self_test(then=pytest.fail, but={"close"})
    status, detail = check("ollama")
    assert status == "ok" and "Trusted with telling tasks: it told yes from no in 100% of pairs" in detail
    assert "Not trusted with closing items: it told yes from no in 50% of pairs" in detail
    assert fake_ollama.loaded == {}


def test_a_missing_model_fails_only_when_ollama_is_required_but_a_broken_server_always(fake_ollama):  # noqa: F811
    assert check("ollama", llm="gemma3")[0] == "skipped"
    status, detail = check("ollama", llm="gemma3", router="ollama")
    assert status == "failed" and "ollama pull gemma3" in detail
    fake_ollama.broken["/api/generate"] = Raw({"error": "out of disk"}, 500)
    status, detail = check("ollama")
    assert status == "failed" and "out of disk" in detail


def test_missing_git_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    status, detail = check("git")
    assert status == "failed" and "Install it" in detail


def test_the_inbox_is_read_and_a_missing_one_gets_its_command(tmp_path):
    inbox = tmp_path / "voice memos"
    status, detail = check("inbox", inbox=inbox)
    assert status == "failed" and f"mkdir -p '{inbox}'" in detail
    inbox.mkdir()
    (inbox / "memo.m4a").write_bytes(b"sound")
    assert check("inbox", inbox=inbox) == ("ok", f"{inbox} holds 1 file.")


def test_a_stale_git_lock_gets_its_command(tmp_path):
    load(repo=tmp_path).memory().create()
    assert check("repository", repo=tmp_path)[0] == "ok"
    (tmp_path / ".git/index.lock").touch()
    status, detail = check("repository", repo=tmp_path)
    assert status == "failed" and detail.endswith(".git/index.lock")


def test_a_microphone_fails_only_when_one_was_chosen():
    assert check("microphone")[0] == "skipped"
    status, detail = check("microphone", microphone="USB")
    assert status == "failed" and "portaudio" in detail


def test_a_microphone_is_proved_by_listening(program, home, no_microphone):
    program("pulseaudio")
    (no_microphone / "sounddevice.py").unlink()
    code = "from ramble import config; from ramble.health import doctor; "
    code += "print(*doctor.Doctor(config.load()).examine(['microphone']))"
    sentence = speak("Is this thing on?", pause_s=0)
    with VirtualMicrophone(home) as microphone:
        variables = os.environ | microphone.variables | {"RAMBLE_MICROPHONE": "pulse"}
        with subprocess.Popen(
            [sys.executable, "-c", code], env=variables, stdout=subprocess.PIPE, text=True
        ) as process:
            until(lambda: microphone.say(sentence) or process.poll() is not None)
            assert "gives sound" in process.stdout.read()
