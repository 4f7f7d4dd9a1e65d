from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ramble.memory.files import Files
from ramble.memory.state import ANCHOR, Item, State
from ramble.text import one_line
from tests.ramble.test_text import words

AT = datetime(2026, 3, 14, 7, 31, tzinfo=UTC)
HANDWRITING = [
    "# Mine",
    "",
    "- [ ] Oil the gate",
    "* [X] Paid",
    "  a note",
    "```",
    "> quote\t ",
    "1. [ ] Post it",
    "é\u2028",
]


def item(letter, days=0, **more):
    return Item(letter * 10, f"Task {letter}", AT + timedelta(days), **more)


def with_items(*items, text=""):
    state = State(text)
    for one in items:
        state.add(one)
    return state


@given(words.map(one_line).filter(bool))
def test_any_words_make_exactly_one_item_with_those_words(text):
    spoken = Item("a" * 10, text, AT)
    assert State(with_items(spoken).text).live == [spoken]


@given(st.lists(st.sampled_from(HANDWRITING)), st.lists(st.sampled_from(HANDWRITING)), st.sampled_from(["\n", "\r\n"]))
def test_opening_and_closing_an_item_leaves_every_other_byte(above, below, newline):
    text = "\ufeff" + newline.join(["Title", *above, ANCHOR, *below])
    state = with_items(item("a"), text=text)
    assert item("a") in state.live
    assert state.text.count("\r\n") == (state.text.count("\n") if newline == "\r\n" else 0)
    state.close("a" * 10)
    assert state.text == text


@pytest.mark.parametrize("box", ["[x]", "[X]", "[ x]", "[x ]", "[-]", "[✓]"])
def test_a_ticked_item_is_closed_and_never_added_again(box):
    text = with_items(item("a")).text.replace("[ ]", box)
    assert with_items(item("a"), text=text).text == text
    assert State(text).live == []


@pytest.mark.parametrize(
    "line", ["- [ ] Oil", "* [] Oil", "+  [ ]  Oil ", "\t- [ ] Oil", "3) [ ] Oil", "\ufeff-[ ] Oil"]
)
def test_a_handwritten_task_is_live_and_closing_ticks_it(line):
    state = State(f"{line}\n- [a link](x)\n- not a task\n```\n- [ ] an example\n```\n")
    (task,) = state.live
    assert (task.text, task.since) == ("Oil", None)
    state.close(task.id)
    assert state.text.startswith(line.replace("[ ]", "[]").replace("[]", "[x]"))


def test_a_reworded_and_moved_item_keeps_its_id_and_its_words():
    (line,) = [row for row in with_items(item("a")).text.splitlines() if "Task" in row]
    state = State(f"## Later\n\n{line.replace('Task a', 'My *own* words')} and more\n")
    state.update(item("a", mentioned=AT + timedelta(3)))
    (live,) = State(state.text).live
    assert (live.id, live.text, live.mentioned) == ("a" * 10, "My *own* words and more", AT + timedelta(3))
    assert live.reworded


def test_a_line_copied_to_start_a_new_task_is_a_task_of_its_own():
    text = with_items(item("a")).text
    (line,) = [row for row in text.splitlines(keepends=True) if "Task" in row]
    state = State(text + line.replace("Task a", "Another"))
    state.close("a" * 10)
    assert [one.text for one in state.live] == ["Another"]


def test_the_ceiling_takes_the_longest_unmentioned_and_nothing_of_the_owners():
    state = with_items(
        item("a", 0, pinned=True), item("b", 1), item("c", 2, mentioned=AT + timedelta(9)), item("d", 3), item("e", 4)
    )
    state = State(state.text.replace("Task b", "Reworded") + "- [ ] Mine\n")
    assert [one.text for one in state.over(5)] == ["Task d"]
    assert [one.text for one in state.over(1)] == ["Task d", "Task e"]


def test_a_late_item_goes_in_order_of_age():
    assert [one.text for one in with_items(item("b", 5), item("a", 1), item("c", 9)).live] == [
        "Task a",
        "Task b",
        "Task c",
    ]


def test_an_editor_that_saves_while_ramble_writes_loses_nothing(tmp_path):
    path = tmp_path / "state.md"
    path.write_text("first\n")

    def change(text):
        if text == "first\n":
            path.write_text("saved meanwhile\n")
        return text + "ramble's\n"

    Files(tmp_path).edit("state.md", change)
    assert path.read_text() == "saved meanwhile\nramble's\n"
