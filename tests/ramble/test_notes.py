"""Text from a phone's dictation or notes app."""

import os
import time
from dataclasses import replace
from pathlib import Path

import pytest

from capture import typed
from ramble.config import load
from ramble.filing import prose, report
from ramble.memory import corrections
from ramble.memory.check import check
from ramble.memory.forget import forget
from ramble.memory.purge import purge
from ramble.memory.spelling import corrects
from ramble.privacy import held
from ramble.ritual.remains import what_remains
from route import Phrases
from tests.ramble.clones import meet, two_machines

TIDE, STAMPS = "The tide was out.", "Remind me to buy stamps."
TABLETS = "Took my tablets."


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


@pytest.mark.parametrize(
    "note, marked",
    [
        ("1. [x] Renew it\n2. [ ] Order ink. Black.", "journal: Renew it|state: Order ink.|Black."),
        ("Errands\n2) [ ] Ink\n* [-] Gym\n+ [/] Tax", "Errands|state: Ink|journal: Gym|state: Tax"),
        ("> [!todo]\n> - [X] Pay ✅ 2026-03-14\n\n>5 km", "[!todo]|journal: Pay|>5 km"),
        ("- [x] Trip\n  - Book it\n  - [ ] Pack\nBuy milk", "journal: Trip|journal: Book it|state: Pack|Buy milk"),
        ("- DONE Pay\n- TODO Ring\n☑ Post\n☐ Iron\n• Jam", "journal: Pay|state: Ring|journal: Post|state: Iron|Jam"),
        ("- [ ] ~~Call Jo. Call Al.~~\n- <s>Jam</s>", "journal: Call Jo.|journal: Call Al.|journal: Jam"),
        ("~~Buy milk.~~ Ring on ~~Monday~~ Friday.", "journal: Buy milk.|Ring on ~~Monday~~ Friday."),
        ("```md\n- [ ] Pay\n```\n~~~\nRing\n~~~\nBuy jam", "journal: - [ ] Pay|journal: Ring|Buy jam"),
        ("Jam\n\n    - [ ] Pay\n\n~~~~~\nRing", "Jam|journal: - [ ] Pay|Ring"),
        ("<!-- Pay -->\n%%\n- [ ] Ring\n%%", "journal: <!-- Pay -->|journal: %%|journal: - [ ] Ring|journal: %%"),
        ("Plans\n===\n## Monday ##\nbuy milk\n---\nRing", "journal: Plans|journal: Monday|buy milk|Ring"),
        ("1. Ring Jo\n2. Pay\n\nAnd\n\n3. Mai war warm", "Ring Jo|Pay|And|3. Mai war warm"),
        (
            "--- \ndate created: 1\n\ntags:\n- a\n...\t\nRing",
            "discard: date created: 1|discard: tags:|discard: - a|Ring",
        ),
        ('+++\ntitle = "A"\n+++\nRing', 'discard: title = "A"|Ring'),
        ("---\n- Buy milk\n---\n[jam]: two", "Buy milk|[jam]: two"),
    ],
)
def test_what_markdown_says_of_each_sentence(note, marked):
    recording = replace(typed(note), source="note.md", path=Path("note.md"))
    found = prose.marked_sentences(recording, Phrases())
    assert "|".join(f"{route}: {words}" if route else words for words, route in found) == marked


def test_an_open_box_is_a_task_whatever_its_words(owner):
    save(owner, "day.md", "1. [x] I need to renew the permit\n2. [ ] The tide was out\n3. [ ] Ink on Friday")
    tide, ink = owner.memory.state().live
    assert (tide.text, ink.text, ink.due.weekday()) == ("The tide was out", "Ink on Friday", 4)


def test_a_task_that_was_filed_ticked_opens_once_it_is_unticked(owner):
    for note in ("- [x] Milk\n- [ ] Ink", "- [ ] Milk\n- [ ] Ink", "- [ ] Milk\n- [ ] Ink\n\nIt rained."):
        save(owner, "shopping.md", note)
    assert sorted(owner.live()) == ["Ink", "Milk"] and texts(owner).count("Milk") == 2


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


def days_ago(owner, days, name, *sentences):
    os.utime(owner.drop(name, " ".join(sentences).encode()), (time.time() - 60 - days * 86400,) * 2)


