"""The command line: a file for each command, and the one place where failures become messages."""

import atexit
import gc
import importlib
import io
import os
import signal
import sys
from typing import Annotated

import typer

from ramble.cli.help import use_plain_help
from ramble.cli.options import Flags, with_flags
from ramble.cli.talk import answer_hotkey
from ramble.errors import RambleError, UsageError, not_installed
from ramble.output import say, warn
from ramble.process import owner_only

# As `--help` lists them. Each name is a module here, with a function or a Typer of the same name.
GROUPS = {
    "Say something": ("add", "run", "watch", "transcribe", "talk"),
    "See what there is to do": ("brief", "agenda", "state", "done", "pin"),
    "Look back": ("search", "ask", "week", "rollup", "log"),
    "Put something right": ("review", "fix", "revert", "undo", "redo", "forget"),
    "Keep it safe": ("close", "sync", "backup", "check", "rfc"),
    "Set it up, and see that it works": ("status", "doctor", "init", "config", "service", "gpu", "eval"),
}
COMMANDS = {name: heading for heading, names in GROUPS.items() for name in names}


@with_flags
def _root(flags: Flags, version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """A private voice journal: memos become a journal and a live list in a git repository."""
    if version:
        from importlib.metadata import version as installed

        say(f"ramble {installed('ramble-voice')}")
        raise typer.Exit


def build() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(invoke_without_command=True)(_root)
    for name, panel in COMMANDS.items():
        command = getattr(importlib.import_module(f"ramble.cli.{name}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=panel)
        else:
            app.command(name, rich_help_panel=panel)(command)
    use_plain_help(app)
    return app


@owner_only()
def main() -> None:
    # The small models gain nothing from numpy's threads, which would spin on Whisper's cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)  # Start-up makes many objects and little garbage.
    atexit.register(gc.freeze)  # Nor need they be searched for garbage as the process ends.
    for interrupt in (signal.SIGINT, signal.SIGTERM):  # A shell starts a background job with SIGINT ignored.
        signal.signal(interrupt, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # For a terminal that cannot show every letter.
    shared: dict[str, object] = {}
    try:
        answer_hotkey()
        build()(obj=shared, prog_name="ramble")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        if shared.get("debug"):
            raise
        from models import ModelError

        expected = isinstance(error, RambleError | ModelError | OSError)
        surprise = f"unexpected {type(error).__name__}: {error}. Run it with --debug to see where."
        surprise = not_installed(error) if isinstance(error, ImportError) else surprise
        warn(f"ramble: {error if expected else surprise}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
