"""An INT8 copy of an exported TISC-Net, for CPUs."""

import logging
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime import quantization

from .equalise import equalise
from .geometry import letterbox
from .labels import Photo

CALIBRATION_PHOTOS = 48
# The stage at stride 16 would cause two thirds of the error, and save an eighth of the time.
DELICATE = ("/contrast/", "/stages.1/")


class Reader(quantization.CalibrationDataReader):
    def __init__(self, pictures: list[np.ndarray]) -> None:
        self.inputs = ({"images": picture} for picture in pictures)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.inputs, None)


def is_quantised(node: onnx.NodeProto) -> bool:
    """The convolutions and what joins them. Attention and the outputs need more than 8 bits."""
    if "/head/" in node.name:
        # A block is one level deeper than the bare convolution that ends a branch.
        return node.name.count("/") > 5
    return "/neck/" in node.name or "/backbone/" in node.name and not any(part in node.name for part in DELICATE)


def add_fourth_channel(graph: onnx.GraphProto) -> None:
    """The runtime's fast INT8 convolution reads channels in fours. The extra one has no weight."""
    index, first = next((index, node) for index, node in enumerate(graph.node) if node.op_type == "Conv")
    kernel = next(tensor for tensor in graph.initializer if tensor.name == first.input[1])
    padded = np.pad(numpy_helper.to_array(kernel), [(0, 0), (0, 1), (0, 0), (0, 0)])
    kernel.CopyFrom(numpy_helper.from_array(padded, kernel.name))
    graph.initializer.append(numpy_helper.from_array(np.array([0, 0, 0, 0, 0, 1, 0, 0]), "one_more_channel"))
    del graph.value_info[:]
    source, first.input[0] = first.input[0], "four_channels"
    graph.node.insert(index, helper.make_node("Pad", [source, "one_more_channel"], ["four_channels"], "fourth_channel"))


def is_wanted(record: logging.LogRecord) -> bool:
    """The quantiser advises a clean-up that `fold_constants` has done."""
    return "pre-process" not in record.getMessage()


def quantise(model: onnx.ModelProto, photos: list[Photo], size: tuple[int, int]) -> onnx.ModelProto:
    spread = photos[:: max(len(photos) // CALIBRATION_PHOTOS, 1)][:CALIBRATION_PHOTOS]
    pictures = [(letterbox(p.pixels(), [], size)[0].transpose(2, 0, 1)[None] / 255).astype(np.float32) for p in spread]
    equalise(model, pictures)
    add_fourth_channel(model.graph)
    logging.getLogger().addFilter(is_wanted)
    with tempfile.TemporaryDirectory() as folder:
        source, out = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        onnx.save(model, source)
        quantization.quantize_static(
            source,
            out,
            Reader(pictures),
            per_channel=True,
            # x86 without VNNI adds pairs of products in 16 bits, which 7-bit weights cannot overflow.
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
            nodes_to_quantize=[node.name for node in model.graph.node if is_quantised(node)],
        )
        return onnx.load(out)
