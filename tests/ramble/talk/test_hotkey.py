import re
import socket
import stat
import subprocess
import sys
import wave

import numpy as np
import pytest

from ramble.talk.control import socket_path
from scripts.voice import speak
from tests.capture.virtual_microphone import pcm, until

MILK, WALK = "Remind me to buy milk tomorrow.", "The river was very high this morning."


def test_a_take_is_filed_whole_and_the_microphone_is_open_only_meanwhile(laptop):
    sound = speak(WALK, "I told my sister that we should", "paint the kitchen", pause_s=1.0), speak(MILK, pause_s=0)
    laptop.ramble("talk", "start")
    assert laptop.microphone.is_open
    laptop.microphone.say(sound[0])
    laptop.ramble("talk", "start")  # A held hotkey repeats.
    laptop.microphone.say(sound[1])
    printed = laptop.ramble("talk", "stop").stdout.lower()

    assert "journal  the river" in printed and re.search("state .*milk", printed)
    words = laptop.filed()
    assert words.startswith("the river") and words.endswith("tomorrow.")
    assert [words.count(word) for word in ("river", "sister", "kitchen", "milk")] == [1, 1, 1, 1]
    assert len(list(laptop.home.glob("ramble/transcripts/*/*/*"))) == 1
    assert not laptop.microphone.is_open and not laptop.takes()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (socket_path(), socket_path().parent)] == [0o600, 0o700]
    until(lambda: "1 to state" in laptop.notifications())
    assert "milk" not in laptop.notifications() + socket_path().with_name("talk.log").read_text()

    laptop.ramble("talk", "start")
    laptop.microphone.say(np.zeros(8000, np.float32))
    assert "No speech" in laptop.ramble("talk", "stop").stderr
    assert len(list(laptop.home.glob(".local/share/ramble/audio/*/*"))) == 2
    laptop.ramble("talk", "toggle")
    laptop.microphone.say(speak("Off the record.", "The password is banana."))
    assert "(off the record)" in laptop.ramble("talk", "toggle").stdout
    laptop.ramble("talk", "start")
    laptop.microphone.say(speak("Paint the fence green.", pause_s=0))
    laptop.ramble("talk", "cancel")

    listener = laptop.listener()
    family = [listener, *listener.children(recursive=True)]
    laptop.ramble("talk", "quit")
    until(lambda: not any(one.is_running() and one.status() != "zombie" for one in family))
    written = b"".join(path.read_bytes() for path in laptop.home.rglob("*") if path.is_file()).lower()
    assert b"banana" not in written and b"fence" not in written and not laptop.takes()
    assert "not running" in laptop.ramble("talk", "stop").stderr


def test_takes_cut_short_by_a_kill_or_an_unplugged_microphone_are_filed_once(laptop):
    laptop.ramble("talk", "start")
    laptop.microphone.say(speak(WALK))
    laptop.listener().kill()
    (take,) = laptop.takes()
    crashed = take.read_bytes()

    assert "left unfinished" in laptop.ramble("talk", "start").stderr
    laptop.microphone.say(speak(MILK))
    laptop.microphone.unplug()
    until(lambda: not laptop.takes())
    assert "stopped sending sound" in laptop.ramble("talk", "stop", status=1).stderr
    assert "stopped sending sound" in laptop.notifications()
    assert len(laptop.ramble("talk", "start", status=1).stderr.splitlines()) == 1

    take.write_bytes(crashed)  # As if killed between filing the take and deleting it.
    laptop.microphone.plug_in()
    laptop.ramble("talk", "start")
    laptop.ramble("talk", "quit")
    assert [laptop.filed().count(word) for word in ("river", "milk")] == [1, 1] and not laptop.takes()


def test_a_take_waits_on_disk_until_a_model_works(laptop):
    (laptop.home / "broken").mkdir()
    laptop.ramble("talk", "start", "--whisper", laptop.home / "broken")
    laptop.microphone.say(speak(MILK))
    said = laptop.ramble("talk", "stop", status=1).stderr
    assert f"safe in {laptop.takes()[0]}" in said

    laptop.ramble("talk", "start")
    assert "milk" in laptop.ramble("talk", "stop").stdout and not laptop.takes()


def test_a_take_left_running_is_filed_at_the_limit(laptop, monkeypatch):
    inbox = laptop.home / "inbox"
    inbox.mkdir()
    monkeypatch.setenv("RAMBLE_TAKE_LIMIT_MINUTES", "0.1")
    laptop.ramble("talk", "start", "--to-inbox", "--inbox", inbox)
    laptop.microphone.say(speak(MILK))
    until(lambda: list(inbox.glob("talk*")) and not laptop.microphone.is_open)
    late = laptop.ramble("talk", "stop")
    assert "limit of 0.1 minutes" in late.stderr and "Handed to the inbox" in late.stdout


def test_a_weak_laptop_hands_takes_to_the_inbox_and_loads_no_model(laptop):
    inbox, sound = laptop.home / "inbox", speak(MILK, pause_s=0)
    laptop.ramble("talk", "--inbox", inbox, "start", "--to-inbox", "--microphone", "PULSE")
    laptop.microphone.say(sound)
    assert "is not there" in laptop.ramble("talk", "stop", status=1).stderr
    inbox.mkdir()
    assert "Handed to the inbox" in laptop.ramble("talk", "stop").stdout

    (handed,) = inbox.iterdir()
    with wave.open(str(handed)) as file:
        assert pcm(sound) in file.readframes(file.getnframes())
    assert not any("onnx" in part.path or "ctranslate" in part.path for part in laptop.listener().memory_maps())
    assert not laptop.takes() and not (laptop.home / "ramble").exists()


def test_wrong_settings_and_stray_connections_leave_the_listener_standing(laptop):
    assert "'pulse'" in laptop.ramble("talk", "start", "--microphone", "Studio", status=1).stderr
    listener = laptop.listener()
    assert "needs one" in laptop.ramble("talk", "start", "--to-inbox", status=2).stderr
    with socket.socket(socket.AF_UNIX) as line:
        line.connect(str(socket_path()))
        line.sendall(b"[]\n")
    assert "running already" in laptop.ramble("talk", "listen", status=1).stderr
    assert "default  (default)" in laptop.ramble("talk", "devices").stdout
    assert laptop.listener() == listener


def test_hotkey_commands_import_almost_nothing():
    command = [sys.executable, "-X", "importtime", "-m", "ramble", "talk", "stop"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip() for line in report.splitlines()}
    assert "ramble.talk.control" in imported
    assert not imported & {"numpy", "av", "pydantic", "httpx", "sounddevice", "rich", "onnxruntime", "ctranslate2"}


@pytest.mark.parametrize("runtime", ["", "x" * 100])
def test_without_a_usable_runtime_folder_the_socket_is_still_private(home, monkeypatch, runtime):
    (home / runtime).mkdir(exist_ok=True)
    monkeypatch.setenv("XDG_RUNTIME_DIR", runtime and str(home / runtime))
    path = socket_path()
    mode = stat.S_IMODE(path.parent.stat().st_mode)
    path.parent.rmdir()
    assert len(str(path)) < 104 and mode == 0o700
