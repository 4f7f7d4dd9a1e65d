"""Choosing the recordings to go over again, and whether Whisper has to hear each."""

from collections.abc import Sequence
from datetime import datetime

from ramble.filing.resources import Resources
from ramble.filing.work import Redo
from ramble.memory import lookup
from ramble.privacy import audio_copies


def work_for(
    resources: Resources, names: Sequence[str], since: datetime | None, fallbacks: bool, route_only: bool
) -> list[Redo]:
    """An undone recording is filed again only when it is named."""
    chosen = [lookup.recording(resources.memory, name) for name in names]
    if since or fallbacks:
        chosen += [
            ledger
            for ledger in resources.memory.ledgers(since)
            if not ledger.undone and (not fallbacks or ledger.fact("fallback") not in (None, "none"))
        ]
    whisper_now = resources.scheduler.survey(resources.settings.whisper).whisper_name if fallbacks else None

    work, warn = [], resources.warn
    for ledger in sorted({one.path: one for one in chosen}.values(), key=lambda one: one.recorded_at):
        if ledger.kind == "note" or ledger.waiting:
            continue
        by_stand_in = "whisper" in (ledger.fact("fallback") or "") and ledger.fact("whisper") != whisper_now
        hear = ledger.kind == "audio" and not route_only and (by_stand_in or not fallbacks)
        copy = audio_copies.find(ledger.id) if hear and not ledger.held else None
        if hear and ledger.held:
            warn(f"{ledger.source}: some of it is held, so it is only routed again. `ramble review` settles that.")
        elif hear and not copy:
            warn(f"{ledger.source}: this machine has no copy of the audio, so it is only routed again.")
        work.append(Redo(ledger, audio=copy, size=copy.stat().st_size if copy else 0))
    return work
