"""Follows live sound frame by frame: how loud it is, whether someone speaks, and where it may be cut."""

import math
from array import array
from collections import deque

import webrtcvad

from capture.microphone import RATE

FRAME_S = 0.03
FRAME_BYTES = 2 * int(RATE * FRAME_S)
SILENT_DB = -90.0  # One step of a 16-bit sample: no working microphone is this quiet.
NOISE_S = 3.0  # The room's own level is that of the quietest frame in this long.
GAP_S = 0.09  # The shortest silence that is surely between two words.
# Pairs of seconds: (4.0, 0.3) cuts a stretch of 4 s or more at a pause of 0.3 s. Short stretches leave little to do at
# release, but each costs Whisper a whole window.
CUT_AT = ((0.0, 0.9), (4.0, 0.3), (6.0, GAP_S))
LONGEST_S = 12.0  # Without any pause, the quietest moment of the last few seconds has to do.


class Ear:
    """Tells speech from silence."""

    def __init__(self) -> None:
        self.level_db = SILENT_DB
        self.above_noise_db = 0.0
        self.speaking = False
        self._vad = webrtcvad.Vad(2)
        self._levels: deque[float] = deque(maxlen=int(NOISE_S / FRAME_S))

    def hear(self, frame: bytes) -> None:
        samples = array("h", frame)
        power = sum(sample * sample for sample in samples) / len(samples) / 32768**2
        self.level_db = max(SILENT_DB, 10 * math.log10(power or 1e-12))
        self._levels.append(self.level_db)
        self.above_noise_db = self.level_db - min(self._levels)
        # On its own webrtcvad takes any loud noise for speech, and a fan would leave no pauses.
        self.speaking = self._vad.is_speech(frame, RATE) and self.above_noise_db > 6


class Cutter:
    """Finds the pauses of one take. It only chooses where to cut: what it takes for silence is transcribed too."""

    def __init__(self) -> None:
        self.cut_s = 0.0  # The latest place where a stretch may end.
        self.gaps: list[tuple[float, float]] = []  # Every silence between two words.
        self.spoke_until_s = 0.0
        self._now_s = 0.0
        self._recent: deque[tuple[float, float]] = deque(maxlen=int(NOISE_S / FRAME_S))

    def advance(self, ear: Ear) -> None:
        """Takes in the frame that `ear` has just heard."""
        pause_s = self._now_s - self.spoke_until_s + FRAME_S / 2
        self._now_s += FRAME_S
        self._recent.append((ear.level_db, self._now_s - FRAME_S / 2))
        if ear.speaking:
            if pause_s >= GAP_S:
                self.gaps.append((self.spoke_until_s, self._now_s - FRAME_S))
            self.spoke_until_s = self._now_s
        stretch_s = self._now_s - self.cut_s
        paused = not ear.speaking and self.spoke_until_s > self.cut_s
        if paused and any(stretch_s >= length_s and pause_s >= needed_s for length_s, needed_s in CUT_AT):
            self.cut_s = self._now_s - 2 * FRAME_S  # The next word may already be starting, unnoticed.
        elif stretch_s >= LONGEST_S:
            self.cut_s = min(self._recent)[1]
