"""A smooth correction of a guessed depth, fitted to corners whose depth is known."""

import functools
from dataclasses import dataclass

import cv2
import numpy as np

from depth_perception.camera import Camera
from depth_perception.utils.arrays import Floats, bare_kernel, median

_COLUMNS, _ROWS = 6, 5
# How a guess errs, as standard deviations of log depth: as a whole, between near and far, from
# place to place, between near and far in one place, and at one corner.
_SCALE, _STRETCH, _LOCAL, _LOCAL_STRETCH, _CORNER = 1.0, 0.25, 0.1, 0.2, 0.05
_REACH = 0.2
_OUTLIER = 8.0
_LARGEST = 0.4


@dataclass(frozen=True)
class Correction:
    """Log depth gains `offsets + stretches * (z - pivot) / (z + pivot)`, on top of its scale.

    Attributes:
        offsets: (h, w) cells that cover the image.
        stretches: (h, w).
        pivot: A middling depth, in the guess's unit.
        support: (h, w) from 0 to 1: how well the corners fix the depth there.
    """

    offsets: Floats
    stretches: Floats
    pivot: float
    support: Floats

    def apply(self, depth: Floats) -> Floats:
        """The (H, W) float32 guess, corrected in shape."""
        size, corrected = (depth.shape[1], len(self.offsets)), np.empty_like(depth)
        offsets, stretches = (
            cv2.resize(cells.astype(np.float32), size) for cells in (self.offsets, self.stretches)
        )
        _correct(corrected, depth, offsets, stretches, np.float32(self.pivot))
        return corrected


def fit_correction(
    camera: Camera, rays: Floats, guesses: Floats, depths: Floats, sigmas: Floats
) -> tuple[float, float, Correction]:
    """Gaussian process regression of log(depths / guesses), with outliers weighed down.

    Args:
        camera: The image that the correction covers.
        rays: (N, 2) x/z and y/z of the corners.
        guesses: (N,) the guessed depth there.
        depths: (N,) the depth that is known, in any unit.
        sigmas: (N,) the standard deviation of its log.

    Returns:
        The log of the factor that fits the whole image, its standard deviation, and what is left.
    """
    pivot, ratios = median(guesses), np.log(depths / guesses)
    middle = median(ratios)
    places = (rays * [camera.fx, camera.fy] + [camera.cx + 0.5, camera.cy + 0.5]) / camera.shape[
        ::-1
    ]
    cells = _tents(places[:, 1], _ROWS)[:, :, None] * _tents(places[:, 0], _COLUMNS)[:, None]
    cells = cells.reshape(len(rays), -1)
    offset_modes, stretch_modes = (
        _modes(_REACH, _SCALE, _LOCAL),
        _modes(_REACH, _STRETCH, _LOCAL_STRETCH),
    )
    farness = (guesses - pivot) / (guesses + pivot)
    design = np.c_[cells @ offset_modes, farness[:, None] * (cells @ stretch_modes)]
    variances, targets = sigmas**2 + _CORNER**2, ratios - middle
    errors, widths = targets, variances + _LOCAL**2
    for _ in range(3):
        weighted = design.T / (variances * (1 + errors**2 / (_OUTLIER * widths)) ** 2)
        information = weighted @ design + np.eye(design.shape[1])
        solution = np.linalg.solve(information, weighted @ targets)
        errors, widths = targets - design @ solution, variances
    count = offset_modes.shape[1]
    offsets, stretches = offset_modes @ solution[:count], stretch_modes @ solution[count:]
    covariance = offset_modes @ np.linalg.inv(information)[:count, :count] @ offset_modes.T
    support = (1 - np.diag(covariance) / _LOCAL**2).clip(0, 1)
    grids = (
        each.reshape(_ROWS, _COLUMNS) for each in (offsets - offsets.mean(), stretches, support)
    )
    offset_grid, stretch_grid, support_grid = grids
    return (
        middle + float(offsets.mean()),
        float(np.sqrt(covariance.mean())),
        Correction(offset_grid, stretch_grid, pivot, support_grid),
    )


def _tents(places: Floats, count: int) -> Floats:
    """(N, count) weights of linear interpolation between cells, as in `cv2.resize`."""
    index = (places * count - 0.5).clip(0, count - 1)
    return np.maximum(1 - np.abs(index[:, None] - np.arange(count)), 0)


@functools.lru_cache
def _modes(reach: float, shared: float, local: float) -> Floats:
    """(cells, M) fields whose sum, with unit normal weights, is the prior."""
    places = (np.indices((_ROWS, _COLUMNS)).reshape(2, -1).T + 0.5) / [_ROWS, _COLUMNS]
    squares = np.square(places[:, None] - places).sum(axis=2)
    values, vectors = np.linalg.eigh(shared**2 + local**2 * np.exp(-squares / (2 * reach**2)))
    matters = values > 0.05 * local**2
    return vectors[:, matters] * np.sqrt(values[matters])


@bare_kernel
def _correct(
    corrected: Floats, depth: Floats, offsets: Floats, stretches: Floats, pivot: np.float32
) -> None:
    """`offsets` and `stretches` have the image's columns, and a row for each row of cells."""
    largest = np.float32(_LARGEST)
    one, two, half = np.float32(1), np.float32(2), np.float32(0.5)
    for row in range(len(depth)):
        place = min(max((row + 0.5) * len(offsets) / len(depth) - 0.5, 0), len(offsets) - 1.001)
        cell, share = int(place), np.float32(place % 1)
        a, b, c, d = offsets[cell], offsets[cell + 1], stretches[cell], stretches[cell + 1]
        line, out = depth[row], corrected[row]
        for x in range(len(line)):
            farness = one - two * pivot / (abs(line[x]) + pivot)
            change = a[x] + share * (b[x] - a[x]) + (c[x] + share * (d[x] - c[x])) * farness
            change = min(max(change, -largest), largest)
            # The exponential, to its second order.
            out[x] = line[x] * (one + change * (one + half * change))
