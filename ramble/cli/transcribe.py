from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ramble.cli.options import Flags, Json, with_flags
from ramble.output import say, say_json, warn
from ramble.text import clock

if TYPE_CHECKING:
    from transcribe import Transcript


@with_flags
def transcribe(
    flags: Flags, files: Annotated[list[Path], typer.Argument(help="Recordings.")], json: Json = False
) -> None:
    """Print transcripts, and file nothing."""
    from ramble.filing.resources import Resources
    from transcribe import Unreadable

    whole = True
    with Resources(flags.settings().model_copy(update={"router": "embedded"}), warn) as resources:
        paths = {resources.job(path.absolute()): path for path in files}
        for job in paths:
            resources.transcriber.submit(job)
        while resources.transcriber.waiting:
            for job, result in resources.transcriber.poll(1):
                if isinstance(result, Unreadable):
                    warn(f"{paths[job]} was not transcribed: {result.cause.rstrip('.')}.")
                else:
                    _print(paths[job], result, json, named=len(files) > 1)
                whole = whole and not isinstance(result, Unreadable) and result.whole
    if not whole:
        raise typer.Exit(1)


def _print(path: Path, transcript: "Transcript", json: bool, named: bool) -> None:
    for warning in transcript.warnings:
        warn(f"{path}: {warning}")
    if json:
        utterances = [asdict(one) for one in transcript.utterances]
        return say_json(
            {
                "source": path.name,
                "language": transcript.language,
                "text": " ".join(one.text for one in transcript.utterances if not one.doubtful),
                "utterances": [{"start": one.pop("start_s"), "end": one.pop("end_s"), **one} for one in utterances],
                "warnings": transcript.warnings,
            }
        )
    if named:
        say(f"{path}:")
    for one in transcript.utterances:
        say(f"{clock(one.start_s):>6}  {one.text}{' (probably not speech)' if one.doubtful else ''}")
