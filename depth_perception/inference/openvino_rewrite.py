"""A graph in the form that OpenVINO runs fastest."""

from typing import Any

import numpy as np


def linear_layers_to_convolutions(graph: Any, ops: Any) -> None:
    """Make each INT8 linear layer of a graph with fixed shapes a 1x1 convolution over a row of tokens.

    With AVX2 alone, OpenVINO has a tuned integer kernel for convolutions and a generic one for
    products, which takes 2.5 times as long; with VNNI the two are alike. The transpositions cost
    nothing, since it keeps channels last. `ops` is OpenVINO's operation set.
    """
    for node in graph.get_ordered_ops():
        scaled = node.input_value(1).get_node() if node.get_type_name() == "MatMul" else None
        if scaled is None or (steps := _int8_matrix(scaled)) is None:
            continue
        given, made = steps.shape
        kernel = ops.convert(ops.constant(np.ascontiguousarray(steps.T)[..., None, None]), "f32")
        kernel = ops.multiply(kernel, ops.reshape(scaled.input_value(1), [-1, 1, 1, 1], False))
        row = ops.transpose(
            ops.reshape(node.input_value(0), [1, 1, -1, given], False), [0, 3, 1, 2]
        )
        row = ops.transpose(
            ops.convolution(row, kernel, [1, 1], [0, 0], [0, 0], [1, 1]), [0, 2, 3, 1]
        )
        shape = [*node.get_output_shape(0)][:-1]
        node.output(0).replace(ops.reshape(row, [*shape, made], False).output(0))


def _int8_matrix(node: Any) -> Any:
    """The stored KxN integers, if the node is their product with a scale for each column."""
    if node.get_type_name() != "Multiply":
        return None
    converted = node.input_value(0).get_node()
    if converted.get_type_name() != "Convert":
        return None
    stored = converted.input_value(0).get_node()
    if stored.get_type_name() != "Constant":
        return None
    return stored.data if stored.data.dtype == np.int8 and stored.data.ndim == 2 else None
