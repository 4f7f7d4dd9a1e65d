"""ramble's benchmarks. `scripts/bench [FOLDER...]` is short for `scripts/bench compare [FOLDER...]`."""

import argparse
import sys
import tempfile
from pathlib import Path

from models import ModelError
from scripts.benchmark import compare, feed, names, scale

BENCHMARKS = {
    "compare": (compare.compare, {"memos": 24}),
    "growth": (scale.growth, {"memos": 20}),
    "long": (scale.long, {"hours": 3.0}),
    "unchanged": (scale.unchanged, {"files": 10_000}),
    "feed": (feed.feed, {"memos": 200, "speed": 100_000.0}),
    "names": (names.names, {}),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    commands = parser.add_subparsers(required=True)
    for name, (run, sizes) in BENCHMARKS.items():
        command = commands.add_parser(name, help=run.__doc__, description=run.__doc__)
        command.set_defaults(run=run)
        command.add_argument("--whisper", default="base", help="default: base")
        command.add_argument("--device", default="auto", choices=["auto", "cuda", "cpu"])
        command.add_argument("--language", default="auto", help="one code, or auto")
        for size, default in sizes.items():
            command.add_argument(f"--{size}", type=type(default), default=default, help=f"default: {default}")
    compare.add_options(commands.choices["compare"])
    commands.choices["feed"].add_argument("folder", type=Path, nargs="?", help="default: a synthetic backlog")
    commands.choices["feed"].add_argument("--cores", type=int, action="append", help="use only so many (Linux)")
    for name in ("growth", "long"):
        commands.choices[name].add_argument("--standin", type=float, help="replace the model by one of this speed")
    words = sys.argv[1:]
    args = parser.parse_args(words if words and words[0] in (*BENCHMARKS, "-h", "--help") else ["compare", *words])
    with tempfile.TemporaryDirectory(prefix="ramble-bench-") as scratch:
        try:
            args.run(args, Path(scratch))
        except ModelError as error:
            sys.exit(str(error))


if __name__ == "__main__":
    main()
