"""What an audit reports."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    rule: str
    path: str
    line: int
    message: str
    fails: bool = True  # Otherwise it is a note.

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {'' if self.fails else 'note: '}{self.message} [{self.rule}]"
