"""Semi-global matching (Hirschmüller, 2008) of census signatures and horizontal gradients.

A volume is (lines, disparities, pixels) uint8, so that every inner loop runs along a line of bytes
and fills the vector registers. Paths along the rows use the transposed volume for the same reason.
Numba widens all arithmetic to 64 bits, and each `uint8(...)` lets the compiler narrow it again.
"""

import cv2
import numpy as np
from numpy import uint8

from depth_perception.utils.arrays import Array, Bytes, Floats, bare_kernel, kernel

MOST_DISPARITIES = 256

_CENSUS_REACH = 2
_GRADIENT_GAIN, _MOST_GRADIENT_COST = 0.25, 8
_OUT_OF_VIEW_COST = 12
# The penalties for a step of one disparity and for a jump. An edge of this contrast halves the latter.
_STEP_PENALTY, _JUMP_PENALTY, _EDGE_CONTRAST = 20, 70, 8
# Above any path's cost, and still a byte with a penalty added.
_BEYOND_RANGE = 200
_SUBPIXELS = 16


def match(left: Bytes, right: Bytes, first: int, count: int, speck: int) -> Floats:
    """The disparity of each left pixel, found among `count` values.

    Args:
        left: (h, w) grey.
        right: (h, w) grey.
        first: The least disparity, which may be negative.
        count: At most `MOST_DISPARITIES`.
        speck: A surface of up to so many pixels is dropped.

    Returns:
        (h, w) float32 pixels. It is NaN where the right image's best match is another pixel, at
        either end of the range, and in specks.
    """
    before, after = max(-first, 0), max(first, 0)
    padded_left = cv2.copyMakeBorder(left, 0, 0, before, after, cv2.BORDER_REPLICATE)
    padded_right = cv2.copyMakeBorder(right, 0, 0, after, before, cv2.BORDER_REPLICATE)
    fixed = _match_from_zero(padded_left, padded_right, count)
    cv2.filterSpeckles(fixed, 0, speck, _SUBPIXELS)
    fixed = fixed[:, before : before + left.shape[1]]
    return np.where(fixed > 0, fixed * np.float32(1 / _SUBPIXELS) + first, np.float32(np.nan))


def _match_from_zero(left: Bytes, right: Bytes, count: int) -> Array:
    height, width = left.shape
    costs, down, across = np.empty((3, height, count, width), uint8)
    _fill_costs(costs, _signatures(left), _signatures(right))
    _aggregate(down, costs, _jump_penalties(left))

    turned = across.reshape(width, count, height)
    _transpose(turned, costs)
    turned_sums = costs.reshape(turned.shape)
    _aggregate(turned_sums, turned, _jump_penalties(cv2.transpose(left)))
    _transpose(across, turned_sums)

    return _select(down, across)


def _signatures(grey: Bytes) -> Bytes:
    """(h, 4, w): which of 24 neighbours are darker, which exposure does not change; and the gradient."""
    signatures = np.zeros((len(grey), 4, grey.shape[1]), uint8)
    _census(signatures, cv2.copyMakeBorder(grey, *[_CENSUS_REACH] * 4, cv2.BORDER_REPLICATE))
    signatures[:, 3] = cv2.Sobel(grey, cv2.CV_8U, 1, 0, scale=_GRADIENT_GAIN, delta=128)
    return signatures


def _jump_penalties(grey: Bytes) -> Array:
    """(h + 1, w): the penalty between each line and the one before."""
    by_contrast = np.maximum(_JUMP_PENALTY / (1 + np.arange(256) / _EDGE_CONTRAST), _STEP_PENALTY)
    padded = cv2.copyMakeBorder(grey, 1, 1, 0, 0, cv2.BORDER_REPLICATE)
    return cv2.LUT(cv2.absdiff(padded[1:], padded[:-1]), by_contrast.astype(uint8))


def _transpose(target: Bytes, volume: Bytes) -> None:
    for disparity in range(volume.shape[1]):
        cv2.transpose(volume[:, disparity], target[:, disparity])


