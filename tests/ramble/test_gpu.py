"""`ramble gpu`, on imaginary cards."""

import json
import os
import subprocess
import sys

import pytest

from models import Policy, Scheduler
from tests.models.machine import machine, nvml  # noqa: F401
from tests.ollama import fake_ollama  # noqa: F401

pytestmark = pytest.mark.usefixtures("machine")


def gpu(*flags):
    return subprocess.check_output([sys.executable, "-m", "ramble", "gpu", *flags], text=True)


def test_without_a_card_or_ollama_it_says_what_happens_instead():
    speech, routing = gpu().splitlines()
    assert speech == "Speech (openai/whisper-small): No NVIDIA card was found, so Whisper runs on the CPU."
    assert "embedded router" in routing and "ollama pull" in routing


def test_it_shows_who_holds_the_card_and_changes_nothing(machine, fake_ollama):  # noqa: F811
    card = machine.add_card(12288)
    held = Scheduler(Policy(), str).claim_whisper("tiny")
    nvml.hold(card, os.getpid(), 800)
    held.started(os.getpid())
    fake_ollama.install("chat\x1b[2J", mib=8000)
    fake_ollama.load("chat\x1b[2J", keep_alive=-1)
    machine.host(fake_ollama, card)

    picture, record = gpu(), json.loads(gpu("--json"))
    held.release()
    print(picture)
    holders = {holder["name"]: holder["mib"] for holder in record["cards"][0]["holders"]}
    assert holders[f"ramble: Whisper, backlog (pid {os.getpid()})"] == 800
    assert holders["Ollama: chat\x1b[2J (pinned)"] == 8876
    assert holders["ramble: claimed, not yet in use"] == held.plan.mib - 800
    assert sum(holders.values()) == 12288
    assert (record["whisper"]["action"], record["llm"]["on_cpu"]) == ("wait", True)
    assert "8.7 GiB  Ollama: chat" in picture and "\x1b" not in picture and "waiting up to 60 s" in picture
    assert "/api/generate" not in dict(fake_ollama.requests)
