"""Depth between its stored forms and float32 metres with REP 117's special values."""

import numpy as np

from depth_perception.utils.arrays import Array, Floats, kernel

_SATURATED = 65535


@kernel
def counts_to_metres(counts: Array, counts_per_metre: float) -> Floats:
    """(H, W) uint16 to metres. 0 is unknown; so is 65535, which sensors write on overflow."""
    metres = np.empty(counts.shape, np.float32)
    step = np.float32(1 / counts_per_metre)
    for row in range(counts.shape[0]):
        for column in range(counts.shape[1]):
            count = counts[row, column]
            known = (count > 0) & (count < _SATURATED)
            metres[row, column] = np.float32(count) * step if known else np.float32(np.nan)
    return metres


def clean_metres(depth: Floats) -> Floats:
    """A float32 copy, with NaN for the zeros and negatives that drivers also write for unknown."""
    return _cleaned(np.ascontiguousarray(depth, np.float32).ravel()).reshape(depth.shape)


@kernel
def _cleaned(values: Floats) -> Floats:
    cleaned = np.empty(len(values), np.float32)
    for index in range(len(values)):
        is_unknown = (values[index] <= 0) & (values[index] > -np.inf)
        cleaned[index] = np.float32(np.nan) if is_unknown else values[index]
    return cleaned


@kernel
def metres_to_millimetres(metres: Floats) -> Array:
    """(H, W) metres to uint16. Whatever is unknown or does not fit becomes 0, and never wraps."""
    counts = np.empty(metres.shape, np.uint16)
    for row in range(metres.shape[0]):
        for column in range(metres.shape[1]):
            rounded = metres[row, column] * np.float32(1000) + np.float32(0.5)
            fits = (rounded >= 1) & (rounded < _SATURATED)
            counts[row, column] = np.int32(rounded if fits else np.float32(0))
    return counts


@kernel
def inverse_depth(depth: Floats) -> Floats:
    """(H, W) metres to 1 / metres, with NaN where depth is not a positive number."""
    inverse = np.empty_like(depth)
    for row in range(depth.shape[0]):
        for column in range(depth.shape[1]):
            z = depth[row, column]
            inverse[row, column] = (
                np.float32(1) / z if (z > 0) & (z < np.float32(np.inf)) else np.float32(np.nan)
            )
    return inverse
