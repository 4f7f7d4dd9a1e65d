import sys
from typing import Annotated

import typer

from ramble.cli.options import Flags, with_flags
from ramble.cli.times import when
from ramble.errors import RambleError
from ramble.output import say_revision, warn


@with_flags
def add(
    flags: Flags,
    text: Annotated[list[str], typer.Argument(help="The words, or - to read standard input.")],
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="When it was said: yesterday, 07:30 (default: now).")
    ] = None,
    by: Annotated[str | None, typer.Option(metavar="NAME", help="Who wrote it, if not the owner.")] = None,
) -> None:
    """File typed text."""
    from ramble.filing.pipeline import Pipeline

    settings, moment = flags.settings(), when(at).moment if at else None
    words = _standard_input() if text == ["-"] else " ".join(text)
    with Pipeline(settings, warn) as pipeline:
        filed = pipeline.add(words, moment, by)
    say_revision(filed.revision, filed.words_of)
    if filed.problems:
        raise typer.Exit(1)


def _standard_input() -> str:
    from capture import CaptureError
    from capture.content import decoded
    from capture.intake import MAX_TEXT_BYTES

    content = sys.stdin.buffer.read(MAX_TEXT_BYTES + 1)
    if len(content) > MAX_TEXT_BYTES:
        raise RambleError(
            f"Nothing was filed: standard input is over the limit of {MAX_TEXT_BYTES // 10**6} MB for text."
        )
    try:
        return decoded(content)
    except CaptureError as error:
        raise RambleError(f"Nothing was filed: standard input {error}.") from error
