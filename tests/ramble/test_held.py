"""Words that may be off the record: in no file of the repository, and not lost, until their owner rules on them."""

import asyncio
import os
import stat
import time
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest
from typer.testing import CliRunner

from capture import identify, scan
from ramble.cli import build
from ramble.config import load
from ramble.filing.redo import work_for
from ramble.filing.work import Continuation, Redo, new_work
from ramble.memory import corrections, store
from ramble.memory.check import check
from ramble.privacy import audio_copies, held
from ramble.review.audit import Audit
from ramble.review.held_screen import HeldReview
from ramble.ritual import brief
from ramble.ritual.page import markdown
from scripts.voice import write_audio
from transcribe import Transcript, Utterance
from transcribe.audio import clip

STAMPS, SECRET, ASK = "Remind me to buy stamps.", "Note to self, Zebedee lied.", "Keep that off the record."
NOON = datetime.now().astimezone().replace(microsecond=0) - timedelta(hours=5)


def in_repository(owner):
    return b"".join(owner.files().values()).decode(errors="replace") + owner.git("log", "--all", "-p")


def on_disk(home):
    return b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file()).decode(errors="replace")


def held_words(owner):
    return [line.text for passage in held.passages(owner.memory) for line in passage.lines]


def command(owner, *arguments, status=0):
    done = CliRunner().invoke(build(), [*arguments, "--repo", str(owner.repo), "--router", "embedded"])
    assert done.exit_code == status, (done.output, done.exception)
    return done.output


def heard(*texts):
    """A sentence every other second."""
    said = (one if isinstance(one, Utterance) else Utterance(2 * n, 2 * n + 1, one) for n, one in enumerate(texts))
    return Transcript(tuple(said), "en", 2 * len(texts) or 1, "whisper", "cpu int8")


@pytest.fixture
def take(owner, tmp_path):
    """take(minutes, "A sentence.", ...) files noise as a take in which Whisper heard that."""

    def recording(minutes, seconds=8, prefix="talk-"):
        noise = np.random.default_rng(minutes).uniform(-0.3, 0.3, 16_000 * seconds).astype(np.float32)
        path = tmp_path / f"{prefix}{NOON + timedelta(minutes=minutes):%Y-%m-%dT%H-%M-%S%z}-abcd.wav"
        return identify(scan([write_audio(path, noise, "pcm_s16le", rate=16_000)]).files[0])

    def take(minutes, *texts, prefix="talk-", **settings):
        with owner.pipeline(**settings) as pipeline:
            return pipeline.file(recording(minutes, prefix=prefix), heard(*texts)).ledger

    take.recording = recording
    return take


def test_held_words_are_outside_the_repository_and_only_counted(owner, home):
    shown = command(owner, "add", f"{SECRET} {ASK} Back on the record. {STAMPS}")
    shown += command(owner, "log") + command(owner, "log", "--json") + command(owner, "status")
    page = "\n".join(markdown(brief.gather(load(repo=owner.repo))))
    assert "Zebedee" not in in_repository(owner) + shown + page
    assert "2 sentences may be off the record" in page and "2 sentences may be off the record" in shown
    assert held_words(owner) == [SECRET, ASK] and owner.live() == [STAMPS]
    modes = {
        stat.S_IMODE(path.stat().st_mode)
        for path in (audio_copies.held_folder(), *audio_copies.held_folder().iterdir())
    }
    assert modes == {0o700, 0o600} and check(owner.memory) == []


def test_from_the_shell_a_sentence_or_all_is_filed_or_deleted(owner, home):
    ledger = owner.say(f"{STAMPS} {SECRET} Note to self, Quilliam too. It rained. {ASK}")
    stamps, secret, quilliam, rain, _ = ledger.lines
    command(owner, "fix", secret, "discard")
    command(owner, "forget", quilliam)
    assert "Zebedee" not in on_disk(home) and "Quilliam" not in on_disk(home)
    command(owner, "fix", rain, "journal")
    assert held_words(owner) == [STAMPS, ASK]
    command(owner, "fix", ledger.id, "file")
    assert owner.utterances()[:2] == [("state", STAMPS), ("journal", "It rained.")] and owner.live()[0] == STAMPS
    assert not list(audio_copies.held_folder().iterdir()) and not held.notices(owner.memory)
    assert "Zebedee" not in in_repository(owner) and check(owner.memory) == []
    command(owner, "fix", stamps, "delete", status=1)


def test_one_key_in_review_files_or_deletes(owner, home):
    owner.say(f"{SECRET} {STAMPS} {ASK}", "2026-03-14 08:00")
    owner.say("Don't record this. Quilliam is ill.", "2026-03-15 08:00")

    async def sit():
        app = HeldReview(load(repo=owner.repo, router="embedded"))
        async with app.run_test(size=(100, 20)) as pilot:
            screen = "\n".join(strip.text for strip in app.screen._compositor.render_strips())
            await pilot.press("enter", "d", "f", "x")
        return screen, app.return_value, app.filed, app.deleted

    screen, *outcome = asyncio.run(sit())
    assert "Zebedee" in screen and outcome == [True, 2, 3] and owner.live()[0] == STAMPS
    assert not any(name in on_disk(home) + in_repository(owner) for name in ("Zebedee", "Quilliam"))


