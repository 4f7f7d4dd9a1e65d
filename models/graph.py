"""Writes an ONNX graph step by step, with int8 weights."""

from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import helper, numpy_helper

_MICROSOFT = "com.microsoft"
_ONNXRUNTIME_OPS = {"FusedMatMul", "MatMulIntegerToFloat", "MultiHeadAttention"}
_INLINE_BYTES = 1024
_ALIGNMENT = 4096  # Of the weights in their file, so that it can be mapped.

Floats = NDArray[np.float32]
Quantised = tuple[str, str]  # Bytes, and the size of each row.


def int8(matrix: Floats) -> tuple[NDArray[np.int8], Floats]:
    """With the step of each row. AVX2 adds two neighbours' products in 16 bits, so their sum has to fit a byte too."""
    largest = np.maximum(np.abs(matrix).max(axis=1), np.abs(matrix[:, ::2] + matrix[:, 1::2]).max(axis=1))
    steps = np.maximum(largest, 1e-12) / 127
    return np.rint(matrix / steps[:, None]).astype(np.int8), steps


class Graph:
    """Calling it adds a step, and returns the name of the result. Weights go to disk as they come."""

    def __init__(self, path: Path) -> None:
        self._path = path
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

    def times(self, x: Quantised, matrix: Floats) -> str:
        """`x @ matrix.T`."""
        table, steps = int8(matrix)
        return self("Mul", self("MatMulIntegerToFloat", x[0], table.T, np.float32(1 / 127), steps, np.uint8(128)), x[1])

    def save(self) -> None:
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(_MICROSOFT, 1)]
        self._path.write_bytes(helper.make_model(self._graph, ir_version=9, opset_imports=opsets).SerializeToString())

    def quantised(self, x: str) -> Quantised:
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
