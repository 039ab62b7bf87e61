"""Classified rays seen from above, as a laser scan."""

import math
from dataclasses import dataclass, replace

import numpy as np

from depth_perception.config import ObstacleConfig
from depth_perception.navigation.rays.ray_classification import (
    DROP,
    FLOOR,
    OBSTACLE,
    ROBOT,
    TOO_CLOSE,
    RayClassification,
)
from depth_perception.utils.arrays import Array, Floats, kernel

# A beam with a larger share of unknown samples is never free.
_MOST_UNKNOWN_IN_A_BEAM = 0.3
# A beam's range is the mean of those within so many deviations of its least, or within this share
# of the depth if that is less.
_AVERAGED_DEVIATIONS, _AVERAGED_SHARE = 4, 0.05
# Two ranges that differ by rounding alone.
_NEARLY = 0.999
# Sensors lose the pixels on an edge.
_EDGE_SAMPLES = 6


@dataclass(frozen=True)
class Scan:
    """A laser scan in a level frame at the camera: x forward, z up, angles anticlockwise from x.

    It always spans the half circle ahead, and its beams outside the camera's view are unknown.

    Attributes:
        ranges: (B,) float32 metres. As in REP 117, +inf is free, -inf too close and NaN unknown.
        angle_min: The first beam's bearing, radians.
        angle_increment: Radians from one beam to the next.
        range_min: The least range that can be reported, metres.
        range_max: The distance up to which a beam of +inf is known to be free, metres.
    """

    ranges: Floats
    angle_min: float
    angle_increment: float
    range_min: float
    range_max: float

    @property
    def angles(self) -> Floats:
        """(B,) radians: the bearing of each of the B beams."""
        return self.angle_min + self.angle_increment * np.arange(len(self.ranges))


def drop_ranges(classification: RayClassification) -> Floats:
    """For each beam the range at which the floor ends, or +inf."""
    rays = classification.rays
    grids = classification.state, classification.depth, rays.reach, rays.beam
    state, depth, reach, beam = map(rays.upright, grids)
    return _drop_ranges(state, depth, reach, beam, rays.beams)


def mark_ranges(classification: RayClassification, drops: Floats) -> Floats:
    """For each beam the range of its nearest obstacle or drop; +inf for none, -inf for too close."""
    rays = classification.rays
    return np.minimum(
        _mark_ranges(
            classification.state,
            classification.conservative_depth,
            rays.reach,
            rays.beam,
            rays.beams,
            classification.depth_noise or 0.0,
        ),
        drops,
    )


def rays_to_scan(classification: RayClassification, marks: Floats, config: ObstacleConfig) -> Scan:
    """The scan of (B,) `marks` in metres. A beam with none is +inf only if known to be free; else NaN."""
    rays = classification.rays
    limits = np.array([classification.height, config.max_height, config.max_range], np.float32)
    in_view, known_to = _beam_reaches(
        classification.state,
        classification.clearing_depth,
        rays.up,
        rays.reach,
        rays.beam,
        rays.beams,
        limits,
    )
    # A camera that looks down sees only so far, and the scan claims no more.
    range_max = max(min(config.max_range, float(np.median(in_view))), 2 * config.min_range)
    unmarked = np.where(known_to >= _NEARLY * range_max, np.float32(np.inf), np.float32(np.nan))
    ranges = np.where(marks <= range_max, marks, unmarked)
    ranges[ranges < config.min_range] = -np.inf
    # The rays' own beams follow the camera's pose, and are never finer than the scan's.
    scan = unknown_scan(config)
    beams = np.rint((scan.angles - rays.first_angle) / rays.beam_angle).astype(int)
    inside = (beams >= 0) & (beams < rays.beams)
    scan.ranges[inside] = ranges[beams[inside]]
    return replace(scan, range_max=range_max)


def unknown_scan(config: ObstacleConfig) -> Scan:
    """The beams that every scan has, whatever the camera and its pose, with all ranges unknown."""
    half = int(90 / config.beam_deg)
    step, ranges = math.radians(config.beam_deg), np.full(2 * half + 1, np.nan, np.float32)
    return Scan(ranges, -half * step, step, config.min_range, config.max_range)


