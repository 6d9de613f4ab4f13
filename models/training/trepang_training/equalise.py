"""Evens out the ranges of a graph's channels without changing what it computes.

A tensor has one scale in INT8, and a few of MobileNet's channels reach a hundred times as far as the rest.
"""

from collections.abc import Iterator

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

USUAL_REACH = 8.0
# The rest of the unevenness stays in the activations, since the weights that read them have only 7 bits.
STRENGTH = 0.5
SCALE_FREE = ("Relu", "MaxPool", "Resize")


class Channels:
    """Numbers every channel that a convolution makes, and follows it through the operators that commute with scale."""

    def __init__(self, graph: onnx.GraphProto, weights: dict[str, np.ndarray]) -> None:
        self.of: dict[str, np.ndarray] = {}
        self.group, pinned = np.zeros(0, int), []
        for node in graph.node:
            known = [self.of[name] for name in node.input if name in self.of]
            all_known = len(known) == len(node.input)
            if node.op_type == "Conv":
                self.of[node.output[0]] = len(self.group) + np.arange(len(weights[node.input[1]]))
                self.group = np.r_[self.group, self.of[node.output[0]]]
            elif node.op_type in SCALE_FREE and known:
                self.of[node.output[0]] = known[0]
            elif node.op_type == "Add" and all_known:
                self.of[node.output[0]] = known[0]
                for kept, joined in zip(*known, strict=True):
                    self.group[self.group == self.group[joined]] = self.group[kept]
            elif node.op_type == "Concat" and all_known:
                self.of[node.output[0]] = np.concatenate(known)
            else:
                pinned += known
        self.is_pinned = np.isin(self.group, self.group[np.concatenate(pinned)])


def probe(model: onnx.ModelProto, names: list[str], pictures: list[np.ndarray]) -> Iterator[dict[str, np.ndarray]]:
    """The values of these inner tensors, for each picture."""
    probed = onnx.load_from_string(model.SerializeToString())
    probed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = onnxruntime.InferenceSession(probed.SerializeToString(), providers=["CPUExecutionProvider"])
    for picture in pictures:
        yield dict(zip(names, session.run(names, {"images": picture}), strict=True))


def reaches(model: onnx.ModelProto, channels: Channels, pictures: list[np.ndarray]) -> np.ndarray:
    """The largest value of each channel's group that a convolution reads."""
    read = sorted({node.input[0] for node in model.graph.node if node.op_type == "Conv"} & channels.of.keys())
    reach = np.zeros(len(channels.group), np.float32)
    for tensors in probe(model, read, pictures):
        for name, values in tensors.items():
            np.maximum.at(reach, channels.group[channels.of[name]], np.abs(values).max((0, 2, 3)))
    return reach[channels.group]


def equalise(model: onnx.ModelProto, pictures: list[np.ndarray]) -> None:
    weights = {tensor.name: numpy_helper.to_array(tensor).copy() for tensor in model.graph.initializer}
    channels = Channels(model.graph, weights)
    scales = (reaches(model, channels, pictures).clip(0.5) / USUAL_REACH) ** STRENGTH
    scales[channels.is_pinned] = 1
    for node in (node for node in model.graph.node if node.op_type == "Conv"):
        kernel = weights[node.input[1]]
        if node.input[0] in channels.of:
            incoming = scales[channels.of[node.input[0]]]
            kernel *= incoming.reshape((1, -1, 1, 1) if kernel.shape[1] == len(incoming) else (-1, 1, 1, 1))
        for name in node.input[1:]:
            weights[name].T[...] /= scales[channels.of[node.output[0]]]
    for tensor in model.graph.initializer:
        tensor.CopyFrom(numpy_helper.from_array(weights[tensor.name], tensor.name))
