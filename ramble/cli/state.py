from ramble.cli.options import Flags, Json, with_flags
from ramble.output import say, say_json, warn


@with_flags
def state(flags: Flags, json: Json = False) -> None:
    """Show what is live."""
    from ramble.views import item_record

    with flags.memory() as memory:
        live = memory.state().live
        for item in live:
            if json:
                say_json(item_record(item))
            else:
                since = str(item.since.date()) if item.since else "by hand"
                say(f"{item.id}  {since:<10}  {item.text}{' (pinned)' if item.pinned else ''}")
        if not live:
            warn(f"Nothing is live in {memory.root}.")
