"""The small pieces that all the file formats share: ids, and `key=value` fields."""

import base64
import hashlib
from collections.abc import Mapping
from datetime import date, datetime
from urllib.parse import quote, unquote

ID = "[a-z2-7]{10}"
Due = date | datetime  # A time is local, and has no zone.


def make_id(*parts: object) -> str:
    """Fifty bits of a hash of the parts, so that clones agree."""
    digest = hashlib.sha256("\0".join(map(str, parts)).encode()).digest()
    return base64.b32encode(digest).decode().lower()[:10]


def write_fields(fields: Mapping[str, object]) -> str:
    """` key=value` for each value, a bare ` key` for True, and nothing for None and False."""
    written = ""
    for key, value in fields.items():
        if value is True:
            written += f" {key}"
        elif value is not None and value is not False:
            written += f" {key}={quote(value.isoformat() if isinstance(value, datetime) else str(value), ':/+,')}"
    return written


def read_fields(text: str) -> dict[str, str]:
    return {key.lower(): unquote(value) for key, _, value in (word.partition("=") for word in text.split())}


def read_time(text: str) -> datetime:
    """A time typed without an offset is local."""
    time = datetime.fromisoformat(text)
    return time if time.tzinfo else time.astimezone()


def write_due(due: Due | None) -> str | None:
    return due.isoformat()[:16] if due else None


def read_due(text: str) -> Due | None:
    try:
        return datetime.fromisoformat(text) if "T" in text else date.fromisoformat(text)
    except ValueError:
        return None
