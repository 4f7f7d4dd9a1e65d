import re

from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from ramble.text import as_written, escape, one_line, unescape

MARKUP = [
    "# ",
    "- [ ] ",
    "<!--",
    "-->",
    "`",
    "*",
    "_",
    "\\",
    "1. ",
    "1)",
    "&lt;",
    "&",
    "\n",
    "\x1b[2J",
    "|",
    "---",
    "[a](b)",
    *"%$=^:#a",
]
words = st.lists(st.sampled_from(MARKUP) | st.text(max_size=4), max_size=8).map("".join)


@given(words)
@example("2. floor")
@example("\\&amp;")
def test_any_words_come_back_as_they_went_in(text):
    assert unescape(escape(text)) == one_line(text)
    assert re.fullmatch(as_written(text), escape(text, "$ $"))


def test_nothing_is_left_for_obsidian_to_act_on():
    said = "%%a%% costs $5 or $6, ==b==, due:: now #ops, but 5%, x^2, 7:30, a=b and #1 ^id"
    written = r"\%\%a\%\% costs \$5 or \$6, \=\=b\=\=, due\:\: now \#ops, but 5%, x^2, 7:30, a=b and #1 \^id"
    assert escape(said) == written


@given(words.filter(one_line))
def test_any_words_render_as_one_paragraph_of_plain_text(text):
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(escape(text))
    assert [token.type for token in tokens] == ["paragraph_open", "inline", "paragraph_close"]
    assert [(child.type, child.content) for child in tokens[1].children] == [("text", one_line(text))]


def test_ordinary_sentences_are_written_as_they_are():
    sentence = '7.30 is when Dr. Núñez & I meet (maybe), it\'s $5, 100% "fine" - 日本語!'
    assert escape(sentence) == sentence


def test_nothing_reaches_a_terminal_as_a_command():
    assert one_line("red\x1b[31m\x07\x9b and\r\nback\u202ewards") == "red [31m and back wards"
