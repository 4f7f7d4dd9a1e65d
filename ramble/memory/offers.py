"""The items that await their owner's ruling: resting ones, a few a week, and live ones that have gone quiet."""

from datetime import date, timedelta

from ramble.memory.draft import now
from ramble.memory.events import Item
from ramble.memory.items import Items
from ramble.memory.store import Memory

RESTING_A_WEEK = 5
LEFT_ALONE_DAYS = 60
QUIET_DAYS = 14
_RECORD = "offered"  # This machine's. By id, the day on which `review` had an answer that a transcript may not show.


def resting(memory: Memory, items: Items) -> list[Item]:
    """Those that last went to rest, less those that have been answered. No others take their place within a week."""
    lately = answered(memory)
    room = max(RESTING_A_WEEK - len(answered(memory, days=6)), 0)
    return [item for item in items.resting(RESTING_A_WEEK + len(lately)) if item.id not in lately][:room]


def quiet(items: Items) -> list[Item]:
    """The longest unmentioned first."""
    found = [
        item
        for item in items.live
        if item.last_mentioned and (now() - item.last_mentioned).days >= QUIET_DAYS
        if not (item.pinned or item.is_due_after(now().date()))
    ]
    return sorted(found, key=lambda item: (item.last_mentioned, item.age))


def answered(memory: Memory, days: int = LEFT_ALONE_DAYS) -> dict[str, str]:
    today = date.today()
    record = memory.files.recall(_RECORD)
    return {key: day for key, day in record.items() if str(today - timedelta(days=days)) < str(day) <= str(today)}


def note(memory: Memory, key: str, *, is_answered: bool) -> None:
    others = {one: day for one, day in answered(memory).items() if one != key}
    memory.files.remember(_RECORD, others | {key: str(date.today())} if is_answered else others)
