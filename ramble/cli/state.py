from typing import Annotated

import typer

from ramble.cli.options import Flags, Json, with_flags
from ramble.output import say, say_json, warn
from ramble.text import count


@with_flags
def state(
    flags: Flags,
    everything: Annotated[bool, typer.Option("--all", help="Also the items that rest outside state.md.")] = False,
    json: Json = False,
) -> None:
    """Show what is live."""
    from ramble.memory import Status
    from ramble.views import item_record

    with flags.memory() as memory:
        items = memory.state()
        shown = items.live + (items.resting() if everything else [])
        for item in shown:
            if json:
                say_json(item_record(item))
            else:
                since = str(item.since.date()) if item.since else "by hand"
                aside = " (resting)" if item.status is Status.RESTING else " (pinned)" if item.pinned else ""
                say(f"{item.id}  {since:<10}  {item.text}{aside}")
        if not shown:
            warn(f"Nothing is live in {memory.root}.")
        if not (everything or json) and (resting := len(memory.index.item_ids(Status.RESTING))):
            warn(f"`ramble state --all` also lists {count(resting, 'resting item')}.")
