"""Showing a run: a bar with speed and time left in a terminal, a line now and then elsewhere, then a summary."""

import contextlib
import sys
import time
from collections.abc import Iterator

import typer

from ramble.filing.report import SHOWN, Observer, Report
from ramble.filing.work import Filed
from ramble.memory.messages import nothing_in
from ramble.output import describe_line, heading, say, say_moved, say_revision, warn
from ramble.text import clock, count

LINE_EVERY_S = 10


class Progress(Observer):
    def __init__(self, show_each: bool) -> None:
        self._show_each = show_each
        self._started = self._said_at = time.monotonic()
        self._bar = None
        if sys.stderr.isatty():
            from rich import console, progress

            columns = progress.BarColumn(), progress.TextColumn("{task.description}")
            self._bar = progress.Progress(
                *columns, console=console.Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
            )
            self._task = self._bar.add_task("", total=1)

    @contextlib.contextmanager
    def shown(self) -> Iterator["Progress"]:
        try:
            yield self
        except KeyboardInterrupt:
            warn("Stopped. What was finished is kept, and the next run goes on from there.")
            raise
        finally:
            if self._bar and self._bar.live.is_started:
                self._bar.stop()

    def progress(self, report: Report, partly_s: float, partly_size: float) -> None:
        now, heard_s = time.monotonic(), report.heard_s + partly_s
        if not (report.done or heard_s):  # A model may still be downloading, with a bar of its own.
            return
        done = (report.size_done + partly_size) / report.size if report.size else report.done / report.queued
        elapsed_s = now - self._started
        speed = f", {heard_s / elapsed_s:.0f}x real time" if heard_s else ""
        left = f", {clock(elapsed_s * max(1 - done, 0) / done)} left" if done else ""
        text = f"{report.done} of {count(report.queued, 'recording')}{speed}{left}"
        if self._bar:
            self._bar.start()
            self._bar.update(self._task, completed=done, description=text)
        elif now - self._said_at >= LINE_EVERY_S:
            self._said_at = now
            warn(text)

    def filed(self, filed: Filed) -> None:
        if self._show_each:
            _show(filed)

    def conclude(self, report: Report, verb: str, words: bool = True, nothing: str = "Nothing new.") -> None:
        """Prints what went where, and exits 1 if there was a problem."""
        if words and not self._show_each and report.recordings <= SHOWN:
            for filed in report.first:
                _show(filed)
        elapsed_s = time.monotonic() - self._started
        for ledger in report.moved.values():
            say_moved(ledger, dry_run=verb.startswith("Would"))
        if report.recordings or not report.moved:
            say(f"{verb} {report.summary()}." if report.recordings else nothing)
        if report.heard_s:
            say(f"{clock(report.heard_s)} of audio in {elapsed_s:.1f} s, {report.heard_s / elapsed_s:.0f}x real time.")
        if report.models:
            models = "; ".join(report.models)
            say(f"{models[0].upper()}{models[1:]}.")
        if report.known:
            say(f"{count(report.known, 'file')} had been filed before.")
        for path in report.growing:
            warn(f"{path} is still being written, and is left for the next run.")
        if report.problems:
            raise typer.Exit(1)


def _show(filed: Filed) -> None:
    say(heading(filed.ledger))
    say_revision(filed.revision, filed.words_of)
    for line in filed.corrected:
        say(f"{describe_line(line)} (corrected)")
    if not (filed.ledger.lines or filed.corrected):
        say(f"  ({nothing_in(filed.ledger)})")
    say()
