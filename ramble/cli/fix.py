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
    utterance: Annotated[str, typer.Argument(metavar="ID", help="From `ramble log`; its first letters will do.")],
    route: Annotated[str, typer.Argument(help=_ROUTES)],
) -> None:
    """Send an utterance elsewhere, or answer a suggestion. The routers learn from it."""
    from ramble.filing import effects
    from ramble.memory import lookup
    from ramble.memory.ledger import ROUTES, LineRoute

    if route.lower() not in (*ROUTES, *_ON_HELD, *_ANSWERS):
        raise UsageError(f"There is no route called {route!r}. Use journal, state or discard.")
    route = route.lower()
    with flags.existing_memory() as memory:
        if route in _ANSWERS:
            return say_revision(effects.answer(memory, utterance, route == "yes").revisions[-1])
        if route in _ON_HELD and lookup.recordings(memory, utterance):
            return _rule_on_held(flags, memory, lookup.recording(memory, utterance), None, route)
        ledger, line = lookup.utterance(memory, utterance)
        if route in _ON_HELD or line.route == LineRoute.HELD:
            return _rule_on_held(flags, memory, ledger, None if route in _ON_HELD else line, route)
        say_revision(effects.fix(memory, utterance, LineRoute(route)).revisions[-1])


def _rule_on_held(flags: Flags, memory: "Memory", ledger: "Ledger", only: "Line | None", route: str) -> None:
    from ramble.filing.pipeline import Pipeline
    from ramble.memory import LineRoute
    from ramble.privacy import held

    if not ledger.held:
        raise RambleError(f"Nothing of {ledger.source} is held, so nothing changed.")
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
