"""Times `ramble search`, as a whole process, over ten years of entries.

The repository has ten memos a day, in ramble's own formats. Its sentences are drawn with replacement from the
router's model-labelled memos, and each distinct one is embedded once. Sixteen more stand in it once each, and are
looked for in other words. The first searches are timed with no index. Exits
1 if the median time of a query on an unchanged repository is a second or more.
"""

import argparse
import json
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

import numpy as np

from models.embedder import Embedder
from ramble.config import load
from ramble.memory import Memory
from ramble.recall.database import Period
from ramble.recall.indexer import Indexer
from ramble.recall.search import Searcher
from scripts.sample_memos import draft_memo, file_memo

MEMOS = Path(__file__).parent.parent / "router" / "memos"
DAYS = 3650
TARGET_S = 1.0
NEEDLES = {
    "beekeeping granny": "My grandmother kept bees.",
    "scared of heights": "I froze halfway up the lighthouse stairs and couldn't look down.",
    "northern lights": "We saw the aurora from the ferry deck at two in the morning.",
    "lost wedding ring": "My gold band slipped off my finger somewhere in the lake.",
    "learning to sail": "First lesson in the dinghy, and I capsized twice.",
    "food poisoning": "Those oysters had me throwing up all night.",
    "pet reptile escaped": "The gecko got out of its tank and hid behind the radiator.",
    "stargazing": "Set up the telescope and finally found Saturn's rings.",
    "bike stolen": "Someone cut the lock and took my bicycle from outside the station.",
    "ancestry research": "The census shows my great-grandfather was a cooper in Cork.",
    "quit cigarettes": "A hundred days since I last smoked.",
    "earthquake": "The whole flat shook for ten seconds and the tremor knocked the mirror down.",
    "board game defeat": "Lost at chess to a nine-year-old.",
    "foraging fungi": "Found chanterelles and other wild mushrooms under the birches.",
    "court service": "I've been summoned to sit on a jury.",
    "giving blood": "The nurse said it was my tenth donation, and my iron was fine.",
}
QUERIES = {
    "two words": ["beekeeping", "granny"],
    "a common word": ["the"],
    "three common words": ["need", "get", "today"],
    "a question, --since, --recent": ["what did the doctor say about my knee?", "--since=2020-01-01", "--recent"],
}
NONSENSE = ("xqzvjk", "zxqv wplrt", "asdfghjkl", "flibbertigibbet snorkwaffle", "blorptastic frumble", "xyzzy plugh")


def make_repository(memory: Memory, utterances: int, recordings: int, days: int = DAYS) -> int:
    """Returns the number of distinct sentences."""
    memos = [json.loads(row) for path in sorted(MEMOS.glob("*.jsonl")) for row in path.read_text().splitlines()]
    pool = sorted({(one["text"], one["label"]) for memo in memos for one in memo["sentences"]})
    pool = [(text, {"route": label}) for text, label in pool if label != "discard"]
    chance = random.Random(0)
    said = [*chance.choices(pool, k=utterances - len(NEEDLES)), *NEEDLES.values()]
    chance.shuffle(said)
    start = datetime.fromisoformat("2016-01-01 07:00+00:00")
    for first in range(0, recordings, 1000):
        with memory.writing() as draft:
            for number in range(first, min(first + 1000, recordings)):
                part = said[number * utterances // recordings : (number + 1) * utterances // recordings]
                draft_memo(draft, start + timedelta(days=number * days // recordings, hours=number % 10), part)
    return len(pool) + len(NEEDLES)


def measure_first(repo: Path) -> None:
    """Each query meets no index at all."""
    days = sorted(repo.glob("journal/2021-*.md"))
    some_id = next(found for day in days for found in re.findall(r"<!-- said (\w+)", day.read_text()))
    run(repo, "search", "--help")
    for name, query in (QUERIES | {"--related": ["--related", some_id]}).items():
        shutil.rmtree(repo / ".ramble/search", ignore_errors=True)
        report(f"first search: {name}", [run(repo, "search", *query)])


def make_index(index: Indexer) -> None:
    embedder, started = Embedder(), time.process_time()
    embed_one = cache(lambda text: embedder.embed([text])[0])
    index.catch_up(lambda texts: np.array([embed_one(text) for text in texts]))
    print(f"Catching up, {embed_one.cache_info().currsize} embedded: {time.process_time() - started:.1f} s of CPU")


def run(repo: Path, *arguments: str) -> tuple[float, float]:
    """Seconds on the clock, and of CPU."""
    # An installed ramble has its bytecode cached.
    variables = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(repo.parent / "bytecode")}
    started, before = time.perf_counter(), os.times()
    command = [sys.executable, "-m", "ramble", "--repo", str(repo), *arguments]
    subprocess.run(command, env=variables, check=True, stdout=subprocess.DEVNULL)
    after = os.times()
    cpu_s = after.children_user + after.children_system - before.children_user - before.children_system
    return time.perf_counter() - started, cpu_s


def report(name: str, times: list[tuple[float, float]]) -> float:
    clock_s, cpu_s = map(statistics.median, zip(*times, strict=True))
    print(f"{name:<44} median {clock_s:.2f} s ({cpu_s:.2f} s of CPU), slowest {max(times)[0]:.2f} s")
    return clock_s


def measure(index: Indexer, runs: int) -> bool:
    repo, searcher = index.memory.root, Searcher(index, Period(), limit=1000)
    # The other sentences recur, and would fill the first ten with copies of one.
    best = {query: list(dict.fromkeys(hit.text for hit in searcher.search(query)))[:10] for query in NEEDLES}
    missed = [query for query, needle in NEEDLES.items() if needle not in best[query]]
    print(f"Among the first ten distinct sentences: {len(NEEDLES) - len(missed)} of {len(NEEDLES)}; not {missed}")
    print(f"Nonsense that had hits: {sum(bool(searcher.search(query)) for query in NONSENSE)} of {len(NONSENSE)}")
    queries = QUERIES | {"--related": ["--related", searcher.search("dentist")[0].passage.id]}
    run(repo, "search", "warm")
    medians = [report(name, [run(repo, "search", *one) for _ in range(runs)]) for name, one in queries.items()]

    after_filing, after_deleting = [], []
    for _ in range(runs):
        file_memo(index.memory, datetime.now(), "The swifts are back over the allotments.")
        (repo / "note.md").write_text("A note that is about to be deleted.\n")
        after_filing.append(run(repo, "search", "swifts"))
        (repo / "note.md").unlink()
        after_deleting.append(run(repo, "search", "swifts"))
    report("first query after a filing", after_filing)
    report("first query after words were deleted", after_deleting)
    print(f"Index: {(repo / '.ramble/search/index.sqlite').stat().st_size / 1e6:.0f} MB")
    return max(medians) < TARGET_S


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--utterances", type=int, default=100_000)
    parser.add_argument("--recordings", type=int, default=36_000)
    parser.add_argument("--runs", type=int, default=5, help="of each query; with 0 it times only the first searches")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="make the repository here, or use the one that is")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        index = Indexer(load(repo=(options.keep or Path(scratch)) / "repo"), print)
        if not index.memory.exists:
            distinct = make_repository(index.memory, options.utterances, options.recordings)
            print(f"{options.utterances} utterances, {distinct} distinct, in {options.recordings} recordings")
        measure_first(index.memory.root)
        make_index(index)
        return 0 if not options.runs or measure(index, options.runs) else 1


if __name__ == "__main__":
    sys.exit(main())
