"""The median of a pixel's neighbours of like colour, which moves depth's edges onto the image's.

All is in bytes, and found by bisection, so that every inner loop fills the vector registers.
"""

import cv2
import numpy as np
from numpy import uint8

from depth_perception.utils.arrays import Array, Bytes, Floats, bare_kernel

_REACH, _STRIDE, _RUN = 6, 3, 1024
# The sum of all weights must fit a byte. A weight falls by one for every two levels of contrast.
_FULL_WEIGHT, _CONTRAST_BITS = 10, 1


def weighted_median(disparity: Floats, rgb: Bytes) -> Floats:
    """(h, w) disparities without NaN, to 1/255 of their range. `rgb` is (h, w, 3)."""
    least, greatest = cv2.minMaxLoc(disparity)[:2]
    step = max(greatest - least, 1) / 255
    levels = cv2.convertScaleAbs(disparity, alpha=1 / step, beta=-least / step)
    (height, width), pitch = levels.shape, levels.shape[1] + 2 * _REACH
    # Flat, the image is cut into runs of one length, and a neighbour is one offset away.
    planes = [
        cv2.copyMakeBorder(
            each, _REACH, _REACH + _RUN // pitch + 2, _REACH, _REACH, cv2.BORDER_REPLICATE
        ).ravel()
        for each in (levels, *cv2.split(rgb))
    ]
    steps = np.arange(0, 2 * _REACH + 1, _STRIDE)
    offsets = np.add.outer(steps * pitch, steps).ravel()
    medians = np.zeros((height * pitch // _RUN + 1, _RUN), uint8)
    _medians(medians, offsets, np.empty((len(offsets) + 3, _RUN), uint8), *planes)
    found = medians.ravel()[: height * pitch].reshape(height, pitch)[:, :width]
    return np.where(found == levels, disparity, found * np.float32(step) + np.float32(least))


@bare_kernel
def _medians(
    medians: Bytes,
    offsets: Array,
    work: Bytes,
    levels: Bytes,
    red: Bytes,
    green: Bytes,
    blue: Bytes,
) -> None:
    total, above, trial, weights = work[0], work[1], work[2], work[3:]
    for run in range(len(medians)):
        median, start = medians[run], run * _RUN
        own = start + offsets[len(offsets) // 2]
        for x in range(len(median)):
            total[x] = 0
        for n in range(len(offsets)):
            i = start + offsets[n]
            _weigh(weights[n], red[own:], green[own:], blue[own:], red[i:], green[i:], blue[i:])
            _add_from(total, median, levels[i:], weights[n])
        for bit in range(7, -1, -1):
            for x in range(len(median)):
                trial[x], above[x] = median[x] | uint8(1 << bit), 0
            for n in range(len(offsets)):
                _add_from(above, trial, levels[start + offsets[n] :], weights[n])
            for x in range(len(median)):
                kept, tried = median[x], trial[x]
                median[x] = tried if above[x] > uint8(total[x] >> 1) else kept


@bare_kernel
def _weigh(weights: Bytes, r: Bytes, g: Bytes, b: Bytes, r2: Bytes, g2: Bytes, b2: Bytes) -> None:
    for x in range(len(weights)):
        contrast = max(_apart(r[x], r2[x]), _apart(g[x], g2[x]), _apart(b[x], b2[x]))
        weights[x] = uint8(_FULL_WEIGHT) - min(
            uint8(contrast >> _CONTRAST_BITS), uint8(_FULL_WEIGHT)
        )


@bare_kernel
def _apart(one: uint8, other: uint8) -> uint8:
    return uint8(max(one, other) - min(one, other))


@bare_kernel
def _add_from(sums: Bytes, thresholds: Bytes, levels: Bytes, weights: Bytes) -> None:
    """Add the weights of the levels that reach their thresholds."""
    for x in range(len(sums)):
        weight = weights[x]
        sums[x] += weight if levels[x] >= thresholds[x] else uint8(0)
