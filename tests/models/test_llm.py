"""Asking a language model, with an imitation of Ollama that can misbehave in every known way."""

import math
import os
import socket
import subprocess
import sys
import threading
import time

import pytest

from models import BadReply, LlmUnavailable, Policy, PromptTooLong, Scheduler, connection, llm_loader
from models.address import is_this_machine, server_url
from models.ollama import Ollama
from tests.models.machine import machine  # noqa: F401
from tests.ollama import Raw, Yes, fake_ollama, serve_fake  # noqa: F401

pytestmark = pytest.mark.usefixtures("machine")
QWEN = Policy().llm


@pytest.fixture
def server(fake_ollama):  # noqa: F811
    return fake_ollama


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(connection, "QUICK_S", 1.5)
    monkeypatch.setattr(connection, "PULSE_S", 0.1)


def scheduler(said=None, **settings):
    return Scheduler(Policy(**settings), (said if said is not None else []).append)


def ask(llm, prompt="Call the dentist."):
    return llm.ask("Label it.", prompt, {"type": "object"}, 50)


@pytest.mark.parametrize(
    ("spelling", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        ("0.0.0.0:8080", "http://127.0.0.1:8080"),
        (":8080", "http://127.0.0.1:8080"),
        (' "localhost:8080"\r\n', "http://localhost:8080"),
        ("gpu-box", "http://gpu-box:11434"),
        ("HTTP://GPU-box:11434/", "http://gpu-box:11434"),
        ("http://gpu-box", "http://gpu-box:80"),
        ("https://gpu-box/ollama/", "https://gpu-box:443/ollama"),
        ("https://me:secret@gpu-box", "https://me:secret@gpu-box:443"),
        ("::1", "http://[::1]:11434"),
        ("[::]:8080", "http://[::1]:8080"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(spelling, url):
    assert server_url(spelling) == url


@pytest.mark.parametrize("spelling", ["box:port", "box:99999", "ftp://box:21", "my box", "[::1", "https://ollama.com"])
def test_a_mistyped_or_cloud_host_is_named(spelling):
    with pytest.raises(LlmUnavailable, match="OLLAMA_HOST"):
        server_url(spelling)


def test_this_machine_is_told_from_another():
    assert is_this_machine("http://127.0.0.2:1") and is_this_machine("http://[::1]:1")
    assert not is_this_machine("http://203.0.113.9:1")  # A literal address: nothing is looked up or sent.


def test_a_question_forbids_cutting_and_thinking_and_sets_its_context(server):
    server.replies = [{"route": "state"}]
    assert ask(scheduler(idle_seconds=120).llm()) == {"route": "state"}
    assert server.prompts == [
        {
            "model": QWEN,
            "system": "Label it.",
            "prompt": "Call the dentist.",
            "format": {"type": "object"},
            "think": False,
            "truncate": False,
            "stream": False,
            "options": {"num_ctx": 4096, "temperature": 0, "repeat_penalty": 1, "num_predict": 50},
        }
    ]
    assert server.loaded[QWEN]["keep_alive"] == 120


def tokens(**chances):
    listed = [{"token": token, "logprob": math.log(chance)} for token, chance in chances.items()]
    return Raw({"response": listed[0]["token"], "logprobs": [listed[0] | {"top_logprobs": listed}]})


@pytest.mark.parametrize(
    ("reply", "odds"),
    [
        (Yes(0.8), math.log(4)),
        (tokens(No=0.4, YES=0.3, yes=0.3), math.log(1.5)),
        (tokens(Yes=0.99, Sure=0.001), math.log(990)),
        (tokens(Nothing=0.9, No=0.05, Yes=0.01), None),
        (" Yes.", 3),
        ("no", -3),
        ("Nothing", None),
        ("", None),
    ],
)
def test_the_spellings_of_an_answer_are_added_up_and_a_bare_answer_counts_too(server, reply, odds):
    server.replies = [reply]
    assert scheduler().llm().odds_of_yes("Answer.", "Is it?") == pytest.approx(odds)
    assert server.prompts[0]["options"]["num_predict"] == 1 and "format" not in server.prompts[0]


def test_a_question_is_one_call(server):
    server.answer, llm = lambda request: "yes", scheduler().llm()
    server.requests.clear()
    assert [llm.odds_of_yes("Answer.", "Is it?") for _ in range(3)] == [3, 3, 3]
    assert [path for path, _ in server.requests] == ["/api/generate"] * 3


def test_no_api_key_is_sent_and_a_password_always_is(server, monkeypatch):
    monkeypatch.setenv("OLLAMA_API_KEY", "stray")
    for login, header in (("", None), ("me:a%40b@", "Basic bWU6YUBi")):
        server.headers.clear()
        run = scheduler(ollama_host=f"http://{login}{server.host}")
        run.llm()
        run.release()
        assert {headers["Authorization"] for headers in server.headers} == {header}


def test_variables_that_break_the_official_package_do_not_break_ramble(server):
    odd = {"OLLAMA_HOST": f'"{server.host}"', "ALL_PROXY": f"socks5://{server.host}"}
    code = "import os, models; models.Scheduler(models.Policy(), print).llm(); print(os.environ['ALL_PROXY'])"
    done = subprocess.run([sys.executable, "-c", code], env=os.environ | odd, text=True, capture_output=True)
    assert done.stdout.strip() == odd["ALL_PROXY"] and QWEN in server.loaded, done.stderr


def test_the_cache_of_a_hybrid_model_is_counted_layer_by_layer(server):
    server.install("hybrid:latest", kv_heads=[0, 0, 0, 4] * 8)
    assert Ollama(None, "hybrid").installed("hybrid").kv_bytes_per_token == 32 * 256 * 2


def test_no_server_is_absent_and_the_message_says_how_to_get_one():
    with pytest.raises(LlmUnavailable, match=f"ollama serve.*ollama pull {QWEN}") as caught:
        scheduler().llm()
    assert caught.value.absent


def test_a_missing_model_is_absent_and_the_message_says_how_to_pull_it(server):
    with pytest.raises(LlmUnavailable, match="ollama pull gemma3") as caught:
        scheduler(llm="gemma3").llm()
    assert caught.value.absent


def test_a_model_is_found_however_its_name_is_typed(server):
    server.install("Gemma3:latest")
    assert {scheduler(llm=name).llm().name for name in ("gemma3", " GEMMA3:latest", "library/gemma3")} == {
        "Gemma3:latest"
    }


@pytest.mark.parametrize("name", ["gpt-oss:120b-cloud", "glm:CLOUD", "innocent"])
def test_words_never_go_to_a_cloud_model_or_its_alias(server, name):
    server.install(name if ":" in name else "innocent:latest", **({} if ":" in name else {"remote_host": "elsewhere"}))
    with pytest.raises(LlmUnavailable, match="cloud model") as caught:
        scheduler(llm=name).llm()
    assert not caught.value.absent
    assert "/api/generate" not in dict(server.requests)


def test_a_model_that_becomes_an_alias_between_two_recordings_gets_no_more(server):
    (run := scheduler()).llm()
    server.install(QWEN, remote_host="elsewhere")
    with pytest.raises(LlmUnavailable, match="cloud model"):
        ask(run.llm())
    assert server.prompts == []


def test_neither_a_proxy_nor_a_redirect_receives_a_prompt(server, monkeypatch):
    with serve_fake() as other:
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, f"http://{other.host}")
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        server.replies = [{}, Raw({}, 307, (("Location", f"http://{other.host}/api/generate"),))]
        llm = scheduler().llm()
        assert ask(llm) == {}
        with pytest.raises(LlmUnavailable, match="307"):
            ask(llm)
        assert other.requests == []


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        ('{"route": ', BadReply),
        (Raw({"done": True}), BadReply),
        (Raw({"response": "[1]", "done_reason": "length"}), PromptTooLong),
        (Raw({"response": "[1]", "done_reason": "stop", "prompt_eval_count": 4096}), PromptTooLong),
        (Raw({"response": "[1]", "prompt_eval_count": 4090, "eval_count": 20}), PromptTooLong),
        (Raw(b"<html>Welcome to nginx</html>"), LlmUnavailable),
        (Raw([1, 2]), LlmUnavailable),
        (Raw({"error": "model not found"}, 404), LlmUnavailable),
    ],
)
def test_a_reply_that_is_cut_or_malformed_is_never_used(server, reply, error):
    server.replies = [reply]
    with pytest.raises(LlmUnavailable) as caught:
        ask(scheduler().llm())
    assert type(caught.value) is error


