import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ramble.errors import RambleError
from ramble.filing.redo import work_for
from ramble.memory import corrections
from ramble.memory.forget import forget
from ramble.memory.listing import without_stamp
from tests.ramble.harness import Owner

STAMPS = "Remind me to buy stamps."
TIDE = "Note to self, the tide was out."


def redo(owner, *names):
    with owner.pipeline() as pipeline:
        return pipeline.process(work_for(pipeline, names, None, False, False))


def test_fix_moves_an_utterance_and_only_appends(owner):
    tide, stamps = owner.say(f"{TIDE} {STAMPS}").lines
    before = owner.files()
    owner.ramble("fix", tide[:5].upper(), "State")
    owner.ramble("fix", stamps, "discard")
    assert owner.live() == [TIDE]
    assert [(one["route"], one["by"]) for one in owner.json("log")] == [("state", "owner"), ("discard", "owner")]
    grown = [name for name in before if name.startswith(("journal", "transcripts"))]
    assert all(owner.files()[name].startswith(before[name]) for name in grown)
    assert owner.git("status", "--porcelain") == ""


def test_fixing_a_wrong_close_reopens_the_item(owner):
    owner.say("I need to call the dentist.")
    state = (owner.repo / "state.md").read_text()
    (said,) = owner.say("I called the dentist.").lines
    corrections.fix(owner.memory, said, "journal")
    assert (owner.repo / "state.md").read_text() == state


def test_a_correction_teaches_the_next_filing(owner):
    (first,) = owner.say("Morning weigh-in, eighty two kilos today.").utterances
    wanted = "state" if first.route != "state" else "journal"
    corrections.fix(owner.memory, first.id, wanted)
    assert [line.route for line in owner.say("Morning weigh-in, eighty one kilos today.").utterances] == [wanted]


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["fix", "zzzzzz", "journal"], 1, "No utterance matches"),
        (["fix", "zzzzzz", "bin"], 2, "Use journal, state or discard"),
        (["done", "remind"], 1, "matches several"),
        (["done", "zebra"], 1, "No live item"),
        (["redo"], 2, "Name the recordings"),
    ],
)
def test_a_correction_that_cannot_be_made_says_why_and_changes_nothing(owner, arguments, status, cause):
    owner.say(f"{STAMPS} Remind me to oil the gate.")
    head = owner.git("rev-parse", "HEAD")
    assert cause in owner.ramble(*arguments, status=status).stderr
    assert (owner.git("rev-parse", "HEAD"), owner.git("status", "--porcelain")) == (head, "")


def test_done_takes_a_few_words_and_undo_walks_back(owner):
    owner.say(f"{STAMPS} Remind me to oil the gate.", "2026-03-14 08:00")
    owner.ramble("done", "Oil", "gate")
    assert owner.live() == [STAMPS]
    assert "- Closed: Remind me to oil the gate." in owner.journal()
    owner.ramble("undo")
    assert owner.live() == [STAMPS, "Remind me to oil the gate."]
    owner.ramble("undo")
    assert (owner.live(), owner.json("log")) == ([], [])
    assert "nothing to undo" in owner.ramble("undo", status=1).stderr


def test_a_pinned_item_outlasts_the_ceiling(owner):
    owner.say(STAMPS, "2026-03-14 08:00")
    owner.ramble("pin", "stamps")
    (owner.repo / "ramble.toml").write_text("state_ceiling = 2\n")
    owner.say("Remind me to oil the gate. Remind me to phone Ana.", "2026-03-15 08:00")
    assert owner.live() == [STAMPS, "Remind me to phone Ana."]


