"""Files as recorders save them and as copies break them."""

import math
import struct
import wave
from fractions import Fraction

import av
import numpy as np
import pytest

from scripts.voice import RATE, speak, write_audio
from transcribe.audio import AudioError, clip, silence
from transcribe.decoder import Decoder

SECONDS = 12
FORMATS = {
    "memo.m4a": ("aac", 44_100, {"movflags": "faststart"}),
    "memo.mp3": ("mp3", 44_100, {}),
    "memo.aac": ("aac", 44_100, {}),
    "memo.ogg": ("libopus", 48_000, {}),
    "memo.webm": ("libopus", 48_000, {"cluster_time_limit": "1000"}),
    "memo.flac": ("flac", 16_000, {}),
    "memo.wav": ("pcm_s16le", 16_000, {}),
}


def rising(seconds=SECONDS):
    """A tone that tells the time: 300 Hz, and 100 more each second."""
    time = np.arange(seconds * RATE) / RATE
    hiss = np.random.default_rng(1).normal(0, 0.01, len(time))
    return (0.3 * np.sin(2 * np.pi * (300 * time + 50 * time**2)) + hiss).astype(np.float32)


def time_told(samples, at_s):
    part = samples[int((at_s - 0.1) * RATE) : int((at_s + 0.1) * RATE)]
    return (np.abs(np.fft.rfft(part, RATE)).argmax() - 300) / 100


def saved(folder, name):
    codec, rate, options = FORMATS[name]
    return write_audio(folder / name, rising(), codec, rate, **options)


def decoded(path):
    decoder = Decoder(path)
    return np.concatenate(list(decoder)), decoder.losses


@pytest.mark.parametrize("name", FORMATS)
def test_a_whole_file_is_read_whole(tmp_path, name):
    samples, losses = decoded(saved(tmp_path, name))
    assert losses == ()
    assert len(samples) / RATE == pytest.approx(SECONDS, abs=0.1)
    assert time_told(samples, 11) == pytest.approx(11, abs=0.15)


@pytest.mark.parametrize("name", [name for name in FORMATS if name != "memo.wav"])
def test_damage_is_reported_and_what_follows_is_kept(tmp_path, name):
    path = saved(tmp_path, name)
    data = bytearray(path.read_bytes())
    data[len(data) // 3 : len(data) // 3 + 2048] = bytes(2048)
    path.write_bytes(data)
    samples, losses = decoded(path)
    assert len(losses) == 1
    assert losses[0].startswith(("The audio is damaged from 0:03", "The audio is damaged from 0:04"))
    # MP3 and raw AAC have no time stamps to say how much is missing.
    assert time_told(samples, 11) == pytest.approx(11, abs=0.5 if name in ("memo.mp3", "memo.aac") else 0.15)


@pytest.mark.parametrize("reserved", [False, True], ids=["short", "with room reserved"])
@pytest.mark.parametrize("name", FORMATS)
def test_half_a_copy_is_read_as_far_as_it_goes(tmp_path, name, reserved):
    path = saved(tmp_path, name)
    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 2].ljust(len(data) * reserved, b"\0"))
    samples, losses = decoded(path)
    assert time_told(samples, 4) == pytest.approx(4, abs=0.15)
    if reserved and name == "memo.wav":  # Zeros there are only silence.
        assert losses == ()
    else:
        assert losses[-1].startswith(("The file is cut off at 0:05", "The file is cut off at 0:06"))


def test_half_an_ordinary_m4a_says_to_copy_it_again(tmp_path):
    path = write_audio(tmp_path / "memo.m4a", rising())
    path.write_bytes(path.read_bytes()[:30_000])
    with pytest.raises(AudioError, match="copy it again"):
        decoded(path)


@pytest.mark.parametrize("stated_bytes", [0, 2 * RATE, 0xFFFFFFFF])
def test_a_recorder_died_before_it_updated_the_wav_header(tmp_path, stated_bytes):
    path = saved(tmp_path, "memo.wav")
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.index(b"data") + 4, stated_bytes)
    path.write_bytes(data)
    samples, losses = decoded(path)
    assert (len(samples), losses) == (SECONDS * RATE, ())


