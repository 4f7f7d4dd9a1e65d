"""The reader in PyTorch, with small changes to its weights that can be learnt (LoRA: Hu et al., 2021)."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from models.deberta import HEADS
from models.deberta_files import EPSILON, FIRST_CHANGED, LAYERS, MATRICES, NORMS, SCALE, WIDTH, published
from route.reader import News, Role, Task, pooling

RANK = 16


class Tuned(nn.Module):
    def __init__(self):
        super().__init__()
        self._table, layers = published()
        self._layers = [{name: torch.from_numpy(one) for name, one in layer.items()} for layer in layers]
        start = {"markers": torch.zeros(len(Role), WIDTH)}
        for name, kinds in (("task", Task), ("news", News)):
            start |= {name: torch.zeros(len(kinds), 2 * WIDTH), f"{name}_bias": torch.zeros(len(kinds))}
        for number in range(FIRST_CHANGED, LAYERS):
            layer = self._layers[number]
            for name in MATRICES:
                rows, columns = layer[name].shape
                start[f"{number}_{name}_up"] = torch.zeros(rows, RANK)
                start[f"{number}_{name}_down"] = torch.randn(RANK, columns) / columns**0.5
            for name in (*NORMS, *(f"{name}_bias" for name in MATRICES | NORMS)):
                start[f"{number}_{name}"] = torch.zeros_like(layer[name])
        self.changes = nn.ParameterDict(start)

    def weights(self):
        return {name: one.detach().numpy().astype(np.float16) for name, one in self.changes.items()}

    def forward(self, layouts):
        """Scores for each layout's Task, and for the News of all their items in turn."""
        length, w = max(len(layout.ids) for layout in layouts), self.changes

        def padded(arrays, axes, value=0):
            ends = [[(0, (length - one.shape[n]) * (n in axes)) for n in range(one.ndim)] for one in arrays]
            return torch.from_numpy(
                np.stack([np.pad(*one, constant_values=value) for one in zip(arrays, ends, strict=True)])
            )

        states = padded([self._table[layout.ids] for layout in layouts], [0]).float()
        distances = padded([layout.distances for layout in layouts], [0, 1])[:, None].expand(-1, HEADS, -1, -1)
        apart = padded([layout.apart for layout in layouts], [0, 1], True)[:, None] * -1e4
        for number in range(LAYERS):
            if number == FIRST_CHANGED:
                states = states + w["markers"][padded([layout.roles for layout in layouts], [0])]
            states = self._through(number, states, distances, apart)
        pooled = [
            (torch.from_numpy(pooling(layout)) @ own[: len(layout.ids)]).view(-1, 2 * WIDTH)
            for layout, own in zip(layouts, states.unbind(), strict=True)
        ]
        sentences, items = torch.stack([one[0] for one in pooled]), torch.cat([one[1:] for one in pooled])
        return functional.linear(sentences, w["task"], w["task_bias"]), functional.linear(
            items, w["news"], w["news_bias"]
        )

    def _through(self, number, states, distances, apart):
        """As in models/deberta_files.py, for a batch."""
        base, changes = self._layers[number], self.changes

        def vector(name):
            return base[name] + changes[f"{number}_{name}"] if number >= FIRST_CHANGED else base[name]

        def linear(name, given):
            rows = given.flatten(0, 1)
            result = functional.linear(rows, base[name], vector(f"{name}_bias"))
            if number >= FIRST_CHANGED:
                result.addmm_(rows @ changes[f"{number}_{name}_down"].T, changes[f"{number}_{name}_up"].T)
            return result.unflatten(0, given.shape[:2])

        def norm(name, rows):
            return functional.layer_norm(rows, [WIDTH], vector(name), vector(f"{name}_bias"), EPSILON)

        queries, keys, values = (
            linear(name, states).unflatten(2, (HEADS, -1)).transpose(1, 2).contiguous()
            for name in ("query", "key", "value")
        )
        scores = queries @ keys.mT + (queries @ base["distance_key"]).gather(3, distances)
        scores = scores + (keys @ base["distance_query"]).gather(3, distances.mT).mT
        mixed = torch.add(apart, scores, alpha=SCALE).softmax(3) @ values
        states = norm("mixed_norm", states + linear("mixed", mixed.transpose(1, 2).flatten(2)))
        return norm("narrow_norm", states + linear("narrow", functional.gelu(linear("wide", states))))
