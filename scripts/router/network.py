"""Fits the router's small networks: one hidden layer, over a row of features or pooled over a sentence's tokens."""

import numpy as np

from route.features import softmax
from route.speech import SINGLE_FIGURES

BATCH = 64


def fit_rows(rows, labels, *, width=64, epochs=15, members=3):
    rows = np.array(rows, np.float32)
    centre, spread = rows.mean(axis=0), rows.std(axis=0) + 1e-3
    rows = (rows - centre) / spread
    targets = np.eye(max(labels) + 1, dtype=np.float32)[labels]

    def gradients(weights, batch, rng):
        noisy = rows[batch] + 0.15 * rng.standard_normal((len(batch), len(centre)), np.float32)
        kept = _dropout(rng, (len(batch), width), 0.3)
        hidden = np.maximum(noisy @ weights[0] + weights[1], 0) * kept
        error = (softmax(hidden @ weights[2] + weights[3]) - targets[batch]) / len(batch)
        back = error @ weights[2].T * kept * (hidden > 0)
        return noisy.T @ back, back.sum(axis=0), hidden.T @ error, error.sum(axis=0)

    shape = (rows.shape[1], width, width, targets.shape[1])
    fits = [_descend(gradients, shape, len(rows), epochs, 4 * BATCH, 0.01, 0.1, seed) for seed in range(members)]
    first, bias, last, last_bias = zip(*fits, strict=True)  # Side by side, the members are one wider network.
    return _named(np.hstack(first), np.hstack(bias), np.vstack(last) / members, np.mean(last_bias, 0), centre, spread)


def fit_tokens(sentences, labels, *, width=256, epochs=8, dropout=0.4):
    """`sentences` holds a [tokens, features] array for each label."""
    sample = np.concatenate(sentences[::5]).astype(np.float32)
    centre, spread = sample.mean(axis=0), sample.std(axis=0) + 0.05
    sentences = [(tokens - centre) / spread for tokens in sentences]
    targets = np.eye(max(labels) + 1, dtype=np.float32)[labels] * 0.95 + np.float32(0.05 / (max(labels) + 1))

    def gradients(weights, batch, rng):
        lengths = np.array([len(sentences[i]) for i in batch])
        owner = np.repeat(np.arange(len(batch)), lengths)
        masks = _dropout(rng, (len(batch), len(centre)), dropout)
        tokens = np.concatenate([sentences[i] * mask for i, mask in zip(batch, masks, strict=True)])
        hidden = np.maximum(tokens @ weights[0] + weights[1], 0)
        each = np.split(hidden, lengths.cumsum()[:-1])
        mean, peak = np.array([h.mean(axis=0) for h in each]), np.array([h.max(axis=0) for h in each])
        kept = _dropout(rng, (len(batch), 2 * width), 0.3)
        pooled = np.hstack([mean, peak]) * kept
        error = (softmax(pooled @ weights[2] + weights[3]) - targets[batch]) / len(batch)
        by_mean, by_peak = np.hsplit(error @ weights[2].T * kept, 2)
        by_mean = by_mean / lengths[:, None].astype(np.float32)
        back = (by_mean[owner] + by_peak[owner] * (hidden == peak[owner])) * (hidden > 0)
        return tokens.T @ back, back.sum(axis=0), pooled.T @ error, error.sum(axis=0)

    shape = (len(centre), width, 2 * width, targets.shape[1])
    return _named(*_descend(gradients, shape, len(sentences), epochs, BATCH, 0.002, 0.05, 0), centre, spread)


