"""A laptop to talk to: real PortAudio, a virtual microphone, Whisper tiny, and a desktop that keeps notes."""

import json
import os
import socket
import struct
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from ramble.process import COMMAND
from ramble.talk.control import socket_path
from tests.capture.virtual_microphone import VirtualMicrophone


class Laptop:
    def __init__(self, home, microphone):
        self.home, self.microphone = home, microphone

    def ramble(self, *arguments, status=0):
        done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=180)
        assert done.returncode == status, done.stderr
        return done

    def filed(self):
        """The words that stand in the repository, in lower case."""
        rows = map(json.loads, self.ramble("log", "--json").stdout.splitlines())
        return " ".join(row["text"] for row in rows).lower()

    def takes(self):
        return list(self.home.glob(".local/share/ramble/takes/*/*"))

    def notifications(self):
        return (self.home / "notified").read_text()

    def listener(self):
        with socket.socket(socket.AF_UNIX) as line, suppress(OSError):
            line.connect(str(socket_path()))
            return psutil.Process(struct.unpack("3i", line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0])


@pytest.fixture
def laptop(home, program, monkeypatch):
    if sys.platform != "linux":
        pytest.skip("the virtual microphone needs ALSA")
    for name in ("pulseaudio", "pactl", "paplay"):
        program(name)
    (home / "notified").touch()
    (home / "notify-send").write_text(f'#!/bin/sh\necho "$@" >> {home}/notified\n')
    (home / "notify-send").chmod(0o755)
    settings = {"RAMBLE_WHISPER": "tiny", "RAMBLE_LANGUAGE": "en", "RAMBLE_DEVICE": "cpu", "RAMBLE_ROUTER": "embedded"}
    with VirtualMicrophone(home) as microphone:
        for name, value in (settings | microphone.variables | {"PATH": f"{home}:{os.environ['PATH']}"}).items():
            monkeypatch.setenv(name, value)
        laptop = Laptop(home, microphone)
        yield laptop
        if listener := laptop.listener():
            listener.kill()
