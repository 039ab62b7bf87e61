"""Depth from colour over a known ground plane.

A network tells floor from not floor far better than it tells depth. So each column of the image is
followed up from its foot: where it shows floor the plane gives the depth, the network's error there
corrects what stands on that spot, and nothing is free beyond where the floor is seen to go on.
"""

import cv2
import numpy as np

from depth_perception.config import ObstacleConfig
from depth_perception.geometry.cloud import is_flying_pixel
from depth_perception.navigation.rays.level_rays import LevelRays
from depth_perception.navigation.rays.ray_classification import (
    ELSEWHERE,
    FLOOR,
    OBSTACLE,
    ROBOT,
    TOO_CLOSE,
    UNKNOWN,
    RayClassification,
    without_speckles,
)
from depth_perception.utils.arrays import Array, Floats, Mask, kernel

# The numbers were chosen on fresh renders, and on frames of NYU's training split.
_FLOOR_CHANCE, _SURE_FLOOR_CHANCE = 0.5, 0.9
# Depth over the plane's, as a multiple of that ratio on the floor just before: what is nearer stands
# on the floor whatever its label, and what is further is a lower floor.
_RAISED, _SUNKEN = 0.6, 1.25
_LARGEST_CORRECTION = 1.7
_CORRECTION_RATE = 0.3
# The plane's depth is good to 10% where a ray falls this steeply, and worse towards the horizon.
_TRUSTED_SLOPE = 0.1
# Marks are brought nearer by these shares, when the floor has corrected them and when it has not.
_RANGE_MARGIN, _UNCORRECTED_RANGE_MARGIN = 0.05, 0.16
# Space is free to this many deviations short of a surface, with sigma held within these, likewise.
_CLEARING_SIGMAS, _LARGEST_SIGMA, _LARGEST_UNCORRECTED_SIGMA = 1.5, 0.12, 0.2
# A network sees a small thing as a spot of doubt in the floor: up to this many radians across, with
# a chance that is this much less than around it.
_LARGEST_SPOT, _FAINTEST_SPOT = 0.2, 0.15
# Further off, spots are more often shadows, and a real one will be seen again.
_FURTHEST_SPOT_M = 1.5
# A patterned floor is doubted as a whole. It is floor above this chance, if it lies this nearly flat.
_LEAST_FLAT_CHANCE, _FLAT = 0.1, 0.95
_FLYING_STEP = 0.06


def follow_floor(
    depth: Floats,
    sigma: Floats,
    floor_chance: Floats,
    is_robot: Mask,
    rays: LevelRays,
    height: float,
    config: ObstacleConfig,
) -> RayClassification:
    """Decide what each sampled ray meets, and how far it is free. Every array is (h, w), as `rays` are.

    Args:
        depth: Metres along z, at a corrected scale.
        sigma: The deviation of its logarithm.
        floor_chance: From 0 to 1, that the sample shows floor.
        is_robot: True where it shows the robot itself.
        rays: The sampled rays.
        height: Metres from the floor to the camera.
        config: The heights and ranges that count.
    """
    state, may_clear = np.empty(depth.shape, np.uint8), np.empty(depth.shape, bool)
    corrected, conservative, free = (np.empty_like(depth) for _ in range(3))
    made = state, corrected, conservative, free, may_clear
    given = depth, sigma, _without_spots(floor_chance, rays, height), is_robot, rays.up, rays.reach
    limits = np.array([height, config.max_height, config.min_range, config.max_range], np.float32)
    _follow(limits, *map(rays.upright, (*made, *given)))
    state = without_speckles(state, corrected)
    return RayClassification(rays, height, state, corrected, conservative, free, may_clear, None)


def _without_spots(floor_chance: Floats, rays: LevelRays, height: float) -> Floats:
    side = 2 * round(_LARGEST_SPOT * rays.samples_per_radian / 2) + 1
    spots = cv2.morphologyEx(floor_chance, cv2.MORPH_BLACKHAT, np.ones((side, side), np.uint8))
    is_far = -rays.up * _FURTHEST_SPOT_M < height * rays.reach
    return floor_chance * ((spots < _FAINTEST_SPOT) | is_far)