def test_tags_after_a_wavs_sound_are_not_played(tmp_path):
    path = saved(tmp_path, "memo.wav")
    path.write_bytes(path.read_bytes() + b"iXML" + struct.pack("<I", 4000) + b"x" * 4000)
    assert len(decoded(path)[0]) == SECONDS * RATE


@pytest.mark.parametrize(("left", "right", "level"), [(1, -1, 1), (0, 1, 0.5), (1, 1, 1)])
def test_no_stereo_wiring_cancels_the_sound(tmp_path, left, right, level):
    path = write_audio(tmp_path / "memo.m4a", np.stack([left * rising(), right * rising()]))
    assert decoded(path)[0].std() == pytest.approx(level * rising().std(), rel=0.1)


def test_files_joined_end_to_end_may_change_their_rate(tmp_path):
    parts = [write_audio(tmp_path / f"{rate}.aac", rising(), rate=rate).read_bytes() for rate in (44_100, 16_000)]
    (tmp_path / "both.aac").write_bytes(b"".join(parts))
    assert time_told(decoded(tmp_path / "both.aac")[0], SECONDS + 6) == pytest.approx(6, abs=0.3)


@pytest.mark.parametrize("picture_bytes", [0, 100_000])
@pytest.mark.parametrize("name", ["memo.mp3", "memo.ogg", "memo.wav"])
def test_files_joined_with_cat_are_whole(tmp_path, name, picture_bytes):
    first = second = saved(tmp_path, name).read_bytes()
    if name == "memo.mp3":
        size = bytes(picture_bytes >> shift & 127 for shift in (21, 14, 7, 0))
        second = b"TAG".ljust(128) + b"ID3\3\0\0" + size + np.random.default_rng(2).bytes(picture_bytes) + second
    (tmp_path / name).write_bytes(first + second)
    samples, losses = decoded(tmp_path / name)
    assert losses == ()
    assert len(samples) / RATE >= 2 * SECONDS - 0.1
    assert time_told(samples, len(samples) / RATE - 1) == pytest.approx(SECONDS - 1, abs=0.15)


@pytest.mark.parametrize("pause_s", [5, 3600])
@pytest.mark.parametrize("name", ["memo.webm", "memo.ogg", "memo.m4a"])
def test_a_recorder_that_was_paused_lost_nothing(tmp_path, name, pause_s):
    paused = tmp_path / f"paused-{name}"
    with av.open(saved(tmp_path, name)) as source, av.open(paused, "w") as target:
        stream = target.add_stream_from_template(source.streams.audio[0])
        for packet in (packet for packet in source.demux() if packet.size):
            if packet.pts * packet.time_base > 6:
                packet.pts = packet.dts = packet.pts + int(pause_s / packet.time_base)
            packet.stream = stream
            target.mux(packet)
    samples, losses = decoded(paused)
    assert losses == ()
    assert time_told(samples, len(samples) / RATE - 1) == pytest.approx(SECONDS - 1, abs=0.15)


@pytest.mark.parametrize(
    ("tracks", "heard"),
    [
        (["silence", "me"], ["me"]),
        (["tone", "me"], ["me"]),
        (["me", "me, a little later"], ["me"]),
        (["me", "silence", "you"], ["me", "you"]),
    ],
)
def test_speech_is_heard_once_on_whichever_track(tmp_path, tracks, heard):
    voice, size = speak("The river was very high this morning."), 8 * RATE
    starts = {"me": 0, "me, a little later": 500, "you": 4 * RATE}
    sounds = {name: np.pad(voice, (start, size))[:size] for name, start in starts.items()}
    sounds |= {"tone": rising(8), "silence": 0 * rising(8)}
    with av.open(tmp_path / "call.mkv", "w") as container:
        streams = [container.add_stream("pcm_f32le", rate=RATE, layout="mono") for _ in tracks]
        for stream, name in zip(streams, tracks, strict=True):
            frame = av.AudioFrame.from_ndarray(sounds[name][None], "flt", "mono")
            frame.sample_rate, frame.pts, frame.time_base = RATE, 0, Fraction(1, RATE)
            container.mux([*stream.encode(frame), *stream.encode(None)])
    samples, losses = decoded(tmp_path / "call.mkv")
    assert losses == ()
    assert np.allclose(samples, np.mean([sounds[name] for name in heard], axis=0), atol=1e-4)


