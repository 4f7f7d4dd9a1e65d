"""`ramble eval`."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ramble.cli.options import Flags, Json, with_flags
from ramble.errors import RambleError, UsageError
from ramble.output import say, say_json, warn

if TYPE_CHECKING:
    from ramble.config import Settings
    from route import Correction, Decision
    from route.evaluation import Score
    from route.labelled import LabelledMemo

LabelledSet = Annotated[
    Path | None, typer.Argument(metavar="[SET]", help="Labelled memos in JSON Lines (default: ramble's own).")
]
Predictions = Annotated[
    Path | None, typer.Option(metavar="OUT", help="Write the router's answers in the set's format.")
]


@dataclass(frozen=True)
class Trial:
    """One router's run over the set."""

    answers: "list[list[Decision]]"
    score: "Score"
    questions: int
    seconds: float

    @property
    def router(self) -> str:
        deciders = {one.by for decisions in self.answers for one in decisions}
        return " and ".join(sorted(deciders - {"command"})) or "command"


@with_flags
def eval(flags: Flags, path: LabelledSet = None, predictions: Predictions = None, json: Json = False) -> None:
    """Score a router on a labelled set, beside the embedded one, with your charter and corrections. Files nothing."""
    from route.labelled import SHIPPED, SetError, format_set, read_set

    path = path or SHIPPED
    try:
        memos = read_set(path)
    except SetError as error:
        raise RambleError(str(error)) from error
    if predictions:
        _check_target(predictions, path)
    settings = flags.settings()
    corrections = _corrections(settings, memos)
    chosen = _try(settings, memos, corrections)
    alone = [_try(settings.model_copy(update={"router": "embedded"}), memos, corrections)] if chosen.questions else []
    if json:
        say_json(_record(chosen) | ({"embedded": _record(alone[0])} if alone else {}))
    else:
        _draw([*alone, chosen])
    if predictions:
        relabelled = (memo.relabelled(decisions) for memo, decisions in zip(memos, chosen.answers, strict=True))
        predictions.write_text(format_set(relabelled), encoding="utf-8")


def _check_target(predictions: Path, labelled: Path) -> None:
    """Before the run, which can take a language model many minutes."""
    if predictions.exists() and predictions.samefile(labelled):
        raise UsageError(f"{predictions} is the set itself, and its labels would be lost. Name another file.")
    if predictions.is_dir() or not predictions.parent.is_dir():
        raise UsageError(f"Cannot write {predictions}. Name a file in a folder that exists.")


def _try(settings: "Settings", memos: "list[LabelledMemo]", corrections: "list[Correction]") -> Trial:
    from rich.console import Console
    from rich.progress import track

    from models import Scheduler
    from route import ChosenRouter, Memo
    from route.evaluation import Score, predict

    scheduler, charter = Scheduler(settings.policy, warn), settings.memory().files.read("CHARTER.md")
    router = ChosenRouter(settings.router, scheduler, warn, say=warn, charter=charter, corrections=corrections)
    console = Console(stderr=True)
    try:
        router.route(Memo(()))  # Loading and the self-test are not timed.
        started = time.monotonic()
        shown = track(memos, "Routing", console=console, transient=True, disable=not console.is_terminal)
        answers = [predict(memo.memo(), router, settings.phrases) for memo in shown]
        seconds = time.monotonic() - started
    finally:
        scheduler.release()
    score = Score()
    for memo, decisions in zip(memos, answers, strict=True):
        score.add(memo, decisions)
    return Trial(answers, score, router.tally.questions, seconds)


def _corrections(settings: "Settings", memos: "list[LabelledMemo]") -> "list[Correction]":
    from ramble.filing.effects import lessons
    from route.evaluation import unseen

    memory = settings.memory()
    if corrections := unseen(lessons(memory), memos) if memory.exists else []:
        warn(f"Using the corrections in {settings.repo}.")
    return corrections


def _record(trial: Trial) -> dict[str, Any]:
    from route import Route

    score = trial.score
    confusion = {label: {route: score.confusion[label, route] for route in Route} for label in Route}
    figures = {"accuracy": round(score.accuracy, 4), **vars(score), "confusion": confusion}
    return {"router": trial.router, **figures, "questions": trial.questions, "seconds": round(trial.seconds, 2)}


def _draw(trials: list[Trial]) -> None:
    from route import Route

    for title in (columns := [_column(trial) for trial in trials])[0]:
        say("".join(f"{cell:<26}" for cell in (title, *(column[title] for column in columns))).rstrip())
    say()
    say(f"{'Label, then routed to':<26}" + "".join(f"{route:>9}" for route in Route))
    for label in Route:
        say(f"{label:<26}" + "".join(f"{trials[-1].score.confusion[label, route]:>9}" for route in Route))


def _column(trial: Trial) -> dict[str, str]:
    score = trial.score
    shares = (
        ("Routed right", score.right, score.sentences),
        ("Keepers discarded", score.keepers_discarded, score.keepers),
        ("Items closed rightly", score.closed_rightly, score.to_close),
        ("Items closed wrongly", score.closed_wrongly, score.sentences),
        ("Closes only suggested", score.closes_suggested, score.to_close),
        ("Items moved rightly", score.moved_rightly, score.to_move),
        ("Items moved wrongly", score.moved_wrongly, score.sentences),
        ("Moves only suggested", score.moves_suggested, score.to_move),
        ("Suggestions raised", score.suggestions, score.sentences),
        ("Sentences split rightly", score.split_rightly, score.to_split),
        ("Single tasks left whole", score.left_whole, score.to_leave_whole),
        ("Due dates right", score.dated_rightly, score.to_date),
        ("Dates where there is none", score.dated_wrongly, score.to_leave_undated),
        ("Repeats noticed", score.repeated_rightly, score.to_repeat),
        ("Wrongly taken as repeats", score.repeated_wrongly, score.sentences),
    )
    return {
        "Router": trial.router,
        **{title: f"{part} of {whole} ({part / whole:.1%})" for title, part, whole in shares if whole},
        "Questions": str(trial.questions),
        "Time": f"{trial.seconds:.1f} s, {1000 * trial.seconds / score.sentences:.0f} ms a sentence",
    }
