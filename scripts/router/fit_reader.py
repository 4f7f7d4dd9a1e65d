"""Fits route/reader.npz. It needs PyTorch, and takes about an hour on two cores."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from random import Random

import numpy as np
import torch

from models.deberta_files import make_tokenizer
from models.embedder import Embedder
from route.classifier import Classifier
from route.features import Reading
from route.labelled import read_set
from route.reader import WEIGHTS, News, Passage, Task, nearest
from scripts.router import news_frames
from scripts.router.diary import read_diary
from scripts.router.frames import Frames
from scripts.router.passages import CLOSED, NEW, ending, from_diary, from_memo, joined, run_on, struck, unlisted
from scripts.router.roughen import roughen
from scripts.router.tuning import Tuned

HERE = Path(__file__).parent
SHARES = {"memos": 0.4, "spoken": 0.55, "news": 0.8}  # Of the sentences in each folder.
FRAMED = {
    news_frames.framed: 1600,
    news_frames.half_done: 200,
    news_frames.shopping: 1200,
    news_frames.other_deed: 300,
    news_frames.other_errand: 400,
    news_frames.task_or_talk: 800,
}
JOINED = 3500
RUN_ON, CUT, TASKS_CUT, CHANGED, UNLISTED = (
    0.06,
    0.015,
    0.12,
    0.1,
    0.25,
)  # Shares of the sentences that are used again in that way.
ROUGH, ITEM_ROUGH, ITEM_LEFT_OUT = 0.6, 0.3, 0.4
HALF_BATCH_TOKENS, WARM_UP_STEPS = 600, 40
ROUNDS = ((1, 1e-3, 6e-4), (1, 7e-4, 0), (0.25, 4e-4, 0))  # The share of the examples, and the first and last rate.


def examples(rng):
    diaries = [list(from_diary(read_diary(file), rng)) for file in sorted(HERE.glob("diaries/*.txt"))]
    said = [one for diary in diaries for one in diary]
    pairs = (pair for diary in diaries for pair in pairwise(diary) if pair[1].before)
    made = [run_on(*pair, rng) for pair in pairs if rng.random() < RUN_ON]
    sets = {name: [memo for file in sorted(HERE.glob(f"{name}/*.jsonl")) for memo in read_set(file)] for name in SHARES}
    for name, memos in sets.items():
        said += [one for memo in memos for one in from_memo(memo, exact=name == "news") if rng.random() < SHARES[name]]
    made += [ending(one, rng) for one in said if rng.random() < (TASKS_CUT if one.task <= NEW else CUT)]
    made += [unlisted(one) for one in said if rng.random() < UNLISTED]
    listed = sorted({text for memo in sets["memos"] + sets["news"] if not memo.language for text in memo.state})
    frames = Frames(listed, rng)
    made += [make(frames, rng) for make, count in FRAMED.items() for _ in range(count)]
    uses = Counter(word for item in listed for word in item.split()[1:])
    telling = [word for word, count in uses.items() if count < 12 and len(word) > 2 and word.isalpha()]
    made += [new for one in said if rng.random() < CHANGED for new in news_frames.other_thing(one, telling, rng)]
    return [struck(one) for one in said + made if one]


def two_matters(every, rng):
    """An item that ends, in one sentence with another item's news or a new task."""
    short = [one for one in every if len(one.text.split()) < 14 and not one.current and len(one.told) < 2]
    ends = [one for one in short if any(news <= CLOSED for news in one.told.values())]
    stays = [one for one in short if any(news.isdisjoint(CLOSED) for news in one.told.values())]
    tasks = [one for one in short if one.task == {Task.NEW}]
    pairs = (
        [rng.choice(ends), rng.choice(rng.choice((stays, stays, stays, tasks, tasks, ends)))] for _ in range(JOINED)
    )
    return [one for pair in pairs if (one := joined(*rng.sample(pair, 2), rng))]


def lessons(every, rng):
    """Each example as the router would show it, in rougher words, with its right answers."""
    embedder, tokenizer, rarity = Embedder(), make_tokenizer(), Classifier.load().weights["rarity"]
    read = lru_cache(maxsize=4000)(lambda text: Reading(text, embedder.read(text)))

    def rough(text, share):
        return roughen(text, rng) if text and rng.random() < share else text

    for one in every:
        near = nearest(read(one.text), {item: read(item) for item in one.items}, None, rarity) if one.items else []
        near[1:] = [item for item in near[1:] if News.NONE not in one.items[item] or rng.random() > ITEM_LEFT_OUT]
        shown = {item: rough(item, ITEM_ROUGH) for item in [*near, one.current] if item in one.items}
        unseen = Task.AGAIN in one.task and all(News.NONE in one.items[item] for item in shown)
        passage = Passage(
            rough(one.text, ROUGH), rough(one.before, ITEM_ROUGH), (*shown.values(),), shown.get(one.current)
        )
        yield passage.layout(tokenizer), one.task | NEW if unseen else one.task, [one.items[item] for item in shown]


def half_batches(every, rng):
    """Of like length, so that little is padding."""
    halves = [[]]
    for lesson in sorted(every, key=lambda lesson: len(lesson[0].ids) + rng.random()):
        if (len(halves[-1]) + 1) * len(lesson[0].ids) > HALF_BATCH_TOKENS:
            halves.append([])
        halves[-1].append(lesson)
    return rng.sample(halves, len(halves))


def loss(scores, answers, kinds):
    """Minus the logarithm of the chance given to the right answers."""
    wrong = torch.tensor([[kind not in right for kind in kinds] for right in answers], dtype=bool).view(-1, len(kinds))
    return (scores.logsumexp(1) - scores.masked_fill(wrong, -1e4).logsumexp(1)).sum()


def fit(model, halves, rates, target):
    torch.set_num_threads(1)  # Two halves side by side are faster than one batch on two threads.
    changes, steps = list(model.parameters()), len(halves) // 2
    optimizer = torch.optim.AdamW(changes, 1, (0.9, 0.98))
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / WARM_UP_STEPS, 1) * float(np.interp(step, (0, steps), rates))
    )

    def learn(half):
        torch.set_flush_denormal(True)
        layouts, tasks, news = zip(*half, strict=True)
        by_task, by_news = model(layouts)
        losses = loss(by_task, tasks, Task), loss(by_news, [one for items in news for one in items], News)
        return torch.autograd.grad(sum(losses), changes), [one.item() / len(half) for one in losses]

    seen, start = [], time.monotonic()
    with ThreadPoolExecutor(2) as pool:
        for step in range(steps):
            gradients, losses = zip(*pool.map(learn, halves[2 * step : 2 * step + 2]), strict=True)
            for one, first, second in zip(changes, *gradients, strict=True):
                one.grad = first + second
            torch.nn.utils.clip_grad_norm_(changes, 20)
            optimizer.step()
            schedule.step()
            seen += losses
            if (step + 1) % 50 == 0 or step + 1 == steps:
                print(
                    f"Step {step + 1} of {steps}, {time.monotonic() - start:.0f} s: loss",
                    np.mean(seen[-100:], axis=0).round(3),
                    flush=True,
                )
                np.savez_compressed(target, **model.weights())


def main():
    rng = Random(0)
    torch.manual_seed(0)
    model = Tuned()
    for share, *rates in ROUNDS:
        every = examples(rng)
        every = [one for one in every if rng.random() < share] + two_matters(every, rng)
        fit(model, half_batches(list(lessons(every, rng)), rng), rates, WEIGHTS)


if __name__ == "__main__":
    main()
