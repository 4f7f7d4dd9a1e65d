"""The files that a new repository starts with."""

from importlib import resources

from ramble.memory.files import Files
from ramble.memory.state import BLANK


def templates() -> dict[str, str]:
    """By name. ramble.toml comes last, because having it is what makes a folder a repository."""
    folder = resources.files("ramble.memory") / "templates"
    names = ("CHARTER.md", "AGENTS.md", "CLAUDE.md", "vocabulary.txt", "ramble.toml")
    return {".gitignore": ".ramble/\n", "state.md": BLANK} | {
        name: (folder / name).read_text(encoding="utf-8") for name in names
    }


def add_missing(files: Files) -> list[str]:
    missing = {name: text for name, text in templates().items() if not (files.root / name).exists()}
    for name, text in missing.items():
        files.write(name, text)
    return list(missing)


def untouched(files: Files) -> list[str]:
    """The starting files that hold nothing of the owner's."""
    paths = {files.root / name: text for name, text in templates().items()}
    return [path.name for path, text in paths.items() if path.is_file() and path.read_bytes() == text.encode()]