def test_an_iphone_memo_has_a_spatial_track_before_the_ordinary_one(tmp_path):
    path = tmp_path / "memo.qta"
    with av.open(str(path), "w", format="mov") as container:
        tracks = [container.add_stream(codec, rate=RATE, layout="mono") for codec in ("pcm_s16le", "aac")]
        for track, samples in zip(tracks, (0 * rising(), rising()), strict=True):
            frame = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
            frame.sample_rate, frame.pts = RATE, 0
            container.mux([*track.encode(frame), *track.encode(None)])
    path.write_bytes(path.read_bytes().replace(b"sowt", b"apac"))
    samples, losses = decoded(path)
    assert time_told(samples, 6) == pytest.approx(6, abs=0.15)
    assert losses == ()


def test_a_recording_past_the_limit_is_refused_from_its_header(tmp_path):
    with wave.open(str(tmp_path / "week.wav"), "wb") as file:
        file.setparams((1, 1, 10, 0, "NONE", ""))
        file.writeframes(b"\x80" * 10 * 73 * 3600)
    with pytest.raises(AudioError, match="limit of 72 hours"):
        next(iter(Decoder(tmp_path / "week.wav")))


@pytest.mark.parametrize("content", [b"", b"Buy milk.\n" * 50, b"\xff\xd8\xff\xe0\0\x10JFIF\0" + bytes(500)])
@pytest.mark.parametrize("name", ["note.txt", "photo.jpg", "memo.m4a", "memo.mp3"])
def test_what_is_not_audio_gets_a_cause(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(AudioError, match=r"no audio track|not audio|no sound"):
        decoded(tmp_path / name)


def test_a_playlist_does_not_pull_in_other_files(tmp_path):
    saved(tmp_path, "memo.wav")
    (tmp_path / "list.m4a").write_text("ffconcat version 1.0\nfile memo.wav\n")
    with pytest.raises(AudioError):
        decoded(tmp_path / "list.m4a")


def test_a_name_is_never_taken_for_a_protocol(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = saved(tmp_path, "memo.wav").rename(tmp_path / "data:10:05 %d.wav")
    assert len(decoded(path.relative_to(tmp_path))[0]) == SECONDS * RATE


def test_real_recorders_files_are_whole(shared):
    rows = [line.split("\t") for line in (shared / "recordings/manifest.tsv").read_text().splitlines()[1:]]
    for name, _, _, seconds, *_ in rows:
        samples, losses = decoded(shared / "recordings" / name)
        assert (name, len(samples) / RATE, losses) == (name, pytest.approx(float(seconds), abs=0.05), ())


def test_a_silenced_copy_keeps_the_time_line_and_nothing_of_the_spans(tmp_path):
    copy = tmp_path / "copy.tmp"
    silence(saved(tmp_path, "memo.m4a"), copy, [(2, 4), (7.5, 8.5), (11, math.inf)])
    samples, losses = decoded(copy)
    assert (len(samples) / RATE, losses) == (pytest.approx(SECONDS, abs=0.1), ())
    for start_s, end_s in [(2.1, 3.95), (7.6, 8.45), (11.1, 12)]:
        assert np.abs(clip(copy, start_s, end_s)).max() < 0.005
    assert [time_told(samples, at_s) for at_s in (1, 6, 10)] == pytest.approx([1, 6, 10], abs=0.15)


def test_a_clip_is_the_part_asked_for(tmp_path):
    part = clip(saved(tmp_path, "memo.flac"), 7, 10)
    assert len(part) == 3 * RATE
    assert time_told(part, 2) == pytest.approx(9, abs=0.15)
