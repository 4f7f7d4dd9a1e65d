"""Reading state.md, and bringing it into line. The items come from events alone, with no repository."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ramble.memory import Change, Event, Items, Memory
from ramble.memory.files import Files
from ramble.memory.listing import bring_into_line, without_stamp
from ramble.memory.state import ANCHOR, StateFile, handwritten_id
from ramble.text import one_line
from tests.ramble.test_text import words

AT = datetime(2026, 3, 14, 7, 31, tzinfo=UTC)
A, B, C = "a" * 10, "b" * 10, "c" * 10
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


@pytest.fixture(scope="module")
def items_of(tmp_path_factory):
    index = Memory(tmp_path_factory.mktemp("nothing")).index

    def make(*events):
        items = Items(index)
        for event in events:
            items.assume(event)
        return items

    return make


def opened(item_id, text="Task", days=0):
    return Event(Change.OPENED, item_id, text=text, at=AT + timedelta(days))


def closed(item_id):
    return Event(Change.CLOSED, item_id)


@given(words.map(one_line).filter(bool))
def test_any_words_make_exactly_one_row_with_those_words(items_of, text):
    file = StateFile(bring_into_line("", items_of(opened(A, text))))
    assert file.unticked == {A: (text, None)} and len(file.rows) == 1 and file.is_as_stamped


@given(st.lists(st.sampled_from(HANDWRITING)), st.lists(st.sampled_from(HANDWRITING)), st.sampled_from(["\n", "\r\n"]))
def test_opening_and_closing_an_item_leaves_every_other_byte(items_of, above, below, newline):
    text = "\ufeff" + newline.join(["Title", *above, ANCHOR, *below, ""])
    with_item = bring_into_line(text, items_of(opened(A)))
    assert A in StateFile(with_item).unticked
    assert with_item.count("\r\n") == (with_item.count("\n") if newline == "\r\n" else 0)
    assert without_stamp(bring_into_line(with_item, items_of(opened(A), closed(A)))) == text


@pytest.mark.parametrize(
    "row",
    [
        "- [x] Task",
        "- [X] Task",
        "- [ x] Task",
        "- [-] Task",
        "- [✓] Task",
        "- DONE Task",
        "- CANCELED Task",
        "- [ ] ~~Task~~",
    ],
)
def test_a_done_or_cancelled_mark_is_a_tick_and_can_be_taken_off(items_of, row):
    text = f"{row} <!-- id={A} -->\n"
    assert [(one.text, one.ticked) for one in StateFile(text).rows] == [("Task", True)]
    assert bring_into_line(text, items_of(opened(A), closed(A))).startswith(text)
    again = StateFile(bring_into_line(text, items_of(opened(A))))
    assert again.unticked == {A: ("Task", None)} and len(again.rows) == 1


@pytest.mark.parametrize(
    "row",
    [
        "- [!] Task {}",
        "- [>] Task {}",
        "- [/] Task {}",
        "- [b] Task {}",
        "> [!todo] Soon\n> - [ ] Task {}",
        "> - [ ] Task\n>   {}",
        "- TODO Task {}",
        "\t- DOING Task {}",
        "- Task {}",
        "Task {}",
        "```\n- [ ] Task {}",
    ],
)
def test_any_other_mark_or_place_leaves_an_item_live_and_its_row_alone(items_of, row):
    text = row.format(f"<!-- id={A} -->") + "\n"
    assert StateFile(text).unticked == {A: ("Task", None)}
    assert without_stamp(bring_into_line(text, items_of(opened(A)))) == text


@pytest.mark.parametrize(
    "line", ["- [ ] Oil", "* [] Oil", "+  [ ]  Oil ", "\t- [ ] Oil", "3) [ ] Oil", "\ufeff-[ ] Oil", "> - [ ] Oil"]
)
def test_a_handwritten_task_is_live_and_closing_ticks_it(items_of, line):
    rest = "\n- [a link](x)\n- [1] A book\n- not a task\n\n```\n- [ ] an example\n```\n<!--\n- [ ] hidden\n-->\n"
    oil = handwritten_id("Oil")
    assert StateFile(line + rest).unticked == {oil: ("Oil", None)}
    text = bring_into_line(line + rest, items_of(Event(Change.OPENED, oil, text="Oil"), closed(oil)))
    assert without_stamp(text) == line.replace("[ ]", "[]").replace("[]", "[x]") + rest


def test_a_line_copied_to_start_a_new_task_is_a_task_of_its_own(items_of):
    text = f"- [ ] Task <!-- id={A} -->\n- [ ] Another <!-- id={A} -->\n"
    assert without_stamp(bring_into_line(text, items_of(opened(A), closed(A)))) == "- [ ] Another\n"


def test_a_late_item_goes_in_order_of_age(items_of):
    events = [opened(B, "b", 5), opened(A, "a", 1), opened(C, "c", 9)]
    text = ""
    for count in range(3):
        text = bring_into_line(text, items_of(*events[: count + 1]))
    assert [row.text for row in StateFile(text).rows] == ["a", "b", "c"]


def test_a_comment_keeps_the_id_and_what_ramble_does_not_know(items_of):
    text = f"- [ ] Task <!-- id={A} since=2026-03-14T07:31:00+00:00 words=abcd colour=red pinned -->\n"
    assert bring_into_line(text, items_of(opened(A))).startswith(f"- [ ] Task <!-- id={A} colour=red -->\n")


def test_an_editor_that_saves_while_ramble_writes_loses_nothing(tmp_path):
    path = tmp_path / "state.md"
    path.write_text("first\n")

    def change(text):
        if text == "first\n":
            path.write_text("saved meanwhile\n")
        return text + "ramble's\n"

    Files(tmp_path).edit("state.md", change)
    assert path.read_text() == "saved meanwhile\nramble's\n"
