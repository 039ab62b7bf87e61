"""What the images themselves say of a disparity map.

Semi-global matching answers everywhere: on a blank wall, on a fence, and for something nearer than
its range. So each answer is checked in a small window, with no smoothness to lean on.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from depth_perception.utils.arrays import Bytes, Floats, Mask, bare_kernel

_WINDOW, _WIDE_WINDOW = (7, 7), (15, 15)
# Grey levels a pixel. A fainter gradient may be JPEG's or the sensor's, and alike in both images.
_FAINTEST_GRADIENT = 0.25
_LEAST_CORRELATION = 0.6
# Faint detail matches less well, which will do if it does so all over the wide window.
_FAINT_CORRELATION, _WIDE_CORRELATION, _HINT_CORRELATION = 0.3, 0.45, 0.25
# JPEG's blocks and a sensor's fixed pattern match at no disparity, which would put a blank wall at
# infinity. So a match there needs more.
_UNMOVED, _UNMOVED_GRADIENT, _UNMOVED_CORRELATION = 0.75, 2.0, 0.8
# A gradient this many times the image's noise must show in the other image too.
_CLEAR_OVER_NOISE, _MISMATCH_CORRELATION = 3.0, 0.3
_NOISE_QUANTILE, _MOST_NOISE = 0.1, 1.5
_BRIGHTNESS_TOLERANCE = 14
# Repeats are sought in windows of 3 by 5 square cells.
_CELL, _CELLS_ACROSS, _CELLS_DOWN = 4, 5, 3
# A repeat counts if it correlates this well, and within this margin of the match itself.
_REPEAT_CORRELATION, _REPEAT_MARGIN = 0.45, 0.1
_PATTERN_CORRELATION = 0.8


@dataclass(frozen=True)
class Evidence:
    """Each is (h, w). Where both images are blank, none is true."""

    matches: Mask
    """The right image shows the same detail at this disparity, and no other would do as well."""
    hints: Mask
    """It seems to, but too faintly to be sure."""
    mismatches: Mask
    """The left image has clear detail, or a brightness, that the right one does not show there."""
    repeats: Mask
    """The detail recurs along the row, so a match may be a whole period off."""


def check_disparity(left: Bytes, right: Bytes, disparity: Floats, count: int) -> Evidence:
    """Compare (h, w) grey images at a dense disparity that was chosen among `count` values."""
    ours, theirs = _detail(left), warp_to_left(_detail(right), disparity)
    energy = cv2.blur(ours * ours, _WINDOW)
    floor = np.float32(_FAINTEST_GRADIENT**2)
    norms = (energy + floor) * (cv2.blur(theirs * theirs, _WINDOW) + floor)
    correlation = cv2.blur(ours * theirs, _WINDOW) / np.sqrt(norms)
    around = cv2.blur(correlation, _WIDE_WINDOW)
    energies = np.sort(energy[::8, ::8], None)
    noise = min(max(energies[int(_NOISE_QUANTILE * len(energies))], floor), _MOST_NOISE**2)
    is_clear = energy > _CLEAR_OVER_NOISE**2 * noise
    is_strong = correlation > _LEAST_CORRELATION
    differs = ~is_strong & _differs_in_brightness(left, right, disparity, is_strong)
    is_faint = (correlation > _FAINT_CORRELATION) & (around > _WIDE_CORRELATION) & ~differs
    is_artefact = (np.abs(disparity) < _UNMOVED) & (
        (energy < _UNMOVED_GRADIENT**2) | (correlation < _UNMOVED_CORRELATION)
    )
    rival = _self_similarity(ours, count)
    is_ambiguous = rival > np.maximum(correlation - _REPEAT_MARGIN, _REPEAT_CORRELATION)
    return Evidence(
        matches=(is_strong | is_faint) & ~is_artefact & ~is_ambiguous,
        hints=(around > _HINT_CORRELATION) & ~is_artefact,
        mismatches=(is_clear & (correlation < _MISMATCH_CORRELATION)) | differs,
        repeats=is_ambiguous & (rival > _PATTERN_CORRELATION),
    )


def warp_to_left(right: Floats, disparity: Floats) -> Floats:
    """An (h, w) map of the right image, at each left pixel's match; 0 where that is out of view."""
    warped = np.empty_like(right)
    _warp(warped, right, disparity)
    return warped


def _detail(grey: Bytes) -> Floats:
    """The horizontal gradient, less the part that is only shading. Level lines tell no disparity."""
    gradient = cv2.Sobel(grey, cv2.CV_32F, 1, 0, scale=1 / 8)
    return gradient - cv2.blur(gradient, (9, 1))