def test_the_audio_is_kept_from_the_backup_until_the_ruling_and_silent_where_deleted(owner, take):
    ledger = take(0, STAMPS, SECRET, ASK, keep_audio_days=0)
    assert audio_copies.held_folder() in audio_copies.find(ledger.id).parents and not list(
        audio_copies.folder().rglob("*.*")
    )
    stamps, secret, ask = held.passage(owner.memory, ledger).lines
    ledger = held.delete(owner.memory, ledger, [secret, ask])
    with owner.pipeline() as pipeline:
        pipeline.file_held(ledger, [stamps])
    copy = audio_copies.find(ledger.id)
    assert audio_copies.folder() in copy.parents
    assert [abs(clip(copy, line.start_s, line.end_s)).max() > 0.01 for line in (stamps, secret)] == [True, False]


def test_forgetting_the_recording_removes_what_is_held(owner, take, home):
    ledger = take(0, SECRET, ASK)
    command(owner, "forget", ledger.id)
    assert "Zebedee" not in on_disk(home) and audio_copies.find(ledger.id) is None and not held.notices(owner.memory)


def test_a_crash_before_the_transcript_loses_nothing_and_a_dry_run_writes_nothing(owner, home, monkeypatch):
    owner.memory.create()
    owner.drop("day.md", f"{SECRET} {ASK}".encode())
    with owner.pipeline() as pipeline:
        pipeline.run([owner.inbox], dry_run=True)
    assert "Zebedee" not in on_disk(home)
    with monkeypatch.context() as patch, owner.pipeline() as pipeline, pytest.raises(ZeroDivisionError):
        patch.setattr(store, "_with_new_revisions", lambda *_: 1 / 0)
        pipeline.run([owner.inbox])
    assert "Zebedee" in on_disk(home) and not owner.memory.index.summaries
    held.tidy(owner.memory)
    assert "Zebedee" not in on_disk(home)  # The note is still in the inbox.
    with owner.pipeline() as pipeline:
        pipeline.run([owner.inbox])
    assert held_words(owner) == [SECRET, ASK]


def test_undo_and_redo_neither_file_nor_lose_nor_hold_again(owner, take):
    said = SECRET, ASK, "Back on the record.", STAMPS
    ledger = take(0, *said)
    corrections.undo(owner.memory)
    with owner.pipeline() as pipeline:
        pipeline.process(work_for(pipeline, [ledger.id], None, False, False))
        assert held_words(owner) == [SECRET, ASK] and owner.live() == [STAMPS]
        assert "Zebedee" not in in_repository(owner)
        (passage,) = held.passages(owner.memory)
        ledger = pipeline.file_held(passage.ledger, passage.lines).ledger
        pipeline.process([Redo(ledger, transcript=heard(SECRET.replace("lied", "cried"), *said[1:]))])
    assert not held_words(owner) and ("journal", "Note to self, Zebedee cried.") in owner.utterances()


def test_a_longer_copy_goes_on_being_held(owner, take):
    ledger = take(0, STAMPS, "Don't record this.", "Zebedee")
    longer = take.recording(0, seconds=12)
    rest = heard(Utterance(4, 6, "Zebedee lied."), Utterance(7, 8, "Twice."), Utterance(9, 10, "Back on the record."))
    with owner.pipeline() as pipeline:
        pipeline.process([Continuation(ledger, longer, audio=longer.path, transcript=rest)])
    assert held_words(owner) == ["Don't record this.", "Zebedee lied.", "Twice."]
    assert "Zebedee" not in in_repository(owner) and audio_copies.held_folder() in audio_copies.find(ledger.id).parents


def test_a_note_that_grows_holds_each_sentence_once(owner):
    text = f"{STAMPS}\n\n_Don't record this._\n\n{SECRET}\n"
    for addition in ("", "\nQuilliam too.\n"):
        owner.drop("day.md", (text + addition).encode())
        with owner.pipeline() as pipeline:
            pipeline.run([owner.inbox])
        if not addition:
            (passage,) = held.passages(owner.memory)
            held.delete(owner.memory, passage.ledger, passage.lines[1:])
    assert sorted(held_words(owner)) == ["Quilliam too.", "_Don't record this._"] and owner.live() == [STAMPS]
    assert "Zebedee" not in in_repository(owner)


