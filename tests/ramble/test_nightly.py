"""The nightly batch as systemd starts it: on a card that the owner's model has filled, and beside the watcher."""

import os
import subprocess
import sys
import time

import pytest

from models.estimate import whisper_mib
from models.snapshot import HEADROOM_MIB, MIB
from models.whisper_files import foresee
from ramble.filing import reservations
from ramble.health import service
from scripts.benchmark.pretend import STANDIN, calls
from tests.models.machine import OLLAMA, machine, nvml  # noqa: F401
from tests.ollama import Raw, fake_ollama, ollama_server  # noqa: F401
from tests.ramble.harness import eventually
from tests.ramble.test_service import values
from tests.ramble.test_watch import watching

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="systemd is Linux's")


def start_nightly(owner, home, monkeypatch, **settings):
    """The installed unit's command, with its variables."""
    for name, value in (owner.env | {f"RAMBLE_{key.upper()}": value for key, value in settings.items()}).items():
        monkeypatch.setenv(name, value)
    service.write_units(service.INBOX_UNITS, {})
    unit = home / ".config/systemd/user/ramble-nightly.service"
    (command,) = values(unit, "ExecStart")
    variables = {name: value for name, value in os.environ.items() if not name.startswith(("RAMBLE_", "OLLAMA_"))}
    variables |= dict(word.split("=", 1) for (word,) in values(unit, "Environment"))
    command = [word.replace("$$", "$") for word in command]
    return subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def test_a_backlog_leaves_the_owners_model_loaded(owner, home, memo, monkeypatch, machine, ollama_server, fake_ollama):  # noqa: F811
    ollama_server.call("/api/create", model="chat", quantize="q8_0", stream=False, **{"from": "smol"})
    ollama_server.call("/api/generate", model="chat", keep_alive=-1, stream=False)
    before = ollama_server.loaded()["chat:latest"]

    def relay(path, body):
        """The real server has no card, so on the way back the owner's model is said to be on the imaginary one."""
        fake_ollama.requests.append((path, body))
        reply = ollama_server.call(path, **body)
        for model in reply["models"] if path == "/api/ps" else []:
            model["size_vram"] = model["size"] * (model["name"] == "chat:latest")
        return Raw(reply)

    fake_ollama.respond = relay
    nvml.hold(card := machine.add_card(4096), OLLAMA, before["size"] // MIB)
    machine.leave(card, whisper_mib(foresee("tiny")[1], "int8_float16", 1) + HEADROOM_MIB - 50)
    owner.drop("20260301_080000.m4a", memo("The river was very high this morning."))
    owner.drop("20260302_080000.m4a", memo("I need to call the dentist."))

    settings = {"whisper": "tiny", "device": "auto", "router": "auto", "llm": "smol", "gpu_wait_seconds": "2"}
    with start_nightly(owner, home, monkeypatch, **settings) as nightly:
        said = [(time.monotonic(), line) for line in nightly.stdout]
    assert nightly.returncode == 0, said
    waits = [at for at, line in said if "waiting up to 2 s" in line]
    [gave_up] = [at for at, line in said if "Ollama holds chat:latest" in line and "Whisper runs on the CPU" in line]
    assert len(waits) <= 1 and gave_up - min(waits, default=gave_up) < 30  # Half the default, for a slow machine.
    assert [line["text"].split()[-1] for line in owner.json("log")] == ["morning.", "dentist."]
    assert sum("smol:latest failed its self-test" in line for _, line in said) == 1
    assert owner.git("status", "--porcelain") == ""
    asked = [body for path, body in fake_ollama.requests if path == "/api/generate" and body.get("keep_alive") != 0]
    assert asked and all(body["model"] == "smol:latest" and body["options"]["num_gpu"] == 0 for body in asked)
    assert ollama_server.loaded()["chat:latest"] == before


def test_beside_the_watcher_each_recording_is_heard_once(owner, home, memo, monkeypatch):
    for day in range(1, 5):
        owner.drop(f"2026030{day}_080000.m4a", memo("The river was very high this morning.", repeat=day))
    log, gate = home / "calls", home / "gate"
    standin = {"PYTHONPATH": STANDIN, "STANDIN_WINDOW_S": 0, "STANDIN_LOG": log, "STANDIN_GATE": gate}
    for name, value in standin.items():
        monkeypatch.setenv(name, str(value))
    with watching(owner, home, "scripts.benchmark.pretend", RAMBLE_WHISPER="tiny"):
        eventually(log.exists)
        with start_nightly(owner, home, monkeypatch, whisper="tiny") as nightly:
            try:
                assert "Another ramble is filing 4 recordings" in nightly.stdout.readline()
            finally:
                gate.touch()
            assert "Heard by" not in nightly.communicate(timeout=120)[0]
        assert nightly.returncode == 0 and len({line["source"] for line in owner.json("log")}) == 4
    assert sum(windows for step, windows, *_ in calls(log) if step == "encode") == 4 + 1  # One proves the card.


@pytest.mark.parametrize("fate", ["killed", "stopped"])
def test_a_run_takes_over_from_a_ramble_that_gets_nowhere(owner, monkeypatch, fate):
    owner.drop("note.txt", b"Note to self, I like stamps.")
    code = (
        "from ramble.config import load; from ramble.filing.find import Finder; settings = load();"
        "finder = Finder(settings.memory(), reserve=True); print(len(finder.look([settings.inbox]).work)); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    said = []
    with subprocess.Popen([sys.executable, "-u", "-c", code], env=owner.env, **pipes) as other:
        assert other.stdout.readline() == "1\n"
        if fate == "stopped":
            monkeypatch.setattr(reservations, "PATIENCE_S", 0.1)
        with owner.pipeline(lambda message: said.append(message) or (fate == "killed" and other.kill())) as pipeline:
            pipeline.run([owner.inbox])
    assert said == ["Another ramble is filing 1 recording; waiting for it."]
    assert len(owner.utterances()) == 1
