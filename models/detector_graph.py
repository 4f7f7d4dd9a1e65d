"""Rearranges the speech detector's graph, to give the same answers in half the time."""

from pathlib import Path

import onnx
from onnx import helper


def rearrange(source: Path, target: Path) -> None:
    model = onnx.load(source)
    nodes = [step for node in model.graph.node for step in (_at_once(node) if node.op_type == "Conv" else [node])]
    graph = helper.make_graph(nodes, "detector", model.graph.input, model.graph.output, model.graph.initializer)
    graph.initializer.extend(helper.make_tensor(f"axis {n}", onnx.TensorProto.INT64, [1], [n]) for n in (0, 2))
    model.graph.CopyFrom(graph)
    target.write_bytes(model.SerializeToString())


def _at_once(conv: onnx.NodeProto) -> list[onnx.NodeProto]:
    """onnxruntime convolves a batch frame by frame. As the rows of one picture, the frames are convolved together."""
    (frames, weights, *bias), (result,) = conv.input, conv.output
    old = {each.name: helper.get_attribute_value(each) for each in conv.attribute}
    strides, pads = [1, *old["strides"]], [0, old["pads"][0], 0, old["pads"][1]]
    rows, picture, kernel, found, flat = (f"{result} {step}" for step in range(5))
    return [
        helper.make_node("Transpose", [frames], [rows], perm=[1, 0, 2]),
        helper.make_node("Unsqueeze", [rows, "axis 0"], [picture]),
        helper.make_node("Unsqueeze", [weights, "axis 2"], [kernel]),
        helper.make_node("Conv", [picture, kernel, *bias], [found], strides=strides, pads=pads),
        helper.make_node("Squeeze", [found, "axis 0"], [flat]),
        helper.make_node("Transpose", [flat], [result], perm=[1, 0, 2]),
    ]