def fit_tokens_in_context(examples, contexts, right, *, width=256, epochs=10, dropout=0.3):
    """As fit_tokens, with a row of context added to every token. Any answer that is true in `right` will do.

    `contexts(rng)` draws a row for each example, afresh for every epoch.
    """
    rng = np.random.default_rng(0)
    samples = np.concatenate(examples[::10]).astype(np.float32), contexts(rng)
    centres = [sample.mean(axis=0) for sample in samples]
    # Long vectors from the neighbours are damped, since they would let it learn the memos by heart.
    spreads = [samples[0].std(axis=0) + 0.05, (samples[1].std(axis=0) + 0.05) * 3]
    spreads[1][-SINGLE_FIGURES:] /= 12
    own, drawn, seen = len(centres[0]), None, 0

    def gradients(weights, batch, rng):
        nonlocal drawn, seen
        if seen % len(examples) == 0:
            drawn = (contexts(rng) - centres[1]) / spreads[1]
        seen += len(batch)
        lengths = np.array([len(examples[i]) for i in batch])
        owner, starts = np.repeat(np.arange(len(batch)), lengths), lengths.cumsum() - lengths
        masks = _dropout(rng, (len(batch), own), dropout) / spreads[0]
        tokens = np.concatenate([(examples[i] - centres[0]) * mask for i, mask in zip(batch, masks, strict=True)])
        around = drawn[batch]
        around[:, :-SINGLE_FIGURES] *= _dropout(rng, around[:, :-SINGLE_FIGURES].shape, 0.5)
        hidden = np.maximum(tokens @ weights[0][:own] + (around @ weights[0][own:] + weights[1])[owner], 0)
        each, lengths = np.split(hidden, starts[1:]), lengths[:, None].astype(np.float32)
        mean, peak = np.array([h.mean(axis=0) for h in each]), np.array([h.max(axis=0) for h in each])
        kept = _dropout(rng, (len(batch), 2 * width), 0.3)
        pooled = np.hstack([mean, peak]) * kept
        chances = softmax(pooled @ weights[2] + weights[3])
        wanted = (chances + 1e-6) * right[batch]
        error = (chances - 0.98 * wanted / wanted.sum(axis=1, keepdims=True) - 0.02 / right.shape[1]) / len(batch)
        by_mean, by_peak = np.hsplit(error @ weights[2].T * kept, 2)
        back = ((by_mean / lengths)[owner] + by_peak[owner] * (hidden == peak[owner])) * (hidden > 0)
        by_example = np.array([part.sum(axis=0) for part in np.split(back, starts[1:])])
        return (
            np.vstack([tokens.T @ back, around.T @ by_example]),
            back.sum(axis=0),
            pooled.T @ error,
            error.sum(axis=0),
        )

    shape = (own + len(centres[1]), width, 2 * width, right.shape[1])
    fitted = _descend(gradients, shape, len(examples), epochs, 2 * BATCH, 0.002, 0.05, 0)
    return _named(*fitted, np.concatenate(centres), np.concatenate(spreads))


def _descend(gradients, shape, examples, epochs, batch_size, rate, decay, seed):
    """AdamW, with a rate that warms up and then falls to nothing."""
    rng = np.random.default_rng(seed)
    inputs, width, pooled, classes = shape
    weights = [
        rng.normal(0, 0.3 / inputs**0.5, (inputs, width)),
        np.zeros(width),
        np.zeros((pooled, classes)),
        np.zeros(classes),
    ]
    weights = [w.astype(np.float32) for w in weights]
    moments = [(np.zeros_like(w), np.zeros_like(w)) for w in weights]
    batches = [b for _ in range(epochs) for b in np.array_split(rng.permutation(examples), -(-examples // batch_size))]
    for step, batch in enumerate(batches, 1):
        pace = rate * min(step / 20, 1 - step / len(batches))
        for w, (mean, square), gradient in zip(weights, moments, gradients(weights, batch, rng), strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            w -= pace * (decay * w + (1 - 0.99**step) ** 0.5 * mean / (np.sqrt(square) + 1e-8))
    return weights


def _dropout(rng, shape, share):
    return (rng.random(shape, np.float32) > share) / np.float32(1 - share)


def _named(first, bias, last, last_bias, centre, spread):
    """Standardising is folded into the first layer, so that the router need not do it."""
    first = first / spread[:, None]
    return {"in": np.ascontiguousarray(first.T), "in_bias": bias - centre @ first, "out": last, "out_bias": last_bias}
