import sys
from typing import Annotated

import typer

from ramble.cli.options import Flags, Json, with_flags
from ramble.output import say, say_json


@with_flags
def brief(
    flags: Flags,
    plain: Annotated[bool, typer.Option("--plain", help="Print Markdown, as when piped.")] = False,
    seen: Annotated[bool, typer.Option("--seen", help="Count this as your look, even if it is piped.")] = False,
    json: Json = False,
) -> None:
    """Show the morning page: today and tomorrow, what ramble changed, what is live and what is new."""
    from ramble.ritual import brief, page

    # A hook or a coding agent reads through a pipe, and must not use up what the owner has yet to see.
    on_screen = sys.stdout.isatty() and not (plain or json)
    with flags.existing_memory() as memory:
        sections = brief.gather(flags.settings(), for_owner=on_screen)
        if on_screen:
            from rich.console import Console

            console = Console(highlight=False)
            for part in page.laid_out(sections, console.width):
                console.print(part)
        elif json:
            for record in page.records(sections):
                say_json(record)
        else:
            for line in page.markdown(sections):
                say(line)
        if on_screen or seen:
            brief.note_look(memory, sections)
