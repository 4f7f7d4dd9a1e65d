"""Filing when Ollama is there, is not, and comes back."""

import pytest

from tests.ollama import Raw, fake_ollama  # noqa: F401

NOTE = b"The gutters are flowing again. It rained."


@pytest.fixture
def ollama(fake_ollama, monkeypatch):  # noqa: F811
    """On a GPU, and sure of the one close that the embedded router would only suggest."""
    fake_ollama.pass_self_test(
        then=lambda prompt: "yes" if "flowing" in prompt and "done or cancelled" in prompt else "no", yes="yes", no="no"
    )
    fake_ollama.gpu_share = lambda name: 1
    monkeypatch.setenv("RAMBLE_ROUTER", "auto")
    return fake_ollama


def test_without_ollama_the_way_to_qwen_is_said_once(owner):
    said = [owner.ramble("add", text, "--router", "auto").stderr for text in ("It rained.", "It cleared up.")]
    assert [one.count("ollama pull") for one in said] == [1, 0]
    assert "ollama pull" in owner.json("status")[0]["fallbacks"][0]


def test_a_night_on_the_fallback_is_recorded_and_can_be_redone(owner, ollama):
    first = owner.ramble("add", "Get someone to look at the gutters.", "--at", "2026-03-01", "--debug")
    assert "passed its self-test" in first.stderr and 'gutters." Something to do? no' in first.stderr
    ollama.broken["/api/generate"] = Raw({"error": "the runner stopped"}, 500)
    owner.drop("note.txt", NOTE)
    assert "embedded router" in owner.ramble("run").stderr
    assert [one["by"].partition(":")[0] for one in owner.json("log")] == ["ollama", "embedded", "embedded"]

    ollama.broken.clear()
    assert "Redid 1 recording" in owner.ramble("redo", "--fallbacks").stdout
    assert ([route for route, _ in owner.utterances()], owner.live()) == (["state", "journal", "journal"], [])
    assert "Nothing changed" in owner.ramble("redo", "--fallbacks").stdout
    assert owner.json("status")[0]["fallbacks"] == []


@pytest.mark.parametrize("keep_discards", ["true", "false"])
def test_under_ollama_transcripts_wait_and_the_next_run_routes_them(owner, ollama, memo, monkeypatch, keep_discards):
    monkeypatch.setenv("RAMBLE_ROUTER", "ollama")
    monkeypatch.setenv("RAMBLE_KEEP_DISCARDS", keep_discards)
    ollama.broken["/api/generate"] = Raw({"error": "the runner stopped"}, 500)
    path = owner.drop("walk.m4a", memo("The river was very still this morning."))
    assert "Nothing is lost" in owner.ramble("run", status=1).stderr
    assert owner.utterances() == [] and len(owner.json("status", status=1)[0]["waiting_transcripts"]) == 1
    assert ("river" in owner.git("log", "-p")) == (keep_discards == "true")

    ollama.broken.clear()
    path.unlink()
    owner.ramble("run")
    assert owner.utterances() == [("journal", "The river was very still this morning.")]
    assert owner.git("status", "--porcelain") == ""
    owner.ramble("check")


def test_private_words_reach_no_prompt(owner, ollama):
    owner.ramble("add", "It rained. Off the record, Zebedee lied.")
    assert "rained" in str(ollama.prompts) and "Zebedee" not in str(ollama.requests)


def test_a_model_that_fails_its_test_is_named_once_and_is_tested_once(owner, ollama):
    ollama.answer, said, asked = lambda request: "yes", [], []
    for text in ("It rained.", "It cleared up."):
        with owner.pipeline(said.append, router="auto") as pipeline:
            assert [line.by for line in pipeline.add(text).ledger.utterances] == ["embedded"]
        asked.append(len(ollama.prompts))
    assert sum("failed its self-test" in one for one in said) == 1 and asked[0] == asked[1]
