import contextlib
import sys
from collections.abc import Iterator, Sequence
from enum import StrEnum, auto
from typing import TYPE_CHECKING, Annotated

import typer

from ramble.cli.indexing import indexer
from ramble.cli.options import Flags, Json, Since, with_flags
from ramble.cli.times import when
from ramble.errors import UsageError
from ramble.output import say, say_json, warn
from ramble.text import credit, one_line

if TYPE_CHECKING:
    from ramble.memory.passages import Passage
    from ramble.recall.context import Around
    from ramble.recall.search import Hit, Searcher

Until = Annotated[
    str | None, typer.Option(metavar="TIME", help="Only what was said up to the end of that day, or that time.")
]
Recent = Annotated[bool, typer.Option("--recent", help="Prefer what was said lately.")]
Related = Annotated[
    str | None, typer.Option(metavar="ID", help="Earlier times that this item, utterance or entry came up.")
]


class Order(StrEnum):
    BEST = auto()
    DATE = auto()
    NEWEST = auto()


@with_flags
def search(
    flags: Flags,
    query: Annotated[list[str] | None, typer.Argument(help="Words, or what they were about.")] = None,
    since: Since = None,
    until: Until = None,
    recent: Recent = False,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="At most so many hits.")] = 10,
    sort: Annotated[
        Order, typer.Option(metavar="ORDER", case_sensitive=False, help="best, date (oldest first) or newest.")
    ] = Order.BEST,
    around: Annotated[
        int, typer.Option("--context", "-C", min=0, max=20, metavar="N", help="So many sentences on each side.")
    ] = 1,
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
    from ramble.recall.context import neighbours

    wanted = " ".join(query or [])
    with searcher(flags, since, until, recent, limit) as finder:
        hits = finder.search(wanted) if related is None else finder.related(related)
    found = list(zip(hits, neighbours(finder.memory, [hit.passage for hit in hits], around), strict=True))
    if sort is not Order.BEST:
        found.sort(key=lambda one: (one[0].passage.at, one[0].passage.path, one[1].place), reverse=sort is Order.NEWEST)
    (_as_json if json else _lay_out if sys.stdout.isatty() else _as_text)(found, wanted)
    if not hits:
        warn("Nothing found." if related is None or finder.behind else "It had not come up before.")


def _as_json(found: Sequence[tuple["Hit", "Around"]], query: str) -> None:
    from ramble.recall.context import excerpt

    for hit, around in found:
        where = record(hit.passage, query)
        more = {"text": excerpt(hit.text, query).text, "line": hit.line, "sentence": where["text"]}
        say_json(where | more | {"score": round(hit.score, 3), "before": around.before, "after": around.after})


def _as_text(found: Sequence[tuple["Hit", "Around"]], query: str) -> None:
    from ramble.recall.context import excerpt

    for hit, around in found:
        say(_where(hit.passage))
        for words in around.before:
            say(f"    {words}")
        say(f"  > {excerpt(hit.passage.words, query)}")
        for words in around.after:
            say(f"    {words}")


def _lay_out(found: Sequence[tuple["Hit", "Around"]], query: str) -> None:
    from rich.console import Console
    from rich.padding import Padding
    from rich.text import Text

    from ramble.recall.context import excerpt, matches

    console = Console(highlight=False)
    for hit, around in found:
        one, at = hit.passage, hit.passage.at
        day = f"{at:%a} {at.day} {at:%b %Y}" + (f" {at:%H:%M}" if one.recording else "")
        sentence = Text(one_line(str(excerpt(one.words, query))))
        for start, end in matches(sentence.plain, query):
            sentence.stylize("bold yellow", start, end)
        before, after = ([Text(one_line(words), "dim") for words in side] for side in around[:2])
        place = one_line(f"{one.place} · {one.id}".removesuffix(" · "))
        console.print(Text.assemble("\n", (one_line(day + credit(one.author)), "cyan"), "  ", (place, "dim")))
        paragraph = Padding(Text(" ").join([*before, sentence, *after]), (0, 0, 0, 2), expand=False)
        console.print(paragraph, width=min(console.width, 100))
    if found:
        console.print()


def _catch_up(flags: Flags) -> None:
    from models.embedder import Embedder

    with indexer(flags) as index:
        index.mended(lambda: index.catch_up(Embedder().embed), must_keep=True)
    say("The search index is up to date.")


@contextlib.contextmanager
def searcher(flags: Flags, since: str | None, until: str | None, recent: bool, limit: int) -> Iterator["Searcher"]:
    from ramble.recall.database import Period
    from ramble.recall.search import Searcher

    with indexer(flags) as index:  # The settings come first, since they say which zone "yesterday" is in.
        start, end = (when(text) if text else None for text in (since, until))
        if start and end and start.start > end.end:
            raise UsageError("--since is later than --until.")
        period = Period(start.first if start else None, end.last if end else None)
        yield Searcher(index, period, recent=recent, limit=limit)


def record(passage: "Passage", query: str = "") -> dict[str, object]:
    from ramble.recall.context import excerpt

    text = excerpt(passage.words, query).text
    where = {"text": text, "cut": text != passage.words, "path": passage.path, "line": passage.line}
    ids = {"id": passage.id or None, "recording": passage.recording or None, "author": passage.author or None}
    return where | {"date": str(passage.at.date())} | ids


def say_passage(passage: "Passage", lead: str = "", query: str = "") -> None:
    """Of a very long one, the words around the query's."""
    from ramble.recall.context import excerpt

    say(lead + _where(passage))
    say(f"{' ' * len(lead)}  {excerpt(passage.words, query)}")


def _where(passage: "Passage") -> str:
    return f"{passage.at.date()}  {passage.place}  {passage.id}".rstrip() + credit(passage.author)
