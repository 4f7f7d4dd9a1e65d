import hashlib
import os
import wave
from datetime import datetime

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from capture import CaptureError, extends, identify, scan, sound_hash, typed
from capture.intake import MAX_AUDIO_BYTES, MAX_TEXT_BYTES
from scripts.voice import write_audio
from transcribe.decoder import MAX_HOURS, Decoder

SOUND = np.random.default_rng(0).uniform(-0.3, 0.3, 16_000).astype(np.float32)


def in_folder(path):
    return identify(next(found for found in scan([path.parent]).files if found.path == path))


def by_name(path):
    return identify(scan([path]).files[0])


def put(path, content):
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(
    ("suffix", "codec"),
    [("m4a", "aac"), ("mov", "aac"), ("aac", "aac"), ("mp3", "mp3"), ("wav", "pcm_s16le"), ("webm", "libopus")],
)
def test_audio_is_known_by_its_content_under_any_name(tmp_path, suffix, codec):
    path = write_audio(tmp_path / f"made.{suffix}", SOUND, codec, 48_000)
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    for name in ("New Recording.QTA", "memo", "memo.jpg", "memo.txt", "take:1.bin"):
        path = path.rename(tmp_path / name)
        recording = in_folder(path)
        assert (recording.source, recording.fingerprint.digest, recording.text) == (name, digest, None)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jpg", b"\xff\xd8\xff\xe0\0\x10JFIF"),
        ("a.HEIC", b"\0\0\0\x18ftypheic\0\0\0\0mif1heic"),
        ("a.webp", b"RIFF\x10\0\0\0WEBPVP8 "),
        ("a.zip", b"PK\3\4" + (b"\xff\xfb\x90\0" + bytes(413)) * 20),
        ("a.pdf", b"%PDF-1.7"),
        ("a.docx", b"PK\3\4"),
        ("desktop.ini", "[.ShellClassInfo]".encode("utf-16")),
        ("a.m3u", b"#EXTM3U\nmemo.mp3\n"),
        ("blank.txt", b"\xef\xbb\xbf \r\n"),
    ],
)
def test_pictures_and_documents_are_passed_over(tmp_path, name, content):
    assert in_folder(put(tmp_path / name, content)) is None


def test_a_film_without_sound_is_passed_over(tmp_path):
    with av.open(tmp_path / "clip.mp4", "w") as container:
        stream = container.add_stream("mpeg4", rate=1, width=16, height=16)
        container.mux(stream.encode(av.VideoFrame(16, 16, "yuv420p")) + stream.encode(None))
    assert in_folder(tmp_path / "clip.mp4") is None


