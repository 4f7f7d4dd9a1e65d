"""Reads the keyboard: presses everywhere, and releases where the terminal speaks the kitty keyboard protocol."""

import os
import re
import select
import sys
import termios
import time
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress

RELEASE = "release"  # Of the space bar. Any other key is its lower-case character.
INTERRUPT = "\x03"
REPEAT_S = 0.75  # Longer than desktops wait before a held key first repeats.

_EVENT_TYPES = 2
_ASK_FOR_RELEASES = "\x1b[>11u\x1b[?u"  # Flag 8 sends the space bar as an escape code; plain text has no release.
_RESTORE = "\x1b[<u"
_CONTROL = 4
_TOKEN = re.compile(rb"\x1b\[[0-?]*[ -/]*[@-~]|\x1bO.|[^\x1b]|\x1b(?=[^\[O])", re.DOTALL)
_UNFINISHED = re.compile(rb"\x1b(\[[0-?]*)?\Z")
_FLAGS = re.compile(rb"\x1b\[\?(\d+)u")
_KEY = re.compile(rb"\x1b\[(\d+)[\d:]*(?:;(\d*)(?::(\d))?)?(?:;[\d:]*)?u")


class Keys:
    """Turns a terminal's bytes into keys, without those that a held key repeats."""

    def __init__(self) -> None:
        self.reports_release = False
        self._unfinished = b""
        self._held: str | None = None
        self._quiet_s = 0.0

    def read(self, timeout_s: float) -> list[str]:
        started = time.monotonic()
        ready = select.select([sys.stdin], [], [], timeout_s)[0]
        typed = os.read(sys.stdin.fileno(), 1024) if ready else b""
        if ready and not typed:
            raise EOFError
        return self.feed(typed, time.monotonic() - started)

    def feed(self, typed: bytes, waited_s: float) -> list[str]:
        """Only time spent waiting counts: repeats that piled up while ramble was busy are still repeats."""
        self._quiet_s += waited_s
        if self._quiet_s > REPEAT_S:
            self._held = None
        typed = self._unfinished + typed
        end = unfinished.start() if (unfinished := _UNFINISHED.search(typed)) else len(typed)
        self._unfinished = typed[end:]
        return [key for token in _TOKEN.findall(typed[:end]) if (key := self._key(token))]

    def _key(self, token: bytes) -> str | None:
        if flags := _FLAGS.fullmatch(token):
            self.reports_release = bool(int(flags[1]) & _EVENT_TYPES)
        elif (event := _KEY.fullmatch(token)) and (code := int(event[1])) < 128:
            if event[3] == b"3":
                self._held = None
                return RELEASE if code == ord(" ") else None
            if event[3] != b"2":
                controlled = (int(event[2] or 1) - 1) & _CONTROL
                return self._pressed(chr(code & 0x1F if controlled else code))
        elif not token.startswith(b"\x1b"):
            return self._pressed(chr(token[0]).lower())
        return None

    def _pressed(self, key: str) -> str | None:
        repeated, self._held, self._quiet_s = key == self._held, key, 0.0
        return None if repeated and key != INTERRUPT else key


@contextmanager
def keyboard() -> Iterator[Keys]:
    """Ctrl-C becomes a key too: as a signal it would also hit Whisper's worker and git, in the middle of a take."""
    before = termios.tcgetattr(sys.stdin)
    try:
        tty.setcbreak(sys.stdin)
        mode = termios.tcgetattr(sys.stdin)
        mode[tty.LFLAG] &= ~termios.ISIG
        termios.tcsetattr(sys.stdin, termios.TCSANOW, mode)
        os.write(sys.stdout.fileno(), _ASK_FOR_RELEASES.encode())
        yield Keys()
    finally:
        with suppress(OSError, termios.error):  # The terminal may have been closed.
            os.write(sys.stdout.fileno(), _RESTORE.encode())
            termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, before)
