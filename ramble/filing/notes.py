"""Typed and dictated text: its sentences, and which of them an earlier version of the same note has filed."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property

from capture import Recording, extends
from ramble.filing import erased
from ramble.filing.lines import corrected, line_ids, safely_named, unrouted
from ramble.filing.report import counting
from ramble.filing.work import Arrival, Prepared
from ramble.memory import Ledger, Line, Memory
from ramble.memory.index import Summary
from ramble.memory.ledger import MARKDOWN, OWNER, LineRoute
from ramble.memory.names import is_neutral, neutral, note_key
from ramble.text import one_line
from route import Cover, OffRecord, Phrases
from route.commands import command
from transcribe import Utterance, Vocabulary, sentences

_WRAPPED_FROM = 60  # A shorter line was ended on purpose.
_SAME_SITTING = timedelta(days=1)  # What is added later than this belongs to its own day.
_FRONT_MATTER = re.compile(r"---\n((?:(?:[\w-]+:|[ \t-]).*\n)+?)---(?:\n|$)")
_RULE = re.compile(r"\s*([-*_])(?:\s*\1){2,}\s*")
_MARKER = re.compile(r"\s*(?:(?P<heading>#{1,6})|[-*+•](?:\s+\[(?P<box>[ xX])\])?)\s+(?=\S)")


@dataclass(frozen=True)
class _Version:
    digest: str
    ids: set[str]
    size: int  # How many of those lines were whole sentences.


class Notes:
    """Serves one run, and knows the notes that it has read as well as those filed before."""

    def __init__(self, memory: Memory, off_record: OffRecord) -> None:
        self._memory, self._off_record, self._phrases = memory, off_record, off_record.phrases
        self._known: dict[tuple[str, str], dict[str, _Version]] = {}  # By note and recording.

    def _filed(self, note: tuple[str, str]) -> list[Summary]:
        return [one for one in self._memory.index.versions(note[1]) if one.folder == note[0]]

    def _versions(self, note: tuple[str, str]) -> dict[str, _Version]:
        if note not in self._known:
            self._known[note] = {}
            for one in self._filed(note):
                ids, cut = set(one.ids.split()), len(one.fingerprints) - 1
                self._known[note][one.id] = _Version(one.fingerprint.digest, ids, len(ids) - cut)
        return self._known[note]

    @cached_property
    def _with_erasures(self) -> dict[tuple[str, str], list[Summary]]:
        return {_note(one): self._filed(_note(one)) for one in self._memory.index.with_erasures() if one.note}

    def cut_short(self, recording: Recording) -> Ledger | None:
        """The last version of this note, if it was saved in mid-sentence and this one goes on from there."""
        last = next(reversed(self._versions(_note(recording)).values()), None)
        summary = self._memory.index.find(last.digest) if last and recording.path else None
        if not summary or summary.status != "filed" or not extends(recording.text or "", summary.fingerprint):
            return None
        ledger = self._memory.ledger(summary.path)
        if recording.recorded_at - ledger.recorded_at >= _SAME_SITTING:
            return None
        ids = line_ids(ledger.id, [utterance for utterance, _ in self._sentences(recording)])
        return ledger if _fragments(ledger, set(ids)) else None

    def read(self, work: Arrival, vocabulary: Vocabulary, warn: Callable[[str], None]) -> Prepared:
        """The lines that the text adds to what earlier versions of the note have filed."""
        ledger, recording = work.ledger, work.recording
        marked = self._sentences(recording)
        said = [corrected(utterance, vocabulary) for utterance, _ in marked]
        ids = line_ids(ledger.id, said)
        returned, altered = erased.find(
            self._memory, self._with_erasures if recording.path else {}, _note(recording), said
        )
        covers = self._off_record.covers([one.text for one in said], progress=counting("Reading", len(said), warn))
        for index in altered:
            if covers[index] is Cover.OPEN:
                covers[index] = Cover.HELD
        gone = {ids[index] for index in returned}
        routes = {line_id: route for line_id, (_, route) in zip(ids, marked, strict=True) if route}
        lines = []
        for line in unrouted(ledger.id, said, covers):
            if line.id in gone:
                line = Line(line.id, 0, 0, LineRoute.FORGOTTEN, OWNER)
            elif line.route == LineRoute.WAITING and line.id in routes:
                line = replace(line, route=routes[line.id], by=MARKDOWN)
            lines.append(line)
        if not recording.path:
            return Prepared(work, lines)

        lines, facts = self._not_yet_filed(work, said, lines)
        withdrawn = [Line(one.id, 0, 0, LineRoute.WITHDRAWN, one.by) for one in _fragments(ledger, set(ids))]
        ledger = safely_named(ledger, said, [Cover.PRIVATE if at in returned else one for at, one in enumerate(covers)])
        # A note keeps its neutral name when the words that called for one have been edited out.
        if not ledger.revisions and any(is_neutral(one.source) for one in self._filed(_note(recording))):
            ledger = replace(ledger, source=neutral(ledger.source))
        return Prepared(replace(work, ledger=ledger), withdrawn + lines, facts)

    def _not_yet_filed(
        self, work: Arrival, said: list[Utterance], whole_note: list[Line]
    ) -> tuple[list[Line], dict[str, str]]:
        """The lines that no version has, and the facts that tie them to the others."""
        ledger, versions, facts = work.ledger, self._versions(_note(work.recording)), {}
        ids, lines = line_ids(ledger.id, said), [line for line in whole_note if line.id not in ledger.lines]
        for other, version in versions.items():
            # Ids stand in for the words, which may have been forgotten or never kept.
            had = {mine for mine, its in zip(ids, line_ids(other, said), strict=True) if its in version.ids}
            if other != ledger.id and had and 2 * len(had) >= version.size:
                lines, facts["continues"] = [line for line in lines if line.id not in had], other
        own = (ledger.lines.keys() & ids) | {line.id for line in lines}
        versions[ledger.id] = _Version(work.recording.fingerprint.digest, own, len(own))
        if facts and own:  # Its own sentences and their neighbours, from which `erased` can tell where each stood.
            order = [line.id for line in whole_note]
            facts["order"] = " ".join(one for at, one in enumerate(order) if own & {*order[max(at - 1, 0) : at + 2]})
        return lines, facts

    def _sentences(self, recording: Recording) -> list[tuple[Utterance, LineRoute | None]]:
        parts = _parts(recording.text or "", self._phrases, markdown=recording.path is not None)
        return [
            (Utterance(0, 0, typed), route)
            for block, route in parts
            for typed in map(one_line, sentences(block))
            if typed
        ]


def _fragments(ledger: Ledger, ids: set[str]) -> list[Line]:
    """The lines of a shorter copy that are not among the longer one's ids."""
    return [line for line in ledger.utterances if line.id not in ids and line.by != OWNER]


