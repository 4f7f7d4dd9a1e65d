import sys
from datetime import date, timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from ramble.cli.options import Flags, Json, Since, with_flags
from ramble.cli.times import when
from ramble.output import say, say_json, warn
from ramble.text import count

if TYPE_CHECKING:
    from ramble.review.audit import Audit


@with_flags
def review(
    flags: Flags,
    since: Since = None,
    everything: Annotated[bool, typer.Option("--all", help="Every sentence that you have not ruled on.")] = False,
    json: Json = False,
) -> None:
    """Go over the week, one key each: ramble's questions, what it closed, its doubts, and items gone quiet."""
    from ramble.privacy import held
    from ramble.review import wording
    from ramble.review.audit import Audit

    on_screen = sys.stdin.isatty() and sys.stdout.isatty() and not json
    with flags.existing_memory() as memory:
        start = when(since or str(date.today() - timedelta(days=7))).start
        if not on_screen:
            for notice in held.notices(memory):
                warn(f"{notice} That needs a terminal.")
        elif held.passages(memory) and not _rule_on_held(flags):
            return
        memory.index.refresh()
        audit = Audit(memory, start, everything)
        for summary in memory.index.damaged:
            warn(summary.problem)
        if json:
            for card in audit.cards:
                say_json(wording.record(card))
        elif not audit.cards:
            say(f"Nothing to review since {start.date()}. --since goes further back, and --all shows every sentence.")
        else:
            (_sit if on_screen else _list)(audit)


def _sit(audit: "Audit") -> None:
    from ramble.review import wording
    from ramble.review.app import Review
    from ramble.review.audit import LEAVE

    (screen := Review(audit)).run()
    for card in audit.cards:
        if card.ruling not in ("", LEAVE):
            say(f"  {wording.outcome(card):<11}  {wording.item(card) or wording.sentence(card)}")
    saved = f"Saved {count(audit.rulings, 'ruling')}." if audit.rulings else "Nothing changed."
    say(f"{saved} {audit.left} left for another time." if audit.left else f"That was all. {saved}")
    if screen.return_code:
        raise typer.Exit(1)


def _list(audit: "Audit") -> None:
    from ramble.review import wording

    for card in audit.cards:
        item, sentence = wording.item(card), wording.sentence(card)
        say(f"{wording.label(card):<9}  {item or sentence}")
        if item and sentence:
            say(f"{'':<9}  from: {sentence}")
        say(f"{'':<9}  {' or '.join(f'`{command}`' for command in wording.commands(card))}")


def _rule_on_held(flags: Flags) -> bool:
    """Returns whether to go on."""
    from ramble.review.held_screen import HeldReview

    go_on = (screen := HeldReview(flags.settings())).run()
    for warning in dict.fromkeys(screen.warnings):
        warn(warning)
    say(f"Of the held lines, filed {screen.filed} and deleted {screen.deleted}.")
    if screen.return_code:
        raise typer.Exit(1)
    return bool(go_on)
