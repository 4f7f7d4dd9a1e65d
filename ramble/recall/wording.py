"""The words of the sentences that are grouped: how much they say, and which name a subject."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache, cached_property

from models.embedder import Embedder
from ramble.recall.database import Floats

LONGEST = 2  # Words.
CANDIDATES = 12  # So many are given to the model.
# The least cosine between a title and its subject, if it was said on several days; and if on one.
WORST_FIT, WORST_FIT_IF_ONCE = 0.25, 0.5
ENOUGH = 5  # So many sentences are a subject even if no word of theirs came back.
# The model's vocabulary lists its words from the commonest down, beginning with "the". The first 300 say nothing.
_THE, _EMPTY = 1996, 300
_WORD = re.compile(r"[^\W_]+(?:-[^\W_]+)*")


@dataclass(frozen=True)
class Title:
    key: str  # The same for "Bee", "bees" and "bee's".
    text: str


class Wording:
    """The words of some sentences."""

    def __init__(self, sentences: Sequence[str], embedder: Embedder) -> None:
        self._sentences, self._embedder = sentences, embedder
        self._pieces = cache(lambda word: embedder.tokenizer.encode(word, add_special_tokens=False).ids)
        self._rarity = cache(self._rarity_of)

    def substance(self, sentence: str) -> float:
        """Each word adds the more, the rarer it is in English."""
        return sum(map(self._rarity, _WORD.findall(sentence.lower())))

    def strangeness(self, sentences: Iterable[str]) -> float:
        """The share of their words that the model has to spell out. It knows English, and all else is alike to it."""
        words = [word for sentence in sentences for word in re.findall(r"[^\W\d_]+", sentence.lower())]
        return sum(len(self._pieces(word)) > 1 for word in words) / max(len(words), 1)

    def title(self, days: Mapping[int, date], centre: Floats) -> Title | None:
        """For the sentences at these places, said on these days. None if no words fit."""
        spellings, said_on = defaultdict[str, list[str]](list), defaultdict[str, set[date]](set)
        for place, day in days.items():
            for key, text in dict(self._phrases(self._sentences[place])).items():
                spellings[key].append(text)
                said_on[key].add(day)
        # A good title is said on many of the subject's days, and seldom about anything else.
        marks = {
            key: len(on) * len(spellings[key]) / self._uses[key]
            for key, on in said_on.items()
            if len(on) > 1 or len(days) >= ENOUGH
        }
        keys = sorted(marks, key=lambda key: (len(said_on[key]) < 2, -marks[key] * (1 + self.substance(key))))
        keys = keys[:CANDIDATES]
        texts = [Counter(spellings[key]).most_common(1)[0][0] for key in keys]
        fits = zip((self._embedder.embed(texts) @ centre).tolist(), keys, texts, strict=True)
        found = [
            (fit * marks[key] ** 0.25, key, text)
            for fit, key, text in fits
            if fit > (WORST_FIT if len(said_on[key]) > 1 else WORST_FIT_IF_ONCE)
        ]
        return Title(*max(found)[1:]) if found else None

    @cached_property
    def _uses(self) -> Counter[str]:
        return Counter(key for sentence in self._sentences for key in dict(self._phrases(sentence)))

    def _phrases(self, sentence: str) -> Iterator[tuple[str, str]]:
        """The key and text of each short run of words with nothing but spaces between them."""
        run, end = list[str](), 0
        for word in _WORD.finditer(sentence):
            gap, end = sentence[end : word.start()], word.end()
            if gap in ("'", "\N{RIGHT SINGLE QUOTATION MARK}") or not self._rarity(word[0].lower()):
                run = []
                continue
            run = [*run[1 - LONGEST :], word[0]] if gap == " " else [word[0]]
            if sentence[end : end + 2].lower() not in ("'t", "\N{RIGHT SINGLE QUOTATION MARK}t"):
                for words in (run[start:] for start in range(len(run))):
                    yield " ".join(one.lower().removesuffix("s") for one in words), " ".join(words)

    def _rarity_of(self, word: str) -> float:
        return max(0.0, math.log(max(1, max(self._pieces(word), default=0) - _THE) / _EMPTY))