@pytest.mark.parametrize("name, together", [("new.txt", True), ("monday 2.txt", False), ("week 2/monday.txt", False)])
def test_the_same_words_in_a_new_note_a_week_later_are_filed(owner, name, together):
    days_ago(owner, 7, "monday.txt", TABLETS)
    if not together:
        run(owner)
    days_ago(owner, 0, name, TABLETS)
    run(owner)
    assert texts(owner) == [TABLETS, TABLETS]


def test_a_copy_is_known_by_its_name_its_time_or_its_length(owner):
    long = " ".join(f"We passed bridge {number}." for number in range(12))
    days_ago(owner, 7, "monday.txt", TABLETS)
    days_ago(owner, 7, "walk.txt", long)
    run(owner)
    (owner.inbox / "monday.txt").rename(owner.inbox / "tablets.txt")
    days_ago(owner, 0, "monday (1).txt", TABLETS)
    days_ago(owner, 0, "canal.txt", long)
    said = []
    assert run(owner, said.append).recordings == run(owner, said.append).recordings == 0
    assert len(said) == 2 and all("is taken for a copy" in one for one in said)


def test_words_that_left_a_note_long_ago_are_new_when_they_return(owner):
    for days, text in ((7, TABLETS), (6, TIDE), (0, TABLETS), (0, TIDE)):
        days_ago(owner, days, "dictation.txt", text)
        run(owner)
    assert texts(owner) == [TIDE, TABLETS, TABLETS]


def test_a_correction_can_be_changed_back_but_not_by_an_old_copy(owner):
    seven, eight = (f"Remind me to ring Ana at {hour}." for hour in (7, 8))
    saves = (("a", seven, seven), ("a", eight, eight), ("a (1)", seven, eight), ("a", seven, seven))
    for number, (name, said, live) in enumerate(saves):
        days_ago(owner, (3 - number) / 100, f"{name}.txt", TIDE, said, *["It rained."] * (name != "a"))
        run(owner)
        assert owner.live() == [live]


def test_ramble_s_own_files_are_passed_over(owner):
    owner.say(f"{TIDE} {STAMPS}")
    for path in (path for path in owner.repo.rglob("*") if path.suffix in (".md", ".txt")):
        owner.drop(f"copy of {path.name}", path.read_bytes().replace(b"\n", b"\r\n"))
    assert len(list(owner.inbox.iterdir())) >= 7 and not run(owner).recordings
    row = next(row for row in (owner.repo / "state.md").read_text().splitlines() if STAMPS in row)
    save(owner, "plan.md", f"It rained.\n{row}\n")
    assert texts(owner) == ["It rained.", STAMPS, TIDE]


def test_a_list_that_is_cleared_out_files_nothing_again(owner):
    lines = [f"We passed the {thing}." for thing in ("mill", "church", "weir", "school", "forge", "quarry")]
    save(owner, "day.txt", *lines)
    save(owner, "day.txt", *lines[:2], TIDE)
    assert texts(owner) == sorted([*lines, TIDE])


TYPO = STAMPS.replace("stamps", "stmaps")


@pytest.mark.parametrize(
    "first, then, days",
    [
        (["day.txt", TYPO], ["day.txt", STAMPS], 7),
        (["day.txt", TIDE, TYPO], ["day.txt", "We sang.", "The tide was out", "\n" + STAMPS], 0),
        (["day.txt", TIDE, TYPO], ["day (conflicted copy).txt", TIDE, STAMPS], 1),
        ([f"{TYPO}txt", TYPO, TIDE], [f"{STAMPS}txt", STAMPS, TIDE], 2),
    ],
)
def test_a_corrected_sentence_supersedes_and_keeps_its_item(owner, first, then, days):
    days_ago(owner, days, *first)
    run(owner)
    (item,) = owner.memory.state().live
    (owner.inbox / first[0]).unlink()
    days_ago(owner, 0, *then)
    assert "corrected" in run(owner).summary()
    save(owner, *then, "It rained.")
    assert [(one.id, one.text, one.since) for one in owner.memory.state().live] == [(item.id, STAMPS, item.since)]
    assert texts(owner) == sorted([*map(str.strip, then[1:]), "It rained."])
    assert "stmaps" not in (owner.repo / "state.md").read_text() and not check(owner.memory)


def test_a_transcript_that_waits_is_corrected_too_and_undo_takes_a_correction_back(owner):
    for days, text in ((2, TYPO), (1, STAMPS)):
        days_ago(owner, days, "day.txt", TIDE, text)
        with owner.pipeline(router="ollama") as pipeline:
            pipeline.run([owner.inbox])
    save(owner, "day.txt", TIDE, STAMPS.replace("stamps", "Stamps"))
    assert owner.live() == [STAMPS.replace("stamps", "Stamps")]
    corrections.undo(owner.memory)
    assert texts(owner) == [STAMPS, TIDE] and not check(owner.memory)


