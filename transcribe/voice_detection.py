"""Finds the speech in a stream of audio, and packs it into windows for Whisper."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from models.detector import speech_detector
from transcribe.decoder import RATE
from transcribe.protocol import Span

FRAME = 512  # Samples; the detector's unit, and so everything's here.
FRAME_S = FRAME / RATE
WINDOW = 30 * RATE // FRAME
VOICED = 0.3  # Generous: a word that is left out here is never heard.
_SURE, _SURE_FRAMES = 0.6, 3  # Less than this in a whole window is a knock or a gust.
_CONTEXT = 64  # Samples of the frame before, which the detector wants too.
_CHUNK = round(8 / FRAME_S)
_STRETCH, _LEAD_IN = 8, round(3 / FRAME_S)  # Chunks, and frames.
_PAD = round(0.32 / FRAME_S)
_LEVEL_REACH = round(1.0 / FRAME_S)
_QUIETEST = 3e-5  # One step of 16-bit audio.


@dataclass(frozen=True)
class Speech:
    """Frames of one recording, in order, with the long pauses left out."""

    samples: np.ndarray  # [frames, FRAME]
    places: np.ndarray  # Each frame's number in the recording.
    voice: np.ndarray  # Each frame's probability of being speech.

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, frames: slice | np.ndarray) -> "Speech":
        return Speech(self.samples[frames], self.places[frames], self.voice[frames])

    def __add__(self, other: "Speech") -> "Speech":
        pairs = (self.samples, other.samples), (self.places, other.places), (self.voice, other.voice)
        return Speech(*map(np.concatenate, pairs))

    @property
    def span(self) -> Span:
        return self.seconds(0, len(self))

    def seconds(self, start: int, end: int) -> Span:
        """Where these frames are in the recording."""
        return float(self.places[start] * FRAME_S), float((self.places[end - 1] + 1) * FRAME_S)

    @cached_property
    def voiced(self) -> np.ndarray:
        return self.voice >= VOICED

    def passages(self, pause_s: float) -> list[tuple[int, int]]:
        """Start and end of each stretch of voice between pauses at least this long."""
        voiced = np.flatnonzero(self.voiced)
        if not voiced.size:
            return []
        breaks = np.flatnonzero(np.diff(self.places[voiced]) > 1 + pause_s / FRAME_S)
        return list(zip(voiced[np.r_[0, breaks + 1]].tolist(), (voiced[np.r_[breaks, -1]] + 1).tolist(), strict=True))


_NOTHING = Speech(np.zeros((0, FRAME), np.float32), np.zeros(0, np.int64), np.zeros(0, np.float32))


def windows(blocks: Iterable[np.ndarray], threads: int = 1) -> Iterator[Speech | None]:
    """Windows of at most 30 s, cut at pauses. None comes in between, so that the caller has a turn in long silences."""
    held = _NOTHING
    for speech in _without_pauses(_detect(blocks, threads)):
        held += speech
        # Looking a window ahead lets the last two share what is left, so neither is a scrap without context.
        while len(held) > 2 * WINDOW:
            cut = _best_cut(held, WINDOW * 3 // 4)
            yield from _if_speech(held[:cut])
            held = held[cut:]
        yield None
    while len(held) > WINDOW:
        cut = _best_cut(held, max(len(held) - WINDOW, WINDOW // 4))
        yield from _if_speech(held[:cut])
        held = held[cut:]
    yield from _if_speech(held)


def _if_speech(window: Speech) -> Iterator[Speech]:
    if np.count_nonzero(window.voice >= _SURE) >= _SURE_FRAMES:
        yield window


def _best_cut(speech: Speech, earliest: int) -> int:
    """The middle of the longest pause from `earliest` on. Only a real pause is worth an extra window."""
    passages = speech.passages(0)
    pauses = [
        (int(speech.places[start] - speech.places[end - 1]), (end + start) // 2)
        for (_, end), (start, _) in pairwise(passages)
    ]
    for lowest in (earliest, WINDOW // 2):
        length, cut = max(((length, cut) for length, cut in pauses if lowest <= cut <= WINDOW), default=(0, 0))
        if length * FRAME_S >= 0.15:
            return cut
    lowest = min(earliest, WINDOW * 3 // 4)
    loudness = np.convolve(speech.samples[lowest:WINDOW].std(axis=1), np.ones(5), "valid")
    return lowest + 2 + int(loudness.argmin())


def _detect(blocks: Iterable[np.ndarray], threads: int) -> Iterator[Speech]:
    """Every frame, with its probability of being speech. A long recording is taken in stretches, several at once."""
    chunks, place, lead_in = _chunks(blocks), 0, _NOTHING.samples
    pending: deque[Future[list[Speech]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        while stretch := list(islice(chunks, _STRETCH)):
            pending.append(pool.submit(_detect_stretch, stretch, place, lead_in))
            place, lead_in = place + sum(map(len, stretch)), stretch[-1][-_LEAD_IN:]
            if len(pending) == threads:
                yield from pending.popleft().result()
        for result in pending:
            yield from result.result()


def _detect_stretch(chunks: list[np.ndarray], place: int, lead_in: np.ndarray) -> list[Speech]:
    """The detector has a memory, which the frames before the stretch fill."""
    session = speech_detector()
    fresh = [np.zeros((1, 1, 128), np.float32)] * 2
    state, place, found = fresh, place - len(lead_in), []
    for frames in (lead_in, *chunks):
        voice = np.zeros(len(frames), np.float32)
        if frames.any():
            levelled = np.pad(_levelled(frames).ravel(), (_CONTEXT, 0))
            inputs = np.ascontiguousarray(sliding_window_view(levelled, _CONTEXT + FRAME)[::FRAME])
            voice, *state = session.run(None, {"input": inputs, "h": state[0], "c": state[1]})
            voice = voice.ravel() * frames.any(axis=1)
        if voice[-_PAD:].max(initial=0) < VOICED:
            state = fresh  # Minutes of noise leave the detector's memory deaf to the first words.
        found.append(Speech(frames, np.arange(place, place + len(frames)), voice))
        place += len(frames)
    return found[1:]


def _chunks(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    held = np.zeros(0, np.float32)
    for block in blocks:
        held = np.concatenate([held, block])
        while len(held) >= _CHUNK * FRAME:
            yield held[: _CHUNK * FRAME].reshape(-1, FRAME)
            held = held[_CHUNK * FRAME :]
    if held.size:
        yield np.pad(held, (0, -len(held) % FRAME)).reshape(-1, FRAME)


def _levelled(frames: np.ndarray) -> np.ndarray:
    """Each frame scaled by the loudest near it, so that a murmur counts as much as a shout a minute before."""
    nearby = _widen(frames.std(axis=1), _LEVEL_REACH)
    return np.asarray((frames - frames.mean()) * (0.15 / np.maximum(nearby, _QUIETEST))[:, None], np.float32)


def _widen(values: np.ndarray, reach: int) -> np.ndarray:
    return np.asarray(sliding_window_view(np.pad(values, reach), 2 * reach + 1).max(axis=1))


def _without_pauses(chunks: Iterable[Speech]) -> Iterator[Speech]:
    """Keeps the frames near a voiced one. A chunk's last frames wait for the next, which may begin with a word."""
    held, settled = _NOTHING, 0
    for chunk in chunks:
        held += chunk
        until = max(settled, len(held) - _PAD)
        yield _near_voice(held, settled, until)
        context = max(0, until - _PAD)
        held, settled = held[context:], until - context
    if len(held):
        yield _near_voice(held, settled, len(held))


def _near_voice(speech: Speech, start: int, end: int) -> Speech:
    return speech[start:end][_widen(speech.voiced, _PAD)[start:end]]
