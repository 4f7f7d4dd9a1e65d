from typing import Annotated

import typer

from ramble.cli.options import Flags, with_flags
from ramble.output import heading, say, warn
from ramble.text import count


@with_flags
def forget(
    flags: Flags,
    wanted: Annotated[str, typer.Argument(metavar="ID", help="An utterance, or a whole recording.")],
    pushed: Annotated[
        bool, typer.Option("--pushed", help="Also replace the remote's history with one that has nothing forgotten.")
    ] = False,
) -> None:
    """Remove words from the files, the index, the audio copy and unpushed commits, for good."""
    from ramble.filing import upkeep
    from ramble.memory import sync
    from ramble.memory.forget import forget as forget_words
    from ramble.privacy import forgetting
    from ramble.ritual.remains import what_remains

    settings = flags.settings()
    with flags.existing_memory() as memory:
        forgotten = forget_words(memory, wanted)
        forgetting.finish(settings, memory, warn)
        if pushed:
            upkeep.sync(settings, memory, warn, asked=False)
            sync.purge_remote(memory)
        left = what_remains(settings, memory, forgotten, wanted)
        ending = "What remains:" if left else "No copy remains that ramble knows of."
        say(f"Forgot {count(len(forgotten.lines), 'utterance')} of {heading(forgotten.ledger)}. {ending}")
        for place in left:
            say(f"- {place}")
        if forgotten.titles:
            say("A topic's title had those words, and went too. `ramble rollup --rename` gives it another.")
