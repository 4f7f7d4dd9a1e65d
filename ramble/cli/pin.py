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
        say(
            f"{'Handwritten, so it always stays' if not found.since else 'Unpinned' if off else 'Pinned'}: {found.text}"
        )