def test_what_may_be_a_damaged_recording_is_never_dropped_in_silence(tmp_path):
    whole = write_audio(tmp_path / "whole.mp4", SOUND).read_bytes()
    assert in_folder(put(tmp_path / "half.mp4", whole[: len(whole) // 2]))
    assert in_folder(put(tmp_path / "broken.m4a", b"not sound"))
    assert by_name(put(tmp_path / "unknown.xyz", b"not sound"))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.m4a", b"", "empty"),
        ("a.txt", b"\n", "empty"),
        ("a.m4a", bytes(5000), "zeros"),
        ("a.txt", "Grüße".encode("latin-1"), "UTF-8"),
        ("a.txt", "Hello".encode("utf-16-le"), "UTF-8"),
    ],
)
def test_a_file_with_nothing_to_read_names_the_cause(tmp_path, name, content, cause):
    with pytest.raises(CaptureError, match=cause):
        by_name(put(tmp_path / name, content))


@pytest.mark.parametrize(
    ("name", "limit", "said"), [("a.wav", MAX_AUDIO_BYTES, "64 GB"), ("a.md", MAX_TEXT_BYTES, "2 MB")]
)
def test_a_file_past_the_limit_is_refused_unread(tmp_path, name, limit, said):
    os.truncate(put(tmp_path / name, b"some"), limit + 1)
    with pytest.raises(CaptureError, match=said):
        in_folder(tmp_path / name)


def test_a_file_removed_after_the_scan_is_reported(tmp_path):
    found = scan([put(tmp_path / "a.m4a", b"sound")]).files[0]
    found.path.unlink()
    with pytest.raises(CaptureError, match="cannot be read"):
        identify(found)


def test_dictation_is_the_same_however_it_was_saved(tmp_path):
    plain = in_folder(put(tmp_path / "2026-03-14 07.31.txt", b"Buy milk.\nCall Sam."))
    saved = in_folder(put(tmp_path / "2026-03-14 07.31.MD", b"\xef\xbb\xbf\r\nBuy milk.\r\nCall Sam.\r\n\r\n"))
    assert plain.text == saved.text == "Buy milk.\nCall Sam."
    assert plain.fingerprint == saved.fingerprint == typed(plain.text, datetime(2026, 3, 14, 7, 31)).fingerprint
    assert (saved.recorded_at.isoformat(), saved.time_from) == ("2026-03-14T07:31:00+01:00", "name")


def test_the_same_words_on_another_day_are_another_recording():
    monday, tuesday = (typed("Water the plants.", datetime(2026, 3, day, 8)).fingerprint for day in (2, 3))
    assert monday.digest != tuesday.digest and monday.stem == tuesday.stem
    assert extends("Water the plants. And the lawn.", monday) and not extends("Water the", monday)


@given(st.integers(1, 5000), st.integers(0, 3000))
def test_a_finished_copy_continues_a_stalled_one(tmp_path_factory, cut, reserved):
    folder, content = tmp_path_factory.mktemp("copy"), SOUND.tobytes()[1:6000]
    whole = put(folder / "whole.mp3", content)
    stalled = by_name(put(folder / "stalled.mp3", content[:cut] + bytes(reserved))).fingerprint
    assert extends(whole, stalled)
    assert not extends(put(folder / "other.mp3", content[1:]), stalled)
    assert stalled.size < 1100 or stalled.head == by_name(whole).fingerprint.head


def test_a_wav_synced_while_it_was_being_recorded_is_continued_but_a_silent_one_is_not(tmp_path):
    def record(name, frames):
        with wave.open(str(tmp_path / name), "wb") as out:
            out.setparams((1, 2, 16_000, 0, "NONE", ""))
            out.writeframes(frames)
        return by_name(tmp_path / name)

    early, whole = record("a.wav", SOUND.tobytes()[:9000]), record("b.wav", SOUND.tobytes())
    assert extends(whole.path, early.fingerprint) and early.fingerprint.head == whole.fingerprint.head
    assert not extends(whole.path, record("c.wav", bytes(9000)).fingerprint)


def test_recordings_that_start_in_silence_do_not_begin_alike(tmp_path):
    sounds = {name: np.concatenate([np.zeros(8000), sign * SOUND]) for name, sign in (("a.wav", 1), ("b.wav", -1))}
    one, other = (by_name(write_audio(tmp_path / name, sound, "pcm_s16le")) for name, sound in sounds.items())
    assert one.fingerprint.head != other.fingerprint.head


def test_real_recorders_files_are_dated_by_their_tags(shared):
    recordings = filter(None, map(identify, scan([shared / "recordings"]).files))
    audio = {recording.source: recording for recording in recordings if recording.text is None}
    assert len(audio) == 10
    assert {name: made.recorded_at.isoformat() for name, made in audio.items() if made.time_from == "tags"} == {
        "iphone-voice-memo.m4a": "2021-01-02T18:42:46+01:00",
        "zoom-h4n-bwf.wav": "2023-11-05T17:54:35+01:00",
        "sound-devices-702t-bwf.WAV": "2018-12-31T12:40:06+01:00",
    }


def film(path, codec, rate=48_000):
    with av.open(path, "w") as container:
        video = container.add_stream("flv" if path.suffix == ".flv" else "mpeg2video", rate=25, width=64, height=64)
        audio = container.add_stream(codec, rate=rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(SOUND[None], "fltp", "mono")
        frame.sample_rate, frame.pts = 16_000, 0
        pictures = [packet for _ in range(25) for packet in video.encode(av.VideoFrame(64, 64, "yuv420p"))]
        container.mux([*pictures, *video.encode(None), *audio.encode(frame), *audio.encode(None)])
    return path


@pytest.mark.parametrize(
    ("suffix", "codec"), [("mpg", "mp2"), ("ts", "aac"), ("m2ts", "ac3"), ("flv", "aac"), ("mxf", "pcm_s16le")]
)
def test_any_container_with_sound_is_a_recording(tmp_path, suffix, codec):
    path = film(tmp_path / f"00001.{suffix}", codec).rename(tmp_path / "00001.xyz")
    assert in_folder(path).sound_start
    assert sum(map(len, Decoder(path))) == pytest.approx(len(SOUND), rel=0.1)


def test_a_playlist_is_not_followed(tmp_path):
    memo = write_audio(tmp_path / "memo.mp3", SOUND, "mp3")
    hls = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{memo}\n#EXT-X-ENDLIST\n"
    assert in_folder(put(tmp_path / "a.m3u8", hls.encode())) is None
    assert in_folder(put(tmp_path / "a.list", b"ffconcat version 1.0\nfile memo.mp3\n")) is None


@pytest.mark.parametrize(
    ("name", "start"), [("DS700001.DS2", b"\3ds2"), ("a.silk", b"?"), ("msg.amr", b"\2#!SILK_V3"), ("a", b"MS_VOICE")]
)
def test_a_recorders_own_format_is_named_with_the_way_to_convert_it(tmp_path, name, start):
    with pytest.raises(CaptureError, match="convert it to WAV"):
        in_folder(put(tmp_path / name, start + bytes(range(256)) * 8))


@pytest.mark.parametrize("rate", [8000, 48_000], ids=["stated", "too long to state"])
def test_a_wav_of_73_hours_is_refused_unread(tmp_path, monkeypatch, rate):
    path = write_audio(tmp_path / "week.wav", SOUND, "pcm_u8", rate)
    content = bytearray(path.read_bytes())
    data, size = content.index(b"data") + 4, 73 * 3600 * rate
    content[4:8], content[data : data + 4] = ((one % 2**32).to_bytes(4, "little") for one in (data + size - 4, size))
    os.truncate(put(path, content), data + 4 + size)
    monkeypatch.setattr(hashlib, "file_digest", pytest.fail)
    with pytest.raises(CaptureError, match=f"limit of {MAX_HOURS} hours"):
        by_name(path)


@pytest.mark.parametrize(
    ("suffix", "codec"), [("m4a", "aac"), ("mp3", "mp3"), ("wav", "pcm_s16le"), ("flac", "flac"), ("ogg", "libopus")]
)
def test_the_sound_is_the_same_whatever_the_tags(tmp_path, suffix, codec):
    plain = write_audio(tmp_path / f"plain.{suffix}", SOUND, codec, 48_000)
    titled = write_audio(tmp_path / f"titled.{suffix}", SOUND, codec, 48_000, {"title": "Hill walk"})
    other = write_audio(tmp_path / f"other.{suffix}", np.r_[SOUND[:-500], SOUND[:500]], codec, 48_000)
    if suffix == "mp3":
        put(titled, titled.read_bytes() + b"TAGHill walk".ljust(128, b"\0"))
    assert by_name(plain).fingerprint != by_name(titled).fingerprint
    assert by_name(plain).sound_start == by_name(titled).sound_start
    assert sound_hash(plain) == sound_hash(titled) != sound_hash(other)
