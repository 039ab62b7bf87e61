"""Finding the floor in depth, at any scale."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from depth_perception.camera import Camera
from depth_perception.utils.arrays import Array, Floats, Mask, kernel

_HYPOTHESES = 160
# The least share of the image that a floor fills.
_LEAST_SHARE = 0.03
# A plane is a table if this share of the points lies beneath it by that share of the camera's height.
_MOST_BELOW, _FAR_BELOW = 0.05, 0.25
# Keeps a single row of inliers from making the fit singular.
_RIDGE = 1e-9 * np.eye(3)


@dataclass(frozen=True)
class Plane:
    up: Floats
    """The unit normal in the optical frame."""
    height: float
    """Of the camera, in the depth's own units."""
    inliers: Mask


def fit_floor(
    depth: Floats,
    camera: Camera,
    candidates: Mask,
    expected_up: Floats,
    max_tilt_deg: float,
    tolerance: float,
    heights: tuple[float, float] | None = None,
) -> Plane | None:
    """Find the floor by RANSAC and least squares in inverse depth.

    Args:
        depth: (h, w) along z, in any unit, on a grid some 50 cells wide.
        camera: The pinhole camera of that grid.
        candidates: (h, w) bool, true where the floor may be.
        expected_up: (3,) unit vector in the optical frame.
        max_tilt_deg: How far the floor's normal may be from `expected_up`.
        tolerance: How far an inlier may be from the plane, as a share of the camera's height.
        heights: The least and the greatest height of the camera, in the unit of `depth`. Without
            them, a plane with much beneath it is a table, and is passed over.

    Returns:
        The best-supported plane, or None.
    """
    x, y = _rays(camera)
    depth = np.where(np.isfinite(depth), depth, np.float32(np.nan))
    usable = np.where(candidates, depth, np.float32(np.nan))
    # The robot stands on what the bottom of the image shows.
    votes = np.linspace(1, 3, len(depth), dtype=np.float32).repeat(depth.shape[1])
    most_below = math.inf if heights else _MOST_BELOW * np.count_nonzero(depth == depth)
    limits = np.array(
        [math.cos(math.radians(max_tilt_deg)), tolerance, most_below, *(heights or (0, math.inf))]
    )
    plane = _best_plane(usable, depth.ravel(), x, y, votes, expected_up.astype(float), limits)
    inliers, band = np.empty(depth.size, bool), tolerance
    for _ in range(3):
        moments, misfit = _gather(inliers, usable.ravel(), x, y, plane, band)
        if moments[2, 2] < max(_LEAST_SHARE * depth.size, 6):
            return None
        plane = np.linalg.solve(moments[:, :3] + _RIDGE, moments[:, 3])
        # The band narrows to the noise, which sheds the foot of each wall.
        band = min(tolerance, max(4 * misfit, tolerance / 10))
    height = 1 / float(np.linalg.norm(plane))
    up = -plane * height
    return Plane(up, height, inliers.reshape(depth.shape)) if up @ expected_up > limits[0] else None


@functools.lru_cache(maxsize=4)
def _rays(camera: Camera) -> tuple[Floats, Floats]:
    x, y = np.meshgrid(*camera.slopes())
    return x.ravel(), y.ravel()


@kernel
def _gather(
    inliers: Mask, depth: Floats, x: Floats, y: Floats, plane: Floats, band: float
) -> tuple[Floats, float]:
    """Mark the inliers; give their (3, 4) normal equations in inverse depth, and their mean misfit."""
    moments, misfits = np.zeros((3, 4)), 0.0
    for index in range(len(depth)):
        terms = (1.0 * x[index], 1.0 * y[index], 1.0, 1.0 / depth[index])
        misfit = abs((plane[0] * terms[0] + plane[1] * terms[1] + plane[2]) * depth[index] - 1)
        inliers[index] = misfit < band
        if misfit < band:
            misfits += misfit
            for i in range(3):
                for j in range(4):
                    moments[i, j] += terms[i] * terms[j]
    return moments, misfits / max(moments[2, 2], 1)


@kernel
def _best_plane(
    usable: Floats, depth: Floats, x: Floats, y: Floats, votes: Floats, up: Floats, limits: Floats
) -> Array:
    """RANSAC for p in p . point = 1. Neighbouring cells are tried, which a small floor has too."""
    least_cosine, tolerance, most_below, lowest, highest = limits
    rows, columns = usable.shape
    flat, best, most = usable.ravel(), np.zeros(3), np.float32(0)
    tried = 0
    for attempt in range(40 * _HYPOTHESES):
        # A low-discrepancy sequence: even cover, and the same plane for the same image.
        row, column = (
            int(attempt * 0.7548776662 % 1 * rows),
            int(attempt * 0.5698402910 % 1 * columns),
        )
        reach = 2 + 3 * (attempt % 3)
        first = row * columns + column
        beside = first + (reach if column < columns // 2 else -reach)
        above = first - columns * min(reach // 2, row)
        if not (
            0 <= beside < len(flat)
            and above < first
            and flat[first] + flat[beside] + flat[above] > 0
        ):
            continue
        a = (1 / flat[beside] - 1 / flat[first]) / (x[beside] - x[first])
        b = (1 / flat[above] - 1 / flat[first]) / (y[above] - y[first])
        c = 1 / flat[first] - a * x[first] - b * y[first]
        height = 1 / math.sqrt(a * a + b * b + c * c)
        if not (
            -(a * up[0] + b * up[1] + c * up[2]) * height > least_cosine
            and lowest <= height <= highest
        ):
            continue
        support = below = np.float32(0)
        for index in range(len(flat)):
            inverse = np.float32(a) * x[index] + np.float32(b) * y[index] + np.float32(c)
            support += votes[index] * np.float32(
                abs(inverse * flat[index] - np.float32(1)) < np.float32(tolerance)
            )
            below += np.float32(inverse * depth[index] > np.float32(1 + _FAR_BELOW))
        if support > most and below <= most_below:
            most, best[0], best[1], best[2] = support, a, b, c
        tried += 1
        if tried == _HYPOTHESES:
            break
    return best
