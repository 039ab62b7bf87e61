"""Disparities to a fraction of a pixel, which is what decides the error at long range."""

import cv2
import numpy as np

from depth_perception.backends.stereo.verification import warp_to_left
from depth_perception.utils.arrays import Bytes, Floats, bare_kernel

_SHADING_WINDOW, _GAIN_WINDOW = (5, 5), (9, 9)
_REACH, _STRIDE = 6, 2
# The weight of a pixel with no gradient, in squared grey levels a pixel.
_BLANK_WEIGHT = 4.0
_SAME_SURFACE = 1.0


def refine(left: Bytes, right: Bytes, disparity: Floats) -> Floats:
    """One Lucas-Kanade step on (h, w) grey images, over the neighbours that are on the same surface."""
    ours, theirs = without_shading(left), warp_to_left(without_shading(right), disparity)
    energies = [cv2.blur(each * each, _GAIN_WINDOW) + 1 for each in (ours, theirs)]
    theirs *= np.sqrt(energies[0] / energies[1])
    slope = cv2.Sobel(ours + theirs, -1, 1, 0, ksize=1, scale=0.25)
    weight = cv2.blur(slope * slope, (3, 3)) + np.float32(_BLANK_WEIGHT)
    step = np.clip(cv2.blur(slope * (theirs - ours), (3, 3)) / weight, -1, 1)
    padded = [
        cv2.copyMakeBorder(each, *[_REACH] * 4, cv2.BORDER_REPLICATE)
        for each in (disparity, disparity + step, np.sqrt(weight))
    ]
    refined = np.zeros_like(disparity)
    _average(refined, np.empty_like(refined[0]), *padded)
    return refined


def without_shading(grey: Bytes) -> Floats:
    """An (h, w) image less its local mean."""
    return grey - cv2.boxFilter(grey, cv2.CV_32F, _SHADING_WINDOW)


@bare_kernel
def _average(
    refined: Floats, weights: Floats, coarse: Floats, stepped: Floats, weight: Floats
) -> None:
    """Neighbours count in opposite pairs, so that a slope, such as the floor's, pulls neither way."""
    for y in range(len(refined)):
        row, out = y + _REACH, refined[y]
        own, own_step, own_weight = (
            coarse[row, _REACH:],
            stepped[row, _REACH:],
            weight[row, _REACH:],
        )
        for x in range(len(out)):
            weights[x] = own_weight[x] * own_weight[x]
            out[x] = weights[x] * own_step[x]
        for down in range(0, _REACH + 1, _STRIDE):
            for across in range(-_REACH if down else _STRIDE, _REACH + 1, _STRIDE):
                i, j, m, n = row + down, _REACH + across, row - down, _REACH - across
                a, a_step, a_weight = coarse[i, j:], stepped[i, j:], weight[i, j:]
                b, b_step, b_weight = coarse[m, n:], stepped[m, n:], weight[m, n:]
                for x in range(len(out)):
                    is_flat = abs(a[x] + b[x] - own[x] - own[x]) < np.float32(_SAME_SURFACE)
                    share = a_weight[x] * b_weight[x] * np.float32(is_flat)
                    out[x] += share * (a_step[x] + b_step[x])
                    weights[x] += share + share
        for x in range(len(out)):
            out[x] /= weights[x]