@kernel
def _drop_ranges(state: Array, depth: Floats, reach: Floats, beam: Array, beams: int) -> Floats:
    ranges = np.full(beams, np.inf, np.float32)
    for i in range(state.shape[0]):
        for j in range(state.shape[1]):
            if state[i, j] == DROP:
                # The edge lies between this ray and the last on the floor: take the safe end.
                last = i
                for below in range(i + 1, min(i + _EDGE_SAMPLES, state.shape[0])):
                    if state[below, j] == FLOOR or state[below, j] == DROP:
                        last = below
                        break
                edge = min(depth[i, j] * reach[i, j], depth[last, j] * reach[last, j])
                ranges[beam[i, j]] = min(ranges[beam[i, j]], edge)
    return ranges


@kernel
def _mark_ranges(
    state: Array, depth: Floats, reach: Floats, beam: Array, beams: int, noise: float
) -> Floats:
    """The mean of the ranges within the noise of the least, which alone would always be short."""
    least = np.full(beams, np.inf, np.float32)
    for i in range(state.shape[0]):
        for j in range(state.shape[1]):
            if state[i, j] == OBSTACLE or state[i, j] == TOO_CLOSE:
                found = (
                    depth[i, j] * reach[i, j] if state[i, j] == OBSTACLE else np.float32(-np.inf)
                )
                least[np.uint32(beam[i, j])] = min(least[np.uint32(beam[i, j])], found)
    if noise < 1e-4:
        return least
    total, count = np.zeros(beams, np.float32), np.zeros(beams, np.float32)
    for i in range(state.shape[0]):
        for j in range(state.shape[1]):
            z, index = depth[i, j], np.uint32(beam[i, j])
            window = min(
                np.float32(_AVERAGED_DEVIATIONS * noise) * z * z, np.float32(_AVERAGED_SHARE) * z
            )
            if state[i, j] == OBSTACLE and (z - window) * reach[i, j] <= least[index]:
                total[index] += z * reach[i, j]
                count[index] += 1
    for each in range(beams):
        if count[each]:
            least[each] = total[each] / count[each]
    return least


@kernel
def _beam_reaches(
    state: Array, free: Floats, up: Floats, reach: Floats, beam: Array, beams: int, limits: Floats
) -> tuple[Floats, Floats]:
    """For each beam, how far the height band is in view, and how far it is known to be free."""
    height, highest, furthest = limits
    in_view, seen, free_until = (
        np.zeros(beams, np.float32),
        np.zeros(beams, np.float32),
        np.full(beams, np.inf, np.float32),
    )
    counted, missing = np.zeros(beams, np.float32), np.zeros(beams, np.float32)
    rows, columns = state.shape
    for i in range(rows):
        for j in range(columns):
            rise, index = up[i, j], np.uint32(beam[i, j])
            leaves = min((-height if rise < 0 else highest - height) / rise * reach[i, j], furthest)
            if state[i, j] == ROBOT or not leaves > 0:
                continue
            in_view[index] = max(in_view[index], leaves)
            counted[index] += 1
            known = free[i, j] * reach[i, j]
            if known != known:
                missing[index] += 1
                # A hole three samples across could hide something; a stray one could not.
                beside = (
                    free[i, max(j - 1, 0)],
                    free[i, min(j + 1, columns - 1)],
                    free[max(i - 1, 0), j],
                    free[min(i + 1, rows - 1), j],
                )
                if (
                    np.isnan(beside[0])
                    and np.isnan(beside[1])
                    and np.isnan(beside[2])
                    and np.isnan(beside[3])
                ):
                    free_until[index] = 0
            elif state[i, j] == FLOOR or known >= np.float32(_NEARLY) * leaves:
                seen[index] = max(seen[index], leaves)
            else:
                seen[index], free_until[index] = (
                    max(seen[index], known),
                    min(free_until[index], known),
                )
    for each in range(beams):
        seen[each] = (
            min(seen[each], free_until[each])
            if missing[each] <= _MOST_UNKNOWN_IN_A_BEAM * counted[each]
            else 0
        )
    return in_view, seen
