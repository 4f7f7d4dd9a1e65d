"""The one mechanism for views, tried with a view of its own: a page for each recording."""

import pytest

from ramble.memory import Memory, corrections, views
from ramble.memory.git import Git
from ramble.memory.ledger import KEPT
from ramble.memory.purge import purge
from tests.ramble.clones import Clone, Killed, meet, two_machines

PAGE = "topics/walk.md"


@pytest.fixture(autouse=True)
def asked(monkeypatch):
    """The paths that the renderer was given, each time."""
    calls = []

    def pages(files, index, changed):
        calls.append(changed)
        found = {}
        for ledger in (index.read(one.path) for one in index.summaries if one.kind == "audio"):
            if rows := [f"- {line.text} <!-- {line.id} -->\n" for line in ledger.utterances if line.route in KEPT]:
                found[f"topics/{ledger.source.removesuffix('.m4a')}.md"] = "".join(rows)
        return found

    monkeypatch.setattr(Memory, "renderer", staticmethod(pages))
    return calls


@pytest.fixture
def box(tmp_path):
    box = Clone(tmp_path / "box", tmp_path / "inbox")
    box.file("walk", "The heron was back.", "The river was high.")
    return box


def test_a_view_follows_corrections_and_goes_with_its_words(box, asked):
    assert box.read(PAGE).startswith("<!-- ramble writes this view")
    box.fix("heron", "discard")
    assert "heron" not in box.read(PAGE)
    box.write("topics/mine.md", "My own page.\n")
    other = box.file("lunch", "The soup was good.", at="2026-03-15 12:00")
    assert asked[-1] == [other.path]
    corrections.undo(box.memory)
    assert sorted(path.name for path in box.repo.glob("topics/*")) == ["mine.md", "walk.md"]
    assert not box.git("status", "--porcelain")

    asked.clear()
    box.memory.recover()
    assert not asked


def test_a_hand_edit_is_kept_and_forget_reaches_it_and_history(box, caplog):
    (box.repo / PAGE).write_text(box.read(PAGE) + "Bring binoculars.\n")
    box.fix("river", "discard")
    assert "topics/walk.edited.md" in caplog.text
    assert views.is_intact(box.read(PAGE))
    assert "heron" in box.read("topics/walk.edited.md")

    box.forget("heron")
    with (memory := box.memory).locked():
        purge(memory)
    assert "binoculars" in box.read("topics/walk.edited.md")
    assert not any(b"heron" in content for content in box.files().values())
    assert "heron" not in box.git("log", "-p", "--all")
    box.assert_sound()


def test_views_come_back_after_a_kill_or_a_deletion(box, monkeypatch):
    def killed(*_):
        raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Git, "commit", killed)
        box.fix("heron", "discard")
    box.memory.recover()
    assert "heron" not in box.git("show", f"HEAD:{PAGE}")
    (box.repo / PAGE).unlink()
    box.memory.recover()
    assert "river" in box.read(PAGE)
    assert not box.git("status", "--porcelain")


def test_sync_renders_again_rather_than_merging(tmp_path, caplog):
    box, laptop = two_machines(tmp_path)
    box.file("walk", "The heron was back.", "The river was high.", "It rained.")
    meet(box, laptop)
    box.fix("heron", "discard")
    laptop.fix("river", "discard")
    assert not meet(box, laptop).conflicts
    assert views.body_of(laptop.read(PAGE)) == f"- It rained. <!-- {laptop.id_of('rained')} -->\n"
    assert not caplog.text


def test_line_endings_and_a_byte_order_mark_are_no_edit():
    text = views.sealed("# Bees\n\nThey swarmed.\n")
    assert views.is_intact("\ufeff" + text.replace("\n", "\r\n").rstrip())
    assert not views.is_intact(text.replace("swarmed", "left"))
