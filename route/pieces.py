"""The parts of a sentence: its tasks, its clauses and the list that it names, as ranges over `text.split()`."""

import re

Span = tuple[int, int]  # [start, end)
Words = tuple[Span, ...]

_JOINING = frozenset({"and", "also", "then", "plus", "but", "so"})
_ASKING = re.compile(r"(?:(?:i|we|i've|we've) (?:still |also )?(?:(?:need|have|got) to|must|should)|remind me to) ")


def split(text: str) -> list[Words]:
    """The words of each task, if the sentence holds several or is half news. Empty if it is one item, whole."""
    said, spans = _bare(text), clauses(text)
    tasks: list[Words] = [((a, b),) for a, b in spans if _ASKING.match(" ".join(said[a:b]))]
    return tasks if len(tasks) > 1 else []


def clauses(text: str) -> list[Span]:
    """The parts that could each be a sentence, without the words that join them."""
    said, written = _bare(text), text.split()
    starts = [
        at
        for at in range(2, len(said) - 1)
        if (written[at - 1].endswith((",", ";")) or said[at - 1] in _JOINING)
        and re.match(r"(?:i|we|it|he|she|they|the|my|remind)\b", said[at])
    ]
    spans = []
    for start, end in zip([0, *starts], [*starts, len(said)], strict=True):
        while end > start and said[end - 1] in _JOINING:
            end -= 1
        if end > start:
            spans.append((start, end))
    return spans


def piece_text(text: str, words: Words) -> str:
    """The words as spoken, without the mark that ends each span."""
    written = text.split()
    return " ".join(" ".join(written[start:end]).rstrip(",;:.!") for start, end in words)


def group(text: str) -> Span | None:
    """The words that name a list: "shopping list" in "Add oat milk to the shopping list"."""
    said = _bare(text)
    for at in range(3, len(said)):
        if said[at] == "list" and said[at - 2] in ("the", "my", "our") and said[at - 1] not in ("to-do", "todo"):
            return at - 1, at + 1
    return None


def _bare(text: str) -> list[str]:
    return [word.casefold().strip(",;:.!?") for word in text.split()]
