"""A PulseAudio server of our own, whose microphone hears whatever is played to it."""

import os
import subprocess
import time
from pathlib import Path

import numpy as np


def pcm(samples: np.ndarray) -> bytes:
    return (np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes()


def until(condition, timeout_s: float = 60):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


class VirtualMicrophone:
    """For processes with `variables` in their environment and `home` as HOME."""

    def __init__(self, home: Path) -> None:
        self.variables = {"PULSE_SERVER": f"unix:{home}/pulse.sock"}
        self._env = os.environ | self.variables | {"HOME": str(home), "XDG_RUNTIME_DIR": str(home)}
        self._env["DBUS_SESSION_BUS_ADDRESS"] = f"unix:path={home}/no-bus"
        self._socket = home / "pulse.sock"
        (home / ".asoundrc").write_text("pcm.!default pulse\nctl.!default pulse\n")

    def __enter__(self):
        self.plug_in()
        return self

    def __exit__(self, *_):
        self.unplug()

    def plug_in(self) -> None:
        command = ["pulseaudio", "-n", "--exit-idle-time=-1", "--use-pid-file=no", "--realtime=no"]
        command += ["-L", f"module-native-protocol-unix socket={self._socket} auth-anonymous=1"]
        command += ["-L", "module-null-sink sink_name=mic norewinds=1 rate=16000 channels=1"]
        self._server = subprocess.Popen(command, env=self._env, stderr=subprocess.DEVNULL)
        until(lambda: self._pactl("set-default-source", "mic.monitor").returncode == 0)

    def unplug(self) -> None:
        self._server.kill()
        self._server.wait()

    def say(self, samples: np.ndarray) -> None:
        """Returns when the last sample has been played."""
        command = ["paplay", "--raw", "--format=s16le", "--rate=16000", "--channels=1", "--device=mic"]
        subprocess.run(command, input=pcm(samples), env=self._env, check=True)

    @property
    def is_open(self) -> bool:
        return bool(self._pactl("list", "short", "source-outputs").stdout)

    def _pactl(self, *arguments: str) -> subprocess.CompletedProcess:
        return subprocess.run(["pactl", *arguments], env=self._env, capture_output=True)
