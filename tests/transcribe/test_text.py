"""Typed sentences and the vocabulary."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from transcribe import Vocabulary, VocabularyError, sentences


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
        "Wir fahren zum 80. Geburtstag.|Das ist ihre 100. Reise.",
        "Omas 80. Geburtstag war schön.|Heute ist Papas 25. Hochzeitstag.|Sie wohnt 3. Stock links.",
        "I got an A.|Maria got a B.|Tom has an E. coli infection.",
        "Ich bin jetzt 40.|Maria auch.",
        "Vi ses den 3. maj.|Tak.",
        "I am 40.|Nobody came.",
        "Run `git add . Then` once.|It is in `a. B`.|Fine.",
        "I take vitamin D.|Maria does too.|Ask J. Smith.",
        "بارش ہے\u06d4|چلو\u06d4",
        "Անձրև է\u0589|Գնանք\u0589",
        "ዝናብ ነው።|እንሂድ።",
        "Tu viens ?|Oui.",
        "ᠰᠠᠶᠢᠨ\u1803|ᠶᠠᠪᠤᠶ᠎ᠠ\u1803",
        "Use ``a. B`` here.|Es war ein 80. Geburtstag.",
        "So do I.|Maria lives in flat C.|Tom knows I. M. Pei.",
        "**It is done.**|~~Buy milk.~~|call the vet.",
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


@pytest.mark.parametrize(
    ("heard", "marked"),
    [
        ("राम", "[राम] और रामायण, सीताराम, रामा, श्रीराम। [राम]।"),
        ("सीता", "[सीता] ने सीताराम"),
        ("ตา", "[ตา]ของฉัน ตาย ตาราง"),
        ("สมชาย", "วันนี้[สมชาย]ไปตลาด"),
        ("민수", "[민수]는 민수기 김민수 [민수] [민수]에게"),
        ("京都", "東京都と[京都]に"),
        ("Jose", "Jose\u0301 😀 [Jose], [Jose]은"),
    ],
)
def test_whole_words_go_by_the_rules_of_their_script(heard, marked):
    said = marked.replace("[", "").replace("]", "")
    assert Vocabulary((), ((heard, "X"),)).replace(said) == marked.replace(f"[{heard}]", "X")
