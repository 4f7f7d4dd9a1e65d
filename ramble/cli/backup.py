from typing import Annotated

import typer

from ramble.cli.options import Flags, with_flags
from ramble.cli.output import say


@with_flags
def backup(
    flags: Flags,
    if_configured: Annotated[bool, typer.Option("--if-configured", help="Do nothing if no backup is set up.")] = False,
) -> None:
    """Make an encrypted copy of the repository and the audio, with restic."""
    from ramble.backup import back_up, is_configured

    settings = flags.settings()
    if is_configured(settings) or not if_configured:
        with flags.existing_memory() as memory:
            say(back_up(settings, memory))