@kernel
def _follow(
    limits: Floats,
    state: Array,
    corrected: Floats,
    conservative: Floats,
    free: Floats,
    may_clear: Mask,
    depth: Floats,
    sigma: Floats,
    chance: Floats,
    is_robot: Mask,
    up: Floats,
    reach: Floats,
) -> None:
    height, highest, nearest, furthest = limits
    rows, columns = depth.shape
    # For each column: the network's depth over the plane's, and the range to which space may be free.
    error, is_corrected = np.ones(columns, np.float32), np.zeros(columns, np.bool_)
    limit, has_floor = np.zeros(columns, np.float32), np.zeros(columns, np.bool_)
    has_begun, has_ended = np.zeros(columns, np.bool_), np.zeros(columns, np.bool_)
    for i in range(rows - 1, -1, -1):
        for j in range(columns):
            z, rise = depth[i, j], up[i, j]
            corrected[i, j] = conservative[i, j] = z
            if is_robot[i, j] or not z > 0:
                state[i, j] = ROBOT if is_robot[i, j] else TOO_CLOSE if z < 0 else UNKNOWN
                corrected[i, j] = nearest
                has_ended[j] |= has_begun[j] and not is_robot[i, j]
                free[i, j] = np.nan
                continue
            at_floor = -height / rise if rise < 0 else np.inf
            ratio = z / at_floor
            least = _LEAST_FLAT_CHANCE if ratio > _FLAT * error[j] else _FLOOR_CHANCE
            if chance[i, j] > least and ratio > _RAISED * error[j]:
                slope = -rise / reach[i, j]
                trust = slope * slope / (slope * slope + _TRUSTED_SLOPE**2)
                largest = _SUNKEN * error[j] if is_corrected[j] else _LARGEST_CORRECTION
                agrees = (ratio - largest) * trust < 0.1 * (1 - trust) or ratio < largest
                if agrees and chance[i, j] > _SURE_FLOOR_CHANCE:
                    error[j] += (
                        (_CORRECTION_RATE if is_corrected[j] else 1) * trust * (ratio - error[j])
                    )
                    error[j] = min(max(error[j], 1 / _LARGEST_CORRECTION), _LARGEST_CORRECTION)
                    is_corrected[j] = True
                has_begun[j], has_ended[j] = True, has_ended[j] or not agrees
                if not has_ended[j]:
                    limit[j], has_floor[j] = at_floor * reach[i, j], True
                state[i, j], corrected[i, j], free[i, j] = FLOOR, at_floor, at_floor
                continue
            z = min(z / error[j], at_floor)
            over_floor = height + z * rise
            if not has_begun[j]:
                limit[j] = at_floor * reach[i, j]
            has_begun[j] = has_ended[j] = True
            left, right = depth[i, max(j - 1, 0)], depth[i, min(j + 1, columns - 1)]
            if over_floor > highest or z * reach[i, j] > furthest:
                state[i, j] = ELSEWHERE
            elif z < nearest:
                state[i, j] = TOO_CLOSE
            else:
                is_flying = is_flying_pixel(depth[i, j], left, right, _FLYING_STEP)
                state[i, j] = ELSEWHERE if is_flying else OBSTACLE
            margin = _RANGE_MARGIN if is_corrected[j] else _UNCORRECTED_RANGE_MARGIN
            spread = _LARGEST_SIGMA if is_corrected[j] else _LARGEST_UNCORRECTED_SIGMA
            spread = sigma[i, j] if sigma[i, j] < spread else spread
            corrected[i, j], conservative[i, j] = z, z / (1 + margin)
            free[i, j] = z / (1 + _CLEARING_SIGMAS * spread)
    for i in range(rows):
        for j in range(columns):
            may_clear[i, j] = has_floor[j]
            if free[i, j] * reach[i, j] > min(limit[j], furthest):
                free[i, j] = min(limit[j], furthest) / reach[i, j]
