"""Routes what was heard and files it in batches, each recording seeing the items that those before it opened."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from models import LlmUnavailable
from ramble import again, audio, forgetting, held
from ramble.lines import corrected, routed, safely_named, unrouted
from ramble.memory import Draft, Item, Ledger, Line, Revision
from ramble.memory.corrections import lessons, reopening
from ramble.memory.ledger import Action, LineRoute, fingerprint_facts
from ramble.memory.names import is_neutral
from ramble.notes import Notes
from ramble.talk.sitting import Sitting, is_take, last_sentence, opens_with_scratch
from ramble.task import Task
from ramble.workbench import Workbench
from route import Correction, Cover, OffRecord, Route, Router, choose_router
from route.commands import command
from transcribe import Utterance


@dataclass(frozen=True)
class Filed:
    ledger: Ledger
    problems: tuple[str, ...] = ()  # Such as a failed commit. Each has been said already.

    @property
    def revision(self) -> Revision:
        return self.ledger.revisions[-1]


class Clerk:
    """Serves one run: a router that has fallen back stays so until the next."""

    def __init__(self, bench: Workbench, fell_back: Callable[[str], None]) -> None:
        self._bench, self._settings, self._memory = bench, bench.settings, bench.memory
        self._fell_back = fell_back
        self.batch: list[Task] = []
        self.no_router: str | None = None  # Why transcripts have to wait.
        self._ahead: Draft | None = None
        self._mine: set[str] = set()
        self._off_record = OffRecord(bench.settings.phrases, bench.warn)
        self._sitting = Sitting(bench.memory)

    def route(self, task: Task) -> None:
        """Decides a task's lines, and adds it to the batch."""
        if task.ledger.waiting and task.action != Action.FILED:
            return  # Its first part has to be routed first.
        self._ahead = self._ahead or self._memory.draft()
        if task.recording and task.recording.text and (shorter := self._notes.cut_short(task.recording)):
            task.ledger, task.action = shorter, Action.CONTINUED
        if not self.no_router:
            try:
                task.lines = self._decide(task, self._ahead)
            except LlmUnavailable as error:
                self.no_router = str(error)
        if self.no_router:
            return self.hold(task)
        task.facts |= _heard_by(task)
        self._warn_of_surprises(task)
        if self.batch and _day_ends(self.batch[-1], task):
            self._ahead.prune()
        self._revise(self._ahead, task, prune=False)
        self.batch.append(task)

    def hold(self, task: Task) -> None:
        """Keeps a new transcript for a later run to route. Anything else that run will find by itself."""
        if not task.ledger.revisions and task not in self.batch:
            task.action, task.facts = Action.HEARD, _heard_by(task)
            task.lines = self._fresh_lines(task)
            self.batch.append(task)

    def file(self) -> list[tuple[Task, Filed | None]]:
        """Stores the batch. A task gives None if it changed nothing, or another process got there first."""
        with self._memory.writing() as draft:
            results = self._enter(draft, lambda task: self._still_wanted(task) and self._keep_outside(task))
        held.tidy(self._memory)
        for task, filed in results:
            if filed and task.takes_back:
                forgetting.take_back(self._settings, self._memory, task.takes_back, self._bench.warn)
        self._mine |= {filed.ledger.id for _, filed in results if filed}
        self.batch, self._ahead = [], None
        return results

    def pretend(self) -> list[tuple[Task, Filed | None]]:
        """What `file` would store. Later tasks go on seeing these items."""
        results = self._enter(self._rehearsal, lambda _: True)
        self.batch = []
        return results

    @cached_property
    def _rehearsal(self) -> Draft:
        return self._memory.draft()

    def _enter(self, draft: Draft, admit: Callable[[Task], bool]) -> list[tuple[Task, Filed | None]]:
        wanted = [task for task in self.batch if not _changes_nothing(task) and admit(task)]
        filed = {}
        for task, following in zip(wanted, [*wanted[1:], None], strict=False):
            # Once a day, so that a backlog leaves one line of bookkeeping in each day's journal.
            filed[task] = Filed(self._revise(draft, task, prune=following is None or _day_ends(task, following)))
        return [(task, filed.get(task)) for task in self.batch]

    def _revise(self, draft: Draft, task: Task, prune: bool) -> Ledger:
        ledger, warnings = task.ledger, task.transcript.warnings if task.transcript else ()
        facts = task.facts
        if task.scratches and task.action == Action.FILED:
            self._scratch(draft, task.scratches)
        if ledger.waiting:
            ledger, warnings = replace(ledger, revisions=()), ledger.revisions[0].warnings
        if not ledger.revisions:
            ledger, facts = replace(ledger, facts={**ledger.facts, **facts}), {}
        prune = prune and task.action != Action.HEARD
        return draft.revise(ledger, task.action, task.lines, facts=facts, warnings=warnings, prune=prune)

    def _decide(self, task: Task, ahead: Draft) -> list[Line]:
        ledger = task.ledger
        language = task.transcript.language if task.transcript else ledger.fact("language")

        def route(lines: Sequence[Line]) -> list[Line]:
            lines = routed(
                lines, self._items(task, ahead), ledger.recorded_at, language, self._router, self._settings.phrases
            )
            routers = sorted({line.by for line in lines if line.by.startswith(("embedded", "ollama"))})
            task.facts |= {"router": ",".join(routers) or "none", "fallback": self._fallbacks(task, routers)}
            return lines

        if task.released:
            return route(task.released)
        if task.action == Action.FILED:
            return route(list(ledger.lines.values()) if ledger.waiting else self._fresh_lines(task))
        if task.action == Action.CONTINUED and not task.transcript:
            return route(self._fresh_lines(task))
        if task.action == Action.CONTINUED:
            _, old, start = again.resume_point(ledger)
            return again.superseding(ledger, old, self._fresh_lines(task, start), ahead.state, route)
        if task.transcript and not ledger.held:
            standing = [line for line in ledger.lines.values() if line.route != LineRoute.WITHDRAWN]
            new = again.not_held_twice(standing, self._fresh_lines(task))
            return again.superseding(ledger, standing, new, ahead.state, route)
        old = again.last_filed(ledger)
        return again.superseding(ledger, old, [self._respelled(line) for line in old], ahead.state, route)

    def _items(self, task: Task, ahead: Draft) -> list[Item]:
        """What the recording may be talking about. A late one may ask for what has been done since."""
        # A handwritten task has no date, and is most likely newer than a recording that was filed before.
        live = [item for item in ahead.state.live if item.since or task.action != Action.REDO]
        done = self._memory.closed_after(task.ledger.recorded_at)
        return live + [item for item in done if not ahead.state.get(item.id)]

    def _warn_of_surprises(self, task: Task) -> None:
        if any(line.route == LineRoute.PRIVATE for line in task.lines) and any(
            one.route == LineRoute.WITHDRAWN for one in task.lines
        ):
            spans = " and ".join(f"`ramble forget {line.id}`" for line in task.lines if line.route == LineRoute.PRIVATE)
            self._bench.warn(f"{task.name}: words now heard as off the record were filed before. Remove them: {spans}.")
        if earlier := task.facts.get("continues"):
            self._bench.warn(f"{task.name}: only its new sentences are filed. The others are in {earlier}.")
        first = (
            task.lines
            and task.action == Action.FILED
            and not task.released
            and command(task.lines[0].text, self._settings.phrases)
        )
        if first and first.kind == "scratch":
            self._bench.warn(f"{task.name}: nothing before it to scratch. `ramble undo` takes back earlier filings.")

    def _fallbacks(self, task: Task, routers: Sequence[str]) -> str:
        """Which models stood in for the ones that were wanted, for `redo --fallbacks`."""
        settings, heard = self._settings, task.transcript
        smaller = "whisper" in (task.ledger.fact("fallback") or "")
        if heard:
            smaller = not settings.whisper and settings.device == "auto" and heard.device.startswith("cpu")
        used = {"router": settings.router == "auto" and "embedded" in routers, "whisper": smaller}
        return ",".join(name for name in used if used[name]) or "none"

    def _respelled(self, line: Line) -> Line:
        said = corrected(Utterance(line.start_s, line.end_s, line.text, line.heard), self._bench.vocabulary())
        return again.as_waiting(replace(line, text=said.text, heard=said.heard))

    def _fresh_lines(self, task: Task, start: Cover = Cover.OPEN) -> list[Line]:
        if heard := task.transcript:
            said = heard.utterances
            earlier = self._sitting.before(task.ledger) if task.action in (Action.FILED, Action.HEARD) else None
            if earlier and earlier.ends_private:
                start = Cover.HELD
                said = said or (Utterance(0, heard.duration_s, "", doubtful=True),)  # So that the sound is held.
            elif earlier and self._off_record.opens_by_looking_back([one.text for one in said]):
                start, task.takes_back = Cover.HELD, earlier.last_words
                said = (*_carried(earlier.last_words), *said)
            elif (
                earlier
                and self._ahead
                and task.action == Action.FILED
                and opens_with_scratch((one.text for one in said), self._settings.phrases)
                and (scratched := self._scratch(self._ahead, earlier.path))
            ):
                task.scratches, task.facts = earlier.path, task.facts | {"scratches": earlier.id}
                said = (*_carried(scratched), *said)
            covers = self._off_record.covers([one.text for one in said], start)
            lines = unrouted(task.ledger.id, said, covers)
            if not is_take(task.ledger.source):
                task.ledger = safely_named(task.ledger, said, covers)
            self._sitting.add(task.ledger, heard.duration_s, lines)
            return lines
        assert task.recording
        task.ledger, lines, facts = self._notes.read(task.ledger, task.recording, self._bench.vocabulary())
        task.facts |= facts
        return lines

    def _scratch(self, draft: Draft, path: str) -> list[Line]:
        """Discards a take's last sentence, and returns it."""
        if not (path in draft.ledgers or (self._memory.root / path).exists()):
            return []
        take = draft.ledgers.get(path) or self._memory.ledger(path)
        if lines := last_sentence(take):
            gone = [
                Line(one.id, one.start_s, one.end_s, LineRoute.DISCARD, "command", one.text, one.heard) for one in lines
            ]
            draft.revise(take, Action.FIX, gone, [change for one in lines for change in reopening(draft, take, one)])
        return lines

    @cached_property
    def _notes(self) -> Notes:
        return Notes(self._memory, self._off_record)

    @cached_property
    def _router(self) -> Router:
        return choose_router(
            self._settings.router,
            self._bench.scheduler.llm,
            self._fell_back,
            charter=self._memory.files.read("CHARTER.md"),
            corrections=[Correction(line.text, Route(line.route)) for line in lessons(self._memory)],
        )

    def _still_wanted(self, task: Task) -> bool:
        """With the lock held: whether the repository is still as the task found it."""
        index, ledger = self._memory.index, task.ledger
        summary = index.find(ledger.fingerprint.digest)
        if ledger.revisions:
            return bool(summary and summary.revisions) and self._memory.ledger(ledger.path) == ledger
        # Another process may have filed a shorter or longer copy meanwhile. The next look tells.
        relatives = {one.id for one in index.alike(ledger.fingerprint)} - task.relatives - self._mine
        return not summary and not (relatives and task.recording and task.recording.path)

    def _keep_outside(self, task: Task) -> bool:
        """Stores what the transcript will lack: the audio, and held words."""
        if not self._keep_audio(task):
            return False
        if task.recording and is_neutral(task.ledger.source):
            self._memory.files.drop_records([task.recording.source])  # An earlier failure may have named the file.
        if task.recording or task.transcript:
            copy = task.recording.fingerprint if task.recording else task.ledger.fingerprints[-1]
            held.keep(self._memory, task.ledger, copy.digest, task.lines)
        return True

    def _keep_audio(self, task: Task) -> bool:
        ledger = task.ledger
        lines = (ledger.lines | {line.id: line for line in task.lines}).values()
        spans, holding = audio.secret_spans(lines), any(line.route == LineRoute.HELD for line in lines)
        source = task.recording and task.audio
        if not (task.recording and source) or (not ledger.revisions and audio.find(ledger.id)):
            # A copy that is already there may have been silenced through another repository.
            if any(line.route in (LineRoute.PRIVATE, LineRoute.FORGOTTEN) for line in task.lines):
                audio.silence(ledger.id, spans)
            if holding:
                audio.move(ledger.id, held=True)
            return True
        try:
            audio.keep(ledger.id, source, task.recording.fingerprint.digest, spans, held=holding)
        except audio.StillChanging:
            return False
        except FileNotFoundError:
            self._bench.warn(f"{task.name} went away while it was transcribed. Its words are filed, without the audio.")
        return True


def _heard_by(task: Task) -> dict[str, str]:
    facts: dict[str, str] = {}
    if task.action == Action.CONTINUED and task.recording:
        facts |= fingerprint_facts(task.recording.fingerprint)
    if heard := task.transcript:
        facts |= {"seconds": f"{heard.duration_s:.1f}", "whisper": heard.model, "device": heard.device}
        facts |= {"language": heard.language} if heard.language else {}
        facts |= {"whole": "yes" if heard.whole else "no"} if task.recording else {}
    return facts


def _changes_nothing(task: Task) -> bool:
    same_facts = all(
        task.facts.get(key, task.ledger.fact(key)) == task.ledger.fact(key) for key in ("fallback", "whisper")
    )
    return task.action == Action.REDO and not task.lines and same_facts


def _day_ends(task: Task, following: Task) -> bool:
    return task.ledger.day != following.ledger.day


def _carried(lines: Sequence[Line]) -> list[Utterance]:
    """Lines of the take before, as this one's opening. They have no time in it."""
    return [Utterance(0, 0, line.text, line.heard, line.doubtful) for line in lines]
