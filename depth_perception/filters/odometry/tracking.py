"""Following corners from one small grey image into another, by the method of Lucas and Kanade.

Unlike OpenCV's, this deforms each patch as the motion predicts, which a low camera's floor needs.
It also ignores a change of brightness, and leaves a point on an edge where it was expected along it.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from depth_perception.utils.arrays import Bytes, Floats, Mask, bare_kernel

MARGIN = 6
"""Pixels along the image's border in which no corner is tracked."""
PADDING = 8
"""Pixels that are added on each side of a pyramid's images."""

_SIDE, _LEVELS = 8, 4
# Rows and columns of a patch with a rim of one pixel, from its middle.
_OFFSETS = (np.indices((_SIDE + 2,) * 2).reshape(2, -1) - (_SIDE + 1) / 2).astype(np.float32)
_ITERATIONS, _SETTLED_PX = 8, 0.03
# A squared gradient, in grey levels a pixel, below which the prediction counts for more.
_DAMPING, _EDGE_DAMPING = 0.3, 0.02
# A match may differ by so many grey levels, and by this share of the patch's contrast.
_MISMATCH, _MISMATCH_SHARE = 2.5, 0.3

Pyramid = list[Floats]


class Tracks(NamedTuple):
    """N corners in the later image.

    Attributes:
        pixels: (N, 2) columns and rows.
        gradients: (N, 3) xx, xy and yy of the mean squared gradient around each.
        found: (N,) whether the patch there is like the earlier one.
    """

    pixels: Floats
    gradients: Floats
    found: Mask


def build_pyramid(image: Bytes) -> Pyramid:
    """The image and its halvings, each with a border."""
    levels = [cv2.GaussianBlur(image.astype(np.float32), (3, 3), 0.6)]
    while len(levels) < _LEVELS:
        levels.append(cv2.pyrDown(levels[-1]))
    return [cv2.copyMakeBorder(level, *[PADDING] * 4, cv2.BORDER_REPLICATE) for level in levels]


def track(
    before: Pyramid, after: Pyramid, pixels: Floats, guesses: Floats, warps: Floats, levels: int
) -> Tracks:
    """Find the (N, 2) `pixels` of one image in another.

    Args:
        before: The earlier image.
        after: The later one.
        pixels: Columns and rows in the earlier one.
        guesses: (N, 2) where the search starts.
        warps: (N, 2, 2) from a small step in the later image to the same in the earlier one.
        levels: How many levels are searched. The reach is about 2 to that power, in pixels.
    """
    pixels = np.ascontiguousarray(pixels)
    found, matches = guesses.copy(), np.zeros((len(pixels), 5))
    scratch = np.zeros((4, (_SIDE + 2) ** 2), np.float32)
    for level in reversed(range(levels)):
        _align(before[level], after[level], 0.5**level, pixels, warps, found, matches, scratch)
    size = np.subtract(after[0].shape[::-1], 2 * PADDING + 1)
    is_inside = ((found >= MARGIN) & (found <= size - MARGIN)).all(axis=1)
    is_alike = matches[:, 3] < _MISMATCH + _MISMATCH_SHARE * matches[:, 4]
    is_blank = matches[:, 0] + matches[:, 2] < _DAMPING
    return Tracks(found, matches[:, :3], is_inside & is_alike & ~is_blank)


@bare_kernel
def _align(
    before: Floats,
    after: Floats,
    scale: float,
    pixels: Floats,
    warps: Floats,
    found: Floats,
    matches: Floats,
    scratch: Floats,
) -> None:
    """Improve `found`. A row of `matches` gets the gradients, the mismatch and the contrast."""
    patch, across, down, area = scratch[1], scratch[2], scratch[3], _SIDE * _SIDE
    corner = PADDING - (_SIDE - 1) / 2
    for n in range(len(pixels)):
        _cut_patch(before, pixels[n, 0] * scale, pixels[n, 1] * scale, warps[n], scratch)
        xx, xy, yy, contrast = np.float32(0), np.float32(0), np.float32(0), np.float32(0)
        for i in range(area):
            xx, xy, yy = xx + across[i] ** 2, xy + across[i] * down[i], yy + down[i] ** 2
            contrast += patch[i] ** 2
        damping = _DAMPING * area + _EDGE_DAMPING * (xx + yy)
        a, c, x, y, mismatch = xx + damping, yy + damping, found[n, 0], found[n, 1], 0.0
        for _ in range(_ITERATIONS):
            by_x, by_y, mismatch = _compare(after, x * scale + corner, y * scale + corner, scratch)
            step_x = (c * by_x - xy * by_y) / (a * c - xy * xy)
            step_y = (a * by_y - xy * by_x) / (a * c - xy * xy)
            x, y = x - step_x / scale, y - step_y / scale
            if abs(step_x) + abs(step_y) < _SETTLED_PX / scale:
                break
        found[n, 0], found[n, 1] = x, y
        matches[n, 0], matches[n, 1], matches[n, 2] = xx / area, xy / area, yy / area
        matches[n, 3], matches[n, 4] = mismatch, math.sqrt(contrast / area)


