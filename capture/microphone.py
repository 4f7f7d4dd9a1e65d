"""The microphones there are, and one of them opened as a stream of 16 kHz mono samples."""

import queue
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

RATE = 16_000
BLOCK_S = 0.03
BUFFER_S = 0.1  # What PortAudio holds while Python is busy.


class MicrophoneError(OSError):
    """No sound can be recorded. The message is one line, with the fix."""


@dataclass(frozen=True)
class Device:
    index: int
    name: str
    default: bool
    rate: int
    channels: int


def microphones() -> list[Device]:
    """Never empty: raises MicrophoneError instead."""
    audio = _portaudio()
    default = audio.default.device[0]
    found = [
        Device(d["index"], d["name"], d["index"] == default, int(d["default_samplerate"]), d["max_input_channels"])
        for d in audio.query_devices()
        if d["max_input_channels"]
    ]
    if not found:
        raise MicrophoneError("No microphone was found. Plug one in, or check the system's sound settings.")
    return found


def find_microphone(name: str | None) -> Device:
    """The one of that name, or with that in its name, in any case. No name means the system's default."""
    devices = microphones()
    if not name:
        return next((device for device in devices if device.default), devices[0])
    wanted = name.strip().casefold()
    partly = [device for device in devices if wanted in device.name.casefold()]
    exactly = [device for device in partly if wanted == device.name.casefold()]
    if exactly or len(partly) == 1:
        return (exactly or partly)[0]
    problem = "Several microphones match" if partly else "No microphone is called"
    choices = ", ".join(repr(device.name) for device in partly or devices)
    raise MicrophoneError(f"{problem} {name!r}. Give --microphone one of: {choices}.")


class Microphone:
    """Open from its creation until `close`."""

    def __init__(self, name: str | None) -> None:
        self.overflows = 0  # How often PortAudio has had to discard sound.
        self._blocks: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        audio = _portaudio()
        try:
            self._open(audio, find_microphone(name))
        except MicrophoneError:
            # PortAudio lists devices once, and this one may have been plugged in since.
            with suppress(audio.PortAudioError):
                audio._terminate()
                audio._initialize()
            self._open(audio, find_microphone(name))

    @property
    def active(self) -> bool:
        """A stream whose device or sound server went away ends without raising anything."""
        try:
            return bool(self._stream.active)
        except _portaudio().PortAudioError:
            return False

    def read(self, timeout_s: float) -> bytes:
        """All the 16-bit samples that have arrived; none if the time passed first."""
        blocks = []
        with suppress(queue.Empty):
            blocks.append(self._blocks.get(timeout=timeout_s))
            while True:
                blocks.append(self._blocks.get_nowait())
        return self._convert(b"".join(blocks)) if blocks else b""

    def close(self) -> None:
        self._stream.close(ignore_errors=True)

    def _open(self, audio: Any, device: Device) -> None:
        for rate, channels in dict.fromkeys([(RATE, 1), (device.rate, 1), (device.rate, device.channels)]):
            stream = None
            try:
                stream = audio.RawInputStream(
                    rate, int(rate * BLOCK_S), device.index, channels, "int16", BUFFER_S, callback=self._arrived
                )
                stream.start()
            except audio.PortAudioError as error:
                cause = error.args[0]
                if stream:
                    stream.close(ignore_errors=True)
            else:
                self._stream = stream
                self._convert = bytes if (rate, channels) == (RATE, 1) else _resampler(rate, channels)
                return
        raise MicrophoneError(
            f"The microphone {device.name!r} does not open ({cause}). Choose another: see `ramble talk devices`."
        )

    def _arrived(self, block: Any, _frames: int, _time: object, status: Any) -> None:
        self.overflows += bool(status.input_overflow)
        self._blocks.put(bytes(block))


def _portaudio() -> Any:
    try:
        import sounddevice
    except OSError as error:
        fix = "brew install portaudio" if sys.platform == "darwin" else "sudo apt install libportaudio2"
        raise MicrophoneError(f"Recording needs the PortAudio library. Install it, as with `{fix}`.") from error
    except Exception as error:  # Importing starts PortAudio, so its own error class is out of reach.
        raise MicrophoneError(f"PortAudio did not start ({error}). Check that the sound server runs.") from error
    return sounddevice


def _resampler(rate: int, channels: int) -> Callable[[bytes], bytes]:
    import av
    import numpy as np

    resampler = av.AudioResampler("s16", "mono", RATE)

    def convert(block: bytes) -> bytes:
        mono = np.frombuffer(block, np.int16).reshape(-1, channels).mean(axis=1).astype(np.int16)
        frame = av.AudioFrame.from_ndarray(mono[None], "s16", "mono")
        frame.sample_rate = rate
        return b"".join(part.to_ndarray().tobytes() for part in resampler.resample(frame))

    return convert
