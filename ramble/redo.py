"""Choosing the recordings to go over again, and whether Whisper has to hear each."""

from collections.abc import Sequence
from datetime import datetime

from ramble import audio
from ramble.memory import Ledger, lookup
from ramble.memory.ledger import Action
from ramble.task import Task
from ramble.workbench import Workbench


def tasks_for(
    bench: Workbench, names: Sequence[str], since: datetime | None, fallbacks: bool, route_only: bool
) -> list[Task]:
    """An undone recording is filed again only when it is named."""
    chosen = [lookup.recording(bench.memory, name) for name in names]
    if since or fallbacks:
        chosen += [
            ledger
            for ledger in bench.memory.ledgers(since)
            if not ledger.undone and (not fallbacks or ledger.fact("fallback") not in (None, "none"))
        ]
    whisper_now = bench.scheduler.survey(bench.settings.whisper).whisper_name if fallbacks else None

    tasks = []
    for ledger in sorted({one.path: one for one in chosen}.values(), key=lambda one: one.recorded_at):
        if ledger.kind == "note" or ledger.waiting:
            continue
        hear = ledger.kind == "audio" and not route_only and (not fallbacks or _heard_by_stand_in(ledger, whisper_now))
        if hear and ledger.held:
            bench.warn(
                f"{ledger.source}: some of it is held, so it is only routed again. `ramble review` settles that."
            )
            hear = False
        copy = audio.find(ledger.id) if hear else None
        if hear and not copy:
            bench.warn(f"{ledger.source}: this machine has no copy of the audio, so it is only routed again.")
        tasks.append(Task(ledger, Action.REDO, audio=copy, size=copy.stat().st_size if copy else 0))
    return tasks


def _heard_by_stand_in(ledger: Ledger, whisper_now: str | None) -> bool:
    return "whisper" in (ledger.fact("fallback") or "") and ledger.fact("whisper") != whisper_now
