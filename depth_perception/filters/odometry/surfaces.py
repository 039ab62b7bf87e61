"""The guessed surface at each corner, and how a step of the camera moves and deforms its patch."""

import math

import numpy as np

from depth_perception.camera import Camera
from depth_perception.utils.arrays import Floats, kernel

_REACH_PX = 3
BESIDE = _REACH_PX * np.array([[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1]])
"""The pixels, relative to a corner, at which the depth is looked up."""

# A patch that changes by more than this share in one step is lost anyway.
_LARGEST_CHANGE = 0.4


@kernel
def describe_surfaces(depths: Floats) -> Floats:
    """From the (5, N) depths at `BESIDE` to (N, 3).

    A row holds the corner's depth, or 0 if that is unknown, and the shares by which its inverse
    grows with a pixel across and a pixel down.
    """
    surfaces = np.zeros((depths.shape[1], 3))
    for n in range(len(surfaces)):
        own, nearest, steepest = depths[0, n], np.inf, 1.0
        if not 0 < own < np.inf:
            continue
        for axis in range(2):
            ahead, behind = own / depths[1 + axis, n] - 1, 1 - own / depths[3 + axis, n]
            if ahead * behind > 0:
                # Beside an outline, only the gentler side is the corner's own surface.
                tilt = min(abs(ahead), abs(behind), 1.0)
                surfaces[n, 1 + axis] = math.copysign(tilt, ahead) / _REACH_PX
                steepest = max(steepest, 1 + tilt)
        for depth in depths[:, n]:
            if 0 < depth < nearest:
                nearest = depth
        # An outline moves with the nearer of its two surfaces.
        surfaces[n, 0] = min(own, nearest * steepest)
    return surfaces


def predict(
    camera: Camera, pixels: Floats, surfaces: Floats, step: Floats, factor: float
) -> tuple[Floats, Floats]:
    """Where (N, 2) pixels go, and (N, 2, 2) from a small step there to the same here.

    `step` is (4, 4) next_from_present in metres, and `factor` the metres in a unit of depth.
    """
    matrix = camera.matrix
    turn, shift = matrix @ step[:3, :3] @ np.linalg.inv(matrix), matrix @ step[:3, 3] / factor
    return _project(pixels, surfaces, turn, shift)


@kernel
def _project(
    pixels: Floats, surfaces: Floats, turn: Floats, shift: Floats
) -> tuple[Floats, Floats]:
    moved, warps = np.empty_like(pixels), np.empty((len(pixels), 2, 2))
    point, forward = np.empty(3), np.empty((2, 2))
    for n in range(len(pixels)):
        nearness = 1 / surfaces[n, 0]
        for i in range(3):
            point[i] = turn[i, 0] * pixels[n, 0] + turn[i, 1] * pixels[n, 1] + turn[i, 2]
            point[i] += nearness * shift[i]
        z = max(point[2], 1e-3)
        for i in range(2):
            moved[n, i] = point[i] / z
            for j in range(2):
                tilt = nearness * surfaces[n, 1 + j]
                slope = turn[i, j] + tilt * shift[i] - moved[n, i] * (turn[2, j] + tilt * shift[2])
                change = min(max(slope / z - (i == j), -_LARGEST_CHANGE), _LARGEST_CHANGE)
                forward[i, j] = (i == j) + change
        area = forward[0, 0] * forward[1, 1] - forward[0, 1] * forward[1, 0]
        warps[n, 0, 0], warps[n, 0, 1] = forward[1, 1] / area, -forward[0, 1] / area
        warps[n, 1, 0], warps[n, 1, 1] = -forward[1, 0] / area, forward[0, 0] / area
    return moved, warps
