"""`ramble service`: install and remove the systemd user units."""

import sys
from typing import Annotated

import typer

from ramble.cli.options import Flags, with_flags
from ramble.errors import RambleError, UsageError
from ramble.health import service as units
from ramble.output import say, warn

service = typer.Typer(help="Run ramble in the background, as systemd user units.", no_args_is_help=True)


@service.command()
@with_flags
def install(
    flags: Flags,
    talk: Annotated[bool, typer.Option("--talk", help="Install the push-to-talk listener instead.")] = False,
) -> None:
    """Install and start the watcher and the nightly batch, with the flags and variables given now."""
    from ramble.config import FROM_SERVICE, config_path, load_with_origins

    if sys.platform != "linux":
        raise UsageError("The units need systemd, and so Linux. Here, make `ramble watch` a login item instead.")
    settings, origins = load_with_origins(**flags.given)
    if not settings.inbox and not talk:
        raise UsageError("The watcher needs an inbox. Give --inbox DIR, or set inbox in config.toml.")
    names = units.TALK_UNITS if talk else units.INBOX_UNITS
    kept = {key: str(getattr(settings, key)) for key, origin in origins.items() if origin == FROM_SERVICE}
    for path in units.write_units(names, flags.given | kept, settings.backs_up):
        say(f"Wrote {path}")
    if failure := units.start_units(names):
        raise RambleError(
            f"The units are written, but are NOT running: {failure.rstrip('.')}. "
            "Run this again from a normal login (not through su or sudo), where `systemctl --user` works."
        )
    say(f"Running now, and from every login. For its log: journalctl --user -u {names[0]}")
    if "repo" in flags.given:
        say(f"Other commands need --repo too, unless you set repo in {config_path()}.")
    if not talk and (command := units.linger_command()):
        say(f"On a headless box the units run only while you are logged in, until you run: {command}")


@service.command()
@with_flags
def uninstall(flags: Flags) -> None:
    """Stop and remove all of ramble's units. The repository, the audio and the settings stay."""
    removed, failure = units.remove_units()
    for path in removed:
        say(f"Removed {path}")
    if not removed:
        say("No units were installed.")
    if failure:
        raise RambleError(f"A unit that was running may go on until you log out: {failure}")


@service.command(hidden=True)
def failed() -> None:
    """Tell the owner that the watcher died. systemd runs this."""
    from ramble.config import load, salvage
    from ramble.health.heartbeat import Heartbeat

    try:
        settings = load()
    except (RambleError, OSError):  # Which may be why it died.
        settings = salvage()
    Heartbeat(warn).watcher_failed(settings, "died")
