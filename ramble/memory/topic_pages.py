"""topics/NAME.md and MAP.md: the topics as views. They hold sentences, counts and dates, and no summary."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import date
from itertools import groupby
from textwrap import shorten

from ramble.memory import topics, views
from ramble.memory.files import Files
from ramble.memory.index import Index
from ramble.memory.ledger import Action
from ramble.memory.topics import Spoken, Topic
from ramble.text import count, credit, escape

FOLDER, MAP = "topics", "MAP.md"
OTHER_MAP = "MAP-ramble.md"  # When the owner has a MAP.md of their own.
LONGEST_NAME = 60  # Bytes.
LONGEST_LEAD = 120  # Characters.
# Windows keeps these names for devices, and coding agents take a file with one of the last three as instructions.
_RESERVED = re.compile(r"con|prn|aux|nul|(?:com|lpt)\d|agents|claude|gemini")
_NOTICE = "*A view, written by `ramble rollup` from the transcripts. {}* <!-- notice -->\n"
# The lines that ramble wrote, which a copy that was edited by hand still has.
OWN_LINE = re.compile(r".*<!-- (?:notice|(?:said|title|topic) [a-z2-7 ]+) -->|## \[[^]]+\]\(\.\./journal/.*|# Map")


def render(files: Files, index: Index, changed: Sequence[str]) -> views.Views | None:
    """None if no topic can have changed with these transcripts, which is known without reading any of the others."""
    if obstacle(files):
        return None
    if not (made := index.made_by(Action.ROLLUP)):
        return {}
    members = None
    for ledger in map(index.ledger, changed):
        if ledger is None or ledger.revisions[0].action == Action.ROLLUP:
            return _pages(files, topics.standing(index))
        if ledger.revisions[0].n <= made[0].n:  # No rollup knew one that was filed later.
            members = topics.gathered(index) if members is None else members
            if not members.isdisjoint(ledger.lines):
                return _pages(files, topics.standing(index))
    return None


def obstacle(files: Files) -> str | None:
    folder = files.root / FOLDER
    if folder.is_symlink() or folder.is_file():
        return f"{folder} is a {'link' if folder.is_symlink() else 'file'}, and the topics need a folder of that name."
    return None


def _pages(files: Files, found: Sequence[Topic]) -> dict[str, str]:
    """By name, the text of each file."""
    named = list(zip(paths(files, found), found, strict=True))
    written = {path: _page(path, topic) for path, topic in named}
    return written | {map_path(files): _map(named)} if found else {}


def map_path(files: Files) -> str:
    return OTHER_MAP if MAP.casefold() in _owners(files, "") else MAP


def paths(files: Files, found: Sequence[Topic]) -> list[str]:
    """Each topic's file. None takes the name of an older topic, or of a file of the owner's."""
    taken, chosen = _owners(files, FOLDER), []
    for topic in found:
        stem = file_stem(topic.name)
        if not topic.title or not stem or _RESERVED.fullmatch(stem) or f"{stem}.md" in taken:
            stem = f"{stem or 'topic'}-{topic.ids[0][:6]}"
        taken.add(f"{stem}.md")
        chosen.append(f"{FOLDER}/{stem}.md")
    return chosen


def file_stem(title: str) -> str:
    """Small letters, digits and hyphens. Accents go, since file systems disagree about how to store them."""
    plain = re.sub(
        "[\u0300-\u036f'\N{RIGHT SINGLE QUOTATION MARK}]", "", unicodedata.normalize("NFKD", title).casefold()
    )
    letters = unicodedata.normalize("NFC", plain)
    words = "".join(one if unicodedata.category(one)[0] in "LMN" else " " for one in letters).split()
    return "-".join(words).encode()[:LONGEST_NAME].decode(errors="ignore").strip("-")


def _owners(files: Files, folder: str) -> set[str]:
    """The names in a folder that are no views, as a file system that ignores case compares them."""
    return {
        path.name.casefold()
        for path in (files.root / folder).glob("*.[mM][dD]")
        if path.is_symlink() or not views.seal_of(files.read_anyhow(f"{folder or '.'}/{path.name}"))
    }


def _day(spoken: Spoken) -> date:
    return spoken[0].recorded_at.date()


def _page(path: str, topic: Topic) -> str:
    # `forget` looks up each text in history under one name only, so a page that has to move must also change.
    moved = f" {topic.ids[0]}" * (path != f"{FOLDER}/{file_stem(topic.name)}.md")
    mark = f" <!-- title {topic.title.id}{moved} -->" if topic.title else ""
    rows = [f"# {escape(topic.name)}{mark}\n", _NOTICE.format("Each sentence is as it was said.")]
    for day, sentences in groupby(sorted(topic.sentences, key=_day), _day):
        rows.append(f"## [{day:%A} {day.day} {day:%B %Y}](../journal/{day}.md)\n")
        for _, memo in groupby(sentences, lambda spoken: spoken[0].path):
            said = (f"{escape(line.text + credit(ledger.author))} <!-- said {line.id} -->\n" for ledger, line in memo)
            rows.append("".join(said))
    return "\n".join(rows)


def _map(named: Sequence[tuple[str, Topic]]) -> str:
    rows = []
    for path, topic in sorted(named, key=lambda one: (_day(one[1].sentences[-1]), one[0]), reverse=True):
        days, (ledger, lead) = sorted(set(map(_day, topic.sentences))), topic.lead
        span = f"on {days[0]}" if len(days) == 1 else f"on {len(days)} days, {days[0]} to {days[-1]}"
        words = shorten(lead.text, LONGEST_LEAD, placeholder=" …", break_on_hyphens=False)
        ids = " ".join([lead.id, *([topic.title.id] if topic.title else [])])
        rows.append(
            f"- [{escape(topic.name)}]({path}): {count(len(topic.sentences), 'sentence')} {span}. "
            f"{escape(f'“{words}”{credit(ledger.author)}')} <!-- topic {ids} -->\n"
        )
    notice = _NOTICE.format("Each topic has one line, with one of its sentences. The latest is first.")
    return f"# Map\n\n{notice}\n{''.join(rows)}"