def _note(version: Recording | Summary) -> tuple[str, str]:
    return version.folder, note_key(version.source)


def _parts(text: str, phrases: Phrases, markdown: bool) -> Iterator[tuple[str, LineRoute | None]]:
    """Stretches that no sentence runs across, each with the route that a file's Markdown gives it, if any."""
    if markdown and (front := _FRONT_MATTER.match(text)):
        yield front[1], LineRoute.DISCARD
        text = text[front.end() :]
    block: list[str] = []
    route = None
    for line in text.splitlines():
        line = "" if markdown and _RULE.fullmatch(line) else line
        marker = _MARKER.match(line)
        if block and (marker or not _runs_on(block, line, phrases)):
            yield "\n".join(block), route
            block, route = [], None
        if marker and markdown:
            line = line[marker.end() :]
            route = LineRoute.JOURNAL if marker["heading"] or marker["box"] in ("x", "X") else None
        if line.strip():
            block.append(line)
    yield "\n".join(block), route


def _runs_on(block: list[str], line: str, phrases: Phrases) -> bool:
    """Whether a line break is only wrapping. Phones' notes often have a thought a line, and no full stops."""
    above = command(block[-1], phrases)
    if not line.strip() or command(line, phrases) or (above and not above.rest and above.kind != "state"):
        return False
    return len(block[-1]) >= _WRAPPED_FROM or (line.strip()[0].islower() and not block[0].strip()[0].islower())
