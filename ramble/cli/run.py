from pathlib import Path
from typing import Annotated

import typer

from ramble.cli.options import DryRun, Flags, with_flags
from ramble.output import warn


@with_flags
def run(
    flags: Flags,
    paths: Annotated[list[Path] | None, typer.Argument(help="Files and folders (default: the inbox).")] = None,
    dry_run: DryRun = False,
    quiet: Annotated[bool, typer.Option("--quiet", help="Print counts but no words, as for a log.")] = False,
) -> None:
    """File recordings, oldest first, and exit."""
    from ramble.cli.progress import Progress
    from ramble.filing.pipeline import Pipeline

    settings = flags.settings()
    with Pipeline(settings, warn) as pipeline, Progress(show_each=dry_run and not quiet).shown() as progress:
        report = pipeline.run(pipeline.sources(paths or []), progress, dry_run=dry_run)
    progress.conclude(report, "Would file" if dry_run else "Filed", words=not quiet)
