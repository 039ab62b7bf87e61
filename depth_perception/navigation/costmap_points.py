"""Classified rays as points that mark or clear a costmap: (N, 3) metres in the optical frame."""

import cv2
import numpy as np

from depth_perception.config import ObstacleConfig
from depth_perception.navigation.rays.ray_classification import (
    ELSEWHERE,
    OBSTACLE,
    TOO_CLOSE,
    RayClassification,
)
from depth_perception.utils.arrays import Array, Floats, kernel

_CLEARING_STEP_RAD = 0.019
# A mark on the rim would have no clearing ray beside it, and stay for ever.
_RIM = 3
# A mark from colour is behind another that lies within this angle, and is nearer by this ratio and margin.
_FRONT_RAD, _FRONT_RATIO, _FRONT_MARGIN_M = 0.035, 1.1, 0.05
# In this share of the rows, at the image's foot, a network's miss would clear a thing for good.
_KEPT_SHARE = 0.2


def obstacle_points(classification: RayClassification, config: ObstacleConfig) -> Floats:
    """One point for each level voxel that holds any. A costmap would drop one that is on the floor."""
    rays = classification.rays
    points = _thin(
        _fronts(classification) if classification.is_monocular else classification.state,
        classification.depth,
        rays.x,
        rays.y,
        rays.forward,
        rays.left,
        rays.up,
        classification.height,
        config.voxel_size,
    )
    too_low = config.min_height - classification.height - points @ rays.floor_normal
    return points + too_low.clip(0)[:, None] * rays.floor_normal


def clearing_points(classification: RayClassification, barriers: Floats) -> Floats:
    """The far ends of rays through free space, about a degree apart. None passes its beam's barrier."""
    rays, padded = classification.rays, np.pad(barriers, 1, constant_values=np.inf)
    limits = np.minimum(barriers, np.minimum(padded[2:], padded[:-2]))
    step = min(max(round(_CLEARING_STEP_RAD * rays.samples_per_radian), 1), 3)
    free = classification.clearing_depth
    if classification.is_monocular:
        upright = rays.upright(free)
        upright[round((1 - _KEPT_SHARE) * len(upright)) :] = np.nan
    return _ray_ends(free, rays.x, rays.y, rays.reach, rays.beam, limits, step)


def _fronts(classification: RayClassification) -> Array:
    """The states without the marks that lie behind others. A network smears those along its rays."""
    rays, is_mark = classification.rays, classification.state >= OBSTACLE
    ranges, beams = (classification.depth * rays.reach)[is_mark], rays.beam[is_mark]
    nearest = np.full(rays.beams, np.inf, np.float32)
    np.minimum.at(nearest, beams, ranges)
    nearest = cv2.erode(
        nearest, np.ones(2 * round(_FRONT_RAD / rays.beam_angle) + 1, np.uint8)
    ).ravel()
    state = classification.state.copy()
    is_front = ranges < _FRONT_RATIO * nearest[beams] + _FRONT_MARGIN_M
    state[is_mark] = np.where(is_front, state[is_mark], ELSEWHERE)
    return state


@kernel
def _thin(
    state: Array,
    depth: Floats,
    x: Floats,
    y: Floats,
    forward: Floats,
    left: Floats,
    up: Floats,
    height: float,
    size: float,
) -> Floats:
    points, count = np.empty((state.size, 3), np.float32), 0
    slots = 1
    marks = np.count_nonzero(state >= OBSTACLE)
    while slots <= marks:
        slots *= 2
    taken, last = np.zeros(slots, np.int64), 0
    per_metre, offset = np.float32(1 / size), np.float32(2**15)
    for i in range(_RIM, state.shape[0] - _RIM):
        for j in range(_RIM, state.shape[1] - _RIM):
            if state[i, j] != OBSTACLE and state[i, j] != TOO_CLOSE:
                continue
            z = depth[i, j]
            key = (
                int(z * forward[i, j] * per_metre + offset) << 34
                | int(z * left[i, j] * per_metre + offset) << 17
            )
            key |= int((np.float32(height) + z * up[i, j]) * per_metre + offset)
            if key == last:
                continue
            last, slot = key, (key * 0x1E3779B97F4A7C15 >> 40) & (slots - 1)
            while taken[slot] and taken[slot] != key:
                slot = (slot + 1) & (slots - 1)
            if not taken[slot]:
                taken[slot] = key
                points[count, 0], points[count, 1], points[count, 2] = z * x[j], z * y[i], z
                count += 1
    return points[:count]


@kernel
def _ray_ends(
    free: Floats, x: Floats, y: Floats, reach: Floats, beam: Array, limits: Floats, step: int
) -> Floats:
    """Each block's middle ray stops at the block's nearest reading, so as not to slip past a pole."""
    points, count = np.empty((free.size // step**2 + 1, 3), np.float32), 0
    for i in range(1, free.shape[0] - 1, step):
        for j in range(1, free.shape[1] - 1, step):
            z = free[i, j]
            if z != z:
                continue
            for m in range(i - 1, i + 2):
                for n in range(j - 1, j + 2):
                    z = free[m, n] if free[m, n] < z else z
            z = min(z, limits[beam[i, j]] / reach[i, j])
            points[count, 0], points[count, 1], points[count, 2] = z * x[j], z * y[i], z
            count += 1
    return points[:count]
