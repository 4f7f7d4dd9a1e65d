import os
import time
from datetime import date

import pytest

from capture import Wakeups
from ramble.memory import Memory, corrections
from route import Piece
from tests.ramble.clones import Clone
from tests.ramble.harness import eventually
from tests.ramble.test_watch import watching
from tests.syncthing import Device

CONFLICT = "list.sync-conflict-20260314-081500-ABCDEFG.md"
PLUMBER, STAMPS = "Call the plumber!", "Buy stamps!"
ON_FRIDAY = (Piece(due=date(2026, 3, 20)),)


class Box(Clone):
    @property
    def outbox(self):
        return self.repo.parent / "outbox"

    @property
    def memory(self) -> Memory:
        return Memory(self.repo, outbox=self.outbox)

    def sent(self, name: str = "list.md") -> str:
        return (self.outbox / name).read_text()

    def receive(self, text: str | bytes, name: str = "list.md") -> None:
        (self.outbox / name).write_bytes(text.encode() if isinstance(text, str) else text)
        self.memory.recover()

    def everything_sent(self) -> str:
        return "".join(path.read_text() for path in self.outbox.rglob("*") if path.is_file()).replace("\n ", "")


def ticked(text: str, words: str) -> str:
    assert f"- [ ] {words}" in text
    return text.replace(f"- [ ] {words}", f"- [x] {words}")


@pytest.fixture
def box(tmp_path):
    box = Box(tmp_path / "repo", tmp_path / "inbox")
    box.file("walk", "The heron was back.", PLUMBER, STAMPS)
    return box


def test_it_is_fresh_after_every_change_and_holds_none_of_the_journal(box):
    box.edit("state.md", "<!-- ramble adds", "My secret plan.\n\n<!-- ramble adds")
    box.file("The swallows have left", "The swallows have left.")
    box.decide("dentist", "Dentist on Friday.", pieces=ON_FRIDAY)
    assert "DTSTART;VALUE=DATE:20260320" in box.sent("agenda.ics")
    assert "2026-03-14 08:00**, walk.m4a. Filed " in box.sent("receipts.md")
    assert ": 1 to the journal, 2 to state." in box.sent("receipts.md")
    assert not any(word in box.everything_sent() for word in ("heron", "swallows", "secret"))

    box.done("Dentist")
    assert "Dentist" not in box.everything_sent()
    corrections.undo(box.memory)
    assert "Dentist" in box.sent() and "Dentist" in box.sent("agenda.ics")
    written = {path: path.stat().st_mtime_ns for path in box.outbox.iterdir()}
    box.memory.recover()
    assert written == {path: path.stat().st_mtime_ns for path in box.outbox.iterdir()}


def test_what_is_done_to_the_list_is_done_to_state(box):
    text = ticked(box.sent(), PLUMBER).replace(f"[ ] {STAMPS}", "[\xa0]\xa0Buy six stamps!")
    text = text.replace("<!-- version", "## Shopping\n\n- [ ] Eggs\n\n<!-- version")
    box.receive(text + "Oil the gate 📅 2026-04-01\n- [x] Posted the form\n")
    items = {item.text: (item.group, item.due) for item in box.memory.state().live}
    assert items == {
        "Buy six stamps!": (None, None),
        "Eggs": ("Shopping", None),
        "Oil the gate": (None, date(2026, 4, 1)),
    }
    assert "Oil the gate" in box.read("state.md") and "Posted the form" in box.journal()
    assert "plumber" not in box.sent() and "Oil the gate" in box.sent("agenda.ics")
    box.assert_sound()


@pytest.mark.parametrize("name", ["list.md", CONFLICT, "list (conflicted copy 2026-03-14).md"])
def test_a_list_that_was_edited_offline_changes_only_what_was_edited(box, name):
    box.receive(box.sent() + "- [ ] Eggs\n- [ ] Milk\n")
    old = box.sent()
    box.done("Eggs")
    box.file("later", "Book the train!")
    edited = "".join(row for row in ticked(old, PLUMBER).splitlines(True) if "Milk" not in row) + "Oil the gate\n"
    box.receive(edited, name)
    assert box.live() == [STAMPS, "Book the train!", "Oil the gate"]
    box.done("Oil the gate")
    box.receive(edited, name)  # The phone's editor saves it once more.
    assert box.live() == [STAMPS, "Book the train!"]
    assert sorted(path.name for path in box.outbox.iterdir()) == ["agenda.ics", "list.md", "receipts.md"]


def test_a_list_that_is_cut_short_changes_nothing(box):
    box.decide("dentist", "Dentist on Friday.", pieces=ON_FRIDAY)
    box.receive(box.sent() + "Oil the gate 📅 2026-04-01\n")
    whole, memory = box.sent().encode(), box.memory
    for length in range(whole.index(b"Dentist"), len(whole), 2):
        (box.outbox / "list.md").write_bytes(whole[:length])
        with memory.locked():
            assert not memory.draft().ledgers, whole[:length]
    box.receive("")
    assert box.sent().encode() == whole


