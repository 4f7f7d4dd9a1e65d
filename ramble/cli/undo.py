from typing import Annotated

import typer

from ramble.cli.options import Flags, with_flags
from ramble.output import heading, say, say_revision


@with_flags
def undo(
    flags: Flags, recording: Annotated[str | None, typer.Argument(help="Default: whichever changed last.")] = None
) -> None:
    """Take back the last filing or correction. Again, and it goes further back."""
    from ramble.memory import corrections

    with flags.existing_memory() as memory:
        for ledger in corrections.undo(memory, recording):
            say(f"Undone: {heading(ledger)}")
            say_revision(ledger.revisions[-1])
            if ledger.undone and ledger.kind != "note":
                say(f"It stays unfiled until `ramble redo {ledger.id}`.")
