"""Steadying depth while the camera moves: the last frame's depth, carried along, corrects this one's.

The correction is a smooth factor, so outlines are always the newest frame's.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from depth_perception.camera import Camera
from depth_perception.camera.view import downsample, resize_nearest
from depth_perception.frame import Estimate
from depth_perception.geometry.masks import dilate
from depth_perception.utils.arrays import Bytes, Floats, Mask, kernel

# Pixels along the longer side: where motion is measured, and where depth is compared.
_TRACKING_SIDE, _CELLS, _SMALLEST_SIDE = 160, 80, 32
_KEPT_SHARE = 0.85
_SMOOTHING_CELLS = 7
# In log depth: the most that the whole image is corrected by, and a part of it. An anchor knows
# the scale better than the frames before do.
_MOST_OVERALL, _MOST_IF_ANCHORED, _MOST_LOCAL = 0.15, 0.03, 0.03
# In log depth too: what counts as another surface, and what is no longer worth applying.
_JUMP, _NEGLIGIBLE = 0.3, 0.001
# In grey levels: a change that the camera's motion does not explain, and the faintest texture.
_CHANGE, _TEXTURE = 10.0, 6
_CELLS_AROUND_A_CHANGE = 2
_FEWEST_WITNESSES = 30

MotionBetween = Callable[[Camera, Bytes, Floats, Bytes], Floats | None]
"""From a camera, an image, its depth and the next image, to (4, 4) `now_from_before` or None."""


@dataclass(frozen=True)
class _Seen:
    rgb: Bytes
    grey: Floats
    depth: Floats


class MovingFilter:
    """An approach by the camera is predicted, and so has no lag. Nor has one that the picture shows.

    Any other stays within 3% of the frame's own depth, at the scale of the rest of the scene.
    """

    def __init__(self, motion_between: MotionBetween) -> None:
        self._motion_between = motion_between
        self._before: _Seen | None = None
        self._correction: Floats | None = None

    def update(
        self, estimate: Estimate, own: Floats, robot: Mask, saw_change: bool, is_anchored: bool
    ) -> Floats:
        """The estimate's (H, W) metres, steadied.

        Args:
            estimate: With its colour image, and perhaps averaged by a `TemporalFilter` already.
            own: (H, W) metres before that, so that the two filters' lags do not add up.
            robot: (H, W), true on the robot itself, which moves with the camera.
            saw_change: If not, no time is spent on measuring motion.
            is_anchored: Whether an anchor has set the scale.
        """
        camera, depth, rgb = estimate.camera, estimate.depth, estimate.rgb
        tracked, grid = _small_cameras(camera)
        if rgb is None or min(tracked.shape) < _SMALLEST_SIDE:
            return depth
        rgb = downsample(rgb, tracked.width, tracked.height)
        grey = downsample(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), grid.width, grid.height)
        cells = resize_nearest(depth, grid)
        is_scene = (cells > 0) & (cells < np.inf) & ~resize_nearest(robot, grid)
        cells = np.where(is_scene, cells, np.float32(np.nan))
        now = _Seen(rgb, cv2.GaussianBlur(grey.astype(np.float32), (3, 3), 0), cells)
        if saw_change:
            lags = np.log(np.fmax(cells / resize_nearest(own, grid), 1))
            most = _MOST_IF_ANCHORED if is_anchored else _MOST_OVERALL
            self._correction = self._follow(tracked, grid, now, lags, most)
        else:
            self._correction = self._fade()
        if self._correction is None:
            self._before = now
            return depth
        factors = np.exp(self._correction)
        self._before = _Seen(rgb, now.grey, cells * factors)
        steadied: Floats = cv2.resize(factors, (camera.width, camera.height))
        steadied *= depth
        return steadied

    def _fade(self) -> Floats | None:
        """Dropping the correction as the camera stops would be a flicker of its own."""
        if self._correction is None or np.abs(self._correction).max() < _NEGLIGIBLE:
            return None
        return self._correction * np.float32(_KEPT_SHARE)

    def _follow(
        self, tracked: Camera, grid: Camera, now: _Seen, lags: Floats, most_overall: float
    ) -> Floats | None:
        """Each cell's correction of log depth; None if the two frames cannot be compared."""
        if (before := self._before) is None:
            return None
        depth = resize_nearest(before.depth, tracked)
        if (pose := self._motion_between(tracked, before.rgb, depth, now.rgb)) is None:
            return None
        columns, rows, depths = _seen_from(np.linalg.inv(pose), grid.matrix, now.depth)
        old_depths, old_grey = (
            cv2.remap(image, columns, rows, cv2.INTER_LINEAR, borderValue=(np.nan,))
            for image in (before.depth, before.grey)
        )
        gaps, change = np.log(old_depths / depths), old_grey - now.grey
        known = np.isfinite(gaps)
        if not known.any():
            return None
        # The median is the change of exposure.
        changed = np.abs(change - _median(change[known])) > _CHANGE
        changed = dilate(changed, _CELLS_AROUND_A_CHANGE)
        # A bare surface may have come nearer unseen, so it has no say in the overall scale.
        witnesses = gaps[known & ~changed & _textured(now.grey)]
        if len(witnesses) < _FEWEST_WITNESSES or abs(overall := _median(witnesses)) > _JUMP:
            return None
        local = _KEPT_SHARE * _smoothed(np.where(known, gaps - overall, np.float32(0)), known)
        farthest = np.where(changed, np.float32(0), (_MOST_LOCAL - lags).clip(0))
        overall = np.float32(np.clip(_KEPT_SHARE * overall, -most_overall, most_overall))
        correction: Floats = local.clip(-_MOST_LOCAL, farthest) + overall
        return correction


