"""Writes a Whisper model as two ONNX graphs with int8 weights, for `transcribe/on_cpu.py`.

The encoder turns a window into `heard`: the keys and values that each layer of the decoder attends to. The decoder
takes some tokens, and gives their scores and `said`: the keys and values of all the tokens so far.
"""

import json
import math
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import helper, numpy_helper

from models.checkpoint import read_tensors
from models.shape import HEAD, Shape, read_shape

_MICROSOFT = "com.microsoft"
_ONNXRUNTIME_OPS = {"FusedMatMul", "MatMulIntegerToFloat", "MultiHeadAttention"}
_INLINE_BYTES = 1024
_ALIGNMENT = 4096  # Of the weights in their file, so that it can be mapped.

Floats = NDArray[np.float32]
Quantised = tuple[str, str]  # Bytes, and the size of each row.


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
    table, steps = _int8(g.weight("decoder/embeddings/weight"))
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


def _int8(matrix: Floats) -> tuple[NDArray[np.int8], Floats]:
    """With the step of each row. AVX2 adds two neighbours' products in 16 bits, so their sum has to fit a byte too."""
    largest = np.maximum(np.abs(matrix).max(axis=1), np.abs(matrix[:, ::2] + matrix[:, 1::2]).max(axis=1))
    steps = np.maximum(largest, 1e-12) / 127
    return np.rint(matrix / steps[:, None]).astype(np.int8), steps


class _Graph:
    """Calling it adds a step, and returns the name of the result. Weights go to disk as they come."""

    def __init__(self, model: Path, path: Path) -> None:
        self._source, self._path = model / "model.bin", path
        self._tensors = read_tensors(self._source)
        self._graph = onnx.GraphProto(name=path.stem)
        self._names = map(str, count())

    def __call__(self, op: str, *inputs: str | ArrayLike, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(np.asarray(each)) for each in inputs]
        domain, result = _MICROSOFT if op in _ONNXRUNTIME_OPS else "", next(self._names)
        self._graph.node.append(helper.make_node(op, names, [result], domain=domain, **attributes))
        return result

    def input(self, name: str, kind: type = np.float32) -> str:
        self._graph.input.append(
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(kind)), None)
        )
        return name

    def output(self, name: str, value: str) -> str:
        """Gives a result its public name, before any other step uses it."""
        (node,) = (node for node in self._graph.node if node.output[0] == value)
        node.output[0] = name
        self._graph.output.append(helper.make_empty_tensor_value_info(name))
        return name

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
        return self._quantised(self("LayerNormalization", x, *weights))

    def added(self, x: str, change: str, scope: str) -> str:
        return self("Add", x, *self.linear(self._quantised(change), scope))

    def linear(self, x: Quantised, scope: str, parts: int = 1) -> list[str]:
        """One result for each of the matrices that are stored as one."""
        results = []
        for part, matrix in enumerate(np.split(self.weight(f"{scope}/weight"), parts)):
            table, steps = _int8(matrix)
            y = self("MatMulIntegerToFloat", x[0], table.T, np.float32(1 / 127), steps, np.uint8(128))
            y = self("Mul", y, x[1])
            if f"{scope}/bias" in self._tensors:
                y = self("Add", y, np.split(self.weight(f"{scope}/bias"), parts)[part])
            results.append(y)
        return results

    def save(self) -> None:
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(_MICROSOFT, 1)]
        self._path.write_bytes(helper.make_model(self._graph, ir_version=9, opset_imports=opsets).SerializeToString())

    def _quantised(self, x: str) -> Quantised:
        """Row by row, since a few rows dwarf the rest. onnxruntime's own way takes one scale for all."""
        sizes = self("Add", self("ReduceMax", self("Abs", x), [-1]), np.float32(1e-12))
        return self("QuantizeLinear", self("Div", x, sizes), np.float32(1 / 127), np.uint8(128)), sizes

    def _constant(self, array: NDArray[Any]) -> str:
        tensor = numpy_helper.from_array(array, next(self._names))
        if array.nbytes > _INLINE_BYTES:
            weights = self._path.with_suffix(".weights")
            with weights.open("ab") as file:
                file.write(bytes(-file.tell() % _ALIGNMENT))
                onnx.external_data_helper.set_external_data(tensor, weights.name, file.tell(), array.nbytes)
                file.write(tensor.raw_data)
            tensor.ClearField("raw_data")
        self._graph.initializer.append(tensor)
        return str(tensor.name)
