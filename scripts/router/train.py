"""Trains the embedded router on the model-labelled memos beside this file."""

import argparse
from pathlib import Path

import numpy as np

from route.classifier import WEIGHTS, Classifier, unpack
from route.labelled import read_set
from scripts.router import fit_news, fit_speech, validate
from scripts.router.fit import fit_opinions, fit_upper, pack

MEMOS = Path(__file__).parent / "memos"
FOLDS = 4


def main():
    parser = argparse.ArgumentParser(prog="scripts/train-router", description=__doc__)
    parser.add_argument("--validate", action="store_true", help="also print the cross-validated scores")
    arguments = parser.parse_args()

    files = {path.stem: read_set(path) for path in sorted(MEMOS.glob("*.jsonl"))}
    memos = [memo for file in files.values() for memo in file]
    folds = [memos[n::FOLDS] for n in range(FOLDS)]
    classifiers = []
    for number, fold in enumerate(folds, 1):
        print(f"Fitting without fold {number} of {len(folds)}", flush=True)
        rest = [memo for other in folds if other is not fold for memo in other]
        classifiers.append(Classifier(unpack(pack(fit_opinions(rest)))))
    upper = fit_upper(folds, classifiers)
    np.savez_compressed(WEIGHTS, **pack(fit_opinions(memos)), **upper)
    print(f"Wrote {WEIGHTS.name} from {sum(len(memo.sentences) for memo in memos)} sentences", flush=True)
    fit_speech.main()
    fit_news.main()
    if arguments.validate:
        validate.report(files, folds, classifiers)


if __name__ == "__main__":
    main()