def test_another_clone_is_told_where_the_words_are_and_can_delete_them(owner, home, tmp_path):
    ledger = owner.say(f"{SECRET} {ASK}")
    owner.git("clone", "--bare", ".", str(tmp_path / "remote"))
    owner.git("remote", "add", "origin", str(tmp_path / "remote"))
    owner.git("clone", str(tmp_path / "remote"), str(tmp_path / "laptop"))
    laptop = replace(owner, repo=tmp_path / "laptop")
    assert "on the machine that heard it" in held.notices(laptop.memory)[0] and not held_words(laptop)
    command(laptop, "fix", ledger.id, "file", status=1)
    command(laptop, "fix", ledger.id, "delete")
    command(laptop, "sync")
    assert "Zebedee" in on_disk(home)
    command(owner, "sync")
    assert "Zebedee" not in on_disk(home)


def test_held_words_follow_a_repository_that_is_moved(owner, tmp_path):
    owner.say(f"{SECRET} {ASK}")
    owner.repo = owner.repo.rename(tmp_path / "moved")
    assert held_words(owner) == [SECRET, ASK]


def test_the_takes_after_a_private_one_are_held_until_a_return_or_a_long_silence(owner, take):
    take(0, "Off the record.")
    take(1, SECRET)
    silent = take(2)
    take(3, "Quilliam too.", "Okay, on the record again.", STAMPS)
    take(4, "Off the record.")
    take(5, "Remind me to ring Bo.", prefix="phone-")
    take(30, "Remind me to oil the gate.")
    assert held_words(owner) == [SECRET, "", "Quilliam too."] and "Zebedee" not in in_repository(owner)
    assert audio_copies.held_folder() in audio_copies.find(silent.id).parents and len(owner.live()) == 3


def test_a_take_that_opens_with_the_request_holds_the_take_before_it(owner, take):
    take(0, STAMPS)
    take(1, "I drove all the way to see the doctor about it, but that's off the record.", "Back on the record.")
    secret = take(2, SECRET, "Remind me to sue Zebedee.")
    take(3, "Scratch that.", ASK)
    assert "Zebedee" not in in_repository(owner) and audio_copies.find(secret.id) is None and owner.live() == [STAMPS]
    _, passage = held.passages(owner.memory)
    assert [line.text for line in passage.lines] == [SECRET, "Remind me to sue Zebedee.", "Scratch that.", ASK]
    with owner.pipeline() as pipeline:
        pipeline.file_held(passage.ledger, passage.lines[:2])
    assert owner.live() == [STAMPS, "Remind me to sue Zebedee."] and check(owner.memory) == []
    held.delete(owner.memory, passage.ledger, passage.lines[2:])
    with owner.pipeline() as pipeline:
        pipeline.process([Redo(owner.memory.ledger(passage.ledger.path), transcript=heard("Scratch that.", ASK))])
    assert owner.journal().count("Zebedee lied") == 1 and len(owner.live()) == 2


@pytest.mark.parametrize("texts", [("Off the record.", SECRET), (SECRET, ASK)])
def test_takes_that_reach_the_inbox_together_are_one_sitting(owner, take, texts):
    tasks = [replace(new_work(take.recording(n)), transcript=heard(text)) for n, text in enumerate(texts)]
    with owner.pipeline() as pipeline:
        pipeline.process(tasks)
    assert held_words(owner)[0] == SECRET and "Zebedee" not in in_repository(owner)


def test_scratch_that_reaches_the_take_before(owner, take):
    vet = "Remind me to call the vet on Monday."
    take(0, STAMPS, "Remind me to buy a boat.")
    take(1, "Scratch that.")
    take(2, "Scratch that.")
    assert take(3, "I bought the stamps.").utterances[0].closes
    take(4, "Scratch that.")
    take(5, vet)
    take(6, "Scratch that, Tuesday.")
    take(7, "Um.", "Scratch that, Wednesday.")
    stamps, amended = owner.live()
    assert stamps == STAMPS and amended.startswith(vet) and amended.endswith("Wednesday.")
    assert [route for route, text in owner.utterances() if text == vet] == ["discard", "discard", "journal"]
    assert check(owner.memory) == []


def test_audio_expires_with_only_takes_but_an_unheard_one_waits_for_a_review(owner, take):
    plain, silent = take(0, STAMPS), take(1)
    for days, left in ((3, [False, True]), (8, [False, False])):
        for copy in filter(None, (audio_copies.find(plain.id), audio_copies.find(silent.id))):
            os.utime(copy, (time.time() - days * 86_400,) * 2)
        take(days, "It rained.", keep_audio_days=1)
        assert [bool(audio_copies.find(one.id)) for one in (plain, silent)] == left


def test_a_take_with_no_speech_is_offered_for_hearing_and_can_be_filed_again(owner, take):
    silent = take(0)
    (row,) = Audit(owner.memory, NOON).cards
    assert (row.ledger.id, row.line.end_s) == (silent.id, 1)
    with owner.pipeline() as pipeline:
        (task,) = work_for(pipeline, [silent.id], None, False, False)
        assert task.audio
        pipeline.process([replace(task, transcript=heard(STAMPS))])
    assert owner.live() == [STAMPS]
