"""Two real Syncthing instances that know only each other, on loopback. Neither looks for or reports to anyone."""

import contextlib
import re
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path

_OPTIONS = {
    "globalAnnounceEnabled": "false",
    "localAnnounceEnabled": "false",
    "announceLANAddresses": "false",
    "relaysEnabled": "false",
    "natEnabled": "false",
    "stunKeepaliveStartS": 0,
    "urAccepted": -1,
    "crashReportingEnabled": "false",
    "autoUpgradeIntervalH": 0,
    "startBrowser": "false",
    "setLowPriority": "false",
    "reconnectionIntervalS": 5,
}


class Device:
    def __init__(self, program: str, folder: Path) -> None:
        self.inbox, self.outbox, self._home = folder / "inbox", folder / "outbox", folder / "syncthing"
        self._program = program
        for shared in (self.inbox, self.outbox):
            (shared / ".stfolder").mkdir(parents=True)
        subprocess.run(
            [program, "generate", "--home", self._home, "--no-port-probing"], check=True, capture_output=True
        )
        self._made = (self._home / "config.xml").read_text()
        self.id = re.findall(r'<device id="([\w-]+)"', self._made)[0]
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.address = f"tcp://127.0.0.1:{probe.getsockname()[1]}"

    @contextlib.contextmanager
    def online(self, other: "Device", inbox: str, dials: bool) -> Iterator[None]:
        """`inbox` is the type of that folder here. The whole configuration is replaced before Syncthing starts."""
        members = f'<device id="{self.id}"/><device id="{other.id}"/>'
        folders = "".join(
            f'<folder id="{path.name}" path="{path}" type="{kind}" rescanIntervalS="1" fsWatcherEnabled="false">'
            f'{members}<minDiskFree unit="%">0</minDiskFree><maxConflicts>10</maxConflicts></folder>'
            for path, kind in ((self.inbox, inbox), (self.outbox, "sendreceive"))
        )
        options = "".join(f"<{key}>{value}</{key}>" for key, value in _OPTIONS.items())
        (self._home / "config.xml").write_text(
            f'{self._made.splitlines()[0]}{folders}<device id="{self.id}"/>'
            f'<device id="{other.id}"><address>{other.address if dials else "dynamic"}</address></device>'
            f'<gui enabled="false"/><options><listenAddress>{self.address}</listenAddress>{options}</options>'
            "</configuration>"
        )
        command = [self._program, "serve", "--home", self._home, "--no-browser", "--no-restart", "--no-upgrade"]
        with (self._home / "log").open("a") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
            try:
                yield
            finally:
                process.terminate()

    @property
    def is_listening(self) -> bool:
        return "TCP listener starting" in (self._home / "log").read_text()
