"""Steeper depth edges, where the network's boundary map says that they are."""

import cv2
import numpy as np

from depth_perception.utils.arrays import Floats, kernel

# Chosen by edge F1 on rendered validation rooms; a longer shift eats into thin things.
_LONGEST_SHIFT_PX = np.float32(4)
_FULL_SHIFT_CHANCE = np.float32(0.25)
_LEAST_CHANCE = np.float32(0.02)
_LEAST_SLOPE = np.float32(0.01)
_BLUR_PX = 0.8


def sharpen_along_boundaries(log_depth: Floats, boundaries: Floats) -> Floats:
    """Each pixel beside a boundary takes the depth from a little farther into its own side.

    A network hedges its depth over several pixels at an edge, but draws the boundary as a thin ridge.
    Both maps are hxw, at the size of the network's image; `boundaries` are chances.
    """
    return _shift_downhill(log_depth, cv2.GaussianBlur(boundaries, (0, 0), _BLUR_PX))


@kernel
def _shift_downhill(values: Floats, ridges: Floats) -> Floats:
    rows, columns = values.shape
    shifted = values.copy()
    for row in range(1, rows - 1):
        for column in range(1, columns - 1):
            chance = ridges[row, column]
            if chance < _LEAST_CHANCE:
                continue
            across = np.float32(0.5) * (ridges[row, column + 1] - ridges[row, column - 1])
            down = np.float32(0.5) * (ridges[row + 1, column] - ridges[row - 1, column])
            length = _LONGEST_SHIFT_PX * min(chance / _FULL_SHIFT_CHANCE, np.float32(1))
            length /= np.sqrt(across * across + down * down) + _LEAST_SLOPE
            if not np.isfinite(length):
                continue
            x = min(max(column - length * across, 0), columns - 1)
            y = min(max(row - length * down, 0), rows - 1)
            left, top = min(int(x), columns - 2), min(int(y), rows - 2)
            right, lower = x - left, y - top
            above = (1 - right) * values[top, left] + right * values[top, left + 1]
            below = (1 - right) * values[top + 1, left] + right * values[top + 1, left + 1]
            shifted[row, column] = (1 - lower) * above + lower * below
    return shifted
