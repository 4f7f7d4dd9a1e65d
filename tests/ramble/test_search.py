import json
import sqlite3
import subprocess
from datetime import date, datetime, timedelta
from functools import cache

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from models import ModelError
from models.embedder import Embedder
from ramble.cli import build
from ramble.config import load
from ramble.errors import RambleError, UsageError
from ramble.memory import corrections, passages
from ramble.memory.close import close
from ramble.memory.forget import forget
from ramble.recall import database
from ramble.recall import search as searching
from ramble.recall.database import Period
from ramble.recall.indexer import PROBE, Indexer
from ramble.recall.unread import Unread
from ramble.text import one_line
from scripts.sample_memos import draft_memo, file_memo

BEES = "My grandmother kept bees."
DENTIST = "I need to call the dentist."
SECRET = "Zebediah owes the quartermaster nine florins."
STATE, DISCARD = {"route": "state"}, {"route": "discard"}
DAY = "journal/2026-03-14.md"
loaded_once = cache(Embedder)


@pytest.fixture(autouse=True)
def embedded(monkeypatch):
    """The texts that the real model has been given."""
    texts = []

    class Watched:
        tokenizer = loaded_once().tokenizer

        def embed(self, some):
            texts.extend(some)
            return loaded_once().embed(some)

    monkeypatch.setattr(searching, "Embedder", Watched)
    return texts


@pytest.fixture
def memo(owner):
    said = ["It rained all morning.", BEES, ("Biscuit, drop that sock!", DISCARD), SECRET, (DENTIST, STATE)]
    return list(file_memo(owner.memory, "2026-03-14 07:31", *said).lines.values())


def index_of(owner, warn=pytest.fail, **keywords):
    return Indexer(load(repo=owner.repo, inbox=owner.inbox), warn, **keywords)


def searcher(owner, since=None, until=None, warn=pytest.fail, **keywords):
    return searching.Searcher(index_of(owner, warn), Period(since, until), **keywords)


def find(owner, query, **keywords):
    return [hit.text for hit in searcher(owner, **keywords).search(query)]


def search_command(owner, *arguments):
    return CliRunner().invoke(build(), ["search", *arguments], env=owner.env, catch_exceptions=False)


def everything(owner):
    return [one.words for path in sorted(passages.stamps(owner.memory)) for one in passages.read(owner.memory, path)]


def edit(owner, name, old, new):
    path = owner.repo / name
    assert old.encode() in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))


def cached(owner):
    return b"".join(content for name, content in owner.files().items() if name.startswith(".ramble/"))


def stored_vector(text):
    vector = loaded_once().embed([text])[0]
    return np.round(vector / (np.abs(vector).max() / 127)).astype(np.int8).tobytes()


def test_searching_by_meaning_gives_the_very_words_and_where_they_stand(owner, memo):
    hit = owner.json("search", "beekeeping", "granny")[0]
    assert (hit["text"], hit["path"], hit["date"], hit["id"]) == (BEES, DAY, "2026-03-14", memo[1].id)
    assert BEES in (owner.repo / DAY).read_text().splitlines()[hit["line"] - 1]
    shown = search_command(owner, "bees", "--since", "2026-03-14", "--until", "2026-03-14", "--limit", "1", "-C0")
    assert (shown.stdout, shown.stderr) == (f"2026-03-14  {DAY}:{hit['line']}  {memo[1].id}\n  > {BEES}\n", "")
    assert owner.git("status", "--porcelain") == ""


def test_a_hit_stands_among_its_spoken_neighbours_and_hits_sort_by_date(owner):
    said = ["It was cold.", "The heron was back.", ("Um.", {"route": "discard"}), "It flew off.", "We went home."]
    ledger = file_memo(owner.memory, "2026-03-14 07:00", *said)
    file_memo(owner.memory, "2026-03-14 06:00", "A heron, I think, or else a stork.")
    file_memo(owner.memory, datetime.now() - timedelta(days=1), "Herons.")
    corrections.fix(owner.memory, ledger.utterances[1].id, "state")

    def hits(*options):
        return [json.loads(row) for row in search_command(owner, "heron", "--json", *options).stdout.splitlines()]

    assert "\n    It was cold.\n  > The heron was back.\n    It flew off.\n" in search_command(owner, "heron").stdout
    by_date = [(one["before"], one["text"][:7], one["after"]) for one in hits("--sort", "date", "--context", "2")]
    assert by_date == [([], "A heron", []), (said[:1], "The her", said[3:]), ([], "Herons.", [])]
    assert [one["text"][:7] for one in hits("--sort", "newest")] == ["Herons.", "The her", "A heron"]
    assert [one["text"] for one in hits("--since", "yesterday", "--until", "yesterday")] == ["Herons."]


