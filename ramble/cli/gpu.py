from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from ramble.cli.options import Flags, Json, with_flags
from ramble.output import say, say_json

if TYPE_CHECKING:
    from models import Survey

_WIDTH = 32


@with_flags
def gpu(flags: Flags, json: Json = False) -> None:
    """Show who holds the graphics card's memory, and what ramble would do now. Changes nothing."""
    from models import Scheduler

    settings = flags.settings()
    survey = Scheduler(settings.policy, say).survey(settings.whisper)
    if json:
        say_json(_record(survey))
    else:
        _draw(survey, may_fall_back=settings.router == "auto")


def _record(survey: "Survey") -> dict[str, Any]:
    snapshot = survey.snapshot
    cards = [
        {
            **{key: getattr(card, key) for key in ("uuid", "name", "total_mib", "free_mib", "visible")},
            "holders": [{"name": name, "mib": mib} for name, mib in snapshot.holders(card)],
        }
        for card in snapshot.cards
    ]
    keys = ("name", "size_mib", "vram_mib", "context", "ours", "pinned")
    return {
        "cards": cards,
        "ollama": [{key: getattr(each, key) for key in keys} for each in snapshot.residents],
        "whisper": {"name": survey.whisper_name, **_step(survey.whisper)},
        "llm": survey.llm and _step(survey.llm),
    }


def _step(step: Any) -> dict[str, Any]:
    name = type(step).__name__.lower()
    fields = {key: value for key, value in asdict(step).items() if key != "resident"}
    return {"action": "run" if name.endswith("plan") else name, **fields}


def _draw(survey: "Survey", may_fall_back: bool) -> None:
    from models.plan import Refuse
    from models.snapshot import gib

    snapshot = survey.snapshot
    for card in snapshot.cards:
        say(f"{card.name}, {gib(card.total_mib)}{'' if card.visible else ' (hidden by CUDA_VISIBLE_DEVICES)'}")
        taken_mib = 0
        for name, mib in snapshot.holders(card):
            start = min(_WIDTH - 1, round(_WIDTH * taken_mib / card.total_mib))
            taken_mib += mib
            length = max(1, min(_WIDTH, round(_WIDTH * taken_mib / card.total_mib)) - start)
            bar = " " * start + ("." if name == "free" else "#") * length
            say(f"  [{bar:<{_WIDTH}}] {gib(mib):>9}  {name}")
        say()
    for each in snapshot.residents:
        if not snapshot.ollama_is_local or each.vram_mib < each.size_mib or not snapshot.cards:
            where = f"{gib(each.vram_mib)} of it on a GPU" if each.vram_mib else "on the CPU"
            host = "Ollama" if snapshot.ollama_is_local else "Ollama on another host"
            say(f"{host} holds {each.name}: {gib(each.size_mib)}, {where}.")
    say(f"Speech ({survey.whisper_name}): {survey.whisper.reason}")
    embedded = survey.llm is None or (may_fall_back and isinstance(survey.llm, Refuse))
    reasons = ["The embedded router runs on the CPU."] * embedded + ([survey.llm.reason] if survey.llm else [])
    say(f"Routing: {' '.join(reasons)}")