STEPS = st.one_of(
    st.tuples(
        st.just("say"), st.sampled_from(["I called the dentist.", "I still haven't called the dentist.", STAMPS])
    ),
    st.tuples(st.just("fix"), st.sampled_from(["journal", "state", "discard"])),
    st.tuples(st.sampled_from(["done", "pin", "keep"]), st.none()),
)


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(STEPS, st.integers(0, 9)), min_size=2, max_size=5))
def test_undo_puts_back_whatever_was_done(tmp_path_factory, steps):
    owner = Owner(tmp_path_factory.mktemp("undo") / "repo", tmp_path_factory.getbasetemp())
    owner.say(f"I need to call the dentist. {TIDE}", "2026-03-01 08:00")
    (owner.repo / "ramble.toml").write_text("state_ceiling = 2\n")

    def snapshot():
        return sorted(owner.memory.state().live, key=lambda item: item.id), owner.utterances()

    snapshots = []
    for day, ((action, argument), pick) in enumerate(steps, 2):
        before, head, memory = snapshot(), owner.git("rev-parse", "HEAD"), owner.memory
        ids = [line.id for ledger in memory.ledgers() for line in ledger.utterances]
        if action == "say":
            owner.say(argument, f"2026-03-0{day} 08:00")
        elif action == "fix":
            corrections.fix(memory, ids[pick % len(ids)], argument)
        elif live := before[0]:
            getattr(corrections, action)(memory, live[pick % len(live)].id, *[True] * (action == "pin"))
        snapshots += [before] if owner.git("rev-parse", "HEAD") != head else []
    for expected in reversed(snapshots):
        corrections.undo(owner.memory)
        assert snapshot() == expected


def test_an_undone_recording_stays_unfiled_until_it_is_redone(owner):
    owner.drop("note.txt", f"{TIDE} {STAMPS}".encode())
    owner.ramble("run")
    filed = owner.json("log")
    owner.ramble("undo")
    owner.ramble("run")
    owner.ramble("redo", "--since", "2020-01-01")
    assert owner.utterances() == []
    owner.ramble("redo", "note.txt")
    assert (owner.json("log"), owner.live()) == (filed, [STAMPS])


def test_redo_supersedes_only_what_changed_and_keeps_the_owners_work(owner):
    ledger = owner.say(
        f"{TIDE} Note to self, Quinn is quick. Remind me to update Quinn. Remind me to pay Quinn back the ten pounds. "
        "Remind me to send Quinn a birthday card."
    )
    _, quick, *_ = ledger.lines
    corrections.fix(owner.memory, quick, "discard")
    corrections.done(owner.memory, "pounds")
    state = owner.repo / "state.md"
    state.write_text(state.read_text().replace("a birthday card", "flowers"))
    assert redo(owner, ledger.id).recordings == 0

    (owner.repo / "vocabulary.txt").write_text("Quinn => qwen\n")
    before = owner.files()
    assert "update qwen" in owner.ramble("redo", ledger.id, "--dry-run").stdout
    assert {name: content for name, content in owner.files().items() if ".ramble" not in name}.items() <= before.items()
    redo(owner, ledger.id)
    assert owner.live() == ["Remind me to update qwen.", "Remind me to send Quinn flowers."]
    assert owner.utterances()[:2] == [("journal", TIDE), ("discard", "Note to self, qwen is quick.")]
    assert owner.journal().count("the tide was out") == 1
    assert list(owner.memory.ledger(ledger.path).lines) == list(ledger.lines)


def test_forget_removes_words_from_every_file_that_repeats_them(owner):
    ledger = owner.say(f"{TIDE} Note to self, Zebedee *sang*. Note to self, it rained. Remind me to pay Quilliam.")
    _, sang, _, pay = ledger.lines
    corrections.fix(owner.memory, sang, "state")
    corrections.done(owner.memory, "Quilliam")
    shown = owner.ramble("forget", sang).stdout + owner.ramble("forget", pay).stdout
    everything = b"".join(owner.files().values()).decode(errors="replace")
    assert not re.search("Zebedee|Quilliam", everything + shown + owner.git("log", "--format=%B"))
    assert f"{TIDE} (forgotten) Note to self, it rained." in owner.journal()
    assert owner.utterances() == [("journal", TIDE), ("journal", "Note to self, it rained.")]
    assert owner.live() == []
    assert "No copy remains" in shown and not re.search("Zebedee|Quilliam", owner.git("log", "--all", "--patch"))
    assert owner.git("status", "--porcelain") == ""
    assert redo(owner, ledger.id).recordings == 0
    with pytest.raises(RambleError, match="cannot be undone"):
        corrections.undo(owner.memory)


def test_forget_takes_a_sentence_out_of_the_item_that_leans_on_it(owner):
    ledger = owner.say("Note to self, Zebedee wants the form signed. I should do that by Friday.")
    assert "Zebedee" in owner.live()[0]
    forget(owner.memory, next(iter(ledger.lines)))
    assert owner.live() == ["(forgotten) I should do that by Friday."]


