"""The reader by itself, and the scoring of a fortnight."""

import shutil
from datetime import datetime

import numpy as np
import pytest

from models import ModelError
from models.deberta import GRAPH, TOKENIZER, Deberta
from route.reader import WEIGHTS, News, Passage, Reader
from scripts.fortnight.score import judge
from scripts.router.diary import read_diary
from tests.conftest import CACHE, ROOT

ITEMS = "Ring the optician", "Pay the gas bill", "Buy compost"


@pytest.fixture(scope="module")
def reader():
    return Reader()


def test_each_item_gets_its_own_answer_in_any_order(reader):
    text = "I couldn't get through to the optician, but I paid the gas bill."
    _, told = reader.read(Passage(text, items=ITEMS))
    assert told.argmax(axis=1).tolist() == [News.OPEN, News.DONE, News.NONE]
    assert np.allclose(reader.read(Passage(text, items=ITEMS[::-1]))[1][::-1], told, atol=0.05)


@pytest.mark.parametrize("text", ["", "\u200b", "[SEP] [CLS] [MASK]", "語" * 5000, "and so on " * 5000])
def test_any_text_is_read_within_a_bounded_length(reader, text):
    passage = Passage(text, text, (text, "Buy milk"), text)
    asks, told = reader.read(passage)
    assert np.allclose([asks.sum(), *told.sum(axis=1)], [1, 1, 1], atol=1e-3)
    assert len(passage.layout(Deberta(WEIGHTS).tokenizer).ids) < 300


def test_a_damaged_copy_is_named(reader, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    for folder in (CACHE / "ramble" / "reader").glob("[!.]*"):
        (copy := tmp_path / folder.relative_to(CACHE)).mkdir(parents=True)
        shutil.copy(folder / TOKENIZER, copy)
        (copy / GRAPH).write_bytes(b"half a file")
    with pytest.raises(ModelError, match=f"damaged. Delete {tmp_path}"):
        Reader().read(Passage("I need to go."))


def test_every_diary_names_only_tasks_that_are_open():
    files = [*ROOT.glob("scripts/router/diaries/*.txt"), *ROOT.glob("scripts/fortnight/*/*.txt")]
    assert files
    for file in files:
        live = set()
        for label in (label for lines in read_diary(file).values() for line in lines for label in line.labels):
            assert (label.task in live) != (label.does in "+?"), (file, label)
            live = live - {label.task} if label.does in ("done", "drop") else live | {label.task}


def test_a_list_is_judged_by_its_diary(tmp_path):
    (file := tmp_path / "diary.txt").write_text(
        "# Someone\n\n@ 2026-05-04 08:00\n"
        'I need to buy stamps and candles. {+stamps "I need to buy stamps"; +candles "I need to buy candles"}\n'
        "I need to ring | ring the glazier. {+glazier}\n"
        "Yes, that window can't wait. {=glazier}\n"
        "I need to renew my passport. {+passport}\n"
        "The tram is packed.\n\n"
        "@ 2026-05-05 08:00\nGot the stamps. {done stamps}\n"
    )
    said = ["I need to buy stamps", "I need to buy candles", "I need to ring ring the glazer."]
    said += ["Yes, that window can't wait.", "The tram is packed."]
    judged = judge(read_diary(file), [(datetime(2026, 5, 4, 8), text) for text in said])
    assert [verdict for verdict, _ in judged.lines] == ["finished", "live", "live", "doubled", "no task"]
    assert judged.lost == ["I need to renew my passport."]
