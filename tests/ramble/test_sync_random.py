"""Two clones that work and sync in random order. Widen SEEDS to dig deeper."""

import random

import pytest

from ramble.memory import corrections
from ramble.memory.close import close
from ramble.memory.ledger import ROUTES
from tests.ramble.clones import WALK, two_machines

SEEDS, STEPS = range(3), 24


def sentences(number: int) -> list[str]:
    return [f"Thought {number}a.", f"Task {number}b!", f"Task {number}c!", f"Um {number}d?"]


class Story:
    """What was done on either machine, and so what must hold in the end."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.said, self.closed, self.forgotten, self.written = set(WALK), set(), set(), set()
        self.corrected = {}

    def step(self, clone, number: int) -> None:
        lines = [line for ledger in clone.memory.ledgers() for line in ledger.utterances]
        items = [item for item in clone.memory.state().live if item.since]
        line, item = (self.random.choice(some) if some else None for some in (lines, items))
        actions = ["file"] * 4 + ["sync"] * 3 + ["write", "close"]
        actions += ["fix", "fix", "forget"] if line else []
        actions += ["done", "tick", "delete", "pin", "keep", "reword"] if item else []
        action = self.random.choice(actions)
        print(clone.repo.name, action, line and line.text, item and item.text)
        if action == "file":
            self.file(clone, self.random.randrange(4))
        elif action == "sync":
            clone.sync()
        elif action == "close":
            close(clone.memory)
        elif action == "write":
            self.written.add(f"Handwritten {number}.")
            clone.write("state.md", clone.read("state.md") + f"- [ ] Handwritten {number}.\n")
        elif action == "fix":
            self.corrected[line.text] = self.random.choice(ROUTES)
            clone.fix(line.text, self.corrected[line.text])
        elif action == "forget":
            self.forgotten.add(line.text)
            clone.forget(line.text)
        else:
            self.handle(clone, action, item, number)

    def file(self, clone, number: int) -> None:
        if all(ledger.source != f"{number}.m4a" for ledger in clone.memory.ledgers()):
            self.said.update(sentences(number))
            at = f"2026-03-{self.random.choice([14, 15])} 0{number}:00"
            clone.file(str(number), *sentences(number), at=at, model=self.random.choice([0, 0.2]))

    def handle(self, clone, action: str, item, number: int) -> None:
        row = clone.row(item.id)
        if action in ("done", "tick", "delete"):
            self.closed.add(item.text.partition(" (")[0])
            ticked = row.replace("[ ]", "[x]") if action == "tick" else ""
            clone.done(item.id) if action == "done" else clone.edit("state.md", row, ticked)
        elif action == "reword":
            clone.edit("state.md", row, row.replace(" <!--", f" ({number}) <!--"))
        elif action == "pin":
            corrections.pin(clone.memory, item.id, not item.pinned)
        else:
            corrections.keep(clone.memory, item.id)


@pytest.mark.parametrize("seed", SEEDS)
def test_two_clones_agree_and_nothing_is_lost_doubled_or_brought_back(tmp_path, seed):
    box, laptop = clones = two_machines(tmp_path, *WALK)
    story = Story(seed)
    box.ceiling = laptop.ceiling = story.random.choice([3, 40])
    for number in range(STEPS):
        story.step(story.random.choice(clones), number)
    for clone in (box, laptop, box):
        clone.sync()

    assert box.committed() == laptop.committed()
    box.assert_sound()
    routes = {text: route for route, text in box.utterances()}
    assert sorted(text for _, text in box.utterances()) == sorted(story.said - story.forgotten)
    assert all(routes[text] == route for text, route in story.corrected.items() if text in routes)
    files = b"".join(box.committed().values()).decode()
    assert not [words for words in story.forgotten if words in files]
    assert "<<<<<<<" not in files

    live = [item.text.partition(" (")[0] for item in box.memory.state().live if item.since]
    tasks = {text for text, route in routes.items() if route == "state"}
    assert len(live) == len(set(live)) and tasks.issuperset(live)
    assert not (story.closed - story.corrected.keys()).intersection(live)
    pruned = "".join(row for row in box.journal().splitlines() if "<!-- pruned" in row)
    assert not [text for text in tasks - story.closed if text not in live and text not in pruned]
    assert story.written <= set(box.live())
