"""Builds one transcript out of a take's stretches, while the take is still being spoken.

Whisper hears better with context, so a stretch's last sentence stays open and is heard again at the start of the next.
Where sentences end is decided over the words of neighbouring stretches together, as it is for a whole recording.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain, pairwise, takewhile

from ramble.text import clock
from transcribe import Transcript, Utterance, Word

OPEN_S = 8.0  # A longer sentence is not heard again: each of its words would add to the wait at release.
SLACK_S = 0.1  # How far a word's time may be from the silence beside it.
CONTEXT_WORDS = 40  # Sentences that so many settled words follow are not split again.

Split = Callable[[Sequence[Word]], list[Utterance]]


class LiveTranscript:
    def __init__(self) -> None:
        self.start_s = 0.0  # Where the next stretch begins.
        self.heard_s = 0.0  # Where the last one ended.
        self.utterances: list[Utterance] = []
        self._at_cut = False  # Whether `start_s` is a mere pause, rather than a sentence's end that Whisper heard.
        self._final: list[Utterance] = []
        self._settled: list[Word] = []  # These follow the final sentences, and the open words follow these.
        self._open: list[Word] = []
        self._warnings: dict[float, list[str]] = {}  # By where the stretch began, so hearing it again replaces them.
        self._languages: Counter[str] = Counter()
        self._made_by = ("", "")

    @property
    def language(self) -> str | None:
        return max(self._languages, key=self._languages.__getitem__, default=None)

    def add(self, stretch: Transcript, end_s: float, gaps: Sequence[tuple[float, float]], split: Split) -> None:
        """`stretch` is of the sound from `start_s` to `end_s`, and `gaps` are the take's silences."""
        start_s = self.start_s
        found = [replace(word, start_s=start_s + word.start_s, end_s=start_s + word.end_s) for word in stretch.words]
        if found and not self._at_cut:
            found[0] = replace(found[0], first=False)
        where = f"Counting from {clock(start_s)}: " if start_s >= 1 else ""
        self._warnings[start_s] = [where + warning for warning in stretch.warnings]
        if stretch.language:
            self._languages[stretch.language] += round(1000 * (end_s - self.heard_s))
        self._made_by, self.heard_s = (stretch.model, stretch.device), end_s
        self._open = found or self._open  # Words heard once are not given up because a second hearing missed them.

        said = split(self._settled + self._open)
        self.utterances = self._final + said
        for before, after in reversed(list(pairwise(said))):
            settled, still_open = _parted(self._open, after)
            if found and settled and still_open and (seam_s := _seam(before, after, gaps)):
                self._settled, self._open = self._settled + settled, still_open
                self.start_s, self._at_cut = seam_s, False
                break
        if not found or end_s - self._open[0].start_s > OPEN_S:
            self.settle()
        self._finalise(said)

    def _finalise(self, said: list[Utterance]) -> None:
        """Sets early sentences aside for good, so that the wait at release does not grow with the take."""
        waiting = []
        for sentence, following in pairwise(said):
            waiting.append(sentence)
            _, later = _parted(self._settled, following)
            if len(later) >= CONTEXT_WORDS and sentence.end_s <= following.start_s:
                self._final, self._settled, waiting = self._final + waiting, later, []

    def settle(self) -> None:
        """Takes the open words as they are: nothing before this point is heard again."""
        self._settled, self._open, self.start_s = self._settled + self._open, [], self.heard_s
        self._at_cut = True

    def transcript(self, losses: Sequence[str]) -> Transcript:
        warnings = (*losses, *chain.from_iterable(self._warnings.values()))
        said = tuple(self.utterances)
        return Transcript(said, self.language, round(self.heard_s, 2), *self._made_by, warnings, whole=not losses)


def _parted(words: list[Word], sentence: Utterance) -> tuple[list[Word], list[Word]]:
    """The words before a sentence, and the rest."""
    before = list(takewhile(lambda word: round(word.start_s, 2) < sentence.start_s, words))
    return before, words[len(before) :]


def _seam(before: Utterance, after: Utterance, gaps: Sequence[tuple[float, float]]) -> float | None:
    """A moment between two sentences that is silent too, so that no word is split, doubled or dropped there."""
    shared = [(max(start, before.end_s - SLACK_S), min(end, after.start_s + SLACK_S)) for start, end in gaps]
    start_s, end_s = max(shared, key=lambda span: span[1] - span[0], default=(0.0, 0.0))
    return max((start_s + end_s) / 2, end_s - 1) if end_s > start_s else None
