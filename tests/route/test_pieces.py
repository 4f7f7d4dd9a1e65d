import pytest

from models import ModelError
from route import tagger
from route.pieces import clauses, group, piece_text, split


def items(text):
    return [piece_text(text, words) for words in split(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "I need to call the pediatrician and also book the car in for a service.",
            ["I need to call the pediatrician", "I need to book the car in for a service"],
        ),
        (
            "I need to buy milk, eggs and dish soap.",
            ["I need to buy milk", "I need to buy eggs", "I need to buy dish soap"],
        ),
        ("Add milk and eggs to the shopping list.", ["milk", "eggs"]),
        ("Add oat milk and rice to the shopping list.", ["oat milk", "rice"]),
        ("I need to buy milk and eggs tomorrow.", ["I need to buy milk", "I need to buy eggs tomorrow"]),
        (
            "I have to buy leeks and lentils and ring the notary.",
            ["I have to buy leeks", "I have to buy lentils", "I have to ring the notary"],
        ),
        ("Oil the hinges, and, um, email the notary at 3 p.m.", ["Oil the hinges", "email the notary at 3 p.m."]),
        (
            "so i need to oil the hinges and i have to email the notary",
            ["i need to oil the hinges", "i have to email the notary"],
        ),
        ("The picnic was wonderful, and I need to email the notary.", ["I need to email the notary"]),
        (
            "The landlord got back to me, the plumber's coming tomorrow at nine.",
            ["the plumber's coming tomorrow at nine"],
        ),
    ],
)
def test_each_task_is_an_item_in_the_speakers_words(text, expected):
    assert items(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "",
        "...",
        "Buy corn.",
        "I need to wash and fold the towels.",
        "Get a card for Mum and Dad.",
        "Buy salt and vinegar crisps.",
        "Add oat milk to the shopping list.",
        "The parent teacher conference is next Tuesday at three.",
        "Um, so, I need to, uh, email the notary.",
        "I have to ring the notary and ask what it costs.",
        "The hinge is squeaking again so I need to oil it.",
        "Tengo que comprar leche y llamar al dentista.",
        "I need to buy leeks, " + "lentils, " * 200 + "and rice.",
    ],
)
def test_anything_else_stays_whole(text):
    assert split(text) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "The landlord got back to me, the plumber's coming tomorrow.",
            ["The landlord got back to me", "the plumber's coming tomorrow"],
        ),
        ("I paid the rent and emailed the notary.", ["I paid the rent", "emailed the notary"]),
        ("I bought the leeks, but I haven't rung the notary.", ["I bought the leeks", "I haven't rung the notary"]),
        ("Yesterday, I bought leeks, lentils and rice.", ["Yesterday, I bought leeks, lentils and rice"]),
        ("I think so.", ["I think so"]),
        ("", []),
    ],
)
def test_clauses(text, expected):
    assert [piece_text(text, (span,)) for span in clauses(text)] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Add oat milk to the shopping list.", "shopping list"),
        ("Put leeks and lentils on my corner shop list, please.", "corner shop list"),
        ("Take corn off my shopping list.", "shopping list"),
        ("Add oil the hinges to my list.", None),
        ("Put the notary on my to-do list.", None),
        ("I need to email the guest list to Ivy.", None),
        ("Buy corn.", None),
    ],
)
def test_a_named_list_is_the_group(text, expected):
    span = group(text)
    assert (span and piece_text(text, (span,))) == expected


def test_without_the_embedder_a_sentence_is_one_item(monkeypatch):
    def missing():
        raise ModelError("not downloaded")

    monkeypatch.setattr(tagger, "shared_embedder", missing)
    tagger._answers.cache_clear()
    text = "I need to buy milk, eggs and dish soap."
    assert (split(text), clauses(text)) == ([], [(0, 9)])
