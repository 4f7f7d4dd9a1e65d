"""Where recordings come from: the inbox, typed text and the microphone."""

from capture.content import extends
from capture.inbox import Found, Listing, scan, settle
from capture.intake import identify, typed
from capture.recording import CaptureError, Fingerprint, Recording
from capture.wakeups import Wakeups

__all__ = [
    "CaptureError",
    "Fingerprint",
    "Found",
    "Listing",
    "Recording",
    "Wakeups",
    "extends",
    "identify",
    "scan",
    "settle",
    "typed",
]
