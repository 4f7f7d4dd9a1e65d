"""Desktop notifications: all that someone who pressed a hotkey gets to see."""

import html
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from ramble.text import one_line

_LONGEST = 600
_APPLESCRIPT = ["-e", "on run argv", "-e", 'display notification (item 1 of argv) with title "ramble"', "-e", "end run"]
_in_order = ThreadPoolExecutor(1)


def notify(*lines: str) -> None:
    """Never waits and never fails: a machine may have no desktop."""
    _in_order.submit(_show, "\n".join(map(one_line, lines))[:_LONGEST])


def _show(text: str) -> None:
    if sys.platform == "darwin":
        command = ["osascript", *_APPLESCRIPT, "--", text]
    else:
        # notify-send reads backslash escapes, and the desktop reads markup.
        body = html.escape(text, quote=False).replace("\\", "\\\\")
        command = ["notify-send", "--app-name=ramble", "--icon=audio-input-microphone", "--", "ramble", body]
    with suppress(OSError, subprocess.TimeoutExpired):
        subprocess.run(command, capture_output=True, timeout=5)
