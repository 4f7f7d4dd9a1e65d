from typing import Annotated

import typer

from ramble.cli.options import Flags, with_flags
from ramble.output import say, say_revision, warn


@with_flags
def close(
    flags: Flags,
    note: Annotated[str, typer.Option(metavar="TEXT", help="Where things stand, for the next brief.")] = "",
    by: Annotated[str | None, typer.Option(metavar="NAME", help="Who wrote the note, if not the owner.")] = None,
) -> None:
    """Close the day: record hand edits, clear ticked items, leave a handoff, commit and sync."""
    from ramble.filing import typed, upkeep
    from ramble.memory import close as closing
    from ramble.memory import journal, sync

    with flags.existing_memory() as memory:
        closed = closing.close(memory, note, typed.author(by))
        if closed.edited and not memory.commit_failure:
            say(f"Committed your edits to {', '.join(closed.edited)}.")
        for revision in closed.by_hand:
            say_revision(revision)
        if closed.ledger:
            say(f"Closed in {closed.ledger.day}: {journal.handoff(closed.ledger.revisions[-1])}")
            say_revision(closed.ledger.revisions[-1])
        elif not closed.edited:
            say("Nothing is new since the last close.")
        if not memory.commit_failure and sync.has_remote(memory):
            try:
                say(upkeep.sync(flags.settings(), memory, warn, asked=False).summary)
            except sync.NotAskedFor as refusal:
                say(str(refusal))
