"""The record that each run leaves for `status` and the receipts, and the owner's notification command."""

import shlex
import subprocess
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from pathlib import PurePath

from ramble.config import Settings
from ramble.filing.report import Report
from ramble.filing.resources import Resources
from ramble.text import count, one_line
from transcribe.stopwatch import Stopwatch

LAST_RUN = "last-run"
ATTENTION = "ramble needs attention"
RUN_FAILED = "Filing fails. `ramble status` says why."
_NOTIFY_TIMEOUT_S = 10


class RunRecord:
    def __init__(self, resources: Resources, report: Report) -> None:
        self._resources, self._report = resources, report
        self._notices_before = len(resources.notices)
        self._router_fallback: str | None = None
        self.stopwatch = Stopwatch()

    def router_fell_back(self, message: str) -> None:
        """Warns only if the last run had another reason or none. `status` shows the reason in any case."""
        self._router_fallback = message
        if message != self._resources.memory.files.recall(LAST_RUN).get("router_fallback"):
            self._resources.warn(message)

    def save(self, scanned: bool, failure: str | None) -> None:
        resources, report = self._resources, self._report
        if resources.memory.files.place.is_gone():
            return  # There is nowhere to note that it was told, so the heartbeat tells of it, once.
        record = resources.memory.files.recall(LAST_RUN)
        problems = report.problems + ([failure] if failure else [])
        news = [problem for problem in problems if problem not in record.get("problems", [])]

        if scanned or failure or report.recordings:
            record |= {"failure": failure}
        if scanned:
            record |= {"scanned_at": datetime.now().astimezone().isoformat(timespec="seconds"), "problems": problems}
        if report.recordings:
            record |= {"timings": resources.transcriber.stopwatch.seconds | self.stopwatch.seconds}
        tried_ollama = self._router_fallback or not resources.live  # A take may be routed without a call to it.
        if tried_ollama and any(name.startswith("routed") for name in report.models):
            record |= {"router_fallback": self._router_fallback}
        if report.heard_s or len(resources.notices) > self._notices_before:
            # The scheduler gives each notice only once. If Whisper is still on the CPU, an older notice says why.
            on_cpu = any(" on cpu" in name for name in report.models)
            notices = resources.notices[self._notices_before :] or (resources.notices if on_cpu else [])
            record |= {"model_fallback": notices[-1] if notices else None}
        resources.memory.files.remember(LAST_RUN, record)

        if report.recordings:
            notify(resources.settings, "ramble filed", report.summary(), resources.warn)
        if news:
            notify(resources.settings, ATTENTION, f"Problem: {first_of(news)}", resources.warn)

    def send_receipts(self, failed: Mapping[str, str]) -> None:
        """Of what was not filed, in the words that the heartbeat would use."""
        memory = self._resources.memory
        if memory.outbox and memory.exists:
            memory.outbox.report("files", [not_filed(PurePath(path).name, cause) for path, cause in failed.items()])
            memory.outbox.report("run", [RUN_FAILED] if memory.files.recall(LAST_RUN).get("failure") else [])


def not_filed(name: str, cause: str) -> str:
    """The decoder says "it has no audio track", but the scan only "is empty"."""
    clause = cause if cause.startswith(("it ", "its ")) else f"it {cause}"
    return f"{name} was not filed: {clause.rstrip('.')}."


def first_of(problems: Sequence[str]) -> str:
    return problems[0] + (f" And {count(len(problems) - 1, 'more problem')}." if problems[1:] else "")


def notify(settings: Settings, title: str, body: str, warn: Callable[[str], None]) -> bool:
    """False if it failed. No shell sees the text, and it quotes nothing that was said."""
    try:
        if settings.notify_command:
            arguments = [*shlex.split(settings.notify_command), title, one_line(body)]
            subprocess.run(
                arguments, stdin=subprocess.DEVNULL, capture_output=True, timeout=_NOTIFY_TIMEOUT_S, check=True
            )
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        warn(f"notify_command failed: {error}")
        return False
    return True
