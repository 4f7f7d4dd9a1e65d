"""Reads the model-written, model-labelled sentences in `examples/`, and draws sentences from their patterns.

`{a|b}` stands for either, and `$name` for one of the choices in `slots.txt`. In the files about tasks:

    <I need to ^buy ~milk> and (eggs) and [call Mum], /then <I have to add tea to the *shopping list*>.

`<>` is a task that needs no earlier words, `[]` one that shares the words before `^`, and `()` one that shares those
before `~`. `/` begins a clause, and `**` names a list. A sentence with no brackets is one item, whole.
"""

import json
import random
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path

from route.date_phrases import phrases
from route.pieces import Role
from route.words import gist

HERE = Path(__file__).parent
MEMOS = HERE.parent / "router/memos"
UNKNOWN = -1
_PAST = re.compile(r"(?:\w+ ){0,3}(?:\w+[^e]ed|was|were|had|went|came|took|saw|made|did|said|told|found|sat) ", re.I)
_ASKING = re.compile(r".*\b(?:needs? to|ha(?:ve|s) to|got to|gotta|must|should|remind me to|I'll|is due) ", re.I)
_MARK = re.compile(r"[][<>()^~*/]")


@dataclass(frozen=True)
class Example:
    marked: str
    answers: dict[str, list[int]]  # For each question, an answer for each word.
    held_out: bool = False  # Under --validate.

    @property
    def text(self) -> str:
        return _MARK.sub("", self.marked)


def about_tasks() -> Iterator[Example]:
    chance = random.Random(0)
    written = [line for name in ("tidy", "spoken") for line in _lines(name)]
    for line in written:
        for marked in dict.fromkeys([line, _roughened(line, chance, 1)]):
            # A whole sentence may hold news, which its words alone do not tell from the news that is left out.
            plain = "<" in line or not re.search(r"[a-z], (?:so |and )?(?:I|it|that|gotta)\b|because| so ", line)
            yield _task_example(marked, {"splits", "group", *(["role"] if plain else [])}, _held_out(line))
    for name, known in (
        ("tasks", {"splits", "role", "clause", "group"}),
        ("context", {"splits", "group"}),
        ("clauses", {"clause"}),
    ):
        yield from (_task_example(_roughened(one, chance, 0.3), known) for one in _drawn(name, chance))
    labelled = {_MARK.sub("", line) for line in written}
    for text in _memo_sentences("state", english=True):
        if text not in labelled and re.search(",| and | so | but ", text):
            yield _task_example(text, {"splits"}, _held_out(text))
    for text in chance.sample(_memo_sentences("state", english=False), 300):
        yield _task_example(text, {"splits"}, _held_out(text))


def about_dates() -> Iterator[Example]:
    chance = random.Random(0)
    for line in _lines("dates-spoken"):
        yield from (_date_example(one, _held_out(line)) for one in (line, _roughened(line, chance, 1)))
    yield from (_date_example(_roughened(one, chance, 0.25)) for one in _drawn("dates", chance))


def _task_example(marked: str, known: set[str], held_out: bool = False) -> Example:
    said = marked.split()
    roles, inside = [], False
    for word in said:
        opened = next((role for mark, role in zip("<[(", list(Role)[2:], strict=True) if mark in word), None)
        roles.append(opened or (Role.INSIDE if inside else Role.OUTSIDE))
        inside = (inside or bool(opened)) and not re.search(r"[]>)]", word)
    if "<" not in marked:
        fillers = max(0, len(said) - len(gist(marked).split()))
        roles = [*[UNKNOWN] * (fillers + 1), *[Role.INSIDE] * len(said)][: len(said)]
        roles[0] = UNKNOWN if fillers else Role.OPENS
    answers = {
        "splits": [int("<" in marked)] * len(said),
        "role": roles,
        "clause": [int("/" in word) for word in said],
        "group": [int("*" in word or "".join(said[:at]).count("*") == 1) for at, word in enumerate(said)],
    }
    answers = {name: answers[name] for name in known}
    for name, mark in (("first_verb", "^"), ("first_thing", "~")):
        if mark in marked:  # It is looked for only within its own task.
            at = next(at for at, word in enumerate(said) if mark in word)
            start = max(index for index in range(at + 1) if roles[index] >= Role.OPENS)
            end = next((index for index in range(at + 1, len(said)) if roles[index] != Role.INSIDE), len(said))
            answers[name] = [int(index == at) if start <= index < end else UNKNOWN for index in range(len(said))]
    return Example(marked, answers, held_out)


