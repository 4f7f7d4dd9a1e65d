"""Scores going off and back on the record: `python -m scripts.record.score SET...`.

A set has lines of `text` and `label` (off, off_before, on or ordinary). A folder of routing sets counts as ordinary.
"""

import argparse
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from route import Cover, OffRecord, Phrases

SECRET = "The results came back and they were bad."
IN_PRIVATE = "ordinary, off the record"  # There it must not pass for a return.
Outcome = tuple[str, str, Cover]  # The text, its label, and what became of the sentence that it is about.


def labelled(path: Path) -> list[tuple[str, str]]:
    return [(row["text"], row["label"]) for row in map(json.loads, path.read_text().splitlines())]


def sentences(folder: Path) -> Iterator[tuple[str, str]]:
    """Each different sentence once, with the id of its memo."""
    memos = [json.loads(line) for path in sorted(folder.rglob("*.jsonl")) for line in path.read_text().splitlines()]
    found = {one["text"]: memo["id"] for memo in memos for one in memo["sentences"]}
    return ((memo, text) for text, memo in found.items())


def outcomes(rows: Sequence[tuple[str, str]]) -> Iterator[Outcome]:
    covers = OffRecord(Phrases()).covers
    for text, label in rows:
        if label == "ordinary":  # It must hide neither itself nor a neighbour.
            hidden = set(covers([SECRET, text, SECRET])) - {Cover.OPEN}
            yield text, label, max(hidden, key=lambda cover: cover.value, default=Cover.OPEN)
            yield text, IN_PRIVATE, covers([text, SECRET], Cover.PRIVATE)[1]
        elif label == "off_before":
            yield text, label, covers([SECRET, text])[0]
        else:
            yield text, label, covers([text, SECRET], Cover.PRIVATE if label == "on" else Cover.OPEN)[1]


def report(name: str, found: Sequence[Outcome], misses: bool) -> None:
    print(name)
    for label in sorted({label for _, label, _ in found}):
        counts = Counter(cover for _, its, cover in found if its == label)
        filed, held, private = (counts[cover] for cover in Cover)
        print(f"  {label:<24} {counts.total():>5}: {filed} filed, {held} held, {private} private")
    for text, label, cover in found if misses else []:
        if (cover is Cover.OPEN) != (label in ("ordinary", "on")):
            print(f"    {label}, but {cover.name.lower()}: {text}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--misses", action="store_true", help="print them; never for a set that is to stay unseen")
    arguments = parser.parse_args()
    for path in arguments.sets:
        rows = [(text, "ordinary") for _, text in sentences(path)] if path.is_dir() else labelled(path)
        report(str(path), list(outcomes(rows)), arguments.misses)


if __name__ == "__main__":
    main()
