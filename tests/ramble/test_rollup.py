"""`rollup`, its topics and the map. The embedding model is the real one."""

import json
import re
import subprocess
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from ramble.cli import build
from ramble.config import load
from ramble.errors import RambleError
from ramble.memory import corrections, passages, topic_pages, topics, views
from ramble.memory.check import check
from ramble.memory.topics import Choice
from ramble.privacy import forgetting
from ramble.recall import rollup as rolling
from scripts.sample_memos import draft_memo, file_memo
from tests.ramble.clones import Clone, meet, two_machines

BEES = (
    "The bees were flying from both hives today.",
    "I fed the bees syrup, since the hive felt light.",
    "Zebediah helped me catch a swarm of bees.",
)
KNEE = (
    "My knee hurt again on the run.",
    "The physio gave me exercises for the knee.",
    "I ran five miles and the knee held up.",
)


def live(box):
    with box.memory.writing() as draft:
        for day, sentences in enumerate(zip(BEES, KNEE, strict=True), 2):
            for hour, sentence in enumerate(sentences, 8):
                draft_memo(draft, datetime(2026, 3, day, hour).astimezone(), ["Okay, where was I?", sentence])
    return box


@pytest.fixture
def box(tmp_path):
    return live(Clone(tmp_path / "box", tmp_path / "inbox"))


def rollup(box, *arguments, answers=""):
    arguments = ["rollup", "--repo", str(box.repo), *arguments]
    return CliRunner().invoke(build(), arguments, input=answers, catch_exceptions=False)


def gather(box, title, *sentences, by="owner"):
    """A rollup with no model."""
    ids = [box.id_of(one) for one in sentences]
    with (memory := box.memory).writing() as draft:
        topics.record(draft, memory.index, [Choice(title, by, utterances=ids)], None)


def pages(box):
    """By name, each page's sentences."""
    return {path.stem: re.findall("(.*) <!-- said", path.read_text()) for path in sorted(box.repo.glob("topics/*.md"))}


def forget(box, *sentences):
    for words in sentences:
        box.forget(words)
        forgetting.finish(load(repo=box.repo), box.memory, pytest.fail)


def assert_nowhere(box, word):
    """In no file, file name or git object."""
    objects = subprocess.run(["git", "cat-file", "--batch-all-objects", "--batch"], cwd=box.repo, capture_output=True)
    everything = box.files() | {"objects": objects.stdout, "index": (box.repo / ".git/index").read_bytes()}
    assert [name for name, content in everything.items() if word.encode() in name.encode() + content.lower()] == []


def test_a_rollup_makes_topics_and_a_map_and_a_later_one_adds_to_them(box):
    before, journal = box.committed(), box.journal()
    proposed = [json.loads(row) for row in rollup(box, "--json").stdout.splitlines()]
    assert sorted((one["title"], len(one["sentences"])) for one in proposed) == [("Bees", 3), ("Knee", 3)]
    assert "2 subjects left unanswered" in rollup(box).stderr
    assert box.committed() == before

    assert "topics/bees.md  Bees: 3 sentences\n" in rollup(box, "--yes").stdout
    assert pages(box) == {"bees": list(BEES), "knee": list(KNEE)}
    assert f"## [Monday 2 March 2026](../journal/2026-03-02.md)\n\n{BEES[0]}" in box.read("topics/bees.md")
    assert "- [Bees](topics/bees.md): 3 sentences on 3 days, 2026-03-02 to 2026-03-04. “" in box.read("MAP.md")
    assert "MAP.md" in box.read("AGENTS.md") and box.journal() == journal
    assert "No subject" in rollup(box, "--yes").stderr

    late = "The bees have filled the hive with honey."
    file_memo(box.memory, "2026-02-01 08:00", late)  # An old memo, filed only now.
    assert "Bees: 4 sentences, 1 of them new" in rollup(box, "--yes").stdout
    assert pages(box)["bees"] == [late, *BEES]
    found = [one.text for path in passages.stamps(box.memory) for one in passages.read(box.memory, path)]
    assert [text for text in found if "bees" in text.lower()].count(late) == 1
    box.assert_sound()

    corrections.undo(box.memory)
    assert pages(box)["bees"] == list(BEES)
    corrections.undo(box.memory)  # The memo.
    corrections.undo(box.memory)
    assert not pages(box) and not (box.repo / "MAP.md").exists()
    box.assert_sound()