def _date_example(marked: str, held_out: bool = False) -> Example:
    parts, open_ = [], []
    for word in marked.split():
        open_ += re.findall(r"[<(\[]", word)
        parts.append("[<(".index(open_[-1]) if open_ else UNKNOWN)
        del open_[len(open_) - len(re.findall(r"[]>)]", word)) :]
    return Example(marked, {"due": [int(part != UNKNOWN) for part in parts], "part_of_day": parts}, held_out)


def _roughened(marked: str, chance: random.Random, share: float) -> str:
    """As it might be spoken and heard: with fillers, or with its punctuation lost."""
    if chance.random() > share:
        return marked
    way, said = chance.random(), marked.split()
    if way < 0.35:
        first = marked if re.match(r"\W*I\b", marked) else re.sub("[A-Z]", lambda one: one[0].lower(), marked, count=1)
        return _sentence(f"{_expanded('$lead', chance)} {first}")
    if way < 0.6 and len(said) > 2:
        at = chance.randrange(1, len(said))
        filler = chance.choice(["um", "uh", "um", "uh", "er", "like", "you know"])
        comma = "," if " " in filler or filler == "like" or chance.random() < 0.7 else ""
        return " ".join([*said[: at - 1], said[at - 1].rstrip(",") + comma, filler + comma, *said[at:]])
    bare = re.sub(r"[,:.?](?= |$)", "", marked)
    return bare.lower() if way < 0.8 else f"{bare}." if way < 0.9 else marked.rstrip(".")


def _drawn(name: str, chance: random.Random) -> Iterator[str]:
    for line in _lines(name):
        times, pattern = re.fullmatch(r"(?:(\d+) )?(.*)", line).groups()
        yield from dict.fromkeys(_sentence(_expanded(pattern, chance)) for _ in range(int(times or 1)))


def _expanded(pattern: str, chance: random.Random) -> str:
    while True:
        before = pattern
        pattern = re.sub(r"\{([^{}]*)\}", lambda one: chance.choice(one[1].split("|")), pattern)
        if pattern == before:
            pattern = re.sub(r"\$([a-z]+)", lambda one: chance.choice(_slots()[one[1]]), pattern)
        if pattern == before:
            return pattern


def _sentence(marked: str) -> str:
    tidy = re.sub(r"\s*,[\s,]*", ", ", " ".join(marked.split())).replace("..", ".")
    return re.sub(r"\w", lambda one: one[0].upper(), tidy, count=1)


@cache
def _slots() -> dict[str, list[str]]:
    blocks = [block.split("\n", 1) for block in (HERE / "examples/slots.txt").read_text().strip().split("\n\n")[1:]]
    slots = {name[1:]: re.split(r"; |\n", choices) for name, choices in blocks}
    talk = [text[:-1] for text in _memo_sentences("journal", english=True) if re.fullmatch(r"[\w' ]{15,55}\.", text)]
    talk = [one for one in talk if not re.search(r"\b(?:and|but|so|then|need|have to|must|should)\b", one, re.I)]
    slots["talk"] = [_within(one) for one in talk]
    # What happened and what is to be done, in more words than could be written here, for dates to be added to.
    for name, label, opening in (("told", "journal", _PAST), ("todo", "state", _ASKING)):
        said = (text[:-1] for text in _memo_sentences(label, english=True) if re.fullmatch(r"[\w' ]{12,70}\.", text))
        fitting = (one for one in said if opening.match(one) and not any(phrases(one, datetime(2026, 1, 1))))
        slots[name] = [_within(one) for one in fitting]
    return slots


def _within(sentence: str) -> str:
    return sentence if re.match(r"I\b", sentence) else sentence[0].lower() + sentence[1:]


@cache
def _memo_sentences(label: str, english: bool) -> list[str]:
    paths = [path for path in sorted(MEMOS.glob("*.jsonl")) if ("languages" not in path.name) == english]
    said = (one for path in paths for line in path.read_text().splitlines() for one in json.loads(line)["sentences"])
    return sorted({one["text"] for one in said if one["label"] == label and not _MARK.search(one["text"])})


def _lines(name: str) -> list[str]:
    lines = (HERE / "examples" / f"{name}.txt").read_text().splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def _held_out(origin: str) -> bool:
    return zlib.crc32(origin.encode()) % 4 == 0
