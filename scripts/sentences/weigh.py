"""Fits transcribe/boundaries.json: how much each sign of a sentence's end counts. It needs the `tools` extra.

python -m scripts.sentences.weigh HEARD...    (files from `speech.py --any-pause`)
"""

import json
import random
import re
import sys
from dataclasses import replace
from pathlib import Path

from sklearn.linear_model import LogisticRegression

from scripts.sentences.heard import marked, read_heard, spans, written
from transcribe.boundaries import WEIGHTS, evidence
from transcribe.grammar import CAPITAL, Grammar

COPIES = 6


def roughened(words, chances, ends, rng):
    """Synthetic speech is too tidy. People run sentences together and hesitate anywhere, and Whisper stops marking."""
    found, shift_s, unmarked = [], 0.0, False
    for place, word in enumerate(words):
        pause_s = word.start_s - words[place - 1].end_s if place else 0
        if place in ends and not word.first and rng.random() < 0.25:
            shift_s -= pause_s
        elif place not in ends and pause_s < 0.2 and rng.random() < 0.1:
            shift_s += rng.uniform(0.2, 1.2)
        unmarked = rng.random() < 0.2 if word.first else unmarked
        text = word.text
        if unmarked and chances[place, CAPITAL] < 0.5 and not word.first:
            text = text.lower()
        if unmarked and not (words[place + 1 :] and words[place + 1].first):
            text = re.sub(r"\W+$", "", text)
        found.append(replace(word, text=text, start_s=word.start_s + shift_s, end_s=word.end_s + shift_s))
    return found


def examples(memos):
    grammar, rng = Grammar(), random.Random(0)
    for said, words in memos:
        texts = [word.text for word in words]
        chances, ends = grammar.read(texts), {end for _, _, end in spans(said, texts)}
        # Where the writer has a comma and Whisper a full stop, either will do.
        either = {gap for gap in marked(written(said), texts) - ends if texts[gap - 1].endswith((".", "?", "!"))}
        for _ in range(COPIES):
            for gap, signs in enumerate(evidence(roughened(words, chances, ends, rng), chances), 1):
                if gap not in either:
                    yield signs, gap in ends


def main():
    rows, labels = zip(*examples(read_heard(map(Path, sys.argv[1:]))), strict=True)
    fit = LogisticRegression(C=1 / COPIES * 3, fit_intercept=False, max_iter=2000)
    fit.fit([list(signs.values()) for signs in rows], labels)
    weights = dict(zip(rows[0], fit.coef_[0].round(2).tolist(), strict=True))
    WEIGHTS.write_text(json.dumps(weights, indent=2) + "\n")
    print(f"{len(rows) // COPIES} gaps, {sum(labels) // COPIES} of them ends:", weights)


if __name__ == "__main__":
    main()
