"""Words as the rules compare them: without case, punctuation or fillers."""

import re
import unicodedata

FILLERS = (
    *("um+", "uh+m?", "erm?", "ah+", "oh+", "h?mm+", "okay", "ok", "so", "and", "but", "also", "well", "right"),
    *("alright", "all right", "yeah", "yes", "no", "wait", "sorry", "actually", "anyway", "now", "then", "hey"),
    *("please", "like", "you know", "i mean", "by the way", "hang on", "hold on", "oops", "look", "listen", "ramble"),
)
_LEADING_FILLERS = re.compile(rf"^(?:(?:{'|'.join(FILLERS)})(?: |$))++")
_POINTING_BACK = frozenset({"it", "that", "this", "them", "those", "him", "her", "there", "he", "she", "they"})
_DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_COUNTING = re.compile("(?:12|123|1234|12345|321|54321)*")


def words(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'")
    return re.findall(r"\w+(?:'\w+)*", plain)


def trigrams(text: str) -> set[str]:
    """Its spelling: the runs of three letters in each word."""
    return {f" {word} "[start : start + 3] for word in words(text) for start in range(len(word))}


def holds_figure(text: str) -> bool:
    """Digits, or three spelled out, but not a microphone check's counting. A model sees nothing in a phone number."""
    written = "".join(filter(str.isdigit, text))
    spelled = "".join(str(_DIGITS.index(word)) for word in words(text) if word in _DIGITS)
    return not _COUNTING.fullmatch(written) or (len(spelled) >= 3 and not _COUNTING.fullmatch(spelled))


def points_back(text: str) -> bool:
    """Whether it has a word that may stand for something said before."""
    return not _POINTING_BACK.isdisjoint(word.partition("'")[0] for word in words(text))


def gist(text: str) -> str:
    """Equal for two sayings of the same words; empty for nothing but fillers."""
    return _LEADING_FILLERS.sub("", " ".join(words(text)))
