"""Fits the taggers of route/pieces.py and route/dates.py to the sentences in `examples/`.

Readings and networks are kept in the cache folder, so a run that is stopped goes on where it was.
"""

import argparse
import hashlib
import os
import pickle
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
from platformdirs import user_cache_path

from route import dates, pieces, tagger
from route.date_phrases import phrases
from scripts.items import examples, network
from scripts.items.examples import UNKNOWN, Example

CACHE = Path(os.environ.get("RAMBLE_TRAINING_CACHE") or user_cache_path("ramble-training")) / "items"


class Plan(NamedTuple):
    tagger: tagger.Tagger
    examples: Callable[[], Iterator[Example]]
    networks: int
    width: int
    passes: int


def only_phrases() -> Iterator[Example]:
    """The date tagger is never asked about other words, so it need not learn them."""
    for one in examples.about_dates():
        asked = {at for found in phrases(one.text, datetime(2026, 1, 1)) for at in range(found.start, found.end)}
        answers = {
            name: [answer if at in asked else UNKNOWN for at, answer in enumerate(given)]
            for name, given in one.answers.items()
        }
        if asked:
            yield Example(one.marked, answers, one.held_out)


PLANS = {
    "pieces": Plan(pieces.TAGGER, examples.about_tasks, networks=3, width=64, passes=5),
    "dates": Plan(dates.TAGGER, only_phrases, networks=4, width=48, passes=7),
}


def readings(texts: Sequence[str]) -> list[np.ndarray]:
    """As bytes, in files of a thousand."""
    known = {text: one for path in CACHE.glob("read-*") for text, one in pickle.loads(path.read_bytes()).items()}
    new = sorted(set(texts) - set(known))
    for start in range(0, len(new), 1000):
        batch = {
            text: np.rint(tagger.features(text) / network.STEP).astype(np.int8) for text in new[start : start + 1000]
        }
        _keep(f"read-{_digest(list(batch))}", batch)
        known |= batch
    return [known[text] for text in texts]


def train(plan: Plan, chosen: Sequence[Example], networks: int, path: Path) -> None:
    read = readings([one.text for one in chosen])
    answers = [
        np.array([one.answers.get(name, [UNKNOWN] * len(words)) for name in plan.tagger.questions]).T
        for one, words in zip(chosen, read, strict=True)
    ]
    fitted = []
    for seed in range(networks):
        method = [Path(module.__file__).read_text() for module in (network, tagger)]
        name = f"network-{_digest([[one.text for one in chosen], np.vstack(answers).tolist(), method, plan[3:], seed])}"
        if not (CACHE / name).exists():
            _keep(name, network.fit(plan.tagger, read, answers, plan.width, plan.passes, seed))
        fitted.append(pickle.loads((CACHE / name).read_bytes()))
    np.savez_compressed(path, **{name: np.array([one[name] for one in fitted], np.float16) for name in fitted[0]})


def _keep(name: str, value: object) -> None:
    CACHE.mkdir(parents=True, exist_ok=True)
    (CACHE / "new").write_bytes(pickle.dumps(value))
    (CACHE / "new").replace(CACHE / name)


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def validate(name: str, held_out: Sequence[Example]) -> None:
    """Shows each held-out sentence in which the tagger's part went wrong."""
    counts: Counter[tuple[bool, bool]] = Counter()
    for one in held_out:
        if name == "pieces":
            found = [pieces.piece_text(one.text, piece) for piece in pieces.split(one.text)]
            wanted = any(one.answers["splits"])
            right = len(found) == len(re.findall(r"[<(\[]", one.marked))
        else:
            found = dates.due(one.text, datetime(2026, 7, 1, 6), was=datetime(2026, 7, 2, 12))
            wanted = 1 in one.answers["due"]
            right = bool(found) == wanted
        counts[wanted, right] += 1
        if not right:
            print(f"{one.marked}  =>  {found}")
    for wanted, title in ((True, "marked"), (False, "unmarked")):
        print(f"{title}: {counts[wanted, True]} right, {counts[wanted, False]} wrong")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tagger", choices=PLANS)
    parser.add_argument(
        "--validate", action="store_true", help="score one network on sentences held out; write nothing"
    )
    arguments = parser.parse_args()
    plan = PLANS[arguments.tagger]
    written = list(plan.examples())
    if not arguments.validate:
        return train(plan, written, plan.networks, plan.tagger.weights)
    trial = tagger.Tagger(CACHE / "trial.npz", plan.tagger.questions)
    train(plan, [one for one in written if not one.held_out], 1, trial.weights)
    pieces.TAGGER = dates.TAGGER = trial
    validate(arguments.tagger, [one for one in written if one.held_out])


if __name__ == "__main__":
    main()
