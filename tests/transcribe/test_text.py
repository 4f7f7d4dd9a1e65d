"""Sentences, utterances and the vocabulary."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from transcribe import Utterance, Vocabulary, VocabularyError, sentences
from transcribe.messages import Heard, Word
from transcribe.utterances import utterances


@pytest.mark.parametrize(
    "marked",
    [
        "Call Dr. Lee at 7.30.|Then buy milk!|Really?|Yes.",
        "It is at 7. 30 tomorrow.",
        "Meet Mrs. Patel at 9 a.m. Thursday, e.g. by St. Mary's.",
        "We meet at 9 a.m.|Then I need to call the Dr.|I keep forgetting.",
        "I read J. R. R. Tolkien and A. A. Milne.|We go with plan B.|It works.",
        "I was... maybe wrong...|Anyway, no.|It is No. 5.",
        '"Why?" she asked.|"No idea."|That was all.',
        "buy milk.|call mum.|edit state.md on example.com",
        "I turned 40.|Nobody came.",
        "Der Termin ist am 3. Mai.|Danke.",
        "今天下雨。|明天去吗\uff1f",
        "Tu viens ?|Oui.",
    ],
)
def test_sentences_end_where_a_reader_would_end_them(marked):
    assert sentences(marked.replace("。|", "。").replace("|", " ")) == marked.split("|")


def test_typed_lists_and_paragraphs():
    text = "# Monday\r\nA line that\r\nwraps\r\n\r\nErrands:\r\n- milk\r\n  and eggs\r\n2. Call Jo. Soon\r\nThe end"
    expected = ["# Monday", "A line that wraps", "Errands:", "- milk and eggs", "2. Call Jo.", "Soon", "The end"]
    assert sentences(text) == expected


@given(st.text(alphabet='aB1.?!"- \n\r\t…。') | st.text())
def test_splitting_changes_only_white_space(text):
    found = sentences(text)
    assert "".join("".join(found).split()) == "".join(text.split())
    assert all(sentence and sentence == sentence.strip() for sentence in found)


def spoken(script, vocabulary=None):
    """Words take 0.3 s each. "<2>" is a pause of two seconds, and "|" the edge of a window."""
    windows, now_s = [], 0.0
    for part in script.split("|"):
        words = []
        for text in part.split():
            if text.startswith("<"):
                now_s += float(text.strip("<>"))
            else:
                words.append(Word(now_s, now_s := now_s + 0.3, f" {text}"))
        windows.append(Heard(0, (words[0].start_s, now_s), tuple(words), {}))
    return utterances(windows[::-1], vocabulary or Vocabulary())


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("Let's make it | <0.5> Thursday.", ["Let's make it Thursday."]),
        ("Let's make it. | Thursday.", ["Let's make it Thursday."]),
        ("I walked to the. | <0.8> Station.", ["I walked to the Station."]),
        ("I walked home. | <0.8> and slept.", ["I walked home and slept."]),
        ("Ask Dr. | Lee.", ["Ask Dr. Lee."]),
        ("I walked home. | <0.8> It rained.", ["I walked home.", "It rained."]),
        ("I need to <4> call the <3> dentist.", ["I need to call the dentist."]),
        ("buy milk, <2> call mum <3> it rained", ["buy milk,", "call mum", "it rained"]),
    ],
)
def test_utterances_follow_the_speaker_not_the_windows(script, expected):
    assert [utterance.text for utterance in spoken(script)] == expected


def test_a_run_on_is_cut_at_its_longest_pauses():
    found = spoken(" ".join(["on " * 19 + "we <0.2>", "go " * 20 + "<0.6>", "far " * 30 + "<0.4>", "off " * 30]))
    assert [len(utterance.text.split()) for utterance in found] == [40, 30, 30]


def test_the_transcript_keeps_what_was_heard():
    assert spoken("Ask Quinn. <1> Fine.", Vocabulary(replacements=(("Quinn", "qwen"),))) == (
        Utterance(0.0, 0.6, "Ask qwen.", heard="Ask Quinn."),
        Utterance(1.6, 1.9, "Fine."),
    )


def vocabulary(tmp_path, content):
    (tmp_path / "vocabulary.txt").write_bytes(content if isinstance(content, bytes) else content.encode())
    return Vocabulary.read(tmp_path / "vocabulary.txt")


@pytest.mark.parametrize(
    "content",
    [
        "Siobhán\nC#\nQuinn => qwen\n",
        "\ufeff# Names\r\n\r\n  Siobha\u0301n \r\nC#\t# the language\r\nQuinn=>qwen",
        '- Siobhán, C#\n- "Quinn" -> "qwen"\nquinn\u00a0→ qwen\nC#',
    ],
)
def test_a_vocabulary_as_people_type_it(tmp_path, content):
    assert vocabulary(tmp_path, content) == Vocabulary(("Siobhán", "C#"), (("Quinn", "qwen"),))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Jo\nQuinn =>", "line 2: write one"),
        ("a => b => c", "line 1: write one"),
        ("a => b\nA => c", "line 2: 'A' already has"),
        (b"Jo\nSiobh\xe1n", "line 2: is not UTF-8"),
        ("Jo".encode("utf-16-le"), "line 1: has a control character"),
        ("Jo\n" * 40_000, "larger than the limit"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_faulty_vocabulary_names_the_line(tmp_path, content, cause):
    with pytest.raises(VocabularyError, match=cause):
        vocabulary(tmp_path, content)


def test_no_vocabulary_is_an_empty_one(tmp_path):
    assert Vocabulary.read(tmp_path / "absent.txt") == Vocabulary()


@pytest.mark.parametrize(
    ("heard", "meant"),
    [
        ("QUINN, Quinn's and Quinnipiac", "qwen, qwen's and Quinnipiac"),
        ("Use get, and JJ. Then get lunch.", "Use git and jj. Then GET lunch."),
        ("Don said don't.", "Dawn said don't."),
        ("see plus plus (qwen)", r"C++ \1 (wrong)"),
        ("请问奎因在吗", "请问qwen在吗"),
    ],
)
def test_replacements_take_whole_words_once(tmp_path, heard, meant):
    lines = "Quinn => qwen\nqwen => wrong\nget => GET\nget and JJ => git and jj\nDon => Dawn\n奎因 => qwen\n"
    assert vocabulary(tmp_path, lines + r"see plus plus => C++ \1").replace(heard) == meant


@pytest.mark.parametrize("comment", ["", " # Slack", "\t#"])
def test_a_hash_in_a_replacement_is_no_comment(tmp_path, comment):
    words = vocabulary(tmp_path, f"#Work\nchannel ops => the #ops channel{comment}\n")
    assert words.replace("I posted in channel ops about it.") == "I posted in the #ops channel about it."
