"""A repository as format 2 stored it, with each kind of event, revision and view. Every release must open it whole."""

import json
import shutil
from pathlib import Path

from ramble.memory import corrections

STORED = Path(__file__).parent / "format-2"


def test_a_stored_repository_opens_whole_and_goes_on(owner):
    shutil.copytree(STORED / "repo", owner.repo)
    for command, *flags in (["log"], ["state", "--all"]):
        then = map(json.loads, (STORED / f"{command}.jsonl").read_text().splitlines())
        for old, new in zip(then, owner.json(command, *flags), strict=True):
            assert old.items() <= new.items()

    before, journal = owner.live(), owner.journal()
    corrections.done(owner.memory, "soap")
    assert owner.live() == [text for text in before if text != "soap"]
    assert all(line in owner.journal() for line in journal.splitlines())
    assert "is getting stronger" in (owner.repo / "topics/bees.md").read_text()
    owner.ramble("check")
