"""Exports a checkpoint as a fixed-shape ONNX graph, and checks the graph against PyTorch."""

import io
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch

from . import checkpoint
from .labels import DataError
from .tisc import Decoded

OPSET = 17
TOLERANCE_PX = 0.05
TOLERANCE_SCORE = 1e-3


def export(source: Path, out: Path, size: tuple[int, int] | None) -> float:
    """Returns the largest difference from PyTorch, in pixels. Writes nothing if the two disagree."""
    state = checkpoint.load(source)
    model = Decoded(checkpoint.averaged_network(state)).eval()
    width, height = size or state["input"]
    if width % model.network.largest_stride or height % model.network.largest_stride:
        raise DataError(f"--input must be multiples of {model.network.largest_stride}")
    image = torch.rand(1, 3, height, width, generator=torch.Generator().manual_seed(0))
    traced = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # The tracer warns that shapes become constants, as we want.
        torch.onnx.export(
            model,
            (image,),
            traced,  # type: ignore[arg-type]
            input_names=["images"],
            output_names=["output0", "breadth"],
            opset_version=OPSET,
            dynamo=False,
        )
    graph = fold_constants(traced.getvalue(), out)
    metadata = {"names": repr(dict(enumerate(state["classes"]))), "kpt_shape": "[5, 3]"}
    # Trepang takes each length's sigma from the first, and what confirms a track from the second.
    metadata |= {key: f"{state['scores'][key]:.4f}" for key in ("trunk_error", "sure_score") if key in state["scores"]}
    onnx.helper.set_model_props(graph, metadata)
    difference = compare(model, graph, image.flip(3), len(state["classes"]))
    onnx.save(graph, out)
    return difference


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
def compare(model: Decoded, graph: onnx.ModelProto, image: torch.Tensor, classes: int) -> float:
    session = onnxruntime.InferenceSession(graph.SerializeToString(), providers=["CPUExecutionProvider"])
    found = np.concatenate(session.run(None, {"images": image.numpy()}), 1)[0]
    expected = torch.cat(model(image), 1)[0].numpy()
    # Where the heading is a toss-up the two may give the same curve from opposite ends.
    turned = expected.copy()
    turned[-16:-1] = expected[-16:-1].reshape(5, 3, -1)[::-1].reshape(15, -1)
    pixels = float(np.minimum(np.abs(found - expected).max(0), np.abs(found - turned).max(0)).max())
    scores = float(np.abs(found - expected)[4 : 4 + classes].max())
    if not (pixels <= TOLERANCE_PX and scores <= TOLERANCE_SCORE):
        raise DataError(f"the ONNX graph differs from PyTorch by {pixels:.3g} px and {scores:.3g} in score")
    return pixels
