"""Trains transcribe/grammar.onnx, the model of words. It takes 4 GB and eight minutes of one core.

pip install torch onnx chitchat-dataset
python -m scripts.sentences.train [SET...] [--share FRACTION] [--epochs N] [--out FILE]
"""

import argparse
import io
import os
import random
import re
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import nn
from torch.nn import functional

from models.embedder import WIDTH, Embedder
from scripts.sentences import text
from scripts.sentences.memos import TRAINING
from transcribe.grammar import CAPITAL, COMMA, NO_MARK, QUESTION, STOP, WEIGHTS, bare

LENGTHS = (24, 72, 72, 160)  # Of a passage, in tokens.
BATCH_TOKENS, RATE = 1200, 0.003
UNLABELLED = -1


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.narrow = nn.Linear(6 * WIDTH, 192)
        self.around = nn.LSTM(192, 128, 2, batch_first=True, dropout=0.2, bidirectional=True)
        self.out = nn.Linear(256, 5)
        self.drop = nn.Dropout(0.2)

    def forward(self, layers):
        return self.out(self.drop(self.around(self.drop(functional.gelu(self.narrow(layers))))[0]))


@cache
def parts(word):
    """The word as the model reads it, the mark after it, and whether it has a capital."""
    tail = re.search(r"\W*$", word)[0]
    mark = QUESTION if "?" in tail else STOP if word == "Okay." else COMMA if re.search("[,;:]", tail) else NO_MARK
    return bare(word), mark, int(word.lstrip('"')[:1].isupper())


def labelled(sentences):
    """A capital that the start of a sentence explains is left unlabelled."""
    for sentence in sentences:
        words = [word for word in sentence.split() if parts(word)[0]]
        for place, (word, mark, capital) in enumerate(map(parts, words)):
            opens = place == 0 or words[place - 1][-1] in ".?!"
            yield word, max(mark, STOP) if place == len(words) - 1 else mark, UNLABELLED if opens else capital


def passages(sentences, embedder, rng):
    """One passage after another, and its labels, which stand on each word's last token."""
    tokens = cache(lambda word: len(embedder.tokenizer.encode(word, add_special_tokens=False)))
    words, start = list(labelled(sentences)), 0
    while start < len(words) - max(LENGTHS):
        length, end, labels = rng.choice(LENGTHS), start, [(UNLABELLED, UNLABELLED)]
        while len(labels) <= length:
            labels += [(UNLABELLED, UNLABELLED)] * (tokens(words[end][0]) - 1) + [words[end][1:]]
            end += 1
        yield " ".join(word for word, _, _ in words[start:end]), labels[: length + 1]
        stops = [place + 1 for place in range((start + end) // 2, end) if words[place][1] >= STOP]
        start = stops[-1] if stops and rng.random() < 0.5 else end


def embedded(sentences, embedder, rng):
    def read(passage):
        words, labels = passage
        return np.hstack(embedder.read(words).layers)[: len(labels)].astype(np.float16), np.array(labels)

    embedder.read("")  # So that it loads once.
    with ThreadPoolExecutor(min(os.cpu_count(), 16)) as pool:
        found = pool.map(read, passages(sentences, embedder, rng))
        return [tuple(map(torch.from_numpy, example)) for example in found]


def batches(examples, rng):
    found = []
    for length in sorted(set(LENGTHS)):
        alike = [example for example in examples if len(example[1]) == length + 1]
        rng.shuffle(alike)
        size = BATCH_TOKENS // length
        found += [alike[start : start + size] for start in range(0, len(alike), size)]
    rng.shuffle(found)
    return found


def tensors(batch):
    layers, labels = map(torch.stack, zip(*batch, strict=True))
    return layers.float(), labels[..., 0], labels[..., 1]


def fit(examples, held_out, epochs, rng):
    network = Network()
    optimiser = torch.optim.AdamW(network.parameters(), RATE, weight_decay=0.05)
    plan = [batch for _ in range(epochs) for batch in batches(examples, rng)]
    for step, batch in enumerate(plan, 1):
        optimiser.param_groups[0]["lr"] = RATE * min(step / 50, 1 - step / len(plan))
        layers, marks, capitals = tensors(batch)
        scores = network.train()(layers * functional.dropout(torch.ones_like(layers[:, :1]), 0.15))
        known = capitals != UNLABELLED
        loss = functional.cross_entropy(scores[..., :CAPITAL].flatten(0, 1), marks.flatten(), ignore_index=UNLABELLED)
        loss += 0.3 * functional.binary_cross_entropy_with_logits(scores[..., CAPITAL], capitals.float(), known.float())
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        if step % (len(plan) // epochs) == 0:
            print(report(network, held_out), flush=True)
    return network.eval()


@torch.no_grad()
def report(network, held_out):
    found, true = [], []
    for layers, marks, _ in map(tensors, batches(held_out, random.Random(0))):
        chances = network.eval()(layers)[..., :CAPITAL].softmax(-1)[..., STOP:].sum(-1)
        found.append(chances[marks != UNLABELLED] > 0.5)
        true.append(marks[marks != UNLABELLED] >= STOP)
    found, true = torch.cat(found), torch.cat(true)
    return f"Held-out memos, by words alone: {(found & true).sum()} of {true.sum()} ends, {(found & ~true).sum()} false"


def export(network, path):
    """Weights are stored at half precision, and widened as they load."""
    file = io.BytesIO()
    example, axes = torch.zeros(1, 8, 6 * WIDTH), {"layers": {1: "tokens"}}
    torch.onnx.export(network, example, file, input_names=["layers"], dynamic_axes=axes, opset_version=17, dynamo=False)
    model = onnx.load_from_string(file.getvalue())
    for weight in model.graph.initializer:
        name, half = weight.name, onnx.numpy_helper.to_array(weight).astype(np.float16)
        weight.CopyFrom(onnx.numpy_helper.from_array(half, f"{name}.half"))
        model.graph.node.insert(0, onnx.helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT))
    onnx.save(model, path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="*", default=TRAINING)
    parser.add_argument("--share", type=float, default=1, help="of the chats, for a quick try")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    arguments = parser.parse_args()
    sets, rng, embedder = arguments.sets, random.Random(0), Embedder()
    torch.manual_seed(0)
    examples = embedded(text.corpus(sets, arguments.share, rng), embedder, rng)
    held_out = embedded([one for memo in text.memos(sets, held_out=True) for one in memo], embedder, rng)
    print(f"{sum(len(labels) for _, labels in examples)} tokens", flush=True)
    export(fit(examples, held_out, arguments.epochs, rng), arguments.out)


if __name__ == "__main__":
    main()
