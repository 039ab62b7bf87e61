"""A depth image as the denoising networks take it, and their answer applied to it."""

from dataclasses import dataclass

import cv2
import numpy as np

from depth_perception.arrays import Bytes, Floats, kernel
from depth_perception.geometry.bands import BANDS, inverse_depth, noise_level, split_into_bands
from depth_perception.geometry.small_holes import fill_small_holes
from depth_perception.geometry.steered_smoothing import LARGEST_CORRECTION, smooth

DEPTH_FEATURES = BANDS + 2
_STRIDE = 16
_USUAL_RELATIVE_NOISE = 0.004


@dataclass(frozen=True)
class DenoisingInput:
    depth: Floats
    inverse: Floats
    noise: Floats
    """The deviation of `inverse` at each pixel."""
    features: Floats
    """At half size, padded to whole strides: the bands, then 1 where measured and -1 where filled,
    the log of the relative noise, and brightness (0 with no picture)."""

    @classmethod
    def of(
        cls, measured: Floats, rgb: Bytes | None, fill_holes: bool, noise_factor: float = 1.0
    ) -> "DenoisingInput":
        """`noise_factor` misjudges the noise on purpose, in training."""
        depth = fill_small_holes(measured) if fill_holes else measured
        inverse = inverse_depth(depth)
        level = noise_level(inverse) * np.float32(noise_factor)
        height, width = depth.shape
        below, right = -height % _STRIDE, -width % _STRIDE
        half = ((width + right) // 2, (height + below) // 2)
        features = np.zeros((DEPTH_FEATURES + 1, *half[::-1]), np.float32)
        split_into_bands(inverse, level, features)
        _add_known(features[BANDS], measured, inverse)
        relative = np.log(
            (level[0] / inverse[::2, ::2] + level[1]) * np.float32(1 / _USUAL_RELATIVE_NOISE)
        )
        np.copyto(
            features[-2, : len(relative), : relative.shape[1]], relative, where=relative == relative
        )
        if rgb is not None:
            grey = cv2.copyMakeBorder(
                cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), 0, below, 0, right, cv2.BORDER_REPLICATE
            )
            np.multiply(cv2.resize(grey, half), np.float32(4 / 255), out=features[-1])
        return cls(depth, inverse, level[0] + level[1] * inverse, features)

    def corrected(self, strengths: Floats, tightness: Floats, free: Floats) -> Floats:
        """Metres, given a network's maps: two that steer the smoothing, and a term added after it."""
        size = (2 * self.features.shape[2], 2 * self.features.shape[1])
        smoothed = smooth(self.inverse, self.noise, strengths, tightness, size)
        return _bounded(self.depth, self.inverse, self.noise, smoothed, cv2.resize(free[0], size))


@kernel
def _add_known(halved: Floats, measured: Floats, inverse: Floats) -> None:
    quarters = np.zeros(inverse.shape[1] + 1, np.float32)
    for row in range(len(inverse)):
        for column in range(inverse.shape[1]):
            is_filled = measured[row, column] != measured[row, column]
            quarters[column] = (-0.25 if is_filled else 0.25) if inverse[row, column] > 0 else 0
        for column in range(len(quarters) // 2):
            halved[row // 2, column] += quarters[2 * column] + quarters[2 * column + 1]


@kernel
def _bounded(
    depth: Floats, inverse: Floats, noise: Floats, smoothed: Floats, free: Floats
) -> Floats:
    """No pixel moves further than its noise allows. NaN and infinities stay as they are."""
    result = np.empty_like(depth)
    for row in range(depth.shape[0]):
        for column in range(depth.shape[1]):
            before, deviation = inverse[row, column], noise[row, column]
            most = min(np.float32(LARGEST_CORRECTION) * deviation, np.float32(0.2) * before)
            change = min(
                max(smoothed[row, column] - before + deviation * free[row, column], -most), most
            )
            result[row, column] = (
                np.float32(1) / (before + change) if before > 0 else depth[row, column]
            )
    return result
