import asyncio
import subprocess
import sys
import wave
from datetime import datetime, timedelta

import numpy as np
import pexpect
import pytest
from typer.testing import CliRunner

from ramble.cli import build
from ramble.memory import corrections
from ramble.privacy import audio_copies
from ramble.review import player
from ramble.review.app import Review
from ramble.review.audit import Audit
from scripts.sample_memos import file_memo
from tests.capture.virtual_microphone import VirtualMicrophone, pcm

NOW = datetime.now().astimezone().replace(microsecond=0)
SURE, UNSURE, DISCARD = "It rained all morning.", "We are out of flour.", "That stung."


def ago(days):
    return NOW - timedelta(days=days)


@pytest.fixture
def memo(owner):
    said = [SURE, (UNSURE, {"confidence": 0.5}), (DISCARD, {"route": "discard", "confidence": 0.98})]
    return file_memo(owner.memory, ago(1), *said)


@pytest.fixture
def quiet(owner):
    items = ["Fix the gate.", "Learn the cello.", "Renew the passport."]
    file_memo(owner.memory, ago(40), *((text, {"route": "state"}) for text in items))
    return items


def review(owner, *steps):
    """Each step is a key or something that happens meanwhile. Returns the screen as it is left."""

    async def sit():
        app = Review(Audit(owner.memory, ago(7)))
        async with app.run_test(size=(100, 20)) as pilot:
            for step in steps:
                step() if callable(step) else await pilot.press(step)
            await app.workers.wait_for_complete()
            await pilot.pause()
            return "\n".join(strip.text for strip in app.screen._compositor.render_strips())

    return asyncio.run(sit())


def rulings(owner):
    return {line.text: line.route for line in corrections.lessons(owner.memory)}


