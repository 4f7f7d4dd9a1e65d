"""ramble from Python. Settings are keyword arguments with the names that config.toml uses.

Each function imports what it needs as it is called, so that the command line starts at once.
"""

import contextlib
import sys
from collections.abc import Iterator
from datetime import datetime
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ramble import zone
from ramble.errors import RambleError
from ramble.process import owner_only

if TYPE_CHECKING:
    from ramble.filing.pipeline import Pipeline

__all__ = ["RambleError", "add", "log", "run", "state"]


def _require_own_packages() -> None:
    """ramble's stages have everyday names, and Python looks beside the running script first."""
    for name in ("capture", "models", "route", "transcribe"):
        spec = find_spec(name)
        if spec and spec.origin and Path(spec.origin).resolve().parents[1:2] != Path(__file__).resolve().parents[1:2]:
            raise ImportError(f"{spec.origin} hides ramble's own package {name}. Rename or move it.", name=name)


if sys.argv[:1] != ["-m"]:  # `python -m ramble` goes on to leave the current folder out.
    _require_own_packages()


@owner_only()
@zone.restored()
def run(*paths: str | Path, **settings: Any) -> list[str]:
    """Files recordings (default: the inbox), and returns a message for each problem."""
    with _pipeline(settings) as pipeline:
        return pipeline.run(pipeline.sources([Path(path) for path in paths])).problems


@owner_only()
@zone.restored()
def add(text: str, at: datetime | None = None, by: str | None = None, **settings: Any) -> list[dict[str, Any]]:
    """Files typed text, and returns its utterances as `log` would."""
    from ramble.json_keys import utterance_record

    with _pipeline(settings) as pipeline:
        ledger = pipeline.add(text, at, by).ledger
    return [utterance_record(ledger, line) for line in ledger.utterances]


@owner_only()
@zone.restored()
def log(**settings: Any) -> list[dict[str, Any]]:
    """Every utterance in spoken order, with the keys of `ramble log --json`."""
    from ramble.config import load
    from ramble.json_keys import utterance_record

    ledgers = load(**settings).memory().ledgers()
    return [utterance_record(ledger, line) for ledger in ledgers for line in ledger.utterances]


@owner_only()
@zone.restored()
def state(**settings: Any) -> list[dict[str, Any]]:
    """The live items, with the keys of `ramble state --json`."""
    from ramble.config import load
    from ramble.json_keys import item_record

    return [item_record(item) for item in load(**settings).memory().state().live]


@contextlib.contextmanager
def _pipeline(settings: dict[str, Any]) -> Iterator["Pipeline"]:
    import logging

    from models import ModelError
    from ramble.config import load
    from ramble.filing.pipeline import Pipeline

    try:
        with Pipeline(load(**settings), logging.getLogger(__name__).warning) as pipeline:
            yield pipeline
    except ModelError as error:
        raise RambleError(str(error)) from error
