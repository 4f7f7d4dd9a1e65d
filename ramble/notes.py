"""Typed and dictated text: its sentences, and which of them an earlier version of the same note has filed."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath

from capture import Recording
from ramble.lines import corrected, line_ids, unrouted
from ramble.memory import Ledger, Line, Memory
from ramble.memory.ledger import MARKDOWN, WAITING
from ramble.text import one_line
from route import Phrases
from route.commands import command
from transcribe import Utterance, Vocabulary, sentences

_WRAPPED_FROM = 60  # A shorter line was ended on purpose.
_COPY_MARK = re.compile(
    r"\.sync-conflict-[\w-]+| ?\([^()]*(?:conflict|copy)[^()]*\)|(?: - | )copy(?: \d+)?$| ?\(\d+\)$"
)
_FRONT_MATTER = re.compile(r"---\n((?:(?:[\w-]+:|[ \t-]).*\n)+?)---(?:\n|$)")
_MARKER = re.compile(r"\s*(?:(?P<heading>#{1,6})|[-*+•](?:\s+\[(?P<box>[ xX])\])?)\s+(?=\S)")


def note_name(source: str) -> str:
    """The same for a file and for the copies that sync programs and file managers make of it."""
    return _COPY_MARK.sub("", PurePath(source).stem.casefold())


class Notes:
    """Serves one run, and knows the notes that it has read as well as those filed before."""

    def __init__(self, memory: Memory, phrases: Phrases) -> None:
        self._phrases = phrases
        self._versions: dict[str, dict[str, set[str]]] = defaultdict(dict)  # By name and recording: the lines' ids.
        for summary in memory.index.summaries:
            if summary.kind == "text":
                self._versions[note_name(summary.source)][summary.id] = set(summary.ids.split())

    def read(self, ledger: Ledger, recording: Recording, vocabulary: Vocabulary) -> tuple[list[Line], str | None]:
        """The lines that are new, and the recording that holds the others."""
        text = recording.text or ""
        parts = _parts(text, self._phrases, markdown=recording.path is not None)
        marked = [(typed, route) for block, route in parts for typed in map(one_line, sentences(block)) if typed]
        said = [corrected(Utterance(0, 0, typed), vocabulary) for typed, _ in marked]
        ids = line_ids(ledger.id, said)
        routes = {line_id: route for line_id, (_, route) in zip(ids, marked, strict=True) if route}
        lines = [
            replace(line, route=routes[line.id], by=MARKDOWN) if line.route == WAITING and line.id in routes else line
            for line in unrouted(ledger.id, said, self._phrases)
        ]
        if not recording.path:
            return lines, None

        versions, continues = self._versions[note_name(ledger.source)], None
        for version, filed in versions.items():
            # Ids stand in for the words, which may have been forgotten or never kept.
            had = {mine for mine, its in zip(ids, line_ids(version, said), strict=True) if its in filed}
            if version != ledger.id and had and 2 * len(had) >= len(filed):
                lines, continues = [line for line in lines if line.id not in had], version
        versions[ledger.id] = {line.id for line in lines}
        return lines, continues


def _parts(text: str, phrases: Phrases, markdown: bool) -> Iterator[tuple[str, str | None]]:
    """Stretches that no sentence runs across, each with the route that a file's Markdown gives it, if any."""
    if markdown and (front := _FRONT_MATTER.match(text)):
        yield front[1], "discard"
        text = text[front.end() :]
    block: list[str] = []
    route = None
    for line in text.splitlines():
        marker = _MARKER.match(line)
        if block and (marker or not _runs_on(block, line, phrases)):
            yield "\n".join(block), route
            block, route = [], None
        if marker and markdown:
            line = line[marker.end() :]
            route = "journal" if marker["heading"] or marker["box"] in ("x", "X") else None
        block += [line] if line.strip() else []
    yield "\n".join(block), route


def _runs_on(block: list[str], line: str, phrases: Phrases) -> bool:
    """Whether a line break is only wrapping. Phones' notes often have a thought a line, and no full stops."""
    above = command(block[-1], phrases)
    if not line.strip() or command(line, phrases) or (above and not above.rest and above.kind != "state"):
        return False
    return len(block[-1]) >= _WRAPPED_FROM or (line.strip()[0].islower() and not block[0].strip()[0].islower())
