"""`week`, and the grouping that it shares with `rollup`. The embedding model is the real one."""

import json
from datetime import date, datetime

import pytest
from rich.text import Text
from typer.testing import CliRunner

from models import ModelError
from models.embedder import Embedder, shared_embedder
from ramble.cli import build
from ramble.cli.page import Page, Row
from ramble.config import load
from ramble.errors import UsageError
from ramble.memory import corrections, lookup
from ramble.memory.passages import Passage
from ramble.recall import subjects, week
from ramble.recall.indexer import Indexer
from scripts.sample_memos import draft_memo, file_memo
from scripts.subjects.journals import read
from scripts.subjects.score import Journal
from tests.ramble.clones import Clone

STAMPS, BINS = "I need to buy stamps.", "Remind me to put the bins out."


@pytest.fixture
def box(tmp_path):
    """The first eight days of the journal that the grouping was tuned on, filed latest first."""
    box = Clone(tmp_path / "box", tmp_path / "inbox")
    with box.memory.writing() as draft:
        for at, memo in reversed(read("tuning").items()):
            if at.day < 10:
                draft_memo(
                    draft, at, [(text, {"route": "state"}) if text in (STAMPS, BINS) else text for _, text in memo]
                )
    return box


def run(box, *arguments):
    result = CliRunner().invoke(build(), ["week", "--repo", str(box.repo), *arguments], catch_exceptions=False)
    return [json.loads(row) for row in result.stdout.splitlines()] if "--json" in arguments else result.stdout


def test_a_week_is_told_in_its_own_sentences_in_spoken_order(box):
    file_memo(box.memory, "2026-03-06 20:00", ("Bought the stamps.", {"closes": box.id_of("stamps")}))
    before = box.committed()
    records = run(box, "2026-03-04", "--json")
    by_kind = {
        kind: [one for one in records if one["kind"] == kind] for kind in ("day", "opened", "finished", "subject")
    }
    assert [one["date"] for one in by_kind["day"]] == [f"2026-03-0{day}" for day in range(2, 9)]
    assert [one["text"] for one in by_kind["opened"]] == [STAMPS, BINS]
    assert [(one["date"], one["text"]) for one in by_kind["finished"]] == [("2026-03-06", STAMPS)]
    assert {"Dad", "Knee", "Middlemarch"} <= {one["title"] for one in by_kind["subject"]}

    spoken = [text for _, text in box.utterances()]
    for record in by_kind["day"] + by_kind["subject"]:
        places = [spoken.index(one["text"]) for one in record["sentences"]]
        assert places and places == sorted(places)
        for one in record["sentences"]:
            assert one["text"] in box.read(one["path"]).splitlines()[one["line"] - 1]

    page = run(box, "8", "March", "2026")
    assert page.startswith("The week of 2 to 8 March 2026\n")
    assert page.count(STAMPS) == 1 and f"Finished\n  Fri 6   [x] {STAMPS}\n" in page
    assert "\nKnee\n  Tue 3   Did five kilometres" in page and "  journal/2026-03-03.md:5\n" in page
    assert not any(sign in page for sign in ("\x1b", "<!--", "piano", box.id_of("stamps")))
    assert box.committed() == before


def test_words_that_do_not_stand_never_show(box):
    gone = ("Dad rang at lunch", "Drove over to see Dad", "Middlemarch in the bath")
    assert all(words in run(box, "2026-03-04") for words in gone)
    box.fix(gone[0], "discard")
    box.forget(gone[1])
    box.fix(BINS, "discard")
    box.file("held", "Dad has a secret daughter.", at="2026-03-07 08:00", route="held")
    corrections.undo(box.memory, lookup.utterance(box.memory, box.id_of(gone[2]))[0].id)
    shown = run(box, "2026-03-04") + str(run(box, "2026-03-04", "--json"))
    assert not [words for words in (*gone, BINS, "secret", "forgotten", "Withdrawn") if words in shown]


def test_the_last_seven_days_with_other_peoples_words_named_and_a_tick(tmp_path):
    box = Clone(tmp_path / "box", tmp_path / "inbox")
    box.file("old", "The heron was back.", "Call the plumber!")
    with box.pipeline() as pipeline:
        pipeline.add("Note to self, the parser is rewritten.", None, "Claude")
    (box.repo / "state.md").write_text(box.read("state.md").replace("[ ]", "[x]"))
    page = run(box)
    assert "the parser is rewritten. (added by Claude)" in page
    assert "[x] Call the plumber!" in page and "heron" not in page
    assert run(box, "2020-01-01") == ""
    for wrong in ("last month", "the twelfth of never", "0001-01-01"):
        with pytest.raises(UsageError):
            run(box, wrong)


def test_without_the_model_the_days_are_still_shown(box):
    class Missing(Embedder):
        def embed(self, texts):
            raise ModelError("No model.")

    warnings = []
    found = week.read(Indexer(load(repo=box.repo), warnings.append), Missing(), date(2026, 3, 2))
    assert (len(found.days), len(found.opened), found.subjects, len(warnings)) == (7, 2, [], 1)


def test_a_terminal_gets_wrapped_lines_and_words_stay_words(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "44")
    monkeypatch.setenv("TERM", "xterm")
    words = "The [bold]hives[/bold] were \x1b[2Jquiet :bee: all through the long cold morning."
    Page(tmp_path).rows([Row("Mon 2", words, Passage("journal/2026-03-02.md", 5, words, datetime.now()))])
    out = capsys.readouterr().out
    assert (tmp_path / "journal/2026-03-02.md").as_uri() in out and "\x1b[2J" not in out
    assert Text.from_ansi(out).plain.splitlines() == [
        "  Mon 2   The [bold]hives[/bold] were",
        "          [2Jquiet :bee: all through the",
        "          long cold morning.",
        "          journal/2026-03-02.md:5",
    ]


@pytest.mark.parametrize("at_once", [subjects.AT_ONCE, 70])
def test_the_grouping_finds_the_subjects_it_was_tuned_on(monkeypatch, at_once):
    monkeypatch.setattr(subjects, "AT_ONCE", at_once)
    journal = Journal.named("tuning", shared_embedder())
    counts = journal.count([journal.days(0, 27)])
    assert counts["found"] >= 7 and counts["right"] > 0.8 * counts["grouped"]
    assert counts["gathered"] > 0.45 * counts["sentences"]


def test_small_talk_and_other_languages_make_no_subject():
    texts = [
        "Okay, where was I?",
        "Anyway.",
        "So, yeah.",
        "I don't know.",
        "Сегодня пчёлы летали.",
        "Купил новые шины.",
    ]
    texts += ["Die große Schale ist gerissen.", "Ich bleibe bei meiner Krankenkasse.", "Qué ganas tenía de ver el mar."]
    said = [Passage("", 1, text, datetime(2026, 3, day)) for day in (2, 3, 4) for text in texts]
    vectors = shared_embedder().embed([one.text for one in said])
    assert subjects.find(subjects.Said(said, vectors), shared_embedder()) == []
