"""Times `week` and `rollup`, as whole processes, over the journal that `scripts/bench-search` makes.

The search index is brought up to date first, with each distinct sentence embedded once.
"""

import argparse
import resource
import tempfile
from datetime import timedelta
from pathlib import Path

from ramble.config import load
from ramble.memory import topics
from ramble.recall.indexer import Indexer
from scripts.benchmark import search
from scripts.sample_memos import file_memo


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=int, default=1, help="each has 10,000 sentences in 1,095 memos")
    years = parser.parse_args().years
    with tempfile.TemporaryDirectory() as folder:
        settings = load(repo=Path(folder, "repo"))
        memory = settings.memory()
        search.make_repository(memory, 10_000 * years, 1095 * years, days=365 * years)
        last = memory.ledger(memory.index.summaries[-1].path)

        def measure(name: str, *arguments: str) -> None:
            print(f"{name}: {search.run(memory.root, *arguments)[1]:.1f} s of CPU", flush=True)

        search.run(memory.root, "week", "--help")
        measure("week, with no search index", "week", "2016-06-01")
        search.make_index(Indexer(settings, print))
        measure("week", "week", "2016-06-01")
        measure("add, before any rollup", "add", "--router", "embedded", "It rained.")
        measure("The first rollup", "rollup", "--yes")
        memory.index.refresh()
        found = topics.standing(memory.index)
        sizes = sorted(len(topic.sentences) for topic in found)
        map_kb = (memory.root / "MAP.md").stat().st_size / 1000
        print(f"{len(sizes)} topics of {sum(sizes)} sentences, the largest {sizes[-1]}; MAP.md has {map_kb:.0f} kB")
        file_memo(memory, last.recorded_at + timedelta(days=1), *search.NEEDLES.values())
        measure("A later rollup", "rollup", "--yes")
        measure("add", "add", "--router", "embedded", "It rained again.")
        measure("fix, of a topic's sentence", "fix", found[0].lead[1].id, "discard")
        print(f"At most {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024:.0f} MiB")


if __name__ == "__main__":
    main()
