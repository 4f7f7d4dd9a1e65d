"""ramble as a process: the command that starts another, and the mode of the files that it creates."""

import contextlib
import os
import sys
from collections.abc import Iterator

# -P, or a folder called ramble in the working directory would be imported instead.
COMMAND = (sys.executable, "-P", "-m", "ramble")


@contextlib.contextmanager
def owner_only() -> Iterator[None]:
    """What is created is its owner's alone. That covers git, jj and Whisper's worker, which inherit the mask."""
    before = os.umask(0o077)
    try:
        yield
    finally:
        os.umask(before)
