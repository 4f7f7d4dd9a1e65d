from dataclasses import asdict
from datetime import datetime

import typer

from ramble.cli.options import Flags, Json, with_flags
from ramble.output import say, say_json
from ramble.text import count


@with_flags
def status(flags: Flags, json: Json = False) -> None:
    """Tell idle from broken. Exits 1 when something needs attention."""
    from ramble.health.status import gather

    found = gather(flags.settings())
    if json:
        say_json({"ok": not found.attention, **asdict(found)})
    else:
        waiting = f"{count(len(found.waiting_files), 'file')}, {count(len(found.waiting_transcripts), 'transcript')}"
        rows = [
            ("Repository", found.repo),
            ("Inbox", found.inbox or "none set"),
            ("Watcher", "not running" if found.watcher == "stopped" else found.watcher),
            ("Last scan", _when(found.last_scan)),
            ("Last filing", _when(found.last_filing)),
            ("Last sync", _when(found.last_sync)),
            ("Last backup", _when(found.last_backup)),
            ("Waiting", waiting if found.waiting_files or found.waiting_transcripts else "nothing"),
            *(("Held", notice) for notice in found.held),
            *(("Fallback", fallback) for fallback in found.fallbacks),
            *(("Attention", problem) for problem in found.attention),
        ]
        for name, value in rows:
            say(f"{name:<12} {value}")
        if not found.attention:
            say("All is well.")
    if found.attention:
        raise typer.Exit(1)


def _when(time: str | None) -> str:
    return f"{datetime.fromisoformat(time).astimezone():%Y-%m-%d %H:%M}" if time else "never"
