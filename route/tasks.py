"""What wording alone tells about a task. Each check catches a mistake that models make with confidence."""

import re
from collections.abc import Sequence

from route.words import gist, words

_ASKING = re.compile(
    r"^(?:(?:i|we|i've|we've) )?(?:still |really |also )*"
    r"(?:(?:need|have|got|remember|don't forget) to|gotta|must|should|to|about|that) "
)
_STILL_OPEN = re.compile(
    r"\b(?:still (?:not|need|needs|have to|waiting)|haven't|hasn't|have not|has not|yet|forgot(?! to (?:say|mention))"
    r"|thought (?:i|we)|no answer|no reply|voicemail|gave up(?! on))\b"
)
_REQUEST = re.compile(r"(?:can|could|will|would) you ")
_ARTICLE = re.compile(r"the|an?|my|our")
_NAMES_A_THING = re.compile(r"\b(?:the|my|our) (?!rest|other|last)")
_SMALL = re.compile(
    rf"{_ARTICLE.pattern}|to|for|of|on|in|at|about|and|with|from|by|before|back|up|out|off|it|i|is|that|this|some"
    r"|these|those|\w*day|tonight|tomorrow|now|soon|later|next|"
)


def task(text: str) -> str:
    """The same for "Buy milk" and "Oh, I need to buy milk."."""
    return _ASKING.sub("", gist(text)) or text


def leaves_doubt(sentence: str, item: str) -> bool:
    """Whether it is no plain report that the item is done. Doubt in a clause that names another matter is none."""
    from route.pieces import clauses, piece_text  # It loads numpy, which a command that only reads does without.

    parts = [piece_text(sentence, (span,)) for span in clauses(sentence)]
    if named_most(item, parts) is not None:
        parts = [part for part in parts if _stems(part) & _stems(item) or not _NAMES_A_THING.search(part)]
    doubts = (_STILL_OPEN.search(" ".join(words(part))) for part in parts or [sentence])
    return (sentence.rstrip().endswith("?") and not _REQUEST.match(gist(sentence))) or any(doubts)


def leaves_part(sentence: str, item: str) -> bool:
    """Whether the item is several tasks said in one breath, and the sentence has no word for one of them."""
    from route.pieces import piece_text, split

    parts = [_stems(task(piece_text(item, part))) for part in split(item)]
    shared = set.intersection(*parts) if parts else set()
    return len(parts) > 1 and any(_stems(sentence).isdisjoint(part - shared) for part in parts)


def names_apart(sentence: str, item: str, other: str) -> bool:
    """Whether the sentence has a word for the item that is none for the other."""
    return bool(_stems(sentence) & _stems(item) - _stems(other))


def named_most(text: str, others: Sequence[str]) -> int | None:
    """Which of the others shares most words with the text, if any one does."""
    shared = [len(_stems(text) & _stems(other)) for other in others]
    most = max(shared, default=0)
    return shared.index(most) if most and shared.count(most) == 1 else None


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


def _stems(text: str) -> set[str]:
    return {word[:4] for word in words(text) if not _SMALL.fullmatch(word)}