@bare_kernel
def _census(signatures: Bytes, padded: Bytes) -> None:
    side = 2 * _CENSUS_REACH + 1
    middle = side * side // 2
    for y in range(len(signatures)):
        centre = padded[y + _CENSUS_REACH, _CENSUS_REACH:]
        for bit in range(2 * middle):
            place = bit + (bit >= middle)
            bits, neighbour = signatures[y, bit // 8], padded[y + place // side, place % side :]
            for x in range(len(bits)):
                bits[x] = uint8(bits[x] + bits[x]) | uint8(neighbour[x] < centre[x])


@bare_kernel
def _differing_bits(one: uint8, other: uint8) -> uint8:
    """Counted separately in each half of the byte."""
    bits = uint8(one ^ other)
    pairs = uint8(bits - uint8(uint8(bits >> 1) & 0x55))
    return uint8(uint8(pairs & 0x33) + uint8(uint8(pairs >> 2) & 0x33))


@bare_kernel
def _fill_costs(costs: Bytes, left: Bytes, right: Bytes) -> None:
    for y in range(len(costs)):
        r0, r1, r2, r3 = right[y, 0], right[y, 1], right[y, 2], right[y, 3]
        for d in range(costs.shape[1]):
            l0, l1, l2, l3 = left[y, 0, d:], left[y, 1, d:], left[y, 2, d:], left[y, 3, d:]
            line = costs[y, d, d:]
            for x in range(len(line)):
                halves = uint8(
                    _differing_bits(l0[x], r0[x])
                    + _differing_bits(l1[x], r1[x])
                    + _differing_bits(l2[x], r2[x])
                )
                gradient = uint8(max(l3[x], r3[x]) - min(l3[x], r3[x]))
                line[x] = uint8(
                    uint8(halves & 15)
                    + uint8(halves >> 4)
                    + min(gradient, uint8(_MOST_GRADIENT_COST))
                )
            for x in range(min(d, costs.shape[2])):
                costs[y, d, x] = _OUT_OF_VIEW_COST


@kernel
def _aggregate(sums: Bytes, costs: Bytes, penalties: Bytes) -> None:
    """The costs of the best paths from the first line and from the last, added."""
    lines, count, length = costs.shape
    paths, least = np.empty((2, count + 2, length), uint8), np.empty((2, length), uint8)
    for backwards in range(2):
        paths[:], least[:] = 0, 0
        paths[:, 0], paths[:, -1] = _BEYOND_RANGE, _BEYOND_RANGE
        for step in range(lines):
            y, old, new = lines - 1 - step if backwards else step, step & 1, ~step & 1
            _extend_paths(
                sums[y],
                uint8(255 * backwards),
                costs[y],
                penalties[y + backwards],
                paths[old],
                least[old],
                paths[new],
                least[new],
            )


@bare_kernel
def _extend_paths(
    sums: Bytes,
    kept_bits: uint8,
    costs: Bytes,
    jump: Bytes,
    old: Bytes,
    old_least: Bytes,
    new: Bytes,
    new_least: Bytes,
) -> None:
    for x in range(len(new_least)):
        new_least[x] = 255
    for d in range(len(costs)):
        for x in range(len(new_least)):
            stepped = uint8(min(old[d, x], old[d + 2, x]) + uint8(_STEP_PENALTY))
            path = uint8(
                costs[d, x] + min(uint8(min(old[d + 1, x], stepped) - old_least[x]), jump[x])
            )
            new[d + 1, x], new_least[x] = path, min(new_least[x], path)
            sums[d, x] = uint8(sums[d, x] & kept_bits) + path


@kernel
def _select(down: Bytes, across: Bytes) -> Array:
    """(h, w) int16 disparities in `_SUBPIXELS`, and 0 for none."""
    height, count, width = down.shape
    fixed = np.zeros((height, width), np.int16)
    totals, best = np.empty((count, width), uint8), np.empty((4, width), uint8)
    for y in range(height):
        _find_least(totals, best, down[y], across[y])
        for x in range(width):
            d = np.int64(best[1, x])
            if 0 < d < count - 1 and d <= x and abs(np.int64(best[3, x - d]) - d) <= 1:
                before, after = np.float32(totals[d - 1, x]), np.float32(totals[d + 1, x])
                rise = max(max(before, after) - np.float32(best[0, x]), np.float32(1))
                fixed[y, x] = (d + (before - after) / (2 * rise)) * _SUBPIXELS + 0.5
    return fixed


@bare_kernel
def _find_least(totals: Bytes, best: Bytes, down: Bytes, across: Bytes) -> None:
    """`best` gets each left pixel's least total and its disparity, and then each right pixel's."""
    count, width = totals.shape
    for x in range(width):
        best[0, x], best[1, x], best[2, x], best[3, x] = 255, 0, 255, 0
    for d in range(count):
        for x in range(width):
            totals[d, x] = down[d, x] + min(across[d, x], uint8(~down[d, x]))
        for side in range(2):
            line, least, chosen = totals[d, d * side :], best[2 * side], best[2 * side + 1]
            for x in range(len(line)):
                total, so_far, choice = line[x], least[x], chosen[x]
                chosen[x] = uint8(d) if total < so_far else choice
                least[x] = min(total, so_far)
