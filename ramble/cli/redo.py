from typing import Annotated

import typer

from ramble.cli.options import DryRun, Flags, Since, with_flags
from ramble.cli.times import when
from ramble.errors import UsageError
from ramble.output import say_moved, warn


@with_flags
def redo(
    flags: Flags,
    recordings: Annotated[list[str] | None, typer.Argument(help="Ids from `ramble log`, or file names.")] = None,
    at: Annotated[str | None, typer.Option(metavar="TIME", help="Only move them, to when they were said.")] = None,
    since: Since = None,
    fallbacks: Annotated[bool, typer.Option("--fallbacks", help="Those filed by a stand-in model.")] = False,
    route_only: Annotated[bool, typer.Option("--route-only", help="Keep the words; skip Whisper.")] = False,
    dry_run: DryRun = False,
) -> None:
    """Transcribe and route again, superseding only what changed; or correct a date."""
    from ramble.cli.progress import Progress
    from ramble.filing.pipeline import Pipeline
    from ramble.filing.redate import move
    from ramble.filing.redo import work_for

    if at is not None:
        if not recordings or since or fallbacks:
            raise UsageError("--at moves the recordings that you name, and does not go with --since or --fallbacks.")
        with flags.existing_memory() as memory:
            for ledger in move(memory, recordings, when(at).moment, dry_run):
                say_moved(ledger, dry_run)
        return
    if not (recordings or since or fallbacks):
        raise UsageError("Name the recordings to redo, or choose them with --since DATE or --fallbacks.")
    with Pipeline(flags.settings(), warn) as pipeline, Progress(show_each=True).shown() as progress:
        work = work_for(pipeline, recordings or [], when(since).start if since else None, fallbacks, route_only)
        report = pipeline.process(work, progress, dry_run=dry_run)
    progress.conclude(report, "Would redo" if dry_run else "Redid", nothing="Nothing changed.")
