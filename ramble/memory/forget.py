"""Removing words from every file: the one exception to appending."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from ramble.errors import RambleError
from ramble.memory import journal, lookup, transcript
from ramble.memory.files import lines_of
from ramble.memory.ledger import BLANKED, FORGOTTEN, OWNER, PRIVATE, Ledger, Line
from ramble.memory.state import State
from ramble.memory.store import STATE, Memory
from ramble.text import escape, unescape

_OVERLAP_S = 0.3  # More than two hearings differ by at the edge of a sentence.
Scrub = Callable[[str, str], str]  # From an id and the words under it, to the words that may stay.
LedgerOf = Callable[[journal.Entry], Ledger | None]


@dataclass(frozen=True)
class Forgotten:
    ledger: Ledger
    lines: list[Line]
    still_in: list[str]  # Where the same words stand in their own right, or were edited by hand.


def forget(memory: Memory, wanted: str, silence: Callable[[Ledger, list[Line]], None]) -> Forgotten:
    """`wanted` is an utterance or a whole recording. Its own transcript goes last, so a second try can finish."""
    with memory.locked():
        memory.finish()
        ledger, lines = _find(memory, wanted)
        gone = [Line(line.id, line.start_s, line.end_s, FORGOTTEN, OWNER) for line in lines]
        silence(ledger, gone)

        ids = {line.id for line in gone}
        scrub, named, words = scrubber(ledger, ids)
        naming = re.compile("|".join(named))
        files = [name for name in _markdown(memory) if naming.search(memory.files.read(name))]
        paths = {one[1]: summary.path for summary in memory.index.summaries for one in summary.revisions}

        def ledger_of(entry: journal.Entry) -> Ledger | None:
            return memory.ledger(paths[entry.id]) if entry.id in paths else None

        for name in sorted(files, key=lambda name: (name.startswith("transcripts"), name == ledger.path)):
            memory.files.edit(name, partial(scrubbed, name, ledger_of, scrub))
        with memory.writing(also=files) as draft:
            ledger = draft.revise(memory.ledger(ledger.path), "forget", gone)
        return Forgotten(ledger, gone, _places(memory, words, ids))


def scrubber(ledger: Ledger, ids: set[str]) -> tuple[Scrub, set[str], set[str]]:
    """What blanks these utterances, the ids under which their words may stand, and the words."""
    versions = [line for revision in ledger.revisions for line in revision.lines]
    words = {text for line in versions if line.id in ids for text in (line.text, line.heard) if text} - {BLANKED}
    leaning = {line.id for line in versions if line.leans in ids}
    # An earlier hearing may have cut the sentences differently, and so hold the same words under another id.
    targets = [ledger.lines[one] for one in ids if one in ledger.lines]
    standing = {(line.id, line.text) for line in ledger.utterances}
    earlier = {
        (line.id, text)
        for line in versions
        if (line.id, line.text) not in standing
        and any(min(line.end_s, one.end_s) - max(line.start_s, one.start_s) > _OVERLAP_S for one in targets)
        for text in (line.text, line.heard)
        if text
    }
    return partial(_scrub, ids, leaning, words, earlier), ids | leaning | {one for one, _ in earlier}, words


def scrubbed(name: str, ledger_of: LedgerOf, scrub: Scrub, text: str) -> str:
    """A file's text without the words. Days go before transcripts, which say where in a paragraph they stand."""
    if name.startswith("journal"):
        return _scrub_day(ledger_of, scrub, text)
    return _scrub_state(scrub, text) if name == STATE else _scrub_transcript(scrub, text)


def _find(memory: Memory, wanted: str) -> tuple[Ledger, list[Line]]:
    if lookup.recordings(memory, wanted) and not lookup.utterances(memory, wanted):
        ledger = lookup.recording(memory, wanted)
        lines = [line for line in ledger.lines.values() if line.route != PRIVATE]
    else:
        ledger, line = lookup.utterance(memory, wanted)
        lines = [line]
    if ledger.waiting:
        raise RambleError(f"{ledger.source} has not been routed. Run `ramble run --router embedded`, then forget it.")
    if not lines:
        raise RambleError(f"{ledger.source} holds no words.")
    return ledger, lines


def _markdown(memory: Memory) -> list[str]:
    paths = [memory.root / STATE, *memory.root.glob("journal/**/*.md"), *memory.root.glob("transcripts/**/*.md")]
    return [path.relative_to(memory.root).as_posix() for path in paths if not path.name.startswith(".")]


def _scrub(
    ids: set[str], leaning: set[str], words: set[str], earlier: set[tuple[str, str]], owner_id: str, text: str
) -> str:
    if owner_id in ids or (owner_id, text) in earlier:
        return BLANKED
    for sentence in sorted(words, key=len, reverse=True) if owner_id in leaning else []:
        text = text.replace(f"{sentence} ", f"{BLANKED} ", 1)
    return text


def _scrub_day(ledger_of: LedgerOf, scrub: Scrub, text: str) -> str:
    spans = [
        span
        for entry in journal.entries(text)
        if (ledger := ledger_of(entry))
        for span in journal.spans(text, entry, ledger)
        if span.mark != "withdrawn"
    ]
    for span in sorted(spans, key=lambda span: -span.start):
        if (kept := scrub(span.id, span.text)) != span.text:
            text = text[: span.start] + escape(kept) + text[span.end :]
    rows = lines_of(text)
    # The end of a wrapped line is left as it is, and so is reported.
    whole = [row.startswith("- ") or not above.strip() for above, row in pairwise(["", *rows])]
    return "".join(_scrub_edited(scrub, row) if alone else row for row, alone in zip(rows, whole, strict=True))


def _scrub_edited(scrub: Scrub, row: str) -> str:
    """A line that holds nothing but the forgotten utterance goes whole, even if it was reworded by hand."""
    mark = journal.MARK.search(row)
    if (
        not mark
        or mark["mark"] in ("entry", "withdrawn")
        or any(scrub(one, "") != BLANKED for one in mark["ids"].split())
    ):
        return row
    label = f"- {journal.LABELS[mark['mark']]}: " if mark["mark"] in journal.LABELS else ""
    return f"{label}{BLANKED} {row[mark.start() :]}"


def _scrub_state(scrub: Scrub, text: str) -> str:
    state = State(text)
    for task in state.tasks:
        if (kept := scrub(task.item.id, task.item.text)) != task.item.text:
            state.overwrite(task, kept)
    return state.text


def _scrub_transcript(scrub: Scrub, text: str) -> str:
    rows, owner_id = [], ""
    for row in lines_of(text):
        match = transcript.ROW.fullmatch(row.rstrip()) or transcript.ASIDE.fullmatch(row.rstrip())
        if match and match.groupdict().get("kind") != "warning":
            owner_id = match.groupdict().get("id", owner_id)
            if match["words"] and (kept := scrub(owner_id, unescape(match["words"]))) != unescape(match["words"]):
                row = row[: match.start("words")] + escape(kept) + row[match.end("words") :]
        rows.append(row)
    return "".join(rows)


def _places(memory: Memory, words: set[str], ids: set[str]) -> list[str]:
    wanted = [escape(sentence) for sentence in words]

    def missed(row: str) -> bool:
        mark = journal.MARK.search(row)
        named = ids.intersection(mark["ids"].split()) if mark and mark["mark"] != "withdrawn" else set()
        return row.count(BLANKED) < len(named)

    return [
        f"{name}:{number}"
        for name in _markdown(memory)
        for number, row in enumerate(lines_of(memory.files.read(name)), 1)
        if missed(row) or any(sentence in row for sentence in wanted)
    ]
