"""Forgetting, beyond the repository's files: the audio, held words, the search index and git's history."""

import shlex
from collections.abc import Callable, Sequence

from ramble import audio, backup, held
from ramble.config import Settings
from ramble.errors import RambleError
from ramble.intake import Intake
from ramble.memory import Ledger, Line, Memory
from ramble.memory.forget import Forgotten, forget
from ramble.memory.ledger import LineRoute
from ramble.memory.purge import purge, remains


def finish(settings: Settings, memory: Memory, warn: Callable[[str], None]) -> None:
    """Does whatever is left of a `forget`, whether it was given just now, came with a sync, or was killed."""
    if not memory.forgetting():
        return
    from ramble.recall.index import Index

    with memory.locked():
        memory.recover()
        for path in memory.forgetting():
            try:
                if (memory.root / path).exists():
                    _silence(memory.ledger(path))
            except RambleError as error:
                warn(f"{error} Delete that copy yourself.")
        held.tidy(memory)
        Index(settings, warn).purge()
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
            audio.silence(copy.digest[:12], audio.secret_spans(lines))
        else:
            audio.delete(copy.digest[:12])


def what_remains(settings: Settings, memory: Memory, forgotten: Forgotten, wanted: str) -> list[str]:
    """Each place that still has the words, with what to do about it."""
    ledger = forgotten.ledger
    in_git = remains(memory.git, ledger)
    found = [
        f"{place} holds the same words, said again or edited by hand. Forget or edit them there too."
        for place in forgotten.still_in
    ]
    if in_git.pushed:
        found.append(
            f"Commits that were pushed to {' and '.join(in_git.pushed)}. To replace them, run `ramble forget "
            f"{shlex.quote(wanted)} --pushed`, then `ramble sync` on your other machines, and "
            "`git gc --prune=now` in the remote."
        )
    found += [f"{name} in git. Once you no longer need it, drop it and forget again." for name in in_git.elsewhere]
    if backup.may_hold(settings, memory, ledger.revisions[0].at):
        found.append("Backups made until now. `ramble backup --drop-older` makes a new one and deletes them.")
    originals = Intake(memory).originals(one.digest for one in ledger.fingerprints)
    found += [f"The original, {path}. Delete it there and on the device that made it." for path in originals]
    if not originals and ledger.source != "typed" and ledger.kind != "note":
        found.append("Perhaps the original, in an archive or on the device that made it. Delete it there.")
    return found
