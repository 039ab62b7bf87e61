"""Motion from a sensor's depth, by aligning two small images of inverse depth."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from depth_perception.camera import Camera
from depth_perception.objects.motion.base import Motion, improved_pose
from depth_perception.utils.arrays import Array, Floats, bare_kernel, kernel

# For each step, the relative error in depth beyond which a cell counts for less and less. It is for
# the usual depth, and grows with depth as a stereo camera's noise does.
_TOLERANCES = (0.3, 0.2, 0.1, 0.1, 0.05, 0.05, 0.03, 0.02, 0.015, 0.015, 0.015, 0.015)
_USUAL_DEPTH_M, _AGREEING, _LEAST_AGREEING_SHARE = 2.0, 0.03, 0.55
_FEWEST_CELLS = 4
# Neighbouring cells share their noise, and no number of them is surer than this share of the depth.
_CELLS_A_SAMPLE, _LEAST_SIGMA = 4, 0.0005
# By this factor the alignment is less sure than independent cells would make it.
_SHARED_NOISE = 3.0


@dataclass(frozen=True)
class DepthView:
    """Every `stride`th pixel of a frame, which `camera` describes. NaN is unknown."""

    camera: Camera
    stride: int
    inverse: Floats
    smooth: Floats

    @classmethod
    def of(cls, camera: Camera, stride: int, depth: Floats) -> "DepthView":
        known = np.isfinite(depth) & (depth > 0)
        inverse = np.divide(1, depth, out=np.zeros_like(depth), where=known)
        smooth = cv2.blur(inverse, (3, 3)) / cv2.blur(known.astype(np.float32), (3, 3)).clip(0.1)
        inverse[~known], smooth[smooth <= 1e-6] = np.nan, np.nan
        return cls(camera.decimated(stride), stride, inverse, smooth)


@dataclass(frozen=True)
class DepthMotion(Motion):
    before: DepthView
    now: DepthView

    def approaches(self, before: Floats, now: Floats) -> Floats:
        cells = _compare(
            self.before.inverse,
            self.now.inverse,
            np.linalg.inv(self.now_from_before),
            _intrinsics(self.now.camera),
        )
        windows = np.ceil(now[:, :4] / self.now.stride).clip(0).astype(int).tolist()
        approaches = np.tile([0, np.inf], (len(now), 1))
        for index, (left, top, right, bottom) in enumerate(windows):
            depth, earlier, nearer, gain = cells[:, top:bottom, left:right]
            own = (now[index, 4] <= depth) & (depth <= now[index, 5])
            own &= (before[index, 4] <= earlier) & (earlier <= before[index, 5])
            if np.count_nonzero(own) >= _FEWEST_CELLS:
                mean, sigma = _robust_mean(nearer[own], now[index, 4])
                approaches[index] = np.divide((mean, sigma), gain[own].mean())
        return approaches


def align_depth(before: DepthView, now: DepthView, pose: Floats) -> DepthMotion | None:
    """Start from `pose`. None if no motion of the camera explains much of the change."""
    intrinsics = _intrinsics(now.camera)
    for tolerance in _TOLERANCES:
        sums = np.zeros((6, 7))
        seen, agreeing = _add_equations(
            before.smooth, now.smooth, pose, intrinsics, tolerance, sums
        )
        pose, sigma, is_settled = improved_pose(pose, sums[:, :6], sums[:, 6])
        if is_settled and tolerance == _TOLERANCES[-1]:
            break
    if agreeing < max(_LEAST_AGREEING_SHARE * seen, _FEWEST_CELLS):
        return None
    return DepthMotion(pose, _SHARED_NOISE * sigma, before, now)


def _intrinsics(camera: Camera) -> Array:
    return np.array([camera.fx, camera.fy, camera.cx, camera.cy], float)


def _robust_mean(values: Floats, depth: float) -> tuple[float, float]:
    """With its sigma. A median would stick to the steps of a sensor's depth."""
    middle = len(values) // 2
    errors = np.abs(values - np.partition(values, middle)[middle])
    kept = values[errors <= 4 * np.partition(errors, middle)[middle] + 0.01 * depth]
    sigma = float(kept.std()) * math.sqrt(_CELLS_A_SAMPLE / len(kept))
    return float(kept.mean()), math.hypot(sigma, _LEAST_SIGMA * depth)


