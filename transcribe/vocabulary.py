"""vocabulary.txt: names to listen for, and "heard => meant" replacements."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path

MAX_BYTES = 100_000
_ARROW = re.compile(r"=+>|-+>|[→⇒]")
_BULLET = re.compile(r"^(?:[-*•]|\d+[.)])\s+")
_COMMENT = re.compile(r"^\s*#.*|\s#+(?:\s.*|$)")  # "#ops" and "C#" are words.
# What may cling to a word and leave it that word: Quinn's (but not don't), and Korean's particles.
_ENDING = re.compile(
    r"['\u2019](?![tT]\b)\w+\b"
    r"|(?:이|가|은|는|을|를|의|에|게|서|께|한테|와|과|랑|하고|도|만|으?로|부터|까지|처럼|보다|야|아|씨|님|예요|에요|입니다)+\b"
)


class VocabularyError(Exception):
    """The file cannot be used. The message names the line and the cause."""


@dataclass(frozen=True)
class Vocabulary:
    names: tuple[str, ...] = ()
    replacements: tuple[tuple[str, str], ...] = ()  # (heard, meant)

    @classmethod
    def read(cls, path: Path) -> "Vocabulary":
        names: list[str] = []
        replacements: dict[str, tuple[str, str]] = {}
        for number, line in enumerate(_lines(path), 1):
            entry = _BULLET.sub("", " ".join(_COMMENT.sub("", line).split()))
            if any(unicodedata.category(character) == "Cc" for character in entry):
                raise VocabularyError(f"{path}, line {number}: has a control character. Save it as plain UTF-8 text.")
            match [side.strip(' "“”') for side in _ARROW.split(entry)]:
                case [listed]:
                    names += filter(None, map(str.strip, listed.split(",")))
                case [heard, meant] if heard and meant:
                    if replacements.setdefault(heard.casefold(), (heard, meant))[1] != meant:
                        raise VocabularyError(f"{path}, line {number}: {heard!r} already has another replacement.")
                case _:
                    raise VocabularyError(
                        f"{path}, line {number}: write one 'heard => meant', with words on both sides."
                    )
        return cls(tuple(dict.fromkeys(names)), tuple(replacements.values()))

    def replace(self, text: str) -> str:
        """Whole words in any case, the longest match first. What was put in is never replaced again."""
        if not self.replacements or not (starts := [found.start() for found in self._heard.finditer(text)]):
            return text
        from icu4py.breakers import WordBreaker

        # Unicode's word rules, with dictionaries for the scripts that put no spaces between words.
        edges = set(accumulate(map(len, WordBreaker(text, "und")), initial=0))
        pieces, done = [], 0
        for start in filter(edges.__contains__, starts):
            for heard, meant in self._rules:
                found = heard.match(text, start) if start >= done else None
                if found and (found.end() in edges or _ENDING.match(text, found.end())):
                    pieces += [text[done:start], meant]
                    done = found.end()
        return "".join(pieces) + text[done:]

    @cached_property
    def _rules(self) -> list[tuple[re.Pattern[str], str]]:
        longest_first = sorted(self.replacements, key=lambda pair: -len(pair[0]))
        return [(re.compile(_pattern(heard), re.IGNORECASE), meant) for heard, meant in longest_first]

    @cached_property
    def _heard(self) -> re.Pattern[str]:
        return re.compile(f"(?={'|'.join(heard.pattern for heard, _ in self._rules)})", re.IGNORECASE)


def _pattern(heard: str) -> str:
    """Whisper puts commas where it likes, and phones curl apostrophes."""
    words = [re.sub("['\u2019]", "['\u2019]", re.escape(word)) for word in heard.split()]
    return r",?\s+".join(words)


def _lines(path: Path) -> list[str]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise VocabularyError(f"{path} is larger than the limit of {MAX_BYTES // 1000} kB.")
        return unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig")).splitlines()
    except FileNotFoundError:
        return []
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise VocabularyError(f"{path}, line {line}: is not UTF-8. Save it as plain UTF-8 text.") from error
    except OSError as error:
        raise VocabularyError(f"{path} cannot be read: {error.strerror}.") from error
