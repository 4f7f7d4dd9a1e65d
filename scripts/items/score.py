"""Scores splits, groups and due dates: `python -m scripts.items.score [SET...]`.

A set is a routing set whose sentences have `pieces` (and perhaps `group`), or `due` with `at` on the memo.
"""

import argparse
import json
from collections import Counter
from collections.abc import Iterator
from datetime import date, datetime
from pathlib import Path

from route.dates import due
from route.pieces import group, piece_text, split
from route.words import words

HERE = Path(__file__).parent
Outcome = tuple[str, bool, object]  # The measure, whether it was met, and what was found.


def outcomes(memo: dict, sentence: dict) -> Iterator[Outcome]:
    text = sentence["text"]
    if "due" in sentence:
        found, wanted = due(text, datetime.fromisoformat(memo["at"])), sentence["due"]
        if wanted is None:
            yield "no date where there is none", found is None, found
        else:
            yield "due date right", found == (datetime if "T" in wanted else date).fromisoformat(wanted), found
    if "pieces" not in sentence:
        return
    span = group(text)
    named = piece_text(text, (span,)) if span else ""
    measure = "group named" if sentence.get("group") else "no group where there is none"
    yield measure, words(named) == words(sentence.get("group") or ""), named
    items, wanted = [piece_text(text, one) for one in split(text)], sentence["pieces"]
    if [words(one) for one in wanted] == [words(text)]:
        yield "one task left whole", not items, items
        return
    kind = "several tasks" if len(wanted) > 1 else "half news"
    pairs = [(words(one), words(other)) for one, other in zip(items, wanted, strict=False)]
    counted = len(items) == len(wanted)
    yield f"{kind}: the right tasks", counted and all(same_task(*pair, words(text)) for pair in pairs), items
    yield f"{kind}: word for word", counted and all(one == other for one, other in pairs), items


def same_task(found: list[str], wanted: list[str], sentence: list[str]) -> bool:
    """The same words, or the same but for an opening: "eggs" for "Add eggs"."""
    short, long = sorted((found, wanted), key=len)
    return bool(short) and long[-len(short) :] == short and len(short) < len(sentence)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", type=Path, default=sorted(HERE.glob("unseen-*.jsonl")))
    parser.add_argument("--misses", action="store_true", help="show each sentence that went wrong")
    arguments, counts = parser.parse_args(), Counter()
    for memo in (json.loads(line) for path in arguments.sets for line in path.read_text().splitlines()):
        for sentence in memo["sentences"]:
            for measure, met, found in outcomes(memo, sentence):
                counts[measure, met] += 1
                if arguments.misses and not met:
                    print(f"{measure}: {sentence['text']}  =>  {found}")
    for measure in sorted({measure for measure, _ in counts}):
        met, total = counts[measure, True], counts[measure, True] + counts[measure, False]
        print(f"{measure:<32}{met:>4} of {total:<4}{met / total:>7.1%}")


if __name__ == "__main__":
    main()
