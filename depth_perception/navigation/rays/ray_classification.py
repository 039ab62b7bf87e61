"""What each sampled ray meets: floor, obstacle, drop or nothing; and how far it is known to be free."""

from dataclasses import dataclass

import numpy as np

from depth_perception.config import ObstacleConfig
from depth_perception.geometry.cloud import is_flying_pixel
from depth_perception.navigation.rays.level_rays import LevelRays
from depth_perception.utils.arrays import Array, Floats, Mask, bare_kernel, kernel, neighbours

UNKNOWN, ROBOT, FLOOR, ELSEWHERE, OBSTACLE, DROP, TOO_CLOSE = range(7)
"""ELSEWHERE is a reading that marks nothing: too high, too far, flying or a speckle."""

# A measured point is floor within this many deviations of the floor's own noise; but never further
# up than so many metres plus a share of the camera's height, or noise would hide everything.
_NOISE_MARGIN = 5.5
_MOST_SLACK_M, _MOST_SLACK_SHARE = 0.04, 0.12
# The band about the floor in which that noise is measured, likewise.
_FLOOR_BAND_M, _FLOOR_BAND_SHARE = 0.025, 0.05
_LEAST_FLOOR_SAMPLES = 40
_NORMAL_INTERQUARTILE_RANGE = 1.349
# A drop is a wide thing, so many samples can stand in for some of that margin.
_DROP_MARGIN = 0.6
# For filled holes, in standard deviations. They balance missed and invented obstacles.
_GUESS_FLOOR_MARGIN = 0.5
_GUESS_RANGE_MARGIN = 0.6
# What the network labels floor is floor up to this share of the camera's height.
_LABELLED_FLOOR_SHARE = 0.3
# Estimated depth with a larger sigma is unknown.
_LARGEST_SIGMA = 0.5
# Two neighbouring samples are of one obstacle within this share of their depth.
_SAME_OBSTACLE_SHARE = 0.1


@dataclass(frozen=True)
class DepthEvidence:
    """How each of the (h, w) sampled depths came about."""

    measured: Mask
    sigma: Floats
    """Of log depth; read only where that is a guess."""
    looks_like_floor: Mask
    is_robot: Mask
    """Also true where the sensor never measures: such a ray is outside the view."""


@dataclass(frozen=True)
class RayClassification:
    """Every array is (h, w), as `rays` are. Depths are metres along the optical z.

    `state` holds the constants above, and `height` is the camera's, in metres over the floor.
    """

    rays: LevelRays
    height: float
    state: Array
    depth: Floats
    """Of the mark; for a drop, where the ray leaves the floor's level."""
    conservative_depth: Floats
    """The same, with a guess brought nearer by part of its uncertainty."""
    free: Floats
    """The depth to which the ray proves space free; NaN where it proves nothing."""
    may_clear: Mask
    """Whether the floor under that space is known too, so that a costmap may be cleared there."""
    depth_noise: float | None
    """The deviation of measured depth, over the depth squared; None for depth from colour."""

    @property
    def is_monocular(self) -> bool:
        return self.depth_noise is None

    @property
    def clearing_depth(self) -> Floats:
        """`free` where the ray may clear, and NaN elsewhere."""
        return np.where(self.may_clear, self.free, np.float32(np.nan))


def classify_rays(
    depth: Floats,
    rays: LevelRays,
    height: float,
    evidence: DepthEvidence,
    config: ObstacleConfig,
    flying_pixel_step: float,
) -> RayClassification:
    """Decide what each of a sensor's rays meets, and how far it is free. A filled hole only marks.

    Args:
        depth: (H, W) metres along z: the whole image.
        rays: The (h, w) rays that are sampled.
        height: Metres from the floor to the camera.
        evidence: How each of the (h, w) depths came about.
        config: The heights and ranges that count.
        flying_pixel_step: From `geometry.cloud.flying_pixel_step`.
    """
    sampled = np.ascontiguousarray(depth[:: rays.stride, :: rays.stride])
    bias, spread = _floor_noise(
        sampled[::4, ::4], rays.up[::4, ::4], evidence.measured[::4, ::4], height
    )
    limits = (
        config.min_height,
        config.max_height,
        config.min_range,
        config.max_range,
        config.drop_depth,
    )
    settings = np.array(
        [height, abs(bias) + _NOISE_MARGIN * spread, flying_pixel_step, *limits], np.float32
    )
    state, free = np.empty(sampled.shape, np.uint8), np.empty_like(sampled)
    flags = (
        evidence.measured,
        evidence.sigma,
        evidence.looks_like_floor,
        evidence.is_robot,
    )
    _classify(state, sampled, free, depth, rays.stride, rays.up, rays.reach, *flags, settings)
    margin = np.where(
        evidence.measured, np.float32(0), np.float32(_GUESS_RANGE_MARGIN) * evidence.sigma
    )
    kept = without_speckles(state, sampled)
    conservative, noise = sampled / (1 + margin), spread / height
    return RayClassification(
        rays, height, kept, sampled, conservative, free, evidence.measured, noise
    )