@bare_kernel
def _moved(
    row: int, column: int, depth: float, pose: Floats, intrinsics: Floats
) -> tuple[float, float, float]:
    """A cell's point in another frame, as x/z, y/z and z."""
    x = (column - intrinsics[2]) / intrinsics[0] * depth
    y = (row - intrinsics[3]) / intrinsics[1] * depth
    z = pose[2, 0] * x + pose[2, 1] * y + pose[2, 2] * depth + pose[2, 3]
    return (
        (pose[0, 0] * x + pose[0, 1] * y + pose[0, 2] * depth + pose[0, 3]) / z,
        (pose[1, 0] * x + pose[1, 1] * y + pose[1, 2] * depth + pose[1, 3]) / z,
        z,
    )


@bare_kernel
def _gentler(back: float, ahead: float) -> float:
    """Of the slopes on a cell's two sides, the one that does not cross an edge or a hole."""
    if math.isnan(back) or math.isnan(ahead) or back * ahead <= 0:
        return 0.0
    return back if abs(back) < abs(ahead) else ahead


@bare_kernel
def _surface(inverse: Floats, x: float, y: float, intrinsics: Floats) -> tuple[float, float, float]:
    """The inverse depth along a ray, or NaN, and its derivatives by x/z and y/z."""
    u, v = x * intrinsics[0] + intrinsics[2], y * intrinsics[1] + intrinsics[3]
    if not (0.5 < u < inverse.shape[1] - 1.5 and 0.5 < v < inverse.shape[0] - 1.5):
        return math.nan, 0.0, 0.0
    i, j = int(v + 0.5), int(u + 0.5)
    value = float(inverse[i, j])
    across = _gentler(value - inverse[i, j - 1], inverse[i, j + 1] - value)
    down = _gentler(value - inverse[i - 1, j], inverse[i + 1, j] - value)
    return value + across * (u - j) + down * (v - i), across * intrinsics[0], down * intrinsics[1]


@bare_kernel
def _add_equations(
    before: Floats, now: Floats, pose: Floats, intrinsics: Floats, tolerance: float, sums: Floats
) -> tuple[int, int]:
    """`sums` gets the Hessian, with the gradient beside it. Counts the cells seen, and agreeing."""
    seen = agreeing = 0
    for row in range(0, before.shape[0], 2):
        for column in range(0, before.shape[1], 2):
            x, y, z = _moved(row, column, 1 / before[row, column], pose, intrinsics)
            value, by_x, by_y = _surface(now, x, y, intrinsics)
            if not (value > 0 and z > 0):
                continue
            error, noise = value * z - 1, z / _USUAL_DEPTH_M
            seen, agreeing = seen + 1, agreeing + (abs(error) < _AGREEING * max(noise, 1))
            # The surface's normal, scaled so that a step along it is the change in `error`.
            a, b, c = by_x, by_y, value - x * by_x - y * by_y
            terms = (z * (y * c - b), z * (a - x * c), z * (x * b - y * a), a, b, c, -error)
            slant = z * z * (by_x * by_x + by_y * by_y) / intrinsics[0] ** 2
            allowed = (tolerance * noise) ** 2 + 2 * slant
            weight = allowed / (allowed + error * error) ** 2
            for m in range(6):
                for n in range(7):
                    sums[m, n] += weight * terms[m] * terms[n]
    return seen, agreeing


@kernel
def _compare(before: Floats, now: Floats, before_from_now: Floats, intrinsics: Floats) -> Floats:
    """(4, h, w): each cell's depth, the earlier depth along its ray, how much nearer it is than a
    still surface would be, and that for each metre of motion along z. NaN on a surface that is seen
    edge-on from along z, which shows no such motion.
    """
    cells = np.full((4, now.shape[0], now.shape[1]), np.nan, np.float32)
    for row in range(now.shape[0]):
        for column in range(now.shape[1]):
            depth = 1 / now[row, column]
            x, y, z = _moved(row, column, depth, before_from_now, intrinsics)
            value, by_x, by_y = _surface(before, x, y, intrinsics)
            gain = 1 - (x * by_x + y * by_y) / value
            if 0.4 < gain < 2:
                cells[0, row, column], cells[1, row, column] = depth, 1 / value
                cells[2, row, column], cells[3, row, column] = 1 / value - z, gain
    return cells
