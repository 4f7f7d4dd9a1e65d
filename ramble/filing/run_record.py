"""The record that each run leaves for `status`, and the owner's notification command."""

import shlex
import subprocess
from datetime import datetime

from ramble.filing.report import Report
from ramble.filing.resources import Resources
from ramble.text import count, one_line
from transcribe.stopwatch import Stopwatch

LAST_RUN = "last-run"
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
        record = resources.memory.files.recall(LAST_RUN)
        problems = report.problems + ([failure] if failure else [])
        news = [problem for problem in problems if problem not in record.get("problems", [])]

        if scanned or failure or report.recordings:
            record |= {"failure": failure}
        if scanned:
            record |= {"scanned_at": datetime.now().astimezone().isoformat(timespec="seconds"), "problems": problems}
        if report.recordings:
            record |= {"timings": resources.transcriber.stopwatch.seconds | self.stopwatch.seconds}
        if any(name.startswith("routed") for name in report.models):
            record |= {"router_fallback": self._router_fallback}
        if report.heard_s or len(resources.notices) > self._notices_before:
            # The scheduler gives each notice only once. If Whisper is still on the CPU, an older notice says why.
            on_cpu = any(" on cpu" in name for name in report.models)
            notices = resources.notices[self._notices_before :] or (resources.notices if on_cpu else [])
            record |= {"model_fallback": notices[-1] if notices else None}
        resources.memory.files.remember(LAST_RUN, record)

        if report.recordings:
            self._notify("ramble filed", report.summary())
        if news:
            more = f" And {count(len(news) - 1, 'more problem')}." if news[1:] else ""
            self._notify("ramble needs attention", f"Problem: {news[0]}{more}")

    def _notify(self, title: str, body: str) -> None:
        """No shell sees the text, and it quotes nothing that was said."""
        if not (command := self._resources.settings.notify_command):
            return
        try:
            arguments = [*shlex.split(command), title, one_line(body)]
            subprocess.run(
                arguments, stdin=subprocess.DEVNULL, capture_output=True, timeout=_NOTIFY_TIMEOUT_S, check=True
            )
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            self._resources.warn(f"notify_command failed: {error}")
