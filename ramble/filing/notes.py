"""Typed and dictated text becomes lines, less those that an earlier version of the same note has filed."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from datetime import timedelta
from functools import cached_property, lru_cache

from capture import Recording, extends
from ramble.filing import erased, prose, versions
from ramble.filing.lines import corrected, line_ids, safely_named, unrouted
from ramble.filing.report import counting
from ramble.filing.work import Arrival, Prepared, Respelt
from ramble.memory import Action, Ledger, Line, Memory, Revision
from ramble.memory.index import Summary
from ramble.memory.ledger import MARKDOWN, OWNER, LineRoute
from ramble.memory.names import is_neutral, neutral, note_key
from ramble.memory.spelling import SAME_SAYING
from route import Cover, OffRecord
from transcribe import Utterance, Vocabulary

_SAME_SITTING = timedelta(days=1)  # What is added later than this belongs to its own day.
_RECENT = 20  # A renamed note is looked for among so many recordings.
Note = tuple[str, str]  # Its folder's name, and its `note_key`.


class Notes:
    """Serves one run, and knows the notes that it has read as well as those filed before."""

    def __init__(self, memory: Memory, off_record: OffRecord) -> None:
        self._memory, self._off_record = memory, off_record
        self._in_hand: dict[Note, dict[str, Ledger]] = defaultdict(dict)  # By path, as they were before routing.
        self._sentences = lru_cache(maxsize=1)(lambda recording: prose.marked_sentences(recording, off_record.phrases))

    def _ledgers(self, paths: Iterable[str], ahead: Mapping[str, Ledger]) -> dict[str, Ledger]:
        return {path: ledger for path in paths if (ledger := ahead.get(path) or self._memory.index.ledger(path))}

    def _versions(self, note: Note, ahead: Mapping[str, Ledger]) -> list[Ledger]:
        """In the order of filing. `ahead` has the transcripts that have changed in this run, and are not stored yet."""
        filed = sorted(
            (one for one in self._memory.index.versions(note[1]) if one.folder == note[0]), key=lambda s: s.n
        )
        paths = dict.fromkeys([*(one.path for one in filed), *self._in_hand[note]])
        known = self._in_hand[note] | self._ledgers(paths, ahead)
        return [known[path] for path in paths if path in known]

    def _kin(self, note: Note, ahead: Mapping[str, Ledger]) -> list[Ledger]:
        """Its versions, under this name and those that it had before."""
        kin, notes = list[Ledger](), [note]
        for one in notes:
            kin = [*self._versions(one, ahead), *kin]
            for earlier in {version.fact("continues") for version in kin} - {None, *(version.id for version in kin)}:
                notes += {*map(_note, self._memory.index.recordings(str(earlier), ("", ""), ""))} - {*notes}
        return kin

    def _others(self, recording: Recording, kin: list[Ledger], ahead: Mapping[str, Ledger]) -> list[Ledger]:
        """The last notes in its folder. A date in the name makes a note of its own."""
        if kin or recording.time_from == "name":
            return []
        recent = self._memory.index.last_before(recording.recorded_at + SAME_SAYING, "", _RECENT)
        paths = [one.path for one in recent if one.note and one.folder == recording.folder]
        paths += [path for path, one in ahead.items() if one.facts.get("folder") == recording.folder][-_RECENT:]
        return list(self._ledgers(paths, ahead).values())

    @cached_property
    def _with_erasures(self) -> set[Note]:
        return {_note(one) for one in self._memory.index.with_erasures() if one.note}

    def cut_short(self, recording: Recording, ahead: Mapping[str, Ledger]) -> Ledger | None:
        """The last version of this note, if it was saved in mid-sentence and this one goes on from there."""
        last = next(reversed(self._versions(_note(recording), ahead)), None) if recording.path else None
        if not last or not last.revisions[-1].filed or not extends(recording.text or "", last.fingerprints[-1]):
            return None
        if recording.recorded_at - last.recorded_at >= _SAME_SITTING:
            return None
        return last if _fragments(last, [Utterance(0, 0, text) for text, _ in self._sentences(recording)]) else None

    def read(
        self, work: Arrival, vocabulary: Vocabulary, warn: Callable[[str], None], ahead: Mapping[str, Ledger]
    ) -> Prepared:
        """The lines that the text adds to what earlier versions of the note have filed, and those that it corrects."""
        ledger, recording, note = work.ledger, work.recording, _note(work.recording)
        marked = self._sentences(recording)
        said = [corrected(Utterance(0, 0, text), vocabulary) for text, _ in marked]
        ids = line_ids(ledger.id, said)
        routes = {line_id: route for line_id, (_, route) in zip(ids, marked, strict=True) if route}
        covers = self._off_record.covers([one.text for one in said], progress=counting("Reading", len(said), warn))
        if not recording.path:
            return Prepared(work, unrouted(ledger.id, said, covers))

        kin = self._kin(note, ahead)
        earlier = [one for one in kin if one.path != ledger.path]
        own = {place for line_id, place in versions.places(ledger, said).items() if line_id in ledger.lines}
        public = [place for place, cover in enumerate(covers) if cover is Cover.OPEN and place not in own]
        found = versions.compare(recording, said, public, earlier, self._others(recording, kin, ahead))

        for place, (version, line_id) in list(found.known.items()):
            was, same_file = version.lines[line_id], version.source in (recording.source, neutral(recording.source))
            ticked = (was.by, was.route) == (MARKDOWN, LineRoute.JOURNAL) and place not in found.corrected
            if ticked and same_file and routes.get(ids[place]) == LineRoute.STATE:
                del found.known[place]  # It has been unticked, and so is a task of today's.

        notes = {one: self._versions(one, ahead) for one in self._with_erasures}
        returned, altered = erased.find(notes, {note, *map(_note, kin)}, said, found.known)
        for place in altered:
            if covers[place] is Cover.OPEN:
                covers[place] = Cover.HELD
        gone = {ids[place] for place in returned}
        whole = [
            Line(line.id, 0, 0, LineRoute.FORGOTTEN, OWNER) if line.id in gone else _as_marked(line, routes)
            for line in unrouted(ledger.id, said, covers)
        ]
        filed = {*ledger.lines, *(ids[place] for place in [*own, *found.known])}
        lines = [line for line in whole if line.id not in filed]
        facts = _ties(found, [line.id for line in whole], {*ledger.lines, *(line.id for line in lines)})
        if ledger.fact("came_or_went"):  # Of a shorter copy, which this one supersedes.
            facts.setdefault("came_or_went", "")
        withdrawn = [Line(one.id, 0, 0, LineRoute.WITHDRAWN, one.by) for one in _fragments(ledger, said)]

        ledger = safely_named(ledger, said, [Cover.PRIVATE if at in returned else one for at, one in enumerate(covers)])
        # A note keeps its neutral name when the words that called for one have been edited out.
        if not ledger.revisions and any(is_neutral(one.source) for one in kin):
            ledger = replace(ledger, source=neutral(ledger.source))
        as_read = Revision("", Action.HEARD, ledger.recorded_at, 0, lines=(*lines,), facts=facts)
        self._in_hand[note][ledger.path] = replace(ledger, revisions=(*ledger.revisions, as_read))
        respelt = _respelt(found, said, {place: routes.get(ids[place]) for place in found.corrected & {*public}})
        return Prepared(replace(work, ledger=ledger), withdrawn + lines, facts, respelt=respelt)


def _as_marked(line: Line, routes: Mapping[str, LineRoute]) -> Line:
    """An open task still waits for the router, which dates it and knows whether it is on the list already."""
    if line.route != LineRoute.WAITING or line.id not in routes:
        return line
    return replace(line, route=line.route if routes[line.id] == LineRoute.STATE else routes[line.id], by=MARKDOWN)


def _respelt(
    found: versions.Comparison, said: list[Utterance], routes: Mapping[int, LineRoute | None]
) -> list[Respelt]:
    by_version = defaultdict(list)
    for place in sorted(routes):
        by_version[found.known[place][0].path].append(place)
    respelt = []
    for places in by_version.values():
        version = found.known[places[0]][0]
        ids, lines, spelt = line_ids(version.id, said), [], {}
        for place in places:
            old, route = version.lines[found.known[place][1]], routes[place]
            if old.text and old.route not in (LineRoute.FORGOTTEN, LineRoute.WITHDRAWN):
                line = Line(old.id, 0, 0, LineRoute.WAITING, "none", said[place].text, said[place].heard)
                lines.append(_as_marked(line, {old.id: route} if route else {}))
                spelt[old.id] = ids[place]
        respelt += [Respelt(version, (*lines,), spelt)] if lines else []
    return respelt


def _ties(found: versions.Comparison, order: list[str], own: set[str]) -> dict[str, str]:
    """The facts that tie a version to the others."""
    facts = {"came_or_went": " ".join(found.came_or_went)} if found.came_or_went else {}
    if found.known:
        facts["continues"] = next(iter(found.known.values()))[0].id
        # Its own sentences and their neighbours, from which `erased` can tell where each stood.
        if near := [one for at, one in enumerate(order) if own & {*order[max(at - 1, 0) : at + 2]}]:
            facts["order"] = " ".join(near)
    return facts


def _fragments(ledger: Ledger, said: list[Utterance]) -> list[Line]:
    """The lines of a shorter copy that are not among the longer one's sentences."""
    there = versions.places(ledger, said)
    return [line for line in ledger.utterances if line.id not in there and line.by != OWNER]


def _note(version: Recording | Summary | Ledger) -> Note:
    return version.facts.get("folder", "") if isinstance(version, Ledger) else version.folder, note_key(version.source)
