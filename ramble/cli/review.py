import sys
from datetime import datetime, timedelta

import typer

from ramble.cli.options import Flags, Since, with_flags
from ramble.cli.times import when
from ramble.errors import UsageError
from ramble.output import say, warn
from ramble.text import count


@with_flags
def review(flags: Flags, since: Since = None) -> None:
    """Go over held words, the last week's discards and least certain decisions, and items that have gone quiet."""
    from ramble.privacy import held
    from ramble.review.app import Review
    from ramble.review.audit import Audit

    start = when(since or str(datetime.now().date() - timedelta(days=7))).start
    with flags.existing_memory() as memory:
        if held.passages(memory) and not _rule_on_held(flags):
            return None
        memory.index.refresh()
        audit = Audit(memory, start)
        for summary in memory.index.damaged:
            warn(summary.problem)
        if not (audit.decisions or audit.stale()):
            return say(f"Nothing to review since {start.date()}. --since DATE goes further back.")
        _need_terminal()
        (screen := Review(audit)).run()
        say(f"Saved {count(audit.rulings, 'ruling')}." if audit.rulings else "Nothing changed.")
        if screen.return_code:
            raise typer.Exit(1)


def _rule_on_held(flags: Flags) -> bool:
    """Returns whether to go on."""
    from ramble.review.held_screen import HeldReview

    _need_terminal()
    go_on = (screen := HeldReview(flags.settings())).run()
    for warning in dict.fromkeys(screen.warnings):
        warn(warning)
    say(f"Of the held lines, filed {screen.filed} and deleted {screen.deleted}.")
    if screen.return_code:
        raise typer.Exit(1)
    return bool(go_on)


def _need_terminal() -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UsageError("review needs a terminal. Without one, use `ramble log`, `fix` and `done`.")
