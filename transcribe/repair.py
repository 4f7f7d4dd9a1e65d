"""Stops and capitals that fit the sentences that were found. No word changes."""

import re
from collections.abc import Collection, Sequence

from transcribe.grammar import CAPITAL, COMMA, NO_MARK, QUESTION, STOP, Chances, bare
from transcribe.punctuation import full_stops
from transcribe.transcript import Word

_STOP = re.compile(r"[.?!…]+(?=[\"')\u201d\u2019]*$)")
_LESSER_MARK = re.compile(r"[,;:\u2013\u2014-]+(?=[\"')\u201d\u2019]*$)")
_RESUMING = re.compile(r"(?<= )(?:\.{3}|…)(?=[^\W\d])")
_I = re.compile(r"i(?:'\w+)?")
_FRESH_START_S = 1.0  # After such a pause Whisper may write a capital though it wrote no stop.
_NO_NAME, _SURELY_A_NAME = 0.3, 0.95


def mended(words: Sequence[Word], chances: Chances, names: Collection[str]) -> list[str]:
    """The words of one English sentence, as they should be written."""
    texts = [_RESUMING.sub("", word.text) for word in words]
    for place, (word, following, stopped) in enumerate(zip(words, words[1:], _false_stops(words), strict=False)):
        comma = chances[place, COMMA] > chances[place, NO_MARK]
        if stopped and not (comma and word.text.endswith(("..", "…"))):  # Those dots show a thought given up.
            texts[place] = _STOP.sub("," if comma else "", texts[place])
        fresh = stopped or following.first or following.start_s - word.end_s >= _FRESH_START_S
        text, capital = texts[place + 1], chances[place + 1, CAPITAL]
        if _I.fullmatch(bare(text)) or capital > _SURELY_A_NAME:
            texts[place + 1] = _capitalised(text)
        elif fresh and capital < _NO_NAME and text.strip()[1:] == text.strip()[1:].lower() and bare(text) not in names:
            texts[place + 1] = text.lower()
    texts[0] = _capitalised(texts[0])
    if not _STOP.search(texts[-1]):
        # Where Whisper wrote a comma, it heard no question.
        asks = chances[-1, QUESTION] > chances[-1, STOP] and not _LESSER_MARK.search(texts[-1])
        texts[-1] = _LESSER_MARK.sub("", texts[-1]) + ("?" if asks else ".")
    return texts


def rejoined(words: Sequence[Word]) -> list[str]:
    """The words of a sentence in any other language. Only a stop that ended a window in mid-sentence is taken out."""
    gaps = zip(words, words[1:], _false_stops(words), strict=False)
    return [
        *(word.text.rstrip(".…") if stop and after.first else word.text for word, after, stop in gaps),
        words[-1].text,
    ]


def _false_stops(words: Sequence[Word]) -> list[bool]:
    """Whisper's stops inside one sentence, other than an abbreviation's."""
    texts = [word.text for word in words]
    return [
        text.endswith(("..", "…")) or (stop and not re.search(r"\.[^\W\d]\.$", text))
        for text, stop in zip(texts, full_stops(texts), strict=False)
    ]


def _capitalised(text: str) -> str:
    """But not "iPhone" or "state.md"."""
    plain = text.islower() and not re.search(r"\w[.@/_]\w", text)
    return re.sub(r"\w", lambda first: first[0].upper(), text, count=1) if plain else text
