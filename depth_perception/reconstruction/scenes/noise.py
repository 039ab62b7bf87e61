"""How far a frame's depth may lie from the map's surface."""

from collections import deque

import cv2
import numpy as np

from depth_perception.backends.denoising.bands import noise_level
from depth_perception.camera import Camera
from depth_perception.frame import UNCALIBRATED_SIGMA
from depth_perception.geometry.poses import transform_points
from depth_perception.result import Result
from depth_perception.utils.arrays import Floats, median

_LEAST = np.float32(0.002)
# The rest of a network's error is the same in neighbouring frames, and so makes no layers.
_UNSHARED = np.float32(0.6)
_CELLS_ACROSS, _LEAST_SAMPLES = 80, 50
# Neighbouring frames share much of their poses' error, so older ones are asked too.
_REMEMBERED, _COMPARE_EVERY = 9, 4
_FIRST_WOBBLE, _MOST_WOBBLE = 0.004, 0.03
_UNKNOWN_SLANT, _STEEPEST_SLANT = 3.0, 6.0


class DepthNoise:
    """One image shows a sensor's noise. The errors of poses, lens and timing show only between frames.

    Those act as a small turn of the camera, the *wobble*, which moves a slanted surface most.
    """

    def __init__(self) -> None:
        self._earlier: deque[tuple[Floats, Camera, Floats]] = deque(maxlen=_REMEMBERED)
        self._wobble = _FIRST_WOBBLE

    def __call__(self, result: Result, depth: Floats, pose: Floats) -> Floats:
        """(H, W) deviations of the result's trusted `depth`, as shares of it."""
        estimate, sigma = result.estimate, result.estimate.sigma
        if result.is_monocular:
            sigma = np.full_like(depth, UNCALIBRATED_SIGMA) if sigma is None else sigma
            return np.fmax(sigma * _UNSHARED, _LEAST)
        camera = estimate.camera
        stride = max(camera.width // _CELLS_ACROSS, 1)
        cells = camera.resized(camera.width // stride, max(camera.height // stride, 1))
        coarse = cv2.resize(depth, cells.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        coarse[coarse == 0] = np.nan
        leverage = 1 + _slant(coarse, cells)
        self._measure_wobble(coarse, leverage, cells, pose)
        self._earlier.append((depth, camera, np.linalg.inv(pose)))
        with np.errstate(divide="ignore"):
            constant, slope = noise_level(1 / depth)
        unseen = leverage * np.float32(self._wobble) + slope + _LEAST
        share = cv2.scaleAdd(depth, float(constant), cv2.resize(unseen, depth.shape[::-1]))
        return share if sigma is None else np.where(estimate.measured, share, np.fmax(share, sigma))

    def _measure_wobble(self, depth: Floats, leverage: Floats, cells: Camera, pose: Floats) -> None:
        """It keeps its value if earlier frames saw too little of this one."""
        (x, y), z = cells.slopes(), depth[::2, ::2]
        known = np.isfinite(z)
        points = np.stack([x[::2] * z, y[::2, None] * z, z], axis=-1)[known]
        levers, turns = leverage[::2, ::2][known], np.empty(0)
        for earlier, camera, from_world in list(self._earlier)[::-_COMPARE_EVERY]:
            seen = transform_points(from_world @ pose, points) @ camera.matrix.T
            pixels = np.rint(seen[:, :2] / np.maximum(seen[:, 2:], 1e-6))
            inside = (seen[:, 2] > 0) & ((pixels >= 0) & (pixels < earlier.shape[::-1])).all(axis=1)
            columns, rows = pixels[inside].astype(int).T
            found = earlier[rows, columns]
            turns = np.r_[turns, (np.abs(found / seen[inside, 2] - 1) / levers[inside])[found > 0]]
        if len(turns) >= _LEAST_SAMPLES:
            self._wobble = min(median(turns), _MOST_WOBBLE)


def _slant(depth: Floats, camera: Camera) -> Floats:
    """The tangent of the angle at which rays meet the surface. At a jump, the gentler side counts."""
    logs = np.pad(np.log(depth), 1, constant_values=np.nan)
    across, down = np.abs(np.diff(logs[1:-1], axis=1)), np.abs(np.diff(logs[:, 1:-1], axis=0))
    slant = np.hypot(
        np.fmin(across[:, 1:], across[:, :-1]) * np.float32(camera.fx),
        np.fmin(down[1:], down[:-1]) * np.float32(camera.fy),
    )
    slant[np.isnan(slant)] = _UNKNOWN_SLANT
    return cv2.blur(np.minimum(slant, np.float32(_STEEPEST_SLANT)), (3, 3))
