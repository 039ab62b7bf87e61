"""The camera's pose from its own images: matched corners first, then Open3D's dense RGB-D alignment."""

from collections import deque
from typing import Any

import cv2
import numpy as np

from depth_perception.geometry.poses import mounted_pose, rotation_pose
from depth_perception.reconstruction.scenes.tracked_frame import TrackedFrame
from depth_perception.rendering.casting import load_open3d
from depth_perception.utils.arrays import Floats

_KEYFRAMES, _TRIED = 200, 3
_ITERATIONS = (10, 6, 4)
"""From the coarsest level to the finest."""
_FEWEST_MATCHES = 12
_MATCH_ERROR = 0.006
_NEW_KEYFRAME_BELOW, _LEAST_OVERLAP = 0.75, 0.25
_LEAST_AGREEMENT, _LEAST_LIKENESS = 0.75, 0.6
_SENSOR_TOLERANCE, _GUESS_TOLERANCE = 0.03, 0.15
_HANDED_OVER = 0.9
"""Of a keyframe's scale to a guess. The rest is the network's own, so that scale cannot drift away."""


class Odometry:
    """The world is the first camera's body: x forward and z up. Frames are placed against keyframes."""

    def __init__(self) -> None:
        self._keyframes: deque[TrackedFrame] = deque(maxlen=_KEYFRAMES)
        self._last: TrackedFrame | None = None
        self._losses = 0

    def __call__(self, tracked: TrackedFrame, is_monocular: bool) -> float | None:
        """Set `tracked.pose`, and return the factor that fits a guess to the map. None if it is lost."""
        if self._last is None:
            tracked.pose, self._last = mounted_pose(0.0), tracked
            self._keyframes.append(tracked)
            return 1.0
        for keyframe in self._candidates(self._last):
            if placed := self._place(tracked, keyframe, self._last.pose, is_monocular):
                factor, overlap = placed
                tracked.depth *= np.float32(factor)
                if overlap < _NEW_KEYFRAME_BELOW or keyframe not in self._keyframes:
                    self._keyframes.append(tracked)
                self._last, self._losses = tracked, 0
                return factor
        self._losses += 1
        return None

    def _candidates(self, last: TrackedFrame) -> list[TrackedFrame]:
        """The nearest keyframes, then the last frame; and while lost, each of the others in turn."""

        def remoteness(keyframe: TrackedFrame) -> float:
            return float(np.linalg.norm((keyframe.pose - last.pose)[:3, 2:]))

        nearest = sorted(self._keyframes, key=remoteness)
        others = nearest[_TRIED:] if self._losses else []
        turn = range(self._losses * _TRIED, (self._losses + 1) * _TRIED) if others else ()
        return list(
            dict.fromkeys([*nearest[:_TRIED], last, *(others[n % len(others)] for n in turn)])
        )

    def _place(
        self, tracked: TrackedFrame, keyframe: TrackedFrame, last_pose: Floats, is_monocular: bool
    ) -> tuple[float, float] | None:
        step = _step_by_corners(tracked, keyframe)
        if not is_monocular and tracked.camera == keyframe.camera:
            # With no corners to go by, a camera that was lost could settle on any flat wall.
            start = (
                np.linalg.inv(keyframe.pose) @ last_pose
                if step is None and not self._losses
                else step
            )
            step = None if start is None else _refined(tracked, keyframe, start)
        if step is None:
            return None
        overlap = tracked.overlap(keyframe, step)
        if overlap.share < _LEAST_OVERLAP or overlap.likeness < _LEAST_LIKENESS:
            return None
        factor = float(np.median(overlap.ratios)) ** -_HANDED_OVER if is_monocular else 1.0
        tolerance = _GUESS_TOLERANCE if is_monocular else _SENSOR_TOLERANCE
        if np.mean(np.abs(overlap.ratios * factor - 1) < tolerance) < _LEAST_AGREEMENT:
            return None
        tracked.pose = keyframe.pose @ step
        return factor, overlap.share


def _step_by_corners(tracked: TrackedFrame, keyframe: TrackedFrame) -> Floats | None:
    """keyframe_from_sight."""
    here, there = tracked.matches(keyframe)
    depth = keyframe.depth_along(there)
    if np.count_nonzero(depth) < _FEWEST_MATCHES:
        return None
    points = (np.c_[there, np.ones(len(there))] * depth[:, None])[depth > 0]
    found, turn, shift, inliers = cv2.solvePnPRansac(
        points,
        here[depth > 0],
        np.eye(3),
        None,
        iterationsCount=200,
        reprojectionError=_MATCH_ERROR,
    )
    if not found or len(inliers) < _FEWEST_MATCHES:
        return None
    pose = rotation_pose(turn)
    pose[:3, 3] = shift.ravel()
    return np.linalg.inv(pose)


def _refined(tracked: TrackedFrame, keyframe: TrackedFrame, start: Floats) -> Floats | None:
    open3d = load_open3d()
    tensor, geometry, odometry = open3d.core.Tensor, open3d.t.geometry, open3d.t.pipelines.odometry

    def image(each: TrackedFrame) -> Any:
        return geometry.RGBDImage(
            geometry.Image(tensor(each.rgb)), geometry.Image(tensor(each.depth))
        )

    try:
        result = odometry.rgbd_odometry_multi_scale(
            image(tracked),
            image(keyframe),
            tensor(tracked.camera.matrix),
            tensor(start),
            depth_scale=1.0,
            depth_max=float("inf"),
            criteria_list=[odometry.OdometryConvergenceCriteria(count) for count in _ITERATIONS],
            method=odometry.Method.Hybrid,
        )
    except RuntimeError:  # Nothing in view pins the camera down.
        return None
    return result.transformation.numpy()
