"""Where forgotten words remain that only their owner can remove: backups, pushed commits and originals."""

import shlex

from ramble.config import Settings
from ramble.filing.find import Finder
from ramble.memory import Change, Memory
from ramble.memory.forget import Forgotten
from ramble.memory.purge import remains
from ramble.ritual import backup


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
    if settings.outbox and any(event.change is Change.FORGOTTEN for some in ledger.events.values() for event in some):
        found.append("The phone's copy of the outbox, until it next syncs, and any calendar that imported agenda.ics.")
    originals = Finder(memory).originals(copy.digest for one in (ledger, *forgotten.kin) for copy in one.fingerprints)
    found += [f"The original, {path}. Delete it there and on the device that made it." for path in originals]
    if not originals and ledger.source != "typed" and ledger.kind != "note":
        found.append("Perhaps the original, in an archive or on the device that made it. Delete it there.")
    return found
