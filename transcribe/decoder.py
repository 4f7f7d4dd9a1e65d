"""Any audio file as a stream of 16 kHz mono blocks, with an account of what was lost on the way."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import cast

import av
import numpy as np
from av.container import InputContainer

from transcribe.containers import ends_early, mp3_has_more, tag_places, wav_has_more
from transcribe.protocol import Span, between, clock

RATE = 16_000
MAX_HOURS = 72
BLOCK_S = 8
_JITTER_S = 0.25  # A smaller jump in the time stamps is a recorder's clock, except in FLAC, which counts samples.
_SHORTFALL_S = 0.5  # Whole files end up to this much before their stated length.
_LONGEST_GAP_S = 600  # A larger one is a damaged time stamp.
_FRAMING_BYTES = 64  # What a container may put between two packets, besides a few bytes for each.
_MAX_LOSSES = 10
_MAX_FAILED_READS = 100
# These name other files or addresses, which FFmpeg would then open.
_PLAYLISTS = {"concat", "dash", "hls", "imf", "rtp", "rtsp", "sdp"}
_FORMATS = ",".join(sorted(av.formats_available - _PLAYLISTS))


class AudioError(Exception):
    """The file gives no sound. The message is the cause."""


class Decoder:
    """Iterate once for the blocks. The time line is the recording's: silence stands in for what is damaged."""

    def __init__(self, path: Path, track: int | None = None) -> None:
        """Without a `track`, the speech on all of them is heard."""
        self._path, self._track = path, track
        self.stated_s: float | None = None  # The header's length, where it has one to be trusted.
        self.duration_s = 0.0
        self._damage: list[Span] = []
        self._cut_off = False
        self._left_out_s = 0.0  # Pauses too long to be filled with silence.
        self._skipped_bytes = False  # Whether the demuxer has passed over any since the last gap in time.

    @property
    def losses(self) -> tuple[str, ...]:
        losses = [f"The audio is damaged from {between(*span)}; any words there are lost." for span in self._damage]
        if len(losses) > _MAX_LOSSES:
            span = between(self._damage[0][0], self._damage[-1][1])
            losses = [f"The audio is damaged in {len(losses)} places from {span}; any words there are lost."]
        if self._cut_off:
            of = f" of {clock(self.stated_s)}" if self.stated_s and self.stated_s > self.duration_s + 1 else ""
            losses.append(f"The file is cut off at {clock(self.duration_s)}{of}; it was transcribed as far as it goes.")
        return tuple(losses)

    def __iter__(self) -> Iterator[np.ndarray]:
        try:
            with self._open() as container:
                tracks = _tracks(container) if self._track is None else [container.streams.audio[self._track]]
                blocks = (
                    self._mixed(container, tracks) if tracks[1:] else self._blocks(self._frames(container, *tracks))
                )
                for block in blocks:
                    self.duration_s += len(block) / RATE
                    _check_length(self.duration_s)
                    yield block
            missing_s = (self.stated_s or 0) - self.duration_s - self._left_out_s
            self._cut_off |= missing_s > _SHORTFALL_S or ends_early(self._path)
        except (av.FFmpegError, OSError) as error:
            raise AudioError(self._explain(error)) from error
        if not self.duration_s:
            raise AudioError("it holds no sound that can be decoded")

    def _open(self) -> InputContainer:
        options = {"format_whitelist": _FORMATS, "protocol_whitelist": "file"}
        if wav_has_more(self._path):
            options["ignore_length"] = "1"
        return av.open(f"file:{self._path}", container_options=options, metadata_errors="replace")

    def _explain(self, error: av.FFmpegError | OSError) -> str:
        if isinstance(error, OSError):
            return f"it cannot be read ({error.strerror})"
        with self._path.open("rb") as file:
            if file.read(8)[4:] == b"ftyp":
                return "its index is missing or damaged, as when a copy or a recording stops early; copy it again"
        return f"it is not audio in a known format, or its start is damaged ({error.strerror})"

    def _mixed(self, container: InputContainer, tracks: list[av.AudioStream]) -> Iterator[np.ndarray]:
        from transcribe.tracks import mixed, with_speech

        numbers = [container.streams.audio.index(track) for track in tracks]
        chosen = with_speech([_if_readable(Decoder(self._path, number)) for number in numbers])
        decoders = [Decoder(self._path, numbers[place]) for place in chosen]
        yield from mixed(decoders)
        self._damage = sorted({span for one in decoders for span in one._damage})
        self._cut_off = any(one._cut_off for one in decoders)

    def _frames(self, container: InputContainer, stream: av.AudioStream) -> Iterator[av.AudioFrame | float]:
        """Decoded frames, and for each gap its seconds. This runs 50 times a second of audio, so it does little."""
        self.stated_s = _stated_s(container, stream, self._path)
        _check_length(self.stated_s or 0)
        decode, tick_s = stream.codec_context.decode, float(stream.time_base or 0)
        name = container.format.name
        jitter_s = 0.001 if name == "flac" else _JITTER_S
        now_s, origin_s, broken = 0.0, None, False
        for packet in self._packets(container, stream):
            try:
                frames = decode(packet)
            except av.FFmpegError:
                start = packet.pos or 0
                broken |= not any(start < tag.stop and tag.start < start + packet.size for tag in self._tags)
                continue
            for frame in frames:
                stamp = frame.pts
                if origin_s is None:
                    origin_s = (stream.start_time or 0) * tick_s if broken else (stamp or 0) * tick_s
                gap_s = 0.0 if stamp is None else stamp * tick_s - origin_s - now_s
                if broken or gap_s > jitter_s:
                    filled_s = gap_s if 0 < gap_s < _LONGEST_GAP_S else 0.0
                    if broken or name == "flac" or (self._skipped_bytes and "mp4" not in name):  # MP4 has an index.
                        self._note_damage(now_s, now_s + filled_s)
                    else:  # Every byte was sound, so the recorder was paused.
                        self._left_out_s += gap_s - filled_s
                    self._skipped_bytes = False
                    yield filled_s
                    now_s, origin_s, broken = now_s + filled_s, origin_s + gap_s - filled_s, False
                else:
                    origin_s += gap_s
                now_s += frame.samples / frame.sample_rate
                yield frame
        self._cut_off |= broken

    def _packets(self, container: InputContainer, stream: av.AudioStream) -> Iterator["av.Packet[av.AudioStream]"]:
        """A demuxer that meets damage raises, and reads on when asked again. The time stamps then show the gap."""
        failures, start, end = 0, None, 0
        while failures < _MAX_FAILED_READS:
            try:
                for packet in container.demux():
                    failures, position = 0, packet.pos
                    if position is not None and position != start:  # The packets of an Ogg page share one.
                        self._skipped_bytes |= start is not None and position > end + _FRAMING_BYTES
                        start = end = position
                    end += packet.size + packet.size // 255 + 1
                    if packet.stream is stream:
                        yield cast("av.Packet[av.AudioStream]", packet)
                return
            except av.FFmpegError as error:
                if isinstance(error, OSError):  # The disk's fault, not the file's: a later try may get all of it.
                    raise
                failures += 1
        self._cut_off = True

    @cached_property
    def _tags(self) -> list[range]:
        return tag_places(self._path)

    def _note_damage(self, start_s: float, end_s: float) -> None:
        if self._damage and start_s - self._damage[-1][1] < 1:
            start_s = self._damage.pop()[0]
        self._damage.append((start_s, end_s))

    def _blocks(self, frames: Iterator[av.AudioFrame | float]) -> Iterator[np.ndarray]:
        run = _Run()
        for frame in frames:
            if isinstance(frame, float):
                yield from run.finish()
                yield np.zeros(round(frame * RATE), np.float32)
                run = _Run()
                continue
            frame.pts = None
            try:
                run.fifo.write(frame)
            except ValueError:  # The rate or the channels changed, as in files joined end to end.
                yield from run.finish()
                run = _Run()
                run.fifo.write(frame)
            if run.fifo.samples >= BLOCK_S * frame.sample_rate:
                yield from run.drain()
        yield from run.finish()


