"""AGENTS.md follows ramble's template for as long as its owner has not edited it."""

import hashlib

from ramble.memory import scaffold
from ramble.memory.files import Files, newline_of

NAME = "AGENTS.md"
# How the SHA-256 of each earlier template begins. Whoever changes the template adds the one that it replaces.
_EARLIER = ("4d69908aa22815f2", "cada5e4c2b438444", "8e44adcac15279ee", "964cfa15e7c459aa")


def renew(files: Files) -> bool:
    """True if it had to. A link is the owner's doing, and may lead out of the repository."""
    path = files.root / NAME
    if path.is_symlink() or not path.is_file() or path.stat().st_size > 10_000:
        return False
    if old := hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest().startswith(_EARLIER):
        files.edit(NAME, lambda text: scaffold.templates()[NAME].replace("\n", newline_of(text)))
    return old
