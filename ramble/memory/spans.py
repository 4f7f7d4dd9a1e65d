"""Which lines cover the same speech, when a recording has been heard twice and cut into sentences differently."""

from collections.abc import Iterable, Iterator

from ramble.memory.ledger import Line

Times = tuple[float, float]
SLACK_S = 0.3  # Two hearings put the edge of a sentence this far apart.


def core(line: Line) -> Times:
    """The time that is surely a line's."""
    slack = min(SLACK_S, (line.end_s - line.start_s) / 4)
    return line.start_s + slack, line.end_s - slack


def share_speech(one: Line, other: Line) -> bool:
    return min(one.end_s, other.end_s) - max(one.start_s, other.start_s) > SLACK_S


def stretches(placed: Iterable[tuple[Times, int, Line]]) -> Iterator[tuple[list[Line], list[Line]]]:
    """Given each line's span and its hearing, 0 or 1: both hearings' lines for each run of spans that overlap."""
    stretch: tuple[list[Line], list[Line]] = [], []
    reach = 0.0
    for (start, end), hearing, line in sorted(placed, key=lambda one: one[0]):
        if start > reach and any(stretch):
            yield stretch
            stretch = [], []
        stretch[hearing].append(line)
        reach = max(reach, end)
    yield stretch
