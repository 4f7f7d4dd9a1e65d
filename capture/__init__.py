"""Where recordings come from: the inbox, typed text and the microphone."""

from capture.content import extends
from capture.formats import sound_hash, sound_of
from capture.inbox import Found, scan, settle
from capture.intake import identify, typed
from capture.microphone import MicrophoneError, find_microphone, microphones
from capture.recording import CaptureError, Fingerprint, Recording
from capture.titles import title_of
from capture.wakeups import Wakeups

__all__ = [
    "CaptureError",
    "Fingerprint",
    "Found",
    "MicrophoneError",
    "Recording",
    "Wakeups",
    "extends",
    "find_microphone",
    "identify",
    "microphones",
    "scan",
    "settle",
    "sound_hash",
    "sound_of",
    "title_of",
    "typed",
]
