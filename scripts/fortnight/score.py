"""Compares a final list with a labelled diary. Lines are matched by their rarer words, since Whisper mishears some."""

import re
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from math import log

from route.words import words
from scripts.router.diary import Label, Line

HELD = 0.6  # The share of a sentence's words that a line must have, to hold it.


@dataclass(frozen=True)
class Judged:
    lines: list[tuple[str, str]]  # "live", "finished", "doubled" or "no task", and the words.
    live: int  # Tasks that must be on the list.
    lost: list[str]

    def __str__(self) -> str:
        rows = [f"{verdict:9} {text}" for verdict, text in [*self.lines, *(("LOST", text) for text in self.lost)]]
        useful = sum(verdict == "live" for verdict, _ in self.lines)
        return "\n".join(
            [*rows, f"{useful} of {len(self.lines)} lines live, {len(self.lost)} of {self.live} tasks lost"]
        )


def judge(diary: dict[datetime, list[Line]], listed: list[tuple[datetime, str]]) -> Judged:
    """Each line of the list comes with the time of the memo that opened it."""
    said = [(at, line, label) for at, lines in diary.items() for line in lines for label in line.labels]
    finished = {label.task for *_, label in said if label.does in ("done", "drop")}
    wanted = {label.task: label.words or line.text for _, line, label in said if label.does == "+"}
    wanted = {task: text for task, text in wanted.items() if task not in finished}
    uses = Counter(stem for lines in diary.values() for line in lines for stem in _stems(line.text))

    def share(part: set[str], whole: set[str]) -> float:
        weights = {stem: log(uses.total() / 10 / uses[stem] + 1) ** 2 for stem in part if stem in uses}
        return sum(weights[stem] for stem in weights.keys() & whole) / (sum(weights.values()) or 1)

    lines, covered = [], set()
    for opened, text in listed:
        memo = max(at for at in diary if at <= opened)
        own = [(label, _telling(line, label)) for at, line, label in said if at == memo]
        held = [label for label, spoken in own if share(spoken, _stems(text)) > HELD]
        parts = [part for part in map(_stems, re.split(r"(?<=[.?!]) ", text)) if len(part) > 2] or [_stems(text)]
        held = held or [label for label, spoken in own if any(share(part, spoken) > HELD for part in parts)]
        tasks = {label.task for label in held} - finished
        lines.append(("live" if tasks - covered else "doubled" if tasks else "finished" if held else "no task", text))
        covered |= tasks
    return Judged(lines, len(wanted), [text for task, text in wanted.items() if task not in covered])


def _telling(line: Line, label: Label) -> set[str]:
    """Without the opening that it shares with the sentence's other tasks."""
    own = _stems(label.words or line.text)
    return own.difference(*(_stems(other.words) for other in line.labels if other.words and other != label)) or own


def _stems(text: str) -> set[str]:
    return {word[:4] for word in words(text)}
