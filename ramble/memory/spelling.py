"""Whether a sentence is another one corrected or copied, or says something else."""

import re
import unicodedata
from datetime import timedelta
from difflib import SequenceMatcher
from functools import lru_cache

from ramble.memory.state import lead_of

SAME_SAYING = timedelta(hours=1)  # Words that come again later than this have been said again,
LONG = 200  # unless they have more characters than anyone repeats exactly.
_SHORTEST = 8  # Letters. In less than this, one letter may be all that is said.
_LONGEST = 300  # Words. Comparing takes time that grows with their square.
_SMALL_WORD = 3
_ALIKE = 0.75  # "their" and "there", but not "Monday" and "Sunday".


def corrects(old: str, new: str, signs: int) -> bool:
    """`signs` counts the other reasons to think so, up to 2. The more there are, the more may have changed.

    A wrong yes takes words off the list, and a wrong no only doubles them. So "buy eggs" never corrects "buy milk".
    """
    before, after = _words(old), _words(new)
    if not before or "".join(before) == "".join(after):
        return bool(before)
    if len(after) > _LONGEST or (not signs and len("".join(before)) < _SHORTEST):
        return False
    if len(set(before) - set(after)) > len(before) // 2 + 1:  # Most sentences are told apart here, quickly.
        return False
    for kind, start, end, new_start, new_end in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        was, now = before[start:end], after[new_start:new_end]
        doubled = kind == "delete" and "".join(was) in (*before[start - 1 : start], *before[end : end + 1])
        pairs = zip(was, now, strict=True) if len(was) == len(now) else [("".join(was), "".join(now))]
        if not (doubled or all(old == new or _is_slip(old, new, signs) for old, new in pairs)):
            return False
    return True


def _is_slip(was: str, now: str, signs: int) -> bool:
    if re.findall(r"\d", was) != re.findall(r"\d", now) and signs < 2:
        return False
    if not (was and now):
        return (signs == 2 and not was) or (signs > 0 and len(was + now) <= _SMALL_WORD)
    if signs < 2 and _are_two_words(was, now):
        return False
    if signs and SequenceMatcher(None, was, now).ratio() >= _ALIKE:
        return True
    # One letter more, less or different, or two that have changed places.
    same = next(
        (at for at, (old, new) in enumerate(zip(was, now, strict=False)) if old != new), min(len(was), len(now))
    )
    was, now = was[same:], now[same:]
    return was[1:] in (now, now[1:]) or now[1:] == was or was[1::-1] + was[2:] == now


def _are_two_words(was: str, now: str) -> bool:
    """With one letter changed, as "Tom" is to "Tim". Where a letter is a word or a syllable, that is always so."""
    changed = [old for old, new in zip(was, now, strict=False) if old != new]
    if len(was) != len(now) or len(changed) != 1:
        return False
    from models.embedder import shared_embedder

    return unicodedata.east_asian_width(changed[0]) == "W" or all(map(shared_embedder().knows, (was, now)))


@lru_cache(maxsize=1024)
def _words(text: str) -> tuple[str, ...]:
    """Without case, accents, punctuation or a list's marks."""
    letters = unicodedata.normalize("NFKD", text[lead_of(text).end() :].casefold())
    return tuple(re.findall(r"[^\W_]+", "".join(one for one in letters if unicodedata.category(one)[0] != "M")))
