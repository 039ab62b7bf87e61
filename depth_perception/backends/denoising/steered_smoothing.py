"""Edge-aware smoothing of inverse depth, steered at each place and scale by a network.

A pixel moves towards the line through its two neighbours, which leaves planes as they are. Where
that line is too far off, as at a jump, it moves towards whichever neighbour is close.
"""

import numpy as np

from depth_perception.networks.denoiser_interface import LARGEST_CORRECTION, LEVELS
from depth_perception.utils.arrays import Floats, bare_kernel, copy_line, kernel

# However noisy a pixel is, it moves by no more than this share of its inverse depth.
_LARGEST_SHARE = 0.2
_MARGIN = 1 << (LEVELS - 1)
# Where a cell's pixels lie, in cells from its centre.
_HALVES = (np.float32(-1 / 4), np.float32(1 / 4))
_QUARTERS = (np.float32(-3 / 8), np.float32(-1 / 8), np.float32(1 / 8), np.float32(3 / 8))


@kernel
def smooth(
    depth: Floats,
    inverse: Floats,
    noise: Floats,
    strengths: Floats,
    tightness: Floats,
    free: Floats,
) -> Floats:
    """(H, W) metres after a pass along rows and one along columns at each of 1 to 16 pixels.

    `noise` is from `noise_level`. `strengths` and `tightness` (one over the range) have a map for
    each level at a quarter of the size; `free`, at half, is added at the end.
    """
    height, width = depth.shape
    result, unknown = np.empty_like(depth), np.full(width, np.nan, np.float32)
    padded = np.full(width + 2 * _MARGIN, np.nan, np.float32)
    line, cells = padded[_MARGIN:-_MARGIN], np.empty(free.shape[1] + 2, np.float32)
    gain, scale = np.empty(2 * free.shape[1], np.float32), np.empty(2 * free.shape[1], np.float32)
    # Each level trails the one before and keeps only the rows in its reach, which stay in the cache.
    kept = np.empty((LEVELS, 2 * _MARGIN + 1, width), np.float32)
    for front in range(height + 2 * _MARGIN - 1):
        row = front
        if row < height:
            copy_line(line, inverse[row])
        for level in range(LEVELS):
            reach = 1 << level
            rows, maps = kept[level, : 2 * reach + 1], (strengths[level], tightness[level])
            if 0 <= row < height:
                _steer(gain, scale, *maps, row, inverse[row], noise, cells)
                left, right = padded[_MARGIN - reach :], padded[_MARGIN + reach :]
                _pass(rows[row % len(rows)], left, line, right, gain, scale)
            row -= reach
            if 0 <= row < height:
                _steer(gain, scale, *maps, row, inverse[row], noise, cells)
                above = rows[(row - reach) % len(rows)] if row >= reach else unknown
                below = rows[(row + reach) % len(rows)] if row + reach < height else unknown
                _pass(line, above, rows[row % len(rows)], below, gain, scale)
        if row >= 0:
            _upsample_row(gain, free, row, _HALVES, cells)
            _finish(result[row], depth[row], inverse[row], noise, line, gain)
    return result


@bare_kernel
def _steer(
    gain: Floats,
    scale: Floats,
    strength: Floats,
    tightness: Floats,
    row: int,
    inverse: Floats,
    noise: Floats,
    cells: Floats,
) -> None:
    _upsample_row(gain, strength, row, _QUARTERS, cells)
    _upsample_row(scale, tightness, row, _QUARTERS, cells)
    constant, slope = noise[0], noise[1]
    for x in range(len(inverse)):
        scale[x] /= constant + slope * inverse[x]


@bare_kernel
def _upsample_row(
    out: Floats, small: Floats, row: int, places: tuple[np.float32, ...], cells: Floats
) -> None:
    """One row of a bilinear enlargement by the number of `places`. `cells` is scratch."""
    factor, count = len(places), small.shape[1]
    place, own = places[row % factor], row // factor
    near, other = small[own], small[max(own - 1, 0) if place < 0 else min(own + 1, len(small) - 1)]
    for i in range(count):
        cells[i + 1] = near[i] + abs(place) * (other[i] - near[i])
    cells[0], cells[count + 1] = cells[1], cells[count]
    for i in range(count):
        centre = cells[i + 1]
        rises = (centre - cells[i], cells[i + 2] - centre)
        for k in range(factor):
            out[factor * i + k] = centre + places[k] * (rises[0] if 2 * k < factor else rises[1])


@bare_kernel
def _pass(
    out: Floats, before: Floats, here: Floats, after: Floats, gain: Floats, scale: Floats
) -> None:
    for x in range(len(out)):
        first, second = before[x] - here[x], after[x] - here[x]
        weight, paired = _pull(first + second, scale[x])
        alone = _pull(first, scale[x])[1] + _pull(second, scale[x])[1]
        change = np.float32(0.25) * gain[x] * (paired + (np.float32(1) - weight) * alone)
        out[x] = here[x] + (change if change == change else np.float32(0))


@bare_kernel
def _pull(difference: np.float32, scale: np.float32) -> tuple[np.float32, np.float32]:
    """Tukey's weight, and the difference times it; both zero out of range and in a hole."""
    room = np.float32(1) - difference * difference * scale * scale
    weight = room * room if room > 0 else np.float32(0)
    return weight, weight * difference if room > 0 else np.float32(0)


@bare_kernel
def _finish(
    out: Floats, depth: Floats, inverse: Floats, noise: Floats, smoothed: Floats, free: Floats
) -> None:
    """No pixel moves further than its noise allows. NaN and infinities stay as they are."""
    constant, slope = noise[0], noise[1]
    for x in range(len(out)):
        before, given = inverse[x], depth[x]
        deviation = constant + slope * before
        most = min(np.float32(LARGEST_CORRECTION) * deviation, np.float32(_LARGEST_SHARE) * before)
        change = min(max(smoothed[x] - before + deviation * free[x], -most), most)
        out[x] = np.float32(1) / (before + change) if before > 0 else given
