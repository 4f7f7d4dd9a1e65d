"""Fits one of the networks of route/tagger.py: Adam, with dropout, on batches of sentences of one length."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from route.tagger import ROUNDS, Tagger, views

STEP = 1 / 16  # Readings come as whole numbers of these.
BATCH_WORDS, RATE, DECAY, DROPOUT = 320, 0.003, 0.05, 0.25


def fit(
    tagger: Tagger, read: Sequence[np.ndarray], answers: Sequence[np.ndarray], width: int, passes: int, seed: int
) -> dict[str, np.ndarray]:
    """`answers` are [words, questions], negative where there is nothing to learn."""
    chance = np.random.default_rng(seed)
    centre = np.mean([one.mean(axis=0, dtype=np.float32) for one in read], axis=0) * STEP
    shapes = {"in": (len(centre), width), "out": (width, sum(tagger.questions.values()))}
    shapes |= {f"round{turn}": (len(views(1)) * width, width) for turn in range(ROUNDS)}
    net = {name: chance.standard_normal(shape, np.float32) * 0.5 / shape[0] ** 0.5 for name, shape in shapes.items()}
    net |= {f"{name}_bias": np.zeros(shape[1], np.float32) for name, shape in shapes.items()}
    mean, square = ({name: np.zeros_like(one) for name, one in net.items()} for _ in range(2))
    batches = [batch for _ in range(passes) for batch in _batches(read, chance)]
    for step, rows in enumerate(batches, 1):
        inputs = np.array([read[row] for row in rows]) * np.float32(STEP) - centre
        inputs *= _kept((len(rows), 1, len(centre)), DROPOUT, chance)
        rate = RATE * min(step / 50, 1 - step / len(batches))
        for name, slope in _slopes(tagger, net, inputs, np.array([answers[row] for row in rows]), chance).items():
            mean[name] += 0.1 * (slope - mean[name])
            square[name] += max(0.01, 1 / step) * (slope**2 - square[name])
            net[name] *= 1 - rate * DECAY
            net[name] -= rate * (0.4 if name == "in" else 1) * mean[name] / (np.sqrt(square[name]) + 1e-7)
    net["in_bias"] -= centre @ net["in"]
    return net


def _batches(read: Sequence[np.ndarray], chance: np.random.Generator) -> list[np.ndarray]:
    batches = []
    by_length = sorted(chance.permutation(len(read)), key=lambda row: len(read[row]))
    for length, group in groupby(by_length, key=lambda row: len(read[row])):
        rows = np.array(list(group))
        batches += np.array_split(rows, min(len(rows), max(1, len(rows) * length // BATCH_WORDS)))
    return [batches[index] for index in chance.permutation(len(batches))]


def _kept(shape: tuple[int, ...], dropout: float, chance: np.random.Generator) -> np.ndarray:
    return (chance.random(shape, np.float32) > dropout) / np.float32(1 - dropout)


def _slopes(
    tagger: Tagger, net: dict[str, np.ndarray], inputs: np.ndarray, answers: np.ndarray, chance: np.random.Generator
) -> dict[str, np.ndarray]:
    count, length, _ = inputs.shape
    seen = views(length).transpose(1, 0, 2).reshape(-1, length)
    given, passed = {"in": inputs.reshape(count * length, -1)}, {}

    def through(layer: str) -> np.ndarray:
        outputs = given[layer] @ net[layer] + net[f"{layer}_bias"]
        passed[layer] = (outputs > 0) * _kept(outputs.shape, DROPOUT / 2, chance)
        return outputs * passed[layer]

    state, rounds = through("in"), [f"round{turn}" for turn in range(ROUNDS)]
    for layer in rounds:
        given[layer] = (seen @ state.reshape(count, length, -1)).reshape(count * length, -1)
        state = state + through(layer)
    given["out"] = state
    chances = tagger.chances(state @ net["out"] + net["out_bias"]).values()
    errors = {
        "out": np.hstack(
            [
                (one - np.eye(one.shape[1], dtype=np.float32)[wanted]) * (wanted >= 0)[:, None] / BATCH_WORDS
                for one, wanted in zip(chances, answers.reshape(count * length, -1).T, strict=True)
            ]
        )
    }
    error = errors["out"] @ net["out"].T
    for layer in reversed(rounds):
        errors[layer] = error * passed[layer]
        error = error + (seen.T @ (errors[layer] @ net[layer].T).reshape(count, len(seen), -1)).reshape(error.shape)
    errors["in"] = error * passed["in"]
    slopes = {layer: given[layer].T @ one for layer, one in errors.items()}
    return slopes | {f"{layer}_bias": one.sum(axis=0) for layer, one in errors.items()}
