"""The recorder with a scripted microphone. The real one is driven in tests/ramble/talk."""

import errno
import sys
import time
import wave
from datetime import datetime
from types import SimpleNamespace

import av
import numpy as np
import pytest

from capture import MicrophoneError, find_microphone, identify, recorder, scan
from capture.microphone import Microphone
from capture.recorder import Recorder
from capture.take import Take
from scripts.voice import silence, speak
from tests.capture.virtual_microphone import pcm, until

FIRST, SECOND = "The kitchen tap is dripping again.", "Remind me to call the plumber on Monday."


class Scripted:
    """Gives the samples as fast as they are read, then stalls or dies."""

    def __init__(self, samples, *, dies=True, on_second_read=lambda: None):
        data = pcm(samples)
        self.blocks = [data[start : start + 4000] for start in range(0, len(data), 4000)]
        self.overflows, self.closed, self.active = 0, False, not dies
        self._hooks = [lambda: None, lambda: None, on_second_read]

    def read(self, _timeout_s):
        if self._hooks:
            self._hooks.pop(0)()
        return self.blocks.pop(0) if self.blocks else b""

    def close(self):
        self.closed = True


@pytest.fixture
def record(tmp_path):
    def run(microphone, limit_s=600, **options):
        takes, said = [], []
        Recorder(microphone, tmp_path, takes.append, said.append, limit_s=limit_s, **options)
        until(lambda: microphone.closed)
        return takes, " ".join(said)

    return run


def room(samples, level=0.002):
    return samples + np.random.default_rng(0).normal(0, level, len(samples))


def on_disk(take):
    with wave.open(str(take.path)) as file:
        return file.readframes(file.getnframes())


@pytest.mark.parametrize("dies", [True, False])
def test_when_the_microphone_goes_dead_it_is_said_and_the_sound_is_kept(record, dies):
    samples = speak(FIRST)[:24_000]
    (take,), said = record(Scripted(samples, dies=dies))
    assert on_disk(take) == pcm(samples)
    assert "stopped sending sound" in said and "0:01" in take.problems[0]


def test_an_overflow_is_said_and_recording_goes_on(record):
    microphone = Scripted(room(silence(3)), on_second_read=lambda: setattr(microphone, "overflows", 1))
    (take,), said = record(microphone)
    assert said.count("overflow") == 1 and take.seconds == 3


def test_a_muted_microphone_is_said_once_but_a_quiet_room_is_not(record):
    assert record(Scripted(silence(30)))[1].count("muted") == 1
    assert "muted" not in record(Scripted(room(silence(12), 0.0003)))[1]


def test_closing_the_lid_ends_the_take(record, monkeypatch):
    def sleep_an_hour():
        clocks = SimpleNamespace(time=lambda: time.time() + 3600, monotonic=time.monotonic)
        monkeypatch.setattr(recorder, "time", clocks)

    (take,), said = record(Scripted(room(silence(3)), on_second_read=sleep_an_hour))
    assert "went to sleep" in said and 0 < take.seconds < 1 and on_disk(take)


def test_a_full_disk_ends_the_take_and_keeps_its_start(record, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    (take,), said = record(Scripted(room(silence(3))))
    assert "No space left" in said and take.ended and len(on_disk(take)) >= 32_000


def test_a_take_left_running_stops_at_the_limit(record):
    (take,), said = record(Scripted(room(silence(9))), limit_s=6)
    assert take.seconds == 6 and "limit of 0.1 minutes" in said


def test_hands_free_makes_a_take_of_each_remark_with_its_first_word_whole(record):
    samples = np.concatenate([silence(4), speak(FIRST), silence(5), speak(SECOND, FIRST), silence(5)])
    takes, _ = record(Scripted(samples), hands_free=True)
    assert len(takes) == 2
    assert pcm(speak(FIRST)) in on_disk(takes[0]) and pcm(speak(SECOND, FIRST)) in on_disk(takes[1])


def test_a_loud_fan_neither_starts_a_take_nor_hides_the_pauses(record):
    assert record(Scripted(room(silence(8), 0.03)), hands_free=True)[0] == []
    (take,), _ = record(Scripted(room(np.concatenate([silence(1), speak(FIRST, pause_s=2)]), 0.03)))
    assert take.seconds - 2.1 < take.cutter.cut_s < take.seconds - 0.5


def test_a_take_is_readable_after_a_crash_and_is_then_picked_up_once(tmp_path):
    take = Take.begin(tmp_path, datetime.fromisoformat("2026-03-14T23:31:05-07:00"))
    take.append(pcm(room(silence(2))))
    assert list(Take.left_behind(tmp_path)) == []
    take.close()
    with av.open(take.path) as container:
        assert sum(frame.samples for frame in container.decode(audio=0)) == 32_000

    (found,) = Take.left_behind(tmp_path)
    assert found.seconds == 2 and list(Take.left_behind(tmp_path)) == []
    recording = identify(scan([found.path]).files[0])
    assert recording.recorded_at.isoformat() == "2026-03-14T23:31:05-07:00"
    found.close()
    (again,) = Take.left_behind(tmp_path)
    assert identify(scan([again.path]).files[0]) == recording


@pytest.fixture
def portaudio(monkeypatch):
    """Devices that take only 48 kHz stereo, as raw USB ones may."""

    class PortAudioError(Exception):
        pass

    def open_stream(rate, _block, _device, channels, *_, callback):
        if (rate, channels) != (48_000, 2):
            raise PortAudioError("Invalid sample rate")
        tone = pcm(np.repeat(0.5 * np.sin(2 * np.pi * 440 * np.arange(48_000) / 48_000), 2))
        return SimpleNamespace(start=lambda: callback(tone, 48_000, None, SimpleNamespace(input_overflow=True)))

    names = ["USB Headset", "USB Headset Pro", "Built-in", "Speakers"]
    devices = [
        {"index": index, "name": name, "default_samplerate": 48e3, "max_input_channels": 2 * (name != "Speakers")}
        for index, name in enumerate(names)
    ]
    fake = SimpleNamespace(PortAudioError=PortAudioError, RawInputStream=open_stream, query_devices=lambda: devices)
    fake.default = SimpleNamespace(device=(2, 3))
    monkeypatch.setitem(sys.modules, "sounddevice", fake)
    return devices


def test_a_microphone_that_refuses_16_khz_is_resampled(portaudio):
    microphone = Microphone(None)
    samples = np.frombuffer(microphone.read(1), np.int16)
    assert len(samples) == pytest.approx(16_000, abs=50) and microphone.overflows == 1
    assert np.abs(np.fft.rfft(samples, 16_000)).argmax() == 440


def test_a_microphone_is_chosen_by_any_clear_part_of_its_name(portaudio):
    assert [find_microphone(name).index for name in (None, "usb headset", "PRO")] == [2, 0, 1]
    with pytest.raises(MicrophoneError, match=r"Several .* 'USB Headset', 'USB Headset Pro'\.$"):
        find_microphone("usb")
    with pytest.raises(MicrophoneError, match=r"No microphone is called 'Speakers'.*'Built-in'"):
        find_microphone("Speakers")
    portaudio.clear()
    with pytest.raises(MicrophoneError, match="Plug one in"):
        find_microphone(None)


def test_without_portaudio_the_fix_is_named(tmp_path, monkeypatch):
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "sounddevice", raising=False)
    with pytest.raises(MicrophoneError, match=r"install (libportaudio2|portaudio)"):
        Microphone(None)
