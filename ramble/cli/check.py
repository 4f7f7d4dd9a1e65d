from dataclasses import asdict

import typer

from ramble.cli.options import Flags, Json, with_flags
from ramble.output import say, say_json, warn
from ramble.text import count


@with_flags
def check(flags: Flags, json: Json = False) -> None:
    """Audit the repository and its history. A note does not fail."""
    from ramble.memory.check import check as audit

    with flags.existing_memory() as memory:
        findings = audit(memory, notes=True)
        for finding in findings:
            say_json(asdict(finding)) if json else say(str(finding))
        if faults := sum(finding.fails for finding in findings):
            warn(f"{count(faults, 'fault')} in {memory.root}.")
            raise typer.Exit(1)
        (warn if json else say)(f"{memory.root} is in order.")
