"""The motion of a stream, measured against a recent keyframe by whichever way suits it."""

from dataclasses import dataclass

import numpy as np

from depth_perception.filters.odometry.corners import TRACKING_SIDE
from depth_perception.frame import Estimate
from depth_perception.objects.motion.base import Motion
from depth_perception.objects.motion.from_colour import ColourView, align_colour, turn_between
from depth_perception.objects.motion.from_depth import DepthView, align_depth
from depth_perception.utils.arrays import Floats, Mask

# Between neighbouring frames, an object moves by less than the noise of its depth.
_KEYFRAME_S = 0.125
# With less of the image measured, as by a lidar, colour tells more.
_DENSE_SHARE = 0.25
_SMALLEST_SIDE = 32

_View = DepthView | ColourView | None


@dataclass(frozen=True)
class Step:
    """From one frame to the next.

    Attributes:
        seconds: 0 for a stream's first frame.
        now_from_before: (4, 4) between the optical frames, or None if the frames do not tell.
        is_keyframe: Whether the next frames are measured against this one.
        motion: At a keyframe, the motion since the keyframe before, if that is known.
        motion_s: The seconds that `motion` took.
    """

    seconds: float = 0.0
    now_from_before: Floats | None = None
    is_keyframe: bool = True
    motion: Motion | None = None
    motion_s: float = 0.0


class KeyframeMotion:
    def __init__(self) -> None:
        self._key: _View = None
        self._before: _View = None
        self._before_from_key: Floats = np.eye(4)
        self._last_step: Floats = np.eye(4)
        self._key_age_s = 0.0

    def update(self, estimate: Estimate, robot: Mask, stride: int, seconds: float) -> Step:
        """`robot` is (H, W), true on the robot itself. Depth is taken at every `stride`th pixel."""
        view, self._key_age_s = _view_of(estimate, robot, stride), self._key_age_s + seconds
        step, motion = Step(seconds), self._align(view)
        self._before, self._last_step = view, np.eye(4)
        if motion:
            now_from_before = motion.now_from_before @ np.linalg.inv(self._before_from_key)
            self._last_step = now_from_before
            if self._key_age_s < _KEYFRAME_S:
                self._before_from_key = motion.now_from_before
                return Step(seconds, now_from_before, is_keyframe=False)
            step = Step(seconds, now_from_before, True, motion, self._key_age_s)
        self._key, self._before_from_key, self._key_age_s = view, np.eye(4), 0.0
        return step

    def _align(self, view: _View) -> Motion | None:
        key, before, pose = self._key, self._before, self._before_from_key
        if isinstance(key, DepthView) and isinstance(view, DepthView):
            return align_depth(key, view, self._last_step @ pose)
        if isinstance(key, ColourView) and isinstance(view, ColourView):
            assert isinstance(before, ColourView)
            return align_colour(key, view, turn_between(before, view) @ pose)
        return None


def _view_of(estimate: Estimate, robot: Mask, stride: int) -> _View:
    camera, grid, unknown = estimate.camera, np.s_[::stride, ::stride], np.float32(np.nan)
    measured = estimate.measured[grid] & ~robot[grid] & np.isfinite(estimate.depth[grid])
    if estimate.rgb is None or measured.mean() >= _DENSE_SHARE:
        return DepthView.of(camera, stride, np.where(measured, estimate.depth[grid], unknown))
    if min(camera.reduced_to(TRACKING_SIDE).shape) < _SMALLEST_SIDE:
        return None
    depth = np.where(robot, unknown, estimate.depth) if robot.any() else estimate.depth
    return ColourView(camera, estimate.rgb, depth)
