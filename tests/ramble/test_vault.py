"""A repository that Obsidian shows, and a sync tool shares."""

import shutil

import pytest

from ramble.memory import close, passages
from ramble.memory.check import check
from tests.ramble.clones import DAY, WALK, two_machines

MARKS = [
    ".sync-conflict-20260401-101010-ABCDEFG",
    " (Ana's conflicted copy 2026-04-01)",
    " (conflicted copy 2026-04-01 101010)",
    " (Konfliktkopie von Ana)",
    "_conflict-20260401-101010",
    " 2",
]


@pytest.fixture
def box(tmp_path):
    return two_machines(tmp_path, *WALK)[0]


def test_conflict_copies_of_a_day_or_a_transcript_are_left_out_and_named(box):
    copies = set()
    for original in (DAY, box.recording("walk").path):
        for mark in (*MARKS, "-LAPTOP"):
            copies.add(copy := original.replace(".md", f"{mark}.md"))
            shutil.copy(box.repo / original, box.repo / copy)
    (box.repo / (own := "journal/2026-03-14 trip.md")).write_text("We took the ferry.\n")
    box.file("later", "It rained.")
    close.close(box.memory)
    assert {(one.rule, one.path) for one in check(box.memory)} == {("duplicate", copy) for copy in copies}
    box.forget("heron")
    assert not any(b"heron" in content for content in box.files().values())
    for seen in (set(box.git("ls-files", "-z").split("\0")), passages.stamps(box.memory).keys()):
        assert own in seen and not seen & copies


@pytest.mark.parametrize("mark", MARKS[3:])
def test_a_conflict_copy_of_the_list_is_taken_in_whichever_tool_made_it(box, mark):
    copy, kept = box.repo / f"state{mark}.md", box.repo / "state before the move.md"
    for path in (copy, kept):
        path.write_text(box.read("state.md").replace("[ ]", "[x]"))
    box.memory.recover()
    assert not box.live() and not copy.exists() and kept.exists()


def test_two_prices_in_one_paragraph_make_no_formula(box):
    box.file("shop", "$5 was the price.", "Now it is $6.")
    assert r"\$5 was the price. Now it is \$6." in box.journal()
    box.forget("the price")
    assert "\n(forgotten) Now it is" in box.journal()


def test_words_that_an_earlier_release_wrote_raw_are_still_found(box):
    path = box.file("shop", "It was 5%% == #odd.", "We left.").path
    for name in (DAY, path):
        box.write(name, box.read(name).replace("\\", ""))
    assert "It was 5%% == #odd." in box.told()
    box.forget("#odd")
    assert "\n(forgotten) We left." in box.journal()