def test_a_correction_finds_a_hidden_task_or_date_and_reopens_nothing(owner):
    vet, bins = "Remind me to ring the vet on Friday.", "Remind me to put the bins out."
    save(owner, "day.md", TYPO, vet.replace("Friday", "Fridya"), "\n# " + bins)
    corrections.done(owner.memory, "stmaps")
    save(owner, "day.md", STAMPS, vet, "\n" + bins.replace("put", "put all"))
    first, second = owner.memory.state().live
    assert (first.text, first.due.weekday(), second.text) == (vet, 4, bins.replace("put", "put all"))


def test_versions_that_arrive_together_or_as_an_icloud_copy_file_each_sentence_once(owner):
    days_ago(owner, 0.01, "day.txt", TIDE, TYPO)
    days_ago(owner, 0.005, "day (1).txt", TIDE, STAMPS)
    days_ago(owner, 0, "day 2.txt", TIDE, STAMPS, "We sang.")
    run(owner)
    assert texts(owner) == [STAMPS, TIDE, "We sang."]


@pytest.mark.parametrize(
    "old, new, signs_needed",
    [
        ("Call teh dentst", "call the dentist.", 0),
        ("I saw the the heron.", "I saw the heron.", 0),
        ("Ring Siobhan to day.", "Ring Siobhán today.", 0),
        ("We went their.", "We went there.", 1),
        ("I need call Ana.", "I need to call Ana.", 1),
        ("Call the dentust.", "Call the dentist.", 0),
        ("Remind me to call Tom.", "Remind me to call Tim.", 2),
        ("Buy beer.", "Buy beef.", 2),
        ("买牛奶", "买牛肉", 2),
        ("Took 2 tablets.", "Took 3 tablets.", 2),
        ("Buy milk.", "Buy milk and eggs.", 2),
        ("Buy milk and eggs.", "Buy milk.", None),
        ("Remind me to buy milk.", "Remind me to buy eggs.", None),
        ("Swam on Monday.", "Swam on Sunday.", None),
    ],
)
def test_what_counts_as_a_correction(old, new, signs_needed):
    assert next((signs for signs in range(3) if corrects(old, new, signs)), None) == signs_needed


def test_a_note_that_is_used_again_for_a_like_task_keeps_both(owner):
    tasks = ["Remind me to call Tom.", "Remind me to call Tim."]
    for task in tasks:
        save(owner, "dictation.txt", task)
    assert owner.live() == tasks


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


SECRET = "Zebedee owes me for the horse."


def save(owner, name, *sentences):
    owner.drop(name, " ".join(sentences).encode())
    said = []
    assert not run(owner, said.append).problems
    return said


def forget_secret(owner):
    (line,) = [line for ledger in owner.memory.ledgers() for line in ledger.utterances if line.text == SECRET]
    forget(owner.memory, line.id)


def on_file(owner):
    return b"".join(owner.files().values())


def held_texts(owner):
    return [line.text for passage in held.passages(owner.memory) for line in passage.lines]


@pytest.mark.parametrize("opening", [f"Off the record. {SECRET}", f"{SECRET} Keep that off the record."])
def test_a_note_named_after_words_that_are_off_the_record_gets_a_neutral_name(owner, opening):
    note = [opening, "Back on the record.", TIDE, STAMPS]
    said = save(owner, "Zebedee owes me.txt", *note)
    said += save(owner, "Zebedee owes me.txt", *note, "It rained.")
    said += save(owner, "Zebedee owes me (1).txt", *note[1:], "It rained.", "We sang.")
    os.utime(owner.drop("Zebedee owes me copy.txt", " ".join(note).encode()), (2e9, 2e9))
    run(owner, said.append)
    assert len({ledger.source for ledger in owner.memory.ledgers()}) == 1
    assert [texts(owner).count(text) for text in (TIDE, STAMPS, "It rained.", "We sang.")] == [1] * 4
    assert said and "Zebedee" not in "".join(said) + owner.git("log", "-p") and b"Zebedee" not in on_file(owner)