@pytest.mark.parametrize("path", ["/api/tags", "/api/ps", "/api/show"])
@pytest.mark.parametrize("body", [b"", [], {"models": 3, "model_info": 3}, {"models": [{}], "capabilities": 3}])
def test_some_other_program_on_the_port_is_a_plain_failure(server, path, body):
    server.broken[path] = Raw(body)
    with pytest.raises(LlmUnavailable, match=server.host):
        scheduler().llm()


def test_one_500_is_retried_and_a_second_is_reported_as_harmless_text(server):
    fault = Raw({"error": "runner died\x1b[2J"}, 500)
    server.replies = [fault, [1], fault, fault]
    llm = scheduler().llm()
    assert ask(llm) == [1]
    with pytest.raises(LlmUnavailable, match="runner died") as caught:
        ask(llm)
    assert str(caught.value).isprintable()


def test_a_silent_server_is_waited_for_once_in_a_run(server, machine, impatient):  # noqa: F811
    machine.add_card(12288)
    server.hangs = {"*"}
    run = scheduler()
    run.claim_whisper("tiny").release()
    for _ in range(2):
        with pytest.raises(LlmUnavailable, match="did not answer") as caught:
            run.llm()
        assert not caught.value.absent
    run.release()
    assert len(server.requests) == 1
    server.hangs = set()
    assert run.llm().name == QWEN


