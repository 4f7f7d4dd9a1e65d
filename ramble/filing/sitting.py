"""Speech as lines. Takes that follow one another closely are one sitting, and a command can reach the take before."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ramble.filing.lines import safely_named, unrouted
from ramble.filing.supersede import standing
from ramble.filing.work import Prepared, Work
from ramble.memory import Action, Draft, Ledger, Line, LineRoute, Memory
from ramble.memory.ledger import KEPT, ROUTES
from route import Cover, OffRecord
from route.commands import commands
from route.words import gist
from transcribe import Transcript, Utterance

GAP_S = 15 * 60  # A longer silence ends the sitting.
_TAKE = "talk-"
_UNFILED = (LineRoute.PRIVATE, LineRoute.HELD)


def is_take(source: str) -> bool:
    """By its name, which it keeps when it is handed to an inbox."""
    return source.startswith(_TAKE)


def ends_private(lines: Iterable[Line]) -> bool:
    return any(line.route in _UNFILED for line in standing(lines)[-1:])


def scratch_last_sentence(memory: Memory, draft: Draft, path: str) -> list[Line]:
    """Discards and returns a take's last sentence, with any that it leans on. Does nothing unless all were kept."""
    if not (path in draft.ledgers or (memory.root / path).exists()):
        return []
    take = draft.ledgers.get(path) or memory.ledger(path)
    lines = [line for line in take.utterances if not line.doubtful and (not line.text or gist(line.text))][-1:]
    while lines and lines[0].leans in take.lines:
        lines.insert(0, take.lines[lines[0].leans])
    if not lines or any(line.route not in KEPT for line in lines):
        return []
    gone = [Line(one.id, one.start_s, one.end_s, LineRoute.DISCARD, "command", one.text, one.heard) for one in lines]
    draft.revise(take, Action.FIX, gone)
    return lines


@dataclass(frozen=True)
class _Take:
    ledger: Ledger
    seconds: float
    lines: Sequence[Line]

    def last_words(self) -> list[Line]:
        """What it put on the record after anything that was not."""
        lines = standing(self.lines)
        since = max((index + 1 for index, line in enumerate(lines) if line.route in _UNFILED), default=0)
        return [line for line in lines[since:] if line.text and line.route in (*ROUTES, LineRoute.WAITING)]


class Sitting:
    """Knows the takes that have been filed, and those that this run has read but not yet written."""

    def __init__(self, memory: Memory, off_record: OffRecord) -> None:
        self._memory, self._off_record = memory, off_record
        self._in_hand: dict[str, _Take] = {}

    def read(self, work: Work, heard: Transcript, ahead: Draft | None, start: Cover) -> Prepared:
        """`start` is how private the speech is as it begins. Without `ahead`, nothing earlier is scratched."""
        ledger, said, prepared = work.ledger, list(heard.utterances), Prepared(work, ())
        texts, new_take = [one.text for one in said], is_take(ledger.source) and not ledger.revisions
        earlier = self._take_before(ledger) if new_take else None
        if earlier and ends_private(earlier.lines):
            start = Cover.HELD
            said = said or [Utterance(0, heard.duration_s, "", doubtful=True)]  # So that the sound is held.
        elif earlier and self._off_record.opens_by_looking_back(texts):
            start, prepared = Cover.HELD, replace(prepared, takes_back=earlier.last_words())
            said = _carried_over(prepared.takes_back) + said
        elif earlier and ahead and self._opens_with_scratch(texts):
            if scratched := scratch_last_sentence(self._memory, ahead, earlier.ledger.path):
                prepared = replace(prepared, scratches=earlier.ledger.path, facts={"scratches": earlier.ledger.id})
            said = _carried_over(scratched) + said

        covers = self._off_record.covers([one.text for one in said], start)
        lines = unrouted(ledger.id, said, covers)
        if new_take:
            self._in_hand[ledger.id] = _Take(ledger, heard.duration_s, lines)
        else:
            work = replace(work, ledger=safely_named(ledger, said, covers))
        return replace(prepared, work=work, lines=lines)

    def _opens_with_scratch(self, texts: Iterable[str]) -> bool:
        first = next((text for text in texts if gist(text)), "")
        return any(said.kind == "scratch" for said in commands(first, self._off_record.phrases))

    def _take_before(self, ledger: Ledger) -> _Take | None:
        start, summaries = ledger.recorded_at.timestamp(), self._memory.index.last_before(ledger.recorded_at, _TAKE, 2)
        takes = [take for take in self._in_hand.values() if take.ledger.recorded_at <= ledger.recorded_at]
        takes = [take for take in reversed(takes) if take.ledger.id != ledger.id]
        if filed := [one for one in summaries if one.id != ledger.id]:
            last = self._memory.ledger(filed[-1].path)
            takes.append(_Take(last, float(last.fact("seconds") or 0), list(last.lines.values())))
        latest = max(takes, key=lambda take: take.ledger.recorded_at, default=None)
        return latest if latest and start - latest.ledger.recorded_at.timestamp() - latest.seconds < GAP_S else None


def _carried_over(lines: Sequence[Line]) -> list[Utterance]:
    """Lines of the take before, as this one's opening. They have no time in it."""
    return [Utterance(0, 0, line.text, line.heard, line.doubtful) for line in lines]
