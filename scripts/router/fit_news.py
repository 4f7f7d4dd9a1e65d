"""Fits route/news.npz to pairs of a sentence and an item. A place in a memo would give the label away."""

import re
import tomllib
from collections import Counter
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from random import Random

import numpy as np

from route.classifier import Classifier
from route.decision import Route
from route.labelled import read_set
from route.news import CLOSING, MATCHES, WEIGHTS, News, inputs
from scripts.router.fit_speech import read_all
from scripts.router.frames import Frames
from scripts.router.network import fit_pairs
from scripts.router.roughen import roughen

HERE = Path(__file__).parent
FRAMES = tomllib.loads((HERE / "news_frames.toml").read_text(encoding="utf-8"))
FRAMED, JOINED, BOTH, DEEDS, CHANGED, NEAR, MEMBERS = 2600, 900, 400, 500, 0.2, 0.25, 2
SAID_MORE = 0.3
CLOSED = set(CLOSING)
STRIKES = re.compile(
    r"\b(list|calendar|diary|my (schedule|agenda|tasks|groceries)|planner|reminders?|chores|cross|tick off)\b", re.I
)


@dataclass(frozen=True)
class Example:
    text: str
    items: dict[str, set[News]]  # For each item, the answers that are right.


def exactly(news, text):
    """The labels do not tell a request to strike an item from news that it is done."""
    return {News.STRUCK if news is News.DONE and STRIKES.search(text) else news}


def from_memo(memo, *, exact):
    """Only memos that are `exact` tell dropped from done, moved from open, and open from a near miss."""
    items = {item.id: item.text for item in memo.memo().items}
    for position, sentence in enumerate(memo.sentences):
        answer = sentence.answer()
        vague = sentence.label is Route.JOURNAL and not answer.closes
        news = {item: {News.NONE, News.OPEN} if vague and not exact else {News.NONE} for item in items}
        closed = exactly(News.DROPPED if answer.dropped else News.DONE, sentence.text)
        news |= dict.fromkeys(answer.closes, closed if exact else CLOSED)
        if answer.moves or answer.repeats:
            still = {News.OPEN} if exact else {News.OPEN, News.MOVED}
            news[answer.moves or answer.repeats] = {News.MOVED} if answer.moves else still
        if items and (exact or sentence.label is not Route.DISCARD):
            yield Example(sentence.text, {items[item]: news[item] for item in items})
        if sentence.label is Route.STATE and not exact and not answer.repeats:
            items[f"sentence {position}"] = sentence.text


def framed(frames, rng):
    """The same words are news of their own item, and none of its like."""
    (subject,) = rng.choices(("errand", "goods", "events"), (6, 2, 3))
    own, other = frames.pair(subject)
    sorts = [sort for sort in News if sort.name in FRAMES[subject]]
    (sort,) = rng.choices(sorts, [len(FRAMES[subject][sort.name]) ** 0.7 for sort in sorts])
    text, item, like = (
        frames.fill(FRAMES[subject][kind], slots) for kind, slots in ((sort.name, own), ("item", own), ("item", other))
    )
    return Example(text, {like: {News.NONE}, item: exactly(sort, text) if sort else {News.NONE, News.OPEN}})


def half_done(frames, rng):
    """An item that names two things is open until both are done."""
    subject = rng.choice(("errand", "errand", "goods"))
    both = [frames.pair(subject)[0] for _ in range(2)]
    wanted, done = ("{do}", "{did}") if subject == "errand" else ("{it}", "got the {it}")
    item = rng.choice(("I need to ", "to ", "")) + ("" if subject == "errand" else "buy ")
    item += " and ".join(frames.fill([wanted], slots)[:-1] for slots in both) + "."
    if rng.random() < 0.3:
        return Example("I " + " and ".join(frames.fill([done], slots)[:-1] for slots in both), {item: {News.DONE}})
    return Example(frames.fill(FRAMES[subject]["DONE"], rng.choice(both)), {item: {News.OPEN}})


def other_deed(frames, rng):
    """Something else was done to the same thing, or the other person did it to the speaker."""
    slots = frames.pair("errand")[0]
    item, (verb, _, rest) = frames.fill(FRAMES["errand"]["item"], slots), slots["do"].partition(" ")
    did, (name, _, more) = slots["did"].split()[0], rest.partition(" ")
    if name.istitle() and name.isalpha() and verb not in ("book", "order"):
        return Example(f"{name} {did} me {more}".strip() + ".", {item: {News.NONE, News.OPEN}})
    deed = rng.choice([one for one in FRAMES["errand"]["other_deeds"] if not one.startswith(did)])
    return Example(
        frames.fill([f"{{who}} {deed} {rest}", f"{{who}} {deed} {rest} {{then}}"], {"who": rng.choice(("I", " "))}),
        {item: {News.NONE, News.OPEN}},
    )


