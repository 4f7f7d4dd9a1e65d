"""The short test by which a language model earns each kind of question, and which says how to read its answers."""

import hashlib
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from functools import cache
from pathlib import Path
from statistics import fmean, linear_regression

from models import Llm
from route.prompt import FIXED, Kind, Question

CASES = Path(__file__).with_suffix(".toml")
PASS_MARK = 0.9  # A model that guesses reaches it about once in 500 tries.
MOST_SURE = 1.5


@dataclass(frozen=True)
class Mark:
    """How a model did on one kind of question."""

    asked: int
    unanswered: int  # It said something other than yes or no.
    ordered: float  # The share of pairs, of a true yes and a true no, in which it was surer of the true yes.
    slope: float
    intercept: float

    @property
    def passed(self) -> bool:
        return self.ordered >= PASS_MARK

    def lean(self, odds: float) -> float:
        """An answer on the model's own scale, where 1 is its usual answer to a true yes, and -1 to a true no."""
        return max(-MOST_SURE, min(MOST_SURE, self.slope * odds + self.intercept))

    def __str__(self) -> str:
        if self.unanswered * 2 > self.asked:
            return "it did not answer yes or no"
        return f"it told yes from no in {self.ordered:.0%} of pairs, of {PASS_MARK:.0%} needed"


Marks = dict[Kind, Mark]
AT_ITS_WORD = Mark(0, 0, 0, slope=1 / 3, intercept=0)  # For a model that has to be used without a pass.


def known_marks(llm: Llm) -> Marks:
    """Of the kinds that it has been tested on."""
    return {Kind(kind): Mark(*mark) for kind, mark in (llm.recall(_version()) or {}).items()}


def take_test(llm: Llm, say: Callable[[str], None]) -> Marks:
    """Asks only what this model has not been asked before. Each kind is kept at once, so a stopped test goes on."""
    marks = known_marks(llm)
    if len(marks) == len(Kind):
        return marks
    say(f"Testing {llm.name}, once. {'' if llm.on_gpu else 'On a CPU that takes some minutes.'}".strip())
    for kind in Kind:
        if kind not in marks:
            if not llm.on_gpu:
                say(f"Test {len(marks) + 1} of {len(Kind)}: {kind.purpose}.")
            marks[kind] = _examine(llm, kind)
            llm.remember(_version(), {kind: astuple(mark) for kind, mark in marks.items()})
    if any(mark.passed for mark in marks.values()):  # A plain failure is for the caller to say, with what follows.
        say(verdict(llm.name, marks))
    return marks


def verdict(name: str, marks: Marks) -> str:
    passed, failed = ([kind.purpose for kind in marks if marks[kind].passed is wanted] for wanted in (True, False))
    if not (passed and failed):
        return f"{name} {'passed' if passed else 'failed'} its self-test."
    return f"{name} passed its self-test, except for {' and '.join(failed)}."


def cases(kind: Kind) -> list[tuple[Question, bool]]:
    """A yes and a no by turns."""
    table = tomllib.loads(CASES.read_text(encoding="utf-8"))[kind]
    return [
        (Question(kind, *([case] if isinstance(case, str) else case)), yes)
        for pair in zip(table["yes"], table["no"], strict=True)
        for case, yes in zip(pair, (True, False), strict=True)
    ]


def _examine(llm: Llm, kind: Kind) -> Mark:
    """It ends as soon as no later answer could make it a pass."""
    answers: list[tuple[float | None, bool]] = []
    pairs = (len(questions := cases(kind)) // 2) ** 2
    for question, yes in questions:
        answers.append((llm.odds_of_yes(FIXED, str(question)), yes))
        if sum(_faults(answers)) > (1 - PASS_MARK) * pairs + 1e-9:
            break
    given = [(odds, 1 if yes else -1) for odds, yes in answers if odds is not None]
    line = linear_regression(*zip(*given, strict=True)) if len({odds for odds, _ in given}) > 1 else (0, 0)
    return Mark(len(answers), len(answers) - len(given), round(1 - fmean(_faults(answers)), 4), *line)


def _faults(answers: Sequence[tuple[float | None, bool]]) -> list[float]:
    """For each pair of a true yes and a true no. A tie is half a fault."""
    yeses, noes = ([odds for odds, yes in answers if yes is wanted] for wanted in (True, False))
    return [1 if yes is None or no is None else (yes < no) + (yes == no) / 2 for yes in yeses for no in noes]


@cache
def _version() -> str:
    """New questions, or new wording, make a new test."""
    questions = "".join(question.answered(yes) for kind in Kind for question, yes in cases(kind))
    return f"self-test {hashlib.sha256((FIXED + questions).encode()).hexdigest()[:12]}"
