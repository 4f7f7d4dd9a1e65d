import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from ramble.cli.indexing import indexer
from ramble.cli.options import Flags, Json, with_flags
from ramble.cli.page import Page, Row, quote, sentence_record
from ramble.cli.times import when
from ramble.errors import UsageError
from ramble.output import say, say_json, warn
from ramble.text import count

if TYPE_CHECKING:
    from ramble.memory import Ledger, Memory
    from ramble.memory.passages import Passage
    from ramble.memory.topics import Topic
    from ramble.recall.rollup import Proposal, Rollup

SAMPLE = 4  # Sentences that are shown of a subject, each from another day.
_KEYS = "Enter accept · r rename · m merge · s skip · a all its sentences · q stop"


@with_flags
def rollup(
    flags: Flags,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Accept every subject.")] = False,
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help="Go over all that no topic has since then, skipped or not.")
    ] = None,
    rename: Annotated[
        tuple[str, str] | None, typer.Option(metavar="TOPIC TITLE", help="Only give a topic another title.")
    ] = None,
    json: Json = False,
) -> None:
    """Gather what you have said since the last rollup into topics, and map them."""
    from models.embedder import shared_embedder
    from ramble.recall import rollup as rolling

    if rename and (since or json):
        raise UsageError("--rename takes neither --since nor --json.")
    with indexer(flags) as index:
        memory, asking = index.memory, not (yes or json)
        if rename:
            return _say_what_changed(memory, rolling.rename(memory, *rename))
        start = when(since).start if since else None
        if yes or asking:
            memory.require_writable()  # Before the owner has answered anything.
        work = rolling.propose(index, shared_embedder(), start)
        finished = _ask_about_each(work, Page(memory.root, label_width=11)) if asking else yes
        for proposal in work.proposals:
            if yes:
                work.accept(proposal)
            if json:
                sentences = list(map(sentence_record, proposal.sentences))
                say_json({"title": proposal.title, "new": not proposal.topic, "sentences": sentences})
        if not work.proposals:
            warn("No subject has come back often enough to gather.")
        if ledger := work.record(finished=finished):
            return None if json else _say_what_changed(memory, ledger)
        if yes or asking:
            memory.mend_views()


def _ask_about_each(work: "Rollup", page: Page) -> bool:
    """Returns whether every one was answered. Those that are not are listed, if nobody is there to answer."""
    for number, proposal in enumerate(work.proposals, 1):
        _show(page, proposal, f"{number} of {len(work.proposals)}")
        try:
            if not _ask(work, proposal, page):
                return False
        except EOFError:
            if not sys.stdin.isatty():
                for later, one in enumerate(work.proposals[number:], number + 1):
                    _show(page, one, f"{later} of {len(work.proposals)}")
                warn(f"{count(len(work.proposals) - number + 1, 'subject')} left unanswered. --yes accepts them all.")
            return False
    return True


def _show(page: Page, proposal: "Proposal", place: str) -> None:
    best = {one.at.date(): one for one in reversed(proposal.telling)}
    sample = [one for one in proposal.telling if best[one.at.date()] is one][:SAMPLE]
    size = f"{count(len(proposal.sentences), 'sentence')} on {count(len(best), 'day')}"
    page.subheading(proposal.title, f"{size}, {'to add to this topic' if proposal.topic else 'a new topic'} ({place})")
    page.rows(_rows(sorted(sample, key=lambda one: one.at)))


def _rows(sentences: Sequence["Passage"]) -> list[Row]:
    days = [f"{one.at.day} {one.at:%b %Y}" for one in sentences]
    rows = zip(days, ["", *days], sentences, strict=False)
    return [Row("" if day == before else day, quote([one])) for day, before, one in rows]


def _ask(work: "Rollup", proposal: "Proposal", page: Page) -> bool:
    """False to stop. A title or topic may follow its key on the same line."""
    while True:
        key, _, rest = page.ask("", _KEYS).partition(" ")
        try:
            match key.lower():
                case "" | "y" | "yes" if not rest:
                    work.accept(proposal)
                case "r" | "rename":
                    work.accept(proposal, rest.strip() or page.ask("Title"))
                case "m" | "merge":
                    work.accept(proposal, _target(work, rest.strip(), page))
                case "s" | "skip" | "n" | "no" if not rest:
                    pass
                case "a" | "all" if not rest:
                    page.rows(_rows(proposal.sentences))
                    continue
                case "q" | "quit":
                    return False
                case _:
                    raise UsageError("Give one of the keys. To rename it, type r and the title.")
            return True
        except UsageError as error:
            warn(f"  {error}")


def _target(work: "Rollup", wanted: str, page: Page) -> "Topic | str":
    targets = [(one if isinstance(one, str) else one.name, one) for one in work.targets]
    if not targets:
        raise UsageError("There is no topic to merge it into yet. Accept this one, and merge a later one into it.")
    if not wanted:
        page.rows([Row(str(number), name) for number, (name, _) in enumerate(targets, 1)])
        wanted = page.ask("Into")
    words = wanted.casefold()
    found = [one for number, (name, one) in enumerate(targets, 1) if words in (name.casefold(), str(number))]
    found = found or [one for name, one in targets if words and words in name.casefold()]
    if len(found) != 1:
        raise UsageError(f"{wanted!r} matches {'several topics' if found else 'no topic'}. m alone lists them.")
    return found[0]


def _say_what_changed(memory: "Memory", ledger: "Ledger") -> None:
    from ramble.memory import topic_pages, topics

    if not (rows := ledger.revisions[0].topics):
        return say("Nothing was gathered. `ramble undo` has the next rollup offer these again.")
    found, about = topics.standing(memory.index), {}
    for path, topic in zip(topic_pages.paths(memory.files, found), found, strict=True):
        if own := [row for row in rows if row.topic in topic.ids]:
            added, size = sum(len(row.utterances) for row in own), len(topic.sentences)
            about[path] = f"{topic.name}: {count(size, 'sentence')}" + f", {added} of them new" * (0 < added < size)
    map_path = topic_pages.map_path(memory.files)
    yours = f". {topic_pages.MAP} is your own file, and is left alone" * (map_path != topic_pages.MAP)
    Page(memory.root).files(about | {map_path: count(len(found), "topic") + yours})
