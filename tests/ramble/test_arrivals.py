"""Files that come twice in one form or another, and are filed once."""

import re

import numpy as np
import pytest

from ramble.config import load
from ramble.errors import RambleError
from ramble.memory import lookup
from ramble.memory.check import check
from ramble.memory.forget import forget
from ramble.privacy import audio_copies, forgetting
from scripts.voice import write_audio
from tests.ramble.clones import meet, two_machines

WALK = ("Note to self, the heron was back on the river.", "Remind me to call the plumber.")


def run(owner, said=None, **settings):
    with owner.pipeline(print if said is None else said.append, **settings) as pipeline:
        return pipeline.run([owner.inbox])


def test_a_memo_that_the_phone_sends_again_is_archived_once(owner, tmp_path):
    for words in ("It rained.", "It rained.", "We swam.", "We swam."):
        owner.drop("note.txt", f"Note to self, {words}".encode())
        run(owner, archive=tmp_path / "archive")
        assert not list(owner.inbox.iterdir())
    assert sorted(path.name for path in (tmp_path / "archive").iterdir()) == ["note (2).txt", "note.txt"]
    assert len(owner.utterances()) == 2


def test_a_recording_that_gets_a_tag_is_the_same_recording(owner, sound, hears):
    hears(*WALK)
    memo = sound("Voice 003.m4a")
    sound("titled copy.m4a", title="Hill")
    run(owner)
    audio_copies.delete(next(owner.memory.ledgers()).id)
    sound(memo.name, title="Hill walk")
    assert not run(owner).recordings and len(owner.utterances()) == len(WALK)
    sound(memo.name, title="Hill walk", seed=2)
    assert run(owner).recordings == 1


@pytest.mark.parametrize("copy_kept", [True, False])
def test_so_is_one_that_an_older_release_filed(owner, sound, hears, copy_kept):
    hears(*WALK)
    sound("Voice 003.m4a")
    run(owner)
    ledger = next(owner.memory.ledgers())
    path = owner.repo / ledger.path
    path.write_text(re.sub(r"sound: .*\n", "", path.read_text()))
    if not copy_kept:
        audio_copies.delete(ledger.id)
    sound("Voice 003.m4a", title="Hill walk")
    assert not run(owner).recordings
    sound("Voice 004.m4a", seed=2, age_s=600)
    assert run(owner).recordings == 1


@pytest.mark.parametrize("first", ["both", "audio", "text"])
def test_a_recorders_own_transcript_is_not_filed_as_well(owner, sound, hears, first):
    hears(*WALK)
    misheard = b"Note to self the herring was back on the river. Remind me to call the plumber."
    arrivals = {"audio": lambda: sound("Voice 003.m4a"), "text": lambda: owner.drop("Voice 003.txt", misheard)}
    for kind in sorted(arrivals, key=lambda kind: kind != first):
        arrivals[kind]()
        if kind == first:
            run(owner)
    assert not run(owner).problems
    assert (owner.journal().count("on the river"), len(owner.live())) == (1, 1)
    assert ("heron" in owner.journal()) == (first != "text")


def test_a_transcript_does_not_bring_in_what_was_off_the_record_but_another_note_is_filed(owner, sound, hears):
    said = (WALK[0], "Off the record.", "I am thinking of leaving my job at the end of the summer, whatever happens.")
    hears(*said)
    sound("Voice 003.m4a")
    owner.drop("Voice 003_text.txt", " ".join(said).replace("Off the", "Of the").encode())
    owner.drop("Voice 003.md", b"Note to self, this one is for the book.")
    run(owner)
    assert "leaving" not in owner.journal() and "for the book" in owner.journal()


def test_two_machines_that_filed_it_with_different_tags_keep_it_once(tmp_path, owner, sound, hears):
    box, laptop = two_machines(tmp_path)
    hears(*WALK)
    for clone, title in ((box, ""), (laptop, "Hill walk")):
        memo = sound(f"{title or 'Voice 003'}.m4a", title=title)
        run(clone)
        memo.unlink()
    meet(box, laptop)
    assert len(laptop.utterances()) == len(WALK) and len(laptop.live()) == 1


def test_a_wav_that_grows_under_a_stale_header_is_continued(owner, hears, tmp_path):
    hears(*WALK)
    start = write_audio(tmp_path / "a.wav", np.full(16_000, 0.1), "pcm_s16le", 16_000).read_bytes()
    for content in (start, start + b"\1\2" * 16_000):
        owner.drop("a.wav", content)
        assert run(owner).recordings == 1
    assert len(list(owner.memory.ledgers())) == 1


def note_then_audio(owner, sound, hears, *heard, meanwhile=lambda: None):
    owner.drop("Voice 003.txt", " ".join(WALK).encode())
    run(owner)
    meanwhile()
    hears(*heard)
    sound("Voice 003.m4a")
    run(owner)
    return lookup.recording(owner.memory, "Voice 003.m4a")