def _differs_in_brightness(left: Bytes, right: Bytes, disparity: Floats, matches: Mask) -> Mask:
    """Once the right image's exposure is made the left one's, as the matching pixels show it."""
    theirs = warp_to_left(right.astype(np.float32), disparity)
    (our_mean, our_spread), (their_mean, their_spread) = (
        [value.item() for value in cv2.meanStdDev(each, mask=matches.view(np.uint8))]
        for each in (left, theirs)
    )
    gain = (our_spread + 1) / (their_spread + 1)
    difference = cv2.addWeighted(
        left, 1, theirs, -gain, gain * their_mean - our_mean, dtype=cv2.CV_32F
    )
    return np.abs(difference) > _BRIGHTNESS_TOLERANCE


def _self_similarity(detail: Floats, count: int) -> Floats:
    """The best correlation of each pixel's window with another on its row, up to `count` away."""
    height, width = detail.shape
    cells = cv2.copyMakeBorder(detail, 0, -height % _CELL, 0, -width % _CELL, cv2.BORDER_CONSTANT)
    rows, columns = cells.shape[0] // _CELL, cells.shape[1] // _CELL
    window = (_CELL * _CELLS_ACROSS, _CELL * _CELLS_DOWN)
    energy = cv2.boxFilter(
        cells * cells, -1, window, normalize=False, borderType=cv2.BORDER_CONSTANT
    )
    floor = np.float32(_FAINTEST_GRADIENT**2 * window[0] * window[1])
    inverse_norms = 1 / np.sqrt(energy[_CELL // 2 :: _CELL] + floor)
    # With rows innermost, every loop is a long one over contiguous floats.
    by_column = np.ascontiguousarray(cells.reshape(rows, _CELL, -1).transpose(2, 1, 0))
    found = np.zeros((columns, rows), np.float32)
    _correlate_rows(
        found,
        by_column.reshape(columns * _CELL, _CELL, rows),
        cv2.transpose(inverse_norms),
        np.zeros((columns + _CELLS_ACROSS - 1, rows + _CELLS_DOWN - 1), np.float32),
        np.ones((3, columns, rows), np.float32),
        np.empty(rows + _CELLS_DOWN - 1, np.float32),
        count,
    )
    full = cv2.resize(cv2.transpose(found), cells.shape[::-1], interpolation=cv2.INTER_NEAREST)
    return full[:height, :width]


@bare_kernel
def _correlate_rows(
    found: Floats,
    detail: Floats,
    inverse_norms: Floats,
    products: Floats,
    scores: Floats,
    sums: Floats,
    count: int,
) -> None:
    """Raise `found` at both ends of each shift at which a window's correlation with its row peaks.

    All arrays are by column, then row. `products`, `scores` and `sums` are work space.
    """
    columns, rows = found.shape
    for shift in range(1, count + 2):
        for column in range(columns):
            cell = products[column + _CELLS_ACROSS // 2, _CELLS_DOWN // 2 :]
            for row in range(rows):
                cell[row] = 0
            for x in range(max(column * _CELL, shift), (column + 1) * _CELL):
                here, there = detail[x], detail[x - shift]
                for row in range(rows):
                    total = cell[row]
                    for y in range(_CELL):
                        total += here[y, row] * there[y, row]
                    cell[row] = total
        before, peak, after = scores[(shift + 1) % 3], scores[(shift + 2) % 3], scores[shift % 3]
        for column in range(shift // _CELL, columns):
            x = column * _CELL + _CELL // 2
            for row in range(len(sums)):
                total = np.float32(0)
                for across in range(_CELLS_ACROSS):
                    total += products[column + across, row]
                sums[row] = total
            own, other = inverse_norms[x], inverse_norms[max(x - shift, 0)]
            for row in range(rows):
                total = np.float32(0)
                for down in range(_CELLS_DOWN):
                    total += sums[row + down]
                after[column, row] = total * own[row] * other[row]
            for end in (column, max(x - shift + 1, 0) // _CELL):
                for row in range(rows):
                    a, b, c = before[column, row], peak[column, row], after[column, row]
                    # A period need not be whole: this is the top of the parabola through the three.
                    top = b + (a - c) * (a - c) / (np.float32(8) * (b + b - a - c))
                    is_higher = (b > a) & (b >= c) & (top > found[end, row])
                    found[end, row] = top if is_higher else found[end, row]


@bare_kernel
def _warp(warped: Floats, right: Floats, disparity: Floats) -> None:
    last = np.float32(right.shape[1] - 1)
    for y in range(len(right)):
        for x in range(right.shape[1]):
            place = np.float32(x) - disparity[y, x]
            value = np.float32(0)
            if 0 <= place < last:
                column = np.uint32(place)
                start = right[y, column]
                value = start + (place - np.float32(column)) * (
                    right[y, column + np.uint32(1)] - start
                )
            warped[y, x] = value
