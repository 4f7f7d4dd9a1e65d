"""Words as the rules compare them: without case, punctuation or fillers."""

import re
import unicodedata

FILLERS = (
    *("um+", "uh+m?", "erm?", "ah+", "oh+", "h?mm+", "okay", "ok", "so", "and", "but", "also", "well", "right"),
    *("alright", "all right", "yeah", "yes", "no", "wait", "sorry", "actually", "anyway", "now", "then", "hey"),
    *("please", "like", "you know", "i mean", "by the way", "hang on", "hold on", "oops", "look", "listen", "ramble"),
)
_LEADING_FILLERS = re.compile(rf"^(?:(?:{'|'.join(FILLERS)})(?: |$))++")


def words(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'")
    return re.findall(r"\w+(?:'\w+)*", plain)


def gist(text: str) -> str:
    """Equal for two sayings of the same words; empty for nothing but fillers."""
    return _LEADING_FILLERS.sub("", " ".join(words(text)))
