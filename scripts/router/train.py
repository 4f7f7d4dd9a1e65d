"""Trains the embedded router's two small models on the model-labelled memos beside this file."""

import argparse
from pathlib import Path

import numpy as np

from route.classifier import WEIGHTS, Classifier, unpack
from route.labelled import read_set
from scripts.router import fit_speech
from scripts.router.fit import fit_opinions, fit_upper, pack

MEMOS = Path(__file__).parent / "memos"
FOLDS = 4


def main():
    argparse.ArgumentParser(prog="scripts/train-router", description=__doc__).parse_args()
    memos = [memo for path in sorted(MEMOS.glob("*.jsonl")) for memo in read_set(path)]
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


if __name__ == "__main__":
    main()
