import sys
from pathlib import Path

# `python -m` puts the current folder first, where a models.py would be taken for ramble's own.
if not sys.flags.safe_path and Path(sys.path[0]) != Path(__file__).parents[1]:
    del sys.path[0]

from ramble.cli import main

main()
