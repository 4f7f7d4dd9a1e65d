from pathlib import Path
from typing import Annotated

import typer

from ramble.cli.options import Flags, with_flags
from ramble.cli.output import say


@with_flags
def init(
    flags: Flags,
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="Default: the configured one.")] = None,
) -> None:
    """Make a memory repository, or adopt a folder without overwriting anything."""
    with Flags(flags.given | ({"repo": str(folder)} if folder else {})).memory() as memory:
        made = memory.create()
        say(f"{memory.root} is ready" + (f", with a new {', '.join(made)}." if made else "; nothing was missing."))