def test_files_that_are_not_rambles_to_replace_are_kept(box, caplog):
    box.receive("Lucy's birthday ideas\n")
    box.receive(box.sent("receipts.md") + "Ask about this one.\n", "receipts.md")
    box.file("later", "It rained.")
    assert (box.sent("list.edited.md"), box.live()) == ("Lucy's birthday ideas\n", [PLUMBER, STAMPS])
    assert "Ask about" in box.sent("receipts.edited.md") and "later.m4a" in box.sent("receipts.md")
    assert "list.edited.md" in caplog.text and "receipts.edited.md" in caplog.text


def test_forget_reaches_every_copy_and_an_old_list_brings_nothing_back(box):
    box.decide("clinic", "See the oncologist on Friday, " + "and so on " * 9, pieces=ON_FRIDAY)
    old, calendar = box.sent(), box.sent("agenda.ics")
    (box.outbox / ".stversions").mkdir()
    for name, text in {
        CONFLICT: ticked(old, STAMPS),
        "agenda.sync-conflict-1.ics": calendar,
        "agenda.sync-conflict-2.ics": calendar.replace("ramble\n", "mine\n", 1),
        ".stversions/list~20260314-081500.md": old,
    }.items():
        (box.outbox / name).write_text(text)
    box.forget("oncologist")
    assert "oncologist" not in box.everything_sent()
    box.receive(ticked(old, PLUMBER), CONFLICT)
    assert "oncologist" not in box.everything_sent() + box.read("state.md") + box.journal()
    assert box.live() == []


def test_filing_goes_on_when_the_outbox_cannot_be_written(tmp_path, caplog):
    box = Box(tmp_path / "repo", tmp_path / "inbox")
    box.outbox.write_text("A file.")
    box.file("walk", PLUMBER)
    assert box.live() == [PLUMBER] and "is not up to date" in caplog.text


@pytest.mark.parametrize("inside", ["back", ""])
def test_an_outbox_in_the_inbox_is_not_filed_and_tells_what_failed(owner, inside):
    outbox = owner.inbox / inside
    broken = owner.drop("notes.txt", b"\xff\xfeN\0o\0")
    with owner.pipeline(outbox=outbox) as pipeline:
        pipeline.memory.create()
        pipeline.run([owner.inbox])
        assert "notes.txt was not filed: it is not UTF-8" in (outbox / "receipts.md").read_text()
        broken.unlink()
        for path in outbox.glob("*.md"):
            os.utime(path, (time.time() - 60,) * 2)
        assert not pipeline.run([owner.inbox]).recordings
    assert "notes.txt" not in (outbox / "receipts.md").read_text()
    with owner.pipeline() as pipeline:  # Nor by a ramble that does not know of it.
        assert not pipeline.run([owner.inbox]).recordings


def test_a_tick_wakes_the_watcher(tmp_path):
    with Wakeups(tmp_path / "inbox", every_s=600, also=tmp_path) as wakeups:
        assert wakeups.wait(0) and not wakeups.wait(0.3)
        (tmp_path / "list.md").write_text("- [x] Done\n")
        assert wakeups.wait(60)


def test_the_round_trip_through_syncthing(tmp_path, home, program):
    at_home, phone = (Device(program("syncthing"), tmp_path / name) for name in ("box", "phone"))
    box = Box(tmp_path / "box/repo", at_home.inbox)

    def on_phone(name="list.md"):
        return path.read_text() if (path := phone.outbox / name).exists() else ""

    variables = {"RAMBLE_OUTBOX": str(box.outbox), "RAMBLE_SCAN_SECONDS": "3600"}
    with at_home.online(phone, "receiveonly", dials=False), watching(box, home, **variables):
        eventually(lambda: at_home.is_listening)
        (phone.inbox / "note.txt").write_text("Remind me to call the plumber. Remind me to buy stamps.")
        with phone.online(at_home, "sendonly", dials=True):
            eventually(lambda: "stamps" in on_phone() and "2 to state" in on_phone("receipts.md"))

        (phone.outbox / "list.md").write_text(on_phone().replace("- [ ]", "- [x]", 1) + "Oil the gate\n")
        box.file("later", "Book the train!")
        with phone.online(at_home, "sendonly", dials=True):
            eventually(lambda: "Oil the gate <!--" in on_phone() and not any(phone.outbox.glob("*conflict*")))
    assert "plumber" not in on_phone() and "Book the train!" in on_phone()
    assert sorted(box.live()) == ["Book the train!", "Oil the gate", "Remind me to buy stamps."]
    box.assert_sound()