def test_forget_says_where_the_same_words_still_stand(owner):
    first = owner.say(TIDE, "2026-03-14 08:00")
    owner.say(TIDE, "2026-03-15 08:00")
    assert "journal/2026-03-15.md:5" in forget(owner.memory, first.id).still_in


def test_forget_reaches_a_paragraph_that_was_edited_by_hand(owner):
    _, sang = owner.say(f"{TIDE} Note to self, Zebedee sang all night.", "2026-03-14 08:00").lines
    day = owner.repo / "journal/2026-03-14.md"
    day.write_text(day.read_text().replace("all night", "till dawn"))
    assert forget(owner.memory, sang).still_in == []
    assert f"{TIDE} (forgotten) <!--" in day.read_text()


def test_forget_names_a_paragraph_that_was_edited_past_telling_its_sentences_apart(owner):
    _, sang = owner.say(f"{TIDE} Note to self, Zebedee sang all night.", "2026-03-14 08:00").lines
    day = owner.repo / "journal/2026-03-14.md"
    day.write_text(day.read_text().replace("out. Note to self,", "out while"))
    assert forget(owner.memory, sang).still_in == ["journal/2026-03-14.md:5"]


def test_fix_brings_back_an_item_that_has_notes_under_it(owner):
    (stamps,) = owner.say(STAMPS).lines
    state = owner.repo / "state.md"
    state.write_text(state.read_text().replace(" -->\n", " -->\n  second class\n", 1))
    before = state.read_text()
    for route, live in (("journal", []), ("state", [STAMPS])):
        corrections.fix(owner.memory, stamps, route)
        assert owner.live() == live
    assert state.read_text() == before


def test_redo_does_not_move_a_scratch_onto_the_sentence_before_a_forgotten_one(owner):
    ledger = owner.say(f"{STAMPS} Note to self, Zebedee is a fool. Scratch that.")
    forget(owner.memory, list(ledger.lines)[1])
    assert redo(owner, ledger.id).recordings == 0
    assert owner.live() == [STAMPS]


def test_what_is_left_of_an_undone_recording_can_be_redone(owner):
    ledger = owner.say(f"{TIDE} {STAMPS}")
    corrections.undo(owner.memory)
    forget(owner.memory, next(iter(ledger.lines)))
    redo(owner, ledger.id)
    assert owner.utterances() == [("state", STAMPS)]


def test_redo_does_not_tick_a_task_that_was_handwritten_since(owner):
    ledger = owner.say("I called the dentist.", "2026-01-05 08:00")
    (owner.repo / "state.md").write_text("- [ ] Call the dentist\n")
    redo(owner, ledger.id)
    assert owner.live() == ["Call the dentist"]


@pytest.mark.parametrize("take_off", ["done", "fix"])
def test_undo_puts_a_hand_edited_item_back_byte_for_byte(owner, take_off):
    (stamps,) = owner.say(STAMPS).lines
    state = owner.repo / "state.md"
    state.write_text(state.read_text().replace(STAMPS, "**Stamps** from [here](a_b)"))
    before = state.read_text()
    corrections.done(owner.memory, "stamp") if take_off == "done" else corrections.fix(owner.memory, stamps, "journal")
    assert owner.live() == []
    corrections.undo(owner.memory)
    assert without_stamp(state.read_text()) == without_stamp(before)


def test_a_wrapped_item_keeps_its_id_and_can_be_forgotten(owner):
    (item,) = owner.say("Remind me to ask Zebedee about the results.", "2026-03-14 08:00").lines
    for path in (owner.repo / "state.md", owner.repo / "journal/2026-03-14.md"):
        path.write_text(path.read_text().replace(" about the ", "\n  about the ").replace("<!-- id=", "<!--\n  id="))
    assert [(one.id, one.reworded) for one in owner.memory.state().live] == [(item, False)]
    assert forget(owner.memory, item).still_in == []
    assert b"Zebedee" not in b"".join(owner.files().values())


def test_an_old_sentence_sent_to_a_full_list_is_not_the_next_to_leave_it(owner):
    (tide,) = owner.say(TIDE, "2026-01-01 08:00").lines
    (owner.repo / "ramble.toml").write_text("state_ceiling = 2\n")
    owner.say(f"{STAMPS} Remind me to oil the gate.", "2026-03-14 08:00")
    corrections.fix(owner.memory, tide, "state")
    owner.say("Remind me to phone Ana.", "2026-03-15 08:00")
    assert owner.live() == [TIDE, "Remind me to phone Ana."]
