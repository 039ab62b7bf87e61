"""The rays of a stereo pair's left camera that its right one cannot see. They are outside its view."""

import numpy as np

from depth_perception.frame import Frame
from depth_perception.navigation.rays.level_rays import LevelRays
from depth_perception.utils.arrays import Floats, Mask, kernel

# What a matching window needs beside a shadow, as a share of the image's width.
_WINDOW_SHARE = 0.015
# The right rim is as wide as the disparity at this depth, up to this share of the image's width.
_RIM_DEPTH_M, _WIDEST_RIM = 1.0, 0.1


def stereo_shadows(
    frame: Frame, depth: Floats, measured: Mask, rays: LevelRays, height: float
) -> Mask:
    """(h, w) bool, true beyond the right image's left edge, and behind what is measured.

    Something unmatched that stood in a shadow would spoil other rays, where the right lens sees it.
    """
    assert frame.baseline_m
    focal_baseline = frame.camera.fx * frame.baseline_m / rays.stride
    with np.errstate(divide="ignore"):
        seen, of_floor = (
            (focal_baseline * inverse - frame.disparity_offset / rays.stride).astype(np.float32)
            for inverse in (1 / depth, np.maximum(-rays.up / height, 0))
        )
    return _shadows(seen, of_floor, measured, max(round(_WINDOW_SHARE * depth.shape[1]), 1))


def right_rim(frame: Frame, rays: LevelRays) -> Mask:
    """(w,) bool, true where a far thing just outside the left image may hide a ray from the right lens.

    A near thing has a greater disparity, and so spoils rays further in as well.
    """
    assert frame.baseline_m
    columns = len(rays.x)
    disparity = frame.camera.fx * frame.baseline_m / _RIM_DEPTH_M / rays.stride
    return np.arange(columns) >= columns - min(disparity, _WIDEST_RIM * columns)


@kernel
def _shadows(disparity: Floats, of_floor: Floats, measured: Mask, window: int) -> Mask:
    rows, columns = disparity.shape
    hidden, nearest = np.zeros((rows, columns), np.bool_), np.empty(columns, np.float32)
    for i in range(rows):
        # The greatest measured disparity about each column of the right image.
        nearest[:], first = -np.inf, np.float32(-np.inf)
        for j in range(columns - 1, -1, -1):
            if measured[i, j]:
                first = disparity[i, j]
                place = int(j - first)
                for k in range(max(place - window, 0), min(place + window + 1, columns)):
                    nearest[k] = max(nearest[k], first)
        for j in range(columns):
            own = disparity[i, j]
            hidden[i, j] = j < max(first, of_floor[i, j]) + window or (
                0 <= j - own < columns and nearest[int(j - own)] > own + window
            )
    return hidden
