"""Exports a checkpoint as a fixed-shape ONNX graph, and checks the graph against PyTorch."""

import io
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from torch import nn

from . import checkpoint
from .labels import DataError, read_sets
from .o2r import BothBranches, O2RNet
from .quantise import quantise
from .refiner import Refiner, RefinerOutputs
from .strips import COLUMNS, LEVELS, ROWS, SPAN
from .tisc import Decoded, TiscNet

OPSET = 17
TOLERANCE_PX = 0.05
TOLERANCE_SCORE = 1e-3
Outputs = list[np.ndarray]
# In pixels, and in score.
Differences = Callable[[Outputs, Outputs], tuple[float, float]]


def export(source: Path, out: Path, size: tuple[int, int] | None, proposals: int, int8: list[Path]) -> float:
    """Returns the largest difference from PyTorch, in pixels. Writes nothing if the two disagree."""
    state = checkpoint.load(source)
    network = checkpoint.averaged_network(state)
    if int8 and not isinstance(network, TiscNet):
        raise DataError("--int8 is for TISC-Net")
    if isinstance(network, Refiner):
        return export_refiner(network, out)
    is_o2r = isinstance(network, O2RNet)
    model = (BothBranches(network, proposals) if isinstance(network, O2RNet) else Decoded(network)).eval()
    width, height = size or state["input"]
    if width % network.largest_stride or height % network.largest_stride:
        raise DataError(f"--input must be multiples of {network.largest_stride}")
    image = noise(3, height, width)
    graph = traced(model, image, ["occluders", "occludees"] if is_o2r else ["output0", "breadth"], out)
    metadata = {"names": repr(dict(enumerate(state["classes"])))} | ({} if is_o2r else {"kpt_shape": "[5, 3]"})
    # Trepang takes each length's sigma from the first, and what confirms a track from the second.
    metadata |= {key: f"{state['scores'][key]:.4f}" for key in ("trunk_error", "sure_score") if key in state["scores"]}
    onnx.helper.set_model_props(graph, metadata)
    differences = partial(branch_differences if is_o2r else trunk_differences, classes=len(state["classes"]))
    difference = compare(model, graph, image.flip(3), differences)
    onnx.save(quantise(graph, read_sets(int8, "train").photos, (width, height)) if int8 else graph, out)
    return difference


def export_refiner(network: Refiner, out: Path) -> float:
    model, strips = RefinerOutputs(network).eval(), noise(1 + len(LEVELS), ROWS, COLUMNS)
    graph = traced(model, strips, ["points", "facts"], out)
    difference = compare(model, graph, strips.flip(3), refiner_differences)
    onnx.save(graph, out)
    return difference


def noise(*shape: int) -> torch.Tensor:
    return torch.rand(1, *shape, generator=torch.Generator().manual_seed(0))


def traced(model: nn.Module, example: torch.Tensor, outputs: list[str], out: Path) -> onnx.ModelProto:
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
    return fold_constants(graph.getvalue(), out)


def fold_constants(graph: bytes, out: Path) -> onnx.ModelProto:
    """The basic level uses standard operators only, and leaves no shape arithmetic for TensorRT to meet."""
    folded = out.with_suffix(".partial")
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(folded)
    onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    model = onnx.load(folded, format="protobuf")
    folded.unlink()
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