@functools.lru_cache(4)
def _small_cameras(camera: Camera) -> tuple[Camera, Camera]:
    return camera.reduced_to(_TRACKING_SIDE), camera.reduced_to(_CELLS)


def _median(values: Floats) -> np.float32:
    """Several times as fast as NumPy's on so few values."""
    return np.float32(np.partition(values, len(values) // 2)[len(values) // 2])


def _textured(grey: Floats) -> Mask:
    spread = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return np.greater(spread, _TEXTURE)


def _smoothed(gaps: Floats, known: Mask) -> Floats:
    """The mean around each cell, in which other surfaces count for little. 0 where none is known."""
    weights, size = known / (1 + (gaps / _JUMP) ** 2) ** 2, (_SMOOTHING_CELLS,) * 2
    return cv2.blur(weights * gaps, size) / (cv2.blur(weights, size) + np.float32(0.02))


@kernel
def _seen_from(pose: Floats, matrix: Floats, depth: Floats) -> Floats:
    """(3, H, W): each pixel's column, row and depth after `pose`; outside the image if it has none."""
    seen = np.empty((3, *depth.shape), np.float32)
    fx, fy, cx, cy = matrix[0, 0], matrix[1, 1], matrix[0, 2], matrix[1, 2]
    for row, column in np.ndindex(depth.shape):
        z = depth[row, column]
        x, y = z * (column - cx) / fx, z * (row - cy) / fy
        across = pose[0, 0] * x + pose[0, 1] * y + pose[0, 2] * z + pose[0, 3]
        down = pose[1, 0] * x + pose[1, 1] * y + pose[1, 2] * z + pose[1, 3]
        ahead = pose[2, 0] * x + pose[2, 1] * y + pose[2, 2] * z + pose[2, 3]
        is_ahead = ahead > 0.01
        seen[0, row, column] = fx * across / ahead + cx if is_ahead else -2
        seen[1, row, column] = fy * down / ahead + cy if is_ahead else -2
        seen[2, row, column] = ahead if is_ahead else np.nan
    return seen
