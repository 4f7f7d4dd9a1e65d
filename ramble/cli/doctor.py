from dataclasses import asdict

import typer

from ramble.cli.options import Flags, Json, with_flags
from ramble.output import say, say_json, warn


@with_flags
def doctor(flags: Flags, json: Json = False) -> None:
    """Prove each part by using it, and say how to fix what fails. Files nothing."""
    from ramble.health.doctor import Doctor

    failed = False
    for finding in Doctor(flags.settings(), warn).examine():
        failed |= finding.status == "failed"
        if json:
            say_json(asdict(finding))
        else:
            status = "FAILED" if finding.status == "failed" else finding.status
            heading = f"{status:<7}  {finding.check:<10}"
            for row in finding.detail.split("\n"):
                say(f"{heading}  {row}")
                heading = " " * len(heading)
    if failed:
        raise typer.Exit(1)
