"""The odds that a sentence ends between two words. Pauses, Whisper's marks and the words themselves are evidence."""

import json
import math
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from transcribe.grammar import CAPITAL, QUESTION, STOP, Chances
from transcribe.punctuation import full_stops
from transcribe.transcript import Word

WEIGHTS = Path(__file__).with_name("boundaries.json")
SURE = 20.0  # In log-odds, as all odds here are.
_STOP_STANDS = 1.0  # A wrong join costs more than a wrong cut: it can bury a task, or a request for privacy.
_NEARBY = 20  # Words. If Whisper marked none of so many on either side, it has given up punctuating.
_BREATH_S, _LONG_PAUSE_S, _THINKING_S = 0.3, 1.5, 2.5


def log_odds(chance: float) -> float:
    chance = min(max(chance, 1e-4), 1 - 1e-4)
    return math.log(chance / (1 - chance))


def evidence(words: Sequence[Word], chances: Chances) -> list[dict[str, float]]:
    """For each gap between two English words, the signs that `scripts/sentences/weigh.py` has weighed."""
    marked = [not word.text[-1:].isalnum() for word in words]
    stops, found = full_stops([word.text for word in words]), []
    for place, (word, following) in enumerate(pairwise(words)):
        trails_off = word.text.endswith(("..", "…"))
        stop = stops[place] and not trails_off
        initial = following.text.strip()[:1]
        pause_s = max(following.start_s - word.end_s, 0)
        signs = {
            "any gap": 1,
            "words end": log_odds(chances[place, STOP] + chances[place, QUESTION]),
            "pause": 1 - math.exp(-pause_s / _BREATH_S),
            "long pause": 1 - math.exp(-pause_s / _THINKING_S),
            "stop": stop,
            # A pause, or the end of what Whisper was given, may be the only cause of a stop.
            "stop with a cause": stop * (1 if following.first else 1 - math.exp(-pause_s / _LONG_PAUSE_S)),
            "other mark": marked[place] and not stop,
            "trails off": trails_off,
            "capital": initial.isupper() * (1 - chances[place + 1, CAPITAL]) * (not following.first),
            "small letter": initial.islower() and (following.first or marked[place]),
            "no marks nearby": not any(marked[max(place - _NEARBY, 0) : place + _NEARBY]),
        }
        found.append({name: float(value) for name, value in signs.items()})
    return found


def by_evidence(words: Sequence[Word], chances: Chances) -> list[float]:
    weights = json.loads(WEIGHTS.read_bytes())
    weights["stop"] += _STOP_STANDS
    return [sum(weights[name] * value for name, value in signs.items()) for signs in evidence(words, chances)]


def by_marks(words: Sequence[Word]) -> list[float]:
    """Without a model of the language, Whisper's stops and long pauses decide. Shorter pauses only rank the gaps."""
    return list(map(_by_mark, words, words[1:], full_stops([word.text for word in words])))


def _by_mark(word: Word, following: Word, stop: bool) -> float:
    pause_s = following.start_s - word.end_s
    runs_on = word.text[-1:].isalnum() and following.text.islower()
    if pause_s >= (_THINKING_S if runs_on else _LONG_PAUSE_S):
        return SURE
    # Whisper ends a window with a full stop even in mid-sentence.
    forced = following.first and word.text.endswith((".", "…")) and (pause_s < _BREATH_S or following.text.islower())
    if stop and not forced:
        return SURE
    return min(2 * math.log(pause_s), -0.01) if pause_s > 0.1 else -math.inf
