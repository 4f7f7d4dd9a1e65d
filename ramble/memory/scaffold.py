"""The files that a new repository starts with."""

import re
from importlib import resources

from ramble import zone
from ramble.memory.files import Files, newline_of, split_bom
from ramble.memory.state import BLANK

SETTINGS = "ramble.toml"
FORMAT = 2
_FORMAT_LINE = re.compile(r"""^([ \t]*["']?format["']?[ \t]*=[ \t]*)(\d+)""", re.IGNORECASE | re.MULTILINE)


def templates() -> dict[str, str]:
    """By name. ramble.toml comes last, because having it is what makes a folder a repository."""
    folder = resources.files("ramble.memory") / "templates"
    names = ("CHARTER.md", "AGENTS.md", "CLAUDE.md", "vocabulary.txt", "ramble.toml")
    return {".gitignore": ".ramble/\n", "state.md": BLANK} | {
        name: (folder / name).read_text(encoding="utf-8") for name in names
    }


def _as_made_here() -> dict[str, str]:
    texts = templates()
    if home := zone.name():
        texts[SETTINGS] += f'\n# Stands in on a machine whose clock is on UTC.\nhome_timezone = "{home}"\n'
    return texts


def add_missing(files: Files) -> list[str]:
    missing = {name: text for name, text in _as_made_here().items() if not (files.root / name).exists()}
    for name, text in missing.items():
        files.write(name, text)
    return list(missing)


def untouched(files: Files) -> list[str]:
    """The starting files that hold nothing of the owner's."""
    paths = {files.root / name: text for name, text in _as_made_here().items()}
    return [path.name for path, text in paths.items() if path.is_file() and path.read_bytes() == text.encode()]


def format_of(settings: str) -> int:
    found = _FORMAT_LINE.search(split_bom(settings)[1])
    return int(found[2]) if found else 1


def upgrade(files: Files) -> bool:
    """Puts today's format in ramble.toml, so that an older ramble leaves the repository alone. True if it had to."""

    def upgraded(text: str) -> str:
        bom, body = split_bom(text)
        body, found = _FORMAT_LINE.subn(rf"\g<1>{FORMAT}", body, count=1)
        return bom + (body if found else f"format = {FORMAT}{newline_of(body)}{body}")

    if old := format_of(files.read(SETTINGS)) < FORMAT:
        files.edit(SETTINGS, upgraded)
    return old
