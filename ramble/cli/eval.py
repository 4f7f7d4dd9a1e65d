"""`ramble eval`."""

import time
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


@with_flags
def eval(flags: Flags, path: LabelledSet = None, predictions: Predictions = None, json: Json = False) -> None:
    """Score a router on a labelled set, with your charter and corrections. Files nothing."""
    from route.evaluation import Score
    from route.labelled import SHIPPED, SetError, format_set, read_set

    path = path or SHIPPED
    try:
        memos = read_set(path)
    except SetError as error:
        raise RambleError(str(error)) from error
    if predictions:
        _check_target(predictions, path)
    started = time.monotonic()
    answers = _route(flags.settings(), memos)
    seconds = time.monotonic() - started
    score = Score()
    for memo, decisions in zip(memos, answers, strict=True):
        score.add(memo, decisions)
    routers = " and ".join(sorted({one.by for decisions in answers for one in decisions} - {"command"})) or "command"
    if json:
        say_json(_record(score, routers, seconds))
    else:
        _draw(score, routers, seconds)
    if predictions:
        relabelled = (memo.relabelled(decisions) for memo, decisions in zip(memos, answers, strict=True))
        predictions.write_text(format_set(relabelled), encoding="utf-8")


def _check_target(predictions: Path, labelled: Path) -> None:
    """Before the run, which can take a language model many minutes."""
    if predictions.exists() and predictions.samefile(labelled):
        raise UsageError(f"{predictions} is the set itself, and its labels would be lost. Name another file.")
    if predictions.is_dir() or not predictions.parent.is_dir():
        raise UsageError(f"Cannot write {predictions}. Name a file in a folder that exists.")


def _route(settings: "Settings", memos: "list[LabelledMemo]") -> "list[list[Decision]]":
    from rich.console import Console
    from rich.progress import track

    from models import Scheduler
    from route import choose_router
    from route.evaluation import predict, unseen

    scheduler = Scheduler(settings.policy, warn)
    charter, corrections = settings.memory().files.read("CHARTER.md"), unseen(_corrections(settings), memos)
    if corrections:
        warn(f"Using the corrections in {settings.repo}.")
    router = choose_router(settings.router, scheduler.llm, warn, charter=charter, corrections=corrections)
    console = Console(stderr=True)
    try:
        shown = track(memos, "Routing", console=console, transient=True, disable=not console.is_terminal)
        return [predict(memo.memo(), router, settings.phrases) for memo in shown]
    finally:
        scheduler.release()


def _corrections(settings: "Settings") -> "list[Correction]":
    from ramble.filing.effects import lessons

    memory = settings.memory()
    return lessons(memory) if memory.exists else []


def _record(score: "Score", routers: str, seconds: float) -> dict[str, Any]:
    from route import Route

    confusion = {label: {route: score.confusion[label, route] for route in Route} for label in Route}
    figures = {"accuracy": round(score.accuracy, 4), **vars(score), "confusion": confusion}
    return {"router": routers, **figures, "seconds": round(seconds, 2)}


def _draw(score: "Score", routers: str, seconds: float) -> None:
    from route import Route

    say(f"{'Router':<26}{routers}")
    for title, part, whole in (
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
    ):
        if whole:
            say(f"{title:<26}{part} of {whole} ({part / whole:.1%})")
    say(f"{'Time':<26}{seconds:.1f} s, {1000 * seconds / score.sentences:.1f} ms a sentence, loading included")
    say()
    say(f"{'Label, then routed to':<26}" + "".join(f"{route:>9}" for route in Route))
    for label in Route:
        say(f"{label:<26}" + "".join(f"{score.confusion[label, route]:>9}" for route in Route))
