"""Step 3, routing: a route for each line, decided against the items that the recordings before it opened."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate

from models import LlmUnavailable
from models.threads import cores, in_threads
from ramble.filing import effects, old_memos, sidecars, sounds, supersede
from ramble.filing.lines import corrected, unheld
from ramble.filing.notes import Notes
from ramble.filing.report import counting
from ramble.filing.resources import Resources
from ramble.filing.sitting import Sitting
from ramble.filing.work import Arrival, Continuation, NewAudio, NewText, Prepared, Redo, Released, Waiting, Work
from ramble.memory import Action, Draft, Item, Line, LineRoute
from ramble.memory.ledger import BLANKED, MARKDOWN, OWNER, fingerprint_facts
from ramble.text import count
from route import (
    ChosenRouter,
    Cover,
    Memo,
    OffRecord,
    Route,
    Said,
    decide,
    one_item_each,
)
from route.commands import command
from transcribe import Transcript, Utterance

READ_AHEAD = 32  # Recordings.
_SENTENCES_AHEAD = 250  # The models' caches must hold them all.

RESTING_IN_REACH = 200  # How many resting items, the latest mentioned, speech can close or bring back.


class Routing:
    """Serves one run: a router that has fallen back stays so until the next."""

    def __init__(self, resources: Resources, fell_back: Callable[[str], None]) -> None:
        self._resources, self._settings, self._memory = resources, resources.settings, resources.memory
        self._fell_back = fell_back
        self._off_record = OffRecord(resources.settings.phrases, resources.warn)
        self._sitting = Sitting(resources.memory, self._off_record)
        self.unavailable: str | None = None  # Why there is no router, so that transcripts have to wait.
        self._rehearsed: set[str] = set()
        self._newest = 0.0  # When the last of this run's recordings was spoken.

    def expect(self, found: Sequence[Work]) -> None:
        """A file in which no sound was found will hardly be filed, and so makes no other look old."""
        sound = (work for work in found if not isinstance(work, NewAudio) or work.recording.sound_start)
        times = [work.ledger.recorded_at.timestamp() for work in sound]
        self._newest = max([self._newest, *(one for one in times if one <= time.time())])

    def read_ahead(self, due: Sequence[Work]) -> None:
        """Routing goes in spoken order, but the small models can read the next recordings at once, on spare cores.

        Nothing is decided here. The models remember their answers, so `route` finds them ready.
        """
        heard = {work.ledger.path: work.transcript for work in due if work.transcript}
        if cores() <= 2 or len(heard) < 2 or next(iter(heard)) in self._rehearsed:
            return
        totals = accumulate(len(transcript.utterances) for transcript in heard.values())
        paths = [path for path, total in zip(heard, totals, strict=True) if total <= _SENTENCES_AHEAD]
        self._rehearsed = set(paths)
        in_threads(self._rehearse, [heard[path] for path in paths])

    def _rehearse(self, heard: Transcript) -> None:
        covered = zip(heard.utterances, self._off_record.covers([one.text for one in heard.utterances]), strict=True)
        texts = [one.text for one, cover in covered if cover is Cover.OPEN and not one.doubtful]
        self._router.rehearse(Memo(tuple(Said(str(n), text) for n, text in enumerate(texts)), (), heard.language))

    def route(self, work: Work, ahead: Draft) -> Prepared | None:
        """`ahead` is the repository with the work before this applied. None: there is nothing to write for now."""
        if work.ledger.waiting and not isinstance(work, Waiting):
            return None  # Its first part has to be routed first.
        if isinstance(work, NewText) and (shorter := self._notes.cut_short(work.recording, ahead.ledgers)):
            work = Continuation(shorter, work.recording)
        if not self.unavailable:
            try:
                return self._route(work, ahead)
            except LlmUnavailable as error:
                self.unavailable = str(error)
        return self.put_off(work)

    def put_off(self, work: Work) -> Prepared | None:
        """Keeps a new transcript for a later run to route. Other work, that run will find by itself."""
        if work.ledger.revisions:
            return None
        read = self._read(work)
        return replace(read, facts={**_hearing_facts(work), **read.facts})

    def _route(self, work: Work, ahead: Draft) -> Prepared:
        read, old = self._lines_to_route(work, ahead)
        if old is None:
            decided = lines = self._decide(work, read.lines, ahead)
        else:
            candidates, split_from = supersede.candidates(old, read.lines, ahead.items)
            decided = self._decide(work, candidates, ahead)
            lines = supersede.changed(work.ledger, decided, split_from, ahead.items)
        facts = {**read.facts, **self._routing_facts(work, decided), **_hearing_facts(work)}
        respelt = [replace(one, lines=self._decide(one, one.lines, ahead)) for one in read.respelt]
        prepared = replace(read, lines=lines, facts=facts, routed=True, respelt=respelt)
        self._warn_of_surprises(prepared)
        self._resources.mark_used()
        return prepared

    def _lines_to_route(self, work: Work, ahead: Draft) -> tuple[Prepared, list[Line] | None]:
        """And, for speech that was filed before, the old lines that they may supersede."""
        ledger = work.ledger
        match work:
            case Waiting():
                return Prepared(work, list(ledger.lines.values())), None
            case Released(lines=lines, route=None):
                return Prepared(work, [unheld(line) for line in lines]), None
            case Released(lines=lines, route=route) if route:
                return Prepared(work, [replace(line, route=route, by=OWNER, doubtful=False) for line in lines]), None
            case Continuation() if work.transcript:
                _, old, start = supersede.resume_point(ledger)
                return self._read(work, start=start), old
            case Redo() if work.transcript and not ledger.held:
                old = supersede.standing(ledger.lines.values())
                return Prepared(work, supersede.not_held_twice(old, self._read(work).lines)), old
            case Redo():
                old = supersede.last_filed(ledger)
                return Prepared(work, [self._respelled(line) for line in old]), old
        return self._read(work, ahead), None

    def _read(self, work: Work, ahead: Draft | None = None, start: Cover = Cover.OPEN) -> Prepared:
        """Words become lines here, and those that are off the record go no further."""
        if work.transcript:
            return sidecars.without_repeats(self._memory, self._sitting.read(work, work.transcript, ahead, start))
        assert isinstance(work, Arrival)
        changed = ahead.ledgers if ahead else {}
        return self._notes.read(work, self._resources.vocabulary(), self._resources.warn, changed)

    def _respelled(self, line: Line) -> Line:
        said = corrected(Utterance(line.start_s, line.end_s, line.text, line.heard), self._resources.vocabulary())
        return supersede.as_waiting(replace(line, text=said.text, heard=said.heard))

    def _decide(self, work: Work, lines: Sequence[Line], ahead: Draft) -> list[Line]:
        """The same lines, with a decision for each that was waiting."""
        by_id = {line.id: line for line in lines}
        # A line whose words are gone is still shown to the router, as a blank. Otherwise a "scratch that" after it
        # would discard the line before it.
        wordless = [line for line in lines if not line.text and not line.doubtful]
        blank = {line.id for line in wordless if line.route in (LineRoute.FORGOTTEN, LineRoute.DISCARD)}
        asked = [line for line in lines if line.route == LineRoute.WAITING or line.id in blank]
        boxed = {line.id for line in asked if line.by == MARKDOWN and line.text}  # A note's open tasks.
        items = [item for item in self._items(work, ahead) if item.spoken_in not in by_id]
        # A memo that arrives late cannot have finished what was opened, or said to be open, after it.
        spoken_at = work.ledger.recorded_at
        settled = {one.id for one in items if not one.is_open or (one.last_mentioned or spoken_at) > spoken_at}
        settled |= blank
        too_old = old_memos.is_old(spoken_at, max(self._newest, self._memory.index.newest()))
        too_old = too_old and not (old_memos.was_filed_in_time(work.ledger) or self._adds_to_a_note(work))
        memo = Memo(
            tuple(Said(line.id, line.text or BLANKED, Route.STATE if line.id in boxed else None) for line in asked),
            tuple(Said(item.id, item.text, due=item.due) for item in items),
            work.transcript.language if work.transcript else work.ledger.fact("language"),
            spoken_at,
            counting("Routing", len(asked), self._resources.warn),
        )
        decisions, last_kept = one_item_each(memo, decide(memo, self._router, self._settings.phrases)), None
        for line, decision in zip(asked, decisions, strict=True):
            if line.id not in blank:
                if blank & {decision.repeats, decision.moves}:  # A line without words is no item.
                    decision = replace(decision, repeats=None, moves=None)
                if line.id in boxed and decision.route is Route.STATE:
                    decision = replace(decision, by=MARKDOWN)
                by_id[line.id] = effects.decided(line, decision, last_kept, settled)
                if too_old:
                    by_id[line.id] = old_memos.without_tasks(by_id[line.id])
            if decision.route is not Route.DISCARD:
                last_kept = line.id
        return list(by_id.values())

    def _adds_to_a_note(self, work: Work) -> bool:
        """What is added to a note with a date in its name is new, however old that date."""
        note = work.recording if isinstance(work, Arrival) and work.recording.text else None
        return bool(note and note.path and note.time_from == "name" and sidecars.was_filed(self._memory, note.path))

    def _items(self, work: Work, ahead: Draft) -> list[Item]:
        """What the recording may be talking about. One that arrives late may ask for what has been done since."""
        # A handwritten task has no date, and is most likely newer than a recording that was filed before.
        live = [item for item in ahead.items.live if item.since or not isinstance(work, Redo)]
        return live + ahead.items.resting(RESTING_IN_REACH) + ahead.items.closed_after(work.ledger.recorded_at)

    def _routing_facts(self, work: Work, lines: Sequence[Line]) -> dict[str, str]:
        """Who decided, and which models stood in for the ones that were wanted, for `redo --fallbacks`."""
        settings, heard = self._settings, work.transcript
        routers = sorted({line.by for line in lines if line.by.startswith(("embedded", "ollama"))})
        smaller_whisper = "whisper" in (work.ledger.fact("fallback") or "")
        if heard:
            smaller_whisper = not settings.whisper and settings.device == "auto" and heard.device.startswith("cpu")
        stood_in = {
            "router": settings.router == "auto" and "embedded" in routers and self._router.alone,
            "whisper": smaller_whisper,
        }
        fallbacks = [name for name in stood_in if stood_in[name]]
        return {"router": ",".join(routers) or "none", "fallback": ",".join(fallbacks) or "none"}

    def _warn_of_surprises(self, prepared: Prepared) -> None:
        work, lines, warn = prepared.work, prepared.lines, self._resources.warn
        private = [line for line in lines if line.route == LineRoute.PRIVATE]
        if private and any(line.route == LineRoute.WITHDRAWN for line in lines):
            commands = " and ".join(f"`ramble forget {line.id}`" for line in private)
            warn(f"{work.name}: words now heard as off the record were filed before. Remove them: {commands}.")
        for one in prepared.respelt:
            warn(f"{work.name}: it corrects {count(len(one.lines), 'sentence')} of {one.ledger.id}.")
        if any(line.by == sidecars.NOTE for line in lines):
            warn(f"{work.name}: what the note of the same name has filed is not filed again.")
        if earlier := prepared.facts.get("continues"):
            warn(f"{work.name}: only its new sentences are filed. The others are in {earlier}.")
        if lines and work.action == Action.FILED and not isinstance(work, Released):
            opening = command(lines[0].text, self._settings.phrases)
            if opening and opening.kind == "scratch":
                warn(f"{work.name}: nothing before it to scratch. `ramble undo` takes back earlier filings.")

    @cached_property
    def _notes(self) -> Notes:
        return Notes(self._memory, self._off_record)

    @cached_property
    def _router(self) -> ChosenRouter:
        return ChosenRouter(
            self._settings.router,
            self._resources.scheduler,
            self._fell_back,
            say=self._resources.warn,
            live=self._resources.live,
            charter=self._memory.files.read("CHARTER.md"),
            corrections=effects.lessons(self._memory),
        )


def _hearing_facts(work: Work) -> dict[str, str]:
    facts = fingerprint_facts(work.recording.fingerprint) if isinstance(work, Continuation) else {}
    if heard := work.transcript:
        facts |= {"seconds": f"{heard.duration_s:.1f}", "whisper": heard.model, "device": heard.device}
        if heard.language:
            facts["language"] = heard.language
        if isinstance(work, Arrival):
            facts["whole"] = "yes" if heard.whole else "no"
            facts |= sounds.facts(work.recording)
    return facts
