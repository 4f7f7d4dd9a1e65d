from ramble.cli.options import Flags, with_flags
from ramble.cli.output import say, warn


@with_flags
def sync(flags: Flags) -> None:
    """Merge what other machines have filed, and send them what this one has."""
    from ramble import upkeep

    with flags.existing_memory() as memory:
        say(upkeep.sync(flags.settings(), memory, warn).summary)