@pytest.mark.parametrize(
    ("filler", "words", "query"),
    [("and so on ", "the herons nested ", "heron nesting"), ("今天下雨了", "养蜜蜂", "蜜蜂")],
)
def test_of_a_note_with_no_stops_only_the_words_around_the_match_are_printed(owner, filler, words, query):
    endless = filler * 2000 + words + filler * 2000
    file_memo(owner.memory, "2026-03-14", filler * 2000, endless.strip())
    (owner.repo / "note.md").write_text(endless)
    shown = search_command(owner, query).stdout
    assert shown.count(words) == 2 and len(shown) < 3000
    for hit in map(json.loads, search_command(owner, query, "--json", "--limit", "2").stdout.splitlines()):
        assert hit["cut"] and words in hit["sentence"] and len(str(hit)) < 2000
        assert hit["text"] in (owner.repo / hit["path"]).read_text().splitlines()[hit["line"] - 1]


def test_searching_where_there_is_no_repository_makes_none(owner):
    with pytest.raises(RambleError, match="no ramble repository"):
        search_command(owner, "bees")
    assert not owner.repo.exists()


def test_words_find_names_and_other_inflections_but_no_discard(owner, memo):
    assert find(owner, "ZEBEDIAH") == find(owner, "florin") == [SECRET]
    assert find(owner, "Biscuit sock") == []


@pytest.mark.parametrize("query", ["xqzvjk", "blorptastic frumble", "quantum chromodynamics", "?!", "🐝", "привет"])
def test_nonsense_finds_nothing(owner, memo, query):
    file_memo(owner.memory, "2026-03-15", "Сегодня шёл дождь.", "Y qué alivio, oye.", "今天下雨了。")
    assert find(owner, query) == []


def test_any_script_and_any_punctuation_can_be_looked_for(owner):
    said = {
        "蜜蜂": "我的祖母养蜜蜂。",
        "cafe zurich": "Wir saßen im Café in Zürich.",
        "SASSEN": "Wir saßen im Café in Zürich.",
        "дождь": "Сегодня шёл дождь.",
        "मधुमक्खी": "दादी मधुमक्खी पालती थीं।",
        '"mother-in-law': "My mother-in-law is visiting.",
        "NOT": "Not again.",
        "4.50 AND": "It cost 4.50, *with* <b>tax</b> & [tip].",
    }
    file_memo(owner.memory, "2026-03-15", *dict.fromkeys(said.values()), "今天下雨了。", "We had 50 guests and 4 dogs.")
    assert {query: find(owner, query)[0] for query in said} == said
    assert find(owner, "蜜蜂") == [said["蜜蜂"]]


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(['"', "*", "(", "-", "^", "NEAR(", " OR ", "folded:", "\udcff"]) | st.text(max_size=4)))
def test_nothing_typed_is_query_syntax(owner, memo, pieces):
    assert BEES in find(owner, f"{''.join(pieces[:2])} my grandmother kept bees {''.join(pieces[2:4])}")


def test_a_search_that_makes_no_sense_is_refused(owner, memo):
    dates = (["bees", "--until", "soon"], ["bees", "--since", "2026-02-01", "--until", "2026-01-01"])
    for arguments in ([], [" "], ["bees " * 300], ["bees", "--related", memo[0].id], ["bees", "--catch-up"], *dates):
        with pytest.raises(UsageError):
            search_command(owner, *arguments)


