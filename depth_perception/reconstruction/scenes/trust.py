"""The part of a result that is fit for a map."""

import numpy as np

from depth_perception.arrays import Floats, Mask, bare_kernel, neighbours
from depth_perception.geometry.cloud import flies, flying_step
from depth_perception.reconstruction.config import FusionConfig
from depth_perception.result import Result

_BESIDE_A_SENSOR, _FROM_COLOUR = 0.9, 0.3


def trusted_depth(result: Result, config: FusionConfig) -> Floats:
    """0 where depth is unknown, too far, doubtful, flying between two surfaces, or on the robot."""
    estimate = result.estimate
    sure = estimate.measured
    if estimate.sigma is not None:
        usual = _BESIDE_A_SENSOR if result.scale is None else _FROM_COLOUR
        sure = sure | (estimate.confidence >= (config.min_confidence or usual))
    elif result.scale is not None:
        sure = np.ones_like(sure)
    depth = np.empty(sure.shape, np.float32)
    limits = np.array([config.max_depth, flying_step(estimate.camera)], np.float32)
    _keep(depth, estimate.depth, sure & ~result.robot, limits)
    return depth


@bare_kernel
def _keep(kept: Floats, depth: Floats, sure: Mask, limits: Floats) -> None:
    (height, width), furthest, step = depth.shape, limits[0], limits[1]
    for row in range(height):
        above, below = neighbours(row, height)
        for column in range(width):
            left, right = neighbours(column, width)
            z = depth[row, column]
            is_flying = flies(z, depth[row, left], depth[row, right], step) | flies(
                z, depth[above, column], depth[below, column], step
            )
            is_kept = sure[row, column] & (z > 0) & (z < furthest) & ~is_flying
            kept[row, column] = z if is_kept else 0
