"""Going off the record and back on it: which utterances are private, and which may be and so are held.

Private words are gone for good and filed ones may leave the machine, so each takes a sure sign. All doubt is held.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto

from models import ModelError
from route.commands import PAUSE, Command, Phrases, anywhere, commands, unmarked
from route.words import gist

# The least chance at which each is believed, chosen with `scripts/train-record --validate`.
OFF_ABOVE = 0.5
OFF_BY_MEANING_ABOVE = 0.8  # With neither phrase. A false alarm holds the rest of the memo; 1 sentence in 2,000 may.
OFF_WITH_PHRASE_ABOVE = 0.35
BEFORE_ABOVE = 0.3  # As a share of the chance that it is a request at all.
# A sign of a return. Holding a secret costs one key and dropping is for good, so about 99% of returns are above it.
# It is a share of what the chance of a request leaves, since "None of what follows is private" passes for one.
FAINT_ABOVE, _LEFT_AT_LEAST = 0.02, 0.02
LIKELY_ABOVE = 0.8  # Enough to be sure, together with the phrase.
SURE_ABOVE = 0.9
FAINT_CLAUSE_ABOVE, CLAUSE_ABOVE = 0.1, 0.2  # That one clause of a sentence may be a return, and that it is one.

_LEAD_IN_WORDS = 6  # "I would like to go", before the phrase. More may be something to keep.
_POINTER_WORDS = 4  # "What I just said", after it.
_REQUEST_WORDS = 8  # "What I just said was off the record".
_RUN_ON_WORDS, _WINDOW_WORDS = 30, 14
_USUAL = Phrases()


class Cover(Enum):
    OPEN = auto()
    HELD = auto()
    PRIVATE = auto()


class Cue(Enum):
    NONE = auto()
    OFF = auto()
    MAYBE_OFF = auto()
    OFF_BEFORE = auto()  # "Keep that off the record."
    ON = auto()
    MAYBE_EITHER = auto()


_AFTER = {
    **{(cover, Cue.OFF): Cover.PRIVATE for cover in Cover},
    **{(cover, Cue.ON): Cover.OPEN for cover in Cover},
    (Cover.OPEN, Cue.MAYBE_OFF): Cover.HELD,
    (Cover.OPEN, Cue.OFF_BEFORE): Cover.HELD,
    **{(cover, Cue.MAYBE_EITHER): Cover.HELD for cover in Cover},
}


class OffRecord:
    def __init__(self, phrases: Phrases, warn: Callable[[str], None] = lambda _: None) -> None:
        self.phrases, self._warn = phrases, warn
        self._by_meaning = True

    def covers(
        self, texts: Sequence[str], start: Cover = Cover.OPEN, progress: Callable[[int], None] = lambda _: None
    ) -> list[Cover]:
        """For each utterance, the one that asks included. `start` is how things stood before the first."""
        if not any(self.phrases.private):
            return [Cover.OPEN] * len(texts)
        parts = [(index, part) for index, text in enumerate(texts) for part in sentences_in(text)]
        found: list[set[Cover]] = [set() for _ in texts]
        for (index, _), cover in zip(parts, self._follow([part for _, part in parts], start, progress), strict=True):
            found[index].add(cover)
        # Where sentences were not split apart and differ, the utterance can be neither filed nor dropped.
        return [one.pop() if len(one) == 1 else Cover.HELD for one in found]

    def opens_by_looking_back(self, texts: Sequence[str]) -> bool:
        """Whether the first thing said is sure to be a request about something earlier, and not about itself."""
        parts = (part for text in texts for part in sentences_in(text) if gist(part))
        first = next((part for part in parts if commands(part, self.phrases) != [Command("scratch", "")]), "")
        return self.cue(first) is Cue.OFF_BEFORE and self._looks_back(" ".join(gist(first).split()[:_REQUEST_WORDS]))

    def _looks_back(self, text: str) -> bool:
        return any(self.phrases.private) and self._chances(text)["off_before"] > SURE_ABOVE

    def _follow(self, sentences: Sequence[str], now: Cover, progress: Callable[[int], None]) -> list[Cover]:
        covers: list[Cover] = []
        since, asked = 0, now is not Cover.OPEN  # Where the latest stretch on the record began.
        for index, sentence in enumerate(sentences):
            progress(index)
            cue = self.cue(sentence)
            # A return with no request before it means that Whisper missed the request.
            missed = cue is Cue.ON and not asked and anywhere("public", self.phrases, sentence)
            if missed or (cue is Cue.OFF_BEFORE and now is not Cover.PRIVATE):
                covers[since:] = [Cover.HELD if cover is Cover.OPEN else cover for cover in covers[since:]]
            after = _AFTER.get((now, cue), now)
            if after is Cover.PRIVATE and self._may_return(sentence, cue, now):
                after = Cover.HELD
            if missed or (after is Cover.OPEN and now is not Cover.OPEN):
                since = index
            now, asked = after, asked or after is not Cover.OPEN
            covers.append(now)
        return covers

    def cue(self, sentence: str) -> Cue:
        sentence = unmarked(sentence)
        off, on = (anywhere(kind, self.phrases, sentence) for kind in ("private", "public"))
        if not off and anywhere("private", _USUAL, sentence):
            return Cue.NONE  # Its owner has replaced the phrase, to be free to say it.
        opening = [said for said in commands(sentence, self.phrases) if said.kind in ("private", "public")]
        chances = self._chances(sentence)
        request = chances["off"] + chances["off_before"]
        back = chances["off_before"] > BEFORE_ABOVE * request
        if off and on and on.start() >= off.end():  # "Off the record, ..., back on the record, ..." in one breath.
            return Cue.MAYBE_EITHER
        judged = self._by_meaning and not (off and not _is_usual(off[0]))  # The classifier knows only English.
        if off and any(said.kind == "private" for said in opening):
            rest = sentence[off.end() :]
            if len(rest.split()) <= _POINTER_WORDS and self._looks_back(sentence[off.start() :]):
                return Cue.OFF_BEFORE
            clear = PAUSE.match(rest) or not gist(rest) or request > OFF_ABOVE or not judged
            return Cue.OFF if clear else Cue.MAYBE_OFF
        if off and not gist(sentence[: off.start()]):  # "Off the record is a funny phrase."
            return Cue.NONE
        # A request can pass for a return ("Private from here on"), so an unsure return does not count against it.
        unsure = 0 if on or chances["on"] > SURE_ABOVE else chances["on"]
        least = OFF_WITH_PHRASE_ABOVE if off else OFF_ABOVE if on else OFF_BY_MEANING_ABOVE
        if request > least * (1 - unsure):
            if on or (chances["on"] > 1 - LIKELY_ABOVE and not back):
                return Cue.MAYBE_EITHER
            sure = off and chances["off"] > LIKELY_ABOVE and self._only_asks(sentence[: off.end()])
            return Cue.OFF if sure else Cue.OFF_BEFORE if back else Cue.MAYBE_OFF
        if off and not judged and not re.match(r" \w", sentence[off.end() :]):
            return Cue.OFF_BEFORE  # "Das bleibt unter uns."
        if (opening and opening[-1].kind == "public") or (chances["on"] > SURE_ABOVE and any(self.phrases.public)):
            return Cue.ON
        return Cue.NONE

    def _may_return(self, sentence: str, cue: Cue, now: Cover) -> bool:
        """Whether a sentence that would be dropped shows any sign of a return, as a whole or in one clause."""
        if cue is Cue.OFF and (now is not Cover.PRIVATE or commands(sentence, self.phrases)):
            # The request itself speaks of the record, so only a later clause counts, and no faint one.
            asks = anywhere("private", self.phrases, sentence)
            later = _clauses(sentence[asks.end() :])[1:] if asks else []
            return any(self._chances(clause)["on"] > LIKELY_ABOVE for clause in later)
        whole = self._chances(sentence)
        if (
            anywhere("public", self.phrases, sentence)
            or whole["on"] > FAINT_ABOVE * max(1 - whole["off"], _LEFT_AT_LEAST)
            or any(self._chances(clause)["on"] > FAINT_CLAUSE_ABOVE for clause in _clauses(sentence))
        ):
            return True
        return not self._by_meaning and cue is Cue.NONE and "record" in sentence.casefold()

    def _only_asks(self, opening: str) -> bool:
        """Whether a sentence, up to the end of the phrase, holds nothing but the request."""
        return len(gist(opening).split()) <= _LEAD_IN_WORDS + 3 and self._chances(opening)["off"] > LIKELY_ABOVE

    def _chances(self, sentence: str) -> dict[str, float]:
        """Of the part that is likeliest to be a request. The owner's own phrases are read as the usual ones."""
        from route.meaning import chances

        for kind in ("private", "public"):
            if (found := anywhere(kind, self.phrases, sentence)) and not anywhere(kind, _USUAL, sentence):
                sentence = f"{sentence[: found.start()]} {getattr(_USUAL, kind)[0]} {sentence[found.end() :]}"
        if self._by_meaning and gist(sentence):
            try:
                whole, *parts = (chances("record", part) for part in readings(sentence))
                # Only the whole sentence can be sure of a return.
                parts = [part | {"on": min(part["on"], SURE_ABOVE)} for part in parts]
                return min(whole, *parts, key=lambda one: one["ordinary"] + (one is not whole) / 10) if parts else whole
            except ModelError as error:
                self._by_meaning = False
                self._warn(f"Only the set phrases take words off the record in this run. {error}")
        return {"ordinary": 1, "off": 0, "off_before": 0, "on": 0}


