"""Views: files that are rendered from the transcripts, and can be rendered again at any time.

A view begins with a seal, which holds a checksum of the rest. So any clone can tell one that has been edited by hand,
and keeps it under another name before writing over it.
"""

import itertools
import logging
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import PurePosixPath

from ramble.memory.fields import ID, make_id
from ramble.memory.files import Files, plain_lines, split_bom

# Where the repository has views. Each line of them that holds spoken words must name the utterance's id in a comment,
# which is how `forget` finds it in old commits and in edited copies.
PLACES = ("MAP*.md", "topics/*.md")

# Every view that should exist, by name: its text without the seal, or None if it cannot have changed.
Views = Mapping[str, str | None]

_NOTICE = "ramble writes this view from your transcripts. Edits made here are set aside."
_TITLE = re.compile(rf"<!--\s+title\s+({ID})\s")
_SEAL = re.compile(rf"^(?:<!-- ramble .*seal=|X-RAMBLE-VIEW:)({ID})\b.*\n?", re.MULTILINE)
_LINE = re.compile(r"BEGIN:VEVENT.*?END:VEVENT\s*|[^\n]+\n?|\n", re.DOTALL)


def sealed(body: str, notice: str = _NOTICE) -> str:
    checksum = _checksum(body)
    if body.startswith("BEGIN:VCALENDAR"):
        return body.replace("\n", f"\nX-RAMBLE-VIEW:{checksum}\r\n", 1)
    return f"<!-- {notice} seal={checksum} -->\n{body}"


def seal_of(text: str) -> str | None:
    """None for a file that is no view."""
    return found[1] if (found := _SEAL.search(split_bom(text)[1])) else None


def body_of(text: str) -> str:
    return _SEAL.sub("", split_bom(text)[1], count=1)


def is_intact(text: str) -> bool:
    """Whether it is a view, and as ramble wrote it."""
    return seal_of(text) == _checksum(body_of(text))


def is_in_place(name: str) -> bool:
    path = PurePosixPath("/", name)
    return any(path.match(f"/{place}") for place in PLACES)


def found_in(files: Files, places: Iterable[str]) -> list[str]:
    paths = (path for place in places for path in files.root.glob(place) if path.is_file())
    return sorted(path.relative_to(files.root).as_posix() for path in paths)


def write(files: Files, views: Views, places: Iterable[str] = ()) -> list[str]:
    """Brings these views up to date, and removes any other in these places. Returns the files that it changed."""
    changed = []
    for name in sorted({*found_in(files, places), *views}):
        body = views.get(name)
        if body is None and name in views:
            continue
        old = files.read_anyhow(name)
        if seal_of(old) == (None if body is None else _checksum(body)):
            continue  # Nothing new is to be shown, or the file is the owner's own.
        if old.strip() and not is_intact(old):
            changed.append(set_aside(files, name, old))
            files.remove(name)
        files.remove(name) if body is None else files.write(name, sealed(body))
        changed.append(name)
    return changed


def without_lines(text: str, unwanted: Callable[[str], object]) -> str:
    """A view that was intact stays so. An event of a calendar counts as one line."""
    kept = "".join(line for line in _LINE.findall(text) if not unwanted(line))
    return sealed(body_of(kept)) if kept != text and is_intact(text) else kept


def name_without(name: str, text: str, ids: Collection[str]) -> str:
    """A page is named after its title, so it needs another name when that is forgotten."""
    title, path = _TITLE.search(text), PurePosixPath(name)
    if not (title and title[1] in ids and is_in_place(name)):
        return name
    edited = "".join(re.findall(r"\.edited\d*$", path.stem))
    copy = "" if edited or seal_of(text) else f"-{make_id(text)}"  # The owner may have made several.
    return str(path.with_stem(f"untitled-{title[1]}{copy}{edited}"))


def forget(files: Files, places: Iterable[str], ids: Collection[str]) -> list[str]:
    """Takes the lines that name these ids out of every file in these places. Returns the files that had any."""
    named, changed = re.compile("|".join(ids)), list[str]()
    for name in found_in(files, places) if ids else ():
        if named.search(text := files.read_anyhow(name)):
            files.overwrite(kept := name_without(name, text, ids), without_lines(text, named.search))
            files.remove(name) if kept != name else None
            changed += {name, kept}
    return changed


def _checksum(body: str) -> str:
    """Blind to what editors and git change unasked: line endings, and space at the end."""
    lines = plain_lines(body.encode(errors="replace").decode())  # An editor may have saved it in another encoding.
    return make_id("\n".join(line.rstrip() for line in lines).strip())


def set_aside(files: Files, name: str, text: str) -> str:
    """Keeps what the owner made of a view under a free name, which it returns."""
    path, body = PurePosixPath(name), body_of(text)
    names = (str(path.with_stem(f"{path.stem}.edited{n if n > 1 else ''}")) for n in itertools.count(1))
    aside = next(one for one in names if files.read_anyhow(one) in ("", body))
    files.overwrite(aside, body)
    logging.getLogger(__name__).warning(
        "%s is written by ramble, and had been edited. Your version is kept as %s.", files.root / name, aside
    )
    return aside
