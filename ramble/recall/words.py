"""Text as the full-text index sees it. Nothing that anyone types is ever query syntax."""

import re
import unicodedata
from itertools import pairwise

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: no space marks where a word ends, so each letter counts as one.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
_UNSPACED_LETTER = re.compile(f"[{_UNSPACED}]")
_TERM = re.compile(rf"(?P<unspaced>[{_UNSPACED}]+)|[^\s{_UNSPACED}]+")
_COMMON = frozenset(
    "a about am an and any are as at be been but by can could d did do does ever for from had has have he her him his "  # noqa: SIM905
    "how i if in is it its ll m me my of on or our re s said say she should so t that the their them there they this "
    "to us ve was we were what when where which who why will with would you your".split()
)


def split(text: str) -> list[str]:
    """Its words, without case, accents or punctuation."""
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    return re.findall(r"[^\W_]+", _UNSPACED_LETTER.sub(r" \g<0> ", unicodedata.normalize("NFC", plain)))


def fold(text: str) -> str:
    return " ".join(split(text))


def terms(query: str) -> list[str]:
    """The folded phrases that a query asks for. Common words count only when it has no others."""
    found: list[list[str]] = []
    for match in _TERM.finditer(query):
        words = split(match[0])
        if match["unspaced"] and words[1:]:
            found += map(list, pairwise(words))
        elif any(map(str.isdigit, match[0])) or match[0][0] > "\u08ff":  # 4.50, and scripts with vowel marks.
            found.append(words)
        else:
            found += ([word] for word in words)
    phrases = list(dict.fromkeys(" ".join(words) for words in found if words))
    return [phrase for phrase in phrases if phrase not in _COMMON] or phrases


def in_latin_script(text: str) -> bool:
    """To the model, all texts in one other script mean much the same."""
    letters = [character for character in text if character.isalpha()]
    return 2 * sum(letter < "\u0250" for letter in letters) > len(letters)
