"""The outbox's receipts.md: what needs its owner, and what became of the last memos. It counts, and quotes nothing."""

from collections import Counter
from collections.abc import Sequence

from ramble.memory import names
from ramble.memory.events import Change
from ramble.memory.index import Index
from ramble.memory.ledger import Action, Ledger, LineRoute
from ramble.memory.messages import nothing_in, tally
from ramble.text import credit, escape

MOST = 20
ARRIVALS = (Action.HEARD, Action.FILED, Action.CONTINUED)


def receipts(index: Index, problems: Sequence[str]) -> str:
    ledgers = filter(None, map(index.ledger, index.last_with(ARRIVALS, MOST)))
    memos = "".join(f"- {_receipt(ledger)}\n" for ledger in ledgers)
    if not problems:
        return "# Receipts\n\n" + (memos or "Nothing has been filed yet.\n")
    listed = "".join(f"- {escape(problem)}\n" for problem in problems[:MOST]).replace("\\`", "`")
    more = f"- And {len(problems) - MOST} more.\n" if problems[MOST:] else ""
    return f"# Receipts\n\n## Needs you\n\n{listed}{more}" + (memos and f"\n## Memos\n\n{memos}")


def _receipt(ledger: Ledger) -> str:
    spoken = ledger.recorded_at
    arrived = next(one.at for one in reversed(ledger.revisions) if one.action in ARRIVALS).astimezone()
    when = f"{arrived:%H:%M}" if arrived.date() == spoken.date() else f"{arrived:%Y-%m-%d %H:%M}"
    if ledger.waiting:
        outcome = f"Heard {when}. It is safe, and waits to be routed."
    elif ledger.undone:
        outcome = f"Filed {when}, and then undone."
    else:
        outcome = f"Filed {when}: {_counts(ledger)}."
    if ledger.fact("whole") == "no":
        outcome += " **The file was cut off or damaged, so some may be missing.**"
    return f"**{spoken:%a %Y-%m-%d %H:%M}**, {escape(_name(ledger) + credit(ledger.author))}. {outcome}"


def _name(ledger: Ledger) -> str:
    """Notes apps, and some recorders, name a file after its first words."""
    said = [line.text for revision in ledger.revisions for line in revision.lines]
    if ledger.kind != "audio":
        return "typed" if ledger.source == "typed" else "a note"
    return "a memo" if names.is_neutral(ledger.source) or names.gives_away(ledger.source, said) else ledger.source


def _counts(ledger: Ledger) -> str:
    lines = [line for line in ledger.lines.values() if line.route != LineRoute.WITHDRAWN]
    changes = (event.change for line in lines for event in line.events if event.change in (Change.CLOSED, Change.MOVED))
    return tally(Counter([*(line.route for line in lines), *changes])) or ("forgotten" if lines else nothing_in(ledger))