class _Run:
    """Consecutive frames of one format. They are resampled seconds at a time, to keep the GIL free."""

    def __init__(self) -> None:
        self.fifo = av.AudioFifo()
        self._resampler = av.AudioResampler("flt", rate=RATE)

    def drain(self) -> Iterator[np.ndarray]:
        if frame := self.fifo.read():
            yield from map(_mono, self._resampler.resample(frame))

    def finish(self) -> Iterator[np.ndarray]:
        yield from self.drain()
        yield from map(_mono, self._resampler.resample(None))


def _mono(frame: av.AudioFrame) -> np.ndarray:
    """The channels' mean. One in opposite phase to the loudest is inverted first, or the two would cancel."""
    channels: np.ndarray = np.nan_to_num(frame.to_ndarray().reshape(frame.samples, -1), posinf=0, neginf=0)
    if channels.shape[1] == 1:
        return channels[:, 0]
    products = channels.T @ channels
    agreement = products[products.diagonal().argmax()]
    weights = np.where(agreement < 0, -1, 1).astype(np.float32) / len(agreement)
    return np.asarray(channels @ weights)


def _if_readable(decoder: Decoder) -> Iterator[np.ndarray]:
    with suppress(AudioError):
        yield from decoder


def _tracks(container: InputContainer) -> list[av.AudioStream]:
    """The plainest first. An iPhone puts a spatial track, which FFmpeg cannot decode, beside the ordinary one."""
    if not container.streams.audio:
        raise AudioError("it has no audio track")
    tracks = [track for track in container.streams.audio if track.codec_context is not None]
    if not tracks:
        raise AudioError("its audio is in a codec that cannot be decoded; export it as AAC, Opus or WAV")
    return sorted(tracks, key=lambda track: track.codec_context.channels > 2)


def _stated_s(container: InputContainer, stream: av.AudioStream, path: Path) -> float | None:
    # These have no header, so FFmpeg guesses from the first frames' bit rate, and can be wrong by half.
    name = container.format.name
    if name in ("aac", "amr", "ac3") or (name == "mp3" and (not stream.start_time or mp3_has_more(path))):
        return None
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return container.duration / av.time_base if container.duration and len(container.streams) == 1 else None


def _check_length(seconds: float) -> None:
    if seconds > MAX_HOURS * 3600:
        raise AudioError(f"it is longer than the limit of {MAX_HOURS} hours; split it")
