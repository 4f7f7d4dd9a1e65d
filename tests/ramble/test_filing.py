"""Typed text, from the command to the commit."""

from datetime import date, timedelta

import pytest

import ramble
from ramble.errors import RambleError

MEMO = "Testing, testing, one two three. I felt calm by the river this morning. I need to call the dentist."


def test_a_memo_goes_to_discard_journal_and_state(owner):
    owner.ramble("add", MEMO, "--at", "2026-03-14 07:31")
    check, thought, errand = owner.json("log")
    assert [one["route"] for one in (check, thought, errand)] == ["discard", "journal", "state"]
    assert (errand["recorded_at"], errand["source"], errand["by"]) == ("2026-03-14T07:31:00+01:00", "typed", "embedded")
    assert {"id", "recording", "start", "end", "text", "doubtful"} <= errand.keys()
    assert owner.json("state") == [
        {
            "id": errand["id"],
            "text": "I need to call the dentist.",
            "since": errand["recorded_at"],
            "due": None,
            "group": None,
            "author": None,
            "pinned": False,
            "resting": False,
        }
    ]
    day = (owner.repo / "journal/2026-03-14.md").read_text()
    assert day.startswith("# Saturday 14 March 2026\n\n## [07:31](../transcripts/2026/03/2026-03-14-0731-")
    assert "\nI felt calm by the river this morning. <!--" in day
    assert "Testing" not in day
    assert owner.git("log", "-1", "--format=%s") == "File 2026-03-14 07:31: 1 to the journal, 1 to state, 1 discarded\n"
    assert owner.git("status", "--porcelain") == ""


def test_typed_text_is_known_by_its_words_and_its_time(owner):
    for at in ("2026-03-14 07:31", "2026-03-14 07:31", "2026-03-15 07:31"):
        owner.say("Note to self, the tide was out. Note to self, the tide was out.", at)
    assert owner.journal().count("the tide was out. Note to self") == 2
    assert len({line.id for ledger in owner.memory.ledgers() for line in ledger.utterances}) == 4


def test_standard_input_may_have_a_bom_and_crlf(owner):
    owner.ramble("add", "-", stdin="\ufeffRemind me to buy stamps\r\n\r\nRemind me to oil the gate\r\n")
    assert owner.live() == ["Remind me to buy stamps", "Remind me to oil the gate"]


@pytest.mark.parametrize(
    ("arguments", "cause"), [(["add", "  "], "no words"), (["add", "Hi.", "--at", "soon"], "Cannot read the time")]
)
def test_wrong_usage_is_explained_and_writes_nothing(owner, arguments, cause):
    assert cause in owner.ramble(*arguments, status=2).stderr
    assert not owner.repo.exists()


def test_words_that_look_like_markup_stay_words(owner):
    text = "Remind me to [x] fix <!-- id=aaaaaaaaaa --> the \x1b[2J`gate` | # now"
    shown = owner.ramble("add", text).stdout + owner.ramble("state").stdout + owner.ramble("log").stdout
    assert "\x1b" not in shown + owner.journal()
    (item,) = owner.memory.state().live
    assert item.text == text.replace("\x1b", "")
    assert item.id != "a" * 10


def test_saying_that_it_is_done_closes_the_item_and_saying_it_is_not_adds_none(owner):
    owner.say("I need to call the dentist.", "2026-03-14 08:00")
    owner.say("I still haven't called the dentist.", "2026-03-15 08:00")
    assert owner.live() == ["I need to call the dentist."]
    owner.say("I called the dentist.", "2026-03-16 08:00")
    assert owner.live() == []
    assert "- Still open: I still haven't called the dentist." in owner.journal()
    assert "- Closed: I need to call the dentist." in (owner.repo / "journal/2026-03-16.md").read_text()


def test_a_late_memo_goes_to_its_own_day_and_closes_nothing_opened_after_it(owner):
    owner.say("I need to call the dentist.", "2026-03-14 08:00")
    owner.say("I called the dentist.", "2026-03-07 08:00")
    assert owner.live() == ["I need to call the dentist."]
    assert "I called the dentist." in (owner.repo / "journal/2026-03-07.md").read_text()


