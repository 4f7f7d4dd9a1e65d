"""Two clones' versions of one recording: which lines cover the same speech, and whose are to stand."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from ramble.memory import spans
from ramble.memory.ledger import ROUTES, Action, Ledger, Line, LineRoute, Revision

SECRET = (LineRoute.FORGOTTEN, LineRoute.PRIVATE)
_CORRECTIONS = (Action.FIX, Action.UNDO)


@dataclass(frozen=True)
class Version:
    ledger: Ledger
    shared: frozenset[str]  # The ids of the revisions that the base has.
    named: frozenset[str]  # The ids that this side's other transcripts have referred to since.
    handled: frozenset[str]  # The items that it has closed, pinned, mentioned or reworded.

    @property
    def news(self) -> list[Revision]:
        return [revision for revision in self.ledger.revisions if revision.id not in self.shared]

    @cached_property
    def revised(self) -> dict[str, Revision]:
        """By utterance, the latest of the new revisions after the filing itself."""
        return {line.id: one for one in self.news if one is not self.ledger.revisions[0] for line in one.lines}


@dataclass
class Verdict:
    lines: dict[str, Line] = field(default_factory=dict)  # What is to stand wherever the versions disagree.
    heirs: list[tuple[Version, str, str]] = field(
        default_factory=list
    )  # An item that goes, and the one it lives on in.
    overruled: list[Line] = field(default_factory=list)  # Corrections that had to give way.


def exposed(version: Version, other: Version) -> set[str]:
    """The utterances in one version whose speech the other has forgotten, or heard as off the record."""
    secrets = [line for revision in other.news for line in revision.lines if line.route in SECRET]
    seen = {_place(line) for revision in other.ledger.revisions for line in revision.lines}
    hidden = [core for line in secrets if (core := _core(line, other, version))]

    def covers_a_secret(line: Line) -> bool:
        core = _core(line, version, other)
        return _place(line) not in seen and any(core and core[0] < end and start < core[1] for start, end in hidden)

    ids = {line.id for line in secrets}
    lines = [line for revision in version.ledger.revisions for line in revision.lines if line.route not in SECRET]
    return {line.id for line in lines if line.id in ids or covers_a_secret(line)}


def judge(keeper: Version, other: Version, hidden: tuple[set[str], set[str]], *, twice: bool) -> Verdict:
    """`hidden` is what `exposed` found in each. `twice`: each filed it, and the other's transcript is dropped."""
    verdict = Verdict()
    for passage in _passages(keeper, other):
        sides = [(keeper, passage[0], hidden[0]), (other, passage[1], hidden[1])]
        revised = [any(line.id in version.revised for line in lines) for version, lines, _ in sides]
        if not (twice or all(revised) or any(line.id in ids for _, lines, ids in sides for line in lines)):
            continue
        cared_for = any(line.id in version.handled for version, lines, _ in sides for line in lines)
        sides.sort(key=lambda side: _claim(side[0], side[1], cared_for), reverse=True)
        (winner, standing, _), (loser, beaten, _) = sides
        verdict.lines |= {line.id: line if line.route in SECRET else line.withdrawn() for line in beaten}
        verdict.lines |= {line.id: line for line in standing}
        for index, (_, lines, ids) in enumerate(sides):
            for line in lines:
                if line.id in ids and (index == 0 or line.id not in winner.ledger.lines):
                    verdict.lines[line.id] = line.forgotten()
        going = [item for line in beaten if line.id not in winner.ledger.lines for item in line.opens]
        staying = [item for line in standing if line.id not in loser.ledger.lines for item in line.opens]
        verdict.heirs += [(loser, old, new) for old, new in zip(going, staying, strict=False)]
        if (routes := {line.route for line in standing}).isdisjoint(SECRET):
            verdict.overruled += [line for line in beaten if _corrected(loser, line) and line.route not in routes]
    return verdict


def _corrected(version: Version, line: Line) -> bool:
    return line.id in version.revised and version.revised[line.id].action in _CORRECTIONS


def _claim(version: Version, lines: list[Line], cared_for: bool) -> tuple[float, ...]:
    """In order: secrecy, the owner's latest word, an item that was handled, the latest hearing, any speech."""
    revised = [line for line in lines if line.id in version.revised]
    return (
        any(line.route in SECRET for line in lines),
        max((version.revised[line.id].at.timestamp() for line in revised if _corrected(version, line)), default=0),
        cared_for and any(line.opens for line in lines),
        max((version.revised[line.id].at.timestamp() for line in revised), default=0),
        any(line.id in version.handled for line in lines),
        any(line.end_s and line.route in ROUTES and not line.doubtful for line in lines),
    )


def _passages(keeper: Version, other: Version) -> Iterator[tuple[list[Line], list[Line]]]:
    """The lines of each version for each stretch of speech: those that share an id, or some of their time."""
    versions = keeper, other
    loose: list[tuple[tuple[float, float], int, Line]] = []
    for line_id in keeper.ledger.lines | other.ledger.lines:
        pair = [version.ledger.lines.get(line_id) for version in versions]
        found = [(side, line) for side, line in enumerate(pair) if line]
        cores = [core for side, line in found if (core := _core(line, versions[side], versions[1 - side]))]
        agreed = found[1:] and len({(_place(line), line.route == LineRoute.WITHDRAWN) for _, line in found}) == 1
        if agreed or not cores:
            yield [line for line in pair[:1] if line], [line for line in pair[1:] if line]
        else:
            reach = min(start for start, _ in cores), max(end for _, end in cores)
            loose += [(reach, side, line) for side, line in found]
    yield from spans.stretches(loose)


def _place(line: Line) -> tuple[str, float, float]:
    return line.id, line.start_s, line.end_s


def _core(line: Line, version: Version, other: Version) -> tuple[float, float] | None:
    """The time that is surely a line's. A dictated note has no times, so two copies of one are matched by sentence."""
    if line.end_s:
        return spans.core(line)
    sentences = [one.id for one in version.ledger.revisions[0].lines]
    if version.ledger.id != other.ledger.id and line.id in sentences:
        return sentences.index(line.id), sentences.index(line.id) + 0.5
    return None
