"""Compares embedding models as the router's base: python -m scripts.router.compare [MODEL...]

All but the shipped one run in numpy from their safetensors, and all under one simple classifier.
"""

import json
import sys
import time

import numpy as np
from safetensors.numpy import load_file
from scipy.linalg import solve
from sklearn.metrics import average_precision_score
from tokenizers import Tokenizer

from models import hub_file
from route.classifier import Kind, likeness
from route.features import softmax, unit
from route.labelled import read_set
from scripts.router.fit import EMBEDDER, kind
from scripts.router.train import FOLDS, MEMOS

SHIPPED = "shipped"
MODELS = (
    SHIPPED,
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/all-MiniLM-L12-v2",
    "intfloat/e5-small-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
)


class Bert:
    def __init__(self, repo):
        self.weights = load_file(hub_file(repo, "model.safetensors"))
        self.config = json.loads(hub_file(repo, "config.json").read_text())
        self.tokenizer = Tokenizer.from_file(str(hub_file(repo, "tokenizer.json")))
        self.tokenizer.no_padding()

    def means(self, texts):
        """Each layer's mean over the tokens, for each text. Texts of one length run together."""
        ids = [self.tokenizer.encode(text).ids for text in texts]
        found = {}
        for length in set(map(len, ids)):
            alike = [n for n, tokens in enumerate(ids) if len(tokens) == length]
            found.update(zip(alike, np.stack(list(self._layers(np.array([ids[n] for n in alike]))), 1), strict=True))
        return np.array([found[n] for n in range(len(texts))])

    def _layers(self, ids):
        word, position, segment = (
            self.weights[f"embeddings.{name}_embeddings.weight"] for name in ("word", "position", "token_type")
        )
        x = self._norm(word[ids] + position[: ids.shape[1]] + segment[0], "embeddings")
        for number in range(self.config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            x = self._norm(x + self._attend(x, f"{layer}.attention"), f"{layer}.attention.output")
            wide = self._dense(x, f"{layer}.intermediate.dense")
            wide *= (1 + np.tanh(0.79788 * wide * (1 + 0.044715 * wide * wide))) / 2
            x = self._norm(x + self._dense(wide, f"{layer}.output.dense"), f"{layer}.output")
            yield x.mean(axis=1)

    def _attend(self, x, name):
        heads = (*x.shape[:2], self.config["num_attention_heads"], -1)
        q, k, v = (self._dense(x, f"{name}.self.{n}").reshape(heads).swapaxes(1, 2) for n in ("query", "key", "value"))
        mixed = softmax(q @ k.swapaxes(2, 3) / q.shape[-1] ** 0.5) @ v
        return self._dense(mixed.swapaxes(1, 2).reshape(x.shape), f"{name}.output.dense")

    def _dense(self, x, name):
        flat = x.reshape(-1, x.shape[-1]) @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]
        return flat.reshape(*x.shape[:2], -1)

    def _norm(self, x, name):
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-12)
        return x * self.weights[f"{name}.LayerNorm.weight"] + self.weights[f"{name}.LayerNorm.bias"]


def cross_validate(features, sentences, folds):
    features = unit((features - features.mean(0)) / (features.std(0) + 0.01))
    kernel = likeness(features @ features.T)
    targets = np.eye(len(Kind), dtype=np.float32)[[kind(sentence) for sentence in sentences]]
    scores = np.zeros_like(targets)
    for fold in range(FOLDS):
        seen, unseen = folds != fold, folds == fold
        ridge = kernel[np.ix_(seen, seen)] + np.eye(seen.sum(), dtype=np.float32) / 10
        scores[unseen] = kernel[np.ix_(unseen, seen)] @ solve(ridge, targets[seen], assume_a="pos")
    journal, state, discard, leans, closes, repeats, _ = scores.T
    routes = np.array(["journal", "state", "discard"])[
        np.argmax([journal + closes, state + leans + repeats, discard], 0)
    ]
    right = np.array([route in (one.label, one.also) for route, one in zip(routes, sentences, strict=True)])
    return right, average_precision_score(targets[:, Kind.CLOSES], closes)


def main():
    memos = [memo for path in sorted(MEMOS.glob("*.jsonl")) for memo in read_set(path)]
    sentences = [sentence for memo in memos for sentence in memo.sentences]
    folds, english = np.array(
        [(n % FOLDS, not memo.language) for n, memo in enumerate(memos) for _ in memo.sentences]
    ).T
    texts = [sentence.text for sentence in sentences]
    for name in sys.argv[1:] or MODELS:
        model = None if name == SHIPPED else Bert(name)
        started = time.process_time()
        means = model.means(texts) if model else np.array([EMBEDDER.read(text).layers.mean(axis=1) for text in texts])
        print(f"{name}: {1000 * (time.process_time() - started) / len(texts):.1f} ms a sentence")
        for layers, features in (("last layer", means[:, -1]), ("all layers", means.reshape(len(texts), -1))):
            right, closing = cross_validate(features, sentences, folds)
            own, other = right[english == 1].mean(), right[english == 0].mean()
            print(f"  {layers}: English {own:.1%}, others {other:.1%}, closing AP {closing:.2f}", flush=True)


if __name__ == "__main__":
    main()
