"""How far a stereo pair shows its unmeasured rays to be free, though it cannot range their ends.

The two images must agree at that depth, and the matches around the ray must allow nothing nearer.
"""

from dataclasses import replace

import cv2
import numpy as np

from depth_perception.frame import Frame
from depth_perception.navigation.rays.blank_surfaces import bound_surfaces
from depth_perception.navigation.rays.ray_classification import ROBOT, RayClassification
from depth_perception.navigation.rays.sampled_pair import SampledPair
from depth_perception.navigation.rays.stereo_shadows import right_rim, stereo_shadows

# The images are compared up to a little nearer than a surface should be.
_SWEEP_SHARE = np.float32(0.7)
# Agreement in less than the first window is chance's. Doubt in less than the second is an outline.
_CHANCE, _OUTLINE = np.ones((3, 3), np.uint8), np.ones((5, 5), np.uint8)
_FAR_M = 1e3


def with_stereo_clearance(
    found: RayClassification, frame: Frame, min_height: float
) -> RayClassification:
    """`found`, with `free` given for unmeasured rays too. They still may not clear a costmap.

    Args:
        found: The rays of the left camera, as its depth alone shows them.
        frame: The rectified pair.
        min_height: Metres. A ray that is free until it is this low is free to the floor.
    """
    rays, measured = found.rays, ~np.isnan(found.free)
    pair, depth = SampledPair(frame, rays.stride), np.fmin(found.depth, _FAR_M)
    at_floor = np.float32(found.height) / np.maximum(-rays.up, np.float32(found.height / _FAR_M))
    bounds = bound_surfaces(found, pair.left, depth, measured, at_floor)
    guesses = depth, at_floor, *bounds
    agreed = pair.agreed_depth(depth, measured, guesses, _SWEEP_SHARE * bounds.nearest)

    beside = np.maximum(bounds.to_the_left, bounds.to_the_right)
    behind = np.where(measured, depth, np.minimum(beside, at_floor))
    is_hidden = stereo_shadows(frame, behind, measured, rays, found.height)
    agreed = np.where(
        right_rim(frame, rays), bounds.nearest, np.maximum(agreed, behind * is_hidden)
    )

    free = np.where(measured, depth, np.minimum(agreed, bounds.nearest))
    free[(free > 0) & (found.height + free * rays.up < min_height)] = _FAR_M
    free = cv2.morphologyEx(free, cv2.MORPH_OPEN, _CHANCE)
    free = cv2.morphologyEx(free, cv2.MORPH_CLOSE, _OUTLINE)
    # Where the images disagree, something is there. That ray is blocked, and no hole to be excused.
    is_shown = ~measured & (found.state != ROBOT) & ((free > 0) | (agreed == 0))
    if frame.distrust is not None:
        is_shown &= ~frame.distrust[:: rays.stride, :: rays.stride]
    return replace(found, free=np.where(is_shown, np.minimum(free, at_floor), found.free))
