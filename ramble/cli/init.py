import shutil
from pathlib import Path
from typing import Annotated

import typer

from ramble.cli.options import Flags, with_flags
from ramble.output import say, warn


@with_flags
def init(
    flags: Flags,
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="Default: the configured one.")] = None,
    claude_hooks: Annotated[
        bool,
        typer.Option("--claude-hooks", help="Have Claude Code sessions there start with brief and end with close."),
    ] = False,
) -> None:
    """Make a memory repository, or adopt a folder without overwriting anything."""
    from ramble.memory import hooks

    with Flags(flags.given | ({"repo": str(folder)} if folder else {})).memory() as memory:
        memory.files.place.unmark()
        made = memory.create()
        say(f"{memory.root} is ready" + (f", with a new {', '.join(made)}." if made else "; nothing was missing."))
        if claude_hooks:
            say(f"{hooks.SETTINGS} {'now has' if hooks.add(memory) else 'already has'} the start and end hooks.")
            if not shutil.which("ramble"):
                warn("The hooks call `ramble`, which is not on your PATH. They fail until it is.")
