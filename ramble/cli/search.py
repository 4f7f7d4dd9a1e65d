import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from ramble.cli.indexing import indexer
from ramble.cli.options import Flags, Json, Since, with_flags
from ramble.cli.times import when
from ramble.errors import UsageError
from ramble.output import say, say_json, warn
from ramble.text import credit

if TYPE_CHECKING:
    from ramble.memory.passages import Passage
    from ramble.recall.search import Searcher

Until = Annotated[
    str | None, typer.Option(metavar="TIME", help="Only what was said up to the end of that day, or that time.")
]
Recent = Annotated[bool, typer.Option("--recent", help="Prefer what was said lately.")]
Related = Annotated[
    str | None, typer.Option(metavar="ID", help="Earlier times that this item, utterance or entry came up.")
]


@with_flags
def search(
    flags: Flags,
    query: Annotated[list[str] | None, typer.Argument(help="Words, or what they were about.")] = None,
    since: Since = None,
    until: Until = None,
    recent: Recent = False,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="At most so many hits.")] = 10,
    related: Related = None,
    catch_up: Annotated[
        bool, typer.Option("--catch-up", help="Only bring the index up to date, however long that takes.")
    ] = False,
    json: Json = False,
) -> None:
    """Find what you said, by its words or its meaning."""
    if catch_up:
        if query or related is not None:
            raise UsageError("--catch-up takes no query. Search once it has finished.")
        return _catch_up(flags)
    if query and related is not None:
        raise UsageError("Give either a query or --related, not both.")
    with searcher(flags, since, until, recent, limit) as finder:
        hits = finder.search(" ".join(query or [])) if related is None else finder.related(related)
    for hit in hits:
        if json:
            found = {"text": hit.text, "line": hit.line, "sentence": hit.passage.words, "score": round(hit.score, 3)}
            say_json(record(hit.passage) | found)
        else:
            say_passage(hit.passage)
    if not hits:
        warn("Nothing found." if related is None or finder.behind else "It had not come up before.")


def _catch_up(flags: Flags) -> None:
    from models.embedder import Embedder

    with indexer(flags) as index:
        index.mended(lambda: index.catch_up(Embedder().embed), must_keep=True)
    say("The search index is up to date.")


@contextlib.contextmanager
def searcher(flags: Flags, since: str | None, until: str | None, recent: bool, limit: int) -> Iterator["Searcher"]:
    from ramble.recall.database import Period
    from ramble.recall.search import Searcher

    start, end = (when(text) if text else None for text in (since, until))
    period = Period(start.first if start else None, end.last if end else None)
    if start and end and start.start > end.end:
        raise UsageError("--since is later than --until.")
    with indexer(flags) as index:
        yield Searcher(index, period, recent=recent, limit=limit)


def record(passage: "Passage") -> dict[str, object]:
    where = {"text": passage.words, "path": passage.path, "line": passage.line, "date": str(passage.at.date())}
    return where | {"id": passage.id or None, "recording": passage.recording or None, "author": passage.author or None}


def say_passage(passage: "Passage", lead: str = "") -> None:
    say(f"{lead}{passage.at.date()}  {passage.place}  {passage.id}".rstrip() + credit(passage.author))
    say(f"{' ' * len(lead)}  {passage.words}")
