import re
import termios
from contextlib import suppress

import pexpect
import pyte
import pytest

from ramble.process import COMMAND
from scripts.voice import speak
from tests.capture.virtual_microphone import until

MILK, WALK = "Remind me to buy milk tomorrow.", "The river was very high this morning."


class Terminal:
    def __init__(self, *arguments):
        self.child = pexpect.spawn(COMMAND[0], [*COMMAND[1:], "talk", *arguments], dimensions=(30, 100))
        self.child.delaybeforesend = None
        self.received = b""
        self._screen = pyte.Screen(100, 30)
        self._stream = pyte.ByteStream(self._screen)

    def text(self):
        with suppress(pexpect.TIMEOUT, pexpect.EOF):
            while True:
                self.received += (more := self.child.read_nonblocking(65536, 0))
                self._stream.feed(more)
        return "\n".join(self._screen.display).lower()

    def shows(self, words):
        try:
            until(lambda: words in self.text())
        except AssertionError:
            pytest.fail(f"{words!r} is not on the screen:\n{self.text()}")

    def ends(self):
        until(lambda: self.text() and not self.child.isalive())
        return self.child.exitstatus


@pytest.fixture
def terminal(laptop, monkeypatch):
    monkeypatch.setenv("TERM", "xterm-256color")
    opened = []
    yield lambda *arguments: opened.append(Terminal(*arguments)) or opened[-1]
    for one in opened:
        one.child.close(force=True)


def test_holding_space_shows_the_words_files_them_and_u_takes_them_back(laptop, terminal):
    screen = terminal()
    screen.shows("space: talk")
    assert b"\x1b[>11u\x1b[?u" in screen.received and not laptop.microphone.is_open
    screen.child.send("\x1b[?11u")
    screen.shows("hold space to talk")

    screen.child.send("\x1b[32u" + "\x1b[32;1:2u" * 20)
    screen.shows("recording")
    laptop.microphone.say(speak(MILK, pause_s=1.2))
    screen.shows("buy milk")
    assert "let go of space to file" in screen.text() and "█".encode() in screen.received
    screen.child.send("\x1b[32;1:3u")
    screen.shows("state    remind me to buy milk")
    assert "milk" in laptop.ramble("state").stdout

    screen.child.send("\x1b[117u\x1b[117;1:2u\x1b[117;1:3u")
    screen.shows("undone")
    screen.child.send("\x1b[32u\x1b[32;1:3u")
    screen.shows("no speech was heard")
    screen.child.send("\x1b[99;5u")
    assert screen.ends() == 0
    assert "milk" not in laptop.ramble("state").stdout
    assert b"\x1b[<u" in screen.received and termios.tcgetattr(screen.child.child_fd)[3] & termios.ECHO


def test_in_a_plain_terminal_a_held_space_is_one_take_and_closing_the_window_keeps_one(laptop, terminal):
    inbox = laptop.home / "inbox"
    inbox.mkdir()
    screen = terminal("--to-inbox", "--inbox", str(inbox))
    screen.shows("space: talk")
    screen.child.send(" " * 40)
    screen.shows("recording")
    laptop.microphone.say(speak(WALK))
    until(lambda: re.search("recording (?!0:0[0-2])", screen.text()))
    screen.child.send(" " * 40)
    screen.shows("handed to the inbox")
    assert len(list(inbox.iterdir())) == 1 and "ready" in screen.text()

    screen.child.send("x ")
    screen.shows("recording")
    laptop.microphone.say(speak("Goodbye."))
    screen.child.close(force=True)
    terminal("--to-inbox", "--inbox", str(inbox)).shows("ready")
    until(lambda: len(list(inbox.glob("talk*"))) == 2 and not laptop.takes())


def test_hands_free_files_each_remark_by_itself(laptop, terminal):
    screen = terminal("--hands-free")
    screen.shows("waiting for speech")
    laptop.microphone.say(speak(WALK))
    screen.shows("journal  the river")
    laptop.microphone.say(speak(MILK, pause_s=0))
    screen.text()
    screen.child.send("q")
    assert screen.ends() == 0
    assert len(list(laptop.home.glob("ramble/transcripts/*/*/*"))) == 2 and "milk" in laptop.filed()


def test_outside_a_terminal_it_points_to_the_hotkey_commands(laptop):
    assert "ramble talk start" in laptop.ramble("talk", status=2).stderr
