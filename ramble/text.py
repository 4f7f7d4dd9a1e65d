"""Keeping people's words as words, in Markdown and in terminals."""

import re
import string

# Control characters, and the marks that reorder a line as it is shown.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufeff]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_MARKDOWN = r"[\\`*_\[\]~<>]|&(?=#?\w+;)"
# A comment, a highlight or a Dataview field; a block's id; a tag.
_OBSIDIAN = r"(?<=%)%|%(?=%)|(?<==)=|=(?==)|(?<=:):|:(?=:)|(?<!\S)\^(?=\w)|(?<!\S)#(?=\d*[^\W\d])"
_INLINE = re.compile(f"{_MARKDOWN}|{_OBSIDIAN}")
_OPENS_BLOCK = re.compile(r"^(\d+(?=[.)](?:\s|$))|(?=[#+=|-]))")
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
_CHARACTERS = {entity: character for character, entity in _ENTITIES.items()}
_ESCAPED = re.compile(r"\\([\\`*_\[\]~#+=|.)%:^$-])|&(?:lt|gt|amp);")


def one_line(text: str) -> str:
    """The same words on one line, with nothing that a terminal would obey."""
    return " ".join(_SURROGATE.sub("\ufffd", _UNPRINTABLE.sub(" ", text)).split())


def escape(text: str, paragraph: str = "") -> str:
    """Markdown that shows `one_line(text)`, and can never be a heading, checkbox, link, comment or formula.

    It takes two dollar signs to make a formula, so text that is part of a `paragraph` has to be given that too.
    """
    inline = _INLINE.sub(lambda match: _ENTITIES.get(match[0], "\\" + match[0]), one_line(text))
    inline = inline.replace("$", "\\$") if (paragraph or text).count("$") > 1 else inline
    return _OPENS_BLOCK.sub(r"\1\\", inline)


def as_written(text: str) -> str:
    """A pattern for these words in a file, however they were escaped or wrapped."""

    def either(mark: re.Match[str]) -> str:
        return r"\s+" if mark[0] == " " else rf"(?>{_ENTITIES.get(mark[0], '(?!)')}|\\?+{re.escape(mark[0])})"

    return re.sub(f"[ {re.escape(string.punctuation)}]", either, one_line(text))


def unescape(markdown: str) -> str:
    return one_line(_ESCAPED.sub(lambda match: match[1] or _CHARACTERS[match[0]], markdown))


def credit(author: str) -> str:
    """What goes with words that are not the owner's."""
    return f" (added by {author})" if author else ""


def capitalised(words: str) -> str:
    """As a title. A name such as iPhone is left as it is."""
    return words[:1].upper() + words[1:] if words.partition(" ")[0].islower() else words


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def clock(seconds: float) -> str:
    return f"{int(seconds // 60)}:{int(seconds % 60):02}"