def test_each_standing_utterance_is_there_once_whatever_the_bookkeeping(owner, memo):
    memory = owner.memory
    corrections.fix(memory, memo[1].id, "state")
    corrections.fix(memory, memo[0].id, "discard")
    corrections.fix(memory, memo[2].id, "journal")
    corrections.done(memory, "dentist")
    file_memo(memory, "2026-03-15", "This one is taken back.")
    corrections.undo(memory)
    forget(memory, memo[3].id)
    memory.ceiling = 1
    file_memo(memory, "2026-03-16", ("Buy a smoker.", STATE))
    close(memory, "Stopped at the frames.")
    assert "Resting" in owner.journal() and "Handoff" in owner.journal()
    standing = [BEES, "Biscuit, drop that sock!", DENTIST, "Buy a smoker.", "Stopped at the frames."]
    assert sorted(everything(owner)) == sorted(standing)


def test_the_same_words_said_twice_are_two_hits(owner, memo):
    file_memo(owner.memory, "2026-03-15", BEES)
    assert [hit.passage.at.day for hit in searcher(owner).search("bees")] == [15, 14]


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text("ab1 .-#*\\<>&[]:·!", max_size=12).map(lambda text: one_line(f"{text}z")), min_size=1))
def test_whatever_was_said_comes_back_as_it_was_said(owner, texts):
    day = date(2020, 1, 1) + timedelta(days=len(list(owner.repo.glob("journal/*"))))
    ledger = file_memo(owner.memory, str(day), *texts)
    assert [one.text for one in passages.read(owner.memory, ledger.day)] == texts


def test_hand_edits_are_found_and_what_they_replaced_is_not(owner, memo):
    assert find(owner, "bees") == [BEES]
    edit(owner, DAY, "kept bees.", "bred ferrets.")
    edit(owner, DAY, "2026\n", "2026\n\nWritten above it all. With *two* sentences.\n")
    edit(owner, "state.md", "the dentist.", "the orthodontist.")
    edit(owner, "state.md", "# State\n", "# State\n\n## Garden\n- [x] Prune the quince\n  after the frost\n")
    with (owner.repo / DAY).open("a") as day:
        day.write("\n- An afterthought about llamas\n")
    assert everything(owner) == [
        *("Written above it all.", "With *two* sentences.", "It rained all morning.", "My grandmother bred ferrets."),
        *(SECRET, DENTIST, "An afterthought about llamas"),
        *("Garden", "Prune the quince", "after the frost", "I need to call the orthodontist."),
    ]
    assert BEES not in find(owner, "bees")
    for query in ("ferrets", "llamas", "quince", "orthodontist"):
        hit = searcher(owner).search(query)[0]
        assert query in hit.text in (owner.repo / hit.passage.path).read_text().splitlines()[hit.line - 1]

    assert searcher(owner).search("ferrets")[0].passage.id == memo[1].id
    corrections.fix(owner.memory, memo[1].id, "discard")
    assert find(owner, "ferrets") == []


def test_a_task_in_the_owners_words_is_found_once_after_it_is_closed(owner, memo):
    edit(owner, "state.md", "the dentist.", "the orthodontist.")
    edit(owner, "state.md", "# State\n", "# State\n- [ ] Prune the quince\n")
    corrections.done(owner.memory, "quince")
    corrections.done(owner.memory, "orthodontist")
    assert find(owner, "quince") == ["Prune the quince"]
    assert find(owner, "orthodontist").count("I need to call the orthodontist.") == 1


def test_a_day_saved_on_windows_and_wrapped_reads_the_same(owner, memo):
    before = everything(owner)
    edit(owner, DAY, "grandmother kept", "grandmother\nkept")
    edit(owner, DAY, "\n", "\r\n")
    edit(owner, DAY, "# Saturday", "\ufeff# Saturday")
    assert everything(owner) == before
    [hit] = searcher(owner).search("kept bees")
    assert (hit.text, hit.line, hit.passage.words, hit.passage.id) == ("kept bees.", 6, BEES, memo[1].id)


def test_a_day_whose_transcript_is_damaged_is_still_searched(owner, memo):
    corrections.fix(owner.memory, memo[0].id, "discard")
    corrections.fix(owner.memory, memo[3].id, "state")
    before = everything(owner)
    next(owner.repo.glob("transcripts/2026/03/*.md")).write_text("oops")
    assert everything(owner) == before


