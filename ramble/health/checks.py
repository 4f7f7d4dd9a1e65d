"""What may need its owner. `status` runs every check, and the heartbeat one at a time. None loads a model."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cached_property
from pathlib import Path

from platformdirs import user_data_path

from capture.take import Take
from ramble.config import Settings
from ramble.errors import RambleError
from ramble.filing.find import Finder
from ramble.filing.run_record import LAST_RUN, RUN_FAILED, not_filed
from ramble.filing.watch import is_at_work, watched_inbox, watcher_state
from ramble.memory import Ledger, Memory
from ramble.memory.git import GitError
from ramble.memory.ledger import path_for
from ramble.memory.receipts import ARRIVALS
from ramble.memory.state import STATE
from ramble.privacy import audio_copies
from ramble.process import unit_folder
from ramble.talk.session import takes_folder
from ramble.text import count

MINUTE, HOUR, DAY = 60, 3600, 86400
STUCK_MINUTES = 30
STALE_DAYS = {"sync": 3, "backup": 7}
NIGHTLY_DAYS = 2
LEAST_FREE_MB = 500
LATELY = 20  # Filings. A model that decided none of these is taken to have been given up.
_NIGHTLY = "ramble-nightly.timer"
_DETAILS = "`ramble status` says more."


@dataclass(frozen=True)
class Problem:
    text: str  # For `status`.
    brief: str = ""  # For a phone, if `text` may quote words or an address, or changes while the problem lasts.
    at_risk: bool = False  # Words may be lost if it waits until morning.
    told_by_run: bool = False  # The run that met it has given it to `notify_command`.

    @property
    def notice(self) -> str:
        return self.brief or self.text


@dataclass
class Look:
    """One look at the machine, which several checks may share."""

    settings: Settings
    memory: Memory
    now: float = field(default_factory=time.time)

    @cached_property
    def inbox(self) -> Path | None:
        return self.settings.inbox or watched_inbox(self.memory)

    @cached_property
    def survey(self) -> tuple[list[Path], dict[str, str]]:
        return Finder(self.memory, self.settings.archive).survey(self.inbox)


def watcher_problem(state: str) -> Problem:
    return Problem(f"The watcher {state}. Start it again: `systemctl --user restart ramble-watch`, or `ramble watch`.")


def _files(look: Look) -> Iterator[Problem]:
    for path, cause in look.survey[1].items():
        yield Problem(not_filed(path, cause), not_filed(Path(path).name, cause), told_by_run=True)


def _watcher(look: Look) -> Iterator[Problem]:
    if (state := watcher_state(look.memory)) in ("died", "stuck"):
        yield watcher_problem("died" if state == "died" else "is stuck")


def _inbox(look: Look) -> Iterator[Problem]:
    if look.inbox and not look.inbox.is_dir():
        yield Problem(f"The inbox {look.inbox} is not there.", told_by_run=True)
    if not watched_inbox(look.memory) or watcher_state(look.memory) == "died" or is_at_work(look.memory):
        return
    # Not mtime, which for an old memo is old from the moment that it arrives.
    if any(look.now - _changed(path, "st_ctime", look.now) > STUCK_MINUTES * MINUTE for path in look.survey[0]):
        yield Problem(
            f"The inbox is stuck: a file has waited for over {STUCK_MINUTES} minutes. "
            "`ramble run` files it, or says why not."
        )


def _outbox(look: Look) -> Iterator[Problem]:
    if folder := look.settings.outbox:
        nearest = _nearest(folder)
        if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
            yield Problem(f"The outbox {folder} cannot be written, so the phone's list is not kept up to date.")


def _takes(look: Look) -> Iterator[Problem]:
    for take in Take.left_behind(takes_folder(look.settings)):
        take.close()
        yield Problem(f"The take {take.path} is safe but not filed. The next `ramble talk` files it.")


def _repository(look: Look) -> Iterator[Problem]:
    """Filings that were left half done. One in progress looks the same, so git is not asked while the lock is held."""
    memory = look.memory
    if not memory.exists:
        yield Problem(
            f"There is no ramble repository at {memory.root}. If it has moved, set repo; if it is on another disk, "
            "mount that. `ramble init` starts a new one."
        )
        return
    with memory.files.unless_busy() as idle:
        memory.index.refresh()
        for summary in memory.index.damaged:
            yield Problem(summary.problem, f"{summary.path} cannot be read. {_DETAILS}", told_by_run=True)
        if waiting := len(memory.index.having("waiting")):
            advice = "not routed yet. `ramble run` does it, or says why not."
            yield Problem(f"{count(waiting, 'transcript')} {advice}", f"Memos are heard but {advice}", told_by_run=True)
        if not (memory.root / STATE).exists():
            yield Problem(f"{STATE} is missing. `ramble run` restores it.")
        if idle:
            yield from _git(memory)


def _git(memory: Memory) -> Iterator[Problem]:
    try:
        memory.require_writable()
        if memory.index.having("pending") or memory.git.uncommitted():
            text = "A filing is safe on disk but not committed. `ramble run` does it, or says why not."
            yield Problem(text, told_by_run=True)
        samples = [STATE, f"journal/{date.today()}.md", path_for(datetime.now(), "0" * 8)]
        if ignored := sorted(name.partition("/")[0] for name in memory.git.ignored(samples)):
            yield Problem(f"git ignores {' and '.join(ignored)}: what is filed there is unversioned, and not synced.")
    except GitError as error:
        yield Problem(f"git fails in {memory.root}: {error}", f"git fails in the repository. {_DETAILS}")
    except RambleError as error:
        yield Problem(str(error), f"Nothing can be written in the repository. {_DETAILS}", told_by_run=True)


def _run(look: Look) -> Iterator[Problem]:
    if failure := look.memory.files.recall(LAST_RUN).get("failure"):
        yield Problem(f"The last run failed: {failure}", RUN_FAILED, told_by_run=True)


def _sync(look: Look) -> Iterator[Problem]:
    return _copying(look, "sync", lambda ever: ever and bool(look.memory.git.ask("remote")))


def _backup(look: Look) -> Iterator[Problem]:
    return _copying(look, "backup", lambda _: look.settings.backs_up)


def _copying(look: Look, name: str, is_wanted: Callable[[bool], bool]) -> Iterator[Problem]:
    """It is stale only if something has waited that long for it, so a quiet fortnight is no problem."""
    record, days = look.memory.files.recall(f"last-{name}"), STALE_DAYS[name]
    good_at = datetime.fromisoformat(record["good_at"]).timestamp() + 1 if record.get("good_at") else 0
    brief = f"The {name} is behind. `ramble {name}` does it, or says why not."
    if record.get("failure"):
        yield Problem(f"The last {name} failed: {record['failure']}", brief)
    elif look.memory.index.changed_between(good_at, look.now - days * DAY) and is_wanted(bool(good_at)):
        yield Problem(f"What was filed over {days} days ago has had no {name}. Run `ramble {name}`.", brief)


def _disk(look: Look) -> Iterator[Problem]:
    folders = (_nearest(one) for one in (audio_copies.folder(), look.inbox, look.memory.root) if one)
    for folder in {folder.stat().st_dev: folder for folder in folders}.values():
        if (free_mb := shutil.disk_usage(folder).free // 10**6) < LEAST_FREE_MB:
            text = f"The disk that holds {folder} is nearly full"
            yield Problem(f"{text}: {free_mb} MB are free.", f"{text}. Make room for new memos.", at_risk=True)


def _models(look: Look) -> Iterator[Problem]:
    """A fallback on a machine that never had anything better needs nobody."""
    run = look.memory.files.recall(LAST_RUN)
    if not (run.get("router_fallback") or run.get("model_fallback")):
        return
    index, here = look.memory.index, look.memory.git.machine
    found = filter(None, map(index.ledger, index.last_with(ARRIVALS, LATELY)))
    ledgers: list[Ledger] = [one for one in found if one.revisions[0].machine == here]
    advice = "`ramble doctor` says why. Once it is mended, run `ramble redo --fallbacks`."
    used_llm = any("ollama" in (one.fact("router") or "") for one in ledgers)
    if run.get("router_fallback") and used_llm and look.settings.router != "embedded":
        yield Problem(f"The language model used to work, and now the embedded router stands in. {advice}")
    on_card = [device.startswith("cuda") for one in ledgers if (device := one.fact("device"))]
    # One memo on the CPU may only mean that the card was busy.
    if run.get("model_fallback") and any(on_card) and not any(on_card[:2]) and look.settings.device != "cpu":
        yield Problem(f"Whisper used to run on the GPU, and now runs on the CPU. {advice}")


def _nightly(look: Look) -> Iterator[Problem]:
    """systemd touches a stamp file whenever a persistent timer fires."""
    installed = _changed(unit_folder() / _NIGHTLY, "st_mtime", look.now)
    fired = _changed(user_data_path("systemd") / "timers" / f"stamp-{_NIGHTLY}", "st_mtime", 0)
    if look.now - max(installed, fired) > NIGHTLY_DAYS * DAY:
        yield Problem(
            f"The nightly batch has not run for {NIGHTLY_DAYS} days. `ramble service install` starts it again."
        )


def _changed(path: Path, kind: str, if_missing: float) -> float:
    with suppress(OSError):
        return float(getattr(path.stat(), kind))
    return if_missing


def _nearest(path: Path) -> Path:
    """Of the folders that lead to it, the last that exists."""
    return next(one for one in (path, *path.parents) if os.access(one, os.F_OK))


@dataclass(frozen=True)
class Check:
    find: Callable[[Look], Iterator[Problem]]
    every_s: float  # How often the heartbeat runs it.
    after_s: float = 0  # How long a problem must last before its owner is told.
    over_s: float = 0  # How long it must be gone before it counts as a new one.


CHECKS = {
    "repository": Check(_repository, 5 * MINUTE),
    "disk": Check(_disk, MINUTE, over_s=HOUR),
    "inbox": Check(_inbox, MINUTE),
    "files": Check(_files, 5 * MINUTE),
    "run": Check(_run, 5 * MINUTE),
    "watcher": Check(_watcher, 5 * MINUTE, over_s=DAY),  # systemd restarts it, perhaps only for it to die again.
    "models": Check(_models, 5 * MINUTE, over_s=DAY),
    "sync": Check(_sync, 15 * MINUTE),
    "backup": Check(_backup, 15 * MINUTE),
    "outbox": Check(_outbox, 15 * MINUTE),
    "takes": Check(_takes, 15 * MINUTE),
    "nightly": Check(_nightly, HOUR, after_s=30 * MINUTE),  # It catches up soon after a machine has slept.
}