def test_what_the_recorders_transcript_lacks_is_filed_however_it_begins(owner, sound, hears):
    note_then_audio(owner, sound, hears, *WALK, "Remind me to buy milk.")
    assert owner.live() == [WALK[1], "Remind me to buy milk."]


@pytest.mark.parametrize("name", ["Voice 003.txt", "Voice 003.m4a"])
def test_forgetting_reaches_both_a_recorders_transcript_and_its_audio(owner, sound, hears, name):
    audio = note_then_audio(owner, sound, hears, *WALK)
    forget(owner.memory, lookup.recording(owner.memory, name).utterances[0].id)
    forgetting.finish(load(repo=owner.repo), owner.memory, print)
    assert audio_copies.find(audio.id) and not audio_copies.untouched(audio.id)
    assert [line.route for line in owner.memory.ledger(audio.path).lines.values()] == ["forgotten", "discard"]
    assert "heron" not in owner.git("log", "--all", "-p") and owner.live() == [WALK[1]] and not check(owner.memory)


@pytest.mark.parametrize("routed_by_then", ["neither", "text", "text, and audio elsewhere"])
def test_forgetting_a_recorders_transcript_reaches_audio_that_waited(tmp_path, owner, sound, hears, routed_by_then):
    box, laptop = two_machines(tmp_path)
    said = ("The heron was back on the river.", "The water was very high all week.")
    owner.drop("Voice 003.txt", " ".join(said).encode())
    run(box, router="ollama" if routed_by_then == "neither" else "embedded")
    hears(*said, "We swam.")
    sound("Voice 003.m4a")
    run(box, router="ollama")
    audio = lookup.recording(box.memory, "Voice 003.m4a")
    assert audio.waiting
    if routed_by_then == "neither":
        run(box)
    elif routed_by_then != "text":
        meet(box, laptop)
        run(laptop)

    forget(box.memory, next(iter(lookup.recording(box.memory, "Voice 003.txt").lines)))
    forgetting.finish(load(repo=box.repo), box.memory, print)
    assert audio_copies.find(audio.id) and not audio_copies.untouched(audio.id)
    assert not check(box.memory)
    if routed_by_then == "text":
        run(box)
    meet(box, laptop)
    lines = list(box.memory.ledger(audio.path).lines.values())
    assert lines[0].route == "forgotten" and b"heron" not in b"".join(box.committed().values())
    assert sorted(text for _, text in box.utterances() if text) == [said[1], "We swam."]


def test_audio_is_not_called_forgotten_while_its_words_wait_in_the_recorders_transcript(tmp_path):
    box, _ = two_machines(tmp_path)
    text = box.file("text", "The heron was back.", waiting=True)
    audio = box.file("audio", "The heron was back?", text="", echoes=(*text.lines,))
    with pytest.raises(RambleError, match=f"{text.source} has not been routed"):
        forget(box.memory, audio.id)
    assert box.memory.ledger(audio.path).lines == audio.lines and not box.memory.forgetting()


@pytest.mark.parametrize("whole", [False, True])
def test_audio_that_comes_after_a_forget_does_not_bring_the_words_back(owner, sound, hears, whole):
    def forget_it():
        note = lookup.recording(owner.memory, "Voice 003.txt")
        forget(owner.memory, note.id if whole else note.utterances[0].id)

    audio = note_then_audio(owner, sound, hears, *WALK, meanwhile=forget_it)
    assert len(audio.held) == 1 + whole and b"heron" not in b"".join(owner.files().values())


def test_a_recording_that_is_named_after_its_transcripts_words_loses_that_name(owner, sound, hears):
    owner.drop("The heron was back.txt", " ".join(WALK).encode())
    run(owner)
    hears(*WALK, "Note to self, we swam.")
    sound("The heron was back.m4a")
    run(owner)
    forget(owner.memory, lookup.recording(owner.memory, "The heron was back.txt").utterances[0].id)
    assert "we swam" in owner.journal() and b"heron" not in b"".join(
        owner.files()[one] for one in owner.git("ls-files").split()
    )


def test_a_name_and_a_length_that_several_old_recordings_share_prove_nothing(owner, sound, hears):
    hears(*WALK)
    for seed in (1, 2):
        sound("memo.m4a", seed=seed, age_s=9000 * seed)
        run(owner)
    for ledger in list(owner.memory.ledgers()):
        path = owner.repo / ledger.path
        path.write_text(re.sub(r"sound: .*\n", "", path.read_text()))
        audio_copies.delete(ledger.id)
    sound("memo.m4a", seed=3)
    assert run(owner).recordings == 1
