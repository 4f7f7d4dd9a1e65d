import json
from datetime import date, datetime

import pytest

from route import Decision, Phrases, Piece, Route, Suggestion, Suggests, piece_id
from route.evaluation import Score, predict
from route.labelled import SHIPPED, LabelledMemo, SetError, format_set, read_set
from route.words import words
from tests.conftest import ROOT

JOURNAL, STATE, DISCARD = Route
LINE = '{"id": "a", "state": ["x"], "sentences": [{"text": "Ça va.", "label": "journal", "closes": 0}]}'


def labelled(*sentences):
    return LabelledMemo(state=["a", "b"], sentences=[{"text": "Words.", **sentence} for sentence in sentences])


def test_each_kind_of_mistake_is_counted():
    memo = labelled(
        {"label": "journal", "also": "discard"},
        {"label": "state"},
        {"label": "journal", "closes": 0},
        {"label": "journal", "closes": 1},
        {"label": "journal"},
    )
    closing = [Decision(JOURNAL, "", closes=(item,)) for item in ("state 0", "state 0", "sentence 1")]
    score = Score()
    score.add(memo, [Decision(DISCARD, ""), Decision(DISCARD, ""), *closing])
    assert (score.accuracy, score.keepers_discarded, score.confusion[STATE, DISCARD]) == (0.8, 1, 1)
    assert (score.to_close, score.closed_rightly, score.closed_wrongly) == (2, 1, 2)


def test_splits_dates_moves_and_suggestions_are_counted_and_written():
    two = {"text": "Buy jam and tea.", "label": "state", "pieces": ["Buy jam", "Buy tea"]}
    split, friday = (Piece(((0, 2),)), Piece(((0, 1), (3, 4)))), datetime(2026, 3, 13, 16)
    cases = [
        (two, Decision(STATE, "", pieces=split)),
        (two | {"due": None}, Decision(STATE, "", pieces=(Piece(due=date(2026, 3, 13)),))),
        (two | {"pieces": [two["text"]], "due": "2026-03-13"}, Decision(STATE, "", pieces=split)),
        ({"label": "state", "moves": 0, "due": "2026-03-13T16:00"}, Decision(STATE, "", moves="state 0", due=friday)),
        ({"label": "state", "moves": 0}, Decision(STATE, "", moves="state 1", due=friday)),
        ({"label": "journal", "closes": [0, 1]}, Decision(JOURNAL, "", suggests=Suggestion(Suggests.CLOSE, "state 1"))),
        ({"label": "journal", "closes_sentence": 0}, Decision(JOURNAL, "", closes=(piece_id("sentence 0", 1),))),
    ]
    memo, decisions, score = labelled(*(case for case, _ in cases)), [one for _, one in cases], Score()
    score.add(memo, decisions)
    assert (score.split_rightly, score.to_split, score.left_whole, score.to_leave_whole) == (1, 2, 0, 1)
    assert (score.dated_rightly, score.to_date, score.dated_wrongly, score.to_leave_undated) == (1, 2, 1, 1)
    assert (score.moved_rightly, score.moved_wrongly, score.to_move) == (1, 1, 2)
    assert (score.to_close, score.closed_rightly, score.closes_suggested, score.suggestions) == (3, 1, 1, 1)
    written = json.loads(format_set([memo.relabelled(decisions)]))["sentences"]
    assert (written[0]["pieces"], written[3]["due"]) == (two["pieces"], "2026-03-13T16:00")
    assert written[5] == {"text": "Words.", "label": "journal", "maybe": True}


def test_predictions_read_back_as_the_decisions_that_made_them(tmp_path):
    decisions = [
        Decision(STATE, "label", repeats="state 1"),
        Decision(STATE, "label", leans=True),
        Decision(JOURNAL, "label", closes=("sentence 1",)),
    ]
    memo = labelled(*[{"label": "journal", "also": "state", "closes": 0}] * 3)
    (tmp_path / "set").write_text(format_set([memo.relabelled(decisions)]))
    assert [sentence.answer() for sentence in read_set(tmp_path / "set")[0].sentences] == decisions


def test_private_sentences_of_a_set_reach_no_router():
    memo = labelled({"text": "Off the record, hello.", "label": "discard"}, {"label": "discard"})
    assert [decision.route for decision in predict(memo.memo(), None, Phrases())] == [DISCARD, DISCARD]


def test_a_set_saved_on_windows_reads_the_same(tmp_path):
    (tmp_path / "clean").write_text(LINE, encoding="utf-8")
    (tmp_path / "saved").write_text(f"\r\n{LINE}\r\n\r\n", encoding="utf-8-sig")
    assert read_set(tmp_path / "saved") == read_set(tmp_path / "clean")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no memos"),
        (LINE.encode("utf-16"), "not UTF-8"),
        (b"# My set\n" + LINE.encode(), "line 1: Invalid JSON"),
        (LINE.replace("journal", "diary").encode(), "sentences.0.label"),
        (LINE.replace(": 0", ": 1").encode(), "not there"),
        (json.dumps({"sentences": []}).encode(), "at least 1"),
    ],
)
def test_a_bad_set_is_refused_with_its_cause(tmp_path, content, cause):
    (tmp_path / "set").write_bytes(content)
    with pytest.raises(SetError, match=cause):
        read_set(tmp_path / "set")


def test_no_scored_set_is_in_the_training_memos():
    """Short sentences, such as "Is this thing on?", recur by chance."""

    def long_sentences(*paths):
        said = (words(one.text) for path in paths for memo in read_set(path) for one in memo.sentences)
        return {" ".join(sentence) for sentence in said if len(sentence) > 7}

    training = long_sentences(*ROOT.glob("scripts/router/*/*.jsonl"))
    assert len(training) > 2000 and not training & long_sentences(SHIPPED, *ROOT.glob("scripts/router/unseen-*.jsonl"))
