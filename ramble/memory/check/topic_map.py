"""The rules about the map: each line leads to a topic, each topic has a line, and a page has what was recorded."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from ramble.memory import topic_pages, views
from ramble.memory.check.finding import Finding
from ramble.memory.fields import ID
from ramble.memory.store import Memory

_LINK = re.compile(r"\]\(<?(?:\./)?(topics/[^)>]+)>?\)")
_SAID = re.compile(rf"<!--\s+said\s+({ID})\s+-->")
_MEND = "Delete this file, and `ramble rollup` writes it again."


def findings(memory: Memory) -> Iterator[Finding]:
    files = memory.files
    rendered = memory.renderer(files, memory.index, [one.path for one in memory.index.summaries]) or {}
    wanted, map_path = {name: text for name, text in rendered.items() if text}, topic_pages.map_path(files)
    texts = {name: files.read_anyhow(name) for name in views.found_in(files, views.PLACES)}
    for name in sorted(wanted.keys() - texts.keys()):
        yield Finding("map", name, 1, "the file is missing. `ramble rollup` writes it again.")
    for name, text in texts.items():
        if name in wanted:
            faults = list(_map(name, text, wanted) if name == map_path else _page(name, text, wanted[name]))
            yield from faults or _differences(name, text, wanted[name])
        elif views.seal_of(text):
            yield Finding("map", name, 1, "no rollup that stands has this topic. `ramble rollup` removes the file.")
        elif wanted and name != topic_pages.MAP:
            yield Finding("map", name, 1, "this is your own file, so it is not on the map.", fails=False)


def _found(pattern: re.Pattern[str], text: str) -> dict[str, int]:
    """What the pattern finds, and on which line."""
    return {unquote(one): line for line, row in enumerate(text.split("\n"), 1) for one in pattern.findall(row)}


def _map(name: str, text: str, wanted: dict[str, str]) -> Iterator[Finding]:
    links = _found(_LINK, text)
    for path, line in links.items():
        if path not in wanted:
            yield Finding("map", name, line, f"{path} is no topic. {_MEND}")
    for path in sorted(wanted.keys() - links.keys() - {name}):
        yield Finding("map", name, 1, f"{path} is not on the map. {_MEND}")


def _page(name: str, text: str, wanted: str) -> Iterator[Finding]:
    shown, recorded = _found(_SAID, text), _found(_SAID, wanted)
    for line_id in sorted(shown.keys() - recorded.keys()):
        yield Finding("map", name, shown[line_id], f"{line_id} does not stand in this topic. {_MEND}")
    for line_id in sorted(recorded.keys() - shown.keys()):
        yield Finding("map", name, 1, f"the topic's sentence {line_id} is not here. {_MEND}")


def _differences(name: str, text: str, wanted: str) -> Iterator[Finding]:
    if not views.is_intact(text):
        yield Finding("map", name, 1, "this view was edited by hand. The next change sets the edit aside.", fails=False)
    elif views.seal_of(text) != views.seal_of(views.sealed(wanted)):
        yield Finding("map", name, 1, "this view is out of date. `ramble rollup` writes it again.")
