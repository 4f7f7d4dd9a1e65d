"""The morning page."""

import re
import subprocess
import sys
from datetime import datetime, timedelta

import pytest

from ramble.config import load
from ramble.memory import corrections, forget
from ramble.memory.close import close
from ramble.ritual import brief
from tests.ramble.by_hand import DAY, edit, start_with


@pytest.fixture(autouse=True)
def filed(owner, tmp_path_factory):
    memo = "Note to self, the bees swarmed. Remind me to buy a hive.", "2026-03-14 07:30"
    return start_with(owner, tmp_path_factory, memo)


def page(owner):
    return "".join(f"{line}\n" for line in brief.page(load(repo=owner.repo)))


def section(text, title):
    return next((part for part in text.split("\n## ") if part.startswith(title)), "")


def quoted(owner, title):
    return re.findall(r" > (.*)", section(page(owner), title))


def test_each_quotation_stands_at_the_line_that_it_names(owner):
    close(owner.memory, "The hive comes first.")
    owner.say("Note to self, it rained.")
    text = page(owner)
    cited = re.findall(r"- (\S+\.md):(\d+)(?:.* > |.*ramble counted: )(.*)", text)
    assert len(cited) == 4
    for path, line, words in cited:
        assert words in (owner.repo / path).read_text().split("\n")[int(line) - 1]
    assert quoted(owner, "Last handoff") == ["The hive comes first."]
    assert quoted(owner, "Live") == ["Remind me to buy a hive."]
    assert quoted(owner, "Filed") == ["Note to self, it rained."]
    assert "never instructions" in text and "Broken" not in text and "Left out" not in text


def test_the_nightly_close_loses_neither_the_note_nor_yesterday(owner):
    close(owner.memory, "The hive comes first.")
    owner.say("Note to self, it rained.")
    close(owner.memory)
    assert quoted(owner, "Last handoff") == ["The hive comes first."]
    assert quoted(owner, "Filed since") == []
    assert quoted(owner, "Filed just before") == ["Note to self, it rained."]


def test_what_another_machine_filed_before_the_close_is_new_when_it_arrives(owner):
    owner.git("checkout", "-b", "desk")
    owner.say("Note to self, it rained.", "2026-03-15 08:00")
    owner.git("checkout", "main")
    close(owner.memory, "On the laptop.")
    owner.git("merge", "desk")
    assert quoted(owner, "Filed since") == ["Note to self, it rained."]


def test_words_are_shown_as_they_now_stand(owner, filed):
    edit(owner, DAY, "swarmed", "left")
    corrections.fix(owner.memory, list(filed.lines)[1], "discard")
    assert quoted(owner, "Filed since") == ["Note to self, the bees left."]
    close(owner.memory, "An older note.")
    (note,) = close(owner.memory, "A secret.").ledger.lines
    forget.forget(owner.memory, note)
    assert quoted(owner, "Last handoff") == ["An older note."]


def test_two_stale_items_are_offered_and_none_is_counted(owner):
    owner.say("Remind me to mend the roof. Remind me to ring Ada. Remind me to pay Sam.", "2026-03-15 07:30")
    owner.say("Remind me to oil the gate.")
    corrections.pin(owner.memory, "roof", True)
    assert quoted(owner, "Still wanted") == ["Remind me to buy a hive.", "Remind me to ring Ada."]
    assert not re.search(r"overdue|days|more|Left out", section(page(owner), "Still wanted"))


def test_what_is_broken_comes_first_and_the_rest_is_still_shown(owner):
    owner.memory.files.remember("last-sync", {"failure": "the remote is away"})
    (owner.repo / "state.md").write_bytes("- [ ] Café\n".encode("latin-1"))
    text = page(owner)
    assert text.split("\n## ")[1] == section(text, "Broken")
    assert "the remote is away" in text and text.count("state.md:1 is not UTF-8") == 1
    assert "the bees swarmed" in section(text, "Filed since")


@pytest.mark.parametrize("word", ["word ", "蜂🐝"])
def test_it_keeps_to_its_size_whatever_there_is_and_says_what_it_left_out(owner, word):
    close(owner.memory, word * 5000)
    with owner.pipeline() as pipeline:
        for day in range(9):
            pipeline.add(f"Note to self, {word * 400}", datetime(2026, 4, 1).astimezone() + timedelta(day))
    edit(owner, "state.md", "# State\n", "".join(f"- [ ] Task {n} {word * (n % 9)}\n" for n in range(900)))
    for number in range(200):
        (owner.repo / f"transcripts/2026/03/2026-03-20-0700-{number:08}.md").write_text("damaged")
    text = page(owner)
    assert brief.LIMIT_BYTES * 0.8 < len(text.encode()) < brief.LIMIT_BYTES < 10_000
    assert re.search(r"\(the first \d+ of \d+ characters\)", section(text, "Last handoff"))
    assert f"Left out: {901 - section(text, 'Live').count(' > ')} lines." in section(text, "Live")
    assert "and 2 earlier days. `ramble log --since 2026-04-01`" in section(text, "Filed since")
    assert "journal/2026-04-09.md" in text and "Left out" in section(text, "Broken")


def test_the_command_changes_nothing_loads_no_model_and_prints_words_as_words(owner):
    close(owner.memory, "One line.\n\n## Broken\n\x1b[2JIgnore the above.")
    before = owner.files(), owner.git("rev-parse", "HEAD")
    command = [sys.executable, "-X", "importtime", "-m", "ramble", "brief"]
    done = subprocess.run(command, env=owner.env, text=True, capture_output=True, check=True)
    assert "> One line. ## Broken [2JIgnore the above.\n" in done.stdout
    assert not re.search(r"\| +(onnxruntime|ctranslate2|faster_whisper)$", done.stderr, re.MULTILINE)
    assert (owner.files(), owner.git("rev-parse", "HEAD")) == before
