"""Where one sentence ends and the next begins, in spoken and in typed text."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

_OPENERS = "\"'([“„\u2018«¿¡*_~"
_CLOSERS = "\"')]”“\u2019»」』\uff09*_~"
_UNSPACED = re.compile(r"[^\w\s\x00-\x7f](?=[^\W\d_]|[「『\uff08])|(?<=\D)[^\w\s\x00-\x7f](?=\d)")
_LIST_LINE = re.compile(r"\s*(?:[-*+•]|\d{1,3}[.)]|#{1,6})\s")


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_NEVER_LAST = _set("mr mrs ms mx prof rev sgt capt lt mt vs e.g i.e cf approx hr sra mme mlle z.b bzw ca ggf nr")
_SOMETIMES_LAST = _set("dr st jr sr etc inc ltd co corp dept ave rd apt ph.d usw jan feb aug sept oct nov dec")
_INITIALS = re.compile(r"[^\W\d](?:\.[^\W\d])*|\d[\d.:]*[ap]\.m")
# German gives every noun a capital, so an ordinal is known by what it counts, or by the word before it.
_COUNTED = re.compile(
    r"januar|februar|märz|april|mai|juni|juli|august|september|oktober|november|dezember|mal|advent"
    r"|\w*(?:(?:geburts|hochzeits|jahres|todes|spiel)tag|woche|monat|jahr(?:es|hunderts?)?|jubiläum|klasse|semester|stock|etage|platz|kapitel|auflage)"
)
_BEFORE_ORDINAL = re.compile(r"(?<!\bi )\b(?:am|im|zu[mr]|vom|beim|d(?:e[mnrs]|ie|as)|(?:[mds]?ein|ihr|unser)\w?\w?)$")
_BEFORE_LETTER = _set(
    "vitamin hepatitis plan option type grade size gate terminal platform block building flat room row group class "
    "section appendix a an"
)
_CODE = re.compile(r"(?<!`)(`{1,3})(?!`).{1,500}?(?<!`)\1(?!`)")
# After "a.m." or "Dr." a capital may be a name's, but not on one of these.
_SENTENCE_STARTERS = _set(
    "i we you he she it they the a an this that these those there here my our your his her their and but so then also "
    "now next anyway okay oh well yes no maybe if when what why how who where do don let please remember remind need "
    "call buy book pick send scratch off on back today tomorrow after before ich wir es das der die und aber dann"
)


@cache
def _is_stop(mark: str) -> bool:
    """By Unicode's sentence rules, in any script. They know nothing of abbreviations, so "." is judged in `_ends`."""
    if mark.isascii() or mark.isalnum():
        return mark in ("!", "?")
    from icu4py.breakers import SentenceBreaker

    return len(list(SentenceBreaker(f"a{mark} B", "und"))) > 1


def full_stops(words: Sequence[str]) -> list[bool]:
    """For each gap between two words, whether their punctuation ends a sentence there."""
    plain = [word.strip().casefold() for word in words]
    return [_ends(*pair, plain[max(place - 2, 0) : place]) for place, pair in enumerate(pairwise(words))]


def _ends(word: str, following: str, before: list[str]) -> bool:
    bare = word.strip().rstrip(_CLOSERS)
    following = following.strip().lstrip(_OPENERS)
    if not any(map(str.isalnum, following)) and (following.startswith((*_CLOSERS, ".")) or _is_stop(following[:1])):
        return False
    if bare != word.strip().rstrip("*_~") and following[:1].islower():  # "Why?" she said.
        return False
    if _is_stop(bare[-1:]):
        return True
    if not bare.endswith((".", "…")):
        return False
    stem = bare.lstrip(_OPENERS).removesuffix(".").casefold()
    first = re.split(r"\W", following.casefold())[0]
    if len(stem) == 1 and _BEFORE_LETTER.intersection(before[-1:]) and not re.fullmatch(r"\w\.", following):
        return not following[:1].islower()
    if bare == "I." and before and before[-1].isalpha():  # Far more often the speaker than an initial.
        return not re.fullmatch(r"\w\.", following)
    if bare.endswith(("..", "…")) or stem in _SOMETIMES_LAST or _INITIALS.fullmatch(stem):
        return following[:1].isupper() and first in _SENTENCE_STARTERS and not re.fullmatch(r"\w\.", following)
    if stem.isdigit() and len(stem) <= 3:  # "7. 30", "den 3. maj" and "zum 80. Geburtstag".
        counts = _BEFORE_ORDINAL.search(" ".join(before)) or following[:1].islower() or _COUNTED.fullmatch(first)
        return not first.isdigit() and (not counts or first in _SENTENCE_STARTERS)
    return stem not in _NEVER_LAST and not (stem == "no" and first.isdigit())


def sentences(text: str) -> list[str]:
    """Typed text as sentences. Only white space changes."""
    found = []
    for block in _blocks(text):
        words = _UNSPACED.sub(lambda mark: mark[0] + " " * _is_stop(mark[0]), block).split()
        outside_code = _CODE.sub(lambda code: re.sub(r"\S", "x", code[0]), " ".join(words)).split()
        start = 0
        for end, stop in enumerate(full_stops(outside_code), 1):
            if stop and not (end == 1 and _LIST_LINE.match(block)):
                found.append(" ".join(words[start:end]))
                start = end
        found.append(" ".join(words[start:]))
    return list(filter(None, found))


def _blocks(text: str) -> list[str]:
    """Wrapped lines belong together. A list line stands alone, but for lines indented below it."""
    blocks: list[list[str]] = [[]]
    for line in text.splitlines():
        leaves_list = blocks[-1] and _LIST_LINE.match(blocks[-1][0]) and not line[:1].isspace()
        if leaves_list or not line.strip() or _LIST_LINE.match(line):
            blocks.append([])
        if line.strip():
            blocks[-1].append(line)
    return [" ".join(lines) for lines in blocks]