def test_notes_are_searched_but_no_inbox_or_transcript_and_a_bad_file_is_named(owner, memo):
    owner.inbox = owner.repo / "inbox"
    owner.drop("dictated.md", b"Off the record, the walrus is mine.")
    transcript = owner.repo / file_memo(owner.memory, "2026-03-15", ("A walrus!", DISCARD)).path
    (owner.repo / transcript.name).write_bytes(transcript.read_bytes())
    (owner.repo / "rfcs/pets").mkdir(parents=True)
    (owner.repo / "rfcs/pets/2025-01-02 Problem.MD").write_text("# Problem\n\n> We have no room for\n> a walrus.\n")
    (owner.repo / "old.md").write_bytes(b"caf\xe9 walrus")
    warnings = []
    [hit] = searcher(owner, warn=warnings.append).search("walrus")
    assert (hit.text, hit.line, hit.passage.words) == ("a walrus.", 4, "We have no room for a walrus.")
    assert hit.passage.at.date() == date(2025, 1, 2)
    assert len(warnings) == 1 and "old.md:1 is not UTF-8" in warnings[0]


def test_a_period_includes_both_its_days_where_they_were_spoken(owner):
    for at in ("2026-03-13 23:59", "2026-03-14 00:00", "2026-03-14 23:30-08:00", "2026-03-15 00:00"):
        file_memo(owner.memory, at, f"Bees at {at}.")
    day = date(2026, 3, 14)
    assert sorted(find(owner, "bees", since=day, until=day)) == [
        "Bees at 2026-03-14 00:00.",
        "Bees at 2026-03-14 23:30-08:00.",
    ]
    assert find(owner, "bees", until=datetime(2026, 3, 13, 23, 59).astimezone()) == ["Bees at 2026-03-13 23:59."]


def test_recent_prefers_a_new_entry_to_a_slightly_better_old_one(owner):
    file_memo(owner.memory, "2016-03-14", "The bees swarmed.")
    file_memo(owner.memory, datetime.now(), new := "I think the neighbour's bees swarmed during lunch.", "Nice soup.")
    assert find(owner, "bees swarmed") == ["The bees swarmed.", new]
    assert find(owner, "bees swarmed", recent=True) == [new, "The bees swarmed."]


def test_related_shows_only_earlier_times(owner):
    first = "I keep wondering whether to quit my job."
    file_memo(owner.memory, "2026-01-01", first, "The soup was good.")
    ledger = file_memo(owner.memory, "2026-02-01", ("Decide whether to leave my job.", STATE), "My job wears me out.")
    file_memo(owner.memory, "2026-03-01", "Thinking about quitting my job again.")
    item = next(iter(ledger.lines))
    for name in (item, item[:6].upper(), "leave job", ledger.id, ledger.revisions[0].id, "journal/2026-02-01.md:5"):
        assert [hit.text for hit in searcher(owner).related(name)] == [first]
    assert search_command(owner, "--related", item).stdout.splitlines()[1] == f"  > {first}"
    with pytest.raises(RambleError, match="ramble log"):
        searcher(owner).related("nothing")

    file_memo(owner.memory, "2026-04-01", ("I still have to decide about leaving my job.", STATE | {"repeats": item}))
    assert len(searcher(owner).related(item)) == 3


def test_only_new_passages_are_embedded(owner, memo, embedded):
    find(owner, "bees")
    embedded.clear()
    file_memo(owner.memory, "2026-03-14 19:00", "The swifts are back.")
    edit(owner, DAY, "2026\n", "2026\n\n\n")
    corrections.fix(owner.memory, memo[1].id, "state")
    assert find(owner, "beekeeping granny") == [BEES]
    assert [text for text in embedded if text != PROBE] == ["The swifts are back.", "beekeeping granny"]


def test_the_first_indexing_shows_progress_and_goes_on_where_it_was_stopped(owner, memo, embedded):
    (owner.repo / "list.md").write_text("".join(f"- Pebble {number}\n" for number in range(300)))

    def impatient(doing, done, total):
        if done:
            raise KeyboardInterrupt((doing, done, total))

    with pytest.raises(KeyboardInterrupt, match="'Indexing passages', 256, 304"):
        searching.Searcher(index_of(owner, progress=impatient), Period()).search("bees")
    assert find(owner, "pebble 299")[0] == "Pebble 299"
    assert sum(text.startswith("Pebble") for text in embedded) == 300


