"""Recordings, from the inbox to the commit, through the real Whisper."""

import os
import time

import jiwer
import pytest

from ramble.filing.redo import work_for
from ramble.memory import corrections
from ramble.privacy import audio_copies
from transcribe.audio import clip

WALK = [
    "The river was very still this morning.",
    "I need to call the dentist about my appointment.",
    "My grandmother kept bees in her garden.",
    "We watched the boats come in until it was dark.",
    "I should write to my brother more often.",
]


def run(owner, **settings):
    with owner.pipeline(**settings) as pipeline:
        return pipeline.run([owner.inbox])


def error_rate(sentences, owner):
    tidy = jiwer.Compose([jiwer.ToLowerCase(), jiwer.RemovePunctuation()])
    return jiwer.wer(tidy(" ".join(sentences)), tidy(" ".join(text for _, text in owner.utterances())))


def test_a_spoken_memo_goes_to_discard_journal_and_state_exactly_once(owner, memo):
    content = memo("Testing, testing, is this thing on?", *WALK[:2])
    original = owner.drop("Voice 260314_073100.m4a", content)
    owner.drop("broken.m4a", b"not audio at all" * 100)
    owner.drop("photo.jpg", b"\xff\xd8\xff\xe0" + bytes(range(256)))

    assert "dentist" in owner.ramble("run", "--dry-run", status=1).stdout
    assert not owner.repo.exists() and not audio_copies.folder().exists()

    done = owner.ramble("run", status=1)
    assert "broken.m4a" in done.stderr and "photo" not in done.stderr
    assert "Filed 1 recording: 1 to the journal, 1 to state, 1 discarded." in done.stdout
    log = owner.json("log")
    assert [one["route"] for one in log] == ["discard", "journal", "state"]
    assert log[0]["recorded_at"] == "2026-03-14T07:31:00+01:00"
    assert log[0]["start"] < log[0]["end"] <= log[1]["start"] < log[1]["end"] <= log[2]["start"]
    assert owner.live() == [WALK[1]] and owner.journal().count(WALK[0]) == 1
    assert audio_copies.find(log[0]["recording"]).read_bytes() == original.read_bytes() == content

    head = owner.git("rev-parse", "HEAD")
    original.rename(owner.inbox / "renamed.M4A")
    owner.drop("old/walk.sync-conflict-20260401-101010-ABCDEFG.m4a", content)
    assert "broken" not in owner.ramble("run").stderr
    assert (owner.git("rev-parse", "HEAD"), owner.git("status", "--porcelain")) == (head, "")
    (status,) = owner.json("status", status=1)
    assert list(status["failed"]) == [str(owner.inbox / "broken.m4a")] and not status["waiting_files"]

    owner.drop("broken.m4a", memo(WALK[2]))
    owner.ramble("run")
    assert len(owner.json("log")) == 4
    assert "All is well" in owner.ramble("status").stdout


def test_transcribe_prints_and_files_nothing(owner, memo):
    path = owner.drop("walk.m4a", memo(*WALK[:2]))
    (result,) = owner.json("transcribe", path, owner.inbox / "missing.wav", status=1)
    assert (result["source"], result["language"], result["warnings"]) == ("walk.m4a", "en", [])
    assert result["text"] == " ".join(one["text"] for one in result["utterances"]) == " ".join(WALK[:2])
    assert not owner.repo.exists()


def test_a_run_with_nothing_new_opens_no_file_and_loads_no_model(owner, memo, monkeypatch):
    owner.drop("walk.m4a", memo(WALK[0]))
    run(owner)
    monkeypatch.setattr("ramble.filing.find.identify", pytest.fail)
    monkeypatch.setattr("ramble.filing.resources.Resources.warm_up", lambda _: pytest.fail("a model was loaded"))
    assert run(owner).known == 1


