"""The scheduler at work on imaginary cards, beside a fake Ollama and other ramble processes."""

import os
import re
import sys
import threading
import time
from pathlib import Path

import pytest

from models import LlmUnavailable, ModelError, Policy, Scheduler, claim, cuda_environment, find_whisper, hub, ollama
from models import scheduler as scheduling
from models.cards import read_cards
from tests.models.machine import machine, nvml  # noqa: F401
from tests.ollama import MIB, fake_ollama  # noqa: F401

QWEN = Policy().llm
TINY_MIB = 2000  # Free memory that holds one tiny model in batches of 16, and not a second of any size.


@pytest.fixture
def pc(machine):  # noqa: F811
    find_whisper("tiny")
    return machine


@pytest.fixture
def server(fake_ollama):  # noqa: F811
    fake_ollama.install("chat:latest", mib=9500)
    fake_ollama.answer = lambda request: {}
    return fake_ollama


@pytest.fixture
def said():
    return []


@pytest.fixture
def scheduler(said):
    return lambda **settings: Scheduler(Policy(**{"gpu_wait_seconds": 0} | settings), said.append)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_without_a_card_auto_says_why_once_cpu_says_nothing_and_cuda_refuses(pc, scheduler, said):
    assert scheduler(device="cpu").claim_whisper("tiny").plan.device == "cpu"
    assert said == []
    run = scheduler()
    assert [run.claim_whisper("tiny").plan.device for _ in range(2)] == ["cpu", "cpu"]
    assert said == ["No NVIDIA card was found, so Whisper runs on the CPU."]
    with pytest.raises(ModelError, match="No NVIDIA card"):
        scheduler(device="cuda").claim_whisper("tiny")


@pytest.mark.parametrize(
    ("selection", "visible"),
    [(None, "012"), ("", ""), ("-1", ""), ("1", "1"), ("2, 0", "02"), ("0,7,1", "0"), ("GPU-2a", "2"), ("GPU-", "")],
)
def test_cuda_visible_devices_is_honoured(pc, monkeypatch, selection, visible):
    for _ in range(3):
        pc.add_card(8192)
    if selection is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", selection)
    assert "".join(card.name[-1] for card in read_cards().cards if card.visible) == visible


def test_a_lost_card_is_explained_and_does_not_hide_the_next(pc, scheduler):
    pc.add_card(8192, lost=True)
    assert "GPU is lost" in scheduler().claim_whisper("tiny").plan.reason
    card = pc.add_card(8192)
    assert scheduler().claim_whisper("tiny").plan.card == card


def test_missing_cublas_is_said_once_with_its_fix_and_ends_on_the_cpu(pc, scheduler, said):
    pc.add_card(8192)
    run = scheduler()
    run.give_up_cuda("Library libcublas.so.12 is not found or cannot be loaded")
    assert run.claim_whisper("tiny").plan.device == "cpu"
    assert len(said) == 1 and "cuda extra" in said[0] and "nvidia-cublas-cu12" in said[0]
    with pytest.raises(ModelError, match="cuda extra"):
        scheduler(device="cuda").give_up_cuda("Library libcublas.so.12 is not found or cannot be loaded")


def test_a_card_that_failed_once_is_tried_again_later(pc, scheduler, monkeypatch):
    card, run, now = pc.add_card(8192), scheduler(), time.monotonic
    run.give_up_cuda("CUDA failed with error unspecified launch failure")
    assert run.claim_whisper("tiny").plan.card is None
    monkeypatch.setattr(time, "monotonic", lambda: now() + Policy().idle_seconds)
    assert run.claim_whisper("tiny").plan.card == card


def test_no_ctranslate2_older_than_the_one_tried_on_a_card_is_admitted():
    root = Path(__file__).parents[2]
    [locked] = re.findall(r"^ctranslate2==(\S+)", (root / "requirements.lock").read_text(), re.MULTILINE)
    assert f'"ctranslate2>={locked},' in (root / "pyproject.toml").read_text()


def test_the_cuda_extras_cublas_is_found_without_help(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    monkeypatch.setenv("LD_LIBRARY_PATH", "/opt/lib")
    assert cuda_environment() == {}
    (folder := tmp_path / "nvidia/cublas/lib").mkdir(parents=True)
    (folder / "libcublas.so.12").touch()
    assert cuda_environment() == {"LD_LIBRARY_PATH": f"{folder}:/opt/lib"}


def test_the_default_is_turbo_on_a_card_small_on_the_cpu_and_offline_whichever_is_cached(pc, scheduler, monkeypatch):
    pc.add_card(8192)
    assert scheduler().survey(None).whisper_name == "openai/whisper-large-v3-turbo"
    assert scheduler(device="cpu").survey(None).whisper_name == "openai/whisper-small"

    def offline(repo):
        raise ModelError("No network.")

    monkeypatch.setattr(hub, "list_files", offline)
    monkeypatch.setattr(scheduling, "GPU_DEFAULT", "medium.en")
    monkeypatch.setattr(scheduling, "CPU_DEFAULT", "tiny")
    assert scheduler().claim_whisper(None).whisper.name == "openai/whisper-tiny"


def test_rambles_that_start_together_never_claim_the_same_room_and_a_claim_dies_with_its_process(pc, scheduler):
    pc.add_card(8192, free_mib=TINY_MIB)
    others = [pc.another_ramble("held = scheduler.claim_whisper('tiny'); print(held.plan.device)") for _ in range(3)]
    devices = [other.stdout.readline().strip() for other in others]
    assert sorted(devices) == ["cpu", "cpu", "cuda"]
    assert scheduler().claim_whisper("tiny").plan.device == "cpu"
    holder = others[devices.index("cuda")]
    holder.kill()
    holder.wait()
    assert scheduler().claim_whisper("tiny").plan.device == "cuda"


def test_live_speech_goes_ahead_of_a_backlog(pc, scheduler):
    pc.add_card(8192, free_mib=TINY_MIB)
    run = scheduler()
    backlog = run.claim_whisper("tiny")
    assert not backlog.wanted()
    talk = pc.another_ramble("held = scheduler.claim_whisper('tiny', live=True); print(held.plan.device)")
    eventually(backlog.wanted)
    backlog.release()
    after = run.claim_whisper("tiny")
    assert talk.stdout.readline() == "cuda\n"
    assert after.plan.mib < backlog.plan.mib and not after.wanted()


def test_on_the_cpu_a_backlog_pauses_for_speech_but_not_for_an_idle_listener_or_for_long(pc, scheduler, monkeypatch):
    monkeypatch.setattr(claim, "SPEAKING_S", 600)
    monkeypatch.setattr(scheduling, "CPU_PAUSE_S", 2)
    monkeypatch.setattr("models.claim.CPU_PAUSE_S", 2)
    backlog = scheduler().claim_whisper("tiny")
    pc.another_ramble("held = scheduler.claim_whisper('tiny', live=True)")
    eventually(backlog.wanted)
    assert not scheduler().claim_whisper("tiny").wanted()
    monkeypatch.setattr(claim, "SPEAKING_S", 0.01)
    assert not backlog.wanted()


def test_a_full_card_is_waited_for(pc, said):
    card = pc.add_card(8192, free_mib=500)

    def quit_the_game(message):
        said.append(message)
        threading.Timer(0.3, pc.leave, (card, 8000)).start()

    assert Scheduler(Policy(), quit_the_game).claim_whisper("tiny").plan.card == card
    assert len(said) == 1 and "waiting up to 60 s" in said[0]


def test_a_card_that_stays_full_is_waited_for_once_in_a_run(pc, scheduler, said):
    pc.add_card(8192, free_mib=500)
    run = scheduler(gpu_wait_seconds=1)
    assert [run.claim_whisper("tiny").plan.device for _ in range(2)] == ["cpu", "cpu"]
    assert len(said) == 2 and "waiting" in said[0] and "on the CPU" in said[1]


@pytest.mark.parametrize(("share", "batches", "learnt"), [(1.5, 1, 1.5), (0.9, 32, 0.9), (0.5, 32, 0.8), (0.5, 1, 1)])
def test_observed_peaks_correct_the_next_estimate(pc, scheduler, share, batches, learnt):
    card = pc.add_card(8192)
    first = scheduler().claim_whisper("tiny")
    for _ in range(batches):
        first.started(os.getpid())
    nvml.hold(card, os.getpid(), int(first.plan.mib * share))
    eventually(lambda: first.peak_mib)
    nvml.hold(card, os.getpid(), 0)
    first.release()
    assert scheduler().claim_whisper("tiny").plan.mib == pytest.approx(first.plan.mib * learnt, rel=0.01)


@pytest.mark.parametrize("held_mib", [620, 2000], ids=["idle", "at work"])
def test_where_the_driver_names_no_process_a_worker_is_still_not_counted_twice(pc, scheduler, held_mib):
    card = pc.add_card(8192, free_mib=4500, tells=False)
    first = scheduler().claim_whisper("tiny")
    nvml.hold(card, os.getpid(), held_mib)
    first.started(os.getpid())
    assert scheduler().claim_whisper("tiny").plan.batch == 32
    first.release()


def test_rambles_own_model_is_unloaded_for_whisper_and_its_memory_awaited(pc, server, scheduler):
    pc.host(server, card := pc.add_card(4200))
    scheduler().llm()
    assert nvml.free_mib(card) < 1000
    assert scheduler().claim_whisper("tiny").plan.batch == 32
    assert server.loaded == {}


def test_a_ten_gigabyte_chat_model_on_a_twelve_gigabyte_card_survives_a_day_of_memos(pc, server, scheduler, said):
    server.load("chat:latest", keep_alive=-1)
    pc.host(server, pc.add_card(12288))
    chat = dict(server.loaded["chat:latest"])
    for _ in range(4):
        run = scheduler()
        held = run.claim_whisper("tiny")
        llm = run.llm()
        assert llm.ask("", "Call the dentist.", {}, 9) == llm.ask("", "Buy milk.", {}, 9) == {}
        assert server.loaded[QWEN]["size_vram"] == 0
        held.release()
        run.release()
    assert server.loaded == {"chat:latest": chat}
    assert all(prompt["options"]["num_gpu"] == 0 for prompt in server.prompts)
    assert sum("runs on the CPU to leave chat:latest" in message for message in said) == 4


def test_a_server_that_keeps_only_one_model_surprises_ramble_only_once(pc, server, scheduler, said):
    pc.add_card(24576)
    server.gpu_share = lambda name: server.loaded.clear() or 1.0
    server.load("chat:latest", keep_alive=-1)
    scheduler().llm()
    assert "evicted chat:latest" in said[0]
    server.loaded.clear()
    server.load("chat:latest", keep_alive=-1)
    with pytest.raises(LlmUnavailable, match="would make Ollama evict chat:latest"):
        scheduler().llm()


def test_under_a_setting_the_resident_model_routes_at_its_own_context(pc, server, scheduler):
    server.load("chat:latest", keep_alive=-1, context=2048)
    pc.host(server, pc.add_card(12288))
    for wanted in (QWEN, "not-pulled"):
        run = scheduler(use_resident_llm=True, llm=wanted)
        llm = run.llm()
        llm.ask("", "Call the dentist.", {}, 9)
        run.release()
        assert (llm.name, llm.context) == ("chat:latest", 2048)
    assert [(name, model["keep_alive"]) for name, model in server.loaded.items()] == [("chat:latest", -1)]


def test_under_a_setting_another_model_is_unloaded_and_that_is_said(pc, server, scheduler, said):
    server.load("chat:latest", keep_alive=-1)
    pc.host(server, pc.add_card(12288))
    scheduler(unload_others=True).llm()
    assert [(name, model["size_vram"] == model["size"]) for name, model in server.loaded.items()] == [(QWEN, True)]
    assert said == [f"Unloading chat:latest from Ollama to make room for {QWEN}."]


def test_a_spill_is_said_once_and_mended_when_there_is_room(pc, server, scheduler, said):
    pc.host(server, card := pc.add_card(8192, free_mib=2086))
    (run := scheduler()).llm().ask("", "One.", {}, 9)
    assert said == [f"50% of {QWEN} is on the CPU instead of the card, which slows routing."]
    pc.leave(card, 6000)
    run.llm().ask("", "Two.", {}, 9)
    assert server.loaded[QWEN]["size_vram"] == server.loaded[QWEN]["size"]


def test_an_ollama_that_cannot_use_the_card_is_not_reloaded_over_and_over(pc, server, scheduler, said):
    pc.add_card(12288)
    for _ in range(2):
        scheduler().llm().ask("", "One.", {}, 9)
    assert len(said) == 2 and all("100% of" in message for message in said)
    assert not any(body.get("keep_alive") == 0 for _, body in server.requests)


def test_qwen_does_not_take_room_that_whisper_has_booked(pc, server, scheduler):
    pc.host(server, pc.add_card(5000))
    run = scheduler()
    held = run.claim_whisper("tiny")
    assert held.plan.take_turns
    run.llm()
    assert server.loaded[QWEN]["size_vram"] == 0
    held.release()
    run.llm().ask("", "One.", {}, 9)
    assert server.loaded[QWEN]["size_vram"] > 3000 * MIB


def test_an_ollama_on_another_host_is_not_counted_or_even_asked(pc, server, scheduler, monkeypatch):
    monkeypatch.setattr(ollama, "is_this_machine", lambda url: False)
    pc.add_card(5000)
    assert not scheduler().claim_whisper("tiny").plan.take_turns
    assert server.requests == []


def test_a_model_that_another_living_ramble_is_using_is_left_loaded(pc, server, scheduler):
    other = pc.another_ramble("print(scheduler.llm().name)")
    assert other.stdout.readline().strip() == QWEN
    scheduler().release()
    assert QWEN in server.loaded
