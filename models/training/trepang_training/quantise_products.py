"""Puts a graph's matrix products in INT8, in the one form that both CPUs and TensorRT run: with a zero point of 0."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from .equalise import probe

# x86 without VNNI adds pairs of products in 16 bits, which 7-bit weights cannot overflow.
LARGEST_WEIGHT = 63
LARGEST_VALUE = 127
# A few channels reach far beyond the rest. This much of that unevenness moves from the values into the weights.
STRENGTH = 0.65
# Room for values larger than any that the sample pictures gave.
HEADROOM = 1.15


def quantise_products(model: onnx.ModelProto, pictures: list[np.ndarray]) -> None:
    graph = model.graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    products = [node for node in graph.node if node.op_type == "MatMul" and node.input[1] in constants]
    read = [node.input[0] for node in products]
    reaches = dict.fromkeys(read, np.float32([1e-3]))
    for values in probe(model, read, pictures):
        for name, value in values.items():
            reaches[name] = np.maximum(reaches[name], np.abs(value).reshape(-1, value.shape[-1]).max(0))
    for product in products:
        weights = constants[product.input[1]]
        steps = in_eight_bits(graph, product, numpy_helper.to_array(weights), reaches[product.input[0]])
        graph.initializer.remove(weights)
        place = list(graph.node).index(product)
        for step in reversed(steps):
            graph.node.insert(place, step)


def in_eight_bits(
    graph: onnx.GraphProto, product: onnx.NodeProto, weights: np.ndarray, reach: np.ndarray
) -> list[onnx.NodeProto]:
    """Points `product` at rounded values and weights, and gives the nodes that make them."""

    def constant(suffix: str, values: np.ndarray, kind: type) -> str:
        graph.initializer.append(numpy_helper.from_array(np.asarray(values, kind), f"{product.name}.{suffix}"))
        return graph.initializer[-1].name

    evening = reach.clip(0.1 * np.median(reach)) ** STRENGTH
    weights = weights * evening[:, None]
    weight_steps = np.abs(weights).max(0).clip(1e-12) / LARGEST_WEIGHT
    value_step = HEADROOM * (reach / evening).max() / LARGEST_VALUE
    value_grid = [constant("step", value_step, np.float32), constant("zero", np.zeros(()), np.int8)]
    rounded_weights = [
        constant("rounded_weights", np.rint(weights / weight_steps), np.int8),
        constant("weight_steps", weight_steps, np.float32),
        constant("weight_zeros", np.zeros_like(weight_steps), np.int8),
    ]
    even, rounded, values, restored = (f"{product.name}.{part}" for part in ("even", "rounded", "values", "weights"))
    steps = [
        helper.make_node("Mul", [product.input[0], constant("evening", 1 / evening, np.float32)], [even]),
        helper.make_node("QuantizeLinear", [even, *value_grid], [rounded]),
        helper.make_node("DequantizeLinear", [rounded, *value_grid], [values]),
        helper.make_node("DequantizeLinear", rounded_weights, [restored], axis=1),
    ]
    product.input[:] = [values, restored]
    return steps
