from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from ramble.cli.indexing import indexer
from ramble.cli.options import Flags, Json, with_flags
from ramble.cli.page import Page, Row, quote, sentence_record
from ramble.cli.times import when
from ramble.errors import UsageError
from ramble.output import say_json, warn
from ramble.text import credit

if TYPE_CHECKING:
    from ramble.memory import Item
    from ramble.recall.week import Week


@with_flags
def week(
    flags: Flags,
    day: Annotated[
        list[str] | None,
        typer.Argument(help='Any day of the week to show, or "last week". Default: the last seven days.'),
    ] = None,
    json: Json = False,
) -> None:
    """Read a week back: its days, what was opened and finished, and what kept coming up."""
    from models.embedder import shared_embedder
    from ramble.recall.week import read

    with indexer(flags) as index:
        found = read(index, shared_embedder(), _first_day(" ".join(day or [])))
    if not (found.days or found.opened or found.finished):
        warn(f"Nothing was said in {_span(found.first, found.last)}.")
    elif json:
        for record in _records(found):
            say_json(record)
    else:
        _show(found, Page(index.memory.root))


def _first_day(text: str) -> date:
    if not text:
        return date.today() - timedelta(days=6)
    asked = when(text)
    first, last = (date.fromordinal(one.toordinal()) for one in (asked.first, asked.last))
    if (last - first).days > 6:
        raise UsageError(f"{text!r} is more than a week. Give a day in it, such as {first}.")
    if not 1900 < first.year < 9999:
        raise UsageError(f"There is no journal for the year {first.year}.")
    return first - timedelta(days=first.weekday())


def _span(first: date, last: date) -> str:
    start = f"{first.day}" + f" {first:%B}" * (first.month != last.month) + f" {first.year}" * (first.year != last.year)
    return f"the week of {start} to {last.day} {last:%B %Y}"


def _show(week: "Week", page: Page) -> None:
    def label(day: date) -> str:
        return f"{day:%a} {day.day}"

    def items(heading: str, some: Sequence[tuple[date, "Item"]]) -> None:
        if some:
            page.heading(heading)
            days = [label(day) for day, _ in some]
            # A day is named once, beside its first item.
            shown = ["" if day == before else day for day, before in zip(days, ["", *days], strict=False)]
            page.rows([Row(day, _words(item), mark=_mark(item)) for day, (_, item) in zip(shown, some, strict=True)])

    page.title("T" + _span(week.first, week.last)[1:])
    for day in week.days:
        page.gap()
        rows = [Row("" if number else label(day.date), quote([one])) for number, one in enumerate(day.sentences)]
        page.rows([*rows, *([Row("", " · ".join(day.subjects), aside=True)] if day.subjects else [])])
    finished = {item.id for _, item in week.finished}
    items("Opened", [(day, item) for day, item in week.opened if item.id not in finished])
    items("Finished", week.finished)
    if week.subjects:
        page.heading("What kept coming back")
    for subject in week.subjects:
        page.subheading(subject.title)
        page.rows([Row(label(some[0].at.date()), quote(some), some[0]) for some in subject.quotes])
    page.end()


def _words(item: "Item") -> str:
    dropped = " (dropped)" if item.ending and item.ending.dropped else ""
    return f"{f'{item.group}: ' if item.group else ''}{item.text}{credit(item.author)}{dropped}"


def _mark(item: "Item") -> str:
    return "[ ]" if item.is_open else "[x]"


def _records(week: "Week") -> Iterator[dict[str, object]]:
    for day in week.days:
        sentences = list(map(sentence_record, day.sentences))
        yield {"kind": "day", "date": str(day.date), "sentences": sentences, "subjects": day.subjects}
    for kind, some in (("opened", week.opened), ("finished", week.finished)):
        for on, item in some:
            about = {"id": item.id, "text": item.text, "group": item.group, "author": item.author or None}
            yield {"kind": kind, "date": str(on), **about, "dropped": bool(item.ending and item.ending.dropped)}
    for subject in week.subjects:
        yield {"kind": "subject", "title": subject.title, "sentences": list(map(sentence_record, subject.sentences))}
