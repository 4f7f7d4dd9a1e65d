import asyncio
import json
import re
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
from ramble.memory.ledger import Suggested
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
    """Each step is a key or something that happens meanwhile. Returns the screen as it is left, or "" if it ended."""

    async def sit():
        app = Review(Audit(owner.memory, ago(7)))
        async with app.run_test(size=(100, 20)) as pilot:
            for step in steps:
                step() if callable(step) else await pilot.press(step)
            if app._exit:
                return ""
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


def listed(owner, days=7, everything=False):
    return [(one.what, (one.line or one.item).text) for one in Audit(owner.memory, ago(days), everything).cards]


@pytest.fixture
def week(owner, quiet):
    """One card of each kind but "decision"."""
    gate, cello, _ = (item.id for item in owner.memory.state().live)
    talk = file_memo(owner.memory, ago(3), ("The talk is on Tuesday.", {"route": "state"})).utterances[0].id
    file_memo(owner.memory, ago(2), ("The gate is mended.", {"closes": gate}))
    file_memo(owner.memory, ago(1), ("Not Tuesday.", {"suggests": Suggested("move", talk), "repeats": talk}))
    file_memo(owner.memory, ago(1), ("I saw a cello.", {"suggests": Suggested("close", cello)}))


def test_doubts_and_discards_are_listed_but_not_what_is_sure_or_ruled_on(owner, memo):
    by_ollama = {"by": "ollama:qwen", "confidence": None}
    said = [
        ("Commanded.", {"by": "command", "confidence": None}),
        ("By qwen.", by_ollama),
        ("Ruled.", {"confidence": 0}),
    ]
    ledger = file_memo(owner.memory, ago(2), *said, ("Dropped by qwen.", by_ollama | {"route": "discard"}))
    corrections.fix(owner.memory, ledger.utterances[2].id, "state")
    doubts = [UNSURE, "Dropped by qwen.", DISCARD]
    assert [text for _, text in listed(owner)] == doubts
    assert [text for _, text in listed(owner, everything=True)] == [*doubts, "By qwen.", SURE, "Commanded."]
    assert listed(owner, days=0) == []


def test_a_talkative_week_is_ten_doubts_and_then_nothing(owner):
    file_memo(owner.memory, ago(1), *((f"Um {n}.", {"route": "discard", "confidence": n / 100}) for n in range(60)))
    assert [text for _, text in listed(owner)] == [f"Um {n}." for n in range(10)]
    corrections.fix(owner.memory, [card.line.id for card in Audit(owner.memory, ago(7)).cards], "discard")
    assert listed(owner) == []


def test_one_key_reroutes_or_agrees_counts_down_and_the_last_ends_it(owner, memo):
    screen = review(owner, "s")
    assert "1 left of 2" in screen and "→ state" in screen
    assert review(owner, "j") == ""
    assert rulings(owner) == {UNSURE: "state", DISCARD: "journal"}
    assert owner.live() == [UNSURE] and DISCARD in owner.journal()
    assert owner.git("status", "--porcelain") == ""


def test_enter_changes_no_item_and_finishes_the_list(owner, memo, week):
    def items():
        return [(item.id, item.text, item.due) for item in owner.memory.state().live]

    before, journal = items(), owner.journal()
    assert {what for what, _ in listed(owner)} == {"move", "close", "closed", "journal", "discard", "quiet"}
    assert review(owner, *["enter"] * 7) == ""
    assert (items(), owner.journal(), listed(owner)) == (before, journal, [])


def test_yes_and_no_answer_suggestions_and_take_back_a_close(owner, quiet, week):
    assert "Was it right to close: Fix the gate." in review(owner, "y", "y")
    assert "reopened" in review(owner, "n")
    assert sorted(owner.live()) == [quiet[0], quiet[2], "The talk is on Tuesday. Not Tuesday."]


def test_an_item_that_is_closed_meanwhile_is_not_asked_about(owner, quiet):
    assert review(owner, lambda: corrections.done(owner.memory, "cello"), "k", "k") == ""


def test_undo_goes_back_through_the_sitting_and_spares_what_was_filed_meanwhile(owner, memo, quiet):
    def meanwhile():
        file_memo(owner.memory, NOW, "Filed by the watcher.")

    before = listed(owner)
    screen = review(owner, "s", "d", "x", "p", meanwhile, *"uuuuu")
    assert "There is nothing to undo." in screen and "5 left of 5" in screen and "→" not in screen
    assert rulings(owner) == {} and sorted(listed(owner)) == sorted(before)
    assert ("journal", "Filed by the watcher.") in owner.utterances()


def test_undo_leaves_a_later_correction_from_elsewhere_alone(owner, memo):
    screen = review(owner, "s", lambda: corrections.fix(owner.memory, memo.utterances[0].id, "discard"), "u")
    assert "changed since" in screen
    assert rulings(owner) == {UNSURE: "state", SURE: "discard"}


def test_quiet_items_are_kept_dropped_or_pinned_in_one_entry_and_one_file(owner, quiet):
    assert review(owner, "d", "x", "p", "x") == ""
    assert [(item.text, item.pinned) for item in owner.memory.state().live] == [(quiet[1], True)]
    assert owner.journal().count("\n## ") == len(list(owner.memory.ledgers())) == 2
    assert listed(owner) == [] and owner.journal().count("- Dropped: ") == 2


def test_resting_items_come_five_a_week_and_one_that_is_left_makes_way_for_another(owner):
    memory = owner.memory
    memory.ceiling = 1
    file_memo(memory, ago(10), *((f"Buy thing {n}.", {"route": "state"}) for n in range(8)))
    audit = Audit(memory, ago(7))
    first = listed(owner)
    assert [what for what, _ in first] == ["resting"] * 5
    audit.rule(audit.cards[0], "leave")
    audit.undo()
    assert listed(owner) == first
    for card, ruling in zip(audit.cards, ["drop", *["leave"] * 4], strict=True):
        audit.rule(card, ruling)
    assert listed(owner) == []
    memory.files.remember("offered", dict.fromkeys(memory.files.recall("offered"), str(ago(7).date())))
    assert len(listed(owner)) == 2 and not {*listed(owner)} & {*first}


def test_words_that_look_like_markup_are_shown_as_they_are(owner):
    text = "[bold]no[/] [/x] [@click=app.quit]:smile: \\[a"
    file_memo(owner.memory, ago(40), (text, {"route": "state"}))
    file_memo(owner.memory, ago(1), (text, {"confidence": 0.5}))
    assert review(owner).count(text) == review(owner, "down").count(text) == 3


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
    file_memo(owner.memory, ago(1), (SURE, {"confidence": 0.5}), kind="text")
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


def test_without_a_terminal_it_lists_the_cards_with_commands_that_work(owner, quiet, week):
    def run(*arguments):
        return CliRunner().invoke(build(), arguments, env=owner.env, catch_exceptions=False).stdout

    assert re.search(r"Closed +Fix the gate.\n +from: The gate is mended.\n +`ramble revert \w+`", run("review"))
    for card in map(json.loads, run("review", "--json").splitlines()):
        run(*card["commands"][-1].split()[1:])
    assert quiet[0] in owner.live()
    assert listed(owner) == []
