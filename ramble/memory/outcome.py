"""How the last sync or backup went, for `status` and `brief`."""

import contextlib
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from ramble.errors import RambleError
from ramble.memory.files import Files


@contextlib.contextmanager
def recorded(files: Files, name: str) -> Iterator[dict[str, Any]]:
    """Notes the time of a success, or the message of a failure. What is put in the record stays with it."""
    record = {"good_at": None} | files.recall(name)
    try:
        yield record
    except RambleError as error:
        files.remember(name, record | {"failure": str(error)})
        raise
    files.remember(
        name, record | {"good_at": datetime.now().astimezone().isoformat(timespec="seconds"), "failure": None}
    )
