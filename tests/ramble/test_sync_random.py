"""Two clones that work, edit by hand, save old copies and sync in random order. Widen SEEDS to dig deeper."""

import os
import random
from datetime import date, datetime

import pytest

from ramble.filing import effects
from ramble.memory import corrections
from ramble.memory.close import close
from ramble.memory.ledger import ROUTES
from ramble.memory.state import StateFile
from route import Piece, Route, Suggestion, Suggests
from tests.ramble.clones import WALK, two_machines

SEEDS, STEPS = range(*map(int, os.environ.get("SEEDS", "0 3").split())), 30


def sentences(number: int) -> list[str]:
    return [f"Thought {number}a.", f"Task {number}b!", f"Task {number}c!", f"Um {number}d?"]


def spoken(text: str) -> str:
    """An item's words, less what a rewording added."""
    return text.partition(" (")[0]


class Story:
    """What was done on either machine, and so what must hold."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.said, self.closed, self.forgotten, self.written = set(WALK), set(), set(), set()
        self.corrected, self.pieces = {}, {}
        self.asides = set()  # Sentences about other items, which no correction makes items of.
        self.copies = {}  # By clone: every state.md that ramble has written there.

    def step(self, clone, number: int) -> None:
        lines = [line for ledger in clone.memory.ledgers() for line in ledger.utterances]
        items = clone.memory.state()
        shown = [item for item in items.live if item.since and item.id in StateFile(clone.read("state.md")).unticked]
        line, item = (self.random.choice(some) if some else None for some in (lines, shown))
        actions = ["file"] * 4 + ["sync"] * 3 + ["write", "close", "old", "old", "conflict", "empty", "undo", "shop"]
        actions += ["fix", "fix", "forget"] if line else []
        actions += ["done", "tick", "delete", "pin", "keep", "reword", "move", "date", "ask"] if item else []
        action = self.random.choice(actions)
        print(clone.repo.name, action, line and line.text, item and item.text)
        if action == "file":
            self.file(clone, self.random.randrange(5))
        elif action == "sync":
            clone.memory.record_edits()
            clone.sync()
        elif action == "close":
            close(clone.memory)
        elif action == "write":
            self.written.add(f"Handwritten {number}.")
            clone.write("state.md", clone.read("state.md") + f"- [ ] Handwritten {number}.\n")
        elif action in ("old", "conflict", "empty"):
            self.save_an_old_copy(clone, action)
        elif action == "shop":
            self.shop(clone, number)
        elif action == "undo":
            self.do_and_undo(clone, number)
        elif action == "fix" and line.text in {*self.asides, *self.pieces}:
            clone.fix(line.text, "journal") if line.text in self.pieces else None
        elif action == "fix":
            self.corrected[line.text] = self.random.choice(ROUTES)
            clone.fix(line.text, self.corrected[line.text])
        elif action == "forget":
            self.forgotten.add(line.text)
            clone.forget(line.text)
        else:
            self.handle(clone, action, item, number)
        if StateFile(text := clone.read("state.md")).is_as_stamped:
            self.copies.setdefault(clone.repo, []).append(text)

    def file(self, clone, number: int) -> None:
        if all(ledger.source != f"{number}.m4a" for ledger in clone.memory.ledgers()):
            self.said.update(sentences(number))
            at = f"2026-03-{self.random.choice([14, 15])} 0{number}:00"
            clone.file(str(number), *sentences(number), at=at, model=self.random.choice([0, 0.2]))

    def shop(self, clone, number: int) -> None:
        """One sentence that is two items, with a date and a group."""
        self.said.add(text := f"Buy {number}x and {number}y for the shop list.")
        self.pieces[text] = {f"Buy {number}x", f"Buy {number}y"}
        pieces = Piece(((0, 2),), date(2026, 3, 20), (6, 8)), Piece(((0, 1), (3, 4)), None, (6, 8))
        clone.decide(f"shop {number}", text, pieces=pieces)

    def handle(self, clone, action: str, item, number: int) -> None:
        row = clone.row(item.id)
        if action in ("done", "tick", "delete"):
            self.closed.add(spoken(item.text))
            ticked = row.replace("[ ]", "[x]") if action == "tick" else ""
            clone.done(item.id) if action == "done" else clone.edit("state.md", row, ticked)
        elif action == "reword":
            clone.edit("state.md", row, row.replace(" <!--", f" ({number}) <!--"))
        elif action == "move":
            self.said.add(text := f"({number}) Now it is at four.")
            self.asides.add(text)
            clone.decide(f"move {number}", text, moves=item.id, due=datetime(2026, 3, 21, 16))
        elif action == "date":
            clone.edit("state.md", row, row.partition("-->")[0] + f"--> 📅 2026-04-{number + 1:02}\n")
        elif action == "ask":
            self.said.add(text := f"Perhaps {number} is done.")
            self.asides.add(text)
            line = clone.decide(
                f"ask {number}", text, route=Route.JOURNAL, suggests=Suggestion(Suggests.CLOSE, item.id)
            )
            effects.answer(clone.memory, line.id, yes := self.random.random() < 0.5)
            self.closed |= {spoken(item.text)} if yes else set()
        elif action == "pin":
            corrections.pin(clone.memory, item.id, not item.pinned)
        else:
            corrections.keep(clone.memory, item.id)

    def save_an_old_copy(self, clone, action: str) -> None:
        """With nothing changed in it, so nothing may change."""
        clone.memory.record_edits()
        before, old = open_items(clone), self.random.choice(self.copies.get(clone.repo, [""]))
        name = "state.sync-conflict-20260314-080000-ABCDEFG.md" if action == "conflict" else "state.md"
        (clone.repo / name).write_text("" if action == "empty" else old)
        assert open_items(clone) == before
        clone.memory.recover()
        assert open_items(clone) == before

    def do_and_undo(self, clone, number: int) -> None:
        clone.memory.record_edits()
        before = open_items(clone)
        closes = self.random.choice([None, *(item.id for item in clone.memory.state().live)])
        clone.file(f"undone {number}", f"Aside {number}.", f"Errand {number}!", closes=closes)
        assert corrections.undo(clone.memory)[0].undone and open_items(clone) == before

    def assert_holds(self, clone) -> None:
        """Of what this clone knows: each task is open once or was closed, and forgotten words are in no file."""
        memory = clone.memory
        said = [text for _, text in clone.utterances()]
        assert len(said) == len(set(said))
        tasks = {text for route, text in clone.utterances() if route == "state"} - self.asides
        tasks = {piece for text in tasks for piece in self.pieces.get(text, [text])}
        items = memory.state()
        live = [spoken(item.text) for item in [*items.live, *items.resting()] if item.since]
        assert len(live) == len(set(live)) and tasks.issuperset(live)
        assert tasks - self.closed <= set(live)
        files = b"".join(clone.committed().values()).decode()
        gone = [words for text in self.forgotten - set(said) for words in (text, *self.pieces.get(text, ()))]
        assert not [words for words in gone if words in files]


def open_items(clone) -> list[str]:
    items = clone.memory.state()
    return sorted(item.text for item in [*items.live, *items.resting()])


@pytest.mark.parametrize("seed", SEEDS)
def test_two_clones_agree_and_nothing_is_lost_doubled_or_brought_back(tmp_path, seed):
    box, laptop = clones = two_machines(tmp_path, *WALK)
    story = Story(seed)
    box.ceiling = laptop.ceiling = story.random.choice([3, 40])
    for number in range(STEPS):
        story.step(clone := story.random.choice(clones), number)
        story.assert_holds(clone)
    for clone in (box, laptop, box):
        clone.memory.record_edits()
        clone.sync()
        story.assert_holds(clone)

    assert box.committed() == laptop.committed()
    close(box.memory)
    box.assert_sound()
    routes = {text: route for route, text in box.utterances()}
    assert sorted(routes) == sorted(story.said - story.forgotten)
    assert all(routes[text] == route for text, route in story.corrected.items() if text in routes)
    assert not (story.closed - story.corrected.keys()).intersection(
        map(spoken, [item.text for item in box.memory.state().live if item.since])
    )
    assert story.written <= set(box.live())
