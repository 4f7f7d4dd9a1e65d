"""Forgetting, in the repository's files: the one exception to appending."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ramble.errors import RambleError
from ramble.memory import journal, lookup, names, own_files, passages, topics, views
from ramble.memory.draft import Draft
from ramble.memory.events import Change, Event
from ramble.memory.items import Items
from ramble.memory.ledger import BLANKED, Action, Ledger, Line, LineRoute
from ramble.memory.scrub import Secret
from ramble.memory.store import Memory
from ramble.text import as_written


@dataclass(frozen=True)
class Forgotten:
    ledger: Ledger
    lines: list[Line]
    still_in: list[str]  # Where the same words stand in their own right, or were edited by hand.
    titles: int = 0  # Of topics, which went with the words.
    kin: Sequence[Ledger] = ()  # The note's later versions, and a recording or transcript of the same speech.


def forget(memory: Memory, wanted: str) -> Forgotten:
    """`wanted` is an utterance or a whole recording. The revision is written first, so any later run can finish."""
    with memory.locked():
        with memory.writing() as draft:
            ledger, lines = _find(memory, wanted)
            secret = Secret.of(ledger, {line.id for line in lines})
            replaced = [
                ledger.lines[one] for one, _ in sorted(secret.earlier) if ledger.lines[one].route == LineRoute.WITHDRAWN
            ]
            twins = _twins(memory, lines)
            for twin in (one for one, some in twins if any(line.text for line in some)):
                _require_routed(twin)
            titles = _forget_titles(memory, draft, [*lines, *replaced, *(one for _, some in twins for one in some)])
            versions = [
                (one, (lines + replaced if one.path == ledger.path else []) + _cut_off(one, secret))
                for one in _versions(memory, ledger)
            ]
            for version, going in versions + twins:
                gone = {line.id: _forgotten(version.lines[line.id], draft.items) for line in going}
                if gone:
                    memory.note_forgetting(version.path)
                    # A twin that waits for a router goes on waiting. Its lines have no words to blank, only audio.
                    draft.revise(version, Action.HEARD if version.waiting else Action.FORGET, list(gone.values()))
        later = [one for one, _ in versions if one.revisions[0].n > ledger.revisions[0].n and one.fact("continues")]
        kin = later + [one for one, _ in twins]
        return Forgotten(memory.ledger(ledger.path), lines, _places(memory, secret), titles, kin)


def forget_titles_left_over(memory: Memory) -> None:
    """Another machine may have taken a title from words, not knowing that they were forgotten."""
    if topics.titles_to_forget(memory.index):
        with memory.writing() as draft:
            _forget_titles(memory, draft, [])


def _forget_titles(memory: Memory, draft: Draft, going: Sequence[Line]) -> int:
    lost = topics.titles_to_forget(memory.index, going)
    for path, titles in lost.items():
        memory.note_forgetting(path)
        draft.revise(memory.ledger(path), Action.FORGET, [title.forgotten() for title in titles])
    return sum(map(len, lost.values()))


def _forgotten(line: Line, items: Items) -> Line:
    """An item may have taken its words from a mention, when the filing that opened it was undone. It goes too."""
    mentioned = [items.get(event.item) for event in line.events if event.change in (Change.MENTIONED, Change.MOVED)]
    going = [Event(Change.WITHDRAWN, item.id) for item in mentioned if item.spoken_in == line.id]
    return replace(line.forgotten(), events=(*going,))


def _find(memory: Memory, wanted: str) -> tuple[Ledger, list[Line]]:
    if lookup.recordings(memory, wanted) and not lookup.utterances(memory, wanted):
        ledger = lookup.recording(memory, wanted)
        lines = [line for line in ledger.lines.values() if line.route != LineRoute.PRIVATE]
    else:
        ledger, line = lookup.utterance(memory, wanted)
        lines = [line]
    _require_routed(ledger)
    if not lines:
        raise RambleError(f"{ledger.source} holds no words.")
    return ledger, lines


def _require_routed(ledger: Ledger) -> None:
    if ledger.waiting:
        raise RambleError(f"{ledger.source} has not been routed. Run `ramble run --router embedded`, then forget it.")


def _versions(memory: Memory, ledger: Ledger) -> list[Ledger]:
    """The recording, and the others that were filed from the same note."""
    if ledger.kind != "text" or ledger.source == "typed":
        return [ledger]
    found, folder = memory.index.versions(names.note_key(ledger.source)), ledger.facts.get("folder", "")
    return [memory.ledger(one.path) for one in found if one.status == "filed" and one.folder == folder]


def _twins(memory: Memory, lines: Sequence[Line]) -> list[tuple[Ledger, list[Line]]]:
    """The same speech in a recording, if these lines are of its recorder's own transcript; or the other way round."""
    ids, echoed = {line.id for line in lines}, {one for line in lines for one in line.echoes}
    found = [*map(memory.index.echoing, ids), *map(memory.index.with_line, echoed)]
    ledgers = map(memory.ledger, sorted({summary.path for some in found for summary in some}))
    return [
        (ledger, [line for line in ledger.lines.values() if line.id in echoed or ids.intersection(line.echoes)])
        for ledger in ledgers
    ]


def _cut_off(version: Ledger, secret: Secret) -> list[Line]:
    """The beginnings of these sentences, filed from a note that was saved while they were being written."""
    if version.kind != "text" or version.source == "typed":
        return []
    return [
        line
        for revision in version.revisions
        for line in revision.lines
        if (start := line.heard or line.text)
        and (version.lines[line.id].route == LineRoute.WITHDRAWN or start[-1] not in ".!?")
        and any(sentence.startswith(start) and sentence != start for sentence in secret.words)
    ]


def _places(memory: Memory, secret: Secret) -> list[str]:
    same_words = re.compile("|".join(map(as_written, secret.words)) or "(?!)")
    found = []
    for name in [
        *sorted({*passages.stamps(memory), *views.found_in(memory.files, views.PLACES)}),
        *own_files.strays(memory.root),
        *(summary.path for summary in memory.index.summaries),
    ]:
        text, above = memory.git.on_disk(name), 0
        offsets = [match.start() for match in same_words.finditer(text)]
        for mark in journal.MARK.finditer(text):
            named = secret.ids.intersection(mark["ids"].split()) if mark["mark"] != "withdrawn" else ()
            offsets += [mark.start()] if text.count(BLANKED, above, mark.start()) < len(named) else []
            above = mark.end()
        found += [f"{name}:{line}" for line in sorted({text.count("\n", 0, offset) + 1 for offset in offsets})]
    return found
