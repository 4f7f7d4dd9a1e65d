from typing import TYPE_CHECKING, Annotated

import typer

from ramble.cli.options import Flags, with_flags
from ramble.errors import RambleError, UsageError
from ramble.output import say_revision, warn

if TYPE_CHECKING:
    from ramble.memory import Ledger, Line, Memory

_ON_HELD, _ANSWERS = ("file", "delete"), ("yes", "no")
_ROUTES = (
    "journal, state or discard. Or yes or no, to a suggestion. Or file or delete, for what is held of a recording."
)


@with_flags
def fix(
    flags: Flags,
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="From `ramble log`; the first letters will do.")],
    route: Annotated[str, typer.Argument(help=_ROUTES)],
) -> None:
    """Send utterances elsewhere, or answer suggestions. The routers learn from it."""
    from ramble.filing import effects
    from ramble.memory import lookup
    from ramble.memory.ledger import ROUTES, LineRoute

    if route.lower() not in (*ROUTES, *_ON_HELD, *_ANSWERS):
        raise UsageError(f"There is no route called {route!r}. Use journal, state or discard.")
    route = route.lower()
    with flags.existing_memory() as memory:
        # Every id is looked up before anything is written. Without a line, it means all that a recording has held.
        held: dict[tuple[str, str], Line | None] = {}
        filed = []
        for name in ids:
            if route in _ON_HELD:
                whole = lookup.recordings(memory, name)
                ledger = lookup.recording(memory, name) if whole else lookup.utterance(memory, name)[0]
                if not ledger.held:
                    raise RambleError(f"Nothing of {ledger.source} is held, so nothing changed.")
                held[ledger.path, ""] = None
                continue
            ledger, line = lookup.utterance(memory, name)
            if line.route == LineRoute.HELD and route not in _ANSWERS:
                held[ledger.path, line.id] = line
            else:
                filed.append(line.id)

        if filed:
            yes = route == "yes"
            made = (
                effects.answer(memory, filed, yes)
                if route in _ANSWERS
                else effects.fix(memory, filed, LineRoute(route))
            )
            for ledger in made:
                say_revision(ledger.revisions[-1])
        for (path, _), only in held.items():
            _rule_on_held(flags, memory, memory.ledger(path), only, route)


def _rule_on_held(flags: Flags, memory: "Memory", ledger: "Ledger", only: "Line | None", route: str) -> None:
    from ramble.filing.pipeline import Pipeline
    from ramble.memory import LineRoute
    from ramble.privacy import held

    if route in ("delete", "discard"):  # A discard's words would be written to the transcript.
        return say_revision(held.delete(memory, ledger, [only] if only else ledger.held).revisions[-1])
    if not (passage := held.passage(memory, ledger)):
        raise RambleError("The held words are not on this machine. File them on the one that heard them.")
    lines = [line for line in passage.lines if not only or line.id == only.id]
    with Pipeline(flags.settings(), warn) as pipeline:
        filed = pipeline.file_held(ledger, lines, LineRoute(route) if only and lines[0].text else None)
    say_revision(filed.revision)
    if filed.problems:
        raise typer.Exit(1)
