"""The watcher's heartbeat: one of `status`'s checks a tick, and a word to the owner when there is something to do."""

import contextlib
import json
import time
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path

from platformdirs import user_state_path

from ramble.config import Settings
from ramble.errors import RambleError
from ramble.filing.run_record import ATTENTION, first_of, notify
from ramble.health.checks import CHECKS, MINUTE, Look, Problem, watcher_problem
from ramble.memory import Memory
from ramble.memory.fields import make_id
from ramble.memory.files import replacing
from ramble.talk import desktop

_TRIES = 3  # A command that fails may have shown the message all the same, and must not go on doing so.


class Heartbeat:
    def __init__(self, warn: Callable[[str], None], clock: Callable[[], float] = time.time) -> None:
        self._warn, self._clock = warn, clock
        self._due = dict.fromkeys(CHECKS, 0.0)
        self._first_seen: dict[str, float] = {}
        self._told, self._tries = _Told(), Counter[str]()

    def tick(self, settings: Settings) -> None:
        """Runs the check that is most overdue, if any is."""
        now, name = self._clock(), min(self._due, key=self._due.__getitem__)
        memory = settings.memory()
        if not memory.exists:  # The other checks would have nothing to go on.
            name = "repository"
            if name not in self._first_seen:
                self._due[name] = now
        if self._due[name] > now:
            return
        try:
            problems = list(CHECKS[name].find(Look(settings, memory, now)))
        except (RambleError, OSError) as error:
            problems = [Problem(str(error), f"The {name} check fails. `ramble status` says why.")]
        # The receipts should not go on showing a problem for long after it is mended.
        self._due[name] = now + (MINUTE if problems else CHECKS[name].every_s)
        self._report(settings, memory, name, problems)

    def watcher_failed(self, settings: Settings, how: str) -> None:
        """For whoever notices what the watcher cannot: systemd, or another of its threads."""
        self._report(settings, settings.memory(), "watcher", [watcher_problem(how)])

    def _report(self, settings: Settings, memory: Memory, name: str, problems: Sequence[Problem]) -> None:
        now, check = self._clock(), CHECKS[name]
        since = self._first_seen.setdefault(name, now) if problems else self._first_seen.pop(name, now)
        if problems and now - since < check.after_s:
            return
        if memory.outbox:
            memory.outbox.report(name, [problem.notice for problem in problems])

        found = {make_id(problem.notice): problem for problem in problems}
        subject = make_id(settings.repo, name)
        told = {
            key: now if key in found else seen_at
            for key, seen_at in self._told.recall(subject).items()
            if key in found or now - seen_at < check.over_s
        }
        awake = not settings.is_quiet_at(datetime.fromtimestamp(now).time())
        news = {
            key: problem.notice
            for key, problem in found.items()
            if key not in told and (awake or problem.at_risk) and not (problem.told_by_run and settings.notify_command)
        }
        if news and self._tell(settings, first_of([*news.values()])):
            told |= dict.fromkeys(news, now)
        self._told.remember(subject, told)

    def _tell(self, settings: Settings, text: str) -> bool:
        """False if it is to be tried again."""
        if settings.notify_command:
            self._tries[text] += 1
            if not notify(settings, ATTENTION, text, self._warn) and self._tries[text] < _TRIES:
                return False
            del self._tries[text]
            return True
        desktop.notify(text)
        return True


class _Told:
    """By check, when each problem that its owner knows of was last seen. It has only hashes.

    It is kept outside the repository, whose absence may be the problem, and in memory too, since the disk may be full.
    """

    def __init__(self) -> None:
        self._unsaved: dict[str, dict[str, float]] = {}

    def recall(self, subject: str) -> dict[str, float]:
        with contextlib.suppress(OSError, ValueError, AttributeError, TypeError):
            if subject not in self._unsaved:
                return {key: float(at) for key, at in json.loads(self._path(subject).read_bytes()).items()}
        return self._unsaved.get(subject, {})

    def remember(self, subject: str, told: dict[str, float]) -> None:
        if told == self.recall(subject):
            return
        path, self._unsaved[subject] = self._path(subject), told
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path, path.with_suffix(".tmp")) as temporary:
                temporary.write_text(json.dumps(told))
            del self._unsaved[subject]

    @staticmethod
    def _path(subject: str) -> Path:
        return user_state_path("ramble") / "told" / f"{subject}.json"
