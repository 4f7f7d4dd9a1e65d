from ramble.cli.options import Flags, with_flags
from ramble.output import say


@with_flags
def brief(flags: Flags) -> None:
    """Show the morning page: the last handoff, what is live, what is new and what is broken."""
    from ramble.ritual.brief import page

    with flags.existing_memory():
        for line in page(flags.settings()):
            say(line)
