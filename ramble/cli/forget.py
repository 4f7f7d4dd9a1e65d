from typing import TYPE_CHECKING, Annotated

import typer

from ramble.cli.options import Flags, with_flags
from ramble.cli.output import heading, say, warn
from ramble.text import count

if TYPE_CHECKING:
    from ramble.memory import Ledger, Line


@with_flags
def forget(
    flags: Flags, wanted: Annotated[str, typer.Argument(metavar="ID", help="An utterance, or a whole recording.")]
) -> None:
    """Remove words from the files, the index and the audio copy, for good."""
    from ramble.intake import Intake
    from ramble.memory.forget import forget as forget_words
    from ramble.recall.index import Index

    with flags.existing_memory() as memory:
        forgotten = forget_words(memory, wanted, _silence)
        Index(flags.settings(), warn).purge()
        ledger = forgotten.ledger
        say(f"Forgot {count(len(forgotten.lines), 'utterance')} of {heading(ledger)}. What remains:")
        for place in forgotten.still_in:
            say(f"- {place} holds the same words, said again or edited by hand. Forget or edit them there too.")
        say("- Git history, here and in every clone and remote. To purge it, copy the words from `git show`, with any")
        say("  backslashes, to a file outside the repository, and run `git filter-repo --force --replace-text FILE`.")
        say("  That removes the remote. Add it back, `git push --force -u origin HEAD`, and clone afresh elsewhere.")
        say("- Backups made until now. Run `ramble backup`, then")
        say("  `restic --repo BACKUP forget --tag ramble --keep-last 1 --prune`.")
        for path in Intake(memory).originals(one.digest for one in ledger.fingerprints):
            say(f"- The original, {path}. Delete it there and on the device that made it.")
        if ledger.source != "typed":
            say("- Any copy in an inbox, an archive or another machine's audio folder. Delete those yourself.")


def _silence(ledger: "Ledger", gone: "list[Line]") -> None:
    from ramble import audio

    lines = (ledger.lines | {line.id: line for line in gone}).values()
    if any(line.text or line.route == "discard" for line in lines):
        audio.silence(ledger.id, audio.secret_spans(lines))
    else:
        audio.delete(ledger.id)
