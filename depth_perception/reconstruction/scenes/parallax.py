"""The scale of a guessed depth, from corners that two known poses triangulate."""

from collections import deque

import numpy as np

from depth_perception.arrays import Floats
from depth_perception.reconstruction.scenes.sights import Sight

_KEYFRAMES = 4
_KEYFRAME_STEP_M = 0.05
_LEAST_PARALLAX = 0.03
_LARGEST_MISS = 0.01
_FEWEST_CORNERS = 15
_LEAST_OVERLAP = 0.3


class ParallaxScale:
    """A network's scale changes from frame to frame, which would smear the map."""

    def __init__(self) -> None:
        self._keyframes: deque[Sight] = deque(maxlen=_KEYFRAMES)

    def __call__(self, sight: Sight) -> float:
        """The factor for this depth. Without parallax, the one that fits it to the last keyframe."""
        factor, last = 1.0, self._keyframes[-1] if self._keyframes else None
        is_new = last is None
        if last is not None:
            ratios = np.concatenate([_triangulated(sight, each) for each in self._keyframes])
            overlap = sight.overlap(last, np.linalg.inv(last.pose) @ sight.pose)
            if len(ratios) >= _FEWEST_CORNERS:
                factor = float(np.median(ratios))
            elif overlap.share > _LEAST_OVERLAP:
                factor = 1 / float(np.median(overlap.ratios))
            moved = np.linalg.norm((sight.pose - last.pose)[:3, 3])
            is_new = bool(moved > _KEYFRAME_STEP_M or overlap.share < 2 * _LEAST_OVERLAP)
        if is_new:
            sight.depth *= np.float32(factor)
            self._keyframes.append(sight)
        return factor


def _triangulated(sight: Sight, other: Sight) -> Floats:
    """For each matched corner that has parallax, its true depth over the guess."""
    here, there = sight.matches(other)
    step = np.linalg.inv(other.pose) @ sight.pose
    ours, theirs = (np.c_[slopes, np.ones(len(slopes))] for slopes in (here, there))
    theirs /= np.linalg.norm(theirs, axis=1, keepdims=True)
    # The point on our ray that is nearest to theirs.
    spread, offset = np.cross(ours @ step[:3, :3].T, theirs), np.cross(theirs, step[:3, 3])
    parallax, guess = np.linalg.norm(spread, axis=1), sight.depth_along(here)
    with np.errstate(divide="ignore", invalid="ignore"):
        depth = np.einsum("ni,ni->n", spread, offset) / parallax**2
        miss = np.linalg.norm(depth[:, None] * spread - offset, axis=1) / depth
    good = (parallax > _LEAST_PARALLAX) & (depth > 0) & (miss < _LARGEST_MISS) & (guess > 0)
    return depth[good] / guess[good]
