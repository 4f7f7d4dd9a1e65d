from typing import Annotated

import typer

from ramble.cli.options import Flags, with_flags
from ramble.errors import UsageError
from ramble.output import say, warn


@with_flags
def sync(
    flags: Flags,
    restore: Annotated[
        bool, typer.Option("--restore-deleted", help="Put back journal files that the remote deleted.")
    ] = False,
    accept: Annotated[bool, typer.Option("--accept-deleted", help="Delete them here too.")] = False,
) -> None:
    """Merge what other machines have filed, and send them what this one has."""
    from ramble.filing import upkeep
    from ramble.memory.sync import Deletions

    if restore and accept:
        raise UsageError("Give --restore-deleted or --accept-deleted, not both.")
    deleted: Deletions = "restore" if restore else "accept" if accept else "refuse"
    with flags.existing_memory() as memory:
        say(upkeep.sync(flags.settings(), memory, warn, deleted=deleted).summary)
