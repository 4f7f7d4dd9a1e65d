from ramble.cli.options import Flags, ItemWords, with_flags
from ramble.output import say_revision


@with_flags
def done(flags: Flags, item: ItemWords) -> None:
    """Close a live item, or several by their ids."""
    from ramble.memory import corrections

    with flags.existing_memory() as memory:
        say_revision(corrections.done(memory, *item).revisions[-1])
