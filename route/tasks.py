"""What wording alone tells about a task. Each check catches a mistake that models make with confidence."""

import re

from route.words import gist, words

_ASKING = re.compile(
    r"^(?:(?:i|we|i've|we've) )?(?:still |really |also )*"
    r"(?:(?:need|have|got|remember|don't forget) to|gotta|must|should|to|about|that) "
)
_STILL_OPEN = re.compile(
    r"\b(?:still (?:not|need|needs|have to|waiting)|haven't|hasn't|have not|has not|yet|forgot(?! to (?:say|mention))"
    r"|thought (?:i|we)|no answer|no reply|voicemail)\b"
)
_ANOTHER_TASK = re.compile(
    r" (?:and|also|plus|then)(?: also| then)? (?:i|we|i've|we've)(?: still| also| really)* "
    r"(?:(?:need|have|got) to|gotta|must|should) "
)
_ARTICLE = re.compile(r"the|an?|my|our")
_SMALL = re.compile(
    rf"{_ARTICLE.pattern}|to|for|of|on|in|at|about|and|with|from|by|before|back|up|out|off|it|i|is|that|this|some"
    r"|\w*day|tonight|tomorrow|now|soon|later|next|"
)


def task(text: str) -> str:
    """The same for "Buy milk" and "Oh, I need to buy milk."."""
    return _ASKING.sub("", gist(text)) or text


def leaves_doubt(text: str) -> bool:
    """Whether the sentence is no plain report that something is done."""
    return text.rstrip().endswith("?") or bool(_STILL_OPEN.search(" ".join(words(text))))


def leaves_part(sentence: str, item: str) -> bool:
    """Whether the item is several tasks said in one breath, and the sentence has no word for one of them."""
    parts, stems = _ANOTHER_TASK.split(item), {word[:4] for word in words(sentence) if not _SMALL.fullmatch(word)}
    return len(parts) > 1 and any(stems.isdisjoint(word[:4] for word in words(part)) for part in parts)


def other_object(sentence: str, item: str) -> bool:
    """Whether one has another thing in the other's place: "the gas bill" and "the phone bill", or Ana and Anabel."""
    one, other = words(sentence), words(item)
    if _gaps(one, other) & _gaps(other, one):
        return True
    one, other = ([word for word in said if not _SMALL.fullmatch(word)] for said in (one, other))
    return len(one) == len(other) and one[:1] == other[:1] and len(set(one) - set(other)) == 1


def _gaps(said: list[str], other: list[str]) -> set[str]:
    """Around each word that follows an article and that the other lacks: "_ bill", or else "send _"."""
    stems, gaps = {word[:4] for word in other}, set()
    for before, article, word, after in zip(["", *said], said, said[1:], [*said[2:], ""], strict=False):
        if _ARTICLE.fullmatch(article) and word[:4] not in stems and not _SMALL.fullmatch(word):
            if after[:4] in stems and not _SMALL.fullmatch(after):
                gaps.add(f"_ {after[:4]}")
            elif not _SMALL.fullmatch(before):
                gaps.add(f"{before[:4]} _")
    return gaps
