"""Records an open microphone into takes, on a thread that waits for nothing but the disk, and says what goes wrong."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from capture.microphone import Microphone, MicrophoneError
from capture.pauses import FRAME_BYTES, FRAME_S, SILENT_DB, Ear
from capture.take import Take

POLL_S = 0.05
DEAD_S = 4.0  # No samples at all for this long.
MUTED_S, MUTED_LATER_S = 2.0, 10.0  # Perfect silence from the start; and after sound, when it may be a noise gate.
LINGER_S, LINGER_IN_WORD_S = 0.12, 0.3  # After release: what is still on its way from the device; the rest of a word.
SLEPT_S = 3.0
# Hands-free: speech that starts a take, the sound kept from before it, and the silence that ends it.
ONSET_S, LEAD_S, OVER_S = 0.21, 1.2, 2.5


class Recorder:
    """Records from its creation, which returns once sound arrives, and closes the microphone when it ends.

    `began` gets each take as it starts. There is only one, unless speech starts and ends them: `hands_free`.
    """

    def __init__(
        self,
        microphone: Microphone,
        folder: Path,
        began: Callable[[Take], object],
        warn: Callable[[str], None],
        *,
        limit_s: float,
        hands_free: bool = False,
    ) -> None:
        self.recording = True
        self.ear = Ear()
        self.take: Take | None = None
        self._microphone, self._folder, self._began, self._warn = microphone, folder, began, warn
        self._limit_s, self._hands_free = limit_s, hands_free
        self._lead: deque[tuple[bytes, bool]] = deque(maxlen=int(LEAD_S / FRAME_S))
        self._heard_s = self._sound_at_s = 0.0
        self._overflows = 0
        self._said_muted = False
        self._released: tuple[float, float] | None = None  # By the clock, and in the sound.
        try:
            first = microphone.read(DEAD_S)
            if not first:
                raise MicrophoneError("The microphone opened but sends nothing. See `ramble talk devices` for others.")
            if not hands_free:
                self._begin()
        except BaseException:
            microphone.close()
            raise
        self._thread = threading.Thread(target=self._run, args=(first,), name="recorder", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Returns with the last word on disk."""
        self._released = (time.monotonic(), self._heard_s)
        self._thread.join(2 * DEAD_S)  # Closing a device that was pulled out can hang.

    def cancel(self) -> bool:
        """Whether there was still a take to throw away."""
        if take := self.take:
            take.cancelled = True
            take.delete()
        self.recording = False
        self.stop()
        return bool(take)

    def _run(self, first: bytes) -> None:
        try:
            self._record(first)
        except OSError as error:
            self._break_off(f"The take could not be written ({error.strerror})")
        finally:
            self.recording = False
            self._end()
            self._microphone.close()

    def _record(self, pending: bytes) -> None:
        starved_s, asleep_s = 0.0, _time_asleep()
        while self.recording:
            block = self._microphone.read(POLL_S)
            pending += block
            while len(pending) >= FRAME_BYTES and self.recording:
                self._hear(pending[:FRAME_BYTES])
                pending = pending[FRAME_BYTES:]
            starved_s = 0.0 if block else starved_s + POLL_S
            if self._microphone.overflows > self._overflows:
                self._overflows = self._microphone.overflows
                self._lost("Some sound was dropped because the computer was too busy (overflow)")
            if _time_asleep() - asleep_s > SLEPT_S:
                self._break_off("The computer went to sleep")
            elif not block and (starved_s >= DEAD_S or not self._microphone.active):
                self._break_off("The microphone stopped sending sound")
            elif self._lingered():
                self.recording = False

    def _hear(self, frame: bytes) -> None:
        self.ear.hear(frame)
        self._heard_s += FRAME_S
        self._notice_mute()
        if take := self.take:
            self._extend(take, frame)
            return
        self._lead.append((frame, self.ear.speaking))
        if sum(speaking for _, speaking in self._lead) * FRAME_S >= ONSET_S:
            take = self._begin()
            for earlier, _ in self._lead:
                self._extend(take, earlier)
            self._lead.clear()

    def _extend(self, take: Take, frame: bytes) -> None:
        assert take.cutter
        take.append(frame)
        take.cutter.advance(self.ear)
        if take.seconds >= self._limit_s:
            self._warn(f"The take reached its limit of {self._limit_s / 60:g} minutes. It was stopped, and is kept.")
            self.recording = False
        elif self._hands_free and take.seconds - take.cutter.spoke_until_s >= OVER_S:
            self._end()

    def _lingered(self) -> bool:
        if not self._released:
            return False
        passed_s = min(time.monotonic() - self._released[0], self._heard_s - self._released[1])
        return passed_s >= (LINGER_IN_WORD_S if self.ear.speaking else LINGER_S)

    def _notice_mute(self) -> None:
        limit_s = MUTED_LATER_S if self._sound_at_s else MUTED_S
        if self.ear.level_db > SILENT_DB:
            self._sound_at_s = self._heard_s
        elif not self._said_muted and self._heard_s - self._sound_at_s >= limit_s:
            self._said_muted = True
            self._warn("The microphone sends only silence. Is it muted?")

    def _begin(self) -> Take:
        self.take = Take.begin(self._folder, datetime.now().astimezone())
        self._began(self.take)
        return self.take

    def _end(self) -> None:
        take, self.take = self.take, None
        if take:
            with suppress(OSError):  # It is readable without its length.
                take.end()

    def _break_off(self, why: str) -> None:
        self.recording = False
        self._lost(f"{why}, so recording ended")

    def _lost(self, what: str) -> None:
        if take := self.take:
            what += f" at {int(take.seconds) // 60}:{int(take.seconds) % 60:02}"
            take.problems.append(f"{what}.")
        self._warn(f"{what}. What was captured is kept.")


def _time_asleep() -> float:
    """Up to a constant: the monotonic clock stands still while the lid is closed."""
    return time.time() - time.monotonic()
