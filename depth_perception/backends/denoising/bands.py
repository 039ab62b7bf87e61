"""Depth split into bands of detail, in units of its own noise: what the denoisers look at.

Everything here is in inverse depth, where planes are linear. Each band comes from second
differences, and one that spans a jump or a hole is left out, so planes and jumps show as nothing.
"""

import numpy as np

from depth_perception.networks.denoiser_interface import BANDS
from depth_perception.utils.arrays import Floats, bare_kernel, copy_line, kernel

_NOISE_LAG = 6
_SAMPLES = 4000
# The noise is this quantile of the second differences, over this divisor. Those above this share of
# the inverse depth are edges. The denoisers were trained on noise measured so.
_NOISE_QUANTILE, _NOISE_DIVISOR, _EDGE_SHARE = 0.6, 1.5, 0.25
# In units of the noise, for each band: a larger second difference is a jump or a crease.
_BEND_LIMITS = (14.0, 12.0, 12.0, 12.0, 12.0)


def noise_level(inverse: Floats) -> Floats:
    """The deviation of (H, W) inverse depth as (a, b) in a + b * inverse, measured on the image.

    Stereo noise is constant in inverse depth, and time-of-flight noise grows with it.
    """
    lag, stride = _NOISE_LAG, max(round((inverse.size / _SAMPLES) ** 0.5), 1)
    centre = inverse[::stride, lag:-lag:stride]
    with np.errstate(invalid="ignore"):
        bend = np.abs(
            inverse[::stride, : -2 * lag : stride]
            + inverse[::stride, 2 * lag :: stride]
            - 2 * centre
        )
        usable = bend < _EDGE_SHARE * centre
    centre, bend = centre[usable], bend[usable]
    if len(centre) < 20:
        return np.array([0, 1e-3], np.float32)
    order = np.argsort(centre)
    (far, far_noise), (near, near_noise) = (
        (centre[half].mean(), np.quantile(bend[half], _NOISE_QUANTILE) / _NOISE_DIVISOR)
        for half in np.array_split(order, 2)
    )
    slope = np.clip((near_noise - far_noise) / max(near - far, 0.2 * near), 0, near_noise / near)
    # Even perfect depth has been rounded.
    return np.array([max(near_noise - slope * near, 0), slope + 1e-4], np.float32)


def split_into_bands(inverse: Floats, noise: Floats, out: Floats) -> None:
    """Add the bands at half size to `out`, which is at least BANDS x H/2 x W/2.

    Band k is what smoothing over 2**k pixels adds to the smoothing before it. Halving would cancel
    the finest band, so its strength is given instead.
    """
    _split(inverse, noise[0], noise[1], np.array(_BEND_LIMITS, np.float32), out)


@kernel
def _split(inverse: Floats, constant: float, slope: float, limits: Floats, out: Floats) -> None:
    """Each band trails the one before and keeps only the rows in its reach, which stay in the cache."""
    height, width = inverse.shape
    line, detail = np.empty(width, np.float32), np.zeros(width + 1, np.float32)
    kept = np.empty((2, BANDS, 2**BANDS + 1, width), np.float32)
    for front in range(height + 2**BANDS - 1):
        row = front
        if row < height:
            copy_line(line, inverse[row])
        for band in range(BANDS):
            reach = 1 << band
            a, b, inner = constant * limits[band], slope * limits[band], max(width - 2 * reach, 0)
            given, across = kept[0, band, : reach + 1], kept[1, band, : 2 * reach + 1]
            if 0 <= row < height:
                copy_line(given[row % len(given)], line)
                target = across[row % len(across)]
                copy_line(target, line)
                _smooth_line(line[:inner], line[reach:], line[2 * reach :], a, b, target[reach:])
            row -= reach
            if not 0 <= row < height:
                continue
            step = reach if reach <= row < height - reach else 0
            above, below = across[(row - step) % len(across)], across[(row + step) % len(across)]
            here, before = across[row % len(across)], given[row % len(given)]
            _smooth_line(above, here, below, a, b, line)
            for column in range(width):
                change = (line[column] - before[column]) / (constant + slope * here[column])
                change = change if band else abs(change)
                detail[column] = change if change == change else np.float32(0)
            halved = out[band, row // 2]
            for column in range(len(detail) // 2):
                halved[column] += np.float32(0.25) * (detail[2 * column] + detail[2 * column + 1])


@bare_kernel
def _smooth_line(
    before: Floats, here: Floats, after: Floats, constant: float, slope: float, out: Floats
) -> None:
    for index in range(len(before)):
        bend = before[index] + after[index] - np.float32(2) * here[index]
        is_smooth = abs(bend) < constant + slope * here[index]
        out[index] = here[index] + (np.float32(0.25) * bend if is_smooth else np.float32(0))
