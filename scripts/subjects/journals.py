"""The labelled journals beside this file."""

from datetime import datetime
from pathlib import Path

from transcribe import sentences

NO_SUBJECT = "-"


def read(name: str) -> dict[datetime, list[tuple[str, str]]]:
    """By its time, each memo's sentences: the subject and the words."""
    memos: dict[datetime, list[tuple[str, str]]] = {}
    memo: list[tuple[str, str]] = []
    for row in Path(__file__).with_name(f"{name}.txt").read_text().splitlines():
        if row[:1].isdigit():
            memo = memos[datetime.fromisoformat(row).astimezone()] = []
        elif row and not row.startswith("#"):
            subject, _, words = row.partition(" ")
            memo += [(subject, sentence) for sentence in sentences(words)]
    return memos
