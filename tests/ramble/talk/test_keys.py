import pytest
from hypothesis import given
from hypothesis import strategies as st

from ramble.talk.keys import INTERRUPT, RELEASE, Keys

HELD = b"\x1b[32u" + b"\x1b[32;1:2u" * 5 + b"\x1b[32;1:3u"


def test_holding_space_in_a_plain_terminal_is_one_press():
    keys = Keys()
    assert keys.feed(b" ", 5) == [" "]
    assert keys.feed(b" ", 0.66) == []
    assert [key for _ in range(100) for key in keys.feed(b" ", 0.03)] == []
    assert keys.feed(b"", 0.5) + keys.feed(b" ", 0.5) == [" "]


def test_two_quick_takes_are_two_where_release_is_reported():
    assert Keys().feed(HELD * 2, 0) == [" ", RELEASE] * 2


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (b"\x1b[32;129:1u\x1b[32;129:3u", [" ", RELEASE]),  # Num Lock is on.
        (b"\x1b[57442;5u\x1b[99;5u\x1b[99;5:3u", [INTERRUPT]),
        (b"\x03\x03", [INTERRUPT] * 2),
        (b"\x1b[117;65u\x1b[117;65:3u", ["u"]),
        (b"U", ["u"]),
        (b"\x1b[A\x1bOQ\x1b[?11u\x1b[1;1:3A\x1b[2 q", []),
    ],
)
def test_other_keys(typed, expected):
    assert Keys().feed(typed, 0) == expected


@pytest.mark.parametrize(("answer", "expected"), [(b"\x1b[?11u", True), (b"\x1b[?1u", False), (b"", False)])
def test_the_terminal_says_whether_it_reports_release(answer, expected):
    keys = Keys()
    keys.feed(answer, 0)
    assert keys.reports_release is expected


@given(st.integers(0, len(HELD)))
def test_a_slow_connection_may_split_a_key_anywhere(cut):
    keys = Keys()
    assert keys.feed(HELD[:cut], 0) + keys.feed(HELD[cut:], 0.01) == [" ", RELEASE]
