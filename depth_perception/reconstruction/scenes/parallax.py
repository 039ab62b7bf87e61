"""The scale of a guessed depth, from corners that two known poses triangulate."""

import math
from collections import deque

import numpy as np

from depth_perception.reconstruction.scenes.tracked_frame import TrackedFrame
from depth_perception.utils.arrays import Floats

_KEYFRAMES = 6
_KEYFRAME_STEP_M = 0.05
_LEAST_PARALLAX, _LARGEST_MISS = 0.03, 0.01
_FEWEST_CORNERS = 15
_LEAST_OVERLAP = 0.3
# Standard deviations: of a pose's angles, and of the log scale by the network and by the last keyframe.
_POSE_ERROR, _NETWORK_ERROR, _HANDOVER_ERROR = 0.01, 0.2, 0.04


class ParallaxScale:
    """A network's scale changes from frame to frame, which would smear the map.

    Three things tell a frame's scale, each weighed by its variance: the network, the last keyframe
    where they overlap, and triangulation.
    """

    def __init__(self) -> None:
        self._keyframes: deque[TrackedFrame] = deque(maxlen=_KEYFRAMES)
        self._variance = 0.0

    def __call__(self, tracked: TrackedFrame) -> float:
        """The factor for this depth."""
        opinions, is_new = [(0.0, _NETWORK_ERROR**2)], True
        if self._keyframes:
            last = self._keyframes[-1]
            overlap = tracked.overlap(last, np.linalg.inv(last.pose) @ tracked.pose)
            if overlap.share > _LEAST_OVERLAP:
                opinions.append(
                    (-np.log(np.median(overlap.ratios)), self._variance + _HANDOVER_ERROR**2)
                )
            moved = np.linalg.norm((tracked.pose - last.pose)[:3, 3])
            is_new = bool(moved > _KEYFRAME_STEP_M or overlap.share < 2 * _LEAST_OVERLAP)
            # The oldest has the most parallax.
            for keyframe in list(self._keyframes)[::2]:
                ratios, parallax = _triangulated(tracked, keyframe)
                if len(ratios) >= _FEWEST_CORNERS:
                    opinions.append(
                        (np.log(np.median(ratios)), (_POSE_ERROR / float(np.median(parallax))) ** 2)
                    )
        logs, variances = np.transpose(opinions)
        factor = math.exp(np.average(logs, weights=1 / variances))
        if is_new:
            tracked.depth *= np.float32(factor)
            self._keyframes.append(tracked)
            self._variance = 1 / np.sum(1 / variances)
        return factor


def _triangulated(tracked: TrackedFrame, other: TrackedFrame) -> tuple[Floats, Floats]:
    """For each matched corner that has parallax, its true depth over the guess, and that parallax."""
    here, there = tracked.matches(other)
    step = np.linalg.inv(other.pose) @ tracked.pose
    ours, theirs = (np.c_[slopes, np.ones(len(slopes))] for slopes in (here, there))
    theirs /= np.linalg.norm(theirs, axis=1, keepdims=True)
    # The point on our ray that is nearest to theirs.
    spread, offset = np.cross(ours @ step[:3, :3].T, theirs), np.cross(theirs, step[:3, 3])
    parallax, guess = np.linalg.norm(spread, axis=1), tracked.depth_along(here)
    with np.errstate(divide="ignore", invalid="ignore"):
        depth = np.einsum("ni,ni->n", spread, offset) / parallax**2
        miss = np.linalg.norm(depth[:, None] * spread - offset, axis=1) / depth
    good = (parallax > _LEAST_PARALLAX) & (depth > 0) & (miss < _LARGEST_MISS) & (guess > 0)
    return depth[good] / guess[good], parallax[good]
