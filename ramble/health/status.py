"""Telling idle from broken, from the repository and the records that runs leave. Nothing is loaded or filed."""

from dataclasses import dataclass

from ramble.config import Settings
from ramble.filing.run_record import LAST_RUN
from ramble.filing.watch import WatcherState, watcher_state
from ramble.health.checks import CHECKS, Look
from ramble.memory import Memory
from ramble.privacy import held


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
    look = Look(settings, memory)
    attention = [problem.text for check in CHECKS.values() for problem in check.find(look)]
    arrived, failed = look.survey
    return Status(
        repo=str(memory.root),
        inbox=str(look.inbox) if look.inbox else None,
        watcher=watcher_state(memory),
        last_scan=run.get("scanned_at"),
        last_filing=memory.index.last_filing(),
        last_sync=sync.get("good_at"),
        last_backup=backup.get("good_at"),
        waiting_files=[str(path) for path in arrived],
        waiting_transcripts=[summary.path for summary in memory.index.having("waiting")],
        held=held.notices(memory),
        failed=failed,
        fallbacks=[run[key] for key in ("model_fallback", "router_fallback") if run.get(key)],
        attention=attention,
    )
