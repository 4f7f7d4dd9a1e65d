from typing import Annotated

import typer

from ramble.cli.options import Flags, with_flags
from ramble.output import describe_due, say
from ramble.text import credit


@with_flags
def revert(
    flags: Flags, items: Annotated[list[str], typer.Argument(metavar="ITEM...", help="Ids from `ramble brief`.")]
) -> None:
    """Put an item back as it was before ramble closed, moved or rested it."""
    from ramble.memory import corrections, lookup

    with flags.existing_memory() as memory:
        corrections.revert(memory, *items)
        state = memory.state()
        for item in map(state.get, dict.fromkeys(lookup.item_id(memory, name) for name in items)):
            say(f"  {item.id}  {item.status:<7}  {item.text}{credit(item.author)}{describe_due(item.due)}")
