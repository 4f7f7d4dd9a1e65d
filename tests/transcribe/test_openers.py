import pytest

from transcribe import Vocabulary
from transcribe.messages import Heard, Word
from transcribe.utterances import utterances


@pytest.mark.parametrize(
    ("before", "pause_s", "expected"),
    [
        ("day,", 0.7, ["Fine day,", "off the record, he lied."]),
        ("day,", 0.1, ["Fine day, off the record, he lied."]),
        ("day", 0.7, ["Fine day off the record, he lied."]),
    ],
)
def test_a_command_after_a_stop_opens_an_utterance_even_if_whisper_wrote_a_comma(before, pause_s, expected):
    texts = ["Fine", before, "off", "the", "record,", "he", "lied."]
    starts = [0.3 * place + (pause_s if place > 1 else 0) for place in range(len(texts))]
    words = tuple(Word(start, start + 0.3, f" {text}", False) for start, text in zip(starts, texts, strict=True))
    heard = Heard(0, (0, 5), words, {"en": 1}, ())
    assert [one.text for one in utterances([heard], Vocabulary(), ["Off the record"])] == expected
