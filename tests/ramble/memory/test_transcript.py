from dataclasses import replace
from datetime import datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from capture import typed
from ramble.filing.work import new_work
from ramble.memory import Change, Event, Line, Revision, Span, transcript
from ramble.text import one_line
from tests.ramble.test_text import words

AT = datetime(2026, 3, 14, 7, 31, tzinfo=timezone(timedelta(hours=5, minutes=30)))
ids = st.from_regex(r"[a-z2-7]{10}", fullmatch=True)
texts = words.map(one_line)
seconds = st.integers(0, 30_000_000).map(lambda hundredths: hundredths / 100)
spans = st.lists(st.builds(Span, ids) | st.builds(Span, ids, st.integers(0, 9), st.integers(0, 99)), min_size=1).map(
    tuple
)
counters, times = st.sampled_from([7, 0, -8226522000000]), st.sampled_from([None, AT])
wordless = st.sampled_from([Change.CLOSED, Change.REOPENED, Change.RESTED, Change.PINNED, Change.WITHDRAWN])
bare_events = st.builds(Event, wordless, ids, at=times, n=counters)
spoken_events = st.builds(Event, st.sampled_from([Change.OPENED, Change.MENTIONED]), ids, spans, n=counters)
typed_events = st.builds(
    Event, st.sampled_from([Change.OPENED, Change.REWORDED]), ids, text=texts, at=times, n=counters
)
lines = st.builds(
    Line,
    ids,
    seconds,
    seconds,
    st.sampled_from(["journal", "state", "discard", "private"]),
    st.sampled_from(["embedded", "ollama:hf.co/a b|c:Q4_K_M"]),
    texts,
    st.none() | texts.filter(bool),
    st.sampled_from([None, 0.0, 0.93]),
    st.booleans(),
    st.lists(bare_events | spoken_events, max_size=2).map(tuple),
)
revisions = st.builds(
    Revision,
    ids,
    st.just("filed"),
    st.just(AT),
    st.just(7),
    st.sampled_from(["", "ab2c"]),
    st.lists(lines, max_size=3).map(tuple),
    st.lists(bare_events | typed_events, max_size=2).map(tuple),
    st.dictionaries(st.just("whisper"), texts.filter(bool)),
    st.lists(texts, max_size=2).map(tuple),
)


def written(ledger):
    return transcript.write_head(ledger) + "".join(map(transcript.write_revision, ledger.revisions))


@given(texts, st.lists(revisions, min_size=1, max_size=3))
def test_any_ledger_reads_back_whole(source, some):
    ledger = replace(new_work(typed("words", AT)).ledger, source=source, revisions=tuple(some))
    assert transcript.read(ledger.path, written(ledger)) == ledger


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: "# My walk\n\n" + text.replace("\n", "  \n\n"),
        lambda text: text.replace(" ", "\xa0"),
        lambda text: text.replace("- ", "-\t"),
        lambda text: text + "\nA note of my own.\n- and a list\n- `code` in it\n",
    ],
)
def test_a_transcript_as_an_editor_saves_it_reads_the_same(owner, save):
    ledger = owner.say("Note to self, the tide was out. Remind me to buy stamps.")
    assert transcript.read(ledger.path, save(owner.memory.files.read(ledger.path))) == ledger


def test_keys_from_a_later_ramble_survive_a_correction(owner):
    ledger = owner.say("Note to self, the tide was out.")
    path = owner.repo / ledger.path
    later = path.read_text().replace("kind:", 'mood: "calm"\nkind:').replace(" by=", " speaker=2 by=")
    path.write_text(later)
    owner.ramble("fix", *ledger.lines, "state")
    assert path.read_text().startswith(later)


def test_a_damaged_transcript_is_named_and_its_recording_is_not_filed_again(owner):
    owner.drop("note.txt", b"Note to self, the tide was out.")
    owner.ramble("run")
    (path,) = owner.repo.glob("transcripts/*/*/*.md")
    path.write_text(path.read_text().replace("0:00.00-0:00.00", "sometime"))
    (owner.repo / ".ramble/inbox-2.json").unlink()
    line = next(number for number, row in enumerate(path.read_text().splitlines(), 1) if "sometime" in row)
    assert f"{path.name}:{line}: this line cannot be read" in owner.ramble("run", status=1).stderr
    assert owner.journal().count("the tide was out") == 1


def test_an_action_or_route_of_a_later_release_is_read_and_written_as_it_is():
    rows = (
        "\n## mused `aaaaaaaaaa` at=2026-03-14T08:00:00+00:00 n=1\n\n- `bbbbbbbbbb` 0:00.00-0:01.00 later by=x | Hm.\n"
    )
    ledger = transcript.read("x", transcript.write_head(new_work(typed("words", AT)).ledger) + rows)
    assert not ledger.utterances and transcript.write_revision(ledger.revisions[0]) == rows
