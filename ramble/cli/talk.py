"""`ramble talk`: push-to-talk in the terminal, and the commands that a hotkey runs."""

import functools
import sys
from typing import Annotated, Any

import typer

from ramble.cli.options import Flags, with_flags
from ramble.errors import UsageError
from ramble.health.service import overrides
from ramble.output import say, warn
from ramble.talk.control import ask

Microphone = Annotated[str | None, typer.Option(metavar="NAME", help="All or part of a name from `talk devices`.")]
ToInbox = Annotated[bool, typer.Option("--to-inbox", help="Hand takes to the inbox, and load no model.")]

talk = typer.Typer()


def _with(flags: Flags, microphone: str | None, to_inbox: bool) -> Flags:
    own = {"microphone": microphone, "talk_to_inbox": to_inbox and "true"}
    return Flags(flags.given | {key: value for key, value in own.items() if value})


def _ask(verb: str, flags: Flags) -> None:
    reply = ask(verb, overrides(flags.given))
    for warning in reply.warnings:
        warn(warning)
    for line in reply.lines:
        say(line)
    sys.exit(reply.status)


def answer_hotkey() -> None:
    """Does a bare `ramble talk VERB` and exits. Building the command line would cost a spoken word's time."""
    match sys.argv[1:]:
        case ["talk", "start" | "stop" | "toggle" | "cancel" | "quit" as verb]:
            _ask(verb, Flags({}))


@with_flags
def _in_terminal(
    flags: Flags,
    hands_free: Annotated[bool, typer.Option("--hands-free", help="Start and end takes on speech.")] = False,
    microphone: Microphone = None,
    to_inbox: ToInbox = False,
) -> None:
    """Push-to-talk: here in the terminal, or from any window with the commands below."""
    from capture import find_microphone
    from ramble.talk.screen import Screen

    settings = _with(flags, microphone, to_inbox).settings()
    find_microphone(settings.microphone)  # Fails now, and not at the first key press.
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UsageError("This needs a terminal. From a hotkey or a script, use `ramble talk start` and `stop`.")
    raise typer.Exit(Screen(settings, hands_free=hands_free).run())


@talk.callback(invoke_without_command=True)
@functools.wraps(_in_terminal)
def _talk(context: typer.Context, **arguments: Any) -> None:
    if not context.invoked_subcommand:
        return _in_terminal(context, **arguments)
    own = [arguments.pop(name) for name in ("hands_free", "microphone", "to_inbox")]
    if any(own):
        raise UsageError("--hands-free is for the terminal alone; --microphone and --to-inbox go after the command.")
    with_flags(lambda _: None)(context, **arguments)  # Passes the shared flags on to the command.


@talk.command()
@with_flags
def start(flags: Flags, microphone: Microphone = None, to_inbox: ToInbox = False) -> None:
    """Begin a take, launching the listener if need be. Returns once the microphone is live."""
    _ask("start", _with(flags, microphone, to_inbox))


@talk.command()
@with_flags
def stop(flags: Flags) -> None:
    """End the take. Returns once it is filed, and prints where its words went."""
    _ask("stop", flags)


@talk.command()
@with_flags
def toggle(flags: Flags, microphone: Microphone = None, to_inbox: ToInbox = False) -> None:
    """Start, or stop if a take is being recorded."""
    _ask("toggle", _with(flags, microphone, to_inbox))


@talk.command()
@with_flags
def cancel(flags: Flags) -> None:
    """End the take and throw it away."""
    _ask("cancel", flags)


@talk.command("quit")
@with_flags
def quit_(flags: Flags) -> None:
    """File any take, then end the listener."""
    _ask("quit", flags)


@talk.command()
@with_flags
def devices(flags: Flags) -> None:
    """List the microphones."""
    from capture import microphones

    for device in microphones():
        say(device.name + ("  (default)" if device.default else ""))


@talk.command()
@with_flags
def listen(flags: Flags) -> None:
    """Be the listener, in the foreground. `start` and the user unit run this."""
    from ramble.talk.listener import Listener

    Listener(flags.given).serve()
