"""What a rollup proposes, and what becomes of its owner's answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from models.embedder import Embedder
from ramble.errors import RambleError, UsageError
from ramble.memory import Ledger, Memory, topic_pages, topics
from ramble.memory.close import steps_after
from ramble.memory.ledger import KEPT, OWNER
from ramble.memory.passages import Passage
from ramble.memory.topics import Choice, Spoken, Topic, same_title
from ramble.recall import subjects
from ramble.recall.indexer import Indexer
from ramble.text import capitalised, one_line

KNOWN_BY = 60  # A topic's latest sentences, with which new ones are compared.
LONGEST_TITLE = 80  # Characters.


@dataclass(frozen=True)
class Proposal:
    title: str
    sentences: list[Passage]  # In spoken order.
    telling: list[Passage]  # The same, the most telling first.
    topic: Topic | None = None  # That it adds to.


@dataclass
class Rollup:
    """Nothing is written until `record`."""

    memory: Memory
    topics: list[Topic]
    proposals: list[Proposal]
    upto: int | None
    _chosen: dict[str, Choice] = field(default_factory=dict)  # By title, or by the id of a topic that exists.

    @property
    def targets(self) -> list[Topic | str]:
        """What a proposal can be merged into: the topics, and the titles that have been accepted."""
        return [*self.topics, *(one.title for one in self._chosen.values() if not one.topic)]

    def accept(self, proposal: Proposal, into: Topic | str | None = None) -> None:
        """Under its own title, or another. To give a title that is in use is to merge."""
        target = checked_title(into) if isinstance(into, str) else into or proposal.topic or proposal.title
        if isinstance(target, str):
            target = _titled(self.topics, target) or target
        if isinstance(target, str):
            key, new = same_title(target), Choice(target, OWNER if into else topics.SPEAKER)
        else:
            key, new = f" {target.ids[0]}", Choice(topic=target.ids)
        choice = self._chosen.get(key, new)
        self._chosen[key] = replace(choice, utterances=[*choice.utterances, *(one.id for one in proposal.telling)])

    def record(self, *, finished: bool) -> Ledger | None:
        """Unless it is `finished`, the next rollup goes over the same days again."""
        if not (self._chosen or (finished and self.proposals and self.upto is not None)):
            return None
        with self.memory.writing() as draft:
            return topics.record(draft, self.memory.index, self._chosen.values(), self.upto if finished else None)


def propose(index: Indexer, embedder: Embedder, since: datetime | None = None) -> Rollup:
    """Of the sentences that no topic has: those filed since the last rollup, or else those said since a time."""
    memory = index.memory
    if obstacle := topic_pages.obstacle(memory.files):
        raise RambleError(f"{obstacle} Move it, then try again.")
    upto, existing = memory.index.clock(), topics.standing(memory.index)
    taken = {line.id for topic in existing for _, line in topic.sentences}
    said_since = [(one, line) for one in memory.ledgers(since) for line in one.utterances] if since else _new(memory)
    new = [
        (one, line) for one, line in said_since if one.kind != "note" and line.route in KEPT and line.id not in taken
    ]
    if not new:
        return Rollup(memory, existing, [], None)

    wanted = [*new, *(one for topic in existing for one in topic.sentences[-KNOWN_BY:])]
    order = {line.id: list(ledger.lines).index(line.id) for ledger, line in wanted}
    said = subjects.gather(index, embedder, {ledger.day for ledger, _ in wanted}, lambda one: order.get(one.id))
    places = {one.id: place for place, one in enumerate(said.passages)}
    known = [[places[line.id] for _, line in topic.sentences if line.id in places] for topic in existing]

    proposals, tasks = [], {line.id for _, line in new if line.events}
    for subject in subjects.find(said, embedder, known):
        if subject.title and subjects.is_errand(subject, said, tasks):
            continue
        sentences = [said.passages[place] for place in subject.members]
        telling = [one for _, one in sorted(zip(subject.fit, sentences, strict=True), key=lambda pair: -pair[0])]
        title = capitalised(subject.title.text) if subject.title else ""
        topic = _titled(existing, title) if subject.known is None else existing[subject.known]
        proposals.append(Proposal(topic.name if topic else title, sentences, telling, topic))
    return Rollup(memory, existing, proposals, None if since else upto)


def rename(memory: Memory, wanted: str, title: str) -> Ledger:
    """`wanted` is a topic's title or file. To give it the title of another is to merge the two."""
    title = checked_title(title)
    with memory.writing() as draft:
        found = topics.standing(memory.index)
        files = dict(zip(topic_pages.paths(memory.files, found), found, strict=True))
        name = wanted.rpartition("/")[2].removesuffix(".md")
        if not (topic := _titled(found, wanted) or files.get(f"{topic_pages.FOLDER}/{name}.md")):
            raise RambleError(f"No topic is called {wanted!r}, so nothing changed. The map lists them.")
        return topics.record(draft, memory.index, [Choice(title, topic=topic.ids)], None)


def checked_title(text: str) -> str:
    if not 0 < len(title := one_line(text)) <= LONGEST_TITLE:
        raise UsageError(f"A title has 1 to {LONGEST_TITLE} characters.")
    return title


def _titled(found: Sequence[Topic], title: str) -> Topic | None:
    return next((one for one in found if one.title and same_title(one.name) == same_title(title)), None)


def _new(memory: Memory) -> list[Spoken]:
    """What the last whole rollup did not see, whenever it was said: an old memo may be filed or synced late."""
    whole = (one for one in reversed(topics.rollups(memory.index)) if topics.stands(one) and one.fact("upto"))
    last = next(whole, None)
    steps = steps_after(memory, last)
    if last and (upto := last.fact("upto") or "").lstrip("-").isdecimal():
        steps += memory.index.steps_after(int(upto))  # Filed while its owner was choosing.
    unseen, found = {step.id for step in steps}, []
    for ledger in map(memory.ledger, sorted({step.path for step in steps if step.kind != "note"})):
        ids = {line.id for revision in ledger.revisions if revision.id in unseen for line in revision.lines}
        found += [(ledger, line) for line in ledger.utterances if line.id in ids]
    return found
