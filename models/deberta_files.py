"""Makes the files that `models/deberta.py` runs, from the published model and ramble's changes to its weights."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from onnx import TensorProto
from safetensors.numpy import load_file
from tokenizers import Tokenizer
from tokenizers.models import WordPiece

from models.deberta import GRAPH, HEADS, REACH, REPO, TOKENIZER
from models.graph import Floats, Graph, Quantised
from models.hub import hub_file

LAYERS, WIDTH = 12, 384
FIRST_CHANGED = 3  # The layers below it are used as they come.
# Of attention, which adds three scores: word to word, and each word to their distance.
SCALE = (3 * WIDTH / HEADS) ** -0.5
EPSILON = 1e-7
MATRICES = {
    "query": "attention.self.query_proj",
    "key": "attention.self.key_proj",
    "value": "attention.self.value_proj",
    "mixed": "attention.output.dense",
    "wide": "intermediate.dense",
    "narrow": "output.dense",
}
NORMS = {"mixed_norm": "attention.output.LayerNorm", "narrow_norm": "output.LayerNorm"}

Layer = dict[str, Floats]


def write_files(changes: Mapping[str, Floats], folder: Path) -> None:
    """A matrix changes by `up @ down`, and a vector by what is stored for it."""
    make_tokenizer().save(str(folder / TOKENIZER), pretty=False)
    table, layers = published()
    g = Graph(folder / GRAPH)
    ids, roles, distances, reverse = (g.input(name, np.int64) for name in ("ids", "roles", "distances", "reverse"))
    apart, x = g.input("apart"), g("Cast", g("Gather", table, ids), to=TensorProto.FLOAT)
    for number, layer in enumerate(layers):
        for name in layer:
            if (own := f"{number}_{name}") in changes:
                layer[name] = layer[name] + changes[own]
            elif f"{own}_up" in changes:
                layer[name] = layer[name] + changes[f"{own}_up"] @ changes[f"{own}_down"]
        if number == FIRST_CHANGED:
            x = g("Add", x, g("Gather", changes["markers"], roles))
        x = _through(g, layer, x, distances, reverse, apart)
    g.output("states", x)
    g.save()


def make_tokenizer() -> Tokenizer:
    """It takes the longest piece that fits. The published one weighs every cut, and is slower to load."""
    published = hub_file(REPO, TOKENIZER).read_text(encoding="utf-8")
    pieces = {piece: number for number, (piece, _) in enumerate(json.loads(published)["model"]["vocab"])}
    tokenizer = Tokenizer.from_str(published)
    tokenizer.model = WordPiece(pieces, continuing_subword_prefix="")
    return tokenizer


def published() -> tuple[Floats, list[Layer]]:
    """The row that each token starts as, in half precision, and the weights of each layer."""
    stored = {
        name.removeprefix("deberta."): one for name, one in load_file(hub_file(REPO, "model.safetensors")).items()
    }

    def normed(rows: Floats, name: str) -> Floats:
        rows -= rows.mean(axis=1, keepdims=True)
        rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows) / WIDTH + EPSILON)[:, None]
        rows *= stored[f"{name}.LayerNorm.weight"]
        rows += stored[f"{name}.LayerNorm.bias"]
        return rows

    distances = normed(stored["encoder.rel_embeddings.weight"], "encoder")
    distances, layers = distances[len(distances) // 2 - REACH :][: 2 * REACH + 1], []
    for number in range(LAYERS):
        layer = {}
        for name, path in (MATRICES | NORMS).items():
            layer[name], layer[f"{name}_bias"] = (
                stored[f"encoder.layer.{number}.{path}.{end}"] for end in ("weight", "bias")
            )
        for name in ("query", "key"):
            rows = distances @ layer[name].T + layer[f"{name}_bias"]
            layer[f"distance_{name}"] = rows.reshape(len(rows), HEADS, -1).transpose(1, 2, 0).copy()
        layers.append(layer)
    return normed(stored["embeddings.word_embeddings.weight"], "embeddings").astype(np.float16), layers


def _through(g: Graph, w: Layer, x: str, distances: str, reverse: str, apart: str) -> str:
    def linear(name: str, rows: Quantised) -> str:
        return g("Add", g.times(rows, w[name]), w[f"{name}_bias"])

    def added(name: str, x: str, change: str) -> str:
        both = g("Add", x, linear(name, g.quantised(change)))
        return g("LayerNormalization", both, w[f"{name}_norm"], w[f"{name}_norm_bias"], epsilon=EPSILON)

    rows = g.quantised(x)
    queries, keys, values = (
        g("Transpose", g("Reshape", linear(name, rows), [0, HEADS, -1]), perm=[1, 0, 2])
        for name in ("query", "key", "value")
    )
    by_query = g("GatherElements", g("MatMul", queries, w["distance_key"]), distances, axis=2)
    by_key = g("GatherElements", g("MatMul", keys, w["distance_query"]), reverse, axis=2)
    scores = g("Sum", g("FusedMatMul", queries, keys, transB=1), by_query, g("Transpose", by_key, perm=[0, 2, 1]))
    mixed = g("MatMul", g("Softmax", g("Add", g("Mul", scores, np.float32(SCALE)), apart)), values)
    x = added("mixed", x, g("Reshape", g("Transpose", mixed, perm=[1, 0, 2]), [0, WIDTH]))
    return added("narrow", x, g("Gelu", linear("wide", g.quantised(x))))
