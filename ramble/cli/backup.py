from typing import Annotated

import typer

from ramble.cli.options import Flags, with_flags
from ramble.output import say


@with_flags
def backup(
    flags: Flags,
    if_configured: Annotated[bool, typer.Option("--if-configured", help="Do nothing if no backup is set up.")] = False,
    drop_older: Annotated[
        bool, typer.Option("--drop-older", help="Then delete this machine's older snapshots, as after `forget`.")
    ] = False,
) -> None:
    """Make an encrypted copy of the repository and the audio, with restic."""
    from ramble.ritual.backup import LAST_BACKUP, back_up

    settings = flags.settings()
    worked_before = settings.memory().files.recall(LAST_BACKUP).get("good_at")  # Then silence would hide a fault.
    if settings.backs_up or worked_before or not if_configured:
        with flags.existing_memory() as memory:
            say(back_up(settings, memory, drop_older=drop_older))