def keep_audio(ledger):
    """Silence, but for a tone where the second utterance is."""
    samples = np.zeros(9 * 16_000)
    samples[48_000:88_000] = 0.5 * np.sin(2 * np.pi * 440 * np.arange(40_000) / 16_000)
    (folder := audio_copies.folder() / ledger.id[:2]).mkdir(parents=True)
    with wave.open(str(folder / f"{ledger.id}.wav"), "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes(pcm(samples))


def test_doubts_and_discards_of_the_week_come_first_and_rulings_never_again(owner, memo, quiet):
    by_ollama = {"by": "ollama:qwen", "confidence": None}
    said = [("Commanded.", {"by": "command", "confidence": None}), ("By qwen.", by_ollama), "Ruled on."]
    ledger = file_memo(owner.memory, ago(2), *said, ("Dropped by qwen.", by_ollama | {"route": "discard"}))
    corrections.fix(owner.memory, ledger.utterances[2].id, "state")
    order = [one.line.text for one in Audit(owner.memory, ago(7)).decisions]
    assert order == [UNSURE, "Dropped by qwen.", DISCARD, "By qwen.", SURE, "Commanded."]
    assert quiet[0] in [one.line.text for one in Audit(owner.memory, ago(41)).decisions]


def test_one_key_reroutes_or_agrees_and_moves_on(owner, memo):
    screen = review(owner, "s", "j", "enter")
    assert rulings(owner) == {UNSURE: "state", DISCARD: "journal", SURE: "journal"}
    assert owner.live() == [UNSURE] and DISCARD in owner.journal()
    assert all(shown in screen for shown in ("→ state", "→ journal", "agreed", "That was the last"))
    assert owner.git("status", "--porcelain") == ""


def test_agreeing_keeps_an_item_closed_and_rerouting_reopens_it(owner, quiet):
    gate, cello, _ = owner.memory.state().live
    said = [("The gate is mended.", {"closes": gate.id}), ("I saw a cello.", {"closes": cello.id})]
    file_memo(owner.memory, ago(1), *said)
    assert "It closed (j reopens): Fix the gate." in review(owner)
    review(owner, "enter", "j")
    assert sorted(owner.live()) == quiet[1:]


def test_undo_goes_back_through_the_sitting_and_spares_what_was_filed_meanwhile(owner, memo, quiet):
    def meanwhile():
        file_memo(owner.memory, NOW, "Filed by the watcher.")

    screen = review(owner, "s", "d", "tab", "x", "k", "p", meanwhile, *"uuuuuu")
    assert "There is nothing to undo." in screen and "→" not in screen
    assert (
        rulings(owner) == {}
        and sorted(item.text for item in corrections.awaiting_a_ruling(owner.memory.state(), 5)) == quiet
    )
    assert ("journal", "Filed by the watcher.") in owner.utterances()


def test_undo_leaves_a_later_correction_from_elsewhere_alone(owner, memo):
    screen = review(owner, "s", lambda: corrections.fix(owner.memory, memo.utterances[0].id, "discard"), "u")
    assert "changed since" in screen
    assert rulings(owner) == {UNSURE: "state", SURE: "discard"}


def test_after_the_decisions_quiet_items_are_kept_dropped_or_pinned(owner, quiet):
    file_memo(owner.memory, ago(1), SURE)
    screen = review(owner, "x", "enter", "d", "k", "x", "p", "x")
    assert [(item.text, item.pinned) for item in owner.memory.state().live] == [(quiet[0], False), (quiet[2], True)]
    assert (
        corrections.awaiting_a_ruling(owner.memory.state(), 5) == [] and "Closed: Learn the cello." in owner.journal()
    )
    assert all(shown in screen for shown in ("kept", "dropped", "pinned", "You chose pin"))


def test_words_that_look_like_markup_are_shown_as_they_are(owner):
    text = "[bold]no[/] [/x] [@click=app.quit]:smile: \\[a"
    file_memo(owner.memory, ago(40), (text, {"route": "state"}))
    file_memo(owner.memory, ago(1), text)
    assert review(owner).count(text) == review(owner, "tab").count(text) == 2


def test_a_ruling_that_cannot_be_made_says_why_and_stays_put(owner):
    memory = owner.memory
    memory.keep_discards = False
    file_memo(memory, ago(1), (DISCARD, {"route": "discard"}))
    assert "were not kept" in review(owner, "j")
    assert owner.utterances() == [("discard", "")]


def test_hearing_plays_just_that_utterance(owner, memo, monkeypatch):
    played = []
    monkeypatch.setattr(player, "_sound", lambda samples, _: played.append(samples))
    assert "no audio of this here" in review(owner, "space")
    keep_audio(memo)
    review(owner, "space")
    [samples] = played
    assert len(samples) == 3 * 16_000 and np.sum(samples**2) == pytest.approx(40_000 * 0.125, rel=0.02)


def test_typed_words_have_no_audio(owner):
    file_memo(owner.memory, ago(1), SURE, kind="text")
    assert "This was typed" in review(owner, "space")


def test_the_real_command_plays_through_a_sound_server_and_says_when_there_is_none(owner, memo, home, program):
    program("pulseaudio")
    keep_audio(memo)
    server = VirtualMicrophone(home)
    environment = owner.env | server.variables | {"TERM": "xterm-256color"}
    with server, pexpect.spawn(sys.executable, owner.command("review")[1:], env=environment, timeout=120) as terminal:
        terminal.expect(UNSURE)
        record = ["parec", "--raw", "--format=s16le", "--rate=16000", "--channels=1", "--latency-msec=50"]
        with subprocess.Popen(["timeout", "120", *record], env=environment, stdout=subprocess.PIPE) as listener:
            terminal.send(" ")
            while np.abs(heard := np.frombuffer(listener.stdout.read(3200), "<i2")).mean() < 9000:
                assert heard.size
            listener.terminate()
        assert np.argmax(np.abs(np.fft.rfft(heard))) * 10 == 440

        server.unplug()
        terminal.send("s ")
        terminal.expect("no sound device")
        terminal.send("q")
        terminal.expect("Saved 1 ruling.")
    assert owner.live() == [UNSURE]


def test_without_a_terminal_or_anything_to_review_it_says_so(owner, memo):
    assert "needs a terminal" in str(CliRunner().invoke(build(), ["review"], env=owner.env).exception)
    assert "Nothing to review" in CliRunner().invoke(build(), ["review", f"--since={NOW.date()}"], env=owner.env).stdout