def other_thing(one, telling, rng):
    """News of an item is none of the item with one telling word changed: the front bed, and the back bed."""
    for item, news in one.items.items():
        said = item.split()
        shared = [n for n in range(1, len(said)) if said[n].strip(".,") in telling and said[n].strip(".,") in one.text]
        if news <= CLOSED and shared:
            place = rng.choice(shared)
            said[place] = rng.choice(
                [word for word in rng.sample(telling, 30) if word.istitle() == said[place].istitle()] or ["other"]
            )
            if said[place] not in one.text:
                yield Example(one.text, {" ".join(said): {News.NONE}})


def more_said(one, telling, frames, rng):
    """A word that only one has is no sign of another thing: the item gives a detail, or the news a remark."""
    for item, news in one.items.items():
        if news <= CLOSED and rng.random() < 0.5:
            detail = rng.choice(("about the", "about the", "for the", "before the"))
            yield Example(one.text, {f"{item.rstrip('.')} {detail} {rng.choice(telling)}.": news})
        elif news <= {News.DONE}:
            yield Example(
                frames.fill([one.text.rstrip(".") + tail for tail in FRAMES["errand"]["tails"]], {}), {item: news}
            )


def joined(first, second, rng):
    """News of two items in one breath."""
    text = first.text.rstrip(".") + rng.choice((", ", ", and ", " and ", ", but ", ", oh and ", " ")) + second.text
    return Example(text, {item: news for one in (first, second) for item, news in one.items.items() if 0 not in news})


def examples(memos, news, rng):
    exact = [example for memo in news for example in from_memo(memo, exact=True)]
    frames = Frames({text for memo in memos + news if not memo.language for text in memo.state}, rng)
    made = [framed(frames, rng) for _ in range(FRAMED)] + [half_done(frames, rng) for _ in range(BOTH)]
    made += [joined(*rng.sample(exact, 2), rng) for _ in range(JOINED)]
    rough = [Example(roughen(one.text, rng), one.items) for one in exact + made if one.items]
    every = [*(example for memo in memos for example in from_memo(memo, exact=False)), *exact, *rough]
    uses = Counter(word for item in sorted({*chain(*(one.items for one in exact))}) for word in item.split()[1:])
    telling = [word for word, count in uses.items() if count < 12 and len(word) > 2 and word.isalpha()]
    changed = [new for one in every if rng.random() < CHANGED for new in other_thing(one, telling, rng)]
    changed += [new for one in exact + made if rng.random() < SAID_MORE for new in more_said(one, telling, frames, rng)]
    return every + changed + [other_deed(frames, rng) for _ in range(DEEDS)]


def pairs(every, readings):
    """Each sentence with the items that it is news of, and the two others nearest to it."""
    for one in every:
        meaning = readings[one.text].tokens.embedding
        near = {item: readings[item].tokens.embedding @ meaning for item in one.items}
        for rank, item in enumerate(sorted(near, key=near.get, reverse=True)):
            if News.NONE not in one.items[item] or (rank < 2 and near[item] > NEAR):
                yield one.text, item, one.items[item]


def fit_news(every, read=read_all):
    readings = read(sorted({text for one in every for text in (one.text, *one.items)}))
    chosen, rarity = list(pairs(every, readings)), Classifier.load().weights["rarity"]
    print(f"{len(chosen)} pairs", flush=True)
    rows = [[part.astype(np.float16) for part in inputs(readings[a], readings[b], rarity)] for a, b, _ in chosen]
    right = np.array([[kind in news for kind in News] for *_, news in chosen])
    members = [fit_pairs(*zip(*rows, strict=True), right, MATCHES, seed=seed) for seed in range(MEMBERS)]
    weights = {name: np.stack([member[name] for member in members]) for name in members[0]}
    return weights | {"sentence": weights["sentence"].astype(np.float16)}


def main():
    memos, news = (
        [m for file in sorted(HERE.glob(f"{name}/*.jsonl")) for m in read_set(file)] for name in ("memos", "news")
    )
    np.savez_compressed(WEIGHTS, **fit_news(examples(memos, news, Random(0))))


if __name__ == "__main__":
    main()
