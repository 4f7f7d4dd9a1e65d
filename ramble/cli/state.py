from typing import TYPE_CHECKING, Annotated

import typer

from ramble.cli.options import Flags, Json, with_flags
from ramble.output import describe_due, say, say_json, warn
from ramble.text import count, credit

if TYPE_CHECKING:
    from ramble.memory import Memory


@with_flags
def state(
    flags: Flags,
    everything: Annotated[bool, typer.Option("--all", help="Also the items that rest outside state.md.")] = False,
    maybe: Annotated[bool, typer.Option("--maybe", help="Instead, what ramble was unsure of and asks about.")] = False,
    json: Json = False,
) -> None:
    """Show what is live."""
    from ramble.json_keys import item_record
    from ramble.memory import Status

    with flags.memory() as memory:
        if maybe:
            return _suggestions(memory, json)
        items = memory.state()
        shown = items.live + (items.resting() if everything else [])
        for item in shown:
            if json:
                say_json(item_record(item))
            else:
                since = str(item.since.date()) if item.since else "by hand"
                aside = " (resting)" if item.status is Status.RESTING else " (pinned)" if item.pinned else ""
                group = f"{item.group}: " if item.group else ""
                say(f"{item.id}  {since:<10}  {group}{item.text}{credit(item.author)}{describe_due(item.due)}{aside}")
        if not shown:
            warn(f"Nothing is live in {memory.root}.")
        if not (everything or json) and (resting := len(memory.index.item_ids(Status.RESTING))):
            warn(f"`ramble state --all` also lists {count(resting, 'resting item')}.")


def _suggestions(memory: "Memory", json: bool) -> None:
    from ramble.json_keys import suggestion_record
    from ramble.memory.suggestions import unanswered

    found = unanswered(memory, memory.state())
    for one in found:
        if json:
            say_json(suggestion_record(one))
        else:
            say(f"{one.line.id}  {one.ledger.recorded_at.date()}  {one.line.text}{credit(one.ledger.author)}")
            say(f"{'':<22}  {one.question}")
    if not json:
        warn(
            "Answer with `ramble fix ID yes` or `no`, or in `ramble review`." if found else "Nothing awaits an answer."
        )
