"""A repository as format 1 stored it. Never change these files: every release must open them whole."""

import json
import shutil
from pathlib import Path

STORED = Path(__file__).parent / "format-1"
EXAMPLES = Path(__file__).parents[2] / "examples"


def test_a_stored_repository_opens_whole_and_goes_on(owner):
    shutil.copytree(STORED / "repo", owner.repo)
    for command in ("log", "state"):
        then = map(json.loads, (STORED / f"{command}.jsonl").read_text().splitlines())
        for old, new in zip(then, owner.json(command), strict=True):
            assert old.items() <= new.items()

    before, journal = owner.utterances(), owner.journal()
    owner.ramble("run", EXAMPLES / "20260315_181200.m4a")
    assert [one for one in owner.utterances() if one not in before] == [("journal", "It snowed.")]
    assert "1 file had been filed before" in owner.ramble("run", EXAMPLES / "20260315_181200.m4a").stdout
    assert all(line in owner.journal() for line in journal.splitlines())
    owner.ramble("check")
