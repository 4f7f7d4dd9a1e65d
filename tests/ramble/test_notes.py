"""Text from a phone's dictation or notes app."""

import os

import pytest

TIDE, STAMPS = "The tide was out.", "Remind me to buy stamps."


def run(owner, warn=print):
    with owner.pipeline(warn) as pipeline:
        return pipeline.run([owner.inbox])


def texts(owner):
    return sorted(text for _, text in owner.utterances())


@pytest.mark.parametrize("case", [str, str.lower])
def test_a_thought_a_line_needs_no_full_stops(owner, case):
    owner.say(case("Had a good walk\nOff the record\nI am leaving my job\nBack on the record\nRemind me to buy milk"))
    assert b"leaving" not in b"".join(owner.files().values())
    assert owner.live() == [case("Remind me to buy milk")]


def test_wrapped_lines_stay_one_sentence(owner):
    sentences = [
        "I walked to the old bridge.",
        "It was the first time since the winter that I had gone there with Ana.",
    ]
    owner.say(f"{sentences[0].replace(' old', chr(10) + 'old')}\n{sentences[1].replace(' Ana', chr(10) + 'Ana')}")
    assert texts(owner) == sentences


def test_a_markdown_note_opens_only_its_open_tasks(owner):
    owner.drop("day.md", b"---\ntags: daily\n---\n# Monday\n\n- [x] Call the dentist\n- [ ] Pay the gas bill\n\n---\n")
    run(owner)
    assert owner.utterances() == [
        ("discard", "tags: daily"),
        ("journal", "Monday"),
        ("journal", "Call the dentist"),
        ("state", "Pay the gas bill"),
    ]


def test_a_note_that_grows_or_is_edited_files_each_sentence_once(owner):
    for text in (
        f"\ufeff{TIDE}\r\n{STAMPS}\r\n",
        f"{TIDE} {STAMPS} It rained.",
        f"{TIDE} {STAMPS} We sang. It rained.",
    ):
        owner.drop("Notes.md", text.encode())
        run(owner)
    assert texts(owner) == ["It rained.", STAMPS, TIDE, "We sang."]


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize(
    "mark", [" copy", " (1)", ".sync-conflict-20260401-101010-ABCDEFG", " (Ana's conflicted copy)"]
)
def test_a_copy_of_a_note_adds_only_what_it_alone_has(owner, mark, together):
    owner.drop("2026-03-14.txt", f"{TIDE} {STAMPS}".encode())
    if not together:
        run(owner)
    owner.drop(f"2026-03-14{mark}.txt", f"{TIDE} {STAMPS} It rained.".encode())
    run(owner)
    assert texts(owner) == ["It rained.", STAMPS, TIDE]


def test_the_same_words_are_a_copy_unless_their_name_holds_another_time(owner):
    for name, filed in (("20260314_080000.txt", 1), ("renamed.txt", 0), ("20260315_080000.txt", 1)):
        owner.drop(name, TIDE.encode())
        assert run(owner).recordings == filed


def test_the_same_words_days_later_are_not_passed_over_in_silence(owner):
    os.utime(owner.drop("monday.txt", STAMPS.encode()), (1.7e9, 1.7e9))
    run(owner)
    owner.drop("next monday.txt", STAMPS.encode())
    said = []
    assert run(owner, said.append).recordings == run(owner, said.append).recordings == 0
    assert len(said) == 1 and "next monday.txt is taken for a copy" in said[0]


def test_namesakes_in_two_folders_are_two_notes(owner):
    for folder, text in (("monday", f"I took my pills. {TIDE}"), ("tuesday", "I took my pills. It rained.")):
        owner.drop(f"{folder}/note.txt", text.encode())
        run(owner)
    assert texts(owner) == ["I took my pills.", "I took my pills.", "It rained.", TIDE]


@pytest.mark.parametrize("step", [7, 18, 40])
def test_a_note_that_is_saved_in_mid_sentence_ends_as_if_it_had_come_whole(owner, step):
    whole = [TIDE, "Remind me to ring the vet about the cat.", "And then I walked home along the canal."]
    text = " ".join(whole)
    for end in [*range(step, len(text), step), len(text)]:
        owner.drop("walk.txt", text[:end].encode())
        assert not run(owner).problems
    owner.drop("walk.txt", f"We sang. {text}".encode())
    run(owner)
    assert texts(owner) == sorted([*whole, "We sang."])
    assert owner.live() == [whole[1]]
    owner.ramble("check")
