import json
import subprocess
import sys

import pytest

from route.labelled import SHIPPED, read_set
from tests.ollama import fake_ollama  # noqa: F401

MEMO = {
    "id": "m1",
    "state": ["Call the dentist", "Buy milk"],
    "sentences": [
        {"text": "Testing, testing, one two three.", "label": "discard"},
        {"text": "I called the dentist.", "label": "journal", "closes": 0},
        {"text": "I still haven't bought the milk.", "label": "state", "repeats": 1},
        {"text": "Remind me that the café was lovely.", "label": "journal"},
    ],
}


@pytest.fixture
def labelled(tmp_path):
    path = tmp_path / "set.jsonl"
    path.write_text(json.dumps(MEMO) + "\n")
    return path


def test_scoring_a_set_writes_the_routers_own_answers_and_makes_no_repository(owner, labelled, tmp_path):
    out = tmp_path / "out.jsonl"
    (score,) = owner.json("eval", labelled, "--predictions", out)
    assert (score["router"], score["accuracy"], score["closed_rightly"]) == ("embedded", 0.75, 1)
    assert score["confusion"]["journal"] == {"journal": 1, "state": 1, "discard": 0}
    expected = [*MEMO["sentences"][:3], MEMO["sentences"][3] | {"label": "state"}]
    assert json.loads(out.read_text()) == MEMO | {"sentences": expected}
    assert not owner.repo.exists()


def test_without_a_set_the_shipped_one_is_scored(owner, tmp_path):
    """A tenth of it stands in for the whole, which takes a minute."""
    memos = SHIPPED.read_text().splitlines()[::10]
    (tenth := tmp_path / "tenth.jsonl").write_text("\n".join(memos))
    program = f"import ramble.cli, route.labelled as sets; sets.SHIPPED = sets.Path({str(tenth)!r}); ramble.cli.main()"
    report = subprocess.check_output([sys.executable, "-c", program, "eval"], env=owner.env, text=True)
    sentences = sum(len(json.loads(line)["sentences"]) for line in memos)
    right, _, total, _ = report.splitlines()[1].removeprefix("Routed right").split()
    assert int(total) == sentences and "Items closed wrongly" in report and len(read_set(SHIPPED)) > len(memos)
    assert int(right) >= 0.89 * sentences  # What is held in case it was off the record counts as discarded.


def test_asking_for_ollama_never_scores_the_fallback(owner, labelled):
    done = owner.ramble("eval", labelled, "--router", "ollama", status=1)
    assert not done.stdout and "Ollama" in done.stderr


def test_a_language_model_is_scored_beside_the_embedded_router(owner, labelled, fake_ollama):  # noqa: F811
    fake_ollama.pass_self_test(then=lambda prompt: "no")
    (score,) = owner.json("eval", labelled, "--router", "ollama")
    assert (score["router"], score["embedded"]["router"]) == (f"ollama:{fake_ollama.model}", "embedded")
    assert score["questions"] == len(fake_ollama.questions) >= 3 and score["embedded"]["questions"] == 0
    shown = owner.ramble("eval", labelled, "--router", "ollama").stdout.splitlines()
    assert shown[0].split() == ["Router", "embedded", score["router"]]
    assert not fake_ollama.loaded


def test_corrections_count_but_not_those_of_the_sets_own_sentences(owner, tmp_path):
    texts = ["I need to drink more water.", "I have to water the garden tonight."]
    for text in texts:
        owner.ramble("fix", owner.say(text).utterances[0].id, "discard")
    sentences = [{"text": text, "label": "discard"} for text in ("I need to drink a lot more water.", texts[1])]
    (tmp_path / "set.jsonl").write_text(json.dumps({"sentences": sentences}))
    assert owner.json("eval", tmp_path / "set.jsonl")[0]["right"] == 1


def test_a_set_is_never_overwritten_by_predictions(owner, labelled):
    owner.ramble("eval", labelled, "--predictions", labelled, status=2)
    assert json.loads(labelled.read_text()) == MEMO


def test_a_broken_set_is_named_with_its_line(owner, labelled):
    labelled.write_text(json.dumps(MEMO) + "\n{oops\n")
    assert "set.jsonl, line 2" in owner.ramble("eval", labelled, status=1).stderr
