"""Blanking forgotten words in the text of a day, a transcript, a view or state.md. Nothing here touches a file."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import PurePath

from ramble.memory import journal, listing, names, transcript, views
from ramble.memory.events import Change, Event
from ramble.memory.ledger import BLANKED, KEPT, Ledger
from ramble.memory.spans import share_speech
from ramble.memory.state import StateFile, group_key
from ramble.text import as_written, escape, unescape

_PARAGRAPH_START = re.compile(r"(?s:.*)(?:\n\s*\n|^- [^:\n]+: |-->\s*)", re.MULTILINE)
_DUE = re.compile(r"(?<=\sdue=)[\dT:-]+")
_OWN = (Change.OPENED, Change.WITHDRAWN)  # An utterance has these for the items that are made of its words.
LedgerOf = Callable[[journal.Entry], Ledger | None]


@dataclass(frozen=True)
class Secret:
    """Some utterances, and wherever else their words may stand."""

    ids: frozenset[str] = frozenset()  # Theirs, and those of the items that they opened.
    words: frozenset[str] = frozenset()
    leaning: frozenset[str] = frozenset()  # The items that begin or end with one of them.
    earlier: frozenset[tuple[str, str]] = frozenset()  # The same speech, as an earlier hearing cut it: id and words.
    sources: frozenset[str] = frozenset()  # File names made of the words.
    groups: frozenset[str] = frozenset()  # The lists that they named, by `group_key`.
    titles: frozenset[str] = frozenset()  # The transcripts whose title goes with the words.
    notes: frozenset[tuple[str, str]] = frozenset()  # A note's id, and words that a later version's name may have.

    @classmethod
    def of(cls, ledger: Ledger, ids: Collection[str]) -> "Secret":
        versions = [line for revision in ledger.revisions for line in revision.lines]
        words = {text for line in versions if line.id in ids for text in (line.text, line.heard) if text} - {BLANKED}
        targets = [ledger.lines[one] for one in ids if one in ledger.lines]
        standing = {(line.id, line.text) for line in ledger.utterances}
        earlier = {
            (line.id, text)
            for line in versions
            if (line.id, line.text) not in standing and any(share_speech(line, one) for one in targets)
            for text in (line.text, line.heard)
            if text
        }
        events = [(line.id, event) for line in versions for event in line.events]
        own = {event.item for line_id, event in events if line_id in ids and event.change in _OWN}
        title = ledger.facts.get("title", BLANKED)
        nothing_left = all(line.id in ids or line.route not in KEPT for line in ledger.lines.values())
        named = names.gives_away(ledger.source, words) or (
            title != BLANKED and names.gives_away(f"{title}.title", words)
        )
        return cls(
            frozenset({line.id for line in targets} | own),
            frozenset(words),
            frozenset(one.item for _, one in events if one.change is not Change.MENTIONED and _quotes(one, ids)) - own,
            frozenset(earlier),
            frozenset([ledger.source] if named else []),
            frozenset(
                group_key(event.names_group.words_in(line.text))
                for line in versions
                for event in line.events
                if line.id in ids and event.names_group
            ),
            frozenset([ledger.path] if targets and title != BLANKED and (named or nothing_left) else []),
            frozenset((ledger.id, one) for one in words if "folder" in ledger.facts),
        )

    def __or__(self, other: "Secret") -> "Secret":
        return Secret(*(mine | its for mine, its in zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def signs(self) -> set[str]:
        """A file that needs scrubbing holds one of these."""
        first_words = (PurePath(one).stem.split()[0] for one in self.sources)
        return {*self.ids, *self.leaning, *(one for one, _ in self.earlier | self.notes), *first_words}

    def keeps(self, owner_id: str, text: str) -> str:
        """What may stay of the words under an id."""
        if owner_id in self.ids or (owner_id, text) in self.earlier:
            return BLANKED
        for sentence in sorted(self.words, key=len, reverse=True) if owner_id in self.leaning else []:
            text = text.replace(f"{sentence} ", f"{BLANKED} ", 1).replace(f" {sentence}", f" {BLANKED}", 1)
        return text

    def scrub(self, name: str, ledger_of: LedgerOf, text: str) -> str:
        """A file's text without the words. Days go before transcripts, which say where in a paragraph they stand."""
        if name.startswith("journal/"):
            return self._without_titles(self._day(ledger_of, text))
        if views.is_in_place(name):
            return views.without_lines(text, self._is_in)
        return self._transcript(name, text) if name.startswith("transcripts/") else self._state(text)

    def _is_in(self, line: str) -> bool:
        return any(one in line for one in self.ids) or any(
            one in line and re.search(as_written(words), line) for one, words in self.earlier
        )

    def _day(self, ledger_of: LedgerOf, text: str) -> str:
        cuts = []
        for entry in journal.entries(text):
            if any(sign in text[entry.start : entry.end] for sign in self.signs):
                spans = list(journal.spans(text, entry, ledger)) if (ledger := ledger_of(entry)) else []
                spans = [span for span in spans if span.mark != "withdrawn"]
                kept = [(span, self.keeps(span.id, span.text)) for span in spans]
                cuts += [(span.start, span.end, escape(words)) for span, words in kept if words != span.text]
                cuts += self._reworded(text, entry, spans)
        for start, end, words in sorted(cuts, reverse=True):
            text = text[:start] + words + text[end:]
        return text

    def _without_titles(self, text: str) -> str:
        for path in self.titles:
            text = re.sub(rf"(?<={re.escape(path)}\)) · .*?(?= <!-- entry)", journal.titled(BLANKED), text)
        return text

    def _reworded(self, text: str, entry: journal.Entry, spans: list[journal.Span]) -> Iterator[tuple[int, int, str]]:
        """An utterance edited by hand stands between its neighbours. It goes, unless another shares the gap."""
        for above, mark in pairwise(journal.MARK.finditer(text, entry.start, entry.end)):
            opening = _PARAGRAPH_START.match(text, above.start(), mark.start())
            if mark["mark"] == "withdrawn" or not opening:
                continue
            found = {span.id: span for span in spans if above.end() <= span.start < mark.start()}
            start, missing = opening.end(), list[str]()
            for one in [*mark["ids"].split(), None]:
                if one and one not in found:
                    missing.append(one)
                    continue
                end = found[one].start if one else mark.start()
                gap = text[start:end]
                if missing and self.ids.issuperset(missing) and gap.replace(BLANKED, "").strip():
                    yield end - len(gap.lstrip()), start + len(gap.rstrip()), " ".join([BLANKED] * len(missing))
                start, missing = found[one].end if one else end, []

    def _state(self, text: str) -> str:
        file = StateFile(text)
        kept = ((row, self.keeps(row.id, row.text)) for row in file.rows)
        sources = {
            row.start: listing.reworded(file.source(row), listing.as_text(words))
            for row, words in kept
            if words != row.text
        }
        file = StateFile(listing.replace_rows(file, sources))
        lines, in_use = list(file.lines), {row.group for row in file.rows if row.id not in self.ids}
        for heading in file.headings:
            if group_key(heading.text) in self.groups and heading.text not in in_use:
                lines[heading.start] = re.sub(as_written(heading.text), BLANKED, lines[heading.start])
        return file.bom + "".join(lines)

    def _gives_away(self, source: str, transcript_text: str) -> bool:
        """Whether it is one of these names, a copy's, or that of a later version which was renamed after the words."""
        if names.note_key(source) in map(names.note_key, self.sources):
            return True
        return names.gives_away(source, [words for note, words in self.notes if note in transcript_text])

    def _transcript(self, name: str, text: str) -> str:
        rows, owner_id, utterance = [], "", ""
        for row in transcript.whole_rows(text):
            line = transcript.unwrapped(row)
            indent, ending = row[: len(row) - len(row.lstrip())], row[len(row.rstrip()) :]
            match = transcript.ROW.fullmatch(line) or transcript.ASIDE.fullmatch(line)
            if match and match.groupdict().get("kind") != "warning":
                owner_id = match.groupdict().get("id", owner_id)
                utterance = utterance if match.groupdict().get("what", "item") == "item" else owner_id
                if owner_id in self.ids or (indent and utterance in self.ids):
                    row = _DUE.sub(BLANKED, row)
                words = unescape(match["words"] or "")
                if words and (kept := self.keeps(owner_id, words)) != words:
                    row = indent + line[: match.start("words")] + escape(kept) + ending
            elif line.startswith("source:") and self._gives_away(source := transcript.read_fact(line)[1], text):
                row = f"source: {json.dumps(names.neutral(source), ensure_ascii=False)}{ending}"
            elif line.startswith("title:") and name in self.titles:
                row = f'title: "{BLANKED}"{ending}'
            rows.append(row)
        return "".join(rows)


def _quotes(event: Event, utterances: Collection[str]) -> bool:
    return any(span.utterance in utterances for span in event.spans)