def test_silence_costs_under_ten_seconds():
    assert connection.PULSE_S + connection.QUICK_S < 10


def test_a_server_that_trickles_bytes_meets_the_deadline_too(impatient):
    def trickle():
        with listener.accept()[0] as connection:
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n")
            while not done.wait(0.1):
                connection.sendall(b" ")

    done = threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=trickle, daemon=True).start()
        with pytest.raises(LlmUnavailable, match="did not answer"):
            scheduler(ollama_host=f"127.0.0.1:{listener.getsockname()[1]}").llm()
        done.set()


def test_a_cold_load_may_take_longer_than_a_quick_call(server, impatient):
    server.gpu_share = lambda name: time.sleep(2) or 0.0
    assert scheduler().llm().name == QWEN


def test_a_server_that_lists_models_but_never_generates_is_given_up_once(server, impatient, monkeypatch):
    monkeypatch.setattr(llm_loader, "LOAD_S", 2)
    server.install(QWEN, mib=1)
    server.hangs = {"/api/generate"}
    run = scheduler()
    for _ in range(2):
        with pytest.raises(LlmUnavailable, match="did not answer within 2 s"):
            run.llm()
    assert [path for path, _ in server.requests].count("/api/generate") == 1


def test_a_server_that_freezes_in_mid_answer_is_noticed_long_before_the_deadline(server, impatient):
    def freeze(request):
        server.hangs = {"*"}
        server.closing.wait()

    server.answer = freeze
    with pytest.raises(LlmUnavailable, match="did not answer within 2 s"):
        ask(scheduler().llm())


def test_ramble_unloads_its_own_model_even_one_that_an_earlier_ramble_loaded(server):
    subprocess.run([sys.executable, "-c", "from models import *; Scheduler(Policy(), print).llm()"], check=True)
    assert QWEN in server.loaded
    scheduler().release()
    assert server.loaded == {}


def test_a_run_that_never_used_ollama_does_not_call_it(server):
    run = scheduler()
    run.claim_whisper("tiny").release()
    run.release()
    assert server.requests == []


@pytest.mark.parametrize("keep_alive", [-1, 3600, 60])
def test_a_model_its_owner_loaded_keeps_its_context_and_its_stay(server, keep_alive):
    server.load(QWEN, keep_alive=keep_alive, context=8192)
    server.replies = [{}]
    run = scheduler()
    ask(llm := run.llm())
    run.release()
    assert llm.context == server.loaded[QWEN]["context_length"] == 8192
    assert server.loaded[QWEN]["keep_alive"] == keep_alive


def test_pinning_the_model_that_ramble_loaded_makes_it_the_owners(server):
    server.replies = [{}]
    run = scheduler()
    llm = run.llm()
    server.load(QWEN, keep_alive=-1)
    ask(llm)
    run.release()
    assert server.loaded[QWEN]["keep_alive"] == -1


def test_a_borrowed_model_that_expires_is_loaded_again_as_rambles_own(server):
    server.load(QWEN, keep_alive=-1)
    server.replies = [{}]
    (run := scheduler(idle_seconds=30)).llm()
    server.loaded.clear()
    ask(run.llm())
    assert server.loaded[QWEN]["keep_alive"] == 30


def test_an_embedding_model_is_not_asked_to_route(server):
    server.install("nomic:latest", capabilities=["embedding"])
    with pytest.raises(LlmUnavailable, match="chat model"):
        scheduler(llm="nomic").llm()
