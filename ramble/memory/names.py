"""The names of recordings' files: which are versions of one note, and which would give words away."""

import re
from collections.abc import Iterable
from itertools import pairwise
from pathlib import PurePath

from ramble.memory.fields import ID, make_id

_COPY_MARK = re.compile(
    r"(?:\.sync-|_)conflict-[\w-]+| ?\([^()]*(?:[ck]onfli|copy)[^()]*\)|(?: - | )copy(?: \d+)?$| ?\(\d+\)$"
)
# What a sync tool adds to the stem of the version that lost: Syncthing, Dropbox and Nextcloud in the owner's language
# (conflicto, Konflikt), Google Drive's " (1)" and iCloud's " 2". A view that ramble set aside is no such copy.
CONFLICT_MARK = re.compile(r"[\W_].*[ck]onfli(?!.*\.edited).*| ?\(\d\)| [2-9]", re.IGNORECASE)
_NEUTRAL = re.compile(rf"unnamed-({ID})")


def note_key(source: str) -> str:
    """The same for a file, for its neutral name, and for the copies that sync programs and file managers make."""
    stem = PurePath(source).stem
    return found[1] if (found := _NEUTRAL.fullmatch(stem)) else make_id(_COPY_MARK.sub("", stem.casefold()))


def neutral(source: str) -> str:
    return f"unnamed-{note_key(source)}{PurePath(source).suffix}"


def is_neutral(source: str) -> bool:
    return bool(_NEUTRAL.match(source))


def shown(path: PurePath, source: str) -> str:
    """A file's path for a message or a log: under a neutral name, if its words were filed under one."""
    return str(path.with_name(neutral(path.name)) if is_neutral(source) else path)


def gives_away(source: str, sentences: Iterable[str]) -> bool:
    """Whether a name is made of these words, as when a notes app names a file after its first line.

    It is if they hold half of its words, or two in a row that are not both short. Its last word may be cut off.
    """
    name = _words(_COPY_MARK.sub("", PurePath(source).stem.casefold()))
    if source == "typed" or is_neutral(source) or not name:
        return False
    said = f" {' '.join(word for sentence in sentences for word in _words(sentence))} "
    # Scripts without spaces make one long word of a whole line.
    found = [(f" {word} " if word.isascii() else word) in said for word in name]
    found[-1] |= len(name[-1]) > 2 and f" {name[-1]}" in said
    pairs = (f" {first} {second}" for first, second in pairwise(name) if max(len(first), len(second)) > 3)
    return 2 * sum(found) >= len(name) or any(pair in said for pair in pairs)


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())
