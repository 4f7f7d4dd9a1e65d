"""Builds one transcript out of a take's stretches, while the take is still being spoken.

Whisper ends whatever it is given with a full stop. So a stretch's last sentence stays open and is heard again at the
start of the next, and it is Whisper that says whether the sentence went on.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, pairwise

from transcribe import Transcript, Utterance, sentences

OPEN_S = 8.0  # A longer sentence is not heard again: each of its words would add to the wait at release.
SLACK_S = 0.1  # How far a word's time may be from the silence beside it.
BREATH_S, LONG_PAUSE_S = 0.3, 1.5  # Sentences are seldom closer, and one sentence's words seldom further apart.
RUN_ON_S = 30.0


class Draft:
    def __init__(self) -> None:
        self.start_s = 0.0  # Where the next stretch begins.
        self.heard_s = 0.0  # Where the last one ended.
        self._at_cut = False  # Whether `start_s` is a mere pause, rather than a sentence's end that Whisper heard.
        self._settled: list[Utterance] = []
        self._open: list[Utterance] = []
        self._warnings: dict[float, list[str]] = {}  # By where the stretch began, so hearing it again replaces them.
        self._languages: Counter[str] = Counter()
        self._made_by = ("", "")

    @property
    def utterances(self) -> list[Utterance]:
        return self._after_settled(self._open)

    @property
    def language(self) -> str | None:
        return max(self._languages, key=self._languages.__getitem__, default=None)

    def add(self, stretch: Transcript, end_s: float, gaps: Sequence[tuple[float, float]]) -> None:
        """`stretch` is of the sound from `start_s` to `end_s`, and `gaps` are the take's silences."""
        start_s = self.start_s
        found = [
            replace(said, start_s=round(start_s + said.start_s, 2), end_s=round(start_s + said.end_s, 2))
            for said in stretch.utterances
        ]
        where = f"Counting from {int(start_s) // 60}:{int(start_s) % 60:02}: " if start_s >= 1 else ""
        self._warnings[start_s] = [where + warning for warning in stretch.warnings]
        if stretch.language:
            self._languages[stretch.language] += round(1000 * (end_s - self.heard_s))
        self._made_by, self.heard_s = (stretch.model, stretch.device), end_s
        self._open = found or self._open  # Words heard once are not given up because a second hearing missed them.
        for count, (before, after) in reversed(list(enumerate(pairwise(found), 1))):
            if seam_s := _seam(before, after, gaps):
                self._settled, self._open = self._after_settled(found[:count]), found[count:]
                self.start_s, self._at_cut = seam_s, False
                break
        if not found or end_s - self._open[0].start_s > OPEN_S:
            self.settle()

    def settle(self) -> None:
        """Takes the open words as they are: nothing before this point is heard again."""
        self._settled, self._open, self.start_s = self.utterances, [], self.heard_s
        self._at_cut = True

    def transcript(self, losses: Sequence[str]) -> Transcript:
        warnings = (*losses, *chain.from_iterable(self._warnings.values()))
        said = tuple(self.utterances)
        return Transcript(said, self.language, round(self.heard_s, 2), *self._made_by, warnings, whole=not losses)

    def _after_settled(self, later: list[Utterance]) -> list[Utterance]:
        return _rejoined(self._settled, later) if self._at_cut else self._settled + later


def _seam(before: Utterance, after: Utterance, gaps: Sequence[tuple[float, float]]) -> float | None:
    """A moment between two sentences that is silent too, so that no word is split, doubled or dropped there."""
    shared = [(max(start, before.end_s - SLACK_S), min(end, after.start_s + SLACK_S)) for start, end in gaps]
    start_s, end_s = max(shared, key=lambda span: span[1] - span[0], default=(0.0, 0.0))
    return max((start_s + end_s) / 2, end_s - 1) if end_s > start_s else None


def _rejoined(earlier: list[Utterance], later: list[Utterance]) -> list[Utterance]:
    """For a sentence too long to be heard again whole, the text and the pause have to tell."""
    if not (earlier and later and _goes_on(earlier[-1], later[0])):
        return earlier + later
    first, second = earlier[-1], later[0]
    text = f"{first.text.rstrip('.…')} {second.text}"
    heard = f"{(first.heard or first.text).rstrip('.…')} {second.heard or second.text}"
    whole = replace(first, end_s=second.end_s, text=text, heard=heard if heard != text else None)
    return [*earlier[:-1], whole, *later[1:]]


def _goes_on(first: Utterance, second: Utterance) -> bool:
    pause_s = second.start_s - first.end_s
    if first.doubtful or second.doubtful or pause_s >= LONG_PAUSE_S:
        return False
    if first.end_s - first.start_s > RUN_ON_S:  # Speech that Whisper gives no full stops must not become one line.
        return False
    if second.text[:1].islower() or (pause_s < BREATH_S and first.text.endswith(".")):
        return True
    return len(sentences(f"{first.text.split()[-1]} {second.text.split()[0]}")) == 1
