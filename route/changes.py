"""From the chances of each kind of news to what is done about them: close, move, ask, or nothing.

Whatever gives the chances, a network or a language model that answers one question at a time, the levels are these.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from route.decision import Suggestion, Suggests

# The least chance at which each is done, chosen on the shipped set and scripts/router/validation*.jsonl.
CLOSE_ABOVE = 0.9
MOVE_ABOVE = 0.6
ASK_ABOVE = 0.25


@dataclass(frozen=True)
class Chances:
    """What one sentence says about one item."""

    closes: float = 0
    dropped: float = 0  # If it closes it.
    moves: float = 0
    repeats: float = 0


def closed(news: Mapping[str, Chances]) -> list[str]:
    """The surest first."""
    return sorted((item for item in news if news[item].closes > CLOSE_ABOVE), key=lambda item: -news[item].closes)


def moved(news: Mapping[str, Chances]) -> str | None:
    return max(
        (item for item in news if news[item].moves > MOVE_ABOVE), key=lambda item: news[item].moves, default=None
    )


def suggested(news: Mapping[str, Chances]) -> Suggestion | None:
    doubts = [(chances.closes, Suggestion(Suggests.CLOSE, item)) for item, chances in news.items()]
    doubts += [(chances.moves, Suggestion(Suggests.MOVE, item)) for item, chances in news.items()]
    chance, suggestion = max(doubts, key=lambda doubt: doubt[0], default=(0, None))
    return suggestion if chance > ASK_ABOVE else None
