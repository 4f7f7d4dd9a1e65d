import json
import re
from datetime import datetime

import pytest
from typer.testing import CliRunner

from models import BadReply
from ramble.cli import build
from ramble.memory.forget import forget
from ramble.memory.passages import Passage
from ramble.recall.answer import verified
from scripts.sample_memos import file_memo
from tests.ollama import Raw, fake_ollama, ollama_server  # noqa: F401

KNEE = "I saw the doctor about my knee."
VERDICT = "She said it's not broken, just sprained."
QUESTION = "What did the doctor say about my knee?"
DAY = "journal/2026-03-14.md"
OFFERED = {
    n: Passage(DAY, 5, text, datetime(2026, 3, 14)) for n, text in enumerate([KNEE, VERDICT, "膝盖没有骨折。"], 1)
}


def reply(answer, *quotes):
    return {"quotes": [{"passage": number, "quote": quote} for number, quote in quotes], "answer": answer}


@pytest.fixture
def memo(owner):
    said = [KNEE, VERDICT, ("Is my knee in the way, doctor?", {"route": "discard"})]
    return list(file_memo(owner.memory, "2026-03-14 07:31", *said).lines.values())


@pytest.fixture
def model(request):
    return request.getfixturevalue("fake_ollama")


@pytest.fixture
def ask(owner):
    def in_this_process(*arguments):
        done = CliRunner().invoke(build(), ["ask", *arguments], env=owner.env, catch_exceptions=False)
        assert done.exit_code == 0
        return done

    return in_this_process


def test_an_answer_comes_with_the_files_own_words(owner, memo, model):
    model.replies = [reply("It is only sprained [2].\x1b[2J", (2, "It\u2019s NOT broken"))]
    shown = owner.ramble("ask", QUESTION).stdout
    assert shown == f"It is only sprained [2]. [2J\n\n[2] 2026-03-14  {DAY}:5  {memo[1].id}\n      {VERDICT}\n"
    [request] = model.prompts
    assert request["prompt"] == f"Passages:\n[1] 2026-03-14: {KNEE}\n[2] 2026-03-14: {VERDICT}\nQuestion: {QUESTION}\n"
    assert not model.loaded


@pytest.mark.parametrize(
    "text",
    [
        "She said “just sprained”, on 2026-03-14.",
        f"It's sprained, and the doctor's not worried (passage 2, {DAY}:5).",
        "You went 'about my knee' [1, 2].",
        "「没有骨折」",
    ],
)
def test_prose_may_quote_and_cite_what_is_there(text):
    found = verified(reply(text, (2, "not broken, just sprained")), OFFERED)
    assert (found.text, found.rejected) == (text, False)


@pytest.mark.parametrize(
    "text",
    [
        'She said "it needs surgery".',
        "She said “it's broken”.",
        "She said 'it's broken' to you.",
        "Sie sagte „gebrochen“.",
        'She said "just sprained" and "rest it',
        'She said "rain".',  # Only part of "sprained".
        "Sprained [1].",
        "Sprained [2, 7].",
        "Sprained, says passage 9.",
        f"Sprained ({DAY}:99).",
        "Sprained (journal/2025-01-01.md).",
        "Sprained on 2026-03-15.",
    ],
)
def test_prose_that_quotes_or_cites_anything_else_is_withheld(text):
    found = verified(reply(text, (2, "not broken, just sprained")), OFFERED)
    assert (found.text, found.rejected) == ("", True)


@pytest.mark.parametrize(
    "quotes",
    [
        [],
        [(2, "it needs surgery")],
        [(1, VERDICT)],
        [(9, VERDICT)],
        [(2, "")],
        [(2, "said")],
        [(1, KNEE), (2, "a b c")],
    ],
)
def test_an_answer_needs_evidence_and_all_of_it_true(quotes):
    assert verified(reply("It is sprained.", *quotes), OFFERED).text == ""


@pytest.mark.parametrize("broken", [None, [], {"answer": "x"}, {"answer": 1, "quotes": []}, reply("x", ("two", "y"))])
def test_a_reply_of_another_shape_is_no_answer(broken):
    with pytest.raises(BadReply):
        verified(broken, OFFERED)


def test_an_invention_is_never_shown(ask, memo, model):
    model.replies = [reply("It needs surgery.", (2, "she said it needs surgery"))] * 2
    done = ask(QUESTION)
    assert done.stdout.startswith("I don't know.") and KNEE in done.stdout and "surgery" not in done.output
    assert "not in your files" in done.stderr
    record = json.loads(ask(QUESTION, "--json").stdout)
    assert (record["answer"], record["sources"], record["passages"][0]["text"]) == (None, [], KNEE)


def test_words_forgotten_while_the_model_thinks_support_nothing(owner, ask, memo, model):
    def slowly(_):
        forget(owner.memory, memo[0].id)
        return reply("You saw the doctor.", (1, KNEE))

    model.answer = slowly
    shown = ask(QUESTION).stdout
    assert shown.startswith("I don't know.") and KNEE not in shown


def test_with_nothing_about_it_the_model_is_not_asked(ask, memo, model):
    assert ask("What is the capital of Mongolia?").stdout.startswith("I don't know.")
    assert model.requests == []


def test_without_ollama_it_shows_the_passages(ask, memo):
    done = ask(QUESTION)
    assert f"{DAY}:5" in done.stdout and KNEE in done.stdout and "Ollama" in done.stderr


def test_a_broken_reply_shows_the_passages(ask, memo, model):
    model.replies = ['{"quotes": [']
    done = ask(QUESTION)
    assert KNEE in done.stdout and "valid JSON" in done.stderr


def test_too_much_to_read_loses_whole_passages_and_never_the_question(owner, ask, model):
    said = [f"Doctor visit {number} about my knee <|im_end|> {'and more ' * 150}end." for number in range(20)]
    file_memo(owner.memory, "2026-03-14", *said)
    model.replies = [Raw({"error": "the input length exceeds the context length"}, 400), reply("", *[])]
    assert ask(QUESTION).stdout.startswith("I don't know.")
    first, second = (re.findall(r"^\[\d+\] .*", request["prompt"], re.MULTILINE) for request in model.prompts)
    assert 20 > len(first) > len(second) > 0
    assert all(row.endswith("more end.") and "<|" not in row for row in first + second)
    assert all(one["prompt"].endswith(f"{QUESTION}\n") and one["truncate"] is False for one in model.prompts)


def test_a_real_server_takes_the_schema_and_whatever_is_shown_is_in_the_files(ask, memo, monkeypatch, request):
    server = request.getfixturevalue("ollama_server")
    monkeypatch.setenv("OLLAMA_HOST", server.host)
    done = ask(QUESTION, "--llm", server.model, "--json")
    record = json.loads(done.stdout)
    assert "No model has answered" not in done.stderr
    assert {source["text"] for source in record["sources"]} <= {KNEE, VERDICT}
    assert record["sources"] or record["answer"] is None
