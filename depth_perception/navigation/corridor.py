"""How much of the corridor ahead the rays have proven free."""

import numpy as np

from depth_perception.config import CorridorConfig, ObstacleConfig
from depth_perception.navigation.rays.ray_classification import (
    DROP,
    FLOOR,
    OBSTACLE,
    ROBOT,
    RayClassification,
)
from depth_perception.utils.arrays import Array, Floats, Mask, kernel

# Two depths that differ by rounding alone.
_NEARLY = 0.999
# Sensors lose this many samples on any edge.
_EDGE_SAMPLES = 2
# A hole that the rim cuts may be larger than it shows, if it shows this many.
_CUT_SAMPLES = 5
# A sensor whose lenses are up to this far apart sees a shadow beside each edge.
_WIDEST_BASELINE_M = 0.12
# The share of the image's rows, at its foot, in which a low obstacle is about to leave the view.
_RIM_SHARE = 0.12
# What is lower than this share of the camera's height may be no obstacle, but the end of the floor.
_FLAT_SHARE = 0.1


def unproven_rays(
    classification: RayClassification,
    corridor: CorridorConfig,
    config: ObstacleConfig,
    ahead: float,
) -> tuple[Mask, Floats]:
    """The rays that do not pass right through the corridor's first `ahead` metres.

    A ray that ends on a trusted mark is not among them: the mark's own range decides.

    Returns:
        (h, w) bool, true for those; and (h, w) metres along z at which each ray leaves that space,
        which is 0 for a ray that sees the robot.
    """
    rays = classification.rays
    limits = np.array(
        [classification.height, config.max_height, ahead, corridor.width / 2], np.float32
    )
    return _unproven(
        classification.state,
        classification.depth,
        classification.free,
        classification.may_clear,
        rays.forward,
        rays.left,
        rays.up,
        limits,
    )


def hiding_place(
    classification: RayClassification, unproven: Mask, leaves: Floats, size: float
) -> tuple[int, int] | None:
    """A sample, if any, of a patch of `unproven` rays in which a thing `size` metres across would fit."""
    x, y = classification.rays.x, classification.rays.y
    steps = (float(np.ptp(slopes)) / max(len(slopes) - 1, 1) for slopes in (x, y))
    row, column = _hiding_place(unproven, leaves, classification.depth, size, *steps)
    return None if row < 0 else (row, column)


def unknown_share(
    classification: RayClassification, corridor: CorridorConfig, config: ObstacleConfig
) -> float:
    """Of the rays that run down the corridor, the share that vouch for nothing; 1 if there are none."""
    rays, some = classification.rays, np.s_[::2, ::2]
    limits = np.array(
        [classification.height, config.max_height, corridor.length, corridor.width / 2], np.float32
    )
    return _unknown_share(
        classification.state[some],
        classification.free[some],
        rays.forward[some],
        rays.left[some],
        rays.up[some],
        limits,
    )


def vanishing_obstacle(classification: RayClassification, width: float) -> float | None:
    """Metres ahead to a low obstacle or a drop in the corridor that is about to pass under the view."""
    rays = classification.rays
    state, depth, forward, left, up = (
        (upright := rays.upright(each))[-max(round(_RIM_SHARE * len(upright)), 2) :]
        for each in (classification.state, classification.depth, rays.forward, rays.left, rays.up)
    )
    is_flat = -depth[0] * up[0] > (1 - _FLAT_SHARE) * classification.height
    is_low = (state == DROP) | ((state == OBSTACLE) & ((state[0] == FLOOR) | is_flat))
    ahead = (depth[is_low] * forward[is_low])[np.abs(depth[is_low] * left[is_low]) <= width / 2]
    return float(ahead.min()) if len(ahead) else None


@kernel
def _unproven(
    state: Array,
    depth: Floats,
    free: Floats,
    is_trusted: Mask,
    forward: Floats,
    left: Floats,
    up: Floats,
    limits: Floats,
) -> tuple[Mask, Floats]:
    height, highest, ahead, half_width = limits
    unproven, leaves = np.zeros(state.shape, np.bool_), np.zeros(state.shape, np.float32)
    tiny = np.float32(1e-6)
    for i in range(state.shape[0]):
        for j in range(state.shape[1]):
            if state[i, j] == ROBOT:
                continue
            rise = up[i, j]
            end = min(ahead / max(forward[i, j], tiny), half_width / max(abs(left[i, j]), tiny))
            if rise < 0:
                end = min(end, -height / rise)
            else:
                end = min(end, max(highest - height, 0) / max(rise, tiny))
            # A noisy floor is a little nearer than the plane.
            needed = min(end, depth[i, j]) if state[i, j] == FLOOR else end
            is_mark = is_trusted[i, j] and state[i, j] >= OBSTACLE
            unproven[i, j] = not (is_mark or free[i, j] >= np.float32(_NEARLY) * needed)
            leaves[i, j] = end
    return unproven, leaves


@kernel
def _hiding_place(
    unproven: Mask, leaves: Floats, depth: Floats, size: float, step_x: float, step_y: float
) -> tuple[int, int]:
    """Wide runs along the rows, and then tall runs of those. A run that the rim cuts may go on beyond."""
    rows, columns = unproven.shape
    tall = np.zeros(columns, np.int32)
    for i in range(rows):
        start = 0
        while start < columns:
            end = start
            while end < columns and unproven[i, end]:
                end += 1
            if end == start:
                tall[start], start = 0, start + 1
                continue
            across, is_cut = (end - start + 1) * step_x, start == 0 or end == columns
            if not is_cut:
                shadow = _WIDEST_BASELINE_M * abs(1 / depth[i, start - 1] - 1 / depth[i, end])
                across -= shadow if shadow == shadow else 0
            for j in range(start, end):
                is_wide = end - start > _EDGE_SAMPLES and (
                    (is_cut and end - start >= _CUT_SAMPLES) or across * leaves[i, j] >= size
                )
                tall[j] = tall[j] + 1 if is_wide else 0
                is_cut_off = tall[j] >= _CUT_SAMPLES and (tall[j] == i + 1 or i == rows - 1)
                is_tall = is_cut_off or (tall[j] + 1) * step_y * leaves[i, j] >= size
                if tall[j] > _EDGE_SAMPLES and is_tall:
                    return i, (start + end) // 2
            start = end
    return -1, -1


@kernel
def _unknown_share(
    state: Array, free: Floats, forward: Floats, left: Floats, up: Floats, limits: Floats
) -> float:
    height, highest, length, half_width = limits
    counted = unknown = 0
    for i in range(state.shape[0]):
        for j in range(state.shape[1]):
            end = min(
                length / max(forward[i, j], np.float32(1e-6)),
                -height / up[i, j] if up[i, j] < 0 else np.float32(np.inf),
            )
            if (
                state[i, j] != ROBOT
                and abs(end * left[i, j]) <= half_width
                and height + end * up[i, j] <= highest
            ):
                counted += 1
                unknown += np.isnan(free[i, j])
    return unknown / counted if counted else 1.0
