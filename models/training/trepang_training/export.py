"""Exports a checkpoint as a fixed-shape ONNX graph, and checks the graph against PyTorch."""

import io
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import numpy_helper
from torch import nn

from . import checkpoint
from .glimpses import SIDE, Glimpses
from .keeping import write_keeping
from .labels import DataError, Labelled, read_sets
from .o2r import BothBranches, O2RNet
from .quantise import quantise
from .quantise_products import quantise_products
from .refiner import Refiner, RefinerOutputs
from .second_look import SecondLook
from .strips import COLUMNS, LEVELS, ROWS, SPAN
from .tisc import Decoded, TiscNet

OPSET = 17
TOLERANCE_PX = 0.05
TOLERANCE_SCORE = 1e-3
CALIBRATION_GLIMPSES = 96
Outputs = list[np.ndarray]
# In pixels, and in score.
Differences = Callable[[Outputs, Outputs], tuple[float, float]]


def export(
    source: Path, out: Path, size: tuple[int, int] | None, proposals: int, int8: list[Path], half: bool
) -> float:
    """Returns the largest difference from PyTorch. Writes nothing if the two disagree."""
    state = checkpoint.load(source)
    network = checkpoint.averaged_network(state)
    if int8 and not isinstance(network, TiscNet | SecondLook):
        raise DataError("--int8 is for TISC-Net and the second look")
    if isinstance(network, Refiner):
        graph, difference = refiner_graph(network)
    elif isinstance(network, SecondLook):
        graph, difference = second_look_graph(network)
        if int8:
            quantise_products(graph, sample_glimpses(read_sets(int8, "train")))
    else:
        size = size or state["input"]
        graph, difference = detector_graph(network, state, size, proposals)
        graph = quantise(graph, read_sets(int8, "train").photos, size) if int8 else graph
    if half:
        store_weights_in_half_precision(graph.graph)
    write_keeping(out, graph.SerializeToString())
    return difference


def detector_graph(
    network: TiscNet | O2RNet, state: dict[str, Any], size: tuple[int, int], proposals: int
) -> tuple[onnx.ModelProto, float]:
    is_o2r = isinstance(network, O2RNet)
    model = (BothBranches(network, proposals) if isinstance(network, O2RNet) else Decoded(network)).eval()
    width, height = size
    if width % network.largest_stride or height % network.largest_stride:
        raise DataError(f"--input must be multiples of {network.largest_stride}")
    image = noise(3, height, width)
    graph = traced(model, image, ["occluders", "occludees"] if is_o2r else ["output0", "breadth"])
    metadata = {"names": repr(dict(enumerate(state["classes"])))} | ({} if is_o2r else {"kpt_shape": "[5, 3]"})
    # Trepang takes each length's sigma from the first, and what confirms a track from the second.
    metadata |= {key: f"{state['scores'][key]:.4f}" for key in ("trunk_error", "sure_score") if key in state["scores"]}
    onnx.helper.set_model_props(graph, metadata)
    differences = partial(branch_differences if is_o2r else trunk_differences, classes=len(state["classes"]))
    return graph, compare(model, graph, image.flip(3), differences)


def refiner_graph(network: Refiner) -> tuple[onnx.ModelProto, float]:
    model, strips = RefinerOutputs(network).eval(), noise(1 + len(LEVELS), ROWS, COLUMNS)
    graph = traced(model, strips, ["points", "facts"])
    return graph, compare(model, graph, strips.flip(3), refiner_differences)


def second_look_graph(network: SecondLook) -> tuple[onnx.ModelProto, float]:
    image = noise(3, SIDE, SIDE)
    graph = traced(network, image, ["log_odds"])
    return graph, compare(network, graph, image.flip(3), log_odds_differences)


def sample_glimpses(data: Labelled) -> list[np.ndarray]:
    glimpses = Glimpses(data, [], made_up=0.2, seed=0)
    return [np.float32(glimpses[index][0].transpose(2, 0, 1)[None] / 255) for index in range(CALIBRATION_GLIMPSES)]


