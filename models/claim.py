"""A worker's hold on a card or the CPU, from its plan to its exit, and the peak that it reached meanwhile."""

import os
import threading
import time
from contextlib import suppress
from dataclasses import replace

from models.bookings import Bookings, Slot
from models.errors import ModelError
from models.estimate import loaded_mib, whisper_mib
from models.plan import WhisperPlan
from models.snapshot import Booking
from models.whisper_files import Whisper

SPEAKING_S = 10.0  # Live speech counts as going on for this long after a batch.
CPU_PAUSE_S = 20.0  # The longest that a backlog stands aside on the CPU, and then the least that it runs.
PEAKS_KEPT = 5
# A single memo never reaches the estimate. Many batches in quick succession are a backlog, whose batches are full.
BACKLOG_BATCHES, QUICK_BATCH_S = 12, 2.0
WATCH_S = 10.0  # A worker that has reported no batch for this long is idle, and not sampled.
LEAST_CORRECTION = 0.8  # Sampling can miss the very top of a peak.


def someone_is_speaking(bookings: tuple[Booking, ...]) -> bool:
    """A listener keeps its claim between takes, and that alone holds nobody up."""
    live = (each for each in bookings if each.live and each.card is None and each.pid != os.getpid())
    return any(0 <= time.time() - each.active_at < SPEAKING_S for each in live)


def pause_for_speech(bookings: Bookings) -> bool:
    """Leaves the CPU to someone's push-to-talk take. True if the speaker outlasted the pause."""
    end = time.monotonic() + CPU_PAUSE_S
    while someone_is_speaking(bookings.current()):
        if time.monotonic() > end:
            return True
        time.sleep(0.2)
    return False


def correction(bookings: Bookings, model: str, card: str, compute_type: str) -> float:
    """The highest recent ratio of peak to estimate."""
    return float(max(LEAST_CORRECTION, *(bookings.recall("peaks", model, card, compute_type) or [1])))


class Claim:
    def __init__(self, whisper: Whisper, plan: WhisperPlan, bookings: Bookings, slot: Slot, keep_s: float = 0) -> None:
        self.whisper = whisper
        self.plan = plan
        self.peak_mib = 0
        self._bookings = bookings
        self._slot = slot
        self._keep_until = time.monotonic() + keep_s
        self._quick_batches = 0
        self._released = threading.Event()

    def started(self, pid: int) -> None:
        """The worker has run a batch."""
        if self._released.is_set():
            return
        self._quick_batches += time.time() - self._slot.booking.active_at < QUICK_BATCH_S
        booking = replace(self._slot.booking, worker=pid, active_at=time.time())
        if self.plan.card:
            self._observe(pid)
            if not self._slot.booking.worker:
                threading.Thread(target=self._watch, args=(pid,), daemon=True).start()
            held = loaded_mib(self.whisper.shape, self.plan.compute_type)
            booking = replace(booking, mib=max(booking.mib, self.peak_mib), loaded_mib=held)
        with self._bookings.locked():
            self._slot.write(booking)

    def wanted(self) -> bool:
        """Is live speech in another process waiting for this room?"""
        if self._slot.booking.live or time.monotonic() < self._keep_until:
            return False
        bookings = self._bookings.current()
        if self.plan.card is None:
            return someone_is_speaking(bookings)
        return any(each.waiting and each.card == self.plan.card and each.pid != os.getpid() for each in bookings)

    def release(self) -> None:
        """Call it once the worker has exited."""
        if self._released.is_set():
            return
        self._released.set()
        self._slot.close()
        if not self.plan.card or not self.peak_mib:
            return
        ratio = self.peak_mib / whisper_mib(self.whisper.shape, self.plan.compute_type, self.plan.batch)
        if self._quick_batches >= BACKLOG_BATCHES or self.peak_mib > self.plan.mib:
            key = ("peaks", self.whisper.name, self.plan.card, self.plan.compute_type)
            with suppress(ModelError), self._bookings.locked():
                self._bookings.note(*key, value=[*(self._bookings.recall(*key) or []), round(ratio, 3)][-PEAKS_KEPT:])

    def _watch(self, pid: int) -> None:
        """CUDA hands memory back between batches, so the peak has to be caught during one."""
        while not self._released.wait(0.1):
            if time.time() - self._slot.booking.active_at < WATCH_S:
                self._observe(pid)

    def _observe(self, pid: int) -> None:
        from models.cards import read_cards

        self.peak_mib = max([self.peak_mib, *(card.held_by(pid) or 0 for card in read_cards().cards)])
