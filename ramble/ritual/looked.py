"""Which doings and filings the owner has seen in a brief. The record is this machine's, and holds only ids and days."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from ramble.memory import Memory

_RECORD = "looked"
# A doing can be this much older than the last look and still be new: a sync brought it, or the page had no room.
_LATE = timedelta(days=7)


class Looked:
    def __init__(self, memory: Memory) -> None:
        self._files, self._today = memory.files, date.today()
        record = self._files.recall(_RECORD)
        seen = record.get("seen")
        self._seen: dict[str, object] = seen if isinstance(seen, dict) else {}  # By key, the day it was first shown.
        # The last day with a look before today, so that looking again today changes nothing on the page.
        self._before = self._today
        with suppress(KeyError, TypeError, ValueError):
            last = date.fromisoformat(record["before" if record["day"] == str(self._today) else "day"])
            self._before = min(max(last, date(2000, 1, 1)), self._today)

    @property
    def since(self) -> datetime:
        return datetime.combine(self._before - _LATE, time.min).astimezone()

    def is_new(self, key: str) -> bool:
        """It stays so for the rest of the day on which it is first shown."""
        return self._seen.get(key, str(self._today)) == str(self._today)

    def note(self, shown: Iterable[str]) -> None:
        kept = {key: day for key, day in self._seen.items() if str(day) >= str(self._before - 2 * _LATE)}
        seen = dict.fromkeys(shown, str(self._today)) | kept
        self._files.remember(_RECORD, {"day": str(self._today), "before": str(self._before), "seen": seen})
