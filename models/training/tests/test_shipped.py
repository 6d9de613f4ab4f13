from pathlib import Path

import onnx
import pytest

FOLDER = Path(__file__).parents[2]
FOR_GPUS = [FOLDER / f"{name}.onnx" for name in ("tisc", "second-look", "o2r", "o2r-apple")]
# Before adding to this, find the operator in onnx-tensorrt's docs/operators.md for TensorRT 10.0.
TENSORRT_OPERATORS = """
Abs Add AveragePool BatchNormalization Cast Clip Concat Conv DequantizeLinear Div Erf Exp Flatten Gather GatherElements
Gemm GlobalAveragePool Greater GreaterOrEqual InstanceNormalization LayerNormalization Less Log MatMul Max MaxPool Min
Mul Neg QuantizeLinear Reciprocal ReduceMax ReduceMean ReduceSum Relu Reshape Resize Sigmoid Slice Softmax Split Sqrt
Sub TopK Transpose Unsqueeze Where
""".split()  # noqa: SIM905
TENSORRT_TYPES = (onnx.TensorProto.FLOAT, onnx.TensorProto.BOOL, onnx.TensorProto.INT64, onnx.TensorProto.INT8)


def test_the_shipped_models_fit_their_budget():
    assert 0 < sum(model.stat().st_size for model in (*FOLDER.glob("*.onnx"), *FOLDER.glob("*.pt"))) < 60e6


@pytest.mark.parametrize("path", FOR_GPUS, ids=lambda path: path.name)
def test_a_shipped_graph_suits_tensorrt_and_cuda_graphs(path):
    model = onnx.shape_inference.infer_shapes(onnx.load(path), strict_mode=True)
    graph = model.graph
    assert [(entry.domain, 9 <= entry.version <= 20) for entry in model.opset_import] == [("", True)]
    assert {node.op_type for node in graph.node} <= set(TENSORRT_OPERATORS)
    tensors = {value.name: value.type.tensor_type for value in (*graph.input, *graph.value_info, *graph.output)}
    for name in (name for node in graph.node for name in node.output):
        assert tensors[name].HasField("shape") and all(side.dim_value > 0 for side in tensors[name].shape.dim), name
        assert tensors[name].elem_type in TENSORRT_TYPES, name
    constants = {tensor.name: tensor for tensor in graph.initializer}
    for node in (node for node in graph.node if node.op_type in ("QuantizeLinear", "DequantizeLinear")):
        assert not onnx.numpy_helper.to_array(constants[node.input[2]]).any(), "a zero point must be 0"
    for node in (node for node in graph.node if node.op_type == "Resize"):
        settings = {setting.name: onnx.helper.get_attribute_value(setting) for setting in node.attribute}
        assert settings["mode"] in (b"nearest", b"linear") and not settings.get("antialias")
