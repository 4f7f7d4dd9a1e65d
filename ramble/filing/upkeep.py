"""What the owner may ask for after filing: archiving the inbox, expiring audio copies, and syncing."""

import filecmp
import shutil
from collections.abc import Callable
from pathlib import Path

from ramble.config import Settings
from ramble.errors import RambleError
from ramble.filing.find import Finder
from ramble.filing.sitting import is_take
from ramble.memory import Memory, names
from ramble.memory.sync import Deletions, Synced
from ramble.memory.sync import sync as sync_clones
from ramble.privacy import audio_copies, forgetting, held

UNHEARD_DAYS = 7  # A take has no other copy, so one that Whisper could not make out is kept for the weekly review.


def tidy(settings: Settings, memory: Memory, finder: Finder, problem: Callable[[str], None]) -> None:
    if settings.archive and settings.inbox:
        for path, summary in list(finder.filed(settings.inbox)):
            # One that was cut off may yet be completed where it lies.
            if memory.ledger(summary.path).fact("whole") != "no":
                try:
                    _move(path, settings.archive / path.relative_to(settings.inbox))
                except OSError as error:
                    problem(f"{names.shown(path, summary.source)} is filed, but cannot be archived: {error.strerror}.")
    held.tidy(memory)
    expire_audio(settings, memory)


def expire_audio(settings: Settings, memory: Memory) -> None:
    if settings.keep_audio_days is None:
        return
    old, very_old = audio_copies.older_than(settings.keep_audio_days), audio_copies.older_than(UNHEARD_DAYS)
    for summary in memory.index.having("filed"):
        if summary.id in old and not (ledger := memory.ledger(summary.path)).undone:
            unheard = not ledger.lines or any(line.doubtful for line in ledger.utterances)
            if summary.id in very_old or not (unheard and is_take(ledger.source)):
                audio_copies.delete(summary.id)


def _move(source: Path, wanted: Path) -> None:
    target, number = wanted, 1
    while target.exists():
        # A phone that only sends will send again what was moved away.
        if not target.samefile(source) and filecmp.cmp(source, target, shallow=False):
            return source.unlink()
        number += 1
        target = wanted.with_stem(f"{wanted.stem} ({number})")
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(source, target)


def sync(
    settings: Settings,
    memory: Memory,
    warn: Callable[[str], None],
    *,
    asked: bool = True,
    unattended: bool = False,
    deleted: Deletions = "refuse",
) -> Synced:
    """Syncs, says what both machines edited, and forgets here what was forgotten elsewhere."""
    synced = sync_clones(memory, asked=asked, unattended=unattended, deleted=deleted)
    for conflict in synced.conflicts:
        warn(conflict)
    forgetting.finish(settings, memory, warn)
    held.tidy(memory)
    return synced


def sync_if_asked(settings: Settings, memory: Memory, warn: Callable[[str], None]) -> None:
    if settings.sync_after_filing and not memory.commit_failure:
        try:
            sync(settings, memory, warn, asked=False, unattended=True)
        except RambleError as error:
            warn(str(error))
