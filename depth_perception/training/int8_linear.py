"""Linear layers that train with 8-bit products, which CPUs with VNNI do four times as fast.

Weights, activations and gradients stay in float. Each product rounds its two operands afresh, with a
scale for each row or column, and that rounding is far below a batch's own noise.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from depth_perception.utils.arrays import Array, Floats, kernel

_NARROWEST = 256
"""In a narrower layer, rounding takes longer than it saves."""
_LEAST = np.float32(1e-20)


class Int8Linear(nn.Linear):
    """A `Linear` on the CPU. In evaluation mode it is exact."""

    def forward(self, inputs: Tensor) -> Tensor:
        if not self.training:
            return super().forward(inputs)
        rows = _Int8Product.apply(inputs.flatten(0, -2), self.weight, self.bias)
        return rows.unflatten(0, inputs.shape[:-1])


def use_int8_products(module: nn.Module) -> None:
    """Change the module's wide linear layers in place. Their parameters and names stay."""
    for layer in module.modules():
        is_wide = type(layer) is nn.Linear and min(layer.weight.shape) >= _NARROWEST
        if is_wide and layer.bias is not None:
            layer.__class__ = Int8Linear


class _Int8Product(torch.autograd.Function):
    """MxK inputs, NxK weights and a bias to MxN."""

    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        given, weights = _array(inputs), _array(weight)
        # A transformer has a few huge channels; share their range with the weights (SmoothQuant).
        smoothing = np.sqrt(_column_peaks(weights, None) / _column_peaks(given, None))
        counts, per_token = _round_rows(given, smoothing)
        steps, per_output = _round_rows(weights, 1 / smoothing)
        context.rounded = counts, per_token, steps, per_output, smoothing
        return _product(counts, steps.T, per_token, per_output, _array(bias))

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        counts, per_token, steps, per_output, smoothing = context.rounded
        slopes, no_bias = _array(gradients[0]), np.zeros_like(smoothing)
        by_row, per_row = _round_rows(slopes, per_output)
        by_column, per_column = _round_columns(slopes, per_token)
        return (
            _product(by_row, steps, per_row, smoothing, no_bias),
            _product(by_column.T, counts, per_column, 1 / smoothing, no_bias),
            gradients[0].sum(0),
        )


def _array(tensor: Tensor) -> Floats:
    return tensor.detach().contiguous().numpy()


def _product(
    left: Array, right: Array, per_row: Floats, per_column: Floats, bias: Floats
) -> Tensor:
    sums = torch._int_mm(torch.from_numpy(left), torch.from_numpy(right)).numpy()
    _scale_in_place(sums, per_row, per_column, bias)
    return torch.from_numpy(sums.view(np.float32))


@kernel
def _scale_in_place(sums: Array, per_row: Floats, per_column: Floats, bias: Floats) -> None:
    """Afterwards the int32 array holds the bits of float32 values."""
    for row in range(len(sums)):
        line, scale = sums[row], per_row[row]
        for column in range(len(line)):
            value = np.float32(line[column]) * scale * per_column[column] + bias[column]
            line[column] = np.float32(value).view(np.int32)


@kernel
def _column_peaks(values: Floats, per_row: Floats | None) -> Floats:
    peaks = np.full(values.shape[1], _LEAST)
    for row in range(len(values)):
        line, scale = values[row], np.float32(1) if per_row is None else per_row[row]
        for column in range(len(line)):
            size = abs(line[column] * scale)
            peaks[column] = size if size > peaks[column] else peaks[column]
    return peaks


@kernel
def _round_rows(values: Floats, per_column: Floats) -> tuple[Array, Floats]:
    """`values * per_column` as int8 counts, and the size of a count in each row."""
    counts, sizes = np.empty(values.shape, np.int8), np.empty(len(values), np.float32)
    for row in range(len(values)):
        line, rounded, peak = values[row], counts[row], np.int32(0)
        for column in range(len(line)):
            # Positive floats order as their bits do, and a maximum of integers runs in vector registers.
            size = np.float32(abs(line[column] * per_column[column])).view(np.int32)
            peak = max(peak, size)
        sizes[row] = (np.int32(peak).view(np.float32) + _LEAST) / np.float32(127)
        scale = np.float32(1) / sizes[row]
        for column in range(len(line)):
            rounded[column] = np.int32(np.rint(line[column] * per_column[column] * scale))
    return counts, sizes


@kernel
def _round_columns(values: Floats, per_row: Floats) -> tuple[Array, Floats]:
    """`values * per_row` as int8 counts, and the size of a count in each column."""
    counts, sizes = (
        np.empty(values.shape, np.int8),
        _column_peaks(values, per_row) / np.float32(127),
    )
    scales = np.float32(1) / sizes
    for row in range(len(values)):
        line, rounded, scale = values[row], counts[row], per_row[row]
        for column in range(len(line)):
            rounded[column] = np.int32(np.rint(line[column] * scale * scales[column]))
    return counts, sizes
