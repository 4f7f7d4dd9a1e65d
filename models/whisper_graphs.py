"""Writes a Whisper model as two ONNX graphs with int8 weights, for `transcribe/on_cpu.py`.

The encoder turns a window into `heard`: the keys and values that each layer of the decoder attends to. The decoder
takes some tokens, and gives their scores and `said`: the keys and values of all the tokens so far.
"""

import json
import math
from pathlib import Path

import numpy as np
import onnx

from models.checkpoint import read_tensors
from models.graph import Floats, Graph, Quantised, int8
from models.shape import HEAD, Shape, read_shape


def write_graphs(model: Path, target: Path) -> None:
    shape, config = read_shape(model), json.loads((model / "config.json").read_bytes())
    _encoder(_Graph(model, target / "encoder.onnx"), shape)
    _decoder(_Graph(model, target / "decoder.onnx"), shape, config["alignment_heads"])


def _encoder(g: "_Graph", shape: Shape) -> None:
    """Only the frames that are `kept` are worked out. `counts` is the logarithm of how many each stands for."""

    def by_head(x: str) -> str:
        return g("Reshape", x, [1, -1, shape.heads, HEAD])

    x, kept = g.input("features"), g.input("kept", np.int64)
    counts = g("Expand", g("Reshape", g.input("counts"), [1, -1, 1, 1]), [1, 1, shape.heads, 1])
    for name, stride in (("conv1", 1), ("conv2", 2)):
        weights = g.weight(f"encoder/{name}/weight"), g.weight(f"encoder/{name}/bias").ravel()
        x = g("Gelu", g("Conv", x, *weights, pads=[1, 1], strides=[stride]))
    x = g("Add", g("Transpose", x, perm=[0, 2, 1]), g.weight("encoder/position_encodings/encodings"))
    x = g("Gather", x, kept, axis=1)
    for layer in (f"encoder/layer_{number}" for number in range(shape.encoder_layers)):
        own = f"{layer}/self_attention"
        queries, keys, values = g.linear(g.normed(x, own), f"{own}/linear_0", parts=3)
        # The fast kind of attention takes no bias, so the counts go in as one more number in each head.
        queries = g("Pad", by_head(queries), [0, 1], np.float32(HEAD**0.5), [3])
        keys = g("Concat", by_head(keys), counts, axis=3)
        queries, keys = (g("Reshape", each, [0, 0, -1]) for each in (queries, keys))
        found = g("MultiHeadAttention", queries, keys, values, num_heads=shape.heads, scale=HEAD**-0.5)
        x = _feed_forward(g, g.added(x, found, f"{own}/linear_1"), layer)
    encoded = g.normed(x, "encoder")
    for number in range(shape.decoder_layers):
        both = g.linear(encoded, f"decoder/layer_{number}/attention/linear_1", parts=2)
        for name, each in zip(("keys", "values"), both, strict=True):
            g.output(f"heard.{name}{number}", g("Transpose", by_head(each), perm=[2, 0, 1, 3]))
    g.save()


def _decoder(g: "_Graph", shape: Shape, alignment_heads: list[list[int]]) -> None:
    """`hidden` is added to each token's attention to those so far, and `counts` to its attention to the frames.

    Tokens attend to the frames in groups, whose shape is `grouping`. Only the `wanted` ones get scores.
    """

    def by_head(x: str) -> str:
        return g("Transpose", g("Reshape", x, [-1, shape.heads, HEAD]), perm=[1, 0, 2])

    def by_token(x: str) -> str:
        return g("Reshape", g("Transpose", x, perm=[1, 0, 2]), [-1, shape.width])

    tokens, places, wanted, grouping = (g.input(name, np.int64) for name in ("tokens", "places", "wanted", "grouping"))
    hidden, counts, gazes = g.input("hidden"), g.input("counts"), []
    table, steps = int8(g.weight("decoder/embeddings/weight"))
    x = g("Mul", g("Cast", g("Gather", table, tokens), to=onnx.TensorProto.FLOAT), g("Gather", steps[:, None], tokens))
    x = g("Add", x, g("Gather", g.weight("decoder/position_encodings/encodings"), places))
    for number in range(shape.decoder_layers):
        layer = f"decoder/layer_{number}"
        own = f"{layer}/self_attention"
        queries, *others = map(by_head, g.linear(g.normed(x, own), f"{own}/linear_0", parts=3))
        keys, values = (
            g.output(f"now.said.{name}{number}", g("Concat", g.input(f"said.{name}{number}"), new, axis=1))
            for name, new in zip(("keys", "values"), others, strict=True)
        )
        scores = g("Add", g("FusedMatMul", queries, keys, transB=1, alpha=HEAD**-0.5), hidden)
        x = g.added(x, by_token(g("MatMul", g("Softmax", scores), values)), f"{own}/linear_1")

        own = f"{layer}/attention"
        (queries,) = g.linear(g.normed(x, own), f"{own}/linear_0")
        queries = g("Reshape", by_head(g("Mul", queries, np.float32(HEAD**-0.5))), grouping)
        scores = g("Add", g("FusedMatMul", queries, g.input(f"heard.keys{number}"), transB=1), counts)
        found = g("Reshape", g("MatMul", g("Softmax", scores), g.input(f"heard.values{number}")), [0, -1, HEAD])
        x = _feed_forward(g, g.added(x, by_token(found), f"{own}/linear_2"), layer)
        if heads := [head for where, head in alignment_heads if where == number]:
            gazes.append(g("Gather", scores, heads))
    g.output("gaze", g("Concat", *gazes, axis=0))
    g.output("scores", *g.linear(g.normed(g("Gather", x, wanted), "decoder"), "decoder/projection"))
    g.save()


def _feed_forward(g: "_Graph", x: str, layer: str) -> str:
    (wide,) = g.linear(g.normed(x, f"{layer}/ffn"), f"{layer}/ffn/linear_0")
    return g.added(x, g("Gelu", wide), f"{layer}/ffn/linear_1")


class _Graph(Graph):
    """Reads its weights from a converted model."""

    def __init__(self, model: Path, path: Path) -> None:
        super().__init__(path)
        self._source = model / "model.bin"
        self._tensors = read_tensors(self._source)

    def weight(self, name: str) -> Floats:
        """Whatever precision it was stored in."""
        tensor = self._tensors[name]
        stored = np.fromfile(self._source, tensor.kind, math.prod(tensor.shape), offset=tensor.offset)
        weight = stored.reshape(tensor.shape).astype(np.float32)
        if f"{name}_scale" in self._tensors:
            weight /= self.weight(f"{name}_scale").reshape(-1, *[1] * (weight.ndim - 1))
        return weight

    def normed(self, x: str, scope: str) -> Quantised:
        weights = self.weight(f"{scope}/layer_norm/gamma"), self.weight(f"{scope}/layer_norm/beta")
        return self.quantised(self("LayerNormalization", x, *weights))

    def added(self, x: str, change: str, scope: str) -> str:
        return self("Add", x, *self.linear(self.quantised(change), scope))

    def linear(self, x: Quantised, scope: str, parts: int = 1) -> list[str]:
        """One result for each of the matrices that are stored as one."""
        results = [self.times(x, matrix) for matrix in np.split(self.weight(f"{scope}/weight"), parts)]
        if f"{scope}/bias" not in self._tensors:
            return results
        return [self("Add", *pair) for pair in zip(results, np.split(self.weight(f"{scope}/bias"), parts), strict=True)]
