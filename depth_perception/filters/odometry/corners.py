"""Finding corners in a small grey image, and how surely each can be placed."""

import math

import cv2
import numpy as np

from depth_perception.camera import Camera
from depth_perception.camera.view import downsample
from depth_perception.filters.odometry.tracking import MARGIN, PADDING
from depth_perception.utils.arrays import Bytes, Floats, Mask, bare_kernel, kernel

TRACKING_SIDE = 320
"""Pixels along the longer side of the image in which corners are tracked."""

_CELL, _BLOCK = 18, 3
# In grey levels a pixel: the faintest gradient worth tracking, and the one that noise imitates.
_FAINTEST, _NOISE = 1.0, 0.35
# An edge is tracked too, since it tells the motion across it. It ranks as a corner this much weaker.
_EDGE_SHARE = 0.02
_SHARPEST_PX = 0.2


def tracking_image(rgb: Bytes, camera: Camera) -> Bytes:
    """An (H, W, 3) image in grey, at the size of `camera`."""
    return downsample(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), camera.width, camera.height)


@kernel
def find_corners(image: Floats, taken: Floats) -> tuple[Floats, Floats]:
    """The best corner in each cell that holds none of the (M, 2) `taken` pixels.

    `image` is the first of a pyramid.

    Returns:
        (N, 2) columns and rows; and (N, 3) xx, xy and yy of the mean squared gradient around each.
    """
    height, width = image.shape[0] - 2 * PADDING, image.shape[1] - 2 * PADDING
    is_free = np.ones((height // _CELL + 1, width // _CELL + 1), np.bool_)
    for x, y in taken:
        is_free[int(y) // _CELL, int(x) // _CELL] = False
    corners, count = np.zeros((is_free.size, 5)), 0
    blocks = np.empty((_CELL // _BLOCK + 1, _CELL // _BLOCK + 1, 3), np.float32)
    for row, column in np.ndindex(is_free.shape):
        if not is_free[row, column]:
            continue
        top, left, best = row * _CELL - _BLOCK // 2, column * _CELL - _BLOCK // 2, 0.0
        _sum_gradients(image, top + PADDING, left + PADDING, blocks)
        # A candidate is the middle of four blocks.
        for i, j in np.ndindex(len(blocks) - 1, len(blocks) - 1):
            x, y = left + _BLOCK * (j + 1) - 0.5, top + _BLOCK * (i + 1) - 0.5
            xx, xy, yy = _mean(blocks, i, j, 0), _mean(blocks, i, j, 1), _mean(blocks, i, j, 2)
            mean, spread = (xx + yy) / 2, math.sqrt((xx - yy) ** 2 / 4 + xy * xy)
            score = mean - spread + _EDGE_SHARE * (mean + spread)
            is_inside = min(x, y, width - 1 - x, height - 1 - y) > MARGIN + 1
            if is_inside and score > best and mean + spread > _FAINTEST**2:
                best = score
                for index, value in enumerate((x, y, xx, xy, yy)):
                    corners[count, index] = value
        count += best > 0
    return corners[:count, :2], corners[:count, 2:]


@bare_kernel
def _sum_gradients(image: Floats, top: int, left: int, blocks: Floats) -> None:
    """xx, xy and yy in each block from this top left on; 0 in those that leave the image."""
    for i in range(len(blocks)):
        for j in range(len(blocks)):
            row, column = top + _BLOCK * i, left + _BLOCK * j
            xx, xy, yy = np.float32(0), np.float32(0), np.float32(0)
            if row + _BLOCK < image.shape[0] and column + _BLOCK < image.shape[1]:
                for y in range(row, row + _BLOCK):
                    for x in range(column, column + _BLOCK):
                        across = image[y, x + 1] - image[y, x - 1]
                        down = image[y + 1, x] - image[y - 1, x]
                        xx, xy, yy = xx + across * across, xy + across * down, yy + down * down
            blocks[i, j, 0], blocks[i, j, 1], blocks[i, j, 2] = xx / 4, xy / 4, yy / 4


@bare_kernel
def _mean(blocks: Floats, i: int, j: int, k: int) -> float:
    total = blocks[i, j, k] + blocks[i + 1, j, k] + blocks[i, j + 1, k] + blocks[i + 1, j + 1, k]
    return float(total) / (2 * _BLOCK) ** 2


def uncrowded(pixels: Floats) -> Mask:
    """Which of (N, 2) pixels come first in their cell. Corners crowd as the camera backs or turns."""
    is_first = np.zeros(len(pixels), bool)
    is_first[np.unique(pixels // _CELL @ [1, TRACKING_SIDE], return_index=True)[1]] = True
    return is_first


def whitening(gradients: Floats) -> Floats:
    """(N, 2, 2) matrices that turn a corner's error in pixels into standard deviations."""
    xx, xy, yy = gradients.T
    mean, spread = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    angle = np.arctan2(2 * xy, xx - yy) / 2
    # Along an edge, the gradient that is left is noise, and a share of the edge's own.
    strong = mean + spread
    weak = np.maximum(mean - spread - _NOISE**2 - 0.02 * strong, 1e-4)
    across = 1 / np.sqrt(_SHARPEST_PX**2 + _NOISE**2 / strong)
    along = 1 / np.sqrt(_SHARPEST_PX**2 * np.sqrt(strong / weak) + _NOISE**2 / weak)
    cosine, sine = np.cos(angle), np.sin(angle)
    rows = [across * cosine, across * sine, -along * sine, along * cosine]
    return np.stack(rows, axis=1).reshape(-1, 2, 2)