@pytest.fixture
def long_journal(owner, monkeypatch):
    """Thirty days, which count as too many to index at once. Returns the oldest memo."""
    monkeypatch.setattr(searching, "SMALL_BACKLOG", 10)
    monkeypatch.setattr(searching, "STEP", 3)
    special = {
        0: [BEES, SECRET, "Wir saßen im Café.", "我的祖母养蜜蜂。", "Dr. Okafor ponders <b> tags."],
        5: ["The gate was painted green."],
        9: ["My grandmother kept hens."],
    }
    with owner.memory.writing() as draft:
        first, *_ = [
            draft_memo(
                draft,
                datetime(2020, 1, 1 + n, 9).astimezone(),
                [*special.get(n, []), f"The gate squeaked {n} times.", "Green soup again."],
            )
            for n in range(30)
        ]
    return list(first.lines.values())


def days_read(owner):
    with index_of(owner).open() as index:
        return sorted(int(path[-5:-3]) for path in index.stamps() if path.startswith("journal/"))


@pytest.mark.parametrize(
    ("query", "options"),
    [
        *((query, {}) for query in ("florins", "SASSEN cafe", "蜜蜂", "dr pondering", "ponders b tags", "soup")),
        ("green gate", {"limit": 1}),
        ("soup", {"limit": 100}),
        ("soup", {"since": date(2020, 1, 4), "until": date(2020, 1, 9)}),
        ("grandmother kept", {"recent": True, "limit": 1}),
    ],
)
def test_words_find_the_same_before_and_after_catching_up(owner, long_journal, monkeypatch, query, options):
    def by_words():
        finder = searcher(owner, **options)
        finder._embedder = None
        return [hit.passage for hit in finder.search(query)]

    at_once = by_words()
    index_of(owner).read(index_of(owner).refresh())
    assert at_once and at_once == by_words()


def test_a_long_journal_is_answered_at_once_and_says_that_it_is_behind(owner, long_journal, embedded):
    first = search_command(owner, "florin")
    assert SECRET in first.stdout and "still catching up" in first.stderr
    assert days_read(owner) == [1] and len(embedded) < 12
    for query in ("transcripts", "january", "said"):  # Every day's headings and marks have these.
        search_command(owner, query)
    assert len(days_read(owner)) <= 5 and days_read(owner)[-1] == 30
    search_command(owner, "soup", "--limit", "2")
    assert len(days_read(owner)) < 10

    assert search_command(owner, "--catch-up").stdout == "The search index is up to date.\n"
    later = search_command(owner, "poultry granny")
    assert "kept hens" in later.stdout and later.stderr == ""


def test_related_and_ask_say_so_too(owner, long_journal):
    [hens] = [one for one in passages.read(owner.memory, "journal/2020-01-10.md") if "hens" in one.text]
    for name in (hens.id[:6].upper(), hens.recording, hens.entry, hens.place):
        database.delete(owner.memory.files.own("search"))
        related = search_command(owner, "--related", name)
        assert BEES in related.stdout and "still catching up" in related.stderr
    asked = CliRunner().invoke(build(), ["ask", "xqzvjk"], env=owner.env, catch_exceptions=False)
    assert "I don't know yet" in asked.stdout and "still catching up" in asked.stderr


@pytest.mark.parametrize("query", ["Zebediah", "soup"])
def test_words_forgotten_while_the_index_is_behind_never_come_back(owner, long_journal, query):
    search_command(owner, query)
    before = days_read(owner)
    forget(owner.memory, long_journal[1].id)
    index_of(owner).purge()
    assert days_read(owner) == before and b"ebediah" not in cached(owner)
    assert SECRET not in search_command(owner, "Zebediah").stdout
    search_command(owner, "--catch-up")
    assert b"ebediah" not in cached(owner) and stored_vector(SECRET) not in cached(owner)


