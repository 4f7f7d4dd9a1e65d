from typing import Annotated

import typer

from ramble.cli.options import Flags, ItemWords, with_flags
from ramble.output import say


@with_flags
def pin(flags: Flags, item: ItemWords, off: Annotated[bool, typer.Option("--off", help="Unpin it.")] = False) -> None:
    """Keep an item in state.md however long the list grows."""
    from ramble.memory import corrections

    with flags.existing_memory() as memory:
        found = corrections.pin(memory, " ".join(item), not off)
        outcome = "Unpinned" if off else "Pinned"
        say(f"{outcome if found.since else 'Handwritten, so it always stays'}: {found.text}")
