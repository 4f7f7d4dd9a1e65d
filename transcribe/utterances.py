"""Timed words become utterances: sentences as the speaker meant them, whatever windows they were heard in."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby, pairwise

from models import ModelError
from transcribe import boundaries, repair
from transcribe.boundaries import SURE, log_odds
from transcribe.grammar import NO_MARK, QUESTION, STOP, Chances, Grammar, bare
from transcribe.punctuation import full_stops
from transcribe.transcript import Utterance, Word
from transcribe.vocabulary import Vocabulary

_STOP_S = 0.5  # With a comma, enough to set a command apart.
_LEAD_IN_WORDS = 8  # "Okay, so this next bit is", before a command's phrase.
_SURELY_GOES_ON = 0.9
# A sentence with more words than this (fewer, without the model) is cut where an end is likeliest. For every 8 words
# more, the log-odds of that end may be one lower.
_RUN_ON_WORDS, _RUN_ON_WORDS_UNREAD, _WORDS_PER_ODDS = 40, 25, 8


class Splitter:
    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._grammar: Grammar | None = Grammar()

    def split(self, words: Sequence[Word], vocabulary: Vocabulary, openers: Sequence[str] = ()) -> list[Utterance]:
        """`openers` are the phrases of spoken commands."""
        names = {bare(part) for name in vocabulary.names for part in name.split() if not part.islower()}
        found = []
        for (doubtful, english), group in groupby(words, lambda word: (word.doubtful, word.language == "en")):
            run = list(group)
            chances = self._read(run) if english and not doubtful else None
            for part in _sentences(run, chances, openers):
                said = run[part]
                texts = repair.rejoined(said) if chances is None else repair.mended(said, chances[part], names)
                heard = " ".join("".join(texts).split())
                text = vocabulary.replace(heard)
                start_s, end_s = round(said[0].start_s, 2), round(max(word.end_s for word in said), 2)
                found.append(Utterance(start_s, end_s, text, heard if heard != text else None, doubtful))
        return found

    def _read(self, words: Sequence[Word]) -> Chances | None:
        try:
            return self._grammar.read([word.text for word in words]) if self._grammar else None
        except ModelError as error:
            self._grammar = None
            self._warn(f"Sentences end only at Whisper's stops and at long pauses in this run. {error}")
            return None


def _sentences(words: Sequence[Word], chances: Chances | None, openers: Sequence[str]) -> Iterator[slice]:
    if chances is None:
        odds, most = boundaries.by_marks(words), _RUN_ON_WORDS_UNREAD
    else:
        odds, most = boundaries.by_evidence(words, chances), _RUN_ON_WORDS
    _set_commands_apart(words, chances, openers, odds)
    ends = [end for end, each in enumerate(odds, 1) if each > 0]
    pending = list(pairwise([0, *ends, len(words)]))[::-1]
    while pending:
        start, end = pending.pop()
        # Of equal odds, the gap nearest the middle.
        cut = max(range(start + 3, end - 2), key=lambda at: (odds[at - 1], -abs(2 * at - start - end)), default=0)
        if cut and odds[cut - 1] * _WORDS_PER_ODDS > most - (end - start):
            pending += [(cut, end), (start, cut)]
        else:
            yield slice(start, end)


def _set_commands_apart(
    words: Sequence[Word], chances: Chances | None, openers: Sequence[str], odds: list[float]
) -> None:
    """Overrules the odds around a command's phrase, since what is off the record must never join what is not."""
    stops = full_stops([word.text for word in words])
    sure = set()
    for start, end in _phrases(words, openers):
        odds[start : end - 1] = [-SURE] * (end - 1 - start)
        if start:
            before = words[start - 1]
            if not before.text[-1:].isalnum() and words[start].start_s - before.end_s >= _STOP_S:
                sure.add(start - 1)
            elif chances is not None:  # A pause alone makes no command of "She told me ... off the record that".
                odds[start - 1] = min(odds[start - 1], log_odds(chances[start - 1, [STOP, QUESTION]].sum()))
        sure.update([gap for gap in range(max(start - 1 - _LEAD_IN_WORDS, 0), start) if stops[gap]][-1:])
        if end < len(words) and stops[end - 1] and (chances is None or chances[end - 1, NO_MARK] < _SURELY_GOES_ON):
            sure.add(end - 1)
    for gap in sure:
        odds[gap] = SURE


def _phrases(words: Sequence[Word], openers: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Where each phrase stands. Only letters count, and a double one as one: Whisper also writes "of the record"."""
    spelt = [_letters(word.text) for word in words]
    for phrase in filter(None, map(_letters, openers)):
        for start in (place for place, word in enumerate(spelt) if word and phrase.startswith(word)):
            said, end = spelt[start], start + 1
            while end < len(words) and said != phrase and phrase.startswith(said):
                said, end = _letters(said + spelt[end]), end + 1
            if said == phrase:
                yield start, end


@lru_cache(maxsize=2048)
def _letters(text: str) -> str:
    return re.sub(r"(.)\1+", r"\1", re.sub(r"[\W_]", "", text.casefold()))
