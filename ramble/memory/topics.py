"""Topics, as the rollups that stand have left them: each a title and some utterances.

A title is a line of its rollup's transcript. So it has an id, and `undo`, `sync` and `forget` treat it as any other.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from ramble.memory.draft import Draft
from ramble.memory.fields import make_id
from ramble.memory.index import Index
from ramble.memory.ledger import KEPT, OWNER, Action, Gathered, Ledger, Line, LineRoute, new_note

SPEAKER = "speaker"  # Who gave a title that is made of spoken words.
UNTITLED = "Untitled"
Spoken = tuple[Ledger, Line]


@dataclass
class Topic:
    ids: list[str]  # Several, if it was begun twice under one title, as on two machines.
    title: Line | None  # None once its words no longer stand.
    sentences: list[Spoken]  # Those that stand, in spoken order.
    lead: Spoken  # The one that shows best what it is about.

    @property
    def name(self) -> str:
        return self.title.text if self.title else UNTITLED


@dataclass(frozen=True)
class Choice:
    """What a rollup is to record of one subject."""

    title: str = ""  # Empty if it is to stay as it is.
    by: str = OWNER
    topic: Sequence[str] = ()  # The ids of the topic, if it exists.
    utterances: Sequence[str] = ()  # The most telling first.


@dataclass
class _Record:
    titles: list[tuple[Ledger, Line]] = field(default_factory=list)
    utterances: list[str] = field(default_factory=list)


def same_title(title: str) -> str:
    return " ".join(title.casefold().split())


def rollups(index: Index) -> list[Ledger]:
    """Earliest first, undone or not."""
    return [index.read(step.path) for step in reversed(index.made_by(Action.ROLLUP))]


def stands(rollup: Ledger) -> bool:
    return rollup.revisions[0].id not in rollup.undone_ids


def gathered(index: Index) -> set[str]:
    """The utterances that any topic has, whether they stand or not."""
    return {one for record in _records(filter(stands, rollups(index))).values() for one in record.utterances}


def standing(index: Index) -> list[Topic]:
    """The topics that have a sentence to show, oldest first. It reads the transcript of every one."""
    records = _records(filter(stands, rollups(index)))
    spoken = _kept(index, {one for record in records.values() for one in record.utterances})
    order = {line_id: place for place, line_id in enumerate(spoken)}
    found: dict[str, Topic] = {}
    for topic_id, record in records.items():
        if not (sentences := [spoken[one] for one in record.utterances if one in spoken]):
            continue
        titles = (line for _, line in reversed(record.titles) if line.route == LineRoute.TITLE)
        title = next((line for line in titles if line.by == OWNER or not _unsaid(line.text, sentences)), None)
        topic = found.setdefault(
            same_title(title.text) if title else f" {topic_id}", Topic([], title, [], sentences[0])
        )
        topic.ids.append(topic_id)
        ids = {line.id for _, line in (*topic.sentences, *sentences)}
        topic.sentences = [spoken[one] for one in sorted(ids, key=order.__getitem__)]
    return list(found.values())


def record(draft: Draft, index: Index, choices: Iterable[Choice], upto: int | None) -> Ledger:
    """`upto` is the counter up to which the whole journal has been gone over, if it has."""
    ledger, lines, rows = new_note(Action.ROLLUP), [], []
    for number, choice in enumerate(choices):
        title = Line(make_id(ledger.id, "title", number), 0, 0, LineRoute.TITLE, choice.by, choice.title)
        # Words may have been forgotten while their owner was choosing.
        unsaid = title.by != OWNER and _unsaid(title.text, list(_kept(index, set(choice.utterances)).values()))
        title_id = title.id if title.text and not unsaid else None
        lines += [title] if title_id else []
        first, *others = choice.topic or [make_id(ledger.id, "topic", number)]
        rows += [Gathered(first, title_id, (*choice.utterances,))]
        rows += [Gathered(other, title_id) for other in others if title_id]
    facts = {} if upto is None else {"upto": str(upto)}
    return draft.revise(ledger, Action.ROLLUP, lines, topics=rows, facts=facts)


def titles_to_forget(index: Index, going: Sequence[Line] = ()) -> dict[str, list[Line]]:
    """By rollup, the titles with a word that, in their topic, only these lines have.

    With no lines: the spoken titles whose words are forgotten already, as by a machine that did not know the title.
    """
    ids = {line.id for line in going} or {one for summary in index.with_erasures() for one in summary.erased.split()}
    records = [one for one in _records(rollups(index)).values() if not ids.isdisjoint(one.utterances)]
    spoken = _kept(index, {one for record in records for one in record.utterances} - ids)
    lost: dict[str, list[Line]] = defaultdict(list)
    for one in records:
        left = [spoken[line_id] for line_id in one.utterances if line_id in spoken]
        for ledger, title in one.titles:
            taken = (
                title.by != OWNER or any(_has(line.text, word) for line in going) for word in _unsaid(title.text, left)
            )
            if any(taken) and title not in lost[ledger.path]:
                lost[ledger.path].append(title)
    return lost


def _records(ledgers: Iterable[Ledger]) -> dict[str, _Record]:
    records: dict[str, _Record] = defaultdict(_Record)
    for ledger in ledgers:
        for row in ledger.revisions[0].topics:
            records[row.topic].utterances += row.utterances
            if title := ledger.lines.get(row.title or ""):
                records[row.topic].titles.append((ledger, title))
    return records


def _kept(index: Index, ids: Collection[str]) -> dict[str, Spoken]:
    """Those of these utterances that stand in the journal, in spoken order."""
    paths = [one.path for one in index.summaries if any(line in ids for line in one.ids.split())] if ids else []
    lines = ((ledger, line) for ledger in map(index.read, paths) for line in ledger.lines.values())
    return {line.id: (ledger, line) for ledger, line in lines if line.id in ids and line.route in KEPT}


def _unsaid(title: str, sentences: Sequence[Spoken]) -> list[str]:
    """The words of a title that none of the sentences has."""
    return [word for word in _words(title) if not any(_has(line.text, word) for _, line in sentences)]


def _has(text: str, word: str) -> bool:
    """Scripts without spaces make one long word of a whole line."""
    return word in (_words(text) if word.isascii() else text.casefold())


def _words(text: str) -> Iterator[str]:
    return filter(None, (word.removesuffix("s") for word in re.findall(r"[^\W_]+", text.casefold())))
