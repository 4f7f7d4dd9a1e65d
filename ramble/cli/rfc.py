from typing import Annotated

import typer

from ramble.cli.options import Flags, Json, with_flags
from ramble.output import say, say_json, warn

rfc = typer.Typer(help="Keep a decision as problem, exploration and recommendation.", no_args_is_help=True)


@rfc.command()
@with_flags
def new(
    flags: Flags, name: Annotated[list[str], typer.Argument(help="A name, or the question in a few words.")]
) -> None:
    """Start an RFC in rfcs/NAME/."""
    from ramble.memory import rfc as rfcs

    with flags.memory() as memory:
        for path in rfcs.new(memory, " ".join(name)):
            say(str(memory.root / path))


@rfc.command("list")
@with_flags
def list_(flags: Flags, json: Json = False) -> None:
    """Show how far each RFC has come."""
    from ramble.memory import rfc as rfcs

    with flags.existing_memory() as memory:
        found = rfcs.listed(memory)
        for one in found:
            if json:
                say_json({"name": one.name, **one.stages})
            else:
                say(f"{one.name}  " + ", ".join(f"{part}: {stage}" for part, stage in one.stages.items()))
        if not found:
            warn(f"There are no RFCs in {memory.root}. `ramble rfc new NAME` starts one.")


@rfc.command()
@with_flags
def accept(
    flags: Flags,
    name: Annotated[str, typer.Argument(help="A name from `ramble rfc list`.")],
    part: Annotated[str | None, typer.Argument(help="problem or recommendation. Default: whichever is next.")] = None,
) -> None:
    """Accept the problem or the recommendation, in a commit of your own. Only the owner does this."""
    from ramble.memory import rfc as rfcs

    with flags.existing_memory() as memory:
        say(f"Accepted {rfcs.accept(memory, name, part and part.lower())}.")
