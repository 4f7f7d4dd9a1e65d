"""The scheduler and the client against a real Ollama server, with a model small enough for any CPU."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import psutil
import pytest

from models import LlmUnavailable, Policy, PromptTooLong, Scheduler, connection, ollama
from models.estimate import LLM_GRAPH_MIB
from models.llm import BARE_ANSWER_ODDS
from tests.models.machine import machine  # noqa: F401
from tests.ollama import MIB, ollama_server  # noqa: F401

SCHEMA = {"type": "object", "properties": {"route": {"enum": ["journal", "state"]}}, "required": ["route"]}
LONG_LIST = {"type": "array", "items": {"type": "integer"}, "minItems": 100}


@pytest.fixture
def server(ollama_server, machine):  # noqa: F811
    yield ollama_server
    ollama_server.unload_all()


def scheduler(server, **settings):
    return Scheduler(Policy(**{"llm": "smol", "ollama_host": server.host, "llm_context": 512} | settings), str)


def route(llm, prompt="Call the dentist."):
    return llm.ask("Answer in JSON.", prompt, SCHEMA, 40)["route"]


def runners(server):
    return [child for child in psutil.Process(server.pid).children() if "--model" in child.cmdline()]


def test_the_model_loads_answers_and_is_gone_after_release(server):
    run = scheduler(server, idle_seconds=100)
    llm = run.llm()
    [runner] = runners(server)
    assert route(llm) in ("journal", "state")
    odds = llm.odds_of_yes("Say Yes. Yes. Yes.", "Reply with the one word Yes.")
    assert odds > 0 and odds != BARE_ANSWER_ODDS
    assert runners(server) == [runner], "asking must not reload the model"
    loaded = server.loaded()[server.model]
    assert loaded["context_length"] == llm.context == 512
    assert datetime.fromisoformat(loaded["expires_at"]) <= datetime.now(UTC) + timedelta(seconds=100)
    run.release()
    assert server.loaded() == {}


def test_the_estimate_follows_ollamas_own_and_the_context_stops_at_the_models(server):
    llm = scheduler(server, llm_context=100_000).llm()
    model = ollama.Ollama(server.host, "smol").installed("smol")
    assert llm.context == 8192
    estimate = model.weights_mib + 8192 * model.kv_bytes_per_token / MIB
    assert estimate * 0.98 <= server.loaded()[server.model]["size"] / MIB <= estimate + LLM_GRAPH_MIB


def test_unloading_waits_for_a_request_that_is_under_way(server):
    run = scheduler(server)
    run.llm()
    [runner] = runners(server)
    idle_s = runner.cpu_times().user
    endless = {"format": LONG_LIST, "options": {"num_ctx": 512, "num_predict": 40}}
    with ThreadPoolExecutor() as pool:
        other = pool.submit(server.call, "/api/generate", model="smol", prompt="Count.", stream=False, **endless)
        while runner.cpu_times().user < idle_s + 0.1 and not other.done():
            time.sleep(0.01)
        assert ollama.Ollama(server.host, "smol").unload(server.model, 120)
        assert server.loaded() == {}
        assert other.result()["done"]


def test_an_overlong_prompt_or_reply_is_refused_rather_than_cut(server):
    llm = scheduler(server).llm()
    with pytest.raises(PromptTooLong):
        route(llm, "Call the dentist. " * 300)
    with pytest.raises(PromptTooLong):
        llm.ask("", "Count.", LONG_LIST, 5)
    assert route(llm) in ("journal", "state")


def test_a_runner_killed_in_mid_answer_is_replaced(server):
    llm = scheduler(server).llm()
    [runner] = runners(server)
    idle_s = runner.cpu_times().user
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(route, llm, "Call the dentist. " * 40)
        while runner.cpu_times().user < idle_s + 0.1 and not answer.done():
            time.sleep(0.01)
        runner.kill()
        assert answer.result() in ("journal", "state")
    assert route(llm) in ("journal", "state")


def test_a_pinned_model_stays_pinned_even_under_another_name_for_the_same_weights(server):
    server.call("/api/copy", source="smol", destination="my-chat")
    server.call("/api/generate", model="my-chat", keep_alive=-1, options={"num_ctx": 1024}, stream=False)
    before, run = runners(server), scheduler(server)
    assert route(run.llm()) in ("journal", "state")
    run.release()
    assert runners(server) == before
    assert datetime.fromisoformat(server.loaded()["my-chat:latest"]["expires_at"]).year > 2200


def test_a_missing_model_names_its_pull(server):
    with pytest.raises(LlmUnavailable, match="ollama pull qwen3:4b"):
        scheduler(server, llm="qwen3:4b").llm()


def test_a_frozen_server_is_given_up(server, monkeypatch):
    llm = scheduler(server).llm()
    monkeypatch.setattr(connection, "QUICK_S", 0.5)
    os.kill(server.pid, signal.SIGSTOP)
    try:
        with pytest.raises(LlmUnavailable, match="did not answer"):
            route(llm)
    finally:
        os.kill(server.pid, signal.SIGCONT)