@pytest.mark.parametrize(("suffix", "codec", "padded"), [(".mp3", "libmp3lame", False), (".wav", "pcm_s16le", True)])
def test_a_copy_that_stalls_is_continued_and_never_repeated(owner, memo, suffix, codec, padded):
    whole = memo(*WALK, suffix=suffix, codec=codec)
    with owner.pipeline() as pipeline:
        for share in (0.3, 0.68, 1):
            part = whole[: int(len(whole) * share)]
            owner.drop(f"20260314_073100{suffix}", part.ljust(len(whole), b"\0") if padded else part)
            report = pipeline.run([owner.inbox])
            assert report.recordings == 1
            assert bool(report.problems) == (share < 1) or padded
        owner.drop(f"a shorter copy{suffix}", whole[: len(whole) // 2])
        assert pipeline.run([owner.inbox]).recordings == 0
    assert error_rate(WALK, owner) < 0.05
    assert len(list(owner.memory.ledgers())) == 1
    assert [owner.journal().count(words) for words in ("very still", "my brother")] == [1, 1]
    assert owner.live().count(WALK[1]) == 1
    assert audio_copies.find(next(owner.memory.ledgers()).id).read_bytes() == whole


def test_a_whole_recording_stands_for_its_stalled_copy_in_the_same_run(owner, memo):
    whole = memo(*WALK[:3], suffix=".mp3", codec="libmp3lame")
    owner.drop("20260314_073100.mp3", whole[: len(whole) // 2])
    owner.drop("20260314_073100 (1).mp3", whole)
    assert run(owner).recordings == 1
    assert error_rate(WALK[:3], owner) < 0.05


def test_private_and_forgotten_words_are_silenced_in_the_audio_copy(owner, memo):
    secret = "Off the record, my neighbour is a terrible liar."
    owner.drop("walk.m4a", memo(WALK[0], secret, "Back on the record.", *WALK[2:4]))
    run(owner)
    (ledger,) = owner.memory.ledgers()
    assert b"liar" not in b"".join(owner.files().values())
    bees = next(line for line in ledger.utterances if "bees" in line.text)
    owner.ramble("forget", bees.id)

    copy = audio_copies.find(ledger.id)
    loud = {line.id: abs(clip(copy, line.start_s, line.end_s)).max() > 0.01 for line in ledger.lines.values()}
    assert loud == {line.id: line.route != "private" and line is not bees for line in ledger.lines.values()}
    assert "private" in [line.route for line in ledger.lines.values()]

    kept = owner.utterances()
    with owner.pipeline() as pipeline:
        pipeline.process(work_for(pipeline, [ledger.id], None, False, False))
    assert owner.utterances() == kept

    owner.ramble("forget", ledger.id)
    assert audio_copies.find(ledger.id) is None


def test_settings_archive_the_inbox_and_expire_only_filed_audio(owner, memo, tmp_path):
    owner.drop("20260301_080000.m4a", memo(WALK[0]))
    owner.drop("phone/20260302_080000.m4a", memo(WALK[2]))
    owner.drop("broken.m4a", b"not audio at all" * 100)
    archive = owner.inbox / "filed"
    run(owner, archive=archive, keep_audio_days=30)
    assert sorted(path.relative_to(owner.inbox).as_posix() for path in owner.inbox.rglob("*.m4a")) == [
        "broken.m4a",
        "filed/20260301_080000.m4a",
        "filed/phone/20260302_080000.m4a",
    ]
    filed, undone = owner.memory.ledgers()
    corrections.undo(owner.memory)
    for ledger in (filed, undone):
        os.utime(audio_copies.find(ledger.id), (time.time() - 31 * 86_400,) * 2)
    run(owner, archive=archive, keep_audio_days=30)
    assert (audio_copies.find(filed.id), bool(audio_copies.find(undone.id))) == (None, True)


def test_a_repository_inside_the_inbox_is_never_scanned(owner):
    owner.repo = owner.inbox / "repo"
    owner.drop("note.txt", b"Note to self, the tide was out.")
    assert [run(owner).recordings for _ in range(2)] == [1, 0]


def test_files_as_real_recorders_save_them_are_all_filed_and_dated(owner, shared):
    with owner.pipeline(whisper="tiny") as pipeline:
        pipeline.run([shared / "recordings"])
    filed = {ledger.source: ledger for ledger in owner.memory.ledgers() if ledger.kind == "audio"}
    assert filed.keys() == {path.name for path in (shared / "recordings").iterdir()} - {"README.md", "manifest.tsv"}
    assert filed["iphone-voice-memo.m4a"].recorded_at.isoformat() == "2021-01-02T18:42:46+01:00"
    assert filed["zoom-h4n-bwf.wav"].recorded_at.isoformat() == "2023-11-05T17:54:35+01:00"
    assert filed["whatsapp-voice-note.oga"].utterances and not filed["zoom-h4n-bwf.wav"].utterances
