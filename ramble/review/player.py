"""Playing one utterance from ramble's copy of its recording."""

import sys
import threading

import numpy as np

from ramble.errors import RambleError
from ramble.memory import Ledger, Line
from ramble.privacy import audio_copies
from transcribe.audio import RATE, AudioError, clip

MARGIN_S = 0.25  # A word's edges are estimates.


class Player:
    """`play` blocks, so it belongs in a thread. Playing another, or `stop`, cuts it short."""

    def __init__(self) -> None:
        self._stopped = threading.Event()
        self._device = threading.Lock()

    def stop(self) -> None:
        self._stopped.set()

    def play(self, ledger: Ledger, line: Line) -> None:
        self.stop()
        stopped = self._stopped = threading.Event()
        if ledger.kind != "audio":
            raise RambleError("This was typed, so there is no audio.")
        if not (path := audio_copies.find(ledger.id)):
            raise RambleError("There is no audio of this here: it has expired, or was filed on another machine.")
        try:
            samples = clip(path, max(line.start_s - MARGIN_S, 0), line.end_s + MARGIN_S)
        except (AudioError, OSError) as error:
            raise RambleError(f"Cannot read the audio in {path}: {error}") from error
        if not samples.size:
            raise RambleError(f"The audio in {path} ends before these words.")
        with self._device:
            _sound(samples, stopped)


def _sound(samples: np.ndarray, stopped: threading.Event) -> None:
    try:
        import sounddevice
    except Exception as error:  # Importing starts PortAudio, so its own error class is out of reach.
        fix = "brew install portaudio" if sys.platform == "darwin" else "sudo apt install libportaudio2"
        raise RambleError(f"Playing needs PortAudio ({error}). Install it, as with `{fix}`.") from error
    try:
        # At the device's own rate, since a raw ALSA device may refuse any other.
        own_rate = sounddevice.query_devices(kind="output")["default_samplerate"]
        fitted = np.interp(np.arange(0, len(samples), RATE / own_rate), np.arange(len(samples)), samples)
        with sounddevice.OutputStream(own_rate, channels=1) as stream:
            for block in np.array_split(fitted.astype(np.float32), 10 * len(samples) // RATE + 1):
                if not stopped.is_set():
                    stream.write(block)
    except sounddevice.PortAudioError as error:
        raise RambleError(f"There is no sound device to play this on ({error}).") from error