def test_a_handwritten_task_is_closed_by_voice_and_every_other_byte_survives(owner):
    owner.ramble("init")
    mine = "\ufeff# Mine\r\n\r\n* [ ] Call the dentist\r\n\r\nSome  prose "
    (owner.repo / "state.md").write_bytes(mine.encode())
    owner.say("I called the dentist.")
    assert (owner.repo / "state.md").read_bytes().startswith(mine.replace("[ ]", "[x]").encode() + b"\r\n<!-- version")


@pytest.mark.parametrize("first", ["Note to self, the gutter is blocked.", "Remind me to clear the gutter."])
def test_an_item_keeps_the_sentence_that_it_leans_on(owner, first):
    owner.say(f"{first} I should do that by Friday.")
    assert owner.live() == [f"{first} I should do that by Friday."]
    assert f"\n{first} <!-- said" in owner.journal()


def test_a_backlog_leaves_a_short_recent_list_and_one_entry_of_bookkeeping_a_day(owner):
    owner.ramble("init")
    (owner.repo / "ramble.toml").write_text("format = 1\nstate_ceiling = 4\n")
    things = [
        "stamps",
        "a kettle",
        "compost",
        "guitar strings",
        "a bike light",
        "printer ink",
        "olives",
        "a birthday cake",
        "sandpaper",
    ]
    for number, thing in enumerate(things):
        day = date(2026, 3, 1) + timedelta(number // 3)
        owner.drop(f"{day} 0{number}.30.00.txt", f"Remind me to buy {thing}.".encode())
    owner.ramble("run")
    assert owner.live() == [f"Remind me to buy {thing}." for thing in things[-4:]]
    assert [entry.count("- Resting") for entry in owner.journal().split("## ") if "- Resting" in entry] == [2, 3]


def test_private_words_reach_no_file(owner):
    shown = owner.ramble(
        "add",
        "Note to self, a fine day. Off the record, Zebedee lied. So did Quilliam. Back on the record. To-do: run.",
    )
    everything = (
        b"".join(owner.files().values()).decode(errors="replace") + owner.git("log", "-p") + shown.stdout + shown.stderr
    )
    assert "Zebedee" not in everything and "Quilliam" not in everything
    assert owner.live() == ["To-do: run."]


def test_discards_can_be_kept_out_of_git(owner):
    owner.ramble("init")
    (owner.repo / "ramble.toml").write_text("format = 1\nkeep_discards = false\n")
    ledger = owner.say("The quokka was purple. Scratch that. Note to self, a fine day.")
    assert [line.route for line in ledger.utterances] == ["discard", "discard", "journal"]
    assert "quokka" not in b"".join(owner.files().values()).decode(errors="replace") + owner.git("log", "-p")


def test_the_vocabulary_replaces_words_and_the_transcript_keeps_what_was_heard(owner):
    owner.ramble("init")
    (owner.repo / "vocabulary.txt").write_text("Quinn => qwen\n")
    (line,) = owner.say("Note to self, Quinn is quick.").utterances
    assert (line.text, line.heard) == ("Note to self, qwen is quick.", "Note to self, Quinn is quick.")


def test_the_owners_own_edits_are_never_committed(owner):
    owner.say("Note to self, a fine day.", "2026-03-14 08:00")
    (owner.repo / "staged.md").write_text("mine")
    owner.git("add", "staged.md")
    for name in ("CHARTER.md", "journal/2026-03-14.md", "journal/ideas.md"):
        with (owner.repo / name).open("a") as file:
            file.write("My own line.\n")
    before = owner.git("status", "--porcelain")
    owner.say("Remind me to buy stamps.", "2026-03-15 08:00")
    owner.ramble("run")
    assert owner.git("status", "--porcelain") == before


def test_init_adopts_a_repository_without_overwriting_anything(owner):
    owner.repo.mkdir()
    owner.git("init", "--initial-branch=notes")
    mine = {"state.md": b"- [ ] Oil the gate", "CHARTER.md": b"Mine.", ".gitignore": b"*.log\n"}
    for name, content in mine.items():
        (owner.repo / name).write_bytes(content)
    owner.git("add", ".")
    owner.git("commit", "-m", "Mine")
    owner.ramble("init", owner.repo, "--repo", "elsewhere")
    assert mine.items() <= owner.files().items()
    owner.say("Remind me to buy stamps.")
    assert owner.live() == ["Oil the gate", "Remind me to buy stamps."]
    assert owner.git("status", "--porcelain", "--branch") == "## notes\n"


def test_a_repository_inside_another_commits_to_itself(owner, monkeypatch):
    outer = owner.repo.parent
    owner.repo.mkdir()
    owner.git("init", str(outer))
    monkeypatch.setenv("GIT_DIR", str(outer / ".git"))
    owner.say("Note to self, a fine day.")
    monkeypatch.delenv("GIT_DIR")
    assert owner.git("rev-list", "--count", "HEAD") == "2\n"
    assert not any(outer.glob(".git/refs/heads/*"))


def test_a_file_in_another_encoding_is_named_and_left_alone(owner):
    owner.ramble("init")
    content = "# État\n".encode("utf-16")
    (owner.repo / "state.md").write_bytes(content)
    with pytest.raises(RambleError, match=r"state\.md:1 is not UTF-8"):
        owner.say("Remind me to buy stamps.")
    assert (owner.repo / "state.md").read_bytes() == content


def test_the_python_functions_do_what_the_commands_do(owner):
    settings = {"repo": owner.repo, "router": "embedded"}
    (added,) = ramble.add("Remind me to buy stamps.", **settings)
    assert ramble.run(owner.inbox / "missing", **settings) == [f"{owner.inbox / 'missing'} does not exist."]
    assert ramble.log(**settings) == owner.json("log") == [added]
    assert ramble.state(**settings) == owner.json("state")


def test_a_late_memo_does_not_bring_back_what_has_been_done_since(owner):
    owner.say("I need to call the dentist.", "2026-03-01 08:00")
    owner.say("I called the dentist.", "2026-03-03 08:00")
    owner.say("I still haven't called the dentist.", "2026-03-02 08:00")
    assert owner.live() == []
    owner.say("I need to call the dentist.", "2026-03-04 08:00")
    assert owner.live() == ["I need to call the dentist."]


def test_a_terminal_that_cannot_show_a_letter_gets_its_code(owner, monkeypatch):
    owner.say("Remind me to phone Zoë.")
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert "Zo\\xeb" in owner.ramble("state").stdout


@pytest.mark.parametrize(
    ("then", "kept"),
    [
        ("Scratch that, make it Thursday.", "Scratch that, make it Thursday."),
        ("No, wait. Scratch that. Um. I meant Thursday.", "I meant Thursday."),
        ("Scratch that, make it Friday. Scratch that, make it Thursday.", "Scratch that, make it Thursday."),
        ("Scratch that, make it Thursday. Scratch that.", None),
        ("Scratch that. The tide was out. Make it two.", None),
    ],
)
def test_an_amended_task_keeps_the_sentence_that_it_amends(owner, then, kept):
    task = "I need to book the car in on Tuesday."
    owner.say(f"{task} {then}")
    assert [text for text in owner.live() if "day" in text] == ([f"{task} {kept}"] if kept else [])
    assert (task in owner.journal()) == bool(kept)


def test_a_time_in_the_future_is_filed_with_a_warning(owner):
    assert "in the future" in owner.ramble("add", "Remind me to rest.", "--at", "2099-01-01").stderr
    assert owner.live() == ["Remind me to rest."]


def test_a_repository_that_is_a_file_is_named(owner):
    path = owner.drop("plain", b"words")
    assert "is not a folder" in owner.ramble("add", "Remind me to rest.", "--repo", path, status=1).stderr
