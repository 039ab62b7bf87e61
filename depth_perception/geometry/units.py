"""Depth between its stored forms and float32 metres with REP 117's special values."""

import numpy as np

from depth_perception.errors import InputError
from depth_perception.utils.arrays import Array, Floats, kernel

_SATURATED = 65535
# Depth cameras see something between these two. In millimetres, none measures as near as the second.
_NEAREST_SCENE_M, _FURTHEST_SCENE_M = 0.02, 40.0
_LEAST_SHARE_IN_RANGE = 0.02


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


def floats_to_metres(values: Floats, metres_per_unit: float, source: str) -> Floats:
    """An (H, W) float image as float32 metres. A `metres_per_unit` of 0 means that it is metres.

    Raises:
        InputError: The values cannot be depth in that unit. `source` names the image.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        depth = clean_metres(values * metres_per_unit if metres_per_unit else values)
        sample = values[::4, ::4]
        if not (sample > 0).any() and len(np.unique(sample[np.isfinite(sample)])) > 3:
            raise InputError(f"{source}: its values are negative, so it is not depth along z")
    if not metres_per_unit and (problem := unit_problem(depth)):
        raise InputError(
            f"{source}: {problem}: set depth_scale to 0.001 for millimetres, or to 1 if it is"
        )
    if 0 < metres_per_unit < 1:
        known = depth[::4, ::4][np.isfinite(depth[::4, ::4])]
        if known.size and np.median(known) < _NEAREST_SCENE_M:
            raise InputError(
                f"{source}: with depth_scale {metres_per_unit:g}, the scene is "
                f"{np.median(known) * 1000:.2g} mm away: for float depth in metres, leave it at 0"
            )
    return depth


def unit_problem(depth: Floats) -> str | None:
    """Why (H, W) depth cannot be in metres, or None. Read as metres, a near wall would be free space."""

    def count_in_range(values: Floats) -> int:
        return int(np.count_nonzero((values > _NEAREST_SCENE_M) & (values <= _FURTHEST_SCENE_M)))

    sample = depth[::8, ::8]
    if count_in_range(sample) > 4 * _LEAST_SHARE_IN_RANGE * sample.size:
        return None
    beyond = depth[(depth > _FURTHEST_SCENE_M) & np.isfinite(depth)]
    if count_in_range(depth) >= _LEAST_SHARE_IN_RANGE * beyond.size:
        return None
    return (
        f"the depth's median is {np.median(beyond):.0f} and next to none of it is under "
        f"{_FURTHEST_SCENE_M:g}, so its unit is not metres"
    )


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
