"""Forgetting, beyond the repository's files: the audio, held words, the search index and git's history."""

from collections.abc import Callable, Sequence

from ramble.config import Settings
from ramble.errors import RambleError
from ramble.memory import Ledger, Line, Memory
from ramble.memory.forget import forget, forget_titles_left_over
from ramble.memory.ledger import LineRoute
from ramble.memory.purge import purge, remains
from ramble.privacy import audio_copies, held


def finish(settings: Settings, memory: Memory, warn: Callable[[str], None]) -> None:
    """Does whatever is left of a `forget`, whether it was given just now, came with a sync, or was killed."""
    if not memory.forgetting():
        return
    from ramble.recall.indexer import Indexer

    with memory.locked():
        memory.recover()
        forget_titles_left_over(memory)
        for path in memory.forgetting():
            try:
                if (memory.root / path).exists():
                    _silence(memory.ledger(path))
            except RambleError as error:
                warn(f"{error} Delete that copy yourself.")
        held.tidy(memory)
        Indexer(settings, warn).purge()
        purge(memory)
        memory.end_forgetting()


def take_back(settings: Settings, memory: Memory, lines: Sequence[Line], warn: Callable[[str], None]) -> None:
    """Forgets what a take filed, now that the next one has called it off the record and holds its words."""
    try:
        *_, forgotten = [forget(memory, line.id) for line in lines]
    except RambleError as error:
        return warn(f"The take before this one is still on file. {error}")
    finish(settings, memory, warn)
    if remains(memory.git, forgotten.ledger).pushed:
        warn(f"The take before this one had been pushed. `ramble forget {lines[0].id} --pushed` removes it there.")


def _silence(ledger: Ledger) -> None:
    """This machine may have filed the audio under the id of any of its copies."""
    lines = ledger.lines.values()
    for copy in ledger.fingerprints:
        if any(line.route not in (LineRoute.FORGOTTEN, LineRoute.PRIVATE) for line in lines):
            audio_copies.silence(copy.digest[:12], audio_copies.secret_spans(lines))
        else:
            audio_copies.delete(copy.digest[:12])