def store_weights_in_half_precision(graph: onnx.GraphProto) -> None:
    """This halves the file. The runtime widens them again as it loads, so the arithmetic is as before."""
    for tensor in graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT and len(tensor.dims) > 1 and is_weight(tensor, graph):
            name, halved = tensor.name, numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(numpy_helper.from_array(halved, f"{name}.half"))
            graph.node.insert(0, onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))


def is_weight(tensor: onnx.TensorProto, graph: onnx.GraphProto) -> bool:
    """Other constants, such as anchors' places, need all of their digits."""
    return any(node.op_type in ("Conv", "Gemm") and node.input[1] == tensor.name for node in graph.node)


def noise(*shape: int) -> torch.Tensor:
    return torch.rand(1, *shape, generator=torch.Generator().manual_seed(0))


def traced(model: nn.Module, example: torch.Tensor, outputs: list[str]) -> onnx.ModelProto:
    graph = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # The tracer warns that shapes become constants, as we want.
        torch.onnx.export(
            model,
            (example,),
            graph,  # type: ignore[arg-type]
            input_names=["images"],
            output_names=outputs,
            opset_version=OPSET,
            dynamo=False,
        )
    return fold_constants(graph.getvalue())


def fold_constants(graph: bytes) -> onnx.ModelProto:
    """The basic level uses standard operators only, and leaves no shape arithmetic for TensorRT to meet."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = f"{folder}/folded.onnx"
        # That fusion would hide the matrix products that are to be quantised.
        onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"], disabled_optimizers=["MatMulAddFusion"])
        model = onnx.load(options.optimized_model_filepath)
    del model.opset_import[:]
    model.opset_import.append(onnx.helper.make_opsetid("", OPSET))
    return model


@torch.no_grad()
def compare(model: nn.Module, graph: onnx.ModelProto, image: torch.Tensor, differences: Differences) -> float:
    session = onnxruntime.InferenceSession(graph.SerializeToString(), providers=["CPUExecutionProvider"])
    outputs = session.run(None, {"images": image.numpy()}), [output.numpy() for output in model(image)]
    pixels, scores = differences(*outputs)
    if not (pixels <= TOLERANCE_PX and scores <= TOLERANCE_SCORE):
        raise DataError(f"the ONNX graph differs from PyTorch by {pixels:.3g} px and {scores:.3g} in score")
    return pixels


def trunk_differences(onnx_outputs: Outputs, torch_outputs: Outputs, classes: int) -> tuple[float, float]:
    found, expected = (np.concatenate(outputs, 1)[0] for outputs in (onnx_outputs, torch_outputs))
    # Where the heading is a toss-up the two may give the same curve from opposite ends.
    turned = expected.copy()
    turned[-16:-1] = expected[-16:-1].reshape(5, 3, -1)[::-1].reshape(15, -1)
    pixels = np.minimum(np.abs(found - expected).max(0), np.abs(found - turned).max(0)).max()
    return float(pixels), float(np.abs(found - expected)[4 : 4 + classes].max())


def branch_differences(onnx_outputs: Outputs, torch_outputs: Outputs, classes: int) -> tuple[float, float]:
    """Rounding reorders proposals that nearly tie, so each row meets its nearest, and a few may have none."""
    found, expected = (np.concatenate(outputs, 2)[0] for outputs in (onnx_outputs, torch_outputs))
    gaps = np.abs(found[:, None] - expected[expected[:, 4 : 4 + classes].any(1)])
    gaps = gaps[gaps.max(2).argmin(0), np.arange(gaps.shape[1])]
    is_corner = np.r_[np.arange(classes + 5), np.arange(classes + 4)] < 4
    pixels, scores = (float(np.quantile(gaps[:, columns].max(1), 0.8)) for columns in (is_corner, ~is_corner))
    return pixels, scores


def refiner_differences(onnx_outputs: Outputs, torch_outputs: Outputs) -> tuple[float, float]:
    points, facts = (float(np.abs(a - b).max()) for a, b in zip(onnx_outputs, torch_outputs, strict=True))
    return SPAN * points, facts


def log_odds_differences(onnx_outputs: Outputs, torch_outputs: Outputs) -> tuple[float, float]:
    return 0.0, float(np.abs(onnx_outputs[0] - torch_outputs[0]).max())
