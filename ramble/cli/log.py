import typer

from ramble.cli.options import Flags, Json, Since, with_flags
from ramble.cli.times import when
from ramble.output import describe_line, heading, say, say_json, warn


@with_flags
def log(flags: Flags, since: Since = None, json: Json = False) -> None:
    """Show what went where, in spoken order."""
    from ramble.json_keys import utterance_record

    with flags.memory() as memory:
        for ledger in memory.ledgers(when(since).start if since else None):
            if json:
                for line in ledger.utterances:
                    say_json(utterance_record(ledger, line))
            elif ledger.kind == "audio" or ledger.lines:
                say(heading(ledger) + ("  undone" if ledger.undone else "" if ledger.lines else "  no speech"))
                for line in ledger.lines.values():
                    if line.route != "withdrawn":
                        say(describe_line(line))
        if memory.index.is_empty:
            warn(f"Nothing has been filed in {memory.root}.")
        for summary in memory.index.damaged:
            warn(summary.problem)
        if memory.index.damaged:
            raise typer.Exit(1)