def test_the_owner_renames_merges_skips_and_stops(box):
    result = rollup(box, answers="m\nwhat\na\nr\n \nr Out of doors\nm nothing\nm\n1\n")
    assert [len(result.stderr.splitlines()), list(pages(box))] == [4, ["out-of-doors"]]
    assert sorted(pages(box)["out-of-doors"]) == sorted(BEES + KNEE)
    corrections.undo(box.memory)

    rollup(box, answers="\nq\n")
    assert len(pages(box)) == 1
    assert "(1 of 1)" in rollup(box, answers="s\n").stdout
    assert "No subject" in rollup(box).stderr
    rollup(box, "--since", "2026-03-01", "--yes")
    rollup(box, "--rename", "topics/knee.md", "bees")
    assert list(pages(box)) == ["bees"] and len(pages(box)["bees"]) == 6
    rollup(box, "--rename", "BEES", "Spring")
    assert list(pages(box)) == ["spring"]
    with pytest.raises(RambleError, match="No topic"):
        rollup(box, "--rename", "bees", "Wasps")


def test_a_correction_reaches_a_topic_and_its_title(box):
    gather(box, "Zebediah", *BEES, by=topics.SPEAKER)
    box.fix("Zebediah", "discard")
    assert list(pages(box).values()) == [list(BEES[:2])]
    assert "zebediah" not in (box.read("MAP.md") + str(pages(box))).lower()
    corrections.undo(box.memory)
    assert pages(box) == {"zebediah": list(BEES)}
    box.assert_sound()


@pytest.mark.parametrize(("title", "by"), [("Zebediah", topics.SPEAKER), ("Days out with zebediah", "owner")])
def test_forget_takes_a_title_and_its_file_name_out_of_the_files_and_history(box, title, by):
    gather(box, title, *reversed(BEES), by=by)
    [path] = box.repo.glob("topics/*")
    path.write_text(path.read_text() + "\nBring a veil.\n")
    forget(box, "syrup")
    assert len(list(box.repo.glob("topics/*zebediah*"))) == 2  # With the edited copy.
    own = [one.text for name in pages(box) for one in passages.read(box.memory, f"topics/{name}.md")]
    assert own == ["Bring a veil."]

    forget(box, "Zebediah")
    assert_nowhere(box, "zebediah")
    assert_nowhere(box, "syrup")
    assert list(pages(box).values()) == [[BEES[0]], [BEES[0]]]
    assert any(b"Bring a veil." in content for content in box.committed().values())
    assert "- [Untitled](topics/untitled-" in box.read("MAP.md")
    box.assert_sound()


def test_transcripts_with_no_break_spaces_keep_their_topics_and_can_be_forgotten(box):
    gather(box, "Zebediah's swarm", *BEES)
    for ledger in list(box.memory.ledgers()):
        if ledger.kind == "note" or "Zebediah" in box.read(ledger.path):
            box.write(ledger.path, re.sub("(?m)^- .*", lambda row: row[0].replace(" ", "\xa0"), box.read(ledger.path)))
    assert [(one.name, len(one.sentences)) for one in topics.standing(box.memory.index)] == [("Zebediah's swarm", 3)]
    forget(box, "Zebediah")
    assert_nowhere(box, "zebediah")


def test_forget_reaches_an_earlier_title_and_an_undone_one_and_leaves_the_owners_own(box):
    gather(box, "Zebediah's swarm", *BEES)
    corrections.undo(box.memory)
    gather(box, "Zebediah", *BEES, by=topics.SPEAKER)
    rolling.rename(box.memory, "Zebediah", "My bees and other livestock")
    forget(box, "Zebediah")
    assert_nowhere(box, "zebediah")
    assert pages(box) == {"my-bees-and-other-livestock": list(BEES[:2])}


