"""Commit messages. They count what happened and quote no words, so that purging words means purging only files."""

from collections import Counter
from collections.abc import Sequence

from ramble.memory.ledger import AGE, OLD_DAYS, Action, Ledger
from ramble.text import count

_VERBS = {
    Action.HEARD: "Transcribe",
    Action.FILED: "File",
    Action.CONTINUED: "Continue",
    Action.REDO: "Redo",
    Action.REDATE: "Move a recording to",
    Action.FIX: "Correct",
    Action.UNDO: "Undo in",
    Action.FORGET: "Forget words of",
    Action.DONE: "Mark done at",
    Action.PIN: "Change a pin at",
    Action.KEEP: "Keep an item at",
    Action.CLOSE: "Close the day at",
    Action.EDITS: "Record hand edits at",
    Action.ROLLUP: "Roll up at",
    Action.MIGRATE: "Move to today's format at",
}


def tally(counts: Counter[str]) -> str:
    """Such as "3 to the journal, 1 to state, 2 discarded, 1 closed"."""
    labels = {
        "journal": "to the journal",
        AGE: f"of them too old for the list (over {OLD_DAYS} days)",
        "state": "to state",
        "discard": "discarded",
        "private": "off the record",
        "held": "held",
        "waiting": "waiting",
        "withdrawn": "withdrawn",
        "corrected": "corrected",
        "closed": "closed",
        "moved": "moved",
        "reopened": "reopened",
        "rested": "resting",
    }
    return ", ".join(f"{counts[key]} {label}" for key, label in labels.items() if counts[key])


def nothing_in(ledger: Ledger) -> str:
    """What to say of a recording that has no lines."""
    return "no speech" if ledger.kind == "audio" else "no new sentences"


def commit_message(ledgers: Sequence[Ledger]) -> tuple[str, Action]:
    """About the last revision of each ledger, and the action for its trailer. Hand edits go along unmentioned."""
    ledgers = [ledger for ledger in ledgers if ledger.revisions[-1].action != Action.EDITS] or ledgers
    if not ledgers:
        return "Bring ramble's own files up to date", Action.EDITS
    action = ledgers[0].revisions[-1].action

    def describe(ledger: Ledger) -> str:
        last = ledger.revisions[-1]
        subject = f"{_VERBS.get(last.action, 'File')} {ledger.recorded_at:%Y-%m-%d %H:%M}"
        return f"{subject}: {tally(last.tally)}".removesuffix(": ")

    if len(ledgers) == 1:
        return describe(ledgers[0]), action
    total = tally(sum((ledger.revisions[-1].tally for ledger in ledgers), Counter()))
    subject = f"{_VERBS.get(action, 'File')} {count(len(ledgers), 'recording')}: {total}"
    return subject.removesuffix(": ") + "\n\n" + "\n".join(map(describe, ledgers)), action
