"""Finding corners in a small grey image, and how surely each can be placed."""

import cv2
import numpy as np

from depth_perception.camera import Camera
from depth_perception.camera.view import downsample
from depth_perception.filters.odometry.tracking import MARGIN
from depth_perception.utils.arrays import Bytes, Floats, Mask

TRACKING_SIDE = 320
"""Pixels along the longer side of the image in which corners are tracked."""

_CELL = 18
# In grey levels a pixel: the faintest gradient worth tracking, and the one that noise imitates.
_FAINTEST, _NOISE = 1.2, 0.5
# An edge is tracked too, since it tells the motion across it. It ranks as a corner this much weaker.
_EDGE_SHARE = 0.02
_SHARPEST_PX = 0.3


def tracking_image(rgb: Bytes, camera: Camera) -> Bytes:
    """An (H, W, 3) image in grey, at the size of `camera`."""
    return downsample(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), camera.width, camera.height)


def find_corners(image: Bytes, taken: Floats) -> tuple[Floats, Floats]:
    """The best corner in each cell of the image that holds none of the (M, 2) `taken` pixels.

    Returns:
        (N, 2) columns and rows; and (N, 3) xx, xy and yy of the mean squared gradient around each.
    """
    across, down = (cv2.Sobel(image, cv2.CV_32F, x, 1 - x, scale=1 / 8) for x in (1, 0))
    half = (max(image.shape[1] // 2, 1), max(image.shape[0] // 2, 1))
    xx, xy, yy = (
        cv2.blur(cv2.resize(product[: 2 * half[1], : 2 * half[0]], half), (3, 3))
        for product in (across * across, across * down, down * down)
    )
    mean, spread = (xx + yy) / 2, cv2.magnitude((xx - yy) / 2, xy)
    score = mean - spread + _EDGE_SHARE * (mean + spread)
    edge, cell = MARGIN // 2 + 1, _CELL // 2
    score[:edge], score[-edge:], score[:, :edge], score[:, -edge:] = 0, 0, 0, 0
    rows, columns = half[1] // cell, half[0] // cell
    cells = score[: rows * cell, : columns * cell].reshape(rows, cell, columns, cell)
    best = cells.swapaxes(1, 2).reshape(rows, columns, cell * cell).argmax(axis=2)
    is_free = np.ones((rows + 2, columns + 2), bool)
    is_free[tuple((taken[:, ::-1] // _CELL).astype(int).T)] = False
    row, column = np.nonzero(is_free[:rows, :columns])
    within = np.divmod(best[row, column], cell)
    at = (row * cell + within[0], column * cell + within[1])
    is_clear = (score[at] > 0) & (mean[at] + spread[at] > _FAINTEST**2)
    pixels = 2 * np.stack(at[::-1], axis=1) + 0.5
    return pixels[is_clear], np.stack([xx[at], xy[at], yy[at]], axis=1)[is_clear].astype(float)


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
