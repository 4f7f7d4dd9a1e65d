"""The flags that every command takes, and the settings and repository that they lead to."""

import contextlib
import functools
import inspect
import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ramble.errors import RambleError
from ramble.output import warn

if TYPE_CHECKING:
    from ramble.config import Settings
    from ramble.memory import Memory

Json = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would go where, and write nothing.")]
Since = Annotated[str | None, typer.Option(metavar="TIME", help="Only what was said since then: monday, 2026-03-14.")]
ItemWords = Annotated[list[str], typer.Argument(help="An id from `ramble state`, or a few of the item's words.")]

_SETTINGS = {
    "repo": ("DIR", "The memory repository (default ~/ramble)."),
    "inbox": ("DIR", "The folder in which recordings arrive."),
    "whisper": ("MODEL", "tiny, base, small, turbo, a Hugging Face repository or a folder."),
    "language": ("CODES", "en, a list such as en,de, or auto."),
    "device": ("NAME", "auto, cuda or cpu."),
    "router": ("NAME", "auto, ollama or embedded."),
    "llm": ("MODEL", "The Ollama model."),
}


@dataclass(frozen=True)
class Flags:
    given: dict[str, str]

    def settings(self) -> "Settings":
        """Every command asks for these first, so this is where a `sync` or `forget` that was killed is finished."""
        from ramble.config import load

        settings = load(**self.given)
        memory = settings.memory()
        with contextlib.suppress(RambleError, OSError):  # A command that writes meets the same trouble, and says so.
            if memory.sync_was_cut_short or memory.forgetting():
                from ramble.privacy import forgetting

                with memory.files.unless_busy(writing=True) as idle:
                    if idle:
                        memory.recover()
                        forgetting.finish(settings, memory, warn)
        return settings

    @contextlib.contextmanager
    def memory(self) -> Iterator["Memory"]:
        """The repository. A command whose commit failed says so as it ends, and exits 1."""
        memory = self.settings().memory()
        yield memory
        if memory.commit_failure:
            raise RambleError(memory.commit_failure)

    @contextlib.contextmanager
    def existing_memory(self) -> Iterator["Memory"]:
        """The same, for commands that would only be puzzled by a new one."""
        with self.memory() as memory:
            if not memory.exists:
                raise RambleError(f"There is no ramble repository at {memory.root}. Give --repo, or run `ramble init`.")
            yield memory


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the shared flags, as its first argument. They may also stand before the command's name."""

    @functools.wraps(command)
    def wrapper(context: typer.Context, debug: bool, **arguments: Any) -> None:
        shared = context.ensure_object(dict)
        shared |= {key: value for key in _SETTINGS if (value := arguments.pop(key)) is not None}
        shared["debug"] = shared.get("debug") or debug
        if debug:
            logging.basicConfig(format="%(message)s")
            logging.getLogger("route").setLevel(logging.DEBUG)
        command(Flags({key: shared[key] for key in _SETTINGS if key in shared}), **arguments)

    def keyword(name: str, annotation: Any, default: Any = inspect.Parameter.empty) -> inspect.Parameter:
        return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)

    option = functools.partial(typer.Option, rich_help_panel="Settings")
    parameters = [
        *list(inspect.signature(command).parameters.values())[1:],
        keyword("context", typer.Context),
        *(
            keyword(key, Annotated[str | None, option(f"--{key}", metavar=metavar, help=text)], None)
            for key, (metavar, text) in _SETTINGS.items()
        ),
        keyword(
            "debug",
            Annotated[bool, option("--debug", help="Show tracebacks, and the language model's answers.")],
            False,
        ),
    ]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper
