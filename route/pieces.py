"""The parts of a sentence: its tasks, its clauses and the list that it names, as ranges over `text.split()`.

A tagger marks the words, and this module reads the marks. It knows English; other languages stay whole.
"""

import re
from enum import IntEnum
from pathlib import Path

import numpy as np

from models.embedder import Floats
from route.decision import Span, Words
from route.tagger import Tagger
from route.words import gist, words


class Role(IntEnum):
    """In "Lovely walk, I need to buy milk and eggs and call Mum"."""

    OUTSIDE = 0  # "Lovely walk", "and"
    INSIDE = 1
    OPENS = 2  # "I": a task that needs no earlier words.
    VERB = 3  # "call": a task that shares the words before the first verb, "buy".
    THING = 4  # "eggs": a task that shares the words before the first thing, "milk".


TAGGER = Tagger(
    Path(__file__).with_name("pieces.npz"),
    {"splits": 2, "role": len(Role), "first_verb": 2, "first_thing": 2, "clause": 2, "group": 2},
)
SURE = 0.6  # That the sentence splits.
SURE_OF_WORD = 0.5
SURE_WITHOUT_COMMA = 0.9  # That a task ends where there is neither a comma nor a joining word.

_JOINING = frozenset({"and", "also", "then", "plus", "but", "so", "or", "oh", "um", "uh", "er", "erm", "anyway"})
_NO_NAME = re.compile(r"(?:(?:the|my|our|your|a|this|that|to ?dos?|tasks?|things) )*list")


def chance_of_split(text: str) -> float:
    marks = TAGGER.ask(text)
    return float(marks["splits"][:, 1].mean()) if marks else 0


def split(text: str, sure: float = SURE) -> list[Words]:
    """The words of each task, if the sentence holds several or is half news. Empty if it is one item, whole."""
    marks = TAGGER.ask(text)
    if marks is None or chance_of_split(text) < sure:
        return []
    written, tasks = text.split(), _tasks(text.split(), marks["role"])
    tasks = [(role, span) for role, found in tasks if (span := _trimmed(written, found))]
    if len(tasks) < 2:
        left_out = [word for _, (start, end) in tasks for word in written[:start] + written[end:]]
        return [(span,) for _, span in tasks if len(gist(" ".join(left_out)).split()) > 1]
    if "list" in words(" ".join(written[tasks[-1][1][1] :][:7])) and tasks[-1][0] is Role.THING:
        # "Put cream" makes no sense without "on the shopping list", and "cream" does.
        return [piece[-1:] for piece in _with_openings(tasks, marks)]
    return [_joined(piece) for piece in _with_openings(tasks, marks)]


def clauses(text: str) -> list[Span]:
    """The parts that could each be a sentence, without the words that join them."""
    written, marks = text.split(), TAGGER.ask(text)
    starts = [at for at in range(1, len(written)) if marks and marks["clause"][at, 1] > 0.5]
    spans = (_trimmed(written, span) for span in zip([0, *starts], [*starts, len(written)], strict=True))
    return [span for span in spans if span]


def group(text: str) -> Span | None:
    """The words that name a list: "shopping list" in "Add oat milk to the shopping list"."""
    written = text.split()
    ends = [at + 1 for at, word in enumerate(written) if words(word) == ["list"]]
    if not ends or (marks := TAGGER.ask(text)) is None:
        return None
    named = marks["group"][:, 1] > 0.5
    for end in reversed(ends):
        start = end
        while start and named[start - 1]:
            start -= 1
        if start < end and not _NO_NAME.fullmatch(" ".join(words(" ".join(written[start:end])))):
            return start, end
    return None


def piece_text(text: str, words: Words) -> str:
    """The words as spoken, without the mark that ends each span. "p.m." keeps its stop."""
    written = text.split()
    spans = [*words[:-1], _trimmed(written, words[-1]) or words[-1]] if words else []
    parts = (" ".join(written[start:end]).rstrip(",;:!?\u2026\u2014 ") for start, end in spans)
    return " ".join(part if re.search(r"\.[^\W\d]\.$", part) else part.rstrip(".") for part in parts)


def _tasks(written: list[str], roles: Floats) -> list[tuple[Role, Span]]:
    """Each task's own words. None at all if some word might be lost to a doubtful mark."""
    kinds = np.stack([roles[:, Role.OUTSIDE], roles[:, Role.INSIDE], roles[:, Role.OPENS :].sum(axis=1)], axis=1)
    # The likeliest marks in which no task goes on without having begun, and commas, if there are any, part the tasks.
    commas = [word.endswith((",", ";", ":", ".")) for word in written]
    outside, inside, begins = range(3)
    best: dict[int, tuple[float, list[int]]] = {outside: (0.0, [])}
    for at, row in enumerate(np.log(kinds + 1e-9)):
        barred = {(outside, inside)}
        if not commas[at - 1] and gist(written[at - 1]) and gist(written[at]):
            cuts = [outside, begins] if any(commas[:-1]) else [outside]
            barred |= {(last, cut) for last in (inside, begins) for cut in cuts if kinds[at, cut] < SURE_WITHOUT_COMMA}
            if roles[at, Role.OPENS :].argmax() == Role.THING - Role.OPENS:  # "Oat milk" is not two things.
                barred |= {(inside, begins), (begins, begins)}
        before = {kind: [one for last, one in best.items() if (last, kind) not in barred] for kind in range(3)}
        chosen = {kind: max(paths) for kind, paths in before.items() if paths}
        best = {kind: (score + row[kind], [*path, kind]) for kind, (score, path) in chosen.items()}
    path = max(best.values())[1]
    if np.sort(kinds[np.arange(len(path)), path])[:2].mean() < SURE_OF_WORD:
        return []
    tasks: list[tuple[Role, Span]] = []
    for at, kind in enumerate(path):
        if kind == begins:
            tasks.append((Role(Role.OPENS + int(roles[at, Role.OPENS :].argmax())), (at, at + 1)))
        elif kind == inside:
            tasks[-1] = tasks[-1][0], (tasks[-1][1][0], at + 1)
    return tasks


def _with_openings(tasks: list[tuple[Role, Span]], marks: dict[str, Floats]) -> list[Words]:
    """Each task as an opening, which may be empty, and its own words."""

    def likeliest(question: str, start: int, end: int) -> int:
        return start + int(marks[question][start:end, 1].argmax()) if start < end else start - 1

    pieces: list[Words] = []
    before_verb = before_thing = (0, 0)
    for index, (role, (start, end)) in enumerate(tasks):
        things_follow = index + 1 < len(tasks) and tasks[index + 1][0] is Role.THING
        if role is Role.THING and pieces:
            pieces.append((before_thing, (start, end)))
            continue
        thing = likeliest("first_thing", start + 1, end) if things_follow else start
        before_thing = (start, thing)
        if role is Role.VERB and pieces:
            pieces.append((before_verb, (start, end)))
        else:
            before_verb = (start, likeliest("first_verb", start, end))
            pieces.append((before_thing, (thing, end)))
    return pieces


def _joined(piece: Words) -> Words:
    (start, end), (own_start, own_end) = piece
    return piece[1:] if start == end else ((start, own_end),) if end == own_start else piece


def _trimmed(written: list[str], span: Span) -> Span | None:
    """Without the words at its end that only lead to the next part. "I think so." keeps its last word."""
    start, end = span
    while start < end < len(written) and _JOINING.issuperset(words(written[end - 1])):
        end -= 1
    return (start, end) if start < end else None
