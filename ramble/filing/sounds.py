"""A recording's second key: its sound, which stays the same when a tag changes the file's bytes."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, cached_property

from capture import CaptureError, Fingerprint, Recording, extends, sound_hash, sound_of
from ramble.memory import Memory
from ramble.memory.index import Summary
from ramble.memory.names import note_key
from ramble.privacy import audio_copies

_CACHE = "sounds"
_SAME_LENGTH_S = 0.15


def facts(recording: Recording) -> dict[str, str]:
    """For the transcript: a hash of the start, to look it up by, and one of the whole."""
    whole = sound_hash(recording.path) if recording.path and recording.sound_start else ""
    return {"sound": f"{recording.sound_start}:{whole}"} if whole else {}


class Sounds:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._hash = cache(sound_hash)

    def original(self, recording: Recording, in_hand: Iterable[Recording]) -> str | None:
        """The digest of a recording with the same sound, unless this is that file grown longer.

        A WAV that grows under a stale header has no more sound than its header says, until it is decoded.
        """
        same = self._same(recording, in_hand)
        return same.digest if same and recording.path and not extends(recording.path, same) else None

    def _same(self, recording: Recording, in_hand: Iterable[Recording]) -> Fingerprint | None:
        path, start = recording.path, recording.sound_start
        if not (path and start):
            return None
        for other in in_hand:
            if other.path and other.sound_start == start and self._hash(other.path) == self._hash(path) != "":
                return other.fingerprint
        for summary in self._memory.index.sounding(start):
            if self._memory.ledger(summary.path).fact("sound") == f"{start}:{self._hash(path)}":
                return summary.fingerprint
        signs = start, recording.recorded_at.timestamp(), note_key(recording.source)
        by_sound, *by_guess = (self._without_a_key.get(sign, []) for sign in signs)
        # Of many with one name or day, some will be as long by chance.
        for summary in by_sound + [some[0] for some in by_guess if len(some) == 1]:
            if copy := audio_copies.untouched(summary.id):
                same = self._hash(copy) == self._hash(path)
            else:
                seconds = float(self._memory.ledger(summary.path).fact("seconds") or "inf")
                same = abs(seconds - recording.length_s) < _SAME_LENGTH_S
            if same:
                return summary.fingerprint
        return None

    @cached_property
    def _without_a_key(self) -> dict[str | float, list[Summary]]:
        """What an older release filed: by the start of its audio copy, or failing that, by its time and its name."""
        found: dict[str | float, list[Summary]] = defaultdict(list)
        known, starts = self._memory.files.recall(_CACHE), {}
        for summary in self._memory.index.sounding(""):
            start = starts[summary.path] = known[summary.path] if summary.path in known else _start_of_copy(summary.id)
            signs: list[str | float] = [start] if start else [summary.recorded, note_key(summary.source)]
            for sign in signs:
                found[sign].append(summary)
        if starts != known:
            self._memory.files.remember(_CACHE, starts)
        return found


def _start_of_copy(recording_id: str) -> str:
    with suppress(OSError, CaptureError):
        if (copy := audio_copies.untouched(recording_id)) and (sound := sound_of(copy)):
            return sound.start
    return ""