def test_two_machines_that_both_rolled_up_end_with_one_topic_of_each_title(tmp_path):
    box, laptop = two_machines(tmp_path)
    live(box)
    meet(box, laptop)
    gather(box, "Bees", *BEES[:2])
    gather(box, "Knee", *KNEE)
    gather(laptop, "bees", *BEES[1:])
    gather(laptop, "Zebediah", BEES[2], KNEE[0], by=topics.SPEAKER)
    box.forget("Zebediah")
    assert not meet(box, laptop).conflicts
    assert sorted(pages(laptop).values()) == sorted([list(BEES[:2]), list(KNEE), [KNEE[0]]])
    forgetting.finish(load(repo=laptop.repo), laptop.memory, pytest.fail)
    assert not [name for name, content in laptop.files().items() if b"zebediah" in name.encode() + content.lower()]
    laptop.assert_sound()


def test_the_owners_own_map_and_topics_are_left_alone(box):
    own = {"MAP.md": "# Where things are\n", "topics/Bees.md": "My notes.\n", "topics/moths.md": "Moths.\n"}
    for name, text in own.items():
        box.write(name, text)
    assert "MAP.md is your own file" in rollup(box, "--yes").stdout
    assert re.search(r"\(topics/bees-\w{6}\.md\)", box.read("MAP-ramble.md"))
    box.assert_sound()
    corrections.undo(box.memory)
    assert {name: box.read(name) for name in views.found_in(box.memory.files, views.PLACES)} == own


def test_check_proves_the_map_both_ways_and_rollup_mends_it(box):
    gather(box, "Bees", *BEES[:2])
    good = {name: box.read(name) for name in ("MAP.md", "topics/bees.md")}
    stray = f"{BEES[2]} <!-- said {box.id_of('Zebediah')} -->\n"
    for name, text, fault in [
        ("MAP.md", good["MAP.md"].partition("- [")[0], "topics/bees.md is not on the map"),
        ("MAP.md", good["MAP.md"] + "- [Wasps](topics/wasps.md)\n", "topics/wasps.md is no topic"),
        ("topics/bees.md", good["topics/bees.md"] + stray, "does not stand in this topic"),
        ("topics/bees.md", good["topics/bees.md"].partition(BEES[1])[0], "is not here"),
        ("topics/bees.md", views.sealed(views.body_of(good["topics/bees.md"]) + "More."), "out of date"),
        ("topics/wasps.md", views.sealed("# Wasps\n"), "no rollup that stands"),
    ]:
        (box.repo / name).write_text(text)
        assert [one.path for one in check(box.memory) if fault in one.message] == [name]
        (box.repo / name).unlink()
        assert ["missing" in one.message for one in check(box.memory)] == [True] * (name in good)
        box.memory.mend_views()
        assert {name: box.read(name) for name in good} == good
    box.assert_sound()


def test_a_title_stays_text(box):
    title = "../# [x](y) <!-- said aaaaaaaaaa --> *CON*"
    gather(box, title, *BEES)
    assert pages(box) == {"x-y-said-aaaaaaaaaa-con": list(BEES)}
    assert topics.standing(box.memory.index)[0].name == title
    assert box.read("MAP.md").count("](") == 2 and "\\[x\\](y)" in box.read("MAP.md")
    for name in ("CON", "Claude", "???"):
        gather(box, name, *KNEE)
    assert len([name for name in pages(box) if re.fullmatch(r"(con|claude|topic)-\w{6}", name)]) == 3
    box.assert_sound()


@given(st.text())
def test_any_title_gives_a_safe_file_name(title):
    stem = topic_pages.file_stem(title)
    assert len(stem.encode()) <= topic_pages.LONGEST_NAME and stem == stem.lower()
    assert not re.search(r'[\x00-\x20<>:"/\\|?*.()%#]|^-', stem)