@pytest.mark.parametrize(
    "name, later",
    [
        ("day.txt", ["The tide was in.", SECRET, "It poured.", "We hummed."]),
        ("renamed.txt", ["The tide was in.", SECRET, "It rained.", "We sang."]),
    ],
)
def test_a_forgotten_sentence_does_not_return_with_a_later_version(owner, name, later):
    save(owner, "day.txt", TIDE, SECRET, "It rained.", "We sang.")
    forget_secret(owner)
    save(owner, name, *later)
    save(owner, name, "All else is new.", SECRET)
    assert {"The tide was in.", "All else is new."} <= set(texts(owner))
    assert b"Zebedee" not in on_file(owner) and not held_texts(owner) and not list(check(owner.memory))
    save(owner, "unrelated.txt", "I met Ana.", SECRET)
    assert SECRET in texts(owner)


@pytest.mark.parametrize("place, added_later", [(0, False), (1, True), (2, False)])
def test_a_sentence_in_the_place_of_a_forgotten_one_is_held(owner, place, added_later):
    def note(sentence):
        return [*[TIDE, STAMPS][:place], sentence, *[TIDE, STAMPS][place:]]

    if added_later:
        save(owner, "day.txt", TIDE, STAMPS)
    save(owner, "day.txt", *note(SECRET))
    forget_secret(owner)
    altered = SECRET.replace("horse", "pony")
    save(owner, "day.txt", *note(altered), "It rained.")
    save(owner, "day.txt", *note(altered), "It rained.", "We sang.")
    assert held_texts(owner) == [altered] and b"Zebedee" not in on_file(owner)
    assert {"It rained.", "We sang."} <= set(texts(owner))


def test_a_forgotten_sentence_stays_so_through_corrections(owner):
    typo = SECRET.replace("horse", "hrose")
    save(owner, "day.txt", "The tdie was out.", typo, TYPO)
    save(owner, "day.txt", TIDE, SECRET, TYPO)
    forget_secret(owner)
    for secret in (SECRET, typo, ""):
        save(owner, "day.txt", TIDE, secret, STAMPS)
        assert texts(owner) == [STAMPS, TIDE] and b"Zebedee" not in on_file(owner) and not held_texts(owner)
    save(owner, "day.txt", TIDE, SECRET.replace("horse", "pony"), STAMPS)
    assert b"Zebedee" not in on_file(owner) and not check(owner.memory)


@pytest.mark.parametrize("name", ["Zebedee owes me (conflicted copy).txt", "Zebedee owes me for the horse.txt"])
def test_no_version_of_a_note_stays_named_after_a_forgotten_sentence(owner, name):
    save(owner, "Zebedee owes me.txt", SECRET, TIDE)
    save(owner, name, SECRET, TIDE, "It rained.")
    forget_secret(owner)
    purge(owner.memory)
    assert "Zebedee" not in owner.git("log", "--all", "-p") and not check(owner.memory)


def test_forget_names_the_note_as_it_now_is(owner):
    save(owner, "day.txt", SECRET, TIDE)
    save(owner, "day.txt", SECRET, TIDE, "It rained.")
    forgotten = forget(owner.memory, next(owner.memory.ledgers()).utterances[0].id)
    assert f"The original, {owner.inbox / 'day.txt'}." in what_remains(load(), owner.memory, forgotten, "")[-1]


def test_two_machines_that_filed_the_same_words_a_week_apart_keep_both(tmp_path):
    clones = two_machines(tmp_path)
    for clone, days in zip(clones, (7, 0), strict=True):
        days_ago(clone, days, f"note {days}.txt", f"Note to self, {TABLETS}")
        run(clone)
        (clone.inbox / f"note {days}.txt").unlink()
    meet(*clones)
    assert len(clones[0].utterances()) == 2


def test_held_words_that_were_deleted_do_not_return(owner):
    save(owner, "day.txt", SECRET, "Keep that off the record.")
    (passage,) = held.passages(owner.memory)
    held.delete(owner.memory, passage.ledger, passage.lines)
    save(owner, "day.txt", TIDE, SECRET)
    assert texts(owner) == [TIDE] and b"Zebedee" not in on_file(owner) and not held_texts(owner)


def test_a_long_note_shows_its_progress(owner, monkeypatch):
    monkeypatch.setattr(report, "MANY_SENTENCES", 2)
    monkeypatch.setattr(report, "EVERY_S", 0)
    said = []
    with owner.pipeline(said.append) as pipeline:
        pipeline.add("It rained. We stayed in.")
    assert said == [f"{doing} sentence {done} of 2." for doing in ("Reading", "Routing") for done in (1, 2)]