@bare_kernel
def _cut_patch(image: Floats, x: float, y: float, warp: Floats, scratch: Floats) -> None:
    """Rows 1 to 3 of `scratch` get the warped patch and its two gradients, each less its mean."""
    wide, side = scratch[0], _SIDE + 2
    columns, rows = scratch[1], scratch[2]
    # Apart from the reading, so that this loop is vectorised.
    for axis, (middle, places) in enumerate(((x, columns), (y, rows))):
        start, last = np.float32(middle + PADDING), np.float32(image.shape[1 - axis] - 2)
        across, down = np.float32(warp[axis, 0]), np.float32(warp[axis, 1])
        for i in range(side * side):
            place = start + across * _OFFSETS[1, i] + down * _OFFSETS[0, i]
            places[i] = min(place, last) if place > 0 else np.float32(0)
    for i in range(side * side):
        left, top = np.int32(columns[i]), np.int32(rows[i])
        wide[i] = _between(
            image, top, left, rows[i] - np.float32(top), columns[i] - np.float32(left)
        )
    for row in range(_SIDE):
        for column in range(_SIDE):
            i, j = row * _SIDE + column, (row + 1) * side + column + 1
            scratch[1, i] = wide[j]
            scratch[2, i] = np.float32(0.5) * (wide[j + 1] - wide[j - 1])
            scratch[3, i] = np.float32(0.5) * (wide[j + side] - wide[j - side])
    for row in range(1, 4):
        total = np.float32(0)
        for i in range(_SIDE * _SIDE):
            total += scratch[row, i]
        for i in range(_SIDE * _SIDE):
            scratch[row, i] -= total / np.float32(_SIDE * _SIDE)


@bare_kernel
def _compare(image: Floats, x: float, y: float, scratch: Floats) -> tuple[float, float, float]:
    """The difference from the patch, at this top left: along each gradient, and its deviation."""
    left, right = _split(x, image.shape[1] - _SIDE - 1)
    top, down = _split(y, image.shape[0] - _SIDE - 1)
    by_x, by_y, total, squares = np.float32(0), np.float32(0), np.float32(0), np.float32(0)
    for row in range(_SIDE):
        for column in range(_SIDE):
            i = row * _SIDE + column
            error = _between(image, top + row, left + column, down, right) - scratch[1, i]
            by_x, by_y = by_x + error * scratch[2, i], by_y + error * scratch[3, i]
            total, squares = total + error, squares + error * error
    variance = squares / _SIDE**2 - (total / _SIDE**2) ** 2
    return float(by_x), float(by_y), math.sqrt(max(float(variance), 0.0))


@bare_kernel
def _split(place: float, last: int) -> tuple[int, np.float32]:
    """A whole pixel from 0 to `last`, even for NaN, and the fraction beyond it."""
    held = min(place, last) if place > 0 else 0.0
    return int(held), np.float32(held - int(held))


@bare_kernel
def _between(
    image: Floats, row: int | np.int32, column: int | np.int32, down: np.float32, right: np.float32
) -> Floats:
    # Unsigned indices need no check for wrapping.
    top, bottom = np.uint32(row), np.uint32(row + 1)
    first, second = np.uint32(column), np.uint32(column + 1)
    upper = image[top, first] + right * (image[top, second] - image[top, first])
    lower = image[bottom, first] + right * (image[bottom, second] - image[bottom, first])
    return upper + down * (lower - upper)