def only_returns(text: str, phrases: Phrases) -> bool:
    """Whether it is a return and nothing else: each clause reads as one, and no word is new to the examples of them."""
    from route.meaning import chances, plain, return_words

    clauses = [clause for clause in _clauses(unmarked(text)) if gist(clause)]
    known = all(return_words().issuperset(plain(gist(clause)).split()) for clause in clauses)
    if not (clauses and known and any(phrases.private) and any(phrases.public)):
        return False
    try:
        sure = chances("record", text)["on"] > SURE_ABOVE
        return sure and all(chances("record", clause)["on"] > CLAUSE_ABOVE for clause in clauses)
    except ModelError:
        return False


def readings(sentence: str) -> Iterator[str]:
    """The sentence, and the parts of a long one, in which a request would be drowned."""
    yield sentence
    said = sentence.split()
    if len(said) > _RUN_ON_WORDS:
        for start in range(0, len(said) - _WINDOW_WORDS // 2, _WINDOW_WORDS // 2):
            yield " ".join(said[start : start + _WINDOW_WORDS])


def _clauses(text: str) -> list[str]:
    return PAUSE.split(text)


def _is_usual(phrase: str) -> bool:
    return bool(anywhere("private", _USUAL, phrase))


def sentences_in(text: str) -> list[str]:
    """One that was not split off counts all the same. Mere fillers go with their neighbours."""
    return [part for part in re.split(r"(?<=[.!?])\s+", unmarked(text).strip()) if gist(part)] or [text]
