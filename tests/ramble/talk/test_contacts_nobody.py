"""With warm caches, ramble and its dependencies try to reach nobody.

The commands run in a network namespace that has only loopback, so nothing can get out even when this fails. An attempt
shows on the test's proxy if it honours the proxy variables, and else in the kernel's count of packets with no route.
"""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

from ramble.process import COMMAND
from scripts.voice import speak
from tests.ramble.harness import Owner, eventually

WATCH_S = 30  # onnxruntime's telemetry makes its first attempt within this time.
PROXY = """
import fcntl, socket, struct
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))  # SIOCSIFFLAGS: brings loopback up.
server = socket.create_server(("127.0.0.1", 3128))
print("listening", flush=True)
while True:
    with server.accept()[0] as caller:
        print(caller.recv(200), flush=True)
"""


class CutOff:
    def __init__(self, proxy: subprocess.Popen) -> None:
        self._proxy = proxy
        self.inside = ["nsenter", f"--target={proxy.pid}", "--user", "--net", "--preserve-credentials"]
        ours = {name: value for name, value in os.environ.items() if not re.search("proxy|telemetry", name, re.I)}
        names = ("http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
        self.env = ours | dict.fromkeys(names, "http://127.0.0.1:3128")
        self.env.pop("CI", None)  # Some libraries keep quiet when they see it.

    def run(self, *command: object) -> str:
        done = subprocess.run([*self.inside, *map(str, command)], env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def attempts(self) -> tuple[list[str], int]:
        """What the proxy was asked, and how many packets had no route."""
        counters = Path(f"/proc/{self._proxy.pid}/net")
        names, values = (row.split() for row in (counters / "snmp").read_text().splitlines()[:2])
        six = re.findall(r"Ip6OutNoRoutes\s+(\d+)", "".join(path.read_text() for path in counters.glob("snmp6")))
        self._proxy.kill()
        return self._proxy.stdout.readlines(), sum(map(int, [values[names.index("OutNoRoutes")], *six]))


@pytest.fixture
def cut_off(laptop, program):
    command = [program("unshare"), "--map-root-user", "--net", sys.executable, "-c", PROXY]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as proxy:
        if not proxy.stdout.readline():
            program("a kernel that lets this user make a network namespace")
        yield CutOff(proxy)
        proxy.kill()


def test_the_proxy_and_the_counter_notice_an_attempt(cut_off):
    cut_off.run(sys.executable, "-c", "import socket; socket.socket().connect_ex(('192.0.2.1', 443))")
    with pytest.raises(AssertionError):
        cut_off.run(sys.executable, "-c", "import httpx; httpx.get('https://example.invalid')")
    asked, unrouted = cut_off.attempts()
    assert "CONNECT example.invalid" in asked[0] and unrouted


def test_run_watch_talk_and_search_contact_nobody(laptop, cut_off, home, memo, tmp_path):
    owner = Owner(home / "ramble", tmp_path / "inbox")
    laptop.ramble("run", owner.drop("first.m4a", memo("The caches are warm.")))
    cache = home / "cache"  # The same models, with nothing that an earlier test left beside them.
    cache.mkdir()
    (cache / "ramble").symlink_to(Path(os.environ["XDG_CACHE_HOME"], "ramble"))
    cut_off.env |= {"XDG_CACHE_HOME": str(cache), "RAMBLE_INBOX": str(owner.inbox), "RAMBLE_ROUTER": "auto"}

    owner.drop("second.m4a", memo("The river was very high."))
    watcher = subprocess.Popen([*cut_off.inside, *COMMAND, "watch"], env=cut_off.env)
    try:
        eventually(lambda: "river" in owner.journal())
        loaded = time.monotonic()
        cut_off.run(*COMMAND, "talk", "start")
        laptop.microphone.say(speak("Remind me to buy milk tomorrow."))
        assert "milk" in cut_off.run(*COMMAND, "talk", "stop")
        (tmp_path / "third.m4a").write_bytes(memo("We painted the kitchen."))
        assert "kitchen" in cut_off.run(*COMMAND, "run", tmp_path / "third.m4a")
        assert "river" in cut_off.run(*COMMAND, "search", "river")
        time.sleep(max(0, loaded + WATCH_S - time.monotonic()))
    finally:
        watcher.terminate()
        watcher.wait()
    assert cut_off.attempts() == ([], 0)
    assert [path.name for path in cache.iterdir()] == ["ramble"] and not list(home.rglob("Microsoft"))
