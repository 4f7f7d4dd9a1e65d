from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from ramble.cli.options import Flags, Json, Since, with_flags
from ramble.cli.search import Recent, Until, record, say_passage, searcher
from ramble.output import say, say_json, warn

if TYPE_CHECKING:
    from ramble.config import Settings
    from ramble.memory.passages import Passage
    from ramble.recall.answer import Answer

HITS = 12


@with_flags
def ask(
    flags: Flags,
    question: Annotated[list[str], typer.Argument(help="In your own words.")],
    since: Since = None,
    until: Until = None,
    recent: Recent = False,
    json: Json = False,
) -> None:
    """Have the local model answer from what you said. Its quotations are checked."""
    from ramble.recall.answer import standing

    asked = " ".join(question)
    with searcher(flags, since, until, recent, HITS) as finder:
        hits = [hit.passage for hit in finder.search(asked)]
    settings = flags.settings()
    found = _answer(settings, asked, hits) if hits else None
    hits = list(standing(settings.memory(), hits).values())
    text, sources = (found.text, found.sources) if found else ("", {})
    if found and found.rejected:
        warn("The model's answer quoted or cited something that is not in your files, so it is not shown.")
    if json:
        cited = [record(one, asked) | {"number": number} for number, one in sources.items()]
        return say_json({"answer": text or None, "sources": cited, "passages": [record(one, asked) for one in hits]})

    if text:
        say(text)
        say()
        for number, source in sources.items():
            say_passage(source, f"[{number}] ", asked)
    elif not hits and finder.behind:
        say("I don't know yet. Nothing you have said has those words.")
    elif not hits:
        say("I don't know. Nothing you have said seems to be about that.")
    else:
        say("I don't know. These passages come nearest:" if found else "These passages come nearest:")
        say()
        for hit in dict.fromkeys([*sources.values(), *hits]):
            say_passage(hit, query=asked)


def _answer(settings: "Settings", question: str, hits: "Sequence[Passage]") -> "Answer | None":
    from models import LlmUnavailable, Scheduler
    from ramble.recall.answer import answer

    scheduler = Scheduler(replace(settings.policy, uses_llm=True), warn)
    try:
        return answer(settings.memory(), question, hits, scheduler.llm())
    except LlmUnavailable as error:
        warn(f"No model has answered. {error}")
        return None
    finally:
        scheduler.release()