def test_words_forgotten_after_they_were_skimmed_are_not_indexed(owner, long_journal, monkeypatch):
    def skim_then_forget(*arguments):
        unread = Unread(*arguments)
        forget(owner.memory, long_journal[1].id)
        index_of(owner).purge()
        return unread

    monkeypatch.setattr(searching, "Unread", skim_then_forget)
    assert SECRET not in search_command(owner, "Zebediah").stdout
    assert 1 in days_read(owner) and b"ebediah" not in cached(owner)


def test_two_first_searches_at_once_agree(owner, memo):
    (owner.repo / "list.md").write_text("".join(f"- Pebble {number}\n" for number in range(300)))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "env": owner.env}
    both = [subprocess.Popen(owner.command("search", "beekeeping granny"), **pipes) for _ in range(2)]
    (one, said), (other, also_said) = (process.communicate() for process in both)
    assert one == other and one.count(BEES) == 1
    assert "Indexing passages: 256 of" in said + also_said and "cannot be read" not in said + also_said


@pytest.mark.parametrize("damage", ["head", "tail", "cut", "table", "format"])
def test_a_damaged_index_is_made_again(owner, memo, damage):
    find(owner, "bees")
    path = owner.repo / ".ramble/search/index.sqlite"
    whole = path.read_bytes()
    half = len(whole) // 2
    if statement := {"table": "DROP TABLE words", "format": "PRAGMA user_version = 99"}.get(damage):
        (database := sqlite3.connect(path)).execute(statement)
        database.close()
    else:
        path.write_bytes({"head": b"junk" + whole[4:], "tail": whole[:half] + b"x" * half, "cut": whole[:half]}[damage])
    warnings = []
    assert find(owner, "beekeeping granny", warn=warnings.append) == [BEES]
    assert "made again" in warnings[0]


@pytest.mark.parametrize("other", [lambda vectors: -vectors, lambda vectors: np.hstack([vectors, vectors]) / 2**0.5])
def test_another_embedder_embeds_everything_again(owner, memo, monkeypatch, other):
    find(owner, "bees")
    monkeypatch.setattr(searching.Embedder, "embed", lambda _, texts: other(loaded_once().embed(texts)))
    assert find(owner, "beekeeping granny") == [BEES]


def test_without_the_model_words_still_find(owner, memo, monkeypatch):
    def offline(*_):
        raise ModelError("Could not download it.")

    monkeypatch.setattr(searching.Embedder, "embed", offline)
    warnings = []
    assert find(owner, "grandmother's bees", warn=warnings.append) == [BEES]
    assert warnings == ["Could not download it. Until then, search goes by words alone."]


@pytest.mark.parametrize("how", ["command", "another machine", "hand"])
def test_words_that_go_leave_no_byte_in_the_index(owner, memo, embedded, how):
    find(owner, "bees")
    (owner.repo / "list.md").write_text("".join(f"- Pebble {number} {'grey ' * 9}\n" for number in range(200)))
    find(owner, "bees")  # By now pages have been split, and the words are in an old segment.
    traces = [b"Zebediah", b"zebediah", b"quartermast", b"florin", stored_vector(SECRET)]
    assert all(trace in cached(owner) for trace in traces)
    embedded.clear()
    if how == "command":
        owner.ramble("forget", memo[3].id)
    else:
        edit(owner, DAY, SECRET, "") if how == "hand" else forget(owner.memory, memo[3].id)
        find(owner, "bees")
    assert [trace for trace in traces if trace in cached(owner)] == []
    assert find(owner, "Zebediah") == [] and find(owner, "beekeeping granny") == [BEES]
    assert BEES not in embedded


def test_words_forgotten_while_they_are_being_embedded_get_no_vector(owner, memo):
    def embed(texts):
        if SECRET in texts:
            forget(owner.memory, memo[3].id)
            index_of(owner).purge()
        return loaded_once().embed(texts)

    index_of(owner).catch_up(embed)
    assert stored_vector(BEES) in cached(owner) and stored_vector(SECRET) not in cached(owner)


def test_forgetting_makes_no_index_and_deletes_a_damaged_one(owner, memo):
    index_of(owner).purge()
    assert not (owner.repo / ".ramble/search").exists()
    (owner.memory.files.own("search") / "index.sqlite").write_text(SECRET * 9)
    index_of(owner).purge()
    assert b"Zebediah" not in cached(owner)
