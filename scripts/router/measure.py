"""Scores the embedded router, through the code that files: python -m scripts.router.measure [SET...] [--talk FILE]"""

import argparse
import json
from dataclasses import replace
from pathlib import Path
from random import Random

from route import Correction, Memo, Phrases, Route, Said, decide, one_item_each
from route.embedded import EmbeddedRouter
from route.evaluation import Score, predict
from route.labelled import read_set

HERE = Path(__file__).parent
CORRECTIONS = [json.loads(line) for line in (HERE / "corrections.jsonl").read_text(encoding="utf-8").splitlines()]


def opens(decision):
    return decision.route is Route.STATE and not (decision.repeats or decision.moves)


def score_set(title, memos, router, more_items=0):
    """An item is junk if its sentence is no task, and a double if its sentence repeats another item."""
    score, tasks, opened, junk, doubles = Score(), 0, 0, 0, 0
    pool = sorted({text for memo in read_set(HERE / "memos" / "work.jsonl") for text in memo.state})
    for memo in memos:
        more = Random(memo.sentences[0].text).sample(pool, more_items)
        words = memo.memo()
        words = replace(words, items=(*words.items, *(Said(f"more {n}", text) for n, text in enumerate(more))))
        decisions = decide(words, router, Phrases())  # Not `predict`, which counts held sentences as discarded.
        score.add(memo, decisions)
        for sentence, decision in zip(memo.sentences, decisions, strict=True):
            tasks += opens(sentence.answer())
            opened += opens(sentence.answer()) and opens(decision)
            junk += opens(decision) and Route.STATE not in (sentence.label, sentence.also)
            doubles += opens(decision) and bool(sentence.answer().repeats)
    print(
        f"{title}: {score.right} of {score.sentences} right ({score.accuracy:.1%}), "
        f"opened {opened} of {tasks} +{junk} junk +{doubles} doubles, "
        f"discarded {score.keepers_discarded} of {score.keepers} keepers, "
        f"closed {score.closed_rightly} of {score.to_close} +{score.closed_wrongly} wrongly, "
        f"repeated {score.repeated_rightly} of {score.to_repeat} +{score.repeated_wrongly} wrongly",
        flush=True,
    )


def score_talk(path, router):
    items = minutes = 0
    for line in path.read_text(encoding="utf-8").splitlines():
        heard = json.loads(line)["utterances"]
        memo = Memo(tuple(Said(str(n), one["text"]) for n, one in enumerate(heard) if not one["doubtful"]), (), "en")
        items += sum(map(opens, one_item_each(memo, predict(memo, router, Phrases()))))
        minutes += max((one["end"] for one in heard), default=0) / 60
    print(f"{path.name}: {items} items in {minutes:.1f} minutes")


def lessons(cases, times):
    return [Correction(text, Route(case["route"])) for case in cases for text in case["corrected"][:times]]


def score_corrections():
    """Each case is taught to a fresh router."""
    for times in range(3):
        followed = 0
        for case in CORRECTIONS:
            (decision,) = EmbeddedRouter(lessons([case], times)).route(Memo((Said("paraphrase", case["paraphrase"]),)))
            followed += decision.route == case["route"]
        print(f"After {times} corrections, {followed} of {len(CORRECTIONS)} paraphrases go the corrected way")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", type=Path)
    parser.add_argument("--talk", type=Path, help="the output of `ramble transcribe --json`: counts the items opened")
    parser.add_argument("--more-items", type=int, default=0, help="unrelated items to add to each memo's list")
    parser.add_argument("--corrections", action="store_true", help="score them, and the sets with all of them in force")
    arguments = parser.parse_args()

    router = EmbeddedRouter(lessons(CORRECTIONS, 2) if arguments.corrections else ())
    for path in arguments.sets:
        score_set(path.name, read_set(path), router, arguments.more_items)
    if arguments.talk:
        score_talk(arguments.talk, router)
    if arguments.corrections:
        score_corrections()


if __name__ == "__main__":
    main()
