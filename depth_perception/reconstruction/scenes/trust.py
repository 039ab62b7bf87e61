"""The part of a result that is fit for a map."""

import numpy as np

from depth_perception.geometry.cloud import flying_pixel_step, is_flying_pixel
from depth_perception.reconstruction.config import FusionConfig
from depth_perception.result import Result
from depth_perception.utils.arrays import Floats, Mask, bare_kernel, neighbours

_BESIDE_A_SENSOR, _FROM_COLOUR = 0.9, 0.3


def trusted_depth(result: Result, config: FusionConfig) -> Floats:
    """0 where depth is unknown, too far, doubtful, flying between two surfaces, or on the robot."""
    estimate = result.estimate
    sure = estimate.measured
    if estimate.sigma is not None:
        usual = _FROM_COLOUR if result.is_monocular else _BESIDE_A_SENSOR
        sure = sure | (estimate.confidence >= (config.min_confidence or usual))
    elif result.is_monocular:
        sure = np.ones_like(sure)
    depth = np.empty(sure.shape, np.float32)
    limits = np.array([config.max_depth, flying_pixel_step(estimate.camera)], np.float32)
    _keep(depth, estimate.depth, sure, result.robot, limits)
    if not result.is_monocular:
        _bridge_cracks(depth, estimate.depth, limits[1])
    return depth


@bare_kernel
def _keep(kept: Floats, depth: Floats, sure: Mask, robot: Mask, limits: Floats) -> None:
    furthest, step = limits[0], limits[1]
    for row in range(len(depth)):
        above, below = neighbours(row, len(depth))
        up, own, down, out = depth[above], depth[row], depth[below], kept[row]
        for column in range(len(own)):
            z = own[column]
            is_kept = sure[row, column] & ~robot[row, column] & (z > 0) & (z < furthest)
            out[column] = z if is_kept & ~is_flying_pixel(z, up[column], down[column], step) else 0
        for left in range(len(own) - 2):
            if is_flying_pixel(own[left + 1], own[left], own[left + 2], step):
                out[left + 1] = 0


@bare_kernel
def _bridge_cracks(kept: Floats, depth: Floats, step: float) -> None:
    """Registering depth to colour leaves gaps of one pixel, each of which would cut the mesh."""
    for row in range(1, depth.shape[0] - 1):
        for column in range(1, depth.shape[1] - 1):
            if depth[row, column] == depth[row, column]:
                continue
            for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
                one, other = (row - down, column - across), (row + down, column + across)
                # That difference is NaN unless both were there before any bridging.
                if kept[one] * kept[other] and abs(depth[one] - depth[other]) < step * kept[one]:
                    kept[row, column] = (kept[one] + kept[other]) / 2
                    break
