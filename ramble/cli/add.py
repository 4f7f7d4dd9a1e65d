import io
import sys
from typing import Annotated

import typer

from ramble.cli.options import Flags, read_time, with_flags
from ramble.cli.output import say_revision, warn
from ramble.errors import RambleError


@with_flags
def add(
    flags: Flags,
    text: Annotated[list[str], typer.Argument(help="The words, or - to read standard input.")],
    at: Annotated[str | None, typer.Option(metavar="TIME", help="When it was said (default: now).")] = None,
) -> None:
    """File typed text."""
    from capture.intake import MAX_TEXT_BYTES
    from ramble.pipeline import Pipeline

    settings, moment = flags.settings(), read_time(at) if at else None
    try:
        words = " ".join(text)
        if words == "-":  # Reading past the limit gets an overlong text refused, never cut short.
            words = io.TextIOWrapper(sys.stdin.buffer, "utf-8-sig").read(2 * MAX_TEXT_BYTES)
    except UnicodeDecodeError as error:
        raise RambleError("Standard input is not UTF-8 text, so nothing was filed.") from error
    with Pipeline(settings, warn) as pipeline:
        filed = pipeline.add(words, moment)
    say_revision(filed.revision)
    if filed.problems:
        raise typer.Exit(1)
