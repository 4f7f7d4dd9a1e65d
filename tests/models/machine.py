"""A machine with imaginary cards (none at first), which this process and its children see in place of real ones."""

import importlib.util
import os
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from models import cards
from tests.ollama import MIB

IMITATION = Path(__file__).parent / "imitation"
_spec = importlib.util.spec_from_file_location("imaginary_nvml", IMITATION / "pynvml.py")
nvml = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(nvml)

GAME, OLLAMA = -(2**23), -(2**23) - 1  # Beyond any real process id, so nameless, as in a container.


class Machine:
    def __init__(self):
        self.children, self.timers = [], []

    def add_card(self, total_mib, free_mib=None, capability=8, tells=True, lost=False):
        number = len(nvml.cards())
        card = {"uuid": f"GPU-{number}a2b", "name": f"Card {number}", "total": total_mib}
        nvml.write(f"card-{number}", card | {"capability": capability, "tells": tells, "lost": lost})
        self.leave(card["uuid"], total_mib if free_mib is None else free_mib)
        return card["uuid"]

    def leave(self, card, free_mib):
        """Another program takes or returns memory, so that this much is free."""
        nvml.hold(card, GAME, nvml.free_mib(card) + nvml.holds(card).get(GAME, 0) - free_mib)

    def host(self, ollama, card):
        """Puts a fake Ollama on a card. Like the real one, it evicts to make room, spills, and frees memory late."""

        def held_mib():
            return sum(model["size_vram"] for model in ollama.loaded.values()) // MIB

        def place(name):
            ollama.load(name)
            size_mib = ollama.loaded.pop(name)["size"] // MIB
            while ollama.loaded and nvml.free_mib(card) - 457 < size_mib:
                ollama.loaded.popitem()
                settle()
            return max(0.0, min(1.0, (nvml.free_mib(card) - 457) / size_mib))

        def settle():
            with lock:
                nvml.hold(card, OLLAMA, held_mib())

        def respond(path, body):
            reply = original(path, body)
            if body.get("keep_alive") == 0:
                self.timers.append(threading.Timer(0.3, settle))
                self.timers[-1].start()
            elif path == "/api/generate":
                settle()
            return reply

        lock = threading.Lock()
        original, ollama.respond, ollama.gpu_share = ollama.respond, respond, place
        settle()

    def another_ramble(self, code):
        """Runs code with a `scheduler` in a second process, which then stays until its input closes."""
        start = "import sys, time; from models import *; scheduler = Scheduler(Policy(gpu_wait_seconds=0), str)"
        command = [sys.executable, "-u", "-c", f"{start}\n{code}\nsys.stdin.read()"]
        self.children.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
        return self.children[-1]


@pytest.fixture
def machine(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("IMAGINARY_CARDS", str(tmp_path_factory.mktemp("cards")))
    monkeypatch.setenv("PYTHONPATH", str(IMITATION), prepend=os.pathsep)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.syspath_prepend(IMITATION)
    monkeypatch.setattr(cards, "pynvml", nvml)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=2**35))
    machine = Machine()
    yield machine
    for timer in machine.timers:
        timer.join()
    for child in machine.children:
        child.kill()
        child.communicate()
