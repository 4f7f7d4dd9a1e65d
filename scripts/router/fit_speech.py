"""Fits route/speech.npz to all the training memos, roughened and cut as speech is, and to filled sentence frames."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

import numpy as np

from models.embedder import Embedder, Tokens
from route.classifier import token_inputs
from route.decision import Route
from route.features import Reading
from route.labelled import read_set
from route.speech import CURRENT_FOR, WEIGHTS, Part, context
from route.words import gist
from scripts.router.frames import Frames
from scripts.router.network import fit_tokens_in_context
from scripts.router.roughen import cut, roughen

FRAMED, CIRCLED, LISTED = 2800, 350, 400  # From frames, errands that are gone over again, and bare items.
CUT, TASKS_CUT, RUN_ON = 0.08, 0.25, 0.04  # Shares of the keepers.
TASKS = {Part.STATE, Part.LEANS, Part.REPEATS, Part.CIRCLES}
OF_ROUTE = {Route.JOURNAL: {Part.JOURNAL}, Route.STATE: {Part.STATE, Part.LEANS}, Route.DISCARD: {Part.DISCARD}}


@dataclass(frozen=True)
class Example:
    text: str
    parts: set[Part]  # Any of them is right.
    before: str = ""
    after: str = ""
    current: str = ""
    movable: bool = True  # Its label holds among other neighbours, or none.


def from_memo(memo, rng):
    texts = ["", *(roughen(sentence.text, rng, english=not memo.language) for sentence in memo.sentences), ""]
    current, wording, since = None, "", 0
    for position, sentence in enumerate(memo.sentences):
        before, text, after = texts[position : position + 3]
        answer = sentence.answer()
        if position - since > CURRENT_FOR:
            current, wording = None, ""
        parts = {_part(answer, current)} | OF_ROUTE.get(sentence.also, set())
        if parts == {Part.STATE} and position and re.match(r"(?:He|She|They|It)\b", sentence.text):
            parts.add(Part.LEANS)  # The labels seldom say so.
        yield Example(text, parts, before, after, wording, not parts & {Part.LEANS, Part.CIRCLES})
        if sentence.label is Route.STATE:
            named = answer.repeats or f"sentence {position}"
            current, wording, since = named, wording if named == current else text, position


def _part(answer, current):
    if answer.repeats:
        return Part.CIRCLES if answer.repeats == current else Part.REPEATS
    return Part.CLOSES if answer.closes else Part.LEANS if answer.leans else Part[answer.route.name]


def fragments(whole, first, second):
    """A piece is never discarded, and is an item only together with the other."""
    task = whole.parts & TASKS
    opening = {Part.JOURNAL} | (whole.parts if len(first) > 2 * len(second) or not task else set())
    ending = (task - {Part.STATE}) | {Part.LEANS} if task else whole.parts | {Part.JOURNAL}
    yield replace(whole, text=first, parts=opening, after=second, movable=False)
    yield replace(whole, text=second, parts=ending, before=first, movable=False)


def examples(memos, rng):
    said = [example for memo in memos for example in from_memo(memo, rng)]
    discards = [one.text for memo in memos if not memo.language for one in memo.sentences if one.label is Route.DISCARD]
    yield from said
    yield from [one for one in said if Part.CIRCLES in one.parts] * 2  # They are few.
    brief = [one.text for memo in memos for one in memo.sentences if one.label is Route.DISCARD and len(one.text) < 25]
    yield from (Example(text, {Part.DISCARD}) for text in brief * 3)  # Or the fragments would teach it to keep these.
    for one in (one for one in said if Part.DISCARD not in one.parts):
        if rng.random() < (TASKS_CUT if Part.STATE in one.parts else CUT) and (pieces := cut(one.text, rng)):
            yield from (piece for piece in fragments(one, *pieces) if gist(piece.text))
        if rng.random() < RUN_ON:  # Whisper runs a sign-off or a word to the dog into a keeper.
            first, second = rng.sample([one.text, rng.choice(discards)], 2)
            yield replace(one, text=f"{first.rstrip('.')}, {second}")
    items = sorted({text for memo in memos if not memo.language for text in memo.state})
    frames = Frames(items, rng)
    for text, parts in (frames.example() for _ in range(FRAMED)):
        yield Example(roughen(text, rng), parts)
    for task, more, again, another in (frames.circled() for _ in range(CIRCLED)):
        before = rng.choice((task, more, rng.choice(said).text, rng.choice(brief)))
        after = rng.choice(said).after
        yield Example(more, {Part.CIRCLES}, rng.choice((task, before)), after, task, movable=False)
        yield Example(again, {Part.CIRCLES}, before, after, task, movable=False)
        yield Example(another, {Part.STATE}, before, after, task, movable=False)
    for item in rng.sample(items, LISTED):
        yield from (Example(text, {Part.STATE}) for text in (item, frames.bare()))


def read_all(texts):
    """In half precision, to fit in memory."""
    embedder = Embedder()

    def read(text):
        tokens = embedder.read(text)
        return Reading(text, Tokens(tokens.ids, tokens.layers.astype(np.float16)))

    read("")
    with ThreadPoolExecutor(2) as pool:
        return {"": None} | dict(zip(texts, pool.map(read, texts), strict=True))


def fit_speech(memos):
    every = [one for one in examples(memos, Random(0)) if one.text]
    readings = read_all(
        sorted({text for one in every for text in (one.text, one.before, one.after, one.current)} - {""})
    )
    print(f"{len(every)} examples from {sum(len(memo.sentences) for memo in memos)} sentences", flush=True)

    def around(one, other):
        return context(*(readings[text] for text in (one.text, other.before, other.after, other.current)))

    own = np.array([around(one, one) for one in every])

    def contexts(rng):
        """Some are shown alone, as a take may be; some among strangers, so that a task is found amid musings too."""
        drawn = own.copy()
        for n, (one, chance) in enumerate(zip(every, rng.random(len(every)), strict=True)):
            if one.movable and chance < (0.15 if one.before or one.after else 0.5):
                drawn[n] = around(one, every[rng.integers(len(every))])
            elif one.movable and chance > 0.85:
                drawn[n] = 0
            elif one.movable and chance > 0.75:
                drawn[n] = around(one, replace(one, after=""))
        return drawn

    right = np.array([[part in one.parts for part in Part] for one in every])
    weights = fit_tokens_in_context([token_inputs(readings[one.text]) for one in every], contexts, right)
    np.savez_compressed(WEIGHTS, **weights | {"in": weights["in"].astype(np.float16)})


def main():
    files = (file for folder in ("memos", "spoken") for file in sorted(Path(__file__).parent.glob(f"{folder}/*.jsonl")))
    fit_speech([memo for file in files for memo in read_set(file)])


if __name__ == "__main__":
    main()
