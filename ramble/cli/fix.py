from typing import Annotated

import typer

from ramble.cli.options import Flags, with_flags
from ramble.cli.output import say_revision
from ramble.errors import UsageError


@with_flags
def fix(
    flags: Flags,
    utterance: Annotated[str, typer.Argument(metavar="ID", help="From `ramble log`; its first letters will do.")],
    route: Annotated[str, typer.Argument(help="journal, state or discard.")],
) -> None:
    """Send an utterance elsewhere. The routers learn from it."""
    from ramble.memory import corrections
    from ramble.memory.ledger import ROUTES

    if route.lower() not in ROUTES:
        raise UsageError(f"There is no route called {route!r}. Use journal, state or discard.")
    with flags.existing_memory() as memory:
        say_revision(corrections.fix(memory, utterance, route.lower()).revisions[-1])