def _floor_noise(depth: Floats, up: Floats, measured: Mask, height: float) -> tuple[float, float]:
    """Offset and deviation of the measured floor's height, for each metre of depth."""
    with np.errstate(invalid="ignore"):
        over_floor = height + depth * up
        is_floor = measured & (np.abs(over_floor) < _FLOOR_BAND_M + _FLOOR_BAND_SHARE * height)
    tilts = np.sort(over_floor[is_floor] / depth[is_floor])
    if len(tilts) < _LEAST_FLOOR_SAMPLES:
        return 0.0, 0.0
    low, middle, high = (float(tilts[len(tilts) * quarter // 4]) for quarter in (1, 2, 3))
    return middle, (high - low) / _NORMAL_INTERQUARTILE_RANGE


@bare_kernel
def _classify(
    state: Array,
    sampled: Floats,
    free: Floats,
    depth: Floats,
    stride: int,
    up: Floats,
    reach: Floats,
    measured: Mask,
    sigma: Floats,
    looks_like_floor: Mask,
    is_robot: Mask,
    settings: Floats,
) -> None:
    height, noise, step, lowest, highest, nearest, furthest, drop = settings
    nan = np.float32(np.nan)
    noisiest = np.float32(_MOST_SLACK_M) + np.float32(_MOST_SLACK_SHARE) * height
    last_row = depth.shape[0] - 1
    for i in range(state.shape[0]):
        v = i * stride
        above, here, below = depth[max(v - 1, 0)], depth[v], depth[min(v + 1, last_row)]
        for j in range(state.shape[1]):
            z, rise, is_measured = sampled[i, j], up[i, j], measured[i, j]
            free[i, j] = nan
            if is_robot[i, j] or z != z or not (is_measured or sigma[i, j] < _LARGEST_SIGMA):
                state[i, j] = ROBOT if is_robot[i, j] else UNKNOWN
                continue
            if z < 0:
                state[i, j], sampled[i, j] = TOO_CLOSE, nearest
                continue
            z = min(z, np.float32(1e6))
            over_floor = height + z * rise
            at_floor = -height / rise if rise < 0 else np.float32(np.inf)
            at_limit = furthest / reach[i, j]
            if is_measured:
                slack = max(lowest, min(noise * z, noisiest))
                free[i, j] = min(z, at_floor, at_limit)
            else:
                # A depth that is off by some share moves the floor by that share of the camera's height.
                share = (
                    np.float32(_LABELLED_FLOOR_SHARE)
                    if looks_like_floor[i, j]
                    else np.float32(_GUESS_FLOOR_MARGIN) * sigma[i, j]
                )
                slack = max(lowest, share * height)
            if over_floor <= slack:
                is_drop = (
                    is_measured
                    and over_floor < -max(drop, np.float32(_DROP_MARGIN) * slack)
                    and at_floor <= at_limit
                )
                state[i, j], sampled[i, j] = DROP if is_drop else FLOOR, min(z, at_floor)
            elif over_floor > highest or z > at_limit:
                state[i, j] = ELSEWHERE
            elif z < nearest:
                state[i, j] = TOO_CLOSE
            else:
                u = np.uint32(j * stride)
                left, right = neighbours(u, len(here))
                is_flying = is_flying_pixel(z, here[left], here[right], step) | is_flying_pixel(
                    z, above[u], below[u], step
                )
                state[i, j] = ELSEWHERE if is_flying else OBSTACLE


@kernel
def without_speckles(state: Array, depth: Floats) -> Array:
    """An obstacle needs two like neighbours, which the thinnest pole has; a drop needs eleven."""
    kept = state.copy()
    rows, columns = state.shape
    for i in range(rows):
        for j in range(columns):
            kind, z = state[i, j], depth[i, j]
            if kind < OBSTACLE:
                continue
            reach, enough, gap = (
                (3, 12, z) if kind == DROP else (1, 3, np.float32(_SAME_OBSTACLE_SHARE) * z)
            )
            alike = 0
            for m in range(np.uint32(max(i - reach, 0)), np.uint32(min(i + reach + 1, rows))):
                for n in range(
                    np.uint32(max(j - reach, 0)), np.uint32(min(j + reach + 1, columns))
                ):
                    alike += (state[m, n] == kind) & (abs(depth[m, n] - z) < gap)
                if alike >= enough:
                    break
            if alike < enough:
                kept[i, j] = ELSEWHERE
    return kept
