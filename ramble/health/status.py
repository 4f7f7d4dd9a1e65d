"""Telling idle from broken, from the repository and the records that runs leave. Nothing is loaded or filed."""

from dataclasses import dataclass
from datetime import date, datetime

from capture.take import Take
from ramble.config import Settings
from ramble.errors import RambleError
from ramble.filing.find import Finder
from ramble.filing.run_record import LAST_RUN
from ramble.filing.watch import WatcherState, watched_inbox, watcher_state
from ramble.memory import Memory
from ramble.memory.git import GitError
from ramble.memory.ledger import path_for
from ramble.memory.state import STATE
from ramble.privacy import held
from ramble.talk.session import takes_folder
from ramble.text import count


@dataclass(frozen=True)
class Status:
    """Times are ISO 8601."""

    repo: str
    inbox: str | None
    watcher: WatcherState
    last_scan: str | None
    last_filing: str | None
    last_sync: str | None
    last_backup: str | None
    waiting_files: list[str]
    waiting_transcripts: list[str]
    held: list[str]
    failed: dict[str, str]
    fallbacks: list[str]
    attention: list[str]


def gather(settings: Settings, memory: Memory | None = None) -> Status:
    memory = memory or settings.memory()
    run, sync, backup = map(memory.files.recall, (LAST_RUN, "last-sync", "last-backup"))
    watcher, unfinished = watcher_state(memory), _unfinished(memory)
    inbox = settings.inbox or watched_inbox(memory)
    arrived, failed = Finder(memory, settings.archive).survey(inbox)
    waiting = [summary.path for summary in memory.index.having("waiting")]

    attention = [f"{path} was not filed: {_clause(cause)}." for path, cause in failed.items()]
    if watcher in ("died", "stuck"):
        state = "died" if watcher == "died" else "is stuck"
        attention.append(
            f"The watcher {state}. Start it again: `systemctl --user restart ramble-watch`, or `ramble watch`."
        )
    if inbox and not inbox.is_dir():
        attention.append(f"The inbox {inbox} is not there.")
    if waiting:
        attention.append(f"{count(len(waiting), 'transcript')} not routed yet. `ramble run` does it, or says why not.")
    for take in Take.left_behind(takes_folder(settings)):
        take.close()
        attention.append(f"The take {take.path} is safe but not filed. The next `ramble talk` files it.")
    attention += unfinished
    for name, record in (("run", run), ("sync", sync), ("backup", backup)):
        if record.get("failure"):
            attention.append(f"The last {name} failed: {record['failure']}")

    return Status(
        repo=str(memory.root),
        inbox=str(inbox) if inbox else None,
        watcher=watcher,
        last_scan=run.get("scanned_at"),
        last_filing=memory.index.last_filing(),
        last_sync=sync.get("good_at"),
        last_backup=backup.get("good_at"),
        waiting_files=[str(path) for path in arrived],
        waiting_transcripts=waiting,
        held=held.notices(memory),
        failed=failed,
        fallbacks=[run[key] for key in ("model_fallback", "router_fallback") if run.get(key)],
        attention=attention,
    )


def _clause(cause: str) -> str:
    """The decoder says "it has no audio track", but the scan only "is empty"."""
    return (cause if cause.startswith(("it ", "its ")) else f"it {cause}").rstrip(".")


def _unfinished(memory: Memory) -> list[str]:
    """Filings that were left half done. One in progress looks the same, so git is not asked while the lock is held."""
    if not memory.exists:
        return [
            f"There is no ramble repository at {memory.root}. If it has moved, set repo; if it is on another disk, "
            "mount that. `ramble init` starts a new one."
        ]
    with memory.files.unless_busy() as idle:
        memory.index.refresh()
        problems = [summary.problem for summary in memory.index.damaged]
        if not (memory.root / STATE).exists():
            problems.append(f"{STATE} is missing. `ramble run` restores it.")
        if not idle:
            return problems
        try:
            memory.require_writable()
            if memory.index.having("pending") or memory.git.uncommitted():
                problems.append("A filing is safe on disk but not committed. `ramble run` does it, or says why not.")
            samples = [STATE, f"journal/{date.today()}.md", path_for(datetime.now(), "0" * 8)]
            if ignored := sorted(name.partition("/")[0] for name in memory.git.ignored(samples)):
                problems.append(
                    f"git ignores {' and '.join(ignored)}: what is filed there is unversioned, and not synced."
                )
        except GitError as error:
            problems.append(f"git fails in {memory.root}: {error}")
        except RambleError as error:
            problems.append(str(error))
    return problems
