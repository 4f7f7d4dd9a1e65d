"""Driving ramble as its owner would."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ramble.config import load
from ramble.filing.pipeline import Pipeline
from ramble.memory import Memory


@dataclass
class Owner:
    """Someone with a repository and an inbox. Spoken commands ("Note to self, ...", "Remind me to ...") fix the
    route of a sentence, so that a test of filing does not depend on a router's judgment."""

    repo: Path
    inbox: Path

    @property
    def env(self) -> dict[str, str]:
        ours = {"REPO": self.repo, "INBOX": self.inbox, "WHISPER": "base", "ROUTER": "embedded", "DEVICE": "cpu"}
        return {f"RAMBLE_{key}": str(value) for key, value in ours.items()} | dict(os.environ)

    def command(self, *arguments: object) -> list[str]:
        return [sys.executable, "-m", "ramble", *map(str, arguments)]

    def ramble(self, *arguments: object, status: int | None = 0, stdin: str = "") -> subprocess.CompletedProcess[str]:
        """Runs the real command line, and checks its exit status."""
        done = subprocess.run(self.command(*arguments), env=self.env, input=stdin, text=True, capture_output=True)
        assert status in (None, done.returncode), done.stdout + done.stderr
        assert "Traceback" not in done.stderr and "ramble: unexpected" not in done.stderr, done.stderr
        return done

    def json(self, *arguments: object, status: int = 0) -> list[dict]:
        return [json.loads(line) for line in self.ramble(*arguments, "--json", status=status).stdout.splitlines()]

    def pipeline(self, warn: Callable[[str], None] = print, **settings: object) -> Pipeline:
        ours = {"repo": self.repo, "inbox": self.inbox, "whisper": "base", "router": "embedded", "device": "cpu"}
        return Pipeline(load(**ours | settings), warn)

    def say(self, text: str, at: str | None = None):
        """Files typed text in this process, which is quicker than the command, and returns its ledger."""
        with self.pipeline() as pipeline:
            return pipeline.add(text, datetime.fromisoformat(at).astimezone() if at else None).ledger

    @property
    def memory(self) -> Memory:
        return load(repo=self.repo).memory()

    def git(self, *arguments: str) -> str:
        identity = ["-c", "user.name=Owner", "-c", "user.email=owner@example.org"]
        return subprocess.run(
            ["git", *identity, *arguments], cwd=self.repo, text=True, capture_output=True, check=True
        ).stdout

    def utterances(self) -> list[tuple[str, str]]:
        return [(line.route, line.text) for ledger in self.memory.ledgers() for line in ledger.utterances]

    def live(self) -> list[str]:
        return [item.text for item in self.memory.state().live]

    def journal(self) -> str:
        return "".join(path.read_text() for path in sorted(self.repo.glob("journal/*.md")))

    def files(self) -> dict[str, bytes]:
        """Everything in the work tree, caches too."""
        paths = (path for path in self.repo.rglob("*") if path.is_file() and ".git" not in path.parts)
        return {path.relative_to(self.repo).as_posix(): path.read_bytes() for path in paths}

    def drop(self, name: str, content: bytes) -> Path:
        """Puts a file in the inbox by rename, old enough to need no settling."""
        path = self.inbox / name
        path.parent.mkdir(parents=True, exist_ok=True)
        hidden = path.with_name(f".{path.name}.tmp")
        hidden.write_bytes(content)
        os.utime(hidden, (time.time() - 60,) * 2)
        return hidden.replace(path)


def eventually(condition: Callable[[], object], seconds: float = 120) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
