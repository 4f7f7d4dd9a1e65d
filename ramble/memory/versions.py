"""The oldest git and jj that have every option which ramble gives them."""

import re
import shutil
import subprocess
from functools import cache

OLDEST = {"git": (2, 31), "jj": (0, 35)}


def too_old(program: str) -> str | None:
    """What to tell its owner, if it is."""
    found, oldest = _version(shutil.which(program)), OLDEST[program]
    if not found or found >= oldest:
        return None
    return f"ramble needs {program} {oldest[0]}.{oldest[1]} or later, and this is {found[0]}.{found[1]}. Upgrade it."


@cache
def _version(path: str | None) -> tuple[int, int] | None:
    said = subprocess.run([path, "--version"], capture_output=True).stdout if path else b""
    return (int(found[1]), int(found[2])) if (found := re.search(rb"(\d+)\.(\d+)", said)) else None
