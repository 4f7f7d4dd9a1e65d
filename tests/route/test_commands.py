import pytest
from hypothesis import given
from hypothesis import strategies as st

from route import Phrases
from route.commands import Command, command


@pytest.mark.parametrize(
    ("text", "kind", "rest"),
    [
        ("Note to self, the light is best at four.", "journal", "the light is best at four."),
        ("note to self buy less stuff", "journal", "buy less stuff"),
        ("NOTE TO SELF: slow down", "journal", "slow down"),
        ("Okay, um, note to self.", "journal", ""),
        ("Quick note-to-self - be kind.", "journal", "be kind."),
        ("Journal. I need to rest.", "journal", "I need to rest."),
        ("Note to self: listen.", "journal", "listen."),
        ("Journal today was long.", "journal", "today was long."),
        ("Remind me to call Ana.", "state", "to call Ana."),
        ("Oh, and remind me about the rent.", "state", "about the rent."),
        ("Remind me, the bins go out tonight.", "state", "the bins go out tonight."),
        ("To-do: milk.", "state", "milk."),
        ("To do, milk.", "state", "milk."),
        ("Todo buy milk", "state", "buy milk"),
        ("To\u2011do\u2026 milk", "state", "milk"),
        ("Scratch that.", "scratch", ""),
        ("No, wait, scratch that!", "scratch", ""),
        ("Scratch that last bit, sorry.", "scratch", ""),
        ("Scratch that, make it Thursday.", "scratch", "make it Thursday."),
        ("scratch that I meant Thursday", "scratch", "I meant Thursday"),
        ("Okay, _back on the record_.", "public", ""),
        ("Back on the record, I need milk.", "public", "I need milk."),
    ],
)
def test_a_command_is_heard_however_whisper_writes_it(text, kind, rest):
    assert command(text, Phrases()) == Command(kind, rest)


@pytest.mark.parametrize(
    "text",
    [
        "Journal entries are hard to write.",
        "Journaling helps.",
        "Journal's nearly full.",
        "To do that I need a ladder.",
        "To do well you have to sleep.",
        "To-do lists make me anxious.",
        "Off the record is a funny phrase.",
        '"Off the record" is what journalists say.',
        "Off-the-record conversations never stay that way.",
        "She told me off the record that they're hiring.",
        "Of the record players I've owned, that was the best.",
        "Note to self is a phrase I overuse.",
        "I wrote a note to self on my hand.",
        "Remind me why I took this job.",
        "Those hills remind me of home.",
        "Scratch that itch and it gets worse.",
        "Scratch that is what my dad always said.",
        "Back on the record player it went.",
        "",
    ],
)
def test_talking_about_a_phrase_is_no_command(text):
    assert command(text, Phrases()) is None


def test_the_phrases_can_be_changed():
    phrases = Phrases(state=("erinnere mich",), scratch=(), journal=("",))
    assert command("Erinnere mich an die Miete.", phrases) == Command("state", "an die Miete.")
    assert command("Scratch that.", phrases) is None


@given(st.text(), st.text())
def test_any_phrase_and_any_words_are_only_text(phrase, text):
    found = command(text, Phrases(journal=(phrase,)))
    assert found is None or found.kind != "journal" or phrase.strip()
